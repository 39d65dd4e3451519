import numpy as np
import pytest

from qual_learner.core.trace import Trace
from qual_learner.core.variables import Schema, Variable
from qual_learner.signals.readings import bridged, clean_readings

SCHEMA = Schema((Variable("u", "motor"),), (Variable("x", "sensor"),))
HELD = np.repeat(np.random.default_rng(0).uniform(-1, 1, 50), 20)


def cleaned(x, overridden=()):
    rows = np.arange(len(x))
    values = np.column_stack((HELD[: len(x)], x))
    return clean_readings(
        Trace(SCHEMA, rows / 20, rows * 0, np.isin(rows, overridden), values), "x"
    )


def test_overridden_and_infinite_rows_are_no_readings():
    np.testing.assert_array_equal(cleaned([1, np.inf, 3, 4], [2]), [1, np.nan, np.nan, 4])


@pytest.mark.parametrize(
    "sensed", [HELD.cumsum(), HELD + np.random.default_rng(1).normal(0, 0.1, len(HELD))]
)
def test_a_slow_sensors_repeats_are_no_readings(sensed):
    fresh = np.isfinite(cleaned(np.repeat(sensed[::5], 5)))
    np.testing.assert_array_equal(fresh[5:-5], np.arange(5, 995) % 5 == 0)


@pytest.mark.parametrize("sensed", [2 * HELD, np.arange(1000) // 5])
def test_a_held_speed_and_a_slowly_ticking_encoder_are_fresh(sensed):
    np.testing.assert_array_equal(cleaned(sensed), sensed)


def test_only_short_gaps_within_a_run_are_bridged():
    truth = np.arange(60.0)
    values = np.where(np.isin(truth, [0, 5, 6, 20, *range(30, 40)]), np.nan, truth)
    expected = np.where(np.isin(truth, [5, 6]), truth, values)
    np.testing.assert_allclose(bridged(values, (truth > 20).astype(int)), expected)
