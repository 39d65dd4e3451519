import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.errors import InputError
from qual_learner.core.variables import Schema, Variable
from qual_learner.plan.goal import parse_goal

SCHEMA = Schema((Variable("u", "motor"),), (Variable("x", "sensor"), Variable("/a/y", "sensor")))


@pytest.mark.parametrize(
    "text", ["x>1 and x<2", "1<x<2", " 2 > x  AND  1 < X ", "x>0 and x>1e0 && x<+2"]
)
def test_ways_of_writing_one_range(text):
    assert parse_goal(text, SCHEMA).ranges == {"x": (1, 2)}


def test_only_an_inclusive_bound_holds_at_the_bound():
    assert parse_goal("/a/y >= −1", SCHEMA).holds(SCHEMA, (0, -1))
    assert not parse_goal("/a/y > -1", SCHEMA).holds(SCHEMA, (0, -1))


def test_an_unobserved_sensor_meets_no_goal():
    assert not parse_goal("x<1", SCHEMA).holds(SCHEMA, (math.nan, 0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a comparison"),
        ("x=1", "not a comparison"),
        ("x>1 or x<0", "expected a number"),
        ("x>nan", "expected a number"),
        ("u>1", "u is a motor"),
        ("z>1", "no sensor 'z'"),
        ("x>2 and x<1", "can't be both"),
        ("x>1 and " * 1000, "at most"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_goal_says_what_is_wrong(text, message):
    with pytest.raises(InputError, match=message):
        parse_goal(text, SCHEMA)


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(-1e300, 1e300))
def test_a_goal_holds_just_when_its_comparison_does(bound, value):
    assert parse_goal(f"x>{bound}", SCHEMA).holds(SCHEMA, (value, 0)) == (value > bound)
