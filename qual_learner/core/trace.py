"""Experience as arrays: what every learner reads."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints, spread_evenly
from qual_learner.core.steps import Step
from qual_learner.core.variables import Schema

OWN_COLUMNS = ("time", "segment", "override")  # of trace.csv, before the variables


@dataclass(frozen=True, eq=False)
class Trace:
    """Row k holds observation k and the command applied from then on.

    Attributes:
        times: Shape (n,), in seconds, increasing within a segment.
        segments: Shape (n,). Nothing is differentiated across a change in it.
        overridden: Shape (n,). The guard chose this row's command, so it is not learned from.
        values: Shape (n, variables), in the schema's order. NaN is unobserved.
    """

    schema: Schema
    times: Floats
    segments: Ints
    overridden: Bools
    values: Floats

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> "Trace":
        columns = self.times, self.segments, self.overridden, self.values
        times, segments, overridden, values = (column[rows] for column in columns)
        return Trace(self.schema, times, segments, overridden, values)  # type: ignore[arg-type]

    def column(self, name: str) -> Floats:
        return self.values[:, self.schema.index(name)]

    @property
    def commands(self) -> Floats:
        """Shape (n, motors)."""
        return self.values[:, : len(self.schema.motors)]

    def excerpt(self, most: int, block: int) -> "Trace":
        """At most `most` rows, in evenly spaced blocks that each start a segment."""
        if len(self) <= most:
            return self
        rows = spread_evenly(len(self), most, block)
        breaks = (np.diff(rows) != 1) | (np.diff(self.segments[rows]) != 0)
        segments = np.append(0, breaks.cumsum())
        return Trace(
            self.schema, self.times[rows], segments, self.overridden[rows], self.values[rows]
        )

    def forgetting(self, motors: Iterable[str], rows: int) -> "Trace":
        """A copy in which these motors' commands are unobserved in the first `rows`."""
        values = self.values.copy()
        values[:rows, [self.schema.index(name) for name in motors]] = np.nan
        return replace(self, values=values)

    @cached_property
    def links(self) -> Bools:
        """Shape (n,): whether the change from row k to row k + 1 may be learned from."""
        usable = ~self.overridden
        links = np.zeros(len(self), dtype=bool)
        links[:-1] = (self.segments[:-1] == self.segments[1:]) & usable[:-1] & usable[1:]
        return links

    @cached_property
    def runs(self) -> Ints:
        """Shape (n,): a rising number that is shared by rows joined by unbroken links."""
        return np.cumsum(~self.links) - ~self.links


class TraceBuffer:
    """A trace that grows by one step at a time, in amortised constant time."""

    def __init__(self, schema: Schema, earlier: Trace | None = None) -> None:
        """Start empty, or with the rows of an `earlier` run that is being resumed."""
        self._length = len(earlier) if earlier else 0
        self._store = earlier or _unwritten(schema, 0)

    def __len__(self) -> int:
        return self._length

    def append(self, step: Step) -> None:
        if self._length == len(self._store):
            self._grow()
        if step.command.outdated:
            self._store = self._store.forgetting(step.command.outdated, self._length)
        row, store = self._length, self._store
        store.times[row] = step.observation.time
        store.segments[row] = step.segment
        store.overridden[row] = bool(step.override)
        store.values[row] = step.motors + step.observation.sensors
        self._length += 1

    def view(self) -> Trace:
        """The rows so far. Later appends leave it unchanged."""
        return self._store[: self._length]

    def _grow(self) -> None:
        """The room to spare is left untouched, so it takes no memory until it is used."""
        rows, old = self._length, self._store
        self._store = _unwritten(old.schema, rows + max(rows // 2, 1024))
        for name in ("times", "segments", "overridden", "values"):
            getattr(self._store, name)[:rows] = getattr(old, name)


def _unwritten(schema: Schema, rows: int) -> Trace:
    values = np.empty((rows, len(schema.variables)))
    return Trace(schema, np.empty(rows), np.empty(rows, np.int64), np.empty(rows, bool), values)
