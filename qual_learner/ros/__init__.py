"""The ROS 2 nodes, their topics and their conversions: the only package that imports rclpy."""

from importlib.util import find_spec


def is_available() -> bool:
    """Whether ROS 2 is set up, and this package's messages are built."""
    return bool(find_spec("rclpy") and find_spec("qual_learner.msg"))
