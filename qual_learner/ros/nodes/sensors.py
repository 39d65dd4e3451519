"""Makes scenes from motion capture, odometry, TF and the fields of any topics.

The robot's own pose sets the pace: the tracker's scenes if the camera sees it, else its topic.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import qos_profile_sensor_data

from qual_learner.core.errors import naming
from qual_learner.core.steps import FLOOR_FRAME, Pose, Scene
from qual_learner.perception.freshness import FrameGate
from qual_learner.perception.gathering import Latest
from qual_learner.ros import topics
from qual_learner.ros.base.preflight import input_topics
from qual_learner.ros.conversions import seconds_of
from qual_learner.ros.fields import message_type, read_field, read_pose
from qual_learner.ros.graphs.hardware import TRACKED
from qual_learner.ros.node import GraphNode
from qual_learner.ros.spinning import run_node
from qual_learner.ros.transforms import TransformWatch

_SLOWEST_READING = 5.0  # s for which a value may be kept
_NO_PIXELS = np.empty(0, np.uint8)


class SensorsNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("sensors")
        robot = self.robot
        self._own = robot.base.object if robot.base else ""
        self._poses: Latest[Pose] = Latest(2.5 * robot.step, 2.5 * robot.step)
        self._readings: Latest[float] = Latest(2.5 * robot.step, _SLOWEST_READING)
        self._gate = FrameGate(robot.step, noiseless=True)
        self._own_at = (0.0, 0.0)  # the stamp and the arrival of the robot's last pose
        self._frame = robot.frame or FLOOR_FRAME
        self._misplaced: dict[str, str] = {}
        self._send = self.sender(topics.SCENE)
        for topic, (name, key) in input_topics(robot).items():
            if key != "camera.topic":
                kind = message_type(name, f"{self.settings.robot}: {key.removesuffix('topic')}type")
                self._read_fields(topic, kind())  # a mistyped field is refused now
                take = partial(self._take, topic)
                self.create_subscription(kind, topic, take, qos_profile_sensor_data)
        frames: dict[str, dict[str, str]] = {}
        for name, source in robot.poses.items():
            if source.frame:
                frames.setdefault(source.topic or "/tf", {})[name] = source.frame
        self._transforms = [
            TransformWatch(self, topic, robot.frame, wanted, self._take_pose)
            for topic, wanted in frames.items()
        ]
        if robot.camera:
            self.listen(replace(topics.SCENE, name=TRACKED), self._take_tracked)
        if self._own in robot.poses:
            self.create_timer(robot.step, self._notice_occlusion)

    def diagnose(self) -> list[DiagnosticStatus]:
        now, robot = self.now(), self.robot
        known = {*self._poses.values(now), *self._readings.values(now)}
        wanted = [*robot.poses, *(name for name, one in robot.variables.items() if one.topic)]
        missing = ", ".join(name for name in wanted if name not in known)
        trouble = self._gate.trouble.replace("images", "poses") or (missing and f"no {missing}")
        for troubles in (self._misplaced, *(watch.trouble for watch in self._transforms)):
            trouble = "; ".join(f"{name}: {why}" for name, why in troubles.items()) or trouble
        level = DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK
        return [self.status("topics", level, trouble or "all arrive")]

    def _read_fields(self, topic: str, message: Any) -> Mapping[str, float]:
        values = {}
        for name, sensor in self.robot.variables.items():
            if sensor.topic == topic:
                with naming(f"{self.settings.robot}: variables.{name}.field"):
                    values[name] = read_field(message, sensor.field, self.robot.base)
        return values

    def _take(self, topic: str, message: Any) -> None:
        for name, value in self._read_fields(topic, message).items():
            self._readings.put(name, value, self.now())
        names = [name for name, source in self.robot.poses.items() if source.topic == topic]
        for name in sorted(names, key=lambda name: name == self._own):
            self._take_pose(name, message)

    def _take_pose(self, name: str, message: Any) -> None:
        now, wanted, frame = self.now(), self.robot.frame, message.header.frame_id.lstrip("/")
        self._misplaced.pop(name, None)
        if wanted and frame and frame != wanted:  # the fence would lie somewhere else
            self._misplaced[name] = f"its pose is in {frame}, but the robot's frame is {wanted}"
            return
        self._poses.put(name, read_pose(message, self.robot.poses[name].askew), now)
        if name == self._own:
            stamp, self._frame = seconds_of(message.header.stamp), frame or self._frame
            self._own_at = stamp, now
            self._pace(stamp, now)

    def _take_tracked(self, scene: Scene) -> None:
        now = self.now()
        if self._own in self.robot.poses:
            for name, pose in scene.poses.items():
                self._poses.put(name, pose, now)
        else:
            poses = {**scene.poses, **self._poses.values(now)}
            self._send(replace(scene, poses=poses, readings=self._readings.values(now)))

    def _notice_occlusion(self) -> None:
        """Motion capture falls silent about a hidden body, and goes on about the others."""
        now, (stamp, arrival) = self.now(), self._own_at
        if arrival and not self._poses.is_alive(self._own, now) and self._poses.values(now):
            self._pace(stamp + now - arrival, now)

    def _pace(self, stamp: float, now: float) -> None:
        if self._gate.is_due(stamp) and self._gate.is_new(_NO_PIXELS, stamp):
            poses, readings = self._poses.values(now), self._readings.values(now)
            tick = self.settings.start + self.count
            self._send(Scene(tick, stamp, poses, readings, self._gate.rewound, self._frame))


def main() -> int:
    return run_node(SensorsNode)
