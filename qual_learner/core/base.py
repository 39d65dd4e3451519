"""The `base` and `guard` sections of a robot file."""

from dataclasses import dataclass

from qual_learner.core.records import require_positive


@dataclass(frozen=True)
class Base:
    """A differential drive, whose two motors are the left and right wheel speeds in rad/s.

    Attributes:
        object: The tracked object that is the robot.
        track: The distance between the wheels, in metres.
    """

    wheel_radius: float
    track: float
    object: str = "robot"

    def __post_init__(self) -> None:
        require_positive(self, "wheel_radius", "track")

    def twist(self, left: float, right: float) -> tuple[float, float]:
        """Turn wheel speeds into forward speed (m/s) and turn rate (rad/s)."""
        radius = self.wheel_radius
        return radius * (left + right) / 2, radius * (right - left) / self.track


@dataclass(frozen=True)
class GuardLimits:
    """Where the robot may go.

    Attributes:
        fence: x_min, y_min, x_max and y_max, in metres.
        clearance: The least distance from the robot's centre to any other object's.
    """

    fence: tuple[float, float, float, float] | None = None
    clearance: float = 0.0
