from functools import partial
from itertools import groupby

import numpy as np
import pytest

from qual_learner.bench.learning import spoiled, watch
from qual_learner.bench.reach.faults import FAULTS, BrokenWorld
from qual_learner.bench.truth.baby import shortfalls
from qual_learner.core.errors import InputError
from qual_learner.core.robot import Motor, Robot
from qual_learner.core.sensors import Sensor
from qual_learner.core.steps import Scene
from qual_learner.explore.explorer import Explorer
from qual_learner.learners import Learners, fit_rules, fit_tree
from qual_learner.reaching import reach
from qual_learner.session import Session
from qual_learner.sim.idle import IdleSensors
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

BABY = load_robot("baby")
RULES_ONLY = Learners(rules=partial(fit_rules, "active"))


def run(strategy, steps, learners, robot=BABY, model=None):
    seen = []
    world = build_world(robot, world_generator(0))
    model = Session(robot, world, strategy, 0, learners, model).run(steps, seen.append)
    return model, [step.command for step in seen]


@pytest.fixture(scope="module")
def learned():
    return run("active", None, RULES_ONLY)


def test_the_paper_babbles_in_batches_that_start_at_rest():
    _, commands = run("paper", 15_002, Learners())
    assert [row for row, command in enumerate(commands) if command.refit_rules] == [14_999]
    assert commands[0].motors == commands[15_000].motors == (0, 0)
    assert {len(list(held)) for _, held in groupby(c.motors for c in commands)} == set(range(1, 21))


def test_an_unknown_strategy_lists_the_robots_own():
    with pytest.raises(InputError, match="Choices: active, paper, babble"):
        Explorer(BABY.schema, "biased", np.random.default_rng(0))


def test_the_active_strategy_stops_once_the_baby_is_learned(learned):
    model, commands = learned
    assert shortfalls(model.rules, BABY) == []
    assert len(commands) < 20_000
    assert {"babbling,", "probing", "driving", "steering"} <= {
        command.intent.split()[0] for command in commands
    }
    assert all(abs(force) <= 500 for command in commands for force in command.motors)


def test_it_stops_where_there_is_nothing_to_learn():
    rng = world_generator(0)
    world = IdleSensors(build_world(BABY, rng), 3, rng, connected=False)
    assert len(watch(world.fitted_to(BABY), 0, None, world=world).trace) < 5000


def test_with_a_model_the_goals_strategy_rests(learned):
    _, commands = run("goals", 300, Learners(), model=learned[0])
    assert {(c.motors, c.refit_rules, c.finished) for c in commands} == {((0, 0), False, False)}


def test_a_healthy_robot_raises_no_alarm():
    robot = spoiled(BABY, position_noise=0.02, delay=2)
    model, _ = run("active", 5000, RULES_ONLY, robot)
    assert not any(c.alarm for c in run("active", 5000, Learners(), robot, model)[1])


@pytest.mark.parametrize(
    ("fault", "forces"),
    [("an axis reversed", {-1: 300, 1: -300}), ("a dead band grown wider", {-1: -400, 1: 400})],
)
def test_a_broken_rule_is_named_and_then_replaced(fault, forces):
    world, steps = BrokenWorld(build_world(BABY, world_generator(0))), []
    session = Session(BABY, world, "goals", 0, RULES_ONLY)
    session.run(12_000)
    world.breakage = FAULTS[fault][1]
    errand = session.explorer.pursue(
        "0.3<h_x<0.31" if world.observe().poses["hand"].x < 0 else "-0.31<h_x<-0.3"
    )
    rules = session.run(14_500, steps.append).rules
    assert errand.verdict.startswith("Broken rule: h_x")
    assert "when u_x is" in steps[100].command.alarm
    found = {
        rule.effect.direction: rules.landmark_by_id[rule.cause.above or rule.cause.below].value
        for rule in rules.rules
        if rule.cause.variable == "u_x" and rule.effect.direction
    }
    assert found == pytest.approx(forces, abs=10)
    assert any(rule.effect.variable == "b_y" for rule in rules.rules)


class TwoMotorSlide:
    """Two motors, each with a dead band, add up on one slide."""

    def __init__(self):
        self.place, self.tick = 0.0, 0

    def observe(self):
        return Scene(self.tick, self.tick * 0.05, readings={"slide": self.place})

    def apply(self, motors):
        pull = sum(np.sign(command) * max(abs(command) - 0.3, 0) for command in motors)
        self.place, self.tick = float(np.clip(self.place + pull / 10, -1, 1)), self.tick + 1


def test_two_motors_on_one_sensor_are_explored_and_used_without_alarm():
    motors = dict.fromkeys("ab", Motor(bounds=(-1.0, 1.0)))
    robot, seen = Robot("slide", 0.05, motors, {"slide": Sensor("reading")}), []
    model = Session(robot, TwoMotorSlide(), learners=RULES_ONLY).run(4000)
    assert any({"a", "b"} & set(rule.context) for rule in model.rules.rules)
    assert reach(robot, TwoMotorSlide(), model, "-0.7<slide<-0.6").reached
    Session(robot, TwoMotorSlide(), learners=Learners(), model=model).run(2000, seen.append)
    assert not any(step.command.alarm for step in seen)


def test_a_wheel_that_breaks_late_in_a_run_still_raises_an_alarm():
    robot, steps = load_robot("ball_arena"), []
    world = BrokenWorld(build_world(robot, world_generator(0)))
    session = Session(robot, world, learners=Learners(tree=partial(fit_tree, "active")))
    session.run(6000)
    world.breakage = FAULTS["a wheel reversed"][1]
    session.run(6300, steps.append)
    assert steps[-1].command.alarm.startswith("Broken rule")
