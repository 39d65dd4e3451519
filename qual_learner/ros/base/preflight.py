"""What the ROS graph shows to be wrong with a robot's connections, each with its mend."""

import math
import re
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSCompatibility, qos_check_compatible

from qual_learner.core.base import Base
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Scene
from qual_learner.ros.base import deadman
from qual_learner.ros.base.link import type_name
from qual_learner.ros.distros import SubscriptionEventCallbacks
from qual_learner.ros.topics import LATCHED

HARMLESS_SKEW = 0.25  # s

_FIGURE = re.compile(r"(?<![\w/])-?\d[\d.]*")  # one may waver while the finding stays the same
_FORGOTTEN_AFTER = 15.0  # s
_IMAGE_TYPES = {False: "sensor_msgs/msg/Image", True: "sensor_msgs/msg/CompressedImage"}
# Nodes that subscribe to commands only to record or show them, by the names that they come with.
_ONLOOKERS = re.compile(
    "_ros2cli|hardware_driver$|rosbag|rqt|rviz|plotjuggler|foxglove|rosbridge|rosboard"
)


class Bulletin:
    """Logs the findings, without a flood of them when one comes and goes."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._held_at: dict[str, float] = {}
        self._is_ready_news = True

    def tell(self, problems: list[str], warnings: list[str], now: float) -> None:
        log = self._node.get_logger()
        for finding in problems + warnings:
            key = _FIGURE.sub("", finding)
            if now - self._held_at.get(key, -math.inf) > _FORGOTTEN_AFTER:
                log.warning(f"Preflight: {finding}")
                self._is_ready_news |= finding in problems
            self._held_at[key] = now if finding in problems else math.inf
        if self._is_ready_news and not problems:
            self._is_ready_news = False
            arm, stop = (
                f"ros2 service call {self._node.resolve_service_name(name)} std_srvs/srv/Trigger"
                for name in ("arm", "stop")
            )
            log.info(f"Ready. To arm: {arm}\nTo stop: {stop}")


def input_topics(robot: Robot) -> dict[str, tuple[str, str]]:
    """The topics that scenes are made of, each with its type and its key in the robot file."""
    inputs = {
        sensor.topic: (sensor.type, f"variables.{name}.topic")
        for name, sensor in robot.variables.items()
        if sensor.topic
    }
    for name, source in robot.poses.items():
        if not source.frame:
            inputs[source.topic] = source.type, f"poses.{name}.topic"
    if robot.camera:
        inputs[robot.camera.topic] = _IMAGE_TYPES[robot.camera.compressed], "camera.topic"
    return inputs


def input_problems(node: Node, robot: Robot, scene: Scene | None) -> Iterator[str]:
    """`scene` is a fresh one. What it holds is published, though a Discovery Server may hide it."""
    for name, (kind, key) in input_topics(robot).items():
        topic = node.resolve_topic_name(name)
        publishers = node.get_publishers_info_by_topic(topic)
        kinds = _IMAGE_TYPES.values() if key == "camera.topic" else [kind]
        if not publishers and scene and _holds(scene, key):
            continue
        if not publishers:
            what = "images" if key == "camera.topic" else "messages"
            yield (
                f"No {what}: nothing publishes on {topic}. Start its driver, or set {key}."
                + _others_of_type(node, kind, topic)
            )
        elif (found := publishers[0].topic_type) not in kinds:
            yield f"{topic} carries {found}, but {kind} is expected. Mend {key} or its type."
        elif len(publishers) > 1 and not key.startswith("variables"):
            names = " and ".join(map(_full_name, publishers))
            yield f"{names} both publish on {topic}, so poses can't be trusted. Stop one."


def base_subscriptions(node: Node, topic: str) -> list[Any]:
    """Those that may be a base's."""
    subscriptions = node.get_subscriptions_info_by_topic(topic)
    return [info for info in subscriptions if not _ONLOOKERS.match(info.node_name)]


def peer_if_hidden(node: Node, commands: Publisher) -> bool:
    """A Discovery Server names a topic's other publishers only to those that subscribe to it.

    The subscription asks for a durability that none offers, so it is sent nothing: writing to a
    driver that hangs could hold the deadman up.
    """
    topic = commands.topic_name
    if _beside(node, deadman.NAME) in map(_full_name, node.get_publishers_info_by_topic(topic)):
        return False
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    node.create_subscription(
        commands.msg_type, topic, lambda _: None, LATCHED, event_callbacks=quiet
    )
    return True


def rival_problems(node: Node, base: Base, topic: str) -> Iterator[str]:
    """A stop means nothing while something else commands the base."""
    names = [_full_name(info) for info in node.get_publishers_info_by_topic(topic)]
    for own in (node.get_fully_qualified_name(), _beside(node, deadman.NAME)):
        if own in names:
            names.remove(own)
    for name in names:
        if name.rpartition("/")[2] not in base.shared_with:
            yield (
                f"{name} also publishes on {topic}. Stop it, or list it in base.shared_with if it "
                "is silent unless used. (A killed node stays listed for about 20 s.)"
            )


def base_problems(node: Node, base: Base, topic: str) -> Iterator[str]:
    kind = type_name(base.stamped)
    subscribers = base_subscriptions(node, topic)
    suited = [info for info in subscribers if info.topic_type == kind]
    offers = {_full_name(one): one.qos_profile for one in node.get_publishers_info_by_topic(topic)}
    if not subscribers:
        yield (
            f"Nothing subscribes to {topic}, recorders and viewers aside. Start the base's driver, "
            "with the same ROS_DOMAIN_ID, or set base.topic or the namespace."
            + _others_of_type(node, kind, topic)
        )
    elif not suited:
        found = subscribers[0].topic_type
        fits = found == type_name(not base.stamped)
        mend = f"base.stamped to {str(not base.stamped).lower()}" if fits else "base.topic"
        yield f"The base takes {found} on {topic}, but {kind} would be sent. Set {mend}."
    elif own := offers.get(node.get_fully_qualified_name()):
        verdicts = [qos_check_compatible(own, info.qos_profile) for info in suited]
        if all(verdict == QoSCompatibility.ERROR for verdict, _ in verdicts):
            yield (
                f"Mismatched QoS: {_full_name(suited[0])} would hear nothing on {topic} "
                f"({verdicts[0][1].strip(' ;')}). Give its subscription the default QoS."
            )
    if _beside(node, deadman.NAME) not in offers:
        yield "The deadman is not running. Wait a moment; if this stays, restart the driver."


def skew_warning(whose: str, skew: float) -> str:
    """Skew is allowed for, so it does not forbid arming; it still misleads other tools."""
    return (
        f"Clock skew: {whose} stamps are about {abs(skew):.2g} s "
        f"{'ahead of' if skew > 0 else 'behind'} the driver's clock. The guard allows for it; "
        "to mend it, run chrony on both machines, or in a simulation set use_sim_time:=true."
    )


def _holds(scene: Scene, key: str) -> bool:
    section, _, name = key.removesuffix(".topic").partition(".")
    return section == "camera" or name in (scene.poses if section == "poses" else scene.readings)


def _others_of_type(node: Node, kind: str, topic: str) -> str:
    names = [name for name, kinds in node.get_topic_names_and_types() if kind in kinds]
    others = [name for name in names if name != topic][:5]
    return f" Topics of that type: {', '.join(others)}." if others else ""


def _full_name(info: Any) -> str:
    return f"{info.node_namespace.rstrip('/')}/{info.node_name}"


def _beside(node: Node, name: str) -> str:
    return f"{node.get_namespace().rstrip('/')}/{name}"
