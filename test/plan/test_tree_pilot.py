from functools import partial

import pytest

from qual_learner.bench.ball import noisy_arena
from qual_learner.control.driver import Driver
from qual_learner.core.steps import Command, Observation
from qual_learner.core.tree_model import TreeModel
from qual_learner.learners import Learners, fit_tree
from qual_learner.perception.variables import perceive
from qual_learner.plan.goal import NoWay, parse_goal
from qual_learner.plan.tree_pilot import TreePilot
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.worlds import world_generator

ROBOT = noisy_arena()
FACE_THE_BALL = parse_goal("bd<0.35 and -0.3<ba<0.3", ROBOT.schema)


@pytest.fixture(scope="module")
def model():
    learners = Learners(tree=partial(fit_tree, "active"))
    return Session(ROBOT, build_world(ROBOT, world_generator(0)), learners=learners).run(3000).tree


@pytest.mark.parametrize("seed", range(1, 6))
def test_the_robot_faces_the_ball_and_comes_close_through_noise(model, seed):
    world, driver = build_world(ROBOT, world_generator(seed)), Driver(ROBOT)
    pilot = TreePilot(ROBOT.schema, model, FACE_THE_BALL)
    for tick in range(1200):
        seen = perceive(ROBOT, scene := world.observe())
        if FACE_THE_BALL.holds(ROBOT.schema, seen.sensors):
            return
        step = driver.drive(scene, seen, Command(tick, pilot.decide(seen).motors))
        world.apply(step.motors)
        pilot.record(step)
    pytest.fail("the goal was not reached")


def test_the_plan_is_told_in_the_trees_words(model):
    plan = TreePilot(ROBOT.schema, model, FACE_THE_BALL).explain(Observation(0, 0.0, (1.4, 0.7)))
    assert plan[0].startswith("hold L = 4, R = 5 while ")
    assert plan[0].endswith("bd and ba fall")


def test_what_is_missing_is_named(model):
    with pytest.raises(NoWay, match="any action"):
        TreePilot(ROBOT.schema, TreeModel(), FACE_THE_BALL)
    pilot = TreePilot(ROBOT.schema, model, parse_goal("ba>4", ROBOT.schema))
    with pytest.raises(NoWay, match="ba is an angle"):
        pilot.decide(Observation(0, 0.0, (1.0, 0.0)))
