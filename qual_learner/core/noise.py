"""How noisy a sensor is, from its readings alone."""

import math

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats

_QUARTILE = 0.3186 * math.sqrt(6)  # of |second differences| of unit white noise
_LEAST_ZIGZAG = 0.15  # white noise zigzags in 55% of rows; smooth motion, in hardly any
_QUANTUM = 0.35  # rounding errors, as a share of the step that is rounded to
_WANDERING = 1.17  # bends over two steps, against one: 1 for noise, 1.3 for a random walk
_LEAST_LEVELS = 30  # fewer are the sensor's own states, not a measurement's grain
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
    seen = np.flatnonzero(np.isfinite(values))[:_MOST_ROWS]
    runs = np.cumsum(np.r_[False, ~links])[seen]
    change = wrap(np.diff(values[seen]), period)
    change[runs[1:] != runs[:-1]] = np.nan
    tiny = rounding_error(values)
    bend = np.diff(change)
    moved = np.abs(change) > tiny
    stirring = np.isfinite(bend) & (moved[1:] | moved[:-1])
    turns = np.sign(bend) * (np.abs(bend) > tiny)
    if np.count_nonzero(turns[stirring]) < 10:
        return 0.0
    flips = turns[1:] * turns[:-1] < 0
    size = np.abs(bend[stirring])
    quantum = size[size > tiny].min()
    zigzags = np.count_nonzero(flips[1:] & flips[:-1]) >= _LEAST_ZIGZAG * len(size)
    if not ((zigzags and not _wanders(change)) or _counts_in_steps(change[moved], quantum, flips)):
        return 0.0
    quartile = np.quantile(size, 0.25)
    if quartile < 1.5 * quantum:  # too few grains for a quantile to mean much
        small = size[size < 4.5 * quantum]
        return float(max(np.sqrt(np.mean(small**2) / 6), _QUANTUM * quantum))
    return float(quartile / _QUARTILE)


def _wanders(change: Floats) -> bool:
    """Say whether jerky changes add up, as a body's do. Noise takes back what it adds."""
    pairs = change[1:] * change[:-1]
    sharp_turns = pairs < -((np.nanquantile(np.abs(change), 0.9) / 3) ** 2)
    strides = change[1:] + change[:-1]
    near, far = np.abs(np.diff(change)), np.abs(strides[2:] - strides[:-2])
    if np.mean(sharp_turns) < 0.03:
        return False
    usual = 4 * np.median(near[near > 0])  # larger bends are real changes of speed, in either case
    near, far = (bends[(bends > 0) & (bends < usual)] for bends in (near, far))
    return bool(far.sum() * len(near) > _WANDERING * near.sum() * len(far))


def _counts_in_steps(changes: Floats, quantum: float, flips: Bools) -> bool:
    """Say whether slow motion shows as a tick now and then, as it does on an encoder."""
    ticks = np.abs(changes) / quantum
    whole = np.mean(np.abs(ticks - np.rint(ticks)) < 0.05) > 0.95
    fine = np.ptp(np.cumsum(changes)) > _LEAST_LEVELS * quantum
    return bool(whole and fine and np.count_nonzero(flips) > len(changes) / 10)
