"""Each variable's readings, with the direction in which it moves at each step."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats, Ints, spread_evenly
from qual_learner.core.noise import noise_level, rounding_error
from qual_learner.core.quantities import UNKNOWN, blur
from qual_learner.core.trace import Trace
from qual_learner.core.variables import Variable
from qual_learner.rules.rows import stretches
from qual_learner.signals.readings import bridged, clean_readings, usual_step

MOST_ROWS = 1_000_000
_BLOCK = 5_000
_WINDOWS = (1, 3, 5, 7, 9, 13, 19, 29, 45, 69)
_SIGMAS = 3.0  # a rate within this many standard errors of zero is stillness
_CLEAR_SIGMAS = 15.0  # a window is long enough once typical motion stands out this far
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
    longest = max(_usual_hold(trace), _WINDOWS[4])
    signals = {
        variable.name: _read_signal(variable, trace, durations, longest, denoise, persistence)
        for variable in trace.schema.variables
    }
    return Experience(signals, trace.runs, step_time, steps)


def _usual_hold(trace: Trace) -> float:
    """The rows that a command takes to change by much. A longer window would blur its effect."""
    rows = spread_evenly(len(trace), 6 * _BLOCK, _BLOCK)
    commands = np.ma.masked_invalid(trace.commands[rows])
    travel = np.abs(np.ma.diff(commands, axis=0)).mean(axis=0) / commands.std(axis=0)
    return 1 / max(float(np.ma.filled(travel, 0).max()), 1e-9)


def _read_signal(
    variable: Variable,
    trace: Trace,
    durations: Floats,
    longest: float,
    denoise: bool,
    persistence: int,
) -> Signal:
    values = clean_readings(trace, variable.name, keep_stale=not denoise)
    seen = values[~np.isnan(values)]
    if variable.role == "sensor" and ((seen == 0) | (seen == 1)).all():
        variable = replace(variable, values=(0.0, 1.0))
    period = variable.period
    if period and not (np.abs(np.diff(seen)) > period / 2).any():
        period = None

    noise = 0.0
    if denoise and not variable.values:
        noise = noise_level(values, trace.links, period)
    if variable.role == "sensor" and not variable.is_boolean:
        values = bridged(values, trace.runs, period)
    change = np.diff(values, append=np.nan)
    change = np.where(np.isnan(durations), np.nan, wrap(change, period))
    window = _choose_window(change, noise, longest) if noise and variable.role == "sensor" else 1
    floor = _SIGMAS * noise * _slope_error(window) + rounding_error(values)
    rate = _slope(change, window) / _slope(durations, window)
    if noise and (moving := np.abs(rate[np.abs(rate) > floor])).size:
        floor = max(floor, _JITTER * float(np.quantile(moving, 0.9)))
    return Signal(variable, values, rate, floor, noise, window, persistence, bool(period))


def _slope(change: Floats, window: int) -> Floats:
    """The least-squares slope over each window, as a weighted mean of the steps' changes."""
    if window == 1 or len(change) < window:
        return change
    weights = np.arange(1, window + 1) * np.arange(window, 0, -1)
    edge = np.full(window // 2, np.nan)
    return np.r_[edge, np.convolve(change, weights / weights.sum(), "valid"), edge]


def _slope_error(window: int) -> float:
    return math.sqrt(12 / (window * (window + 1) * (window + 2)))


def _choose_window(change: Floats, noise: float, longest: float) -> int:
    """Find the shortest window in which the sensor's usual motion stands clear of its noise."""
    change = change[spread_evenly(len(change), 6 * _BLOCK, _BLOCK)]
    usable = np.count_nonzero(~np.isnan(change))
    best, best_clarity = _WINDOWS[4], 0.0
    for window in (window for window in _WINDOWS if window <= longest):
        sigmas = np.abs(_slope(change, window)) / (noise * _slope_error(window))
        if np.count_nonzero(~np.isnan(sigmas)) < usable / 2:
            return min(best, max(window - 2, 1))
        moving = sigmas[sigmas > 5]
        clarity = float(np.median(moving)) if len(moving) >= max(window, 5) else 0.0
        if clarity >= _CLEAR_SIGMAS:
            return window
        if clarity > best_clarity:
            best, best_clarity = window, clarity
    return best
