"""The parts that machines are built from. Time is in rows, and values are near 1.

Linear motion is solved exactly over each tick, so a law's error is not the generator's.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.plants.truth import Truth

TICKS = 4  # in each row; a dead time is a whole number of them
TICK = 1 / TICKS
NO_STOPS = (-math.inf, math.inf)

Step = Callable[[Sequence[float]], Sequence[float]]


@dataclass(frozen=True)
class Motor:
    """Commands run from `low` to `high`, and rest at 0. A `switch` is at one end or the other."""

    low: float = -1.0
    high: float = 1.0
    switch: bool = False


@dataclass(frozen=True)
class Machine:
    """Something to record.

    Attributes:
        step: Advances one tick under these commands, and gives the readings.
        sensors: For each, about how far a full command moves it in `settling` rows, with the
            sign. This scales its noise, and the feedback from the nth sensor to the nth motor.
        settling: About how many rows a response takes, which sets the pace of the commands.
        same_units: The first sensor is in the first motor's units.
        later: The share of the log after which another `step` takes over, and that step.
        style: The only style of commands that makes sense for it, if there is one.
        wish: The size of the set point, under feedback.
    """

    step: Step
    sensors: Mapping[str, float]
    truth: Truth
    settling: float
    motors: Mapping[str, Motor] = field(default_factory=lambda: {"u": Motor()})
    same_units: bool = False
    later: tuple[float, Step] | None = None
    style: str = ""
    wish: float = 1.0


def beyond(value: float, low: float, high: float) -> float:
    """How far a value is outside an interval, with the sign."""
    return value - high if value > high else value - low if value < low else 0.0


def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def _decay(duration: float, time_constant: float) -> float:
    return math.exp(-duration / time_constant) if time_constant else 0.0


@dataclass
class Follower:
    """x′ = (target − x) / τ, less any slack, no faster than `slew`, between stops."""

    time_constant: float
    slew: float = math.inf
    slack: float = 0.0
    stops: tuple[float, float] = NO_STOPS
    value: float = 0.0

    def follow(self, target: float) -> float:
        gap = beyond(target - self.value, -self.slack, self.slack)
        move = gap * (1 - _decay(TICK, self.time_constant))
        most = self.slew * TICK
        self.value = clip(self.value + clip(move, -most, most), *self.stops)
        return self.value


@dataclass
class Body:
    """m·x″ = force − load(x) − c·x′ − friction·sign(x′), with c = 1 and so m = τ.

    It sticks while the friction can hold it, and loses all its speed at a stop.
    """

    time_constant: float
    friction: float = 0.0
    stops: tuple[float, float] = NO_STOPS
    load: Callable[[float], float] | None = None
    position: float = 0.0
    speed: float = 0.0

    def push(self, force: float) -> "Body":
        if self.load:
            force -= self.load(self.position + self.speed * TICK / 2)
        left = TICK
        if self.friction and self.speed:
            final = force - math.copysign(self.friction, self.speed)
            halts = final * self.speed < 0
            to_rest = self.time_constant * math.log(1 - self.speed / final) if halts else math.inf
            self._glide(final, min(to_rest, left))
            left -= to_rest
            if left >= 0:
                self.speed = 0.0
        if left > 0:
            self._glide(beyond(force, -self.friction, self.friction), left)
        if not self.stops[0] <= self.position <= self.stops[1]:
            self.position, self.speed = clip(self.position, *self.stops), 0.0
        return self

    def _glide(self, final: float, duration: float) -> None:
        excess, decay = self.speed - final, _decay(duration, self.time_constant)
        self.position += final * duration + excess * self.time_constant * (1 - decay)
        self.speed = final + excess * decay
