"""The rules and landmarks that stated laws give, on logs that are simulated from those laws."""

from dataclasses import replace

import numpy as np
import pytest

from qual_learner.core.law import Estimate, Law, Stretch, Term
from qual_learner.core.shares import wilson_interval
from qual_learner.laws.simulation import simulate_laws
from qual_learner.rules.learner import rules_from_laws

ROWS, STEP = 3000, 0.05
BAND = {"band_low": -0.2, "band_high": 0.3}


def estimates(values):
    ranged = {name: v if isinstance(v, tuple) else (v, v - 0.002, v + 0.001) for name, v in values}
    return tuple(Estimate(name, *triple) for name, triple in ranged.items())


def term(source="u", factor="", **values):
    return Term(estimates(({"gain": 1.0, "delay": 0.1} | values).items()), source, factor)


def law(form, *terms, sensor="x", unsigned=False, **values):
    return Law(estimates(values.items()), sensor, form, terms, unsigned)


def steps(low=-1.0, high=1.0, seed=0, hold=30):
    return np.repeat(np.random.default_rng(seed).uniform(low, high, ROWS // hold), hold)


@pytest.fixture
def read(log):
    def model(laws, noise=0.002, **motors):
        motors = motors or {"u": steps()}
        start = {
            each.sensor: np.r_[each.value("offset"), np.full(ROWS - 1, np.nan)] for each in laws
        }
        readings = simulate_laws(laws, log(motors, start), {}, STEP)
        rng = np.random.default_rng(1)
        sensors = {name: x + rng.normal(0, noise, ROWS) for name, x in readings.items()}
        return rules_from_laws(log(motors, sensors), laws)

    return model


def shapes(model, sensor="x"):
    """Each motor rule as the cause's side, the effect's direction, and whether that is a level."""
    return {
        (rule.cause.side, rule.effect.direction, rule.effect.level)
        for rule in motions(model, sensor)
    }


def motions(model, sensor="x"):
    return [r for r in model.rules if r.effect.variable == sensor and r.effect.direction]


def learned(model, name):
    return [mark.value for mark in model.landmarks_of(name) if mark.is_learned]


def test_a_slow_speed_has_its_band_and_its_inertia_is_no_failure(read):
    model = read([law("level", term(gain=2.0, **BAND), offset=5.0, time_constant=0.5)])
    assert learned(model, "u") == pytest.approx([-0.2, 0.3])
    assert all(mark.evidence for mark in model.landmarks if mark.is_learned)
    assert shapes(model) == {(-1, -1, True), (1, 1, True)}
    assert [rule.effect.direction for rule in model.rules] == [-1, 1, 0]
    assert all(rule.reliability > 0.95 and rule.delay == pytest.approx(0.1) for rule in model.rules)
    assert [rule.gain for rule in motions(model)] == pytest.approx([2, 2])


def test_a_count_is_of_separate_occasions(read):
    command = np.tile(np.repeat([1.0, -1.0], 500), 3)
    for rule in motions(read([law("level", term(**BAND))], u=command)):
        assert rule.count == 3
        assert rule.interval == wilson_interval(rule.reliability, 3)


def test_a_long_occasion_counts_no_more_than_a_short_one(log):
    command = np.repeat([1.0, 0.0, 1.0, 0.0], [2500, 200, 100, 200])
    speed = np.roll(0.7 * command, 2) * (np.arange(ROWS) < 2600)
    model = rules_from_laws(log({"u": command}, {"x": speed}), [law("level", term(**BAND))])
    assert [(rule.reliability, rule.count) for rule in motions(model)] == [(0.5, 2)]


def test_a_servo_within_its_slack_is_no_failure(read):
    wander = np.interp(np.arange(ROWS), np.arange(0, ROWS, 30), steps()[::30])
    model = read([law("level", term(centre=0.0), time_constant=0.05, slack=0.2)], 1e-4, u=wander)
    assert [rule.reliability > 0.95 for rule in motions(model)] == [True, True]


def test_saturation_holds_a_follower_back_but_is_no_end_stop(read):
    model = read([law("level", term(centre=0.0), time_constant=0.2, drive_max=0.5)], noise=0)
    assert [mark.kind for mark in model.landmarks_of("x")] == ["threshold"]
    assert [rule.context for rule in motions(model)] == [(), ("x",)]


def test_a_servo_follows_and_its_speed_shows_which_way(read):
    servo = law("level", term(centre=0.1, gain=-3.0), time_constant=0.15, upper_stop=2.0)
    model = read([servo, law("derivative", term("x", delay=0.0), sensor="v")])
    assert shapes(model) == {(-1, 1, False), (1, -1, False)}
    assert shapes(model, "v") == {(-1, 1, True), (1, -1, True)}
    assert all(r.cause.direction and r.reliability > 0.85 for r in motions(model))
    assert [rule.delay for rule in motions(model, "v")] == pytest.approx([0.1, 0.1])
    assert learned(model, "u") == []
    assert [mark.kind for mark in model.landmarks_of("x")] == ["upper_stop"]


def test_a_function_of_a_joint_has_a_rule_only_if_it_never_turns_round(read):
    def tip(sensor, sine, cosine):
        wave = term("x", gain=0.0, delay=0.0, centre=0.0, turn=1.0, sine=sine, cosine=cosine)
        return law("copy", wave, sensor=sensor)

    joint = law("level", term(centre=0.0), time_constant=0.15)
    model = read([joint, tip("y", -2.0, 0.0), tip("z", 0.0, 2.0)], noise=1e-4)
    assert shapes(model, "y") == {(-1, 1, False), (1, -1, False)}
    assert shapes(model, "z") == set()
    assert model.doubts == ()


def test_a_position_fails_only_at_its_stops_and_so_do_its_copy_and_its_rate(read):
    body = law("rate", term(**BAND), time_constant=0.2, lower_stop=-0.5, upper_stop=0.5)
    copy = law("copy", term("x", gain=-2.0, delay=0.0), sensor="y", offset=7.0)
    model = read([body, copy, law("derivative", term("y", delay=0.0), sensor="v")], noise=1e-4)
    assert shapes(model) == {(-1, -1, False), (1, 1, False)}
    assert shapes(model, "y") == {(-1, 1, False), (1, -1, False)}
    assert shapes(model, "v") == {(-1, 1, True), (1, -1, True)}
    for rule in (rule for name in "xyv" for rule in motions(model, name)):
        assert rule.context == ("x",)
        assert rule.reliability > 0.95
    assert len([rule for rule in model.rules if rule.cause.variable == "x"]) == 2
    assert model.strata == (("u",), ("x", "y", "v"))


@pytest.mark.parametrize(("neutral", "marks"), [(0.3, [0.3]), (0.01, []), ((0.1, -0.05, 0.2), [])])
def test_a_neutral_is_a_landmark_if_it_is_clear_of_zero(read, neutral, marks):
    assert learned(read([law("rate", term(neutral=neutral))]), "u") == pytest.approx(marks)


def test_a_neutral_is_no_landmark_with_a_second_motor_or_a_load(read):
    pair = law("rate", term(neutral=0.3), term("w", neutral=-0.2, gain=-0.2))
    model = read([pair], u=steps(), w=steps(seed=1))
    assert learned(model, "u") == learned(model, "w") == []
    signs = {(r.cause.variable, r.cause.side * r.effect.direction) for r in motions(model)}
    assert signs == {("u", 1), ("w", -1)}
    model = read([law("acceleration", term(neutral=0.3), gravity_sine=9.0, wavenumber=1.0)])
    assert learned(model, "u") == []
    assert shapes(model) == {(-1, -1, False), (1, 1, False)}


def test_two_sensors_share_an_edge_only_if_their_ranges_agree(read):
    other = law("level", term(band_low=(-0.21, -0.25, -0.17), band_high=0.33), sensor="y")
    model = read([law("level", term(**BAND)), other])
    assert learned(model, "u") == pytest.approx([-0.2, 0.3, 0.33])


def test_only_a_side_that_was_tried_has_a_rule(read):
    model = read([law("rate", term(neutral=0.0))], u=steps(0, 1))
    assert shapes(model) == {(1, 1, False)}


def test_an_unsigned_speed_rises_on_both_sides(read):
    model = read([law("level", term(**BAND), unsigned=True, time_constant=0.2)])
    assert shapes(model) == {(-1, 1, True), (1, 1, True)}
    assert all(rule.reliability > 0.95 for rule in motions(model))


def test_a_direction_pin_joins_the_context(read):
    pinned = law("level", term(factor="pin", factor_zero=0.5, band_high=0.3))
    model = read([pinned], u=steps(0, 1), pin=steps(seed=1, hold=100) > 0)
    assert shapes(model) == {(1, -1, True), (1, 1, True)}
    assert all(r.context == ("pin",) and r.reliability > 0.95 for r in motions(model))
    assert learned(model, "pin") == []


def test_a_reversal_that_was_never_tried_has_no_rule(read):
    command = steps()
    pin = (command < 0) | (steps(seed=1) > 0)
    pinned = law("level", term(factor="pin", factor_zero=0.5, **BAND))
    assert shapes(read([pinned], u=command, pin=pin)) == {
        (-1, -1, True),
        (1, -1, True),
        (1, 1, True),
    }


def test_a_motor_that_scales_another_is_followed_too(read):
    scaled = law("level", term(factor="w", factor_zero=2.0, neutral=-1.5), time_constant=0.1)
    model = read([scaled], u=steps(hold=100), w=steps(seed=1))
    rules = [rule for rule in motions(model) if rule.cause.variable == "w"]
    assert {(r.cause.direction, r.effect.direction) for r in rules} == {(-1, -1), (1, 1)}
    assert all(rule.reliability > 0.8 for rule in rules)
    assert learned(model, "w") == []


def test_an_interlock_is_a_threshold_of_its_factor(read):
    gate = law("level", term("w", centre=0.0), sensor="y", time_constant=0.5)
    gated = law("rate", term(factor="y", open_above=-0.4, **BAND))
    model = read([gate, gated], u=steps(), w=steps(seed=1))
    assert learned(model, "y") == pytest.approx([-0.4])
    assert all(r.context == ("y",) and r.reliability > 0.95 for r in motions(model))


def test_ignored_commands_and_saturation_are_landmarks_but_bends_are_not(read):
    shape = term(neutral=0.0, ignored_above=0.7, bend_1=0.4, bend_1_gain=0.5)
    model = read([law("level", shape, drive_min=-0.6)])
    assert learned(model, "u") == pytest.approx([0.7])
    assert [(mark.kind, mark.value) for mark in model.landmarks_of("x")] == [
        ("threshold", pytest.approx(-0.6))
    ]
    assert all(rule.reliability > 0.95 for rule in motions(model))


def test_a_changed_machine_is_judged_only_since_the_change(log):
    command = steps()
    speed = np.roll(command - command.clip(-0.2, 0.3), 2) * np.where(np.arange(ROWS) < 1500, -1, 1)
    now = replace(law("level", term(**BAND)), valid=Stretch(1500, ROWS - 1, 75.0, 150.0))
    model = rules_from_laws(log({"u": command}, {"x": speed}), [now])
    assert [rule.reliability for rule in motions(model)] == [1.0, 1.0]


def test_one_step_gives_a_rule_with_one_trial(read):
    model = read([law("level", term(centre=0.0))], u=1.0 * (np.arange(ROWS) > 100))
    assert [(rule.cause.direction, rule.count) for rule in model.rules] == [(1, 1)]
