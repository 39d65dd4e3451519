"""Machines that the random ones of the benchmark do not cover."""

import numpy as np
import pandas as pd
import pytest

import qual_learner


def learn(frame):
    return qual_learner.learn(frame, "u", learner="rules").rules


def held_commands(rng, rows, low=-4, high=4):
    return np.repeat(rng.uniform(low, high, rows), rng.integers(15, 45, rows))[:rows]


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_a_heavy_cart_that_seldom_rests_has_friction_and_nothing_else(seed):
    rng = np.random.default_rng(seed)
    force, position, speed, readings = held_commands(rng, 1500), 0.0, 0.0, []
    for push in force:
        readings.append(position + rng.normal(0, 0.001))
        for _ in range(20):
            free = speed + 0.001 * (push - speed) / 2
            speed = np.sign(free) * max(abs(free) - 0.001 * 0.8 / 2, 0)
            position += 0.001 * speed
    law = learn(pd.DataFrame({"time": np.arange(1500) * 0.02, "u": force, "x": readings})).law_of(
        "x"
    )
    term = law.terms[0]
    assert {each.name for each in law.estimates} == {"time_constant", "friction"}
    assert {each.name for each in term.estimates} == {
        "gain",
        "delay",
        "centre",
        "band_low",
        "band_high",
    }
    found = law.value("time_constant"), *map(term.value, ("gain", "band_low", "band_high"))
    assert found == pytest.approx((2, 1, -0.8, 0.8), rel=0.1)


def test_a_servo_that_goes_limp_keeps_its_law_and_the_stretch_is_named():
    rows = np.arange(1200)
    target = np.sin(rows / 40) + 0.5 * np.sin(rows / 17)
    is_limp = (rows >= 500) & (rows < 850)
    target[is_limp] = -1.4
    position = np.where(is_limp, 0.2, np.r_[0, 0, target[:-2]])
    position += np.random.default_rng(0).normal(0, 0.002, len(rows))
    law = learn(pd.DataFrame({"time": rows * 0.02, "u": target, "x": position})).law_of("x")
    assert (law.form, law.terms[0].value("gain")) == ("level", pytest.approx(1, abs=0.02))
    assert not [
        each for each in law.terms[0].estimates if each.name.startswith(("band", "ignored"))
    ]
    assert any(500 <= (stretch.first + stretch.last) / 2 < 850 for stretch in law.unexplained)


@pytest.mark.parametrize("seed", range(3))
def test_short_random_walks_get_no_law(seed):
    rng = np.random.default_rng(seed)
    walks = {f"z{i}": rng.normal(size=250).cumsum() for i in range(8)}
    assert not learn(pd.DataFrame({"u": held_commands(rng, 250), **walks})).laws
