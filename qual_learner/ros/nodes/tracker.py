"""Finds the robot's objects in the overview camera's pictures.

Free-running, each fresh frame gives a scene, and a stale or frozen one gives none: the guard
takes that silence for a fault. In lock-step, each cue gives a scene, from the image of its time.
"""

import time
from collections import deque
from dataclasses import replace

import cv2
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs import msg

from qual_learner.core.camera import Image
from qual_learner.core.errors import InputError
from qual_learner.core.steps import FLOOR_FRAME, Scene
from qual_learner.perception.annotate import annotate
from qual_learner.perception.camera_watch import LensWatch, check_place
from qual_learner.perception.freshness import FrameGate
from qual_learner.perception.tracker import Tracker
from qual_learner.ros import images, topics
from qual_learner.ros.conversions import seconds_of
from qual_learner.ros.images import ImageMessage
from qual_learner.ros.node import GraphNode
from qual_learner.ros.spinning import run_node

_SAME_TIME = 1e-3  # seconds
_SILENCE = 1.0
_ANNOTATE_EVERY = 0.05


class TrackerNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("tracker")
        cv2.setNumThreads(1)  # on windows this small, a pool only takes cores from the loop
        self._tracker = Tracker(self.robot)
        camera, lock_step = self._tracker.camera, self.settings.lock_step
        if camera.view is None:
            raise InputError(
                f"{self.settings.robot}: the camera is not calibrated. Run `qual_learner calibrate "
                f"{camera.topic} --robot {self.settings.robot} --out my_robot.yaml`, and use that."
            )
        self._gate = FrameGate(self.robot.step, camera.noiseless)
        self._lens_watch = LensWatch(camera.calibration.lens) if camera.calibration else None
        self._checked_shape: tuple[int, ...] = ()  # of the pictures, since the camera last began
        self._cue: Scene | None = None
        self._waiting: deque[ImageMessage] = deque(maxlen=4)
        self._unreadable = {"image": "", "lens": ""}
        self._frames = 0
        self._grey = False
        self._heard_at = self._annotated_at = -float("inf")
        self._send = self.sender(topics.SCENE)
        self._annotated = self.create_publisher(msg.Image, "image_annotated", 1)
        self._camera = images.CameraSubscriber(
            self, camera, self._take_image, self._take_info, replay=lock_step
        )
        if lock_step:
            self.listen(images.CUE, self._take_cue)

    def is_ready(self) -> bool:
        return super().is_ready() and self._camera.connected

    def diagnose(self) -> list[DiagnosticStatus]:
        unseen = [name for name in self._tracker.objects if name not in self._tracker.sightings]
        trouble = self._unreadable["lens"] or self._unreadable["image"] or self._gate.trouble
        if time.monotonic() - self._heard_at > _SILENCE and not self.settings.lock_step:
            cause = "sends no images" if self._camera.connected else "has no publisher"
            trouble = f"{self._camera.topic} {cause}"
        if trouble:
            level, message = DiagnosticStatus.ERROR, trouble
        elif unseen:
            hint = "; the pictures are grey, so no colour can be found" if self._grey else ""
            level, message = DiagnosticStatus.WARN, f"unseen: {', '.join(unseen)}{hint}"
        else:
            level, message = DiagnosticStatus.OK, "all in view"
        calibration = self._tracker.camera.calibration
        lens = calibration.lens if calibration else self._tracker.lens
        return [
            self.status(
                "camera",
                level,
                message,
                topic=self._camera.topic,
                frames=self._frames,
                scenes=self.count,
                undistorting=bool(lens and any(lens.distortion)),
            )
        ]

    def _take_info(self, message: msg.CameraInfo) -> None:
        try:
            lens = images.lens_from_message(message, self._camera.topic)
            if self._lens_watch is None:
                self._tracker.lens = lens
            else:
                self._lens_watch.check(lens)
            self._unreadable["lens"] = ""
        except InputError as error:
            self._complain("lens", error)

    def _take_cue(self, cue: Scene) -> None:
        self._cue = cue
        self._answer_cue()

    def _take_image(self, message: ImageMessage) -> None:
        self._frames += 1
        if time.monotonic() - self._heard_at > _SILENCE:
            self._checked_shape = ()
        self._heard_at = time.monotonic()
        if self.settings.lock_step:
            self._waiting.append(message)
            self._answer_cue()
            return
        stamp = seconds_of(message.header.stamp)
        if self._unreadable["lens"] or not self._gate.is_due(stamp):
            return
        try:
            image = images.image_from_message(message)
            if image.shape != self._checked_shape:
                check_place(image, self.robot)
                self._checked_shape, self._heard_at = image.shape, time.monotonic()
            if self._gate.is_new(image, stamp):
                tick = self.settings.start + self.count
                self._track(image, Scene(tick, stamp, reset=self._gate.rewound))
            self._unreadable["image"] = ""
        except InputError as error:
            self._complain("image", error)

    def _answer_cue(self) -> None:
        for message in self._waiting:
            if self._cue and abs(seconds_of(message.header.stamp) - self._cue.time) <= _SAME_TIME:
                cue, self._cue = self._cue, None
                self._track(images.image_from_message(message), cue)

    def _track(self, image: Image, cue: Scene) -> None:
        scene = self._tracker.track(image, cue.tick, cue.time, cue.reset)
        self._send(replace(scene, readings=cue.readings, frame=self.robot.frame or FLOOR_FRAME))
        self._grey = image.ndim == 2
        now = time.monotonic()
        if now - self._annotated_at >= _ANNOTATE_EVERY and self._annotated.get_subscription_count():
            self._annotated_at = now
            guard = self.robot.guard
            fence = guard.fence if guard and not guard.centred else None
            picture = annotate(image, self._tracker, fence)
            self._annotated.publish(images.image_to_message(picture, cue.time))

    def _complain(self, about: str, error: InputError) -> None:
        """A camera that is restarted with other settings should not need the run restarted."""
        if self._unreadable[about] != str(error):
            self._unreadable[about] = str(error)
            self.get_logger().error(f"{self._camera.topic}: {error}")


def main() -> int:
    return run_node(TrackerNode)
