"""The tracker node as its own process, fed by publishers that speak as camera drivers do."""

import math
import os
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("qual_learner.msg", reason="needs ROS 2 and the built package")

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from qual_learner import msg
from qual_learner.core.steps import Pose, Scene
from qual_learner.ros import images, topics
from qual_learner.sim.camera import SimulatedCamera
from qual_learner.storage.robot_file import load_robot, robot_path

TRACKER = "from qual_learner.ros.nodes.tracker import main; raise SystemExit(main())"
RELIABLE = QoSProfile(depth=5)
TRUTH = {"robot": Pose(0.8, -0.5, 1.0), "ball": Pose(-0.7, 0.4)}
SMALL_CAMERA = "camera: {height: 2.5, resolution: [320, 240], noise: 2}"
PATIENCE = 60


class Rig:
    def __init__(self, name, robot_file, lock_step):
        self.namespace = f"/{name}_{os.getpid()}"
        self.robot = load_robot(robot_file)
        self.context = rclpy.Context()
        self.context.init(args=[])
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.scenes, self.said, self.clock = [], [], 100.0
        self.node.create_subscription(msg.Scene, "scene", self._hear, topics.SCENE.qos(lock_step))
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 50)
        words = ["-r", f"__ns:={self.namespace}", "-p", f"robot:={robot_file}"]
        words += ["-p", f"lock_step:={str(lock_step).lower()}"]
        self.process = subprocess.Popen([sys.executable, "-c", TRACKER, "--ros-args", *words])

    def _hear(self, message):
        self.scenes.append(topics.SCENE.from_message(message))

    def _note(self, message):
        self.said += [s.message for s in message.status if s.name.startswith(self.namespace)]

    def until(self, condition, action=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None
            assert time.monotonic() < deadline, self.said[-4:]
            action()
            pause = time.monotonic() + 0.05
            while (left := pause - time.monotonic()) > 0:
                self.executor.spin_once(left)

    def stream(self, publisher, make_message, condition=None):
        """Publish frames with fresh stamps until one gives a scene, or `condition` holds."""
        start = self.clock

        def send():
            self.clock += 0.125
            publisher.publish(make_message(self.clock))

        self.until(condition or (lambda: self.scenes and self.scenes[-1].time > start), send)
        return self.scenes[-1] if self.scenes else None

    def has_said(self, words):
        self.said.clear()
        return lambda: any(words in message for message in self.said)

    def close(self):
        self.process.terminate()
        status = self.process.wait(PATIENCE)
        self.node.destroy_node()
        self.context.shutdown()
        assert status == 0


@pytest.fixture(scope="module")
def robot_file(tmp_path_factory):
    lines = robot_path("ball_arena").read_text().replace("size: 0.14", "size: 0.24").splitlines()
    path = tmp_path_factory.mktemp("tracker") / "small.yaml"
    path.write_text("\n".join(SMALL_CAMERA if s.startswith("camera:") else s for s in lines))
    return path


@pytest.fixture(scope="module")
def rig(robot_file):
    rig = Rig("free", robot_file, lock_step=False)
    yield rig
    rig.close()


@pytest.fixture
def publisher(rig):
    made = []

    def make(kind=Image, qos=RELIABLE, topic="image"):
        made.append(rig.node.create_publisher(kind, topic, qos))
        return made[-1]

    yield make
    for each in made:
        rig.node.destroy_publisher(each)


def drawing(robot, lens=None):
    camera = SimulatedCamera(robot, np.random.default_rng(), lens)
    return lambda: camera.draw(Scene(0, 0.0, TRUTH))


def is_true(scene, names=TRUTH):
    return scene.poses.keys() == set(names) and all(
        math.dist(scene.poses[name][:2], TRUTH[name][:2]) < 0.004 for name in names
    )


@pytest.mark.parametrize(
    "qos", [qos_profile_sensor_data, RELIABLE], ids=["best effort", "reliable"]
)
def test_every_encoding_at_either_quality_of_service(rig, publisher, qos):
    draw, camera = drawing(rig.robot), publisher(qos=qos)
    for encoding in ("mono8", "rgb8", "bgr8", "yuv422", "yuv422_yuy2", "nv21"):
        scene = rig.stream(camera, lambda t, e=encoding: images.image_to_message(draw(), t, e))
        assert is_true(scene, ["robot"] if encoding == "mono8" else TRUTH), encoding
    ticks = [scene.tick for scene in rig.scenes]
    assert ticks == list(range(ticks[0], ticks[0] + len(ticks)))


def test_a_frozen_stale_or_broken_camera_gives_no_scene_and_says_why(rig, publisher):
    draw, camera = drawing(rig.robot), publisher()
    still = draw()
    last = rig.stream(camera, lambda stamp: images.image_to_message(still, stamp))
    rig.stream(camera, lambda t: images.image_to_message(still, t), rig.has_said("frozen"))
    rig.stream(camera, lambda _: images.image_to_message(draw(), last.time), rig.has_said("stamps"))

    def cut_short(stamp):
        message = images.image_to_message(draw(), stamp)
        message.data.pop()
        return message

    rig.stream(camera, cut_short, rig.has_said("bytes in all"))
    rig.until(rig.has_said("sends no images"))
    assert rig.scenes[-1] is last
    assert is_true(rig.stream(camera, lambda stamp: images.image_to_message(draw(), stamp)))


def test_the_annotated_picture_comes_once_someone_looks(rig, publisher):
    draw, shown = drawing(rig.robot), []
    viewer = rig.node.create_subscription(Image, "image_annotated", shown.append, 1)
    rig.stream(publisher(), lambda stamp: images.image_to_message(draw(), stamp), lambda: shown)
    rig.node.destroy_subscription(viewer)
    blue, green, red = np.moveaxis(images.image_from_message(shown[0]), 2, 0)
    assert ((green > 200) & (red < 120) & (blue < 120)).sum() > 50


def test_distortion_is_undone_from_camera_info(rig, publisher):
    lens = replace(rig.robot.camera.ideal_lens, distortion=(-0.3, 0.1, 0.0, 0.0, 0.0))
    draw, camera = drawing(rig.robot, lens), publisher()
    assert not is_true(rig.stream(camera, lambda stamp: images.image_to_message(draw(), stamp)))
    infos = publisher(CameraInfo, qos_profile_sensor_data, "camera_info")

    def frame(stamp):
        infos.publish(images.lens_to_message(lens, stamp))
        return images.image_to_message(draw(), stamp)

    rig.stream(camera, frame, lambda: is_true(rig.scenes[-1]))


def test_compressed_images_are_told_by_their_publishers_type(robot_file):
    rig = Rig("compressed", robot_file, lock_step=False)
    try:
        draw = drawing(rig.robot)
        camera = rig.node.create_publisher(CompressedImage, "image", qos_profile_sensor_data)
        assert is_true(rig.stream(camera, lambda t: images.compressed_to_message(draw(), t)))
    finally:
        rig.close()


def test_in_lock_step_each_cue_gets_its_scene_with_its_tick_and_reset(robot_file):
    rig = Rig("lock_step", robot_file, lock_step=True)
    try:
        camera = images.CameraPublisher(rig.node, rig.robot, np.random.default_rng(0))
        truths = [Scene(7 + k, 0.05 * k, TRUTH, reset=k == 2) for k in range(4)]
        for count, truth in enumerate(truths, start=1):
            camera.publish(truth)
            rig.until(lambda count=count: len(rig.scenes) == count)
        assert [replace(scene, poses=TRUTH) for scene in rig.scenes] == truths
        assert all(map(is_true, rig.scenes))
    finally:
        rig.close()


def test_a_run_through_pixels_is_the_same_in_one_loop_and_through_the_graph(tmp_path):
    words = [sys.executable, "-m", "qual_learner", "run", "baby", "--steps", "330"]
    camera = ["--camera", "--blur", "0.6", "--noise", "2", "--tilt", "0.2"]
    for name, more in {"exact": [], "loop": camera, "graph": [*camera, "--graph"]}.items():
        subprocess.run([*words, *more, "--out", tmp_path / name], check=True, timeout=300)
    exact, loop, graph = (
        (tmp_path / n / "trace.csv").read_text() for n in ("exact", "loop", "graph")
    )
    assert exact != loop == graph
    assert len({row.split(",")[1] for row in graph.splitlines()[1:]}) > 1  # a reset came through


def test_an_uncalibrated_camera_is_refused():
    words = [sys.executable, "-c", TRACKER, "--ros-args", "-p", "robot:=turtlebot3_burger"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert result.returncode == 2
    assert "qual_learner calibrate image_raw" in result.stderr


def test_camera_info_of_an_uncalibrated_or_rectified_camera_bends_nothing():
    assert images.lens_from_message(CameraInfo(width=640, height=480)) is None
    lens = replace(load_robot("baby").camera.ideal_lens, distortion=(-0.3, 0.1, 0.0, 0.0, 0.0))
    message = images.lens_to_message(lens, 0.0)
    assert images.lens_from_message(message, "/top/image_raw") == lens
    assert images.lens_from_message(message, "/top/image_rect") == replace(lens, distortion=())
