import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.angles import wrap
from qual_learner.core.noise import noise_level

TIME = np.arange(4000)
LINKS = np.ones(4000, dtype=bool)


@given(sigma=st.floats(1e-3, 1.0), seed=st.integers(0, 100))
def test_noise_is_told_from_motion(sigma, seed):
    readings = np.sin(TIME / 100) + np.random.default_rng(seed).normal(0, sigma, 4000)
    assert noise_level(readings, LINKS) == pytest.approx(sigma, rel=0.2)


def test_an_angle_may_wrap():
    readings = wrap(TIME / 10 + np.random.default_rng(0).normal(0, 0.02, 4000))
    assert noise_level(readings, LINKS, 2 * np.pi) == pytest.approx(0.02, rel=0.2)


def test_smooth_stepped_and_jerky_signals_have_none():
    draws = np.random.default_rng(0).uniform(-1, 1, 4000)
    for signal in (np.sin(TIME / 30), np.repeat(draws, 10)[:4000], draws.cumsum()):
        assert noise_level(signal, LINKS) == 0


def test_an_encoder_has_the_noise_of_its_rounding():
    assert 0.25 < noise_level(np.floor(100 * np.sin(TIME / 300)), LINKS) < 0.5
