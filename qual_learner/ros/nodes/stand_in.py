"""A robot and its camera to practise on. It speaks only what their real drivers speak.

It is the worst of the real bases together: it rounds speeds, ignores commands that look old by
its own skewed clock, reports a wild turn rate as its heading wraps, and drives on when commands
stop.
"""

import math
import os
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import cv2
import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from qual_learner.core.angles import wrap
from qual_learner.core.errors import InputError, suggest
from qual_learner.core.steps import Pose
from qual_learner.ros import images
from qual_learner.ros.base.link import twist_message
from qual_learner.ros.conversions import seconds_of, stamp_of
from qual_learner.ros.graphs.graph import BAD_INPUT
from qual_learner.sim.stand_in import SPEED_NOISE, Flaws, StandInBase
from qual_learner.sim.stand_in_view import StandInView
from qual_learner.storage.robot_file import load_robot

FAULTS = (
    *("none", "home", "no_images", "frozen", "covered", "late", "hiccups", "new_lens", "no_base"),
    *("jump", "fallen", "turned", "askew", "reversed", "jammed", "stalled"),
)

_GAINS = {"reversed": (-1.0, 1.0), "jammed": (0.0, 1.0), "stalled": (0.0, 0.0)}
_ASKEW = {"askew": 0.5, "turned": math.pi / 2}
_HIDDEN_FOR = 0.8  # s, before the marker is seen turned
_LATE_BY = 5.0  # s
_SAMPLE_DISTORTION = (-0.36, 0.11, 0.0, 0.0, 0.0)  # much as in usb_cam's sample file
_HOME = Pose(0.62, 0.0, 1.0)
_FRAME_RATE, _ODOMETRY_RATE = 30, 20  # Hz
_OLDEST_COMMAND = 0.5  # s
_NOISE = 0.001, 0.001, 0.005  # of motion capture, in metres and radians


