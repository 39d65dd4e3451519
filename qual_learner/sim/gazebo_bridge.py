"""A Gazebo world's bridge file: where it sends each motor, and what one run adds to it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot

RECEIPTS, GZ_RECEIPTS = "gazebo/receipt", "/receipt"

_RECEIPTS_ENTRY = {
    "ros_topic_name": RECEIPTS,
    "gz_topic_name": GZ_RECEIPTS,
    "ros_type_name": "std_msgs/msg/Int32",
    "gz_type_name": "gz.msgs.Int32",
    "direction": "GZ_TO_ROS",
}


@dataclass(frozen=True)
class Outlet:
    """A ROS topic on which the driver commands these motors, and its type in Gazebo."""

    topic: str
    motors: tuple[str, ...]
    gz_type: str

    def __str__(self) -> str:
        return f"{' and '.join(self.motors)} (on {self.topic})"


def outlets_of(robot: Robot) -> list[Outlet]:
    """A receipt is an index into this list."""
    if robot.base:
        return [Outlet("cmd_vel", tuple(robot.motors), "gz.msgs.Twist")]
    return [Outlet(f"motors/{name}", (name,), "gz.msgs.Double") for name in robot.motors]


def bridge_for_run(path: Path) -> str:
    """Read a bridge file, and give back the one to run, which also carries the receipts."""
    return yaml.safe_dump([*_read(path), _RECEIPTS_ENTRY], sort_keys=False)


def motor_routes(path: Path, robot: Robot) -> dict[Outlet, str]:
    """Give the Gazebo topic of each outlet, in the order of `outlets_of`."""
    bridged = {}
    for entry in _read(path):
        # As in ros_gz_bridge, a name that is given for one side serves for both.
        ros = entry.get("ros_topic_name") or entry.get("topic_name") or entry.get("gz_topic_name")
        if entry.get("direction") != "GZ_TO_ROS":
            bridged[str(ros)] = "/" + str(entry.get("gz_topic_name") or ros).strip("/")
    outlets = outlets_of(robot)
    if lacking := [str(outlet) for outlet in outlets if outlet.topic not in bridged]:
        raise InputError(
            f"{path}: no entry takes the commands for {', '.join(lacking)} to Gazebo. "
            "Add one with that ros_topic_name, and the direction ROS_TO_GZ."
        )
    return {outlet: bridged[outlet.topic] for outlet in outlets}


def _read(path: Path) -> list[dict[str, Any]]:
    try:
        entries = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {error}") from None
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise InputError(f"{path}: expected a list of entries, as ros_gz_bridge's config_file.")
    return entries
