"""The tracker against a plain full-frame ArUco and colour pass, on the same frames."""

import cmath
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.core.angles import wrap
from qual_learner.core.camera import Camera, Image
from qual_learner.core.projection import plane_at
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose, Scene
from qual_learner.perception.pixels import as_places, as_points
from qual_learner.perception.tracker import Tracker
from qual_learner.sim.camera import SimulatedCamera
from qual_learner.storage.robot_file import load_robot

Method = Callable[[Image, Scene], Mapping[str, Pose]]
_Hiding = Mapping[int, str]  # what is hidden in which second

_FRAME_RATE = 30
_FRAMES = 300
_SPEED_UP = 3
_DEPTH_IN_VIEW = 2.6  # metres
_NO_MARKER = ", no marker ever"  # the worst case, in which there is nothing to follow
_STORIES: dict[str, _Hiding] = {
    "": {},
    ", each hidden for 1 s": {2: "robot", 7: "ball"},
    _NO_MARKER: dict.fromkeys(range(_FRAMES // _FRAME_RATE), "robot"),
}


@dataclass
class _Score:
    seconds: float = 0.0
    frames: int = 0
    mistakes: int = 0
    errors: dict[str, list[float]] = field(default_factory=dict)

    def rms(self, name: str) -> float:
        return float(np.sqrt(np.mean(np.square(self.errors.get(name, [0.0])))))


def measure(options: Options) -> Result:
    rows: list[list[object]] = []
    targets = []
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # so that CPU time is also the time waited
    for resolution in ((640, 480), (1920, 1080))[: 1 if options.quick else 2]:
        for story, hiding in _STORIES.items():
            case = "tracker, {}×{}".format(*resolution) + story
            if not options.wants(case):
                continue
            ours, plain = _compare(resolution, hiding, options)
            for name, score in (("tracker", ours), ("plain", plain)):
                errors = [score.rms(part) or None for part in ("robot", "heading", "ball")]
                rows.append(
                    [case, name, 1e3 * score.seconds / score.frames, *errors, score.mistakes]
                )
            ratio = plain.seconds / ours.seconds
            as_accurate = ours.mistakes <= plain.mistakes and all(
                ours.rms(part) <= plain.rms(part) for part in ours.errors
            )
            measured = f"{ratio:.1f}×, {'as' if as_accurate else 'less'} accurate"
            wanted = f"≥ {_SPEED_UP}× a plain pass, as accurate"
            if story != _NO_MARKER:
                targets.append(Target(case, wanted, measured, ratio >= _SPEED_UP and as_accurate))
    cv2.setNumThreads(threads)
    headers = ("Video", "Method", "ms a frame", "Robot, px", "Heading, °", "Ball, px", "Mistakes")
    note = f"Errors are RMS. A mistake is an object missed or invented. OpenCV {cv2.__version__}."
    return Result([Table("Tracking", headers, rows, note)] if rows else [], targets)


def _compare(
    resolution: tuple[int, int], hiding: _Hiding, options: Options
) -> tuple[_Score, _Score]:
    width, height = resolution
    field_of_view = 2 * math.atan(_DEPTH_IN_VIEW * width / height / 2 / 3.0)
    camera = Camera(height=3.0, tilt=0.2, blur=0.7, noise=2.0)
    camera = replace(camera, resolution=resolution, field_of_view=field_of_view)
    robot = replace(load_robot("ball_arena"), camera=camera)
    scale = plane_at(0.0, camera, resolution).scale(np.array(resolution) / 2)
    scores = (_Score(), _Score())
    for seed in options.seed_range(3):
        rng = np.random.default_rng(seed)
        drawing = SimulatedCamera(robot, rng)
        turns = list(zip((_tracker(robot), _plain_pass(robot, camera)), scores, strict=True))
        for truth in _scenes(rng, 30 if options.quick else _FRAMES, hiding):
            image = drawing.draw(truth)
            turns.reverse()  # neither always has the warmer cache
            for method, score in turns:
                start = time.process_time()
                poses = method(image, truth)
                score.seconds += time.process_time() - start
                _mark(score, poses, truth, scale)
    return scores


def _scenes(rng: np.random.Generator, count: int, hiding: _Hiding) -> Iterator[Scene]:
    """The robot circles a rolling ball at 0.2 m/s."""
    around, roll = rng.uniform(-math.pi, math.pi, 2)
    robot = Pose(0.8 * math.cos(around), 0.8 * math.sin(around), around + math.pi / 2)
    for tick in range(count):
        robot = robot.advanced(0.2, 0.25, 1 / _FRAME_RATE)
        ball = cmath.rect(0.3, roll + tick / 60)
        poses = {"robot": robot, "ball": Pose(ball.real, ball.imag)}
        poses.pop(hiding.get(tick // _FRAME_RATE, ""), None)
        yield Scene(tick, tick / _FRAME_RATE, poses)


def _mark(score: _Score, poses: Mapping[str, Pose], truth: Scene, scale: float) -> None:
    score.frames += 1
    score.mistakes += len(poses.keys() ^ truth.poses.keys())
    for name in poses.keys() & truth.poses.keys():
        found, true = poses[name], truth.poses[name]
        score.errors.setdefault(name, []).append(scale * math.dist(found[:2], true[:2]))
        if name == "robot":
            miss = math.degrees(wrap(found.heading - true.heading))
            score.errors.setdefault("heading", []).append(miss)


def _tracker(robot: Robot) -> Method:
    tracker = Tracker(robot)
    return lambda image, scene: tracker.track(image, scene.tick, scene.time).poses


def _plain_pass(robot: Robot, camera: Camera) -> Method:
    """ArUco's defaults with sub-pixel corners, and the centroid of the largest orange contour."""
    aruco: Any = cv2.aruco
    codes = aruco.getPredefinedDictionary(aruco.DICT_4X4_50)
    modern = hasattr(aruco, "ArucoDetector")
    tuning = aruco.DetectorParameters() if modern else aruco.DetectorParameters_create()
    tuning.cornerRefinementMethod = aruco.CORNER_REFINE_SUBPIX
    detector = aruco.ArucoDetector(codes, tuning) if modern else None
    planes = {
        name: plane_at(thing.height, camera, camera.resolution)
        for name, thing in robot.objects.items()
    }

    def find(image: Image, _: Scene) -> dict[str, Pose]:
        poses = {}
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        quads, ids, _ = (
            detector.detectMarkers(grey)
            if detector
            else aruco.detectMarkers(grey, codes, parameters=tuning)
        )
        if ids is not None and 0 in ids:
            quad = quads[ids.ravel().tolist().index(0)][0].astype(float)
            a, b, c, d = as_places(planes["robot"].from_pixels(quad))
            centre = (a + b + c + d) / 4
            poses["robot"] = Pose(centre.real, centre.imag, cmath.phase(b - a + c - d))
        mask = cv2.inRange(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), (4, 128, 80), (23, 255, 255))
        if contours := cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            moments = cv2.moments(max(contours, key=cv2.contourArea))
            if moments["m00"]:
                pixel = complex(moments["m10"], moments["m01"]) / moments["m00"]
                poses["ball"] = Pose(*planes["ball"].from_pixels(as_points(pixel))[0])
        return poses

    return find
