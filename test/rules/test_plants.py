"""Logs of simple plants whose truth is known, and of things that only look like plants."""

import numpy as np
import pytest
from scipy.signal import lfilter

from qual_learner.core.rule_model import Doubt
from qual_learner.rules.learner import learn_rules, rules_from_laws
from qual_learner.rules.predict import predict_directions

ROWS = 5000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def held(rng, low=-1, high=1, holds=(1, 20)):
    return np.repeat(rng.uniform(low, high, ROWS), rng.integers(*holds, ROWS, endpoint=True))[:ROWS]


def past_band(command, low=-0.2, high=0.3):
    return command - command.clip(low, high)


def late(values, rows):
    return np.r_[np.zeros(rows), values[: len(values) - rows]]


def sluggish(values, inertia):
    return lfilter([1 - inertia], [1, -inertia], values)


def travelled(speeds, low=-np.inf, high=np.inf):
    places = [0.0]
    for speed in speeds[:-1]:
        places.append(min(max(places[-1] + speed, low), high))
    return np.array(places)


def learned(model, name):
    return [mark.value for mark in model.landmarks_of(name) if mark.kind != "given"]


def moves(model):
    return {(r.cause.variable, r.effect.variable) for r in model.rules if r.effect.direction}


SENSORS = {
    "position": lambda speed, noise: travelled(speed),
    "noisy position": lambda speed, noise: travelled(speed) + 10 * noise,
    "speed": lambda speed, noise: late(speed, 2) + noise,
    "slow encoder": lambda speed, noise: np.floor(travelled(speed)),
    "stale position": lambda speed, noise: np.repeat(travelled(speed)[::4], 4),
}


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_lopsided_dead_band(log, rng, sensor):
    command = held(rng, holds=(10, 30))
    readings = SENSORS[sensor](past_band(command), rng.normal(0, 0.01, ROWS))
    model = learn_rules(log({"u": command}, {"x": readings}))
    assert learned(model, "u") == pytest.approx([-0.2, 0.3], abs=0.03)
    assert learned(model, "x") == []
    assert {rule.effect.level for rule in model.rules} == {sensor == "speed"}


def test_a_new_command_each_step(log, rng):
    command = rng.uniform(-1, 1, ROWS)
    model = learn_rules(log({"u": command}, {"x": travelled(past_band(command))}))
    assert learned(model, "u") == pytest.approx([-0.2, 0.3], abs=0.01)


def test_a_dead_band_that_starts_with_a_jump(log, rng):
    command = held(rng)
    speed = late(command * (np.abs(command) > 0.25), 1) + rng.normal(0, 0.03, ROWS)
    model = learn_rules(log({"u": command}, {"v": speed}))
    assert learned(model, "u") == pytest.approx([-0.25, 0.25], abs=0.02)


def test_a_single_sweep_shows_a_dead_band_but_not_a_draining_battery(log, rng):
    command = np.linspace(-1, 1, 400)
    noise = rng.normal(0, 0.01, (2, 400))
    sensors = {"v": past_band(command) + noise[0], "battery": 12 - command + noise[1]}
    model = learn_rules(log({"u": command}, sensors))
    assert learned(model, "u") == pytest.approx([-0.2, 0.3], abs=0.02)
    assert moves(model) == {("u", "v")}


def test_a_speed_limit_is_found_and_no_dead_band_with_it(log, rng):
    command = held(rng)
    speed = late(command, 2).clip(-0.6, 0.6) + rng.normal(0, 0.01, ROWS)
    model = learn_rules(log({"u": command}, {"v": speed}))
    assert learned(model, "v") == pytest.approx([-0.6, 0.6], abs=0.01)
    assert learned(model, "u") == []


def test_a_slow_plant_has_a_dead_time_and_no_stop(log, rng):
    command = held(rng, 1, 5, holds=(50, 200))
    level = sluggish(late(command, 40), 0.98) + rng.normal(0, 0.01, ROWS)
    model = learn_rules(log({"u": command}, {"y": level}))
    assert [rule.delay for rule in model.rules] == pytest.approx([2.0, 2.0], abs=0.1)
    assert learned(model, "y") == []


