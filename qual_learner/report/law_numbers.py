"""A law's estimates as text: each with its unit, and rounded to what its range supports."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from qual_learner.core.law import Estimate, Law, Term
from qual_learner.core.wording import Wording
from qual_learner.report.law_curves import ORDERS

Kind = Literal[
    "time", "command", "factor", "reading", "distance", "drive", "jump", "gain", "curve", "slew",
    "speed", "drag", "wavenumber", "turn", "stiffness", "excess", "number",
]  # fmt: skip

PARTS: dict[str, tuple[str, Kind]] = {
    "delay": ("dead time", "time"),
    "source_lag": ("source's own time constant", "time"),
    "gain": ("gain", "gain"),
    "centre": ("reference command", "command"),
    "neutral": ("neutral", "command"),
    "band_low": ("dead band's lower edge", "command"),
    "band_high": ("dead band's upper edge", "command"),
    "reverse_gain": ("reverse gain", "gain"),
    "jump_low": ("jump at the lower edge", "jump"),
    "jump_high": ("jump at the upper edge", "jump"),
    "curvature": ("curvature", "curve"),
    "skew": ("skew", "curve"),
    "taper": ("excess at which the gain is quartered", "excess"),
    "sine": ("sine part", "jump"),
    "cosine": ("cosine part", "jump"),
    "turn": ("angle for each unit", "turn"),
    **{f"bend_{i}": (f"bend {i}", "command") for i in (1, 2, 3)},
    **{f"bend_{i}_gain": (f"gain added at bend {i}", "gain") for i in (1, 2, 3)},
    "ignored_below": ("least command obeyed", "command"),
    "ignored_above": ("greatest command obeyed", "command"),
    "factor_zero": ("factor's zero", "factor"),
    "open_above": ("gate's lower edge", "factor"),
    "open_below": ("gate's upper edge", "factor"),
    "offset": ("offset", "drive"),
    "time_constant": ("time constant", "time"),
    "inertia": ("second time constant", "time"),
    "friction": ("dry friction", "drive"),
    "slack": ("slack", "distance"),
    "drive_min": ("lower limit", "drive"),
    "drive_max": ("upper limit", "drive"),
    "slew_limit": ("slew limit", "slew"),
    "fall_limit": ("slew limit when falling", "slew"),
    "speed_limit": ("top speed", "speed"),
    "lower_stop": ("lower stop", "reading"),
    "upper_stop": ("upper stop", "reading"),
    "hill_low": ("foot of the lower hill", "reading"),
    "hill_high": ("foot of the upper hill", "reading"),
    "stiffness": ("hills' stiffness", "stiffness"),
    "drag": ("drag", "drag"),
    "gravity_sine": ("gravity's sine part", "drive"),
    "gravity_cosine": ("gravity's cosine part", "drive"),
    "wavenumber": ("angle for each unit", "wavenumber"),
    "load_centre": ("reference reading", "reading"),
}
REFERENCES = ("centre", "load_centre")  # chosen by the fitter, and so without a range

_RATE_LIMITS = {"drive_min": "lowest velocity", "drive_max": "highest velocity"}
_DIGITS = 3  # significant, at most, in a sentence
_STEPS_IN_SPAN = 300  # a sentence gives a place no more finely than this
_MORE_IN_TABLE = 2  # digits
_STEPS_IN_SPREAD = 2.5  # at least, in a table, so that rounding widens a range but little
_MOST_PLAIN_DIGITS = 7  # beyond this many zeros, a number is written with an exponent
_LOOSE_SHARE_OF_VALUE, _LOOSE_SHARE_OF_SPAN = 0.1, 0.03  # a wider half-range is said aloud
_NO_TERM = Term((), "")
_POWERS = {1: "", 2: "²", 3: "³"}
_UNIT_NAMES = {"": "unit", "°": "degree", "deg": "degree", "rad": "radian", "V": "volt"}


class Dimension(NamedTuple):
    """That of `variable`, over time to the power `order`, over each variable in `per`."""

    variable: str
    order: int = 0
    per: tuple[str, ...] = ()


def part(name: str) -> tuple[str, Kind]:
    """A parameter's name in words, and its kind of quantity."""
    return PARTS.get(name, (name.replace("_", " "), "number"))


def spread(estimate: Estimate) -> float:
    """Half the width of its range."""
    return (estimate.high - estimate.low) / 2


def around(name: str, value: float, half_width: float) -> Estimate:
    return Estimate(name, value, value - half_width, value + half_width)


