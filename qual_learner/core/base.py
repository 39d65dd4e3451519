"""The `base` and `guard` sections of a robot file."""

from dataclasses import dataclass

from qual_learner.core.errors import InputError
from qual_learner.core.records import require_not_negative, require_positive


@dataclass(frozen=True)
class Base:
    """A differential drive, whose two motors are the left and right wheel speeds in rad/s.

    Attributes:
        track: The distance between the wheels, in metres.
        object: The tracked object that is the robot.
        radius: Of the circle that the body sweeps when it turns on the spot, in metres.
        topic: Where the base takes its velocity commands.
        stamped: It takes TwistStamped there, not Twist.
        frame: The frame_id of a TwistStamped.
        odometry: The base's nav_msgs/Odometry topic, whose stamps tell its clock.
        shared_with: Nodes that may publish on `topic` too, such as a joystick that is idle.
        max_speed: In m/s. A faster command is slowed, keeping its curvature.
        max_turn_rate: Likewise, in rad/s.
    """

    wheel_radius: float
    track: float
    object: str = "robot"
    radius: float = 0.0
    topic: str = "cmd_vel"
    stamped: bool = False
    frame: str = "base_link"
    odometry: str = "odom"
    shared_with: tuple[str, ...] = ()
    max_speed: float | None = None
    max_turn_rate: float | None = None

    def __post_init__(self) -> None:
        require_positive(self, "wheel_radius", "track", "max_speed", "max_turn_rate")
        require_not_negative(self, "radius")

    def twist(self, left: float, right: float) -> tuple[float, float]:
        """Turn wheel speeds into forward speed (m/s) and turn rate (rad/s)."""
        radius = self.wheel_radius
        return radius * (left + right) / 2, radius * (right - left) / self.track

    def wheels(self, speed: float, turn_rate: float) -> tuple[float, float]:
        """Turn forward speed and turn rate into left and right wheel speeds."""
        swing = turn_rate * self.track / 2
        return (speed - swing) / self.wheel_radius, (speed + swing) / self.wheel_radius

    def excess(self, left: float, right: float) -> float:
        """How many times over its limits these wheel speeds would drive the base; 1 if within."""
        speed, turn_rate = self.twist(left, right)
        return max(
            1.0,
            abs(speed) / self.max_speed if self.max_speed else 0.0,
            abs(turn_rate) / self.max_turn_rate if self.max_turn_rate else 0.0,
        )


@dataclass(frozen=True)
class GuardLimits:
    """Where the robot may go, and how soon it must stop. Units are SI.

    Attributes:
        fence: x_min, y_min, x_max and y_max. The whole body stays inside.
        centred: The fence is laid around the place where the robot is first armed, with +x
            ahead of it. This is for poses from odometry, whose origin is anywhere.
        clearance: The least distance from the robot's centre to any other object's.
        pose_error: How far a measured position may be from the true one.
        latency: The longest time from a command to a pose that shows its effect.
        braking: The deceleration that the base achieves once told to stop.
        acceleration: The most that either wheel's rim is asked for. Stops are exempt.
        timeout: A pose or command older than this stops a robot that runs in real time.
        stop_topic: A std_msgs/Bool on which true is an emergency stop.
    """

    fence: tuple[float, float, float, float] | None = None
    centred: bool = False
    clearance: float = 0.0
    pose_error: float = 0.02
    latency: float = 0.2
    braking: float = 1.0
    acceleration: float | None = None
    timeout: float = 0.2
    stop_topic: str = "emergency_stop"

    def __post_init__(self) -> None:
        require_positive(self, "braking", "acceleration", "timeout")
        require_not_negative(self, "clearance", "pose_error", "latency")
        if self.fence and not (self.fence[0] < self.fence[2] and self.fence[1] < self.fence[3]):
            raise InputError(
                f"fence: expected [x_min, y_min, x_max, y_max], found {list(self.fence)}."
            )
