"""Recording a run with `ros2 bag`."""

import re
import time
from pathlib import Path, PurePosixPath

from ament_index_python import get_packages_with_prefixes

from qual_learner.core.errors import InputError
from qual_learner.ros import topics
from qual_learner.ros.base.preflight import input_topics
from qual_learner.ros.graphs.graph import Graph, Program
from qual_learner.storage.runs.robot import robot_of

_OWN = (topics.SCENE, topics.OBSERVATION, topics.COMMAND, topics.STEP, topics.MODEL)


def bag_recorder(graph: Graph) -> Program:
    """A resumed run gets a bag of its own, since `ros2 bag` never adds to one."""
    if "ros2bag" not in get_packages_with_prefixes():
        raise InputError(
            "record: `ros2 bag` is not installed. On Ubuntu: sudo apt install "
            "ros-$ROS_DISTRO-rosbag2"
        )
    folder = Path(graph.settings.out, f"bag-{time.strftime('%Y%m%d-%H%M%S')}")
    # A list of topics is spelt differently on Humble and after Jazzy; a pattern is not.
    pattern = f"^({'|'.join(map(re.escape, recorded_topics(graph)))})$"
    command = ("ros2", "bag", "record", "--output", str(folder), "--regex", pattern)
    return Program("rosbag", command, essential=False)


def recorded_topics(graph: Graph) -> list[str]:
    """The loop's, the base's and the sensors'. Images would fill a disk, and cross the Wi-Fi."""
    robot = robot_of(graph.settings)
    names = ["/diagnostics", *(topic.name for topic in _OWN)]
    if not graph.settings.lock_step and robot.base:
        names += [robot.base.topic, robot.base.odometry]
        names += [name for name, (_, key) in input_topics(robot).items() if key != "camera.topic"]
        for tf in {source.topic or "/tf" for source in robot.poses.values() if source.frame}:
            names += [tf, f"{tf}_static"]
    return sorted({str(PurePosixPath("/", graph.namespace.strip("/"), name)) for name in names})
