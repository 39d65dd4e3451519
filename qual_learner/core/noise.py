"""How noisy a sensor is, from its readings alone."""

import math

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats

_QUARTILE = 0.3186 * math.sqrt(6)  # of |second differences| of unit white noise
_LEAST_ZIGZAG = 0.2  # white noise zigzags in 55% of rows; smooth motion, in hardly any
_QUANTUM = 0.35  # rounding errors, as a share of the step that is rounded to
_MOST_ROWS = 100_000


def rounding_error(values: Floats) -> float:
    """A change that is too small to be more than floating-point arithmetic."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    return float(max(1e-9 * (high - low), 1e-14 * max(abs(low), abs(high)))) if low <= high else 0.0


def noise_level(values: Floats, links: Bools, period: float | None = None) -> float:
    """Estimate the standard deviation of one reading; 0 if the signal is smooth.

    Second differences remove steady motion, and their lower quartile ignores the
    rows in which the speed changes. Rows that repeat exactly are left out, since
    many sensors are noisy only while they move.

    Args:
        links: Whether each row may be compared with the next.
    """
    seen = np.flatnonzero(np.isfinite(values))
    runs = (np.cumsum(~links) - ~links)[seen]
    change = np.diff(values[seen])
    if period:
        change = wrap(change, period)
    change[runs[1:] != runs[:-1]] = np.nan
    tiny = rounding_error(values)
    bend = np.diff(change)
    stirring = np.isfinite(bend) & (np.abs(change[1:]) + np.abs(change[:-1]) > tiny)
    bend = bend[stirring][:_MOST_ROWS]
    turns = np.sign(bend[np.abs(bend) > tiny])
    if len(turns) < 10:
        return 0.0
    flips = turns[1:] != turns[:-1]
    if np.count_nonzero(flips[1:] & flips[:-1]) < _LEAST_ZIGZAG * len(bend):
        return 0.0
    size = np.abs(bend)
    return float(max(np.quantile(size, 0.25) / _QUARTILE, _QUANTUM * size[size > tiny].min()))
