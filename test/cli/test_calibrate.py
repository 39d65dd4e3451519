import math
import os
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from qual_learner.cli.main import main
from qual_learner.core.camera import Camera, TrackedObject
from qual_learner.core.errors import InputError
from qual_learner.core.steps import Pose, Scene
from qual_learner.perception.calibration import find_corners, survey_floor
from qual_learner.perception.camera_watch import LensWatch, check_place
from qual_learner.perception.tracker import Tracker
from qual_learner.sim.camera import SimulatedCamera
from qual_learner.storage.robot_file import load_robot, robot_path

CAMERA = Camera(height=2.5, field_of_view=1.2, resolution=(960, 720), blur=0.6)
LAID_OUT = {
    "corner1": Pose(1.2, -0.8, 0.3),
    "corner2": Pose(-1.2, 0.8, 2.0),
    "corner3": Pose(1.2, 0.8, -1.0),
    "corner4": Pose(-1.2, -0.8, 0.0),
    "robot": Pose(0.4, -0.3, 0.5),
    "ball": Pose(-0.5, 0.2),
}


def arena_view(tilt=0.0, lens=None, **poses):
    """A 2.4 × 1.6 m arena, with a green ball that the robot's file knows nothing of."""
    ball = TrackedObject("green", size=0.07, height=0.035)
    objects = {f"corner{n}": TrackedObject(marker=n, size=0.14) for n in (1, 2, 3, 4)}
    objects |= {**load_robot("turtlebot3_burger").objects, "ball": ball, "other": ball}
    room = replace(load_robot("ball"), objects=objects, camera=replace(CAMERA, tilt=tilt))
    scene = Scene(0, 0.0, LAID_OUT | poses)
    return SimulatedCamera(room, np.random.default_rng(0), lens).draw(scene)


@pytest.fixture
def calibrate(tmp_path):
    def run(source, *words, robot="turtlebot3_burger"):
        if isinstance(source, np.ndarray):
            cv2.imwrite(str(tmp_path / "view.png"), source)
            source = tmp_path / "view.png"
        out = tmp_path / "mine.yaml"
        status = main(["calibrate", *map(str, (source, "--robot", robot, "--out", out, *words))])
        assert out.exists() == (status == 0)
        return load_robot(out) if status == 0 else None

    return run


@pytest.mark.parametrize(
    ("tilt", "words", "within"),
    [
        (0.0, ["--arena", 2.4, 1.6, "--camera-height", 2.5], 0.002),
        (0.4, ["--arena", 2.4, 1.6], 0.002),
        (0.4, [], 0.008),
    ],
)
def test_the_saved_robot_tracks_in_true_metres(calibrate, tilt, words, within):
    robot = calibrate(arena_view(tilt=tilt), *words)
    assert robot.camera.calibration.position[2] == pytest.approx(2.5, rel=0.03)
    assert robot.guard.fence == pytest.approx((-1.2, -0.8, 1.2, 0.8), abs=0.01)
    ball = robot.objects["ball"]
    assert list(bytes.fromhex(ball.colour[1:])) == pytest.approx([30, 170, 60], abs=3)
    assert (ball.size, ball.height) == pytest.approx((0.07, 0.035), abs=0.003)

    truth = {"robot": Pose(-0.85, 0.45, -2.0), "ball": Pose(0.9, -0.5)}
    found = Tracker(robot).track(arena_view(tilt=tilt, **truth), 0, 0.0).poses
    assert all(math.dist(found[name][:2], truth[name][:2]) < within for name in truth)
    assert found["robot"].heading == pytest.approx(-2.0, abs=0.01)


def test_the_fence_keeps_a_raised_marker_in_view(calibrate):
    robot = calibrate(arena_view(), "--camera-height", 2.5, "--marker-height", 0.8)
    half_view = 0.75 * math.tan(0.6) * (2.5 - 0.8)
    assert robot.objects["robot"].height == 0.8
    assert robot.guard.fence[2] <= math.tan(0.6) * (2.5 - 0.8)
    assert 0.7 < robot.guard.fence[3] <= half_view


def test_a_robot_file_is_calibrated_again_in_place_and_keeps_its_comments(calibrate, tmp_path):
    first = calibrate(arena_view(tilt=0.4))
    again = calibrate(arena_view(tilt=0.5), robot=tmp_path / "mine.yaml")
    assert again.camera.calibration.pixels != first.camera.calibration.pixels
    shipped = load_robot("turtlebot3_burger")
    assert (again.base, again.guard.clearance) == (shipped.base, shipped.guard.clearance)
    heading = robot_path("turtlebot3_burger").read_text().partition("objects:")[0]
    assert (tmp_path / "mine.yaml").read_text().startswith(heading)