def scaled(estimate: Estimate, factor: float) -> Estimate:
    low, high = sorted((estimate.low * factor, estimate.high * factor))
    return replace(estimate, value=estimate.value * factor, low=low, high=high)


def with_unit(number: str, unit: str) -> str:
    return number + (unit if unit[:1] in ("", "°", "/") else f" {unit}")


def significant(value: float, digits: int = 2) -> str:
    return _written(value, digits - 1 - _magnitude(value))


@dataclass(frozen=True)
class Numbers:
    """Writes the estimates of a law, or of one of its terms."""

    words: Wording
    law: Law
    term: Term = _NO_TERM

    @property
    def opposed(self) -> Term | None:
        """The term as whose command dry friction is given, unless a factor varies its gain."""
        first = next(iter(self.law.terms), _NO_TERM)
        return first if first.value("gain") and not first.get("factor_zero") else None

    def label(self, name: str) -> str:
        if name == "friction" and self.opposed:
            return f"dry friction, as {self.opposed.source}"
        return (self.law.form == "rate" and _RATE_LIMITS.get(name)) or part(name)[0]

    def number(self, estimate: Estimate) -> str:
        shown = scaled(estimate, self.scale(estimate.name))
        text = _written(shown.value, self._decimals(estimate))
        is_padded = part(estimate.name)[1] == "time" and "." in text and "e" not in text
        return text.rstrip("0").rstrip(".") if is_padded else text

    def quantity(self, estimate: Estimate) -> str:
        """With the unit of its numerator, and with its range if that is wide: "3 s (2 to 5)"."""
        text = with_unit(number := self.number(estimate), self._numerator(estimate.name))
        if part(estimate.name)[1] == "time":
            text = self.words.timespan(number)
        return text + self.caveat(estimate)

    def caveat(self, estimate: Estimate) -> str:
        if part(estimate.name)[1] == "time":
            tolerance = max(_LOOSE_SHARE_OF_VALUE * estimate.value, self.words.rules.step_time)
        else:
            span = self._span(estimate.name)
            tolerance = _LOOSE_SHARE_OF_SPAN * span or _LOOSE_SHARE_OF_VALUE * abs(estimate.value)
        if spread(estimate) <= tolerance:
            return ""
        return f" ({self._range(estimate, self._decimals(estimate))})"

    def pair(self, low: Estimate, high: Estimate, joiner: str = "and") -> str:
        """ "±1.10 V" if the two can't be told from opposites; otherwise "-40 and 60"."""
        low = scaled(low, -1)
        overlap = max(low.low, high.low) <= min(low.high, high.high)
        if (overlap or self.number(low) == self.number(high)) and min(low.value, high.value) > 0:
            ends = min(low.low, high.low), max(low.high, high.high)
            return "±" + self.quantity(Estimate(high.name, (low.value + high.value) / 2, *ends))
        return f"{self.quantity(scaled(low, -1))} {joiner} {self.quantity(high)}"

    def is_zero(self, estimate: Estimate) -> bool:
        return self.number(estimate) == "0" or (
            estimate.low <= 0 <= estimate.high and not self.caveat(estimate)
        )

    def each(self, variable: str, name: str = "gain") -> str:
        """ "for each volt", after the parameter `name`."""
        unit = self._shown(name, variable)[1]
        return f"for each {_UNIT_NAMES.get(unit, unit)}"

    def cells(self, estimate: Estimate) -> tuple[str, str, str]:
        """Its value, its range and its whole unit, as finely as the range allows."""
        decimals = self._decimals(estimate, _MORE_IN_TABLE)
        value = _written(estimate.value * self.scale(estimate.name), decimals)
        below = self._of(estimate.name).per
        per = [self._shown(estimate.name, name)[1] or f"unit of {name}" for name in below]
        unit = " per ".join([self._numerator(estimate.name), *per]).strip()
        is_given = estimate.name in REFERENCES or estimate.low == estimate.high
        return value, "" if is_given else self._range(estimate, decimals), unit

    def scale(self, name: str) -> float:
        """What a parameter is multiplied by, where angles are shown in degrees."""
        variable, _, per = self._of(name)
        above = (
            math.degrees(1) if name in ("wavenumber", "turn") else self._shown(name, variable)[0]
        )
        if name == "friction" and self.opposed:
            above /= abs(self.opposed.value("gain"))
        return above / math.prod(self._shown(name, each)[0] for each in per)

    def _shown(self, name: str, variable: str) -> tuple[float, str]:
        """A variable's scale and unit in a parameter.

        A gain between an angle and anything else stays in radians, as the robot's code needs it.
        """
        words, scale = self.words, self.words.scale(variable)
        is_mixed = words.scale(self.law.sensor) != words.scale(self.term.source)
        if scale != 1 and part(name)[1] in ("gain", "curve"):
            return (1.0, "rad") if is_mixed or variable == self.term.factor else (scale, "°")
        return scale, words.unit(variable)

    def _of(self, name: str) -> Dimension:
        if name == "friction" and self.opposed:
            return Dimension(self.opposed.source)
        sensor, source, order = self.law.sensor, self.term.source, ORDERS.get(self.law.form, 0)
        factors = (self.term.factor,) if self.term.get("factor_zero") else ()
        return {
            "command": Dimension(source),
            "factor": Dimension(self.term.factor),
            "reading": Dimension(sensor),
            "distance": Dimension(sensor),
            "drive": Dimension(sensor, order),
            "jump": Dimension(sensor, order, factors),
            "gain": Dimension(sensor, order - (self.law.form == "derivative"), (source, *factors)),
            "curve": Dimension(sensor, order, (source, source, *factors)),
            "slew": Dimension(sensor, order + 1),
            "speed": Dimension(sensor, 1),
            "drag": Dimension(sensor, order, (sensor, sensor)),
            "wavenumber": Dimension("", 0, (sensor,)),
            "turn": Dimension("", 0, (source,)),
            "stiffness": Dimension(sensor, order, (sensor,)),
            "excess": Dimension(source),
        }.get(part(name)[1], Dimension(""))

    def _numerator(self, name: str) -> str:
        if fixed := {"time": self.words.time_unit, "wavenumber": "°", "turn": "°"}.get(
            part(name)[1]
        ):
            return fixed
        variable, order, _ = self._of(name)
        unit, tick = self._shown(name, variable)[1], self.words.tick
        if unit.endswith(f"/{tick}") and order:
            unit, order = unit.removesuffix(f"/{tick}"), order + 1
        if order < 0:
            return f"{unit} {tick}".strip()
        return f"{unit}/{tick}{_POWERS[order]}" if order else unit

    def _span(self, name: str) -> float:
        """The span of the variable on whose scale a parameter is a place; otherwise 0."""
        variable, order, per = self._of(name)
        is_size = name == "friction" or part(name)[1] in ("distance", "excess")
        is_place = not (order or per or is_size)
        return self.words.rules.sensing_of(variable).width if is_place else 0.0

    def _decimals(self, estimate: Estimate, more: int = 0) -> int:
        """Down to the first digit of the half-range, unless that is finer than anyone reads."""
        scale = self.scale(estimate.name)
        if span := self._span(estimate.name):
            most = -_magnitude(span * scale / _STEPS_IN_SPAN)
        else:
            most = _DIGITS - 1 - _magnitude(estimate.value * scale)
        if part(estimate.name)[1] == "time" and (row := self.words.rules.step_time):
            most = min(most, 1 - _magnitude(row))
        if not 0 < spread(estimate) < math.inf:
            return most + bool(more)
        supported = -_magnitude(spread(estimate) * scale / (_STEPS_IN_SPREAD if more else 1))
        if not span:  # a gain or a time is never rounded away
            supported = max(supported, min(most, -_magnitude(estimate.value * scale)))
        return min(most + more, supported)

    def _range(self, estimate: Estimate, decimals: int) -> str:
        """Rounded outwards, so that it never claims more than was found."""
        shown = scaled(estimate, self.scale(estimate.name) * 10**decimals)
        if not math.isfinite(spread(shown)):
            return "range unknown"
        ends = math.floor(round(shown.low, 6)), math.ceil(round(shown.high, 6))
        return " to ".join(_written(end / 10**decimals, decimals) for end in ends)


def _magnitude(value: float) -> int:
    """The power of ten of its first digit; 0.9996 counts as 1, as it will be written."""
    return int(f"{value:.2e}".partition("e")[2] or 0)


def _written(value: float, decimals: int) -> str:
    if not (rounded := round(value, decimals)):
        return "0"
    if abs(_magnitude(rounded)) >= _MOST_PLAIN_DIGITS and decimals:
        return f"{rounded:.{max(0, _magnitude(rounded) + decimals)}e}"
    return f"{rounded:.{max(0, decimals)}f}"
