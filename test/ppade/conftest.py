import numpy as np
import pytest

from qual_learner.core.trace import Trace
from qual_learner.core.variables import Schema, Variable
from qual_learner.learners import Learners
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.worlds import world_generator


@pytest.fixture(scope="session")
def record():
    """A robot's trace under a blind strategy."""

    def record(robot, strategy, steps, seed=0):
        session = Session(
            robot, build_world(robot, world_generator(seed)), strategy, seed, Learners()
        )
        session.run(steps)
        return session.trace

    return record


@pytest.fixture(scope="session")
def table():
    """A trace of one motor, u, and the named sensors."""

    def table(u, **sensors):
        schema = Schema((Variable("u", "motor"),), tuple(Variable(n, "sensor") for n in sensors))
        zeros = np.zeros(len(u), dtype=np.int64)
        values = np.column_stack((u, *sensors.values())).astype(float)
        return Trace(schema, np.arange(len(u)) / 20, zeros, zeros > 0, values)

    return table
