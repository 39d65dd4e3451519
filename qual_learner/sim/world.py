"""What every simulated world offers, and the built-in ones by their robot file."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Scene
from qual_learner.sim.floor import FloorWorld
from qual_learner.sim.imperfect import ImperfectWorld
from qual_learner.sim.tray import TrayWorld


class World(Protocol):
    def observe(self) -> Scene:
        """Look at the world, once for each tick."""

    def apply(self, motors: Sequence[float]) -> None:
        """Hold a command for one step."""


def build_world(robot: Robot, rng: np.random.Generator) -> World:
    """Build the world that the robot's file describes."""
    settings = robot.world
    if settings is None:
        raise InputError(
            f"{robot.name} has no `world` section, so it can't be simulated. "
            "A physical robot is driven through hardware.launch.py."
        )
    world: World
    if settings.tray:
        world = TrayWorld(robot, settings.tray, rng)
    elif settings.floor:
        world = FloorWorld(robot, settings.floor, rng)
    if settings.position_noise or settings.heading_noise or settings.delay or settings.lost_frames:
        return ImperfectWorld(world, settings, rng)
    return world
