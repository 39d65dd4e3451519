"""Goals, such as `b_x>1 and h_y<0`, and what a pilot answers with."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from qual_learner.core.errors import InputError, suggest
from qual_learner.core.variables import Schema

_LONGEST_GOAL = 2000
_AND = re.compile(r"\s+and\s+|&&", re.IGNORECASE)
_OPERATOR = re.compile(r"(<=?|>=?|≤|≥)")
_EXAMPLE = "Write comparisons joined by 'and', such as 'x>1 and -0.5<y<0.5'."


class NoWay(Exception):  # noqa: N818  (an answer, not a fault)
    """The model shows no way to the goal. The message says why, in the model's words."""


class Move(NamedTuple):
    """One command, and what it is meant to bring about."""

    motors: tuple[float, ...]
    intent: str


@dataclass(frozen=True)
class Goal:
    """For each sensor named, the open range to bring it into. An end may be infinite."""

    ranges: Mapping[str, tuple[float, float]]

    def holds(self, schema: Schema, sensors: Sequence[float]) -> bool:
        """An unobserved sensor is never in range."""
        return all(
            low < sensors[schema.sensor_index(name)] < high
            for name, (low, high) in self.ranges.items()
        )

    def __str__(self) -> str:
        return " and ".join(describe_range(name, *ends) for name, ends in self.ranges.items())


def describe_range(name: str, low: float, high: float) -> str:
    if high == math.inf:
        return f"{name} > {low:.4g}"
    return f"{name} < {high:.4g}" if low == -math.inf else f"{low:.4g} < {name} < {high:.4g}"


def parse_goal(text: str, schema: Schema) -> Goal:
    """Read comparisons of sensors with numbers, in the sensors' own units."""
    if len(text) > _LONGEST_GOAL:
        raise InputError(f"goal: expected at most {_LONGEST_GOAL} characters, found {len(text)}.")
    ranges: dict[str, tuple[float, float]] = {}
    for clause in _AND.split(
        text.replace("−", "-").replace("=>", ">=").replace("=<", "<=").strip()
    ):
        parts = [part.strip() for part in _OPERATOR.split(clause)]
        if len(parts) not in (3, 5) or not all(parts):
            raise InputError(f"goal: '{clause}' is not a comparison with < or >. {_EXAMPLE}")
        for start in range(0, len(parts) - 1, 2):
            name, low, high = _comparison(schema, *parts[start : start + 3])
            old_low, old_high = ranges.get(name, (-math.inf, math.inf))
            ranges[name] = low, high = max(low, old_low), min(high, old_high)
            if low >= high:
                raise InputError(f"goal: {name} can't be both above {low:g} and below {high:g}.")
    return Goal(ranges)


def _comparison(schema: Schema, left: str, operator: str, right: str) -> tuple[str, float, float]:
    is_less = operator[0] in "<≤"
    if _number(left) is not None:
        left, right, is_less = right, left, not is_less
    bound = _number(right)
    if bound is None:
        raise InputError(f"goal: expected a number after {left}, found '{right}'. {_EXAMPLE}")
    name = _sensor(left, schema)
    if operator not in "<>":  # the bound itself counts
        bound = math.nextafter(bound, math.inf if is_less else -math.inf)
    return (name, -math.inf, bound) if is_less else (name, bound, math.inf)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _sensor(name: str, schema: Schema) -> str:
    sensors = list(schema.sensor_names)
    if name in sensors:
        return name
    alike = [sensor for sensor in sensors if sensor.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike[0]
    problem = f"{name} is a motor" if name in schema.names else f"there is no sensor '{name}'"
    raise InputError(f"goal: {problem}. {suggest(name, sensors)}")
