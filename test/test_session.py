from dataclasses import replace

import numpy as np

from qual_learner.core.model import Model
from qual_learner.core.rule_model import RuleModel
from qual_learner.learners import Learners
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

BABY = load_robot("baby")


def count_rows(trace, _):
    return RuleModel(steps=len(trace))


def session(seed=0, rules=count_rows, **more):
    world = build_world(BABY, world_generator(seed))
    return Session(BABY, world, "babble", seed, Learners(rules), **more)


def values_of(seed):
    played = session(seed)
    played.run(300)
    return played.trace.values


def test_a_seed_repeats_and_another_differs():
    assert np.array_equal(values_of(1), values_of(1), equal_nan=True)
    assert not np.array_equal(values_of(1), values_of(2), equal_nan=True)


def test_it_fits_when_asked_and_once_more_at_the_end():
    steps, fits = [], []
    model = session().run(1111, steps.append, lambda model: fits.append(model.rules.steps))
    asked = [row for row, step in enumerate(steps, 1) if step.command.refit_rules]
    assert len(steps) == 1111
    assert asked
    assert fits == [*asked, 1111] == [point.step for point in model.curve]


def test_a_resumed_session_starts_a_new_segment():
    first = session()
    model = first.run(100)
    second = session(model=model, earlier=first.trace)
    second.run(150)
    assert np.array_equal(second.trace.values[:100], first.trace.values, equal_nan=True)
    assert len(second.trace) == 150
    assert not second.trace.links[99]


def test_a_model_of_another_trace_is_not_carried_on_by_the_learner():
    previous = []

    def learner(trace, model):
        previous.append(model)
        return count_rows(trace, model)

    loaded = replace(Model(BABY.schema), rules=RuleModel(steps=10))
    session(rules=learner, model=loaded).run(10)
    assert previous == [RuleModel()]
