"""The robot that a run's settings name."""

from dataclasses import replace

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import GYM_PREFIX, RunSettings
from qual_learner.storage.robot_file import load_robot


def robot_of(settings: RunSettings) -> Robot:
    """Read the robot's file, or describe a Gymnasium environment, and apply the camera options."""
    if settings.robot.startswith(GYM_PREFIX):
        from qual_learner.sim.gym_world import open_gym

        robot, world = open_gym(settings.robot, np.random.default_rng(settings.seed))
        world.close()
    else:
        robot = load_robot(settings.robot)
    options = settings.camera_options
    if options and not settings.camera:
        raise InputError(f"{next(iter(options))} is an option of the camera, which is off.")
    if not settings.camera:
        return robot
    if robot.camera is None:
        raise InputError(f"{settings.robot} has no `camera` section; run it without the camera.")
    return replace(robot, camera=replace(robot.camera, **options))  # type: ignore[arg-type]
