"""What is true of a generated machine, whichever way a law chooses to write it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

MarkKind = Literal[
    "edge", "neutral", "bend", "limit", "cut", "gate", "lower_stop", "upper_stop", "any"
]
STOPS = ("lower_stop", "upper_stop")

# The powers of the reading's unit and of time in each of a law's own figures.
_DIMENSIONS = {"time_constant": (0, 1), "inertia": (0, 1), "slack": (1, 0), "slew_limit": (1, -1)}


@dataclass(frozen=True)
class Unit:
    scale: float = 1.0
    zero: float = 0.0

    def of(self, value: float) -> float:
        return self.zero + self.scale * value


@dataclass(frozen=True)
class Slope:
    """The change in a sensor's steady response, for each unit of `motor`, between two points.

    Attributes:
        start: A value for each motor that matters, and for any sensor that scales the effect.
        order: The response is the reading itself (0), or its rate (1).
        stated: The parameter of the motor's term that should equal `gain`, if one should.
    """

    motor: str
    sensor: str
    start: Mapping[str, float]
    end: Mapping[str, float]
    gain: float
    order: int = 0
    stated: str = "gain"
    required: bool = True


@dataclass(frozen=True)
class Mark:
    """A true landmark. One that is not `required` may be claimed, but need not be.

    Attributes:
        kind: An "edge" of a dead band or of dry friction; a "limit", past which commands do no
            more; a "cut", past which they are ignored; a "gate", past which another motor works.
            "any" stands for every kind but a stop.
        spread: It may be placed anywhere within this distance of `value`.
        abrupt: The response jumps there, so only commands close to it can place it.
    """

    variable: str
    kind: MarkKind
    value: float
    required: bool = True
    spread: float = 0.0
    abrupt: bool = False


@dataclass(frozen=True)
class Figure:
    """One of the `LAW_PARAMETERS` of a sensor. NaN is a part that it may have, of any size."""

    sensor: str
    name: str
    value: float


@dataclass(frozen=True)
class Truth:
    """Everything that may be said of a machine.

    Attributes:
        delay: From any command to the first reading that shows it: a row, plus the transport time.
            NaN if it is not known.
        related: Motors and sensors with an effect of either sign, besides those of `slopes`.
        twins: Motors that always get the same command. The first stands for them all.
        changes: The machine changes part-way. What is required is what holds at the end.
        undecidable: The commands can't settle the law, so a doubt is a right answer.
    """

    slopes: tuple[Slope, ...] = ()
    marks: tuple[Mark, ...] = ()
    figures: tuple[Figure, ...] = ()
    delay: float = 1.0
    related: tuple[tuple[str, str], ...] = ()
    twins: tuple[str, ...] = ()
    changes: bool = False
    undecidable: bool = False

    def __add__(self, other: "Truth") -> "Truth":
        return replace(
            self,
            slopes=self.slopes + other.slopes,
            marks=self.marks + other.marks,
            figures=self.figures + other.figures,
            related=self.related + other.related,
        )

    def alias(self, variable: str) -> str:
        return self.twins[0] if variable in self.twins else variable

    def figure(self, sensor: str, name: str) -> float | None:
        return next((f.value for f in self.figures if (f.sensor, f.name) == (sensor, name)), None)

    def signs(self, motor: str, sensor: str) -> set[bool]:
        """Whether more of the motor raises the sensor: one answer, both, or none if unrelated."""
        pair = self.alias(motor), sensor
        if pair in self.related:
            return {True, False}
        return {slope.gain > 0 for slope in self.slopes if (slope.motor, slope.sensor) == pair}

    def in_units(self, units: Mapping[str, Unit], step_time: float) -> "Truth":
        """Convert from a machine's own units, in which a row lasts 1."""

        def point(values: Mapping[str, float]) -> dict[str, float]:
            return {name: units[name].of(value) for name, value in values.items()}

        def slope(old: Slope) -> Slope:
            scale = units[old.sensor].scale / units[old.motor].scale / step_time**old.order
            return replace(old, start=point(old.start), end=point(old.end), gain=old.gain * scale)

        def mark(old: Mark) -> Mark:
            unit = units[old.variable]
            return replace(old, value=unit.of(old.value), spread=old.spread * unit.scale)

        def figure(old: Figure) -> Figure:
            of_reading, of_time = _DIMENSIONS[old.name]
            scale = units[old.sensor].scale ** of_reading * step_time**of_time
            return replace(old, value=old.value * scale)

        return replace(
            self,
            slopes=tuple(map(slope, self.slopes)),
            marks=tuple(map(mark, self.marks)),
            figures=tuple(map(figure, self.figures)),
            delay=self.delay * step_time,
        )

    def describe(self) -> str:
        parts = [f"delay {self.delay:.5g}"]
        parts += [f"{s.motor}→{s.sensor}{'′' * s.order} gain {s.gain:.5g}" for s in self.slopes]
        parts += [f"{f.sensor} {f.name} {f.value:.5g}" for f in self.figures]
        parts += [
            f"{m.variable} {m.kind} {m.value:.6g}{'' if m.required else ' (optional)'}"
            for m in self.marks
        ]
        return "; ".join(parts)
