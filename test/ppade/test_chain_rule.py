import numpy as np
import pytest

from qual_learner.ppade.chain_rule import (
    command_attributes,
    derivative,
    path_signs,
    proportionality,
)
from qual_learner.signals.slopes import slopes

INF = np.inf
# Table 2 of Žabkar, Bratko & Mohan (2008): x, y, ẋ, ẏ, ċ/ẋ, ċ/ẏ and ẏ/ẋ.
TABLE_2 = np.array([
    [0.039, 0.868, 2.30, -1.03, 4.34, -9.64, -0.44],
    [0.269, 0.765, 2.80, -0.57, 3.56, -17.38, -0.20],
    [0.550, 0.707, 2.98, 0, 3.35, INF, 0],
    [0.849, 0.707, 2.80, 0.57, 3.56, 17.38, 0.20],
    [1.130, 0.765, 2.30, 1.03, 4.34, 9.64, 0.44],
    [1.360, 0.868, 1.54, 1.28, 6.47, 7.76, 0.83],
    [1.514, 0.997, 0.63, 1.26, 15.68, 7.87, 1.99],
    [1.578, 1.124, -0.28, 0.96, -34.79, 10.34, -3.36],
    [1.549, 1.221, -1.10, 0.41, -9.06, 24.30, -0.37],
    [1.439, 1.262, -1.70, -0.31, -5.87, -31.41, 0.18],
    [1.269, 1.230, -2.01, -1.11, -4.96, -8.97, 0.55],
    [1.068, 1.118, -2.00, -1.85, -4.97, -5.40, 0.92],
    [0.867, 0.933, -1.71, -2.41, -5.83, -4.14, 1.40],
    [0.695, 0.692, -1.19, -2.69, -8.34, -3.70, 2.25],
    [0.576, 0.422, -0.56, -2.65, -17.78, -3.76, 4.71],
    [0.519, 0.157, -0.56, -2.65, -17.78, -3.76, 4.71],
])  # fmt: skip


def test_table_2_of_the_paper():
    rows, stretches = np.arange(16), np.array([0] * 15 + [-1])
    dx, dy, dc = (
        slopes(rows / 10 - 0.25, values, stretches, rows).rate
        for values in (TABLE_2[:, 0], TABLE_2[:, 1], rows + 1.0)
    )
    found = np.column_stack((dx, dy, derivative(dc, dx), derivative(dc, dy), derivative(dy, dx)))
    assert dc == pytest.approx(10)
    np.testing.assert_allclose(found, TABLE_2[:, 2:], rtol=0.02, atol=0.015)  # inputs are rounded
    signs = ["".join("0+-"[int(sign)] for sign in proportionality(dc, by)) for by in (dx, dy)]
    assert signs == ["+++++++---------", "--0++++++-------"]


def test_a_ratio_is_constructed_only_over_a_motor_that_stays_positive():
    columns = {"a": np.array([4.0, 5.0]), "b": np.array([-1.0, 1.0]), "c": np.array([0.0, 2.0])}
    names = [attribute.name for attribute in command_attributes("abc", columns)]
    assert names == ["b/a", "c/a", "a", "b", "c"]


def test_signs_are_taken_with_respect_to_each_motors_path():
    commands = np.array([[4.0, -1.0, 1.0], [5.0, -2.0, -1.0]])
    assert path_signs("-0?", commands) == "-+?" + "00?" + "???"