@pytest.mark.parametrize(
    ("view", "words", "complaint"),
    [
        ({}, [], "--camera-height"),
        ({"tilt": 0.4}, ["--arena", 1.6, 2.4], "width across the picture"),
        ({"tilt": 0.4}, ["--arena", 7.9, 5.25], "not 0.14"),
        ({"tilt": 0.4}, ["--camera-height", 25], "in metres"),
        ({"tilt": 0.4, "corner3": Pose(0.8, 0.7)}, [], "rectangle"),
        ({"tilt": 0.4, "corner3": None}, [], "found 0, 1, 2, 4"),
        ({"tilt": 0.4, "other": Pose(0.6, 0.3)}, [], "more than one"),
    ],
)
def test_a_doubtful_view_is_refused(calibrate, capsys, view, words, complaint):
    assert calibrate(arena_view(**view), *words) is None
    assert complaint in capsys.readouterr().err


def test_a_ros_topic_brings_its_lens_and_needs_no_measuring(tmp_path, monkeypatch):
    pytest.importorskip("qual_learner.msg", reason="needs ROS 2 and the built package")
    import rclpy
    from sensor_msgs.msg import CameraInfo, CompressedImage

    from qual_learner.ros import images

    lens = replace(CAMERA.ideal_lens, distortion=(-0.25, 0.08, 0.0, 0.0, 0.0))
    view, folder, out = arena_view(lens=lens), f"/top_{os.getpid()}", tmp_path / "mine.yaml"
    topic = f"{folder}/image_raw/compressed"
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node("camera", context=context)
    pictures = node.create_publisher(CompressedImage, topic, 1)
    infos = node.create_publisher(CameraInfo, f"{folder}/camera_info", 1)
    words = ["calibrate", topic, "--robot", "turtlebot3_burger", "--out", out]
    with subprocess.Popen([sys.executable, "-m", "qual_learner", *words]) as process:
        while process.poll() is None:
            pictures.publish(images.compressed_to_message(view, 1.0))
            infos.publish(images.lens_to_message(lens, 1.0))
            time.sleep(0.05)
    node.destroy_node()
    context.shutdown()

    robot = load_robot(out)
    assert (robot.camera.topic, robot.camera.calibration.lens) == (topic, lens)
    found = Tracker(robot).track(view, 0, 0.0).poses["robot"]
    assert found == pytest.approx(LAID_OUT["robot"], abs=0.006)


SAMPLE_LENS = replace(CAMERA.ideal_lens, distortion=(-0.36, 0.11, 0.0, 0.0, 0.0))


def test_tracking_uses_the_calibrated_lens_whatever_camera_info_says(calibrate):
    robot = calibrate(arena_view(tilt=0.4), "--arena", 2.4, 1.6)
    found = Tracker(robot, SAMPLE_LENS).track(arena_view(tilt=0.4, robot=Pose(0.9, 0.0)), 0, 0.0)
    assert found.poses["robot"] == pytest.approx((0.9, 0.0, 0.0), abs=0.005)


@pytest.mark.parametrize("tilt", [0.0, 0.4])
@pytest.mark.parametrize("bend", [0.0, -0.03, -0.36])
def test_a_lens_is_left_out_only_if_it_does_not_fit(tilt, bend):
    true = replace(SAMPLE_LENS, distortion=(bend, -0.3 * bend, 0.0, 0.0, 0.0))
    quads = find_corners(arena_view(tilt, true), (1, 2, 3, 4), CAMERA.dictionary)
    for told in (true, SAMPLE_LENS):
        survey = survey_floor(quads, CAMERA.resolution, 0.14, (2.4, 1.6), told, 2.5)
        fits = told.distortion[0] == bend
        assert survey.calibration.lens == (told if fits else None)


def test_a_changed_camera_info_is_noticed_but_a_scaled_one_is_no_change():
    calibrated = LensWatch(CAMERA.ideal_lens)
    calibrated.check(replace(CAMERA, resolution=(480, 360)).ideal_lens)
    unknown = LensWatch(None)
    unknown.check(SAMPLE_LENS)
    zoomed = replace(CAMERA, field_of_view=1.1).ideal_lens
    for watch, told in ((calibrated, SAMPLE_LENS), (calibrated, zoomed), (unknown, None)):
        with pytest.raises(InputError, match="CameraInfo"):
            watch.check(told)


def test_a_camera_that_has_moved_is_noticed_while_the_corners_lie_there(calibrate):
    robot = calibrate(arena_view(tilt=0.4))
    check_place(arena_view(tilt=0.4, corner1=Pose(0.0, 0.5)), robot)
    check_place(arena_view(tilt=0.2, corner1=None, corner2=None), robot)
    with pytest.raises(InputError, match="camera has moved"):
        check_place(arena_view(tilt=0.2), robot)


def test_two_real_oblique_photos_of_one_sheet_agree(calibrate, shared_data):
    robots = [
        calibrate(shared_data / "aruco_thymio_oblique" / f"img_{light}.png", "--corner-size", 0.05)
        for light in ("normal", "low")
    ]
    normal, low = (robot.guard.fence for robot in robots)
    assert normal == pytest.approx(low, rel=0.02)
    assert normal[2] / normal[3] == pytest.approx(low[2] / low[3], rel=0.005)
    assert [robot.objects["ball"].colour for robot in robots] == ["orange"] * 2  # lamps are no ball
