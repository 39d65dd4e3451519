"""Which command was in force at each instant, given the messages that were logged."""

from dataclasses import dataclass

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.storage.cleaning.clocks import GAP_STEPS
from qual_learner.storage.recording import Signal

_FEWEST_REPEATS = 0.05  # of the samples; a logger of changes repeats itself only by rounding
_NEARLY_EVERY_ROW = 0.8
_LEAP = 3  # times the usual change from row to row


@dataclass(frozen=True)
class Expiry:
    """A command lasts for `life`. After that, and before the first, it acts as `rest`."""

    life: float
    rest: float = 0.0


def hold(signal: Signal, times: Floats, expiry: Expiry | None = None) -> Floats:
    """The latest sample at each time, unless it has expired. NaN before the first."""
    if not len(signal.times):
        return np.full(len(times), np.nan)
    latest = np.searchsorted(signal.times, times, side="right") - 1
    values: Floats = signal.values[latest]
    if expiry:
        values[times - signal.times[latest] > expiry.life] = expiry.rest
    values[latest < 0] = expiry.rest if expiry else np.nan
    return values


def latest_rows(cells: Floats) -> Ints:
    """For each row of a table's column, the last row up to it that is filled; 0 if none is."""
    return np.maximum.accumulate(np.where(np.isnan(cells), 0, np.arange(len(cells))))


def as_sent(column: Signal, causal: bool = False) -> Signal:
    """A table's commands without the empty cells, except those where the command is unknown."""
    kept = ~np.isnan(column.values) | find_lost_rows(column.values, causal)
    return column if kept.all() else Signal(column.times[kept], column.values[kept])


def find_lost_rows(cells: Floats, causal: bool = False) -> Bools:
    """Mark where a command that is otherwise logged in every row is missing, and so unknown.

    A command that is logged only on change, or at a slower rate, is never lost. Nor is one that
    skips fewer than `GAP_STEPS` rows. If `causal`, each row is judged by those up to it alone.
    """
    filled, latest = ~np.isnan(cells), latest_rows(cells)
    if filled.all():
        return ~filled
    rows = np.arange(len(cells))
    changes = np.abs(np.diff(cells[latest], prepend=np.nan))
    follows = filled & np.append(False, filled[:-1])
    resumes = filled & ~follows & ~np.isnan(changes)

    def mean_so_far(values: Floats | Bools, where: Bools) -> Floats:
        means: Floats = np.where(where, values, 0).cumsum() / np.maximum(where.cumsum(), 1)
        return means if causal else means[-1]

    coverage = mean_so_far(filled, np.logical_or.accumulate(filled))
    # Of a command that never repeats, a silence was a pause if it then moves on as smoothly.
    leaps = mean_so_far(changes, resumes) > _LEAP * mean_so_far(changes, follows)
    is_streamed = (mean_so_far(follows, filled) > 0.5) & (
        (mean_so_far(follows & (changes == 0), filled) > _FEWEST_REPEATS)
        | (coverage > np.where(leaps, 0.5, _NEARLY_EVERY_ROW))
    )
    skipped = rows - latest
    if not causal:
        following = np.minimum.accumulate(np.where(filled, rows, len(cells))[::-1])[::-1]
        skipped = following - latest - 1
    lost: Bools = is_streamed & (skipped >= GAP_STEPS)
    return lost
