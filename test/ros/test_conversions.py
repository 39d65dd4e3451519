import math
from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("qual_learner.msg", reason="needs ROS 2 and the built package")

from rclpy.serialization import deserialize_message, serialize_message

from qual_learner import msg
from qual_learner.core.law import Estimate, Exclusion, Law, Stretch, Term
from qual_learner.core.model import Model
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Command, Observation, Pose, Scene, Step
from qual_learner.ros import topics
from qual_learner.ros.conversions import message_field
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

BALL = load_robot("ball")
NUMBERS = st.floats(allow_nan=False)
PAIRS = st.tuples(NUMBERS, NUMBERS)
TICKS = st.integers(0, 2**63)
WORDS = st.text(st.characters(codec="utf-8", exclude_characters="\0"))


def over_the_wire(topic, value, schema=BALL.schema):
    sent = serialize_message(topic.to_message(value, schema))
    return topic.from_message(deserialize_message(sent, topic.message_type))


def records_in(hint):
    if is_dataclass(hint):
        yield hint
    for inner in get_type_hints(hint).values() if is_dataclass(hint) else get_args(hint):
        yield from records_in(inner)


@pytest.mark.parametrize("kind", dict.fromkeys([*records_in(Model), *records_in(Step)]))
def test_a_message_has_the_fields_of_its_dataclass(kind):
    for_readers = {"names", "sentences"}
    in_message = getattr(msg, kind.__name__).get_fields_and_field_types().keys() - for_readers
    assert in_message == {message_field(field.name) for field in fields(kind)}


@given(
    st.builds(
        Step,
        st.builds(Observation, TICKS, NUMBERS, PAIRS, st.booleans()),
        st.builds(
            Command, TICKS, PAIRS, WORDS, WORDS, *[st.booleans()] * 4, WORDS, st.tuples(WORDS)
        ),
        PAIRS,
        TICKS,
        WORDS,
    )
)
def test_a_step_arrives_whole(step):
    assert over_the_wire(topics.STEP, step) == step


def test_a_scene_may_hold_whole_numbers_and_numpy_scalars():
    scene = Scene(np.int64(3), 1, {"ball": Pose(np.float32(0.5), 2)}, {"level": math.inf}, np.True_)
    assert over_the_wire(topics.SCENE, scene) == scene


def test_laws_arrive_whole():
    gain, stretch = Estimate("gain", np.float32(0.5), 0.25, 1), Stretch(np.int64(3), 9, 0.3, 0.9)
    term = Term((gain,), "L", factor="ba", together=("R",))
    law = Law((), "bd", "level", (term,), True, 0.1, 0.2, 0.3, 4, (stretch,), stretch)
    former = Law((Estimate("offset", 1, 0, 2),), "bd", "rate", (term, term))
    exclusion = Exclusion("effect", ("R", "ba"), 0.01)
    rules = RuleModel(laws=(law,), former_laws=(former,), exclusions=(exclusion,))
    model = Model(BALL.schema, rules)
    assert over_the_wire(topics.MODEL, model) == model


@pytest.mark.parametrize("name", ["baby", "ball_arena"])
def test_a_learned_model_arrives_whole_and_in_words(name):
    robot = load_robot(name)
    model = Session(robot, build_world(robot, world_generator(0))).run(1000)
    assert over_the_wire(topics.MODEL, model, robot.schema) == model
    topic, part = (topics.RULES, model.rules) if name == "baby" else (topics.TREE, model.tree)
    sentences = topic.to_message(part, robot.schema).sentences
    assert any(robot.schema.sensors[0].name in sentence for sentence in sentences)
