"""Which of a trace's values are real readings, and the time between them."""

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.trace import Trace

_SLOWEST_SENSOR = 50  # rows between fresh readings
_LEAST_READINGS = 20  # fewer changes can't show a regular pace
_REGULAR = 0.7  # the share of a slow sensor's readings that come within a row of its pace
_STEADY = 0.8  # the share of a moving sensor's changes that go the way of the one before
_BRIDGED_GAPS = 3  # times the usual spacing of a sensor's readings


def clean_readings(trace: Trace, name: str, keep_stale: bool = False) -> Floats:
    """A variable's values, with NaN in the rows that are overridden, infinite or stale.

    A row is stale if it only repeats the last reading of a sensor that is slower than the log.
    """
    values = np.where(trace.overridden, np.nan, trace.column(name))
    values[np.isinf(values)] = np.nan
    if trace.schema[name].role == "sensor" and not keep_stale:
        values[_stale(values, trace.commands)] = np.nan
    return values


def bridged(values: Floats, runs: Ints, period: float | None = None) -> Floats:
    """Fill, with straight lines, the short gaps that lost frames and slow sensors leave."""
    missing = np.isnan(values)
    seen = np.flatnonzero(~missing)
    if not 2 <= len(seen) < len(values):
        return values
    rows = seen[0] + np.flatnonzero(missing[seen[0] : seen[-1]])
    following = np.searchsorted(seen, rows)
    before, after = seen[following - 1], seen[following]
    short = after - before - 1 <= _BRIDGED_GAPS * np.quantile(np.diff(seen), 0.8)
    short &= runs[before] == runs[after]
    share = (rows - before) / (after - before)
    line = values[before] + share * wrap(values[after] - values[before], period)
    filled = values.copy()
    filled[rows[short]] = line[short]
    return filled


def reading_spacing(values: Floats) -> int:
    """The median number of rows from one reading to the next, unless that is very many."""
    seen = ~np.isnan(values)
    spacing = np.diff(np.flatnonzero(seen)) if not seen.all() else ()
    usual = int(np.median(spacing)) if len(spacing) >= _LEAST_READINGS else 1
    return usual if usual <= _SLOWEST_SENSOR else 1


def usual_step(trace: Trace) -> float:
    """The median time between linked rows; 1 if there are none."""
    steps = np.diff(trace.times)[trace.links[:-1]]
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0


def _stale(values: Floats, commands: Floats) -> Ints:
    change = np.diff(values)
    fresh = np.flatnonzero(np.abs(change) > 0)
    spacing, usual = np.diff(fresh), _pace(values)
    if not 2 <= usual <= _SLOWEST_SENSOR or np.mean(abs(spacing - usual) <= 1) <= _REGULAR:
        return fresh[:0]
    if np.median(np.abs(change[fresh])) < 1.5 * np.abs(change[fresh]).min():
        return fresh[:0]  # an encoder, ticking slowly, or a switch
    # A speed that follows held commands also changes at their pace, but not always one way.
    steady = np.mean(np.diff(np.sign(change[fresh])) == 0) > _STEADY
    if not steady and any(abs(_pace(command) - usual) < 1 for command in commands.T):
        return fresh[:0]
    repeats = np.flatnonzero(change == 0)
    after = np.searchsorted(fresh, repeats)
    inner = (after > 0) & (after < len(fresh))
    return repeats[inner][spacing[after[inner] - 1] <= 2 * usual] + 1


def _pace(values: Floats) -> float:
    """The median number of rows between changes; 0 if there are too few."""
    spacing = np.diff(np.flatnonzero(np.abs(np.diff(values)) > 0))
    return float(np.median(spacing)) if len(spacing) >= _LEAST_READINGS else 0.0
