"""A robot, as its one YAML file describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from qual_learner.core.base import Base, GuardLimits
from qual_learner.core.camera import Camera, TrackedObject
from qual_learner.core.errors import InputError, suggest
from qual_learner.core.records import require_positive
from qual_learner.core.sensors import PoseSource, Sensor
from qual_learner.core.spreadsheets import FORMULA_STARTS
from qual_learner.core.trace import OWN_COLUMNS
from qual_learner.core.variables import Schema, Variable
from qual_learner.core.world import WorldSettings


@dataclass(frozen=True)
class Motor:
    """One command: anything within `bounds`, or one of a few `values`."""

    unit: str = ""
    bounds: tuple[float, float] | None = None
    values: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if (self.bounds is None) == (not self.values):
            raise InputError("bounds: expected either [least, greatest] here, or a list of values.")
        if self.bounds and self.bounds[0] >= self.bounds[1]:
            raise InputError(f"bounds: expected [least, greatest], found {list(self.bounds)}.")

    def variable(self, name: str) -> Variable:
        bounds = self.bounds or (min(self.values), max(self.values))
        return Variable(name, "motor", self.unit, bounds, tuple(sorted(self.values)))


@dataclass(frozen=True)
class Robot:
    """The schema, the guard's limits and the topics all derive from this.

    Attributes:
        step: The time between observations, in seconds.
        actions: The only commands allowed, if not every combination of the motors' values is.
        poses: The objects whose poses come from topics, and not from the camera.
        frame: The TF frame of the poses and the fence, such as map.
    """

    name: str
    step: float
    motors: Mapping[str, Motor]
    variables: Mapping[str, Sensor]
    actions: tuple[tuple[float, ...], ...] = ()
    objects: Mapping[str, TrackedObject] = field(default_factory=dict)
    poses: Mapping[str, PoseSource] = field(default_factory=dict)
    camera: Camera | None = None
    base: Base | None = None
    guard: GuardLimits | None = None
    world: WorldSettings | None = None
    frame: str = ""

    def __post_init__(self) -> None:
        require_positive(self, "step")
        for key in ("motors", "variables"):
            if not getattr(self, key):
                raise InputError(f"{key}: expected at least one.")
        self._check_names()
        self._check_variables()
        self._check_actions()
        for name, source in self.poses.items():
            self._require_object(f"poses.{name}", name)
            if source.frame and not self.frame:
                raise InputError(f"frame: poses.{name} comes from TF, so name a fixed frame: map?")
        if self.base:
            self._check_base(self.base)

    @cached_property
    def schema(self) -> Schema:
        return Schema(
            tuple(motor.variable(name) for name, motor in self.motors.items()),
            tuple(sensor.variable(name) for name, sensor in self.variables.items()),
            self.actions,
        )

    @cached_property
    def top_command(self) -> float:
        """The greatest magnitude that any motor may be given."""
        return max(abs(bound) for motor in self.schema.motors for bound in motor.bounds or ())

    def _check_names(self) -> None:
        """They stand as they are in trace.csv, which is read back exactly."""
        for section in ("motors", "variables", "objects"):
            for name in getattr(self, section):
                if name.startswith(FORMULA_STARTS):
                    raise InputError(
                        f"{section}.{name}: a spreadsheet would run a name that starts with "
                        f"{name[0]!r}; choose another."
                    )

    def _check_variables(self) -> None:
        for name in (*self.motors, *self.variables):
            if name in OWN_COLUMNS or (name in self.motors and name in self.variables):
                section = "variables" if name in self.variables else "motors"
                raise InputError(f"{section}.{name}: this name is taken; choose another.")
        for name, sensor in self.variables.items():
            for key, target in (("of", sensor.of), ("from", sensor.from_)):
                if target:
                    self._require_object(f"variables.{name}.{key}", target)

    def _require_object(self, key: str, name: str) -> None:
        if name not in self.objects:
            raise InputError(f"{key}: there is no object '{name}'. {suggest(name, self.objects)}")

    def _check_base(self, base: Base) -> None:
        if len(self.motors) != 2:
            raise InputError(f"motors: a base has two, but there are {len(self.motors)}.")
        if self.guard and (self.guard.fence or self.guard.clearance):
            self._require_object("base.object", base.object)
        for wheels in self.actions or product(*(motor.values for motor in self.motors.values())):
            if base.excess(*wheels) > 1:
                speed, turn_rate = base.twist(*wheels)
                raise InputError(
                    f"motors: {list(wheels)} means {speed:.3g} m/s and {turn_rate:.3g} rad/s, "
                    "which is beyond base.max_speed or base.max_turn_rate."
                )

    def _check_actions(self) -> None:
        for index, action in enumerate(self.actions):
            if len(action) != len(self.motors):
                raise InputError(
                    f"actions[{index}]: expected one value for each of {', '.join(self.motors)}."
                )
            for value, motor in zip(action, self.schema.motors, strict=True):
                if motor.bounds and not motor.bounds[0] <= value <= motor.bounds[1]:
                    raise InputError(
                        f"actions[{index}]: expected {motor.name} within "
                        f"{list(motor.bounds)}, found {value}."
                    )
