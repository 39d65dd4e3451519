"""Velocity commands, in the form that a base takes."""

import time

from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.node import Node
from rclpy.qos import QoSProfile

from qual_learner.ros.conversions import stamp_of
from qual_learner.ros.distros import PublisherEventCallbacks

# Reliable suits both kinds of subscriber, and with a depth of 1 no old command is ever resent.
_QOS = QoSProfile(depth=1)


def twist_message(speed: float, turn_rate: float) -> Twist:
    return Twist(linear=Vector3(x=float(speed)), angular=Vector3(z=float(turn_rate)))


def type_name(stamped: bool) -> str:
    return "geometry_msgs/msg/TwistStamped" if stamped else "geometry_msgs/msg/Twist"


class BaseLink:
    """Publishes to a base.

    Attributes:
        skew: How far the base's clock is ahead of ours. Stamps are in its time, since a base
            may drop a command that looks old, and never time out one from the future.
    """

    def __init__(self, node: Node, topic: str, stamped: bool, frame: str) -> None:
        self._stamped = stamped
        self._frame = frame
        kind = TwistStamped if stamped else Twist
        quiet = PublisherEventCallbacks(use_default_callbacks=False)  # preflight judges the QoS
        self.publisher = node.create_publisher(kind, topic, _QOS, event_callbacks=quiet)
        self.skew = 0.0

    def send(self, speed: float, turn_rate: float) -> None:
        message = twist_message(speed, turn_rate)
        if self._stamped:
            message = TwistStamped(twist=message)
            message.header.frame_id = self._frame
            message.header.stamp = stamp_of(time.time() + self.skew)
        self.publisher.publish(message)

    def stop_for(self, duration: float) -> None:
        """Say stop again and again, as a best-effort base may miss any one message."""
        end = time.monotonic() + duration
        while time.monotonic() < end:
            self.send(0.0, 0.0)
            time.sleep(0.02)
