"""Random parameters, and the truths that many kinds of machine share."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from benchmarks.plants.physics import TICKS, beyond
from benchmarks.plants.truth import Figure, Mark, Slope, Truth

_FAR = 0.9  # gains are judged out to this command, which every style reaches
_CLEAR = 0.05  # and from this far past a corner


@dataclass(frozen=True)
class Shape:
    """The steady response to the motor `u`.

    Attributes:
        stretches: The ends of each stretch whose gain is judged, and the parameter that states it.
    """

    drive: Callable[[float], float]
    stretches: tuple[tuple[float, float, str], ...]
    marks: tuple[Mark, ...] = ()

    def truth(self, sensor: str, order: int, time_constant: float, scale: float = 1.0) -> Truth:
        """Of a sensor that reads `scale` times the response (order 0), or its integral (1)."""
        slopes = []
        for a, b, stated in self.stretches:
            gain = scale * (self.drive(b) - self.drive(a)) / (b - a)
            slopes.append(Slope("u", sensor, {"u": a}, {"u": b}, gain, order, stated))
        return Truth(tuple(slopes), figures=(Figure(sensor, "time_constant", time_constant),))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_sign(rng: Generator) -> float:
    return 1.0 if rng.random() < 0.7 else -1.0


def draw_lag(rng: Generator) -> float:
    """A time constant in rows. One in ten is nothing, and one in ten is under a row."""
    luck = rng.random()
    return 0.0 if luck < 0.1 else rng.uniform(0.2, 1) if luck < 0.2 else log_uniform(rng, 2, 30)


def draw_delay(rng: Generator, time_constant: float) -> float:
    """A row, plus a transport time of up to 6 rows, with a fraction where a lag can show one."""
    whole = 0 if rng.random() < 0.3 else int(rng.integers(1, 6))
    fractional = time_constant >= 2 and rng.random() < 0.3
    return 1.0 + whole + (int(rng.integers(1, TICKS)) / TICKS if fractional else 0.0)


def at_rest(sensor: str, value: float = 0.0) -> Mark:
    """A reading that is special without being a finding, such as a speed's zero."""
    return Mark(sensor, "any", value, required=False)


def straight(gain: float, neutral: float = 0.0, required: bool = False) -> Shape:
    mark = Mark("u", "neutral", neutral, required)
    return Shape(lambda u: gain * (u - neutral), ((-_FAR, _FAR, "gain"),), (mark,))


def banded(gain: float, low: float, high: float, reverse: float = 1.0, jump: float = 0.0) -> Shape:
    """Nothing from `low` to `high`. `reverse` scales the gain below, and `jump` is in commands."""

    def drive(u: float) -> float:
        excess = beyond(u, low, high)
        if excess > 0:
            return gain * (excess + jump)
        return gain * reverse * (excess - jump) if excess else 0.0

    stretches = (high + _CLEAR, _FAR, "gain"), (-_FAR, low - _CLEAR, "reverse_gain")
    edges = tuple(Mark("u", "edge", edge, abrupt=bool(jump)) for edge in (low, high))
    return Shape(drive, stretches, edges)


def draw_band(rng: Generator, jump: bool = False) -> Shape:
    """A dead band about rest, 8% to 35% of the span wide."""
    edge = rng.uniform(0.08, 0.35)
    return banded(draw_sign(rng), -edge, edge, jump=edge if jump else 0.0)
