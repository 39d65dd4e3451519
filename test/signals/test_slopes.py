import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.angles import wrap
from qual_learner.signals.slopes import slopes

METHODS = "differences", "linear", "lwr", "loess"


def fit(times, values, method, window=10, period=None, stretches=None):
    if stretches is None:
        stretches = np.append(np.zeros(len(times) - 1, dtype=int), -1)
    return slopes(times, values, stretches, np.arange(len(times)), method, window, period)


@given(st.sampled_from(METHODS), st.floats(-20, 20), st.integers(0, 99))
def test_a_steady_turn_is_found_at_irregular_times_and_across_the_wrap(method, rate, seed):
    times = np.random.default_rng(seed).uniform(0.01, 0.1, 40).cumsum()
    found = fit(times, wrap(1 + rate * times), method, period=2 * np.pi)
    assert found.rate == pytest.approx(rate, abs=1e-8)


@pytest.mark.parametrize(("method", "spread"), [("linear", 0.0), ("lwr", 2.0)])
def test_regressions_agree_with_polyfit(method, spread):
    rng = np.random.default_rng(0)
    times, values = rng.uniform(0.5, 1, 30).cumsum(), rng.normal(size=30)
    weights = np.exp(-spread * ((np.arange(-4, 6) - 0.5) / 5) ** 2)
    line = np.polyfit(times[11:21], values[11:21], 1, w=np.sqrt(weights))
    found = fit(times, values, method, window=5)
    assert (found.rate[15], found.level[15]) == pytest.approx(
        (line[0], np.polyval(line, times[15]))
    )


def test_the_standard_error_is_the_scatter_of_the_slopes():
    times = np.arange(20_000.0)
    found = fit(times, np.random.default_rng(0).normal(size=len(times)), "lwr")
    assert np.std(found.rate / found.error) == pytest.approx(1, abs=0.05)


def test_loess_ignores_an_outlier_that_sways_a_plain_regression():
    times = np.arange(40.0)
    values = times + np.random.default_rng(0).normal(0, 0.01, 40)
    values[25] += 30
    assert fit(times, values, "loess").rate[20] == pytest.approx(1, abs=0.01)
    assert fit(times, values, "linear").rate[20] > 1.1


def test_windows_stop_at_a_new_stretch_and_skip_what_was_unobserved():
    times = np.arange(11.0)
    values = np.abs(times - 5)
    values[2] = np.nan
    found = fit(times, values, "linear", stretches=np.array([0] * 5 + [1] * 5 + [-1]))
    assert found.rate == pytest.approx([-1, -1, np.nan, -1, -1] + [1] * 6, nan_ok=True)
