"""What a learner is told about a robot: names, and nothing of what they mean."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from qual_learner.core.errors import InputError, suggest


@dataclass(frozen=True)
class Variable:
    """One motor or sensor.

    Attributes:
        bounds: The least and greatest value that a motor may be given.
        values: The only values that it takes, if it is discrete; (0, 1) is Boolean.
        period: The length of one turn, if it is an angle that wraps.
    """

    name: str
    role: Literal["motor", "sensor"]
    unit: str = ""
    bounds: tuple[float, float] | None = None
    values: tuple[float, ...] = ()
    period: float | None = None

    @property
    def is_boolean(self) -> bool:
        return self.values == (0, 1)

    def nearest_allowed(self, command: float) -> float:
        if self.values:
            return float(min(self.values, key=lambda value: abs(value - command)))
        low, high = self.bounds or (-math.inf, math.inf)
        return float(min(max(command, low), high))


@dataclass(frozen=True)
class Schema:
    """A robot's variables. In every row of values the motors come first, then the sensors.

    Attributes:
        actions: The only commands allowed, each with one value for each motor.
            Empty if the motors may be set freely.
    """

    motors: tuple[Variable, ...]
    sensors: tuple[Variable, ...]
    actions: tuple[tuple[float, ...], ...] = ()

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return self.motors + self.sensors

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def motor_names(self) -> tuple[str, ...]:
        return self.names[: len(self.motors)]

    @cached_property
    def sensor_names(self) -> tuple[str, ...]:
        return self.names[len(self.motors) :]

    def index(self, name: str) -> int:
        """Find a variable's place in a row of values."""
        if name not in self.names:
            raise InputError(f"There is no variable '{name}'. {suggest(name, self.names)}")
        return self.names.index(name)

    def sensor_index(self, name: str) -> int:
        """Find a sensor's place in an observation."""
        return self.index(name) - len(self.motors)

    def __getitem__(self, name: str) -> Variable:
        return self.variables[self.index(name)]
