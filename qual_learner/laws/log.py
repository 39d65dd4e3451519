"""A trace as the law fitter reads it: on an even clock, with each variable's span and noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints, spread_evenly
from qual_learner.core.law import Stretch
from qual_learner.core.noise import noise_level, rounding_error
from qual_learner.core.trace import Trace
from qual_learner.laws.windows import Clock, held, unwrapped
from qual_learner.signals.readings import clean_readings, usual_step

_MOST_ROWS, _BLOCK = 40_000, 2_000  # more rows than this hardly narrow a range
_LEAD_IN = 20  # rows
_FEW_TRIALS = 5
_LONGEST_WAIT = 60  # rows
_DWELLING = 0.02  # of the rows
_QUARTILE = 2.666  # of |fourth differences| of unit white noise


def _lead_in(trace: Trace) -> int:
    """A step test that begins with its one step is taken to have been at rest before."""
    changes = np.flatnonzero((np.abs(np.diff(trace.commands, axis=0)) > 0).any(axis=1))
    return _LEAD_IN if len(changes) == 1 and changes[0] < _LEAD_IN else 0


def _roughness(values: Floats) -> float:
    """The noise under brisk motion, which the fourth differences are nearly free of."""
    bends = np.abs(np.diff(values[~np.isnan(values)], 4))
    return float(np.quantile(bends, 0.25)) / _QUARTILE if len(bends) else 0.0


@dataclass(frozen=True, eq=False)
class Column:
    """One variable, tick by tick. Angles are unwrapped, and NaN is unobserved.

    Attributes:
        period: The length of a turn, if it was seen to wrap.
    """

    name: str
    values: Floats
    noise: float
    period: float | None = None

    @cached_property
    def span(self) -> tuple[float, float]:
        if np.isnan(self.values).all():
            return 0.0, 0.0
        return float(np.nanmin(self.values)), float(np.nanmax(self.values))

    @property
    def width(self) -> float:
        return self.span[1] - self.span[0]

    @property
    def middle(self) -> float:
        return sum(self.span) / 2

    @cached_property
    def varies(self) -> bool:
        return self.width > rounding_error(self.values)

    @cached_property
    def levels(self) -> Floats:
        """The distinct values, in rising order."""
        levels = np.unique(self.values[self.known])
        return levels[np.diff(levels, prepend=-np.inf) > rounding_error(levels)]

    @cached_property
    def mean(self) -> float:
        return float(np.nanmean(self.values))

    @cached_property
    def resting_end(self) -> int:
        """-1 or 1 if it begins at that end of its span, and is there most often; otherwise 0."""
        values = self.values[self.known]
        levels, counts = np.unique(values, return_counts=True)
        for side, end, other in ((-1, 0, -1), (1, -1, 0)):
            is_usual = counts[end] == counts.max() and (
                counts[end] > 2 * counts[other] or counts[end] == 1
            )
            if values[0] == levels[end] and is_usual:
                return side
        return 0

    @property
    def blur(self) -> float:
        """How far apart two readings of one place may lie."""
        return 2 * self.noise + 2e-3 * self.width

    @cached_property
    def dwellings(self) -> dict[int, float]:
        """By side, -1 or 1, the ends of its span at which it stays for a while."""
        values, found = self.values[self.known], {}
        blur = self.blur
        for side in (-1, 1):
            end = np.quantile(side * values, 0.997) - self.noise
            at, near = (int(np.sum(side * values > end - k * blur)) for k in (1, 2))
            if at > max(_DWELLING * len(values), 8, 3 * (near - at)):
                found[side] = side * float(end)
        return found

    @property
    def is_switch(self) -> bool:
        return len(self.levels) == 2

    @cached_property
    def known(self) -> Bools:
        return ~np.isnan(self.values)

    @cached_property
    def filled(self) -> Floats:
        return np.nan_to_num(held(self.values), nan=self.middle)

    def at(self, shares: Floats | float) -> Floats:
        """The values that lie these shares of the way up the span."""
        return np.asarray(self.span[0] + self.width * shares)


def _count_trials(motor: Column, runs: Ints) -> int:
    bands = np.floor((motor.filled - motor.span[0]) / motor.width * 8).clip(max=7)
    changed = np.flatnonzero((np.diff(bands) != 0) & (np.diff(runs) == 0))
    ways = np.sign(np.diff(bands)[changed])
    is_step = np.abs(np.diff(motor.filled)[changed]) > motor.width / 8
    is_new = (ways[1:] != ways[:-1]) | (is_step[1:] & (np.diff(changed) > 3))
    is_new = np.r_[True, is_new | (np.diff(runs[changed]) != 0)]
    return int(is_new[: len(changed)].sum())


@dataclass(frozen=True, eq=False)
class Log:
    """The motors and sensors of a trace, or of evenly spaced blocks of a long one.

    Attributes:
        rows: For each row that was read, its place in the whole trace.
    """

    clock: Clock
    motors: dict[str, Column]
    sensors: dict[str, Column]
    rows: Ints
    times: Floats

    @classmethod
    def of(cls, whole: Trace) -> "Log":
        trace = whole.excerpt(_MOST_ROWS, _BLOCK)
        rows = spread_evenly(len(whole), _MOST_ROWS, _BLOCK)
        if lead := _lead_in(trace):
            rows = np.r_[np.zeros(lead, dtype=np.int64), rows]
            times = np.r_[trace.times[0] - usual_step(trace) * np.arange(lead, 0, -1), trace.times]
            trace = Trace(
                trace.schema,
                times,
                whole.segments[rows],
                whole.overridden[rows],
                whole.values[rows],
            )
        clock = Clock.measure(trace.times, trace.runs)
        motors = {
            name: Column(name, clock.commands(clean_readings(trace, name)), 0.0)
            for name in trace.schema.motor_names
        }
        sensors = {}
        for variable in trace.schema.sensors:
            values, period = clean_readings(trace, variable.name), variable.period
            turned = unwrapped(values, period) if period else values
            noise = noise_level(values, trace.links, period) or _roughness(turned)
            period = period if np.any(np.abs(turned - values) > 0) else None
            sensors[variable.name] = Column(variable.name, clock.readings(turned), noise, period)
        return cls(clock, motors, sensors, rows, whole.times[rows])

    def __len__(self) -> int:
        return len(self.clock.runs)

    def __getitem__(self, name: str) -> Column:
        return self.motors[name] if name in self.motors else self.sensors[name]

    @cached_property
    def inputs(self) -> dict[str, Floats]:
        return {name: column.filled for name, column in (self.motors | self.sensors).items()}

    @cached_property
    def trials(self) -> dict[str, int]:
        """How many separate times each command moved by much: each step, and each sweep one way."""
        runs = self.clock.runs
        return {name: _count_trials(m, runs) if m.varies else 0 for name, m in self.motors.items()}

    def is_swept(self, motor: str) -> bool:
        """Under one sweep, a dead time can't be told from a shift of the whole response."""
        return self.trials[motor] <= 1 and len(self.motors[motor].levels) > 3

    def is_well_tried(self, motor: str) -> bool:
        return self.trials[motor] > _FEW_TRIALS

    def longest_delay(self, motor: str) -> int:
        """In rows. After a few changes of a command, anything follows if one waits long enough."""
        rows = len(self) // 4 if self.is_well_tried(motor) else _LONGEST_WAIT
        return 0 if self.is_swept(motor) else rows

    def change(self, values: Floats, ticks: int) -> Floats:
        """How far the values have moved in the last `ticks`; NaN across a break."""
        change = np.full(len(values), np.nan)
        joined = self.clock.runs[ticks:] == self.clock.runs[:-ticks]
        change[ticks:] = np.where(joined, values[ticks:] - values[:-ticks], np.nan)
        return change

    def stretch(self, first_tick: int, last_tick: int) -> Stretch:
        first, last = (self.clock.row_at(tick) for tick in (first_tick, last_tick))
        times = float(self.times[first]), float(self.times[last])
        return Stretch(int(self.rows[first]), int(self.rows[last]), *times)
