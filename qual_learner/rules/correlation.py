"""Testing a correlation between two series whose neighbouring rows are not independent."""

import numpy as np
from scipy import signal, special

from qual_learner.core.arrays import Floats, Ints

_CHANCE = 1e-7  # of seeing an effect that isn't there; every pair gets a try
_LEAST_ROWS = 20


def rise_together(cause: Floats, effect: Floats, rows: Ints) -> bool:
    """Say whether a regression's slope is positive beyond chance, and beyond a common drift.

    The number of independent rows comes from both autocorrelations, by Bartlett's formula.
    """
    if len(rows) < _LEAST_ROWS:
        return False
    drift = _unit(rows.astype(float))
    cause, effect = (unit - drift * (unit @ drift) for unit in map(_unit, (cause, effect)))
    if cause @ cause < 1e-3:
        return False
    slope = cause @ effect / (cause @ cause)
    residual = effect - slope * cause
    shared = (_autocorrelation(cause) * _autocorrelation(residual))[1 : len(rows) // 4]
    independent = len(rows) / max(1 + 2 * shared.sum(), 0.5)
    error = np.sqrt(residual @ residual / (cause @ cause) / independent) + 1e-12
    return bool(special.stdtr(max(independent - 2, 1), -slope / error) < _CHANCE)


def _unit(values: Floats) -> Floats:
    """Centre the values, and scale them to length 1."""
    centred = values - values.mean()
    return np.asarray(centred / (np.linalg.norm(centred) or 1))


def _autocorrelation(values: Floats) -> Floats:
    unit = _unit(values)
    return np.asarray(signal.correlate(unit, unit, method="fft")[len(unit) - 1 :])