def test_an_interlock(log, rng):
    first, second = held(rng), held(rng)
    gate = travelled(0.1 * past_band(first), -1, 1)
    gated = travelled(past_band(second) * (gate > -0.4))
    model = learn_rules(log({"u": first, "w": second}, {"x": gate, "y": gated}))
    assert learned(model, "x") == pytest.approx([-1, -0.4, 1], abs=0.03)
    assert {r.context for r in model.rules if r.cause.variable == "w" and r.effect.direction} == {
        ("x",)
    }


def test_an_enabling_flag(log, rng):
    command, enabled = held(rng), held(rng, holds=(30, 200)) > 0
    position = travelled(past_band(command) * enabled)
    model = learn_rules(log({"u": command}, {"on": enabled, "x": position}))
    assert {rule.context for rule in model.rules if rule.effect.direction} == {("on",)}


def test_a_field_of_view_is_no_end_stop(log, rng):
    command = held(rng)
    position = travelled(0.1 * command, -3, 3)
    model = learn_rules(log({"u": command}, {"x": np.where(abs(position) < 1, position, np.nan)}))
    assert moves(model) == {("u", "x")}
    assert learned(model, "x") == []


def test_a_references_range_is_no_end_stop(log):
    reference, commands, places = np.clip(2 * np.sin(np.arange(ROWS) / 100), -1, 1), [], [0.0]
    for wanted in reference:
        commands.append(3 * (wanted - places[-1]))
        places.append(places[-1] + 0.1 * commands[-1])
    model = learn_rules(log({"u": np.array(commands)}, {"x": np.array(places[:-1])}))
    assert moves(model) == {("u", "x")}
    assert learned(model, "x") == []


def test_commands_that_only_move_together_act_as_one(log, rng):
    command = held(rng)
    model = learn_rules(log({"a": command, "b": -2 * command}, {"x": travelled(command)}))
    (term,) = model.law_of("x").terms
    assert {term.source, *term.together} == {"a", "b"}
    assert ("inseparable", ("a", "b")) in [(doubt.kind, doubt.variables) for doubt in model.doubts]


def test_a_motor_that_no_law_fits_still_gives_the_way_that_a_sensor_goes(log, rng):
    command = held(rng).clip(min=0)
    closing = travelled(-command * held(rng, 0.1, 1) + rng.normal(0, 0.01, ROWS))
    sensors = {"range": closing, "drift": travelled(rng.normal(1, 0.2, ROWS))}
    model = rules_from_laws(log({"u": command}, sensors), (), [Doubt("no_effect", ("u",))])
    assert [(r.cause.side, r.effect.variable, r.effect.direction) for r in model.rules] == [
        (1, "range", -1)
    ]
    assert model.doubts == (Doubt("unexplained", ("drift",)),)


FOLLOWERS = {
    "at once": lambda x: -2 * x,
    "late": lambda x: late(x, 3),
    "saturating": lambda x: np.clip(-8 * x, -1, 1),
    "on and off": lambda x: np.sign(-x),
    "held": lambda x: np.repeat(x[::5], 5),
}


@pytest.mark.parametrize("follower", FOLLOWERS)
def test_a_command_that_follows_a_sensor_does_not_drive_it(log, rng, follower):
    reading = sluggish(rng.normal(0, 1, ROWS), 0.95)
    model = learn_rules(log({"u": FOLLOWERS[follower](reading)}, {"x": reading}))
    assert model.rules == ()
    assert [doubt.kind for doubt in model.doubts] == ["feedback"]


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_learned_of_noise_or_wandering(log, seed):
    rng = np.random.default_rng(seed)
    noise = rng.normal(0, 1, (4, ROWS))
    sensors = {
        "white": noise[0],
        "walk": noise[1].cumsum(),
        "drift": noise[2].cumsum().cumsum(),
        "steps": np.round(0.05 * noise[3].cumsum()),
        "wave": np.sin(np.arange(ROWS) / 30),
    }
    model = learn_rules(log({"u": held(rng), "w": held(rng, holds=(50, 200))}, sensors))
    assert model.rules == ()
    assert {landmark.kind for landmark in model.landmarks} == {"given"}


def test_a_position_that_runs_from_0_to_1_is_not_predicted_as_a_flag(log, rng):
    command = held(rng)
    position = travelled(0.1 * past_band(command), 0, 1)
    trace = log({"u": command}, {"x": position})
    predicted = predict_directions(learn_rules(trace), trace)[:-1, 0]
    truth = np.sign(np.diff(position))
    assert np.mean(predicted[truth != 0] == truth[truth != 0]) > 0.9
