"""Noise, delay and lost frames, laid over any world."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from qual_learner.core.steps import Pose, Scene
from qual_learner.core.world import WorldSettings

if TYPE_CHECKING:
    from qual_learner.sim.world import World


class ImperfectWorld:
    def __init__(self, world: "World", settings: WorldSettings, rng: np.random.Generator) -> None:
        self.exact = world
        self._settings = settings
        self._rng = rng
        self._sigmas = np.array([settings.position_noise] * 2 + [settings.heading_noise])
        self._on_their_way: deque[Sequence[float]] = deque()

    def observe(self) -> Scene:
        scene = self.exact.observe()
        if self._rng.random() < self._settings.lost_frames:
            return replace(scene, poses={}, readings={})
        poses = {
            name: Pose(*(self._sigmas * self._rng.standard_normal(3) + pose).tolist())
            for name, pose in scene.poses.items()
        }
        return replace(scene, poses=poses)

    def apply(self, motors: Sequence[float]) -> None:
        self._on_their_way.append(motors)
        arrived = len(self._on_their_way) > self._settings.delay
        self.exact.apply(self._on_their_way.popleft() if arrived else [0.0] * len(motors))
