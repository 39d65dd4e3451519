"""Making time stamps usable: order, restarts, repeats, bursts, gaps and disagreeing clocks."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from qual_learner.core.arrays import Bools, Floats, Ints

GAP_STEPS = 4  # a longer silence is a gap

_ENOUGH_SAMPLES = 100_000
_OFFSET_WINDOW = 101
_MOST_LATENESS = 5.0  # seconds; a stamp that is further out is wrong


def thin(values: Floats) -> Floats:
    """An even sample that is large enough for a quantile."""
    return values[:: len(values) // _ENOUGH_SAMPLES | 1]


def typical_step(times: Floats) -> float:
    """The median time between samples, or 1 if time never moves."""
    intervals = np.abs(thin(np.diff(times)))
    intervals = intervals[intervals > 0]
    return float(np.median(intervals)) if len(intervals) else 1.0


def longest_step(times: Floats) -> float:
    """The longest interval that is still not a gap, allowing for an irregular sampler."""
    intervals = thin(np.diff(times))
    upper_quartile = float(np.percentile(intervals, 75)) if len(intervals) else 0.0
    step = typical_step(times)
    return float(np.clip(3 * upper_quartile, GAP_STEPS * step, 2 * GAP_STEPS * step))


def find_gaps_causally(times: Floats) -> Bools:
    """Whether a gap comes before each sample, judging only by the intervals up to it."""
    intervals = pd.Series(np.diff(times, prepend=times[:1]))
    usual = intervals.where(intervals > 0).rolling(_OFFSET_WINDOW, min_periods=1).median()
    gaps: Bools = (intervals > GAP_STEPS * usual).to_numpy()
    return gaps


def order_rows(times: Floats, starts: Bools) -> Ints | slice:
    """Put rows that were written out of turn in order, but keep a restarted clock's runs apart.

    Rows with no time are left out.
    """
    if np.all(times[1:] >= times[:-1]) and not np.isnan(times[:1]).any():
        return slice(None)
    rows = np.flatnonzero(~np.isnan(times))
    times, intervals = times[rows], np.diff(times[rows])
    backward, forward = np.sum(intervals < 0), np.sum(intervals > 0)
    if backward > 2 * forward:  # newest first
        rows, times, intervals = rows[::-1], times[::-1], -intervals[::-1]
    elif backward > forward / 2:  # sorted by something else
        return rows[np.argsort(times, kind="stable")]
    restarts = (intervals < -10 * typical_step(times)) | (intervals < 0) & (times[1:] <= times[0])
    runs = np.cumsum(np.append(False, restarts) | starts[rows])
    return rows[np.lexsort((times, runs))]


def unbroken_time_line(times: Floats, starts: Bools) -> tuple[Floats, Floats]:
    """Let time run on where a clock restarts. Returns the times, and those that start a segment.

    Each row's result depends on earlier rows alone. A row with no time takes the one before.
    """
    if np.isnan(times).any():
        times = pd.Series(times).ffill().bfill().fillna(0).to_numpy()
    intervals = np.diff(times, prepend=times[:1])
    stuck = (intervals < 0) | (starts & (intervals == 0))
    if stuck.any():
        usual = pd.Series(intervals).where(intervals > 0).ffill().fillna(1).to_numpy()
        times = times + np.cumsum(np.where(stuck, usual - intervals, 0))
    return times, times[stuck | starts]


def reconcile_clocks(received: Floats, stamped: Floats) -> Floats:
    """Take the spacing of samples from their own stamps, and the epoch from the recorder.

    Stamps are free of the network's jitter, but their clock may be offset, may drift, or may be
    a simulator's. Stamps that do not advance at the recorder's pace are ignored.
    """
    if len(received) < 3 or np.mean(np.diff(stamped) > 0) < 0.5:
        return received
    offsets = pd.Series(received - stamped).rolling(_OFFSET_WINDOW, center=True, min_periods=1)
    step = typical_step(stamped)
    # Where messages queue, most of them are late, and the promptest show the true offset.
    offset = np.minimum(offsets.median(), offsets.quantile(0.05) + step / 2)
    times: Floats = stamped + offset.to_numpy()
    pace = np.median(np.diff(times)) / step
    if abs(pace - 1) > 0.1 or np.mean(np.diff(times) < 0) > 0.05:
        return received
    return np.where(np.abs(times - received) > _MOST_LATENESS, received, times)


def space_bursts(times: Floats, columns: Iterable[Floats]) -> Floats:
    """Spread out samples that share a stamp or arrived in a burst, so that times always rise.

    The last sample of a burst was on time and the others were late, so they move back.
    """
    intervals = np.diff(times)
    if not len(intervals):
        return times
    window = int(np.clip(len(times) // 4, 1, 200))
    mean_step = float(np.median(thin(times[window:] - times[:-window]))) / window
    step = typical_step(times)
    if np.mean(intervals == 0) > 0.25 or _hides_a_steady_rate(intervals, mean_step, columns):
        return _spread_evenly(times, mean_step or (times[-1] - times[0]) / len(intervals) or 1.0)
    if intervals.min() >= step / 5:
        return times
    is_steady = np.percentile(thin(intervals), 25) > 0.75 * step
    ramp = step * (0.9 if is_steady else 0.2) * np.arange(len(times))
    spaced: Floats = np.minimum.accumulate((times - ramp)[::-1])[::-1] + ramp
    return spaced


def _spread_evenly(times: Floats, step: float) -> Floats:
    """Share out the time before each burst among its samples, but leave a true gap open."""
    rows = np.arange(len(times))
    lasts = np.flatnonzero(np.diff(times, append=np.inf) > step / 2)
    even = np.interp(rows, [-1, *lasts], [times[lasts[0]] - (lasts[0] + 1) * step, *times[lasts]])
    last = lasts[np.searchsorted(lasts, rows)]
    spread: Floats = np.maximum(even, times[last] - 2 * step * (last - rows))
    return spread


def _hides_a_steady_rate(intervals: Floats, mean_step: float, columns: Iterable[Floats]) -> bool:
    """Tell bursts from spells of sightings: across a true gap, the values jump too."""
    short, long = intervals < mean_step / 3, intervals > mean_step
    if np.mean(short) < 0.4 or not long.any():
        return False
    for values in columns:
        changes = np.nan_to_num(np.abs(np.diff(values)))
        if changes[long].mean() > 2.5 * changes[short].mean():
            return False
    return True
