"""The `variables` and `poses` sections of a robot file."""

import math
from dataclasses import dataclass
from typing import Literal

from qual_learner.core.errors import InputError
from qual_learner.core.records import require_positive
from qual_learner.core.variables import Variable

_NEEDED_KEYS = {
    "position": ("of", "axis"),
    "heading": ("of",),
    "visibility": ("of",),
    "offset": ("of", "from_", "axis"),
    "distance": ("of", "from_"),
    "gap": ("of", "from_"),
    "bearing": ("of", "from_"),
    "reading": (),
}


@dataclass(frozen=True)
class Sensor:
    """How one variable is read from a scene.

    Attributes:
        kind: A "distance" is between centres, and a "gap" between the sides of two squares.
            A "reading" is a number that the world gives directly, or `field` of `topic`.
        type: Of the topic's messages, such as nav_msgs/msg/Odometry.
        field: A path such as twist.twist.linear.x, ranges[0] or orientation.yaw.
        within: The variable exists only while the two centres are this close, in metres.
        period: The length of one turn, for a reading that wraps.
    """

    kind: Literal[
        "position", "heading", "visibility", "offset", "distance", "gap", "bearing", "reading"
    ]
    of: str = ""
    from_: str = ""
    axis: Literal["x", "y"] | None = None
    within: float | None = None
    topic: str = ""
    type: str = ""
    field: str = ""
    unit: str = ""
    period: float | None = None

    def __post_init__(self) -> None:
        for key in _NEEDED_KEYS[self.kind]:
            if not getattr(self, key):
                raise InputError(f"{key.rstrip('_')}: a variable of kind {self.kind} needs this.")
        require_positive(self, "within", "period")
        if self.topic or self.type or self.field:
            if self.kind != "reading":
                raise InputError("topic: only a variable of kind reading has a topic.")
            for key in ("topic", "type", "field"):
                if not getattr(self, key):
                    raise InputError(f"{key}: a reading from a topic needs topic, type and field.")

    def variable(self, name: str) -> Variable:
        if self.kind == "reading":
            return Variable(name, "sensor", self.unit, period=self.period)
        if self.kind == "visibility":
            return Variable(name, "sensor", values=(0.0, 1.0))
        if self.kind in ("heading", "bearing"):
            return Variable(name, "sensor", "rad", period=math.tau)
        return Variable(name, "sensor", "m")


@dataclass(frozen=True)
class PoseSource:
    """A topic that gives an object's pose, as motion capture and odometry do. +z is up.

    Attributes:
        frame: The object's own frame, if its pose comes from TF. `topic` is then TF's, /tf.
        askew: How far the measured heading is anticlockwise of the object's front, in radians.
    """

    topic: str = ""
    type: Literal[
        "geometry_msgs/msg/PoseStamped",
        "geometry_msgs/msg/PoseWithCovarianceStamped",
        "geometry_msgs/msg/TransformStamped",
        "nav_msgs/msg/Odometry",
    ] = "geometry_msgs/msg/PoseStamped"
    askew: float = 0.0
    frame: str = ""

    def __post_init__(self) -> None:
        if not (self.topic or self.frame):
            raise InputError("topic: expected either this key or frame.")
