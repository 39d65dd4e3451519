import numpy as np
import pytest

from qual_learner.core.trace import Trace
from qual_learner.core.variables import Schema, Variable
from qual_learner.ppade.response import find_response

SCHEMA = Schema((Variable("u", "motor"),), (Variable("x", "sensor"), Variable("idle", "sensor")))


def cart(lag, noise, gain=1.0, rows=3000):
    rng = np.random.default_rng(lag)
    commands = np.repeat(rng.choice([-1.0, 0.0, 1.0], rows), rng.integers(5, 30, rows))[:rows]
    position = gain * np.concatenate((np.zeros(lag + 1), commands)).cumsum()[:rows]
    sensors = position + rng.normal(0, noise, rows), rng.normal(size=rows).cumsum()
    zeros = np.zeros(rows, dtype=int)
    return Trace(
        SCHEMA, np.arange(rows) / 20, zeros, zeros > 0, np.column_stack((commands, *sensors))
    )


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("lag", [0, 3, 17])
def test_the_lag_and_the_sensor_that_answers_are_found(lag, noise):
    response = find_response(cart(lag, noise))
    assert response.lag == lag
    assert response.scores[0] > 2 * response.scores[1]


def test_a_disconnected_motor_has_no_lag():
    assert find_response(cart(5, noise=1, gain=0)).lag == 0
