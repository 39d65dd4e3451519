"""A viewer's window on a run, which can neither slow the run nor be swamped by it."""

import math
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from qual_learner.core.model import Model
from qual_learner.report.activity import Activity
from qual_learner.ros import topics
from qual_learner.ros.guard_interface import find_guard
from qual_learner.ros.topics import Topic, Value

POLL_PERIOD = 0.2  # seconds
_SILENT_AFTER = 3.0  # seconds; a driver reports twice in one

# Enough for a robot in real time. Of a faster simulation, only the latest steps are seen.
_BACKLOG = 20
_SAMPLED = QoSProfile(depth=_BACKLOG, reliability=ReliabilityPolicy.BEST_EFFORT)


class Feed:
    """Has a node of its own, which does nothing until `poll` is called.

    Attributes:
        model: The newest one, if any has come.
    """

    def __init__(self, name: str, namespace: str) -> None:
        self.node = Node(
            name,
            namespace=namespace,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self.model: Model | None = None
        self.activity = Activity()
        self._heard = 0
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._listen(topics.SCENE, self.activity.add_scene, _SAMPLED)
        self._listen(topics.STEP, self.activity.add_step, _SAMPLED)
        self._listen(topics.MODEL, self._take_model, topics.MODEL.qos())
        self._guard = ("", -math.inf)
        self._subscribe(DiagnosticArray, "/diagnostics", self._take_diagnostics, _SAMPLED)

    @property
    def guard(self) -> str:
        """The guard's state and reason, or empty if no driver has reported lately."""
        state, heard_at = self._guard
        return state if time.monotonic() - heard_at < _SILENT_AFTER else ""

    def poll(self) -> bool:
        """Take in what has come, without waiting, and say whether anything had."""
        before, idle = self._heard, 0
        for _ in range(4 * _BACKLOG):
            heard = self._heard
            self._executor.spin_once(timeout_sec=0)
            idle = 0 if self._heard > heard else idle + 1
            if idle > 3:  # a spin may have served something else, or only woken the executor
                break
        return self._heard > before

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()

    def _subscribe(
        self, message_type: type, name: str, use: Callable[[Any], None], qos: QoSProfile
    ) -> None:
        def take(message: Any) -> None:
            self._heard += 1
            use(message)

        self.node.create_subscription(message_type, name, take, qos)

    def _listen(self, topic: Topic[Value], use: Callable[[Value], None], qos: QoSProfile) -> None:
        self._subscribe(
            topic.message_type, topic.name, lambda each: use(topic.from_message(each)), qos
        )

    def _take_model(self, model: Model) -> None:
        self.model = model

    def _take_diagnostics(self, message: DiagnosticArray) -> None:
        if status := find_guard(message, self.node.get_namespace()):
            self._guard = status.message, time.monotonic()
            fence = next((each.value for each in status.values if each.key == "fence"), "")
            numbers = list(map(float, fence.split()))
            self.activity.fence = tuple(zip(numbers[::2], numbers[1::2], strict=True))
