"""Sensors that no motor moves, for testing that nothing is learned about them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qual_learner.core.robot import Robot
from qual_learner.core.sensors import Sensor
from qual_learner.core.steps import Scene
from qual_learner.sim.world import World


class IdleSensors:
    """Adds readings to a world: in turn white noise, a random walk, and slowly varying noise.

    Args:
        connected: If false, the motors' commands never reach the world.
    """

    def __init__(
        self, world: World, count: int, rng: np.random.Generator, connected: bool = True
    ) -> None:
        self._world, self._rng, self._connected = world, rng, connected
        self._names = [f"z{index}" for index in range(count)]
        self._memory = np.resize([0.0, 1.0, 0.95], count)
        self._values = np.zeros(count)

    def fitted_to(self, robot: Robot) -> Robot:
        """The robot, with these sensors among its variables."""
        readings = dict.fromkeys(self._names, Sensor("reading"))
        return replace(robot, variables={**robot.variables, **readings})

    def observe(self) -> Scene:
        scene = self._world.observe()
        self._values = self._memory * self._values + self._rng.standard_normal(len(self._names))
        readings = dict(zip(self._names, self._values.tolist(), strict=True))
        return replace(scene, readings={**scene.readings, **readings})

    def apply(self, motors: Sequence[float]) -> None:
        self._world.apply(motors if self._connected else [0.0] * len(motors))
