"""Each variable's readings, with the direction in which it moves at each step."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.noise import rounding_error
from qual_learner.core.quantities import UNKNOWN, blur
from qual_learner.core.trace import Trace
from qual_learner.core.variables import Variable
from qual_learner.rules.rows import stretches
from qual_learner.signals.channels import Channel, read_channels
from qual_learner.signals.readings import usual_step
from qual_learner.signals.slopes import slope_error, step_slopes

MOST_ROWS = 1_000_000
_BLOCK = 5_000
_SIGMAS = 3.0  # a rate within this many standard errors of zero is stillness
_JITTER = 0.01  # of its top speed: what a real sensor shows while other things move


@dataclass(frozen=True, eq=False)
class Signal:
    """One variable, ready to be learned from.

    Attributes:
        rate: Its change from row k to row k + 1, judged over `window` steps centred on that one.
            For a `level` signal, which gives a speed, how far it is from rest.
        floor: The greatest rate that is taken for stillness.
        wraps: It is an angle that was seen to wrap, so it has no ends.
    """

    variable: Variable
    values: Floats
    rate: Floats
    floor: float
    noise: float = 0.0
    window: int = 1
    persistence: int = 1
    wraps: bool = False
    level: bool = False

    @property
    def name(self) -> str:
        return self.variable.name

    @cached_property
    def limits(self) -> tuple[float, float]:
        if np.isnan(self.values).all():
            return 0.0, 0.0
        return float(np.nanmin(self.values)), float(np.nanmax(self.values))

    @property
    def span(self) -> float:
        return self.limits[1] - self.limits[0]

    @property
    def blur(self) -> float:
        return blur(self.noise, self.limits)

    @property
    def end_zone(self) -> float:
        """How far from its extreme reading a sensor may be while it rests at an end stop."""
        return 7 * self.noise + 0.005 * self.span

    @cached_property
    def tiny(self) -> float:
        return rounding_error(self.values)

    @property
    def is_flag(self) -> bool:
        return self.variable.role == "sensor" and self.variable.is_boolean

    @cached_property
    def is_switch(self) -> bool:
        """Whether it has only two values, which its quantity space tells apart already."""
        low, high = self.limits
        between = (low < self.values) & (self.values < high)
        is_motor = self.variable.role == "motor"
        return self.is_flag or (is_motor and low <= 0 <= high and not between.any())

    @property
    def continuous(self) -> bool:
        return self.span > self.tiny and not self.variable.is_boolean

    @cached_property
    def held(self) -> bool:
        """Whether it keeps its value in most steps."""
        return bool(np.mean(np.abs(self.rate) > self.tiny) < 0.5)

    @cached_property
    def direction(self) -> NDArray[np.int8]:
        """For each row: 1, -1, 0 or UNKNOWN."""
        direction = (self.rate > self.floor).view(np.int8) - (self.rate < -self.floor).view(np.int8)
        for sign in (1, -1) if self.persistence > 1 else ():
            starts, ends = stretches(direction == sign)
            for length in range(1, self.persistence):
                direction[starts[ends - starts == length, None] + np.arange(length)] = 0
        direction[np.isnan(self.rate)] = UNKNOWN
        return direction


@dataclass(frozen=True, eq=False)
class Experience:
    """A trace as signals.

    Attributes:
        runs: Rows that share a number are joined by unbroken links.
        step_time: The usual time between rows.
        steps: The length of the whole trace.
    """

    signals: Mapping[str, Signal]
    runs: Ints
    step_time: float
    steps: int

    def with_role(self, role: str) -> list[Signal]:
        return [signal for signal in self.signals.values() if signal.variable.role == role]


def read_experience(trace: Trace, denoise: bool = True, persistence: int = 1) -> Experience:
    """Estimate each variable's noise and window, and from them its rate at each step.

    Args:
        denoise: If not, every reading is taken to be exact and fresh, as the paper takes it.
        persistence: A direction that lasts fewer steps than this is taken for stillness.
    """
    steps = len(trace)
    trace = trace.excerpt(MOST_ROWS, _BLOCK)
    durations = np.where(trace.links, np.diff(trace.times, append=np.nan), np.nan)
    durations[durations <= 0] = np.nan
    step_time = usual_step(trace)
    durations /= step_time
    durations[np.abs(durations - 1) < 1e-3] = 1.0  # stamps are rounded
    channels = read_channels(trace, trace.schema.names, denoise)
    signals = {
        name: _signal(trace.schema[name], channel, durations, persistence)
        for name, channel in channels.items()
    }
    return Experience(signals, trace.runs, step_time, steps)


def _signal(variable: Variable, channel: Channel, durations: Floats, persistence: int) -> Signal:
    values, noise, window = channel.values, channel.noise, channel.window
    if channel.is_flag:
        variable = replace(variable, values=(0.0, 1.0))
    floor = _SIGMAS * noise * slope_error(window) + rounding_error(values)
    rate = step_slopes(channel.change, window) / step_slopes(durations, window)
    if noise and (moving := np.abs(rate[np.abs(rate) > floor])).size:
        floor = max(floor, _JITTER * float(np.quantile(moving, 0.9)))
    return Signal(variable, values, rate, floor, noise, window, persistence, bool(channel.period))
