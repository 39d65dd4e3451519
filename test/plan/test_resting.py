from dataclasses import replace

import numpy as np

from qual_learner.bench.learning import watch
from qual_learner.core.model import Model
from qual_learner.core.robot import Motor
from qual_learner.plan.errand import resting
from qual_learner.reaching import reach
from qual_learner.sim.random_world import Axis, RandomWorld, random_world

VALVE = Axis("m0", "s0", (0, 100), (40, 65), 1, False, (200, 900), 30, 0, 0, 0, None)


def lift():
    return RandomWorld([VALVE], np.random.default_rng(0))


def test_a_valve_rests_in_its_dead_band_and_not_at_zero():
    robot = random_world(0)[0]
    robot = replace(
        robot, motors={"m0": Motor(bounds=VALVE.bounds)}, variables={"s0": robot.variables["s0"]}
    )
    model = Model(robot.schema, watch(robot, 0, 1500, world=lift()).models[-1])
    assert 40 < resting(model)[0] < 65

    world = lift()
    assert reach(robot, world, model, "800<s0<805").reached
    assert 800 < world.values["s0"] < 805
