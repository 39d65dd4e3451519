"""Exploring, steering and watching a sensor that follows its command."""

from functools import partial

import numpy as np
import pytest

from qual_learner.core.robot import Motor, Robot
from qual_learner.core.sensors import Sensor
from qual_learner.core.steps import Scene
from qual_learner.learners import Learners, fit_rules
from qual_learner.reaching import reach
from qual_learner.session import Session

JOINT = Robot(
    "joint", 0.05, {"pulse": Motor(bounds=(1000.0, 2000.0))}, {"angle": Sensor("reading")}
)


class Joint:
    """A hobby servo, mounted backwards, whose angle runs from 90 down to -90."""

    def __init__(self, sag=0.0, jammed=False):
        self.angle, self.tick, self.sag, self.share = 0.0, 0, sag, 0.0 if jammed else 0.25
        self.rng = np.random.default_rng(0)

    def observe(self):
        reading = self.angle + self.rng.normal(0, 0.1)
        return Scene(self.tick, self.tick * 0.05, readings={"angle": reading})

    def apply(self, motors):
        self.angle += self.share * (0.18 * (1500 - motors[0]) - self.sag - self.angle)
        self.tick += 1


@pytest.fixture(scope="module")
def model():
    return Session(JOINT, Joint(), learners=Learners(rules=partial(fit_rules, "active"))).run(2000)


def alarms(world, model):
    steps = []
    Session(JOINT, world, learners=Learners(), model=model).run(1500, steps.append)
    return {step.command.alarm for step in steps} - {""}


def test_it_follows_and_has_no_landmark(model):
    assert {(r.cause.direction, r.effect.direction) for r in model.rules.rules} == {
        (1, -1),
        (-1, 1),
    }
    assert not any(mark.is_learned for mark in model.rules.landmarks)


@pytest.mark.parametrize("sag", [0.0, 10.0])
@pytest.mark.parametrize("goal", ["39<angle<41", "angle<-70"])
def test_it_settles_at_a_goal_even_under_a_new_load(model, goal, sag):
    assert reach(JOINT, Joint(sag), model, goal, 150).reached


def test_a_goal_beyond_all_that_was_seen_is_refused(model):
    errand = reach(JOINT, Joint(), model, "angle>120")
    assert (errand.reached, errand.steps) == (False, 0)


def test_only_a_jammed_joint_raises_an_alarm(model):
    assert not alarms(Joint(), model)
    (alarm,) = alarms(Joint(jammed=True), model)
    assert alarm.startswith("Broken rule: angle")
