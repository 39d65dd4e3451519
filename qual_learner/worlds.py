"""The simulated world that a run's settings name, and its randomness."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import GYM_PREFIX, RunSettings
from qual_learner.core.steps import Scene
from qual_learner.sim.world import World, build_world


def world_generator(seed: int, start: int = 0) -> np.random.Generator:
    """The world's randomness. A run that resumes after `start` rows does not repeat itself."""
    return np.random.default_rng([seed, start, 0])


def camera_generator(seed: int, start: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, start, 2])


@contextmanager
def open_world(settings: RunSettings, robot: Robot) -> Iterator[World]:
    """The built-in or Gymnasium world that the settings name."""
    rng = world_generator(settings.seed, settings.start)
    if settings.robot.startswith(GYM_PREFIX):
        from qual_learner.sim.gym_world import open_gym

        with closing(open_gym(settings.robot, rng)[1]) as world:
            yield world
    else:
        yield build_world(robot, rng)


class SeenByCamera:
    """A world whose poses are drawn, and then found again in the picture by the tracker."""

    def __init__(self, world: World, robot: Robot, settings: RunSettings) -> None:
        from qual_learner.perception.tracker import Tracker
        from qual_learner.sim.camera import SimulatedCamera

        self._world = world
        self._camera = SimulatedCamera(robot, camera_generator(settings.seed, settings.start))
        self._tracker = Tracker(robot)

    def apply(self, motors: Sequence[float]) -> None:
        self._world.apply(motors)

    def observe(self) -> Scene:
        scene = self._world.observe()
        return self._tracker.track(self._camera.draw(scene), scene.tick, scene.time, scene.reset)
