import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.quantities import UNKNOWN, QuantitySpace
from qual_learner.core.rule_model import Landmark

SPACE = QuantitySpace(
    "x",
    (
        Landmark("L1", "x", -2.0, -2.0, "lower_stop"),
        Landmark("L2", "x", 0.0, 0.0, "given"),
        Landmark("L3", "x", 1.0, 1.2),
    ),
    blur=0.01,
)


def test_values_are_landmarks_and_intervals_in_turn():
    readings = np.array([-2.5, -1.98, -1.9, 0.0, 1.0, 1.1, 1.2, np.nan])
    assert SPACE.encode(readings).tolist() == [1, 1, 2, 3, 4, 5, 6, UNKNOWN]


@given(st.floats(-3, 3))
def test_a_reading_meets_exactly_the_condition_that_names_its_value(reading):
    readings = np.array([reading])
    met = [code for code in range(len(SPACE)) if SPACE.holds(SPACE.condition(code), readings)[0]]
    assert met == SPACE.encode(readings).tolist()
