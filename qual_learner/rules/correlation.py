"""Correlations between series that have gaps."""

import numpy as np
from scipy import fft, special

from qual_learner.core.arrays import Floats

LONGEST_DELAY = 500  # rows
_CHANCE = 1e-7  # of seeing an effect that isn't there; every pair gets a try


class Series:
    """Values with their spectrum, for correlating at every lag at once."""

    def __init__(self, raw: Floats) -> None:
        self.raw = raw
        self.known = np.count_nonzero(~np.isnan(raw))
        self.reach = min(len(raw) // 5, LONGEST_DELAY)
        self._size = fft.next_fast_len(len(raw) + len(raw) // 4, real=True)
        self._spectrum = fft.rfft(_unit(raw), self._size)

    def correlations(self, later: "Series") -> Floats:
        """Element j correlates these values with `later`'s j rows on; j may be negative."""
        products = fft.irfft(self._spectrum.conj() * later._spectrum, self._size)
        if later.known > 0.8 * len(later.raw):
            return np.asarray(products)
        # At each lag, only the values that meet one of `later`'s count toward the scale.
        squares, present = fft.rfft([_unit(self.raw) ** 2, ~np.isnan(later.raw)], self._size)
        energy = fft.irfft(squares.conj() * present, self._size)
        return np.asarray(products / np.sqrt(energy.clip(min=energy.max() / 100 + 1e-12)))


def _unit(values: Floats) -> Floats:
    """Centre the values and scale them to length 1, with 0 for each gap."""
    known = ~np.isnan(values)
    centred = np.where(known, values - (values[known].mean() if known.any() else 0), 0.0)
    return np.asarray(centred / (np.linalg.norm(centred) or 1))


def correlation(first: Floats, second: Floats) -> float:
    known = ~np.isnan(first + second)
    return float(_unit(first[known]) @ _unit(second[known]))


def explained_share(target: Floats, regressor: Floats) -> float:
    """How much of the target's sum of squares a multiple of the regressor explains."""
    known = ~np.isnan(target + regressor)
    target, regressor = target[known], regressor[known]
    return float((target @ regressor) ** 2 / ((target @ target) * (regressor @ regressor) or 1))


def first_peak(correlations: Floats) -> int:
    """Find the earliest peak that is nearly the highest, since a periodic command has many."""
    strength = np.abs(correlations)
    high = strength >= 0.9 * strength.max()
    start = int(high.argmax())
    return start + int(strength[start:][np.logical_and.accumulate(high[start:])].argmax())


def significant_sign(cause: Floats, effect: Floats, controls: list[Floats], lag: int = 0) -> int:
    """Give the sign of a regression's slope, or 0 if it could be chance or the controls' doing.

    An effect with a longer `lag` was picked from more tries, and so needs stronger evidence.
    """
    known = ~np.isnan(cause + effect)
    if np.count_nonzero(known) < 20:
        return 0
    standard = np.column_stack([_unit(column[known]) for column in (cause, effect, *controls)])
    pair, rest = standard[:, :2], standard[:, 2:]
    cause, effect = (pair - rest @ np.linalg.lstsq(rest, pair, rcond=1e-9)[0]).T
    if cause @ cause < 1e-3:
        return 0
    slope = cause @ effect / (cause @ cause)
    residual = effect - slope * cause
    memories = (series.correlations(series) for series in map(Series, (cause, residual)))
    shared = np.multiply(*memories)[1 : len(cause) // 4]
    independent = len(cause) / max(1 + 2 * shared.sum(), 0.5)  # Bartlett's formula
    error = np.sqrt(residual @ residual / (cause @ cause) / independent) + 1e-12
    chance = special.stdtr(max(independent - 2, 1), -abs(slope) / error)
    return int(np.sign(slope)) if chance * (1 + lag) ** 2 < _CHANCE else 0