class StandInNode(Node):
    def __init__(self) -> None:
        super().__init__("stand_in", namespace="stand_in")
        self._robot = robot = load_robot(self._setting("robot", "turtlebot3_burger", "its file"))
        if robot.base is None:
            raise InputError(f"{robot.name}: the stand-in needs a robot with a `base`.")
        self._geometry = robot.base
        self._skew = self._setting("skew", 3.0, "how far its clock is ahead, in seconds")
        self._dropped = self._setting("dropped", 0.02, "the share of frames that are lost")
        self._rng = np.random.default_rng(self._setting("seed", 0, "of its noise and slip"))
        log = self._setting("log", "", "a CSV file of commands, frames and faults, as they happen")
        self._log: TextIO = Path(log or os.devnull).open("a", buffering=1)  # noqa: SIM115
        self._base = StandInBase(robot.base, Flaws(), _HOME, time.monotonic(), self._rng)
        self._fault = "none"
        self._fault_at = self._held_from = self._held_until = 0.0
        self._fell_at, self._reported = _HOME, Pose(0.0, 0.0)
        self._heading = 0.0  # as last reported
        self._exposed: deque[tuple[float, Pose]] = deque(maxlen=2)  # a frame of latency
        self._held: list[tuple[Any, Any]] = []
        self._picture: Any = None
        self._seen: dict[str, Pose] = {}

        self._commands: Any = None
        self._odometry = self.create_publisher(Odometry, robot.base.odometry, 10)
        self._bodies = {
            name: self.create_publisher(PoseStamped, source.topic, qos_profile_sensor_data)
            for name, source in robot.poses.items()
            if source.topic != robot.base.odometry
        }
        if robot.camera:
            self._view = StandInView(robot, self._rng)
            self._images = self.create_publisher(Image, robot.camera.topic, 1)
            self._infos = self.create_publisher(CameraInfo, robot.camera.camera_info_topic, 1)
        self._setting("corners", True, "the corner markers lie on the floor", fixed=False)
        self.add_on_set_parameters_callback(self._inject)
        self._setting("fault", "none", f"one of {', '.join(FAULTS)}", fixed=False)
        self.create_timer(1 / _ODOMETRY_RATE, self._publish_odometry)
        self.create_timer(1 / _FRAME_RATE, self._expose)

    def _setting(self, name: str, default: Any, description: str, fixed: bool = True) -> Any:
        descriptor = ParameterDescriptor(description=description, read_only=fixed)
        return self.declare_parameter(name, default, descriptor).value

    def _note(self, what: str, *values: object) -> None:
        print(time.monotonic(), what, *values, sep=",", file=self._log)

    def _inject(self, parameters: list[Parameter]) -> SetParametersResult:
        for fault in (parameter.value for parameter in parameters if parameter.name == "fault"):
            if fault not in FAULTS:
                return SetParametersResult(successful=False, reason=suggest(str(fault), FAULTS))
            self._fault, self._fault_at, base = fault, time.monotonic(), self._base
            base.advance(self._fault_at)
            base.flaws = replace(base.flaws, gains=_GAINS.get(fault, (1.0, 1.0)))
            self._fell_at, self._held_from, self._held_until = base.pose, 0.0, 0.0
            self._connect(fault != "no_base")
            if fault == "jump":
                base.pose = Pose(-base.pose.x, -base.pose.y, base.pose.heading)
            elif fault == "home":
                base.pose = _HOME
            self._note("fault", fault, *base.pose[:2])
        return SetParametersResult(successful=True)

    def _connect(self, is_there: bool) -> None:
        if is_there and not self._commands:
            base = self._geometry
            kind = TwistStamped if base.stamped else Twist
            self._commands = self.create_subscription(kind, base.topic, self._take_command, 10)
        elif self._commands and not is_there:
            self.destroy_subscription(self._commands)
            self._commands = None

    def _send_held(self) -> None:
        """Publish what has been made, unless the link is held up."""
        now = time.monotonic()
        if self._fault in ("late", "hiccups") and self._held_from <= now < self._held_until:
            return
        if now >= self._held_until and self._fault == "late":
            self._held_from, self._held_until = now, now + _LATE_BY
        elif now >= self._held_until and self._fault == "hiccups":
            self._held_from = now + self._rng.uniform(1.0, 5.0)
            self._held_until = self._held_from + self._rng.uniform(0.1, 0.3)
        for publisher, message in self._held:
            publisher.publish(message)
        self._held.clear()

    def _take_command(self, message: Twist | TwistStamped) -> None:
        if isinstance(message, TwistStamped):
            age = time.time() + self._skew - seconds_of(message.header.stamp)
            if age > _OLDEST_COMMAND:
                return
            message = message.twist
        self._base.command(message.linear.x, message.angular.z, time.monotonic())
        self._note("command", message.linear.x, message.angular.z, *self._base.pose[:2])

    def _publish_odometry(self) -> None:
        self._base.advance(time.monotonic())
        wheels = [w and w + self._rng.normal(0, SPEED_NOISE) for w in self._base.wheels]
        message = Odometry(child_frame_id=self._geometry.frame)
        message.twist.twist = twist_message(*self._geometry.twist(*wheels))
        before, self._heading = self._heading, wrap(self._base.odometry.heading)
        if abs(self._heading - before) > math.pi:
            message.twist.twist.angular.z = (self._heading - before) * _ODOMETRY_RATE
        if self._fault != "frozen":
            self._reported = self._base.odometry
        _fill(message, message.pose.pose, self._reported, time.time() + self._skew, "odom")
        self._held.append((self._odometry, message))
        self._send_held()

    def _expose(self) -> None:
        self._base.advance(time.monotonic())
        self._exposed.append((time.time() + self._skew, self._base.pose))
        stamp, pose = self._exposed[0]
        if self._fault == "no_images" or self._rng.random() < self._dropped:
            return
        if self._fault != "frozen" or not self._seen:
            pose = self._fell_at if self._fault == "fallen" else pose
            self._look(pose._replace(heading=pose.heading + _ASKEW.get(self._fault, 0.0)))
        for name, seen in self._seen.items():
            if name in self._bodies:
                message = PoseStamped()
                _fill(message, message.pose, seen, stamp, "world")
                self._held.append((self._bodies[name], message))
        if self._robot.camera:
            bending = _SAMPLE_DISTORTION if self._fault == "new_lens" else ()
            lens = replace(self._view.lens, distortion=bending)
            self._held.append((self._infos, images.lens_to_message(lens, stamp)))
            picture = images.image_to_message(self._picture, stamp, "yuv422_yuy2")
            self._held.append((self._images, picture))
        self._send_held()

    def _look(self, pose: Pose) -> None:
        """Everything but the robot lies at the origin."""
        poses = dict.fromkeys(self._robot.objects, Pose(0.0, 0.0)) | {self._geometry.object: pose}
        is_turning = self._fault == "turned" and time.monotonic() < self._fault_at + _HIDDEN_FOR
        if self._fault == "covered" or is_turning:
            del poses[self._geometry.object]
        if self._robot.camera:
            self._picture = self._view.draw(poses, self.get_parameter("corners").value)
        self._seen = {name: Pose(*self._rng.normal(at, _NOISE)) for name, at in poses.items()}


def _fill(message: Any, target: Any, pose: Pose, stamp: float, frame: str) -> None:
    message.header.stamp, message.header.frame_id = stamp_of(stamp), frame
    target.position.x, target.position.y = float(pose.x), float(pose.y)
    half = pose.heading / 2
    target.orientation.z, target.orientation.w = math.sin(half), math.cos(half)


def main() -> int:
    cv2.setNumThreads(1)
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    rclpy.init()
    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(StandInNode())
    except InputError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    finally:
        rclpy.try_shutdown()
    return 0
