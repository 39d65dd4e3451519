"""Poses from TF. Only a robot file that asks for them needs tf2."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time

from qual_learner.core.errors import InputError
from qual_learner.ros.conversions import seconds_of

_DEPTH = 100  # as tf2_ros's own listener


class TransformWatch:
    """Calls `take` with an object's name and its TransformStamped, whenever that is newer.

    It has its own subscriptions, not a TransformListener's, so that no pose waits for a timer.

    Args:
        frames: Each object's frame, by its name.

    Attributes:
        trouble: Why each object that can't be looked up can't.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        fixed_frame: str,
        frames: Mapping[str, str],
        take: Callable[[str, Any], object],
    ) -> None:
        try:
            from tf2_msgs.msg import TFMessage
            from tf2_ros import Buffer, TransformException
        except ImportError:
            raise InputError(
                "poses: TF needs tf2_ros. On Ubuntu: sudo apt install ros-$ROS_DISTRO-tf2-ros-py"
            ) from None
        self._buffer, self._failure = Buffer(), TransformException
        self._fixed_frame, self._frames, self._take = fixed_frame, frames, take
        self._stamps: dict[str, float] = {}
        self.trouble = dict.fromkeys(frames, f"nothing has come on {topic}")
        latched = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for name, store, qos in (
            (topic, self._buffer.set_transform, QoSProfile(depth=_DEPTH)),
            (f"{topic}_static", self._buffer.set_transform_static, latched),
        ):
            node.create_subscription(TFMessage, name, partial(self._hear, store), qos)

    def _hear(self, store: Callable[[Any, str], None], message: Any) -> None:
        for transform in message.transforms:
            store(transform, "qual_learner")
        for name, frame in self._frames.items():
            try:  # at the latest time that the whole chain is known for
                found = self._buffer.lookup_transform(self._fixed_frame, frame, Time())
            except self._failure as error:
                self.trouble[name] = str(error).strip()
                continue
            self.trouble.pop(name, None)
            stamp = seconds_of(found.header.stamp)  # 0 if the whole chain is static
            if not stamp or stamp != self._stamps.get(name):
                self._stamps[name] = stamp
                self._take(name, found)
