"""Numbers and poses out of any message."""

import math
import re
from array import array
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, Twist
from nav_msgs.msg import Odometry

from qual_learner.core.angles import wrap
from qual_learner.core.base import Base
from qual_learner.core.errors import InputError, suggest
from qual_learner.core.steps import Pose

_WHEELS = ("left_wheel", "right_wheel")
_IMPOSSIBLE_TURN = 3  # times the base's top rate


def message_type(name: str, where: str) -> type:
    package, kind_name = name.partition("/")[0], name.rpartition("/")[2]
    try:
        kind: type = getattr(import_module(f"{package}.msg"), kind_name)
    except (ImportError, AttributeError, TypeError):
        raise InputError(
            f"{where}: there is no message type '{name}'. Write it as `ros2 topic type` prints it, "
            "and source the workspace that defines it."
        ) from None
    return kind


def read_field(message: Any, path: str, base: Base | None = None) -> float:
    """Follow a path such as `ranges[0]`. An item that is absent or not finite is NaN.

    Besides its own fields, a quaternion has `yaw`, and a twist has `left_wheel` and
    `right_wheel`: the speeds in rad/s at which this base's wheels make it.
    """
    if base and "twist" in path and _has_false_twist(message, base):
        return math.nan
    value = message
    for part in re.findall(r"[^./\[\]\s]+", path):
        if isinstance(value, list | array | np.ndarray):
            if not re.fullmatch(r"-?\d+", part):
                raise InputError(f"'{part}' follows a list; give an index first, such as [0].")
            if not -len(value) <= int(part) < len(value):
                return math.nan
            value = value[int(part)]
        else:
            value = _member(value, part, base)
    if isinstance(value, bytes) and len(value) == 1:
        value = value[0]
    if not isinstance(value, Real):
        raise InputError(f"'{path}' is not one number. " + _hint(value))
    return float(value) if math.isfinite(value) else math.nan


def read_pose(message: Any, askew: float = 0.0) -> Pose | None:
    """A message's pose on the floor; None if it is a tracker's way of saying "unseen"."""
    if hasattr(message, "transform"):
        place, turn = message.transform.translation, message.transform.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)
        place, turn = pose.position, pose.orientation
    heading = _yaw(turn)
    if not math.isfinite(place.x + place.y + heading):
        return None
    return Pose(place.x, place.y, wrap(heading - askew))


def _has_false_twist(message: Any, base: Base) -> bool:
    """A TurtleBot3 reports a whole turn in one step each time that its heading wraps."""
    most = _IMPOSSIBLE_TURN * (base.max_turn_rate or math.inf)
    return isinstance(message, Odometry) and abs(message.twist.twist.angular.z) > most


def _member(value: Any, name: str, base: Base | None) -> Any:
    if isinstance(value, Quaternion) and name == "yaw":
        return _yaw(value)
    if isinstance(value, Twist) and name in _WHEELS and base:
        return base.wheels(value.linear.x, value.angular.z)[_WHEELS.index(name)]
    if name not in _field_names(value):
        raise InputError(f"there is no field '{name}'. {suggest(name, _field_names(value))}")
    return getattr(value, name)


def _field_names(value: Any) -> list[str]:
    return list(getattr(value, "get_fields_and_field_types", dict)())


def _hint(value: Any) -> str:
    if names := _field_names(value):
        return f"Add one of: {', '.join(names)}."
    return "It is text." if isinstance(value, str) else "Add an index, such as [0]."


def _yaw(q: Quaternion) -> float:
    if not (q.x or q.y or q.z or q.w):
        return math.nan
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
