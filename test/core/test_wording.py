import math
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.rule_model import (
    Condition,
    ContextRow,
    Doubt,
    DoubtKind,
    Landmark,
    Relation,
    Rule,
    RuleModel,
    Sensing,
)
from qual_learner.core.variables import Schema, Variable
from qual_learner.core.wording import Wording, percent

SCHEMA = Schema(
    (Variable("u", "motor", "N", (-500, 500)),),
    (
        Variable("x", "sensor", "m"),
        Variable("y", "sensor"),
        Variable("a", "sensor", period=math.tau),
    ),
)
PLACES = {"L1": ("u", 300.2), "L2": ("x", -2), "L3": ("x", 2), "L4": ("y", 1)}
WORDS = Wording(
    SCHEMA,
    RuleModel(
        tuple(Landmark(key, name, value, value) for key, (name, value) in PLACES.items()),
        sensing=(Sensing("x", (-3, 3)),),
    ),
)
X = (
    Condition("x", below="L2"),
    Condition("x", at="L2"),
    Condition("x", above="L2", below="L3"),
    Condition("x", at="L3"),
    Condition("x", above="L3"),
)
Y = (Condition("y", below="L4"), Condition("y", above="L4"))


def rule_with(cells, holding):
    table = tuple(ContextRow(cell, 99 if i in holding else 1, 100) for i, cell in enumerate(cells))
    cause, effect = Condition("u", above="L1"), Condition("x", 1)
    return Rule("causal", cause, effect, ("x",), 0.99, 412, 0.05, table=table)


def test_a_rule_is_a_sentence_with_its_exception_and_its_evidence():
    rule = rule_with([(cell,) for cell in X[1:4]], holding={0, 1})
    assert WORDS.sentence(rule) == (
        "x rises when u is above 300 N, unless x is at 2.00 m: 99% of 412 times, after 0.05 s."
    )


@pytest.mark.parametrize(
    ("holding", "expected"),
    [
        ({0, 1, 2, 3, 4}, ""),
        ({1}, "provided x is at -2.00 m"),
        ({0, 1, 2}, "provided x is below 2.00 m"),
        ({0, 1, 2, 3}, "unless x is above 2.00 m"),
        ({1, 3}, "provided x is at -2.00 m or at 2.00 m"),
    ],
)
def test_neighbouring_values_of_a_context_are_joined(holding, expected):
    assert WORDS.context(rule_with([(cell,) for cell in X], holding)) == expected


def test_a_context_of_two_variables_claims_no_combination_that_failed():
    cells = [(x, y) for x in X[1:4:2] for y in Y]
    assert WORDS.context(rule_with(cells, {0})) == "provided x is at -2.00 m and y is below 1"
    assert WORDS.context(rule_with(cells, {0, 3})) == (
        "provided x is at -2.00 m and y is below 1, or x is at 2.00 m and y is above 1"
    )


def test_a_contact_names_both_of_its_conditions():
    cells = [(x, y) for x in X[2:] for y in Y if (x, y) != (X[3], Y[1])]
    assert WORDS.context(rule_with(cells, {2})) == "provided x is at 2.00 m and y is below 1"


def test_a_relation_is_an_equation():
    assert WORDS.relation(Relation("x", ("y", "a"), (0.999, -2.5), 1e-9)) == "x = y - 2.5 a"


@pytest.mark.parametrize("kind", get_args(DoubtKind))
def test_every_doubt_has_a_reason_and_an_experiment(kind):
    doubt = Doubt(kind, ("pwm", "speed"))
    assert "pwm" in WORDS.doubt(doubt)
    assert "speed" in WORDS.doubt(doubt)
    assert WORDS.experiment(doubt).split()[0] in ("step", "move", "switch", "add", "repeat", "ramp")


def test_angles_are_in_degrees():
    assert WORDS.quantity("a", -math.pi / 2) == "-90°"


def test_a_share_is_never_rounded_up_to_certainty():
    assert [percent(share) for share in (0.5, 0.998, 1.0)] == ["50%", "99%", "100%"]


@given(st.floats(-1e6, 1e6), st.floats(1e-4, 1e6), st.floats(0, 1))
def test_a_number_is_right_to_a_small_share_of_its_span(low, width, share):
    words = Wording(SCHEMA, RuleModel(sensing=(Sensing("y", (low, low + width)),)))
    value = low + share * width
    assert abs(float(words.number("y", value)) - value) <= width / 300
