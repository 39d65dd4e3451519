from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from qual_learner.bench.ball import noisy_arena
from qual_learner.bench.truth.ball import score
from qual_learner.core.steps import Command, Observation, Step
from qual_learner.explore.discrete import actions_of
from qual_learner.explore.persistence import THRESHOLD, Persistence
from qual_learner.explore.surprise import Outcome
from qual_learner.learners import Learners, fit_tree
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

ARENA = load_robot("ball_arena")


class Rewired:
    def __init__(self, world, wiring):
        self.observe = world.observe
        self.apply = lambda motors: world.apply(wiring(motors))


def explore(robot, strategy="active", steps=None, wiring=tuple):
    world = Rewired(build_world(robot, world_generator(0)), wiring)
    session = Session(robot, world, strategy, 0, Learners(tree=partial(fit_tree, strategy)))
    commands = []
    return session.run(steps, lambda step: commands.append(step.command)).tree, commands


def test_only_a_robot_with_few_commands_has_actions():
    assert len(actions_of(ARENA.schema)) == 3
    assert len(actions_of(replace(ARENA.schema, actions=()))) == 4
    assert actions_of(load_robot("baby").schema) == ()


@pytest.mark.parametrize(("robot", "noisy"), [(ARENA, False), (noisy_arena(), True)])
def test_the_survey_says_what_it_tries_and_stops_once_it_has_learned(robot, noisy):
    model, commands = explore(robot)
    assert score(robot, model).passes(noisy)
    assert len(commands) < 8000
    assert {command.intent.split()[0] for command in commands} == {"holding", "heading", "trying"}
    assert np.mean([command.surprised for command in commands[-1000:]]) < 0.1


def test_the_survey_has_no_wired_in_direction():
    robot = load_robot("ball")
    model, _ = explore(robot, steps=2000, wiring=lambda motors: motors[::-1])
    root, *others = model.tree.nodes
    mirrored = replace(model.tree, nodes=(replace(root, children=root.children[::-1]), *others))
    assert score(robot, replace(model, tree=mirrored)).passes()


def test_a_robot_whose_actions_do_nothing_stops_with_no_claim_about_them():
    robot = replace(noisy_arena(), guard=None)
    model, commands = explore(robot, wiring=lambda _: (0, 0))
    assert len(model.tree.nodes) == 1
    assert len(commands) < 4000


def test_the_papers_loop_starts_at_random_and_refits_when_surprised():
    model, commands = explore(ARENA, "paper", 2500)
    strategies = [command.intent.split(":")[0] for command in commands]
    assert strategies[:12] == ["random"] * 10 + ["uniform", "persistent"]
    assert commands[9].refit_tree
    assert sum(command.surprised and command.refit_tree for command in commands) > 1
    assert len(model.tree.nodes) > 3


def test_persistence_gives_way_to_the_least_used_action_once_a_class_is_common():
    strategy, taken = Persistence([(0.0,), (1.0,), (2.0,)], np.random.default_rng(0)), []
    for tick in range(THRESHOLD + 100):
        motors = strategy.decide().motors
        step = Step(Observation(tick, 0.0, ()), Command(tick, motors), motors, 0)
        strategy.record(step, Outcome("+-0"[int(motors[0])], "?"))
        taken.append(motors)
    assert len(set(taken[10:THRESHOLD])) == 1
    assert THRESHOLD < max(Counter(taken).values()) < THRESHOLD + 10
