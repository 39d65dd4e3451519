"""The rows that every method is trained on, started from and scored on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.trace import Trace
from qual_learner.laws.windows import held

START_ROWS = 5  # of readings, after each restart
_RESTART_ROWS = 100
FOLDS = 3


def split(trace: Trace, fold: int = 0) -> tuple[Trace, Trace]:
    """Hold out every third segment, or if there are few, a third of each: in fold 0, the last."""
    _, firsts, places, sizes = np.unique(
        trace.segments, return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) >= FOLDS:
        thirds = places % FOLDS
    else:
        thirds = FOLDS * (np.arange(len(trace)) - firsts[places]) // sizes[places]
    is_held = thirds == FOLDS - 1 - fold
    return _rows(trace, ~is_held), _rows(trace, is_held)


def _rows(trace: Trace, kept: Bools) -> Trace:
    """Rows that are left out end a segment."""
    segments = trace.segments + np.cumsum(~kept)
    columns = trace.times, segments, trace.overridden, trace.values
    return Trace(trace.schema, *(column[kept] for column in columns))  # type: ignore[arg-type]


def segment_starts(trace: Trace) -> Ints:
    """For each row, the first row of its segment."""
    is_first = np.diff(trace.segments, prepend=trace.segments[0] - 1) != 0
    return np.maximum.accumulate(np.arange(len(trace)) * is_first)


@dataclass(frozen=True)
class Trial:
    """Held-out rows, cut into windows of about 100 that are each simulated from five readings."""

    trace: Trace

    @cached_property
    def restart(self) -> float:
        return _RESTART_ROWS * float(np.median(np.diff(self.trace.times)[self.trace.links[:-1]]))

    @cached_property
    def ages(self) -> Ints:
        """For each row, the number of rows since the last restart."""
        times, starts = self.trace.times, segment_starts(self.trace)
        rows = np.arange(len(times))
        periods = np.floor((times - times[starts]) / self.restart + 1e-6)
        is_first = (rows == starts) | (np.diff(periods, prepend=0) != 0)
        return rows - np.maximum.accumulate(rows * is_first)

    @cached_property
    def shown(self) -> Trace:
        """All that a method is given: the commands, and the first readings of each window."""
        values = self.trace.values.copy()
        values[self.ages >= START_ROWS, len(self.trace.schema.motors) :] = np.nan
        return replace(self.trace, values=values)

    @cached_property
    def staying(self) -> Floats:
        """Shape (rows, sensors): each sensor stays at its last reading."""
        return held(self.shown.values[:, len(self.trace.schema.motors) :])

    def errors(self, simulated: Floats) -> Floats:
        """Each sensor's RMS error. Where a simulation has no value, the sensor stays."""
        readings = self.trace.values[:, len(self.trace.schema.motors) :]
        errors = np.where(np.isnan(simulated), self.staying, simulated) - readings
        for place, sensor in enumerate(self.trace.schema.sensors):
            if sensor.period:
                errors[:, place] = wrap(errors[:, place], sensor.period)
        return np.sqrt(np.nanmean(errors[self.ages >= START_ROWS] ** 2, axis=0))
