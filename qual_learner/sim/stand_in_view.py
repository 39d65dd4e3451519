"""What a webcam over the stand-in's arena sees: the robot, the ball and the corner markers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from qual_learner.core.camera import CORNER_SIZE, Camera, Image, TrackedObject, corner_markers
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose, Scene
from qual_learner.sim.camera import SimulatedCamera
from qual_learner.sim.stand_in import ARENA

HEIGHT = 3.0  # m


class StandInView:
    """The camera is its own, not the robot file's, which has to be calibrated against it."""

    def __init__(self, robot: Robot, rng: np.random.Generator) -> None:
        camera = Camera(height=HEIGHT, centre=(0.03, -0.02), tilt=0.06, noise=2.0)
        camera = replace(camera, dictionary=(robot.camera or camera).dictionary)
        half_width, half_depth = ARENA[0] / 2, ARENA[1] / 2
        signs = (-1, -1), (1, -1), (1, 1), (-1, 1)
        corners, self._corners = {}, {}
        for marker, (right, up) in zip(corner_markers(robot.objects), signs, strict=True):
            corners[f"corner {marker}"] = TrackedObject(marker=marker, size=CORNER_SIZE)
            self._corners[f"corner {marker}"] = Pose(right * half_width, up * half_depth)
        drawn = replace(robot, camera=camera, objects={**robot.objects, **corners})
        self._drawing = SimulatedCamera(drawn, rng)
        self.lens = camera.ideal_lens

    def draw(self, poses: Mapping[str, Pose], corners: bool) -> Image:
        return self._drawing.draw(Scene(0, 0.0, {**poses, **(self._corners if corners else {})}))
