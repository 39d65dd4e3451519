"""A trace on an even clock, cut into windows that can be simulated side by side."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints

_UNEVEN = 0.3  # of a step: rows whose spacing varies more are placed by their stamps


@dataclass(frozen=True, eq=False)
class Clock:
    """Evenly spaced ticks, on which a trace's rows are placed. Lost rows leave empty ticks.

    Attributes:
        ticks: The tick of each row.
        runs: For each tick, a number that is shared by those of one unbroken run.
    """

    step: float
    ticks: Ints
    runs: Ints

    @classmethod
    def of(cls, times: Floats, runs: Ints, step: float, by_stamp: bool = False) -> "Clock":
        """Stamps that only jitter are ignored, unless rows are to be placed `by_stamp`."""
        joined = np.r_[False, runs[1:] == runs[:-1]]
        strides = np.where(joined, np.diff(times, prepend=0) / step, 1.0)
        if by_stamp:
            strides = np.diff(np.rint(strides.cumsum()), prepend=0)
        strides = np.rint(strides).clip(min=~joined | (not by_stamp)).astype(np.int64)
        return cls(step, strides.cumsum() - 1, np.repeat(runs, strides))

    @classmethod
    def measure(cls, times: Floats, runs: Ints) -> "Clock":
        spacing = np.diff(times)[runs[1:] == runs[:-1]]
        spacing = spacing[spacing > 0]
        if not len(spacing):
            return cls.of(times, runs, 1.0)
        low, usual, high = np.quantile(spacing, [0.25, 0.5, 0.75])
        step = float(spacing.sum() / np.rint(spacing / usual).clip(min=1).sum())
        return cls.of(times, runs, step, by_stamp=high - low > _UNEVEN * usual)

    def readings(self, values: Floats) -> Floats:
        placed = np.full(len(self.runs), np.nan)
        placed[self.ticks] = values
        return placed

    def commands(self, values: Floats) -> Floats:
        """Each tick has the value of the latest row."""
        return np.repeat(values, np.diff(self.ticks, append=len(self.runs)))

    def row_at(self, tick: int) -> int:
        return int(np.searchsorted(self.ticks, tick, side="right")) - 1


def held(values: Floats) -> Floats:
    """Fill each gap with the latest value before it, along the first axis."""
    rows = np.where(np.isnan(values.T), 0, np.arange(len(values))).T
    return np.take_along_axis(values, np.maximum.accumulate(rows), axis=0)


def unwrapped(angles: Floats, period: float) -> Floats:
    """Undo an angle's wrapping along the first axis, across gaps too."""
    strides = np.nan_to_num(np.diff(held(angles), axis=0, prepend=np.nan))
    return np.asarray(angles - period * np.rint(strides / period).cumsum(axis=0))


def lagged(values: Floats, rows: float) -> Floats:
    """The response of a first-order lag with this time constant, which starts settled."""
    if not rows:
        return values
    from scipy.signal import lfilter  # it takes half a second, which `show` should not

    first, keep = values[np.argmax(~np.isnan(values))], math.exp(-1 / rows)
    return np.asarray(first + lfilter([1 - keep], [1, -keep], np.nan_to_num(values - first)))


def run_bounds(runs: Ints, usable: Bools | bool = True) -> tuple[Ints, Ints]:
    """The first tick of each stretch that is usable and within one run, and the tick after it."""
    usable = np.broadcast_to(usable, runs.shape)
    breaks = np.r_[True, (runs[1:] != runs[:-1]) | (usable[1:] != usable[:-1]), True]
    edges = np.flatnonzero(breaks)
    kept = usable[edges[:-1]]
    return edges[:-1][kept], edges[1:][kept]


@dataclass(frozen=True, eq=False)
class Windows:
    """Stretches of `length` ticks. Arrays over them have the shape (length, windows).

    Attributes:
        columns: What terms are driven by, with no gaps.
        commands: The names of those that are motors.
        earliest: For each window, the start of its run. Earlier commands are taken to equal that.
        ends: For each window, the tick after its run.
    """

    columns: dict[str, Floats]
    commands: tuple[str, ...]
    step: float
    length: int
    starts: Ints
    earliest: Ints
    ends: Ints
    _gathered: dict[object, Floats] = field(default_factory=dict, init=False)

    @classmethod
    def tiling(
        cls,
        columns: dict[str, Floats],
        commands: tuple[str, ...],
        step: float,
        bounds: tuple[Ints, Ints],
        length: int,
        overlap: int = 0,
    ) -> "Windows":
        """Cover the runs within `bounds`."""
        stride = length - overlap
        counts = (-((bounds[0] + overlap - bounds[1]) // stride)).clip(min=0)
        earliest, ends = (np.repeat(bound, counts) for bound in bounds)
        places = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        return cls(columns, commands, step, length, earliest + stride * places, earliest, ends)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Ints | Bools | slice) -> "Windows":
        parts = (part[chosen] for part in (self.starts, self.earliest, self.ends))
        return Windows(self.columns, self.commands, self.step, self.length, *parts)

    @cached_property
    def ticks(self) -> Ints:
        """A window that reaches beyond its run repeats the nearest tick."""
        return self._wanted.clip(self.earliest, self.ends - 1)

    @cached_property
    def inside(self) -> Bools:
        return np.asarray(self._wanted == self.ticks)

    @property
    def _wanted(self) -> Ints:
        return self.starts + np.arange(self.length)[:, None]

    def of(self, values: Floats) -> Floats:
        return np.where(self.inside, values[self.ticks], np.nan)

    def late(self, name: str, lag: int, time_constant: float = 0.0) -> Floats:
        """A column's values, `lag` ticks earlier, through a first-order lag if one is given."""
        key = name, lag, time_constant
        if key not in self._gathered:
            ticks = (self._wanted - lag).clip(self.earliest, self.ends - 1)
            self._gathered[key] = self._lagged(name, time_constant)[ticks]
        return self._gathered[key]

    def _lagged(self, name: str, time_constant: float) -> Floats:
        if not time_constant:
            return self.columns[name]
        runs = np.split(self.columns[name], np.unique(self.earliest[self.earliest > 0]))
        return np.concatenate([lagged(run, time_constant / self.step) for run in runs])
