"""Žabkar et al.'s world: a differential-drive robot and a ball that stays at the origin."""

import math
from collections.abc import Sequence

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose, Scene
from qual_learner.core.world import FloorSettings


class FloorWorld:
    def __init__(self, robot: Robot, settings: FloorSettings, rng: np.random.Generator) -> None:
        if robot.base is None or "ball" not in robot.objects:
            raise InputError(f"{robot.name}: world.floor needs a base and an object named ball.")
        self._base = robot.base
        self._step = robot.step
        self._tick = 0
        distance = rng.uniform(*settings.start_distance)
        around, heading = rng.uniform(-math.pi, math.pi, 2).tolist()
        self.pose = Pose(distance * math.cos(around), distance * math.sin(around), heading)

    def observe(self) -> Scene:
        poses = {self._base.object: self.pose, "ball": Pose(0.0, 0.0)}
        return Scene(self._tick, self._tick * self._step, poses)

    def apply(self, motors: Sequence[float]) -> None:
        self.pose = self.pose.advanced(*self._base.twist(*motors), self._step)
        self._tick += 1
