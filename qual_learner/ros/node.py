"""What every node of the graph has: settings, typed topics, a heartbeat and diagnostics."""

import os
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from qual_learner.core.errors import InputError
from qual_learner.core.quarantine import Quarantine
from qual_learner.core.records import from_plain
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import DESCRIPTIONS, RunSettings
from qual_learner.core.steps import Step
from qual_learner.msg import Heartbeat
from qual_learner.ros.distros import has_publisher
from qual_learner.ros.topics import STEP, Topic, Value
from qual_learner.storage.runs.robot import robot_of

Setting = TypeVar("Setting")

HEARTBEAT_PERIOD = 0.5  # seconds
_BEAT_EVERY = 250  # steps


class GraphNode(Node):
    """A node that is given the run's settings as parameters.

    Attributes:
        is_simulated: It was given `use_sim_time`.
        count: The steps that it has dealt with. Sending on an unlatched topic counts as one.
        busy: It is working on something long, so a pause in the run is no stall.
        unhurried: In lock-step, the subscriptions whose messages need not wake it.
        exit_status: Set by `finish`.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        defaults = asdict(RunSettings())
        values = {key: self.parameter(key, defaults[key], DESCRIPTIONS[key]) for key in defaults}
        self.settings = from_plain(RunSettings, values)
        self.is_simulated = bool(self.get_parameter("use_sim_time").value)
        self.count = 0
        self.busy = False
        self.unhurried: list[Subscription] = []
        self.exit_status: int | None = None
        self._launcher = self.parameter("launcher", 0, "a process id; the node ends when that does")
        self._needed: list[Subscription] = []
        self._counted_at = (time.monotonic(), 0)
        self._heartbeats = self.create_publisher(Heartbeat, "heartbeat", 10)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # Neither a simulated clock nor one that is set back may hold a sign of life up.
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(HEARTBEAT_PERIOD, self._pulse, clock=self.steady_clock)

    @cached_property
    def robot(self) -> Robot:
        return robot_of(self.settings)

    def now(self) -> float:
        """The simulation's seconds if it is in one, and else those of a clock that is never set."""
        return self.get_clock().now().nanoseconds / 1e9 if self.is_simulated else time.monotonic()

    def parameter(self, name: str, default: Setting, description: str) -> Setting:
        """Declare a read-only parameter, and give its value."""
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=default is None
        )
        try:
            value: Setting = self.declare_parameter(name, default, descriptor).value
        except InvalidParameterTypeException as error:
            raise InputError(f"{error}.") from None
        return value

    def sender(self, topic: Topic[Value]) -> Callable[[Value], None]:
        """Make a function that publishes plain data."""
        qos = topic.qos(self.settings.lock_step)
        publisher = self.create_publisher(topic.message_type, topic.name, qos)
        schema = self.robot.schema

        def send(value: Value) -> None:
            publisher.publish(topic.to_message(value, schema))
            self.count += not topic.latched

        return send

    def listen(
        self,
        topic: Topic[Value],
        callback: Callable[[Value], object],
        depth: int = 0,
        urgent: bool = True,
    ) -> None:
        """Be called with plain data. The node is not ready until the topic has a publisher."""
        qos = topic.qos(self.settings.lock_step)
        subscription = self.create_subscription(
            topic.message_type,
            topic.name,
            lambda message: callback(topic.from_message(message)),
            QoSProfile(depth=depth or topic.depth, durability=qos.durability),
        )
        self._needed.append(subscription)
        if not urgent:
            self.unhurried.append(subscription)

    def follow_steps(self, callback: Callable[[Step], object]) -> Callable[[], None]:
        """Listen from outside the loop, and keep the world told of how far this node has come.

        Rows wait until the guard has confirmed them. The function returned passes on the rest.
        """
        settings = self.settings
        quarantine = Quarantine(settings.steps - settings.start if settings.steps else None)

        def take(step: Step) -> None:
            self.count += 1
            for confirmed in quarantine.admit(step):
                callback(confirmed)
            if self.count % _BEAT_EVERY == 0:
                self.beat()

        def release() -> None:
            for step in quarantine.release():
                callback(replace(step, override=step.override or "unconfirmed"))

        self.listen(STEP, take, urgent=False)
        return release

    def is_ready(self) -> bool:
        return all(has_publisher(self, subscription) for subscription in self._needed)

    def beat(self) -> None:
        self._heartbeats.publish(
            Heartbeat(node=self.get_name(), ready=self.is_ready(), busy=self.busy, count=self.count)
        )

    def status(self, title: str, level: bytes, message: str, **values: Any) -> DiagnosticStatus:
        """Make one entry for /diagnostics, named after the node."""
        return DiagnosticStatus(
            level=level,
            name=f"{self.get_fully_qualified_name()}: {title}",
            message=message,
            hardware_id=self.settings.robot,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def diagnose(self) -> list[DiagnosticStatus]:
        """The node's own entries for /diagnostics, asked for twice a second."""
        return []

    def publish_diagnostics(self, *more: DiagnosticStatus) -> None:
        message = DiagnosticArray(status=[*self.diagnose(), *more])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def finish(self, exit_status: int = 0) -> None:
        """End the node, once the present callback has returned."""
        if self.exit_status is None:
            self.exit_status = exit_status

    def close(self) -> None:
        """Called however the node ends, while it can still publish."""

    def _pulse(self) -> None:
        if self._launcher and os.getppid() != self._launcher:
            self.finish(1)
        (then, before), now = self._counted_at, time.monotonic()
        self._counted_at = (now, self.count)
        rate = f"{(self.count - before) / (now - then):.1f}"
        state = "running" if self.is_ready() else "waiting for its topics"
        self.beat()
        self.publish_diagnostics(
            self.status("rate", DiagnosticStatus.OK, state, steps=self.count, per_second=rate)
        )
