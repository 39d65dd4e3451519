from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from qual_learner.core.trace import Trace
from qual_learner.core.variables import Schema, Variable
from qual_learner.learners import Learners
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator


@pytest.fixture(scope="session")
def baby():
    return load_robot("baby")


@pytest.fixture(scope="session")
def babble(baby):
    @cache
    def trace(steps, seed=0, **imperfections):
        robot = replace(baby, world=replace(baby.world, **imperfections))
        world = build_world(robot, world_generator(seed))
        session = Session(robot, world, "paper", seed, Learners())
        session.run(steps)
        return session.trace

    return trace


@pytest.fixture(scope="session")
def log():
    """Make one unbroken trace at 20 Hz from named columns."""

    def trace(motors, sensors):
        values = np.column_stack([*motors.values(), *sensors.values()]).astype(float)
        schema = Schema(
            tuple(Variable(name, "motor") for name in motors),
            tuple(Variable(name, "sensor") for name in sensors),
        )
        rows = len(values)
        return Trace(
            schema, np.arange(rows) / 20, np.zeros(rows, int), np.zeros(rows, bool), values
        )

    return trace
