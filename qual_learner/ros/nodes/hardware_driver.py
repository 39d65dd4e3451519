"""The only node that commands a physical base. It starts disarmed, and never arms itself.

It needs only rclpy, the messages, NumPy and YAML, so that it can run on the robot.
"""

import math
import os
import time
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from std_msgs.msg import Bool

from qual_learner.control.clock import RemoteClock
from qual_learner.control.guard import Guard
from qual_learner.core.steps import Command, Scene
from qual_learner.ros import topics
from qual_learner.ros.base import preflight
from qual_learner.ros.base.deadman import Deadman
from qual_learner.ros.base.link import BaseLink
from qual_learner.ros.conversions import seconds_of
from qual_learner.ros.distros import SubscriptionEventCallbacks
from qual_learner.ros.guard_interface import guard_status, serve
from qual_learner.ros.node import GraphNode
from qual_learner.ros.spinning import run_node

_WATCH_PERIOD = 0.02  # s
_INSPECT_PERIOD = 0.2  # s, while armed; once a second otherwise
_REPEAT_STOP = 0.1  # s
_QUIET_AFTER = 2.0  # s disarmed; then a joystick may have the base
_DISCOVERY = 6.0  # s before a missing topic is worth a message
_RECENTLY = 1.0  # s
_LONGEST_STILL_CLOCK = 5.0  # s of real time
_NO_CLOCK = "use_sim_time is set, but /clock is silent or stands still. Start the simulation."
_NO_DEADMAN = "The deadman has died. Restart the driver."


class HardwareDriverNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("hardware_driver")
        self.settings = replace(self.settings, lock_step=False)  # `ros2 run` gives only the robot
        self._guard = guard = Guard(self.robot)
        base = guard.base
        self._link = BaseLink(self, base.topic, base.stamped, base.frame)
        self._topic = self._link.publisher.topic_name
        self._deadman = Deadman(self.get_namespace(), self._topic, base, guard.limits.timeout)
        self._base_clock = RemoteClock()
        self._scene_skew = 0.0
        self._scene: tuple[Scene | None, float] = None, -math.inf  # and when it came
        self._ticked = self.now(), -math.inf  # the guard's time, and when it last changed
        self._early: Command | None = None  # two topics keep no order between them
        self._stop_held = False
        self._has_deadman = True
        self._sent = guard.driver.rest
        self._began = self._sent_at = self._active_at = self._inspected_at = time.monotonic()
        self._listeners = 0
        self._told = guard.state
        self._findings: list[str] = []
        self._blocked = True
        self._bulletin = preflight.Bulletin(self)

        self._send = self.sender(topics.STEP)
        self.listen(topics.SCENE, self._see)
        self.listen(topics.COMMAND, self._obey)
        self.create_subscription(Odometry, base.odometry, self._read_clock, qos_profile_sensor_data)
        self._is_peering = False
        # No one QoS hears every publisher, misses nothing, and learns of a stop that is latched.
        for qos in (qos_profile_sensor_data, QoSProfile(depth=10), topics.LATCHED):
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
            self.create_subscription(
                Bool, guard.limits.stop_topic, self._hear_stop, qos, event_callbacks=quiet
            )
        serve(self, "arm", self._arm)
        serve(self, "disarm", self._disarm)
        serve(self, "stop", self._stop)
        serve(self, "recentre", guard.recentre)
        self.create_timer(_WATCH_PERIOD, self._watch, clock=self.steady_clock)

    def diagnose(self) -> list[DiagnosticStatus]:
        guard, findings = self._guard, self._findings
        level = DiagnosticStatus.WARN if findings else DiagnosticStatus.OK
        return [
            guard_status(
                self,
                guard.state,
                guard.reason,
                latency=f"{guard.latency:.3f}",
                late_commands=guard.dropped,
                pauses=guard.pauses,
                fence=" ".join(f"{x:.3f} {y:.3f}" for x, y in guard.fence_corners()),
            ),
            self.status(
                "preflight",
                DiagnosticStatus.ERROR if self._blocked else level,
                " ".join(findings) or ("starting" if self._blocked else "ready"),
            ),
        ]

    def close(self) -> None:
        self._guard.disarm("The driver has ended.")
        self._link.stop_for(0.2)
        self._deadman.feed(False, self._link.skew)
        self._deadman.dismiss()

    def _see(self, scene: Scene) -> None:
        self._scene_skew, self._scene = scene.time - time.time(), (scene, self.now())
        self._guard.see(scene, self.now())
        self._act()
        if self._early and self._early.tick == scene.tick:
            self._obey(self._early)

    def _obey(self, command: Command) -> None:
        self._early = command if self._guard.is_early(command) else None
        if not self._early:
            self._guard.obey(command, self.now())
            self._act()

    def _watch(self) -> None:
        guard, now = self._guard, time.monotonic()
        guard.watch(guard_time := self.now())
        if guard_time != self._ticked[0]:
            self._ticked = guard_time, now
        if guard.armed and self._is_clock_still():
            guard.fault(_NO_CLOCK)
        if self.is_simulated:
            self._link.skew = guard_time - time.time()
        listeners, before = self._link.publisher.get_subscription_count(), self._listeners
        # A new listener may still be driving by the last word of a driver that was killed.
        if guard.state != "disarmed" or listeners > before:
            self._active_at = now
        self._listeners = listeners
        in_charge = now - self._active_at < _QUIET_AFTER
        self._has_deadman = self._deadman.feed(in_charge, self._link.skew)
        if not self._has_deadman:
            guard.fault(_NO_DEADMAN)
        self._act(repeat=in_charge and now - self._sent_at > _REPEAT_STOP)
        if now - self._inspected_at > (_INSPECT_PERIOD if guard.armed else 1.0):
            self._inspected_at = now
            self._inspect(now)

    def _act(self, repeat: bool = False) -> None:
        """Give the base what the guard now wants, and only then talk about it."""
        guard = self._guard
        steps = guard.take_steps()
        if repeat or steps or guard.driver.output != self._sent:
            self._sent, self._sent_at = guard.driver.output, time.monotonic()
            self._link.send(*guard.base.twist(*self._sent))
        for step in steps:
            self._send(step)
        if guard.state != self._told:
            self._told = guard.state
            if guard.state == "fault":
                self.get_logger().error(f"Stopped until armed again. {guard.reason}")
            else:
                driving = f"The nudge passed, with a latency of {guard.latency:.2f} s."
                self.get_logger().info(f"{guard.state.capitalize()}. {guard.reason or driving}")
            self.publish_diagnostics()

    def _is_clock_still(self) -> bool:
        return self.is_simulated and time.monotonic() - self._ticked[1] > _LONGEST_STILL_CLOCK

    def _problems(self) -> list[str]:
        guard, now, (scene, seen_at) = self._guard, self.now(), self._scene
        if self._is_clock_still():
            return [_NO_CLOCK]
        problems = [
            *preflight.input_problems(
                self, self.robot, scene if now - seen_at < _RECENTLY else None
            ),
            *preflight.base_problems(self, guard.base, self._topic),
            *preflight.rival_problems(self, guard.base, self._topic),
            *guard.problems(now),
        ]
        if not self._has_deadman:
            problems.append(_NO_DEADMAN)
        if self._stop_held:
            topic = self.resolve_topic_name(guard.limits.stop_topic)
            problems.append(f"The emergency stop is held. Publish false on {topic} to release it.")
        return problems

    def _warnings(self) -> list[str]:
        skews = {"the base's": self._link.skew, "the poses'": self._scene_skew}
        return [
            preflight.skew_warning(whose, skew)
            for whose, skew in skews.items()
            if abs(skew) > preflight.HARMLESS_SKEW and not self.is_simulated
        ]

    def _inspect(self, now: float) -> None:
        guard = self._guard
        if guard.armed:
            if rival := next(preflight.rival_problems(self, guard.base, self._topic), ""):
                guard.fault(rival)
            elif not preflight.base_subscriptions(self, self._topic):
                guard.fault(f"The base no longer subscribes to {self._topic}.")
            self._act()
            return
        if not self._is_peering and now - self._began > _DISCOVERY / 2:
            self._is_peering = preflight.peer_if_hidden(self, self._link.publisher)
        problems = self._problems()
        if problems and now - self._began < _DISCOVERY:
            return
        self._findings, self._blocked = problems + self._warnings(), bool(problems)
        self._bulletin.tell(problems, self._warnings(), now)

    def _arm(self) -> list[str]:
        if self._guard.armed:
            return []
        problems = self._problems() or self._guard.arm(self.now())
        if not problems:
            self._findings, self._blocked = self._warnings(), False
        self._watch()
        return problems

    def _disarm(self) -> list[str]:
        self._guard.disarm("The service `disarm` was called.")
        self._act()
        return []

    def _stop(self) -> list[str]:
        self._guard.fault("Emergency stop: the service `stop` was called.")
        self._act()
        return []

    def _hear_stop(self, message: Bool) -> None:
        self._stop_held = message.data
        if message.data:
            self._guard.fault(f"Emergency stop, on the topic {self._guard.limits.stop_topic}.")
            self._act()

    def _read_clock(self, odometry: Odometry) -> None:
        if not self.is_simulated and (stamp := seconds_of(odometry.header.stamp)):
            self._base_clock.hear(stamp, time.time())
            self._base_clock.forget()
            self._link.skew = -self._base_clock.offset


def main() -> int:
    # A process that hangs inside Fast DDS's shared memory holds up all that write to it for
    # seconds, and the base may be one of them.
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    return run_node(HardwareDriverNode)
