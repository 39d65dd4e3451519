"""`simulate` and `predict` with laws, against a motor that is worked out here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from qual_learner import (
    InputError,
    describe,
    learn,
    load_model,
    predict,
    save_model,
    simulate,
    summarise,
)
from qual_learner.cli.main import main
from qual_learner.core.law import Estimate, Law, Term
from qual_learner.core.model import Model, Provenance
from qual_learner.core.rule_model import RuleModel, Sensing
from qual_learner.core.variables import Schema, Variable

STEP, NOISE = 0.02, 0.005
LEVELS = np.random.default_rng(0).uniform(-3, 3, 10)  # each is held for two seconds


def estimates(**values):
    return tuple(Estimate(name, value, value, value) for name, value in values.items())


def motor_model(volts="volts", speed="speed", error=NOISE):
    drive = (Term(estimates(gain=0.5, delay=0.06, band_low=-1, band_high=1), volts),)
    own, fit = estimates(time_constant=0.3), {"error": error, "motion": 0.5, "horizon": 1.0}
    laws = Law(own, speed, "level", drive, **fit), Law(own, "angle", "rate", drive, **fit)
    motors = tuple(Variable(name, "motor") for name in (volts, "lamp"))
    sensors = tuple(Variable(name, "sensor") for name in (speed, "angle", "battery"))
    sensing = tuple(Sensing(name, (-1, 1), NOISE) for name in (speed, "angle"))
    rules = RuleModel(sensing=sensing, step_time=STEP, laws=laws)
    return Model(Schema(motors, sensors), rules)


MODEL = motor_model()


def motor_log(step=STEP, noise=0.0):
    """The sum of the responses to each step of the command, which begin 0.04 s after it."""
    times = np.arange(round(20 / step)) * step
    ages = (times[:, None] - 2 * np.arange(10) - 0.04).clip(min=0)
    drives = 0.5 * (LEVELS - LEVELS.clip(-1, 1))
    jumps, risen = np.diff(drives, prepend=drives[0]), -np.expm1(-ages / 0.3)
    noises = np.random.default_rng(1).normal(0, noise, (2, len(times)))
    return pd.DataFrame(
        {
            "time_s": times,
            "volts": LEVELS[(times / 2 + 1e-9).astype(int)],
            "speed": drives[0] + risen @ jumps + noises[0],
            "angle": 7 + drives[0] * times + (ages - 0.3 * risen) @ jumps + noises[1],
        }
    )


@pytest.mark.parametrize("step", [STEP, 0.005, 0.03, 0.1])
def test_it_follows_the_motor_at_any_rate(step):
    log = motor_log(step)
    values = simulate(MODEL, log)
    assert list(values) == ["speed", "angle"]
    assert_allclose(values["speed"], log["speed"], atol=1e-9 if step == STEP else 0.07)
    assert_allclose(values["angle"], log["angle"], atol=0.05)


def test_sensors_are_read_only_as_a_segment_starts_and_at_each_restart():
    log = motor_log().assign(episode=np.arange(1000) // 600)
    log.loc[600:, "angle"] += 50
    for restart, period in ((None, 600), (4, 200)):
        spoilt = log.copy()
        spoilt.loc[log.index % period >= 5, ["speed", "angle"]] = 1e3
        values = simulate(MODEL, spoilt, restart=restart)
        assert values.equals(simulate(MODEL, log, restart=restart))
        assert_allclose(values["angle"], log["angle"], atol=0.05)
    log.loc[200:, "angle"] += 9
    assert_allclose(simulate(MODEL, log, restart=4)["angle"], log["angle"], atol=0.05)


@pytest.mark.parametrize("columns", [["time_s", "volts"], ["volts"]])
def test_the_command_runs_on_commands_alone(columns, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = motor_log()
    log[columns].to_csv("log.csv", index=False)
    save_model(MODEL, "model.json")
    assert main(["simulate", "model.json", "log.csv", "--out", "values.csv"]) == 0
    values = pd.read_csv("values.csv")
    assert_allclose(values, simulate(MODEL, log[columns]))
    assert_allclose(values["speed"], log["speed"], atol=1e-9)
    assert values["angle"][0] == 0


def test_rows_that_take_turns_between_sources_each_get_a_value():
    log = motor_log()
    commands = log[["time_s", "volts"]].assign(time_s=log["time_s"] - 0.001)
    turns = pd.concat([commands, log.drop(columns="volts")]).sort_values("time_s")
    values = simulate(replace(MODEL, provenance=Provenance(clock="speed")), turns)
    assert len(values) == len(turns)
    assert_allclose(values["speed"][1::2], log["speed"], atol=0.01)


@pytest.mark.parametrize("topics", [["volts", "speed"], ["volts"]])
def test_a_bag_gets_a_row_for_each_reading_or_else_each_step(topics, tmp_path):
    types = pytest.importorskip("rosbags.typesys.stores.ros2_jazzy")
    from qual_learner.bench.made.recordings import write_messages

    log = motor_log()
    messages = (
        (f"/{name}", 100 + row["time_s"] + 1e-4 * place, types.std_msgs__msg__Float64(row[name]))
        for _, row in log.iterrows()
        for place, name in enumerate(topics)
    )
    write_messages(tmp_path / "bag", messages)
    values = simulate(motor_model("/volts/data", "/speed/data"), tmp_path / "bag")
    assert_allclose(values.index, log["time_s"], atol=1e-3)
    assert_allclose(values["/speed/data"], log["speed"], atol=0.07)


@pytest.mark.parametrize(
    ("model", "log", "restart", "message"),
    [
        (Model(MODEL.schema), motor_log(), None, "no laws of motion to simulate. Learn again"),
        (MODEL, motor_log().rename(columns={"volts": "volt"}), None, "Did you mean 'volt'"),
        (MODEL, motor_log().assign(time_s=np.arange(1000) * 20), None, "rows are 20 s apart"),
        (MODEL, motor_log(), 0, "restart: expected a time above 0"),
        (MODEL, motor_log(), float("nan"), "restart: expected a time above 0"),
    ],
)
def test_bad_input_is_named(model, log, restart, message):
    with pytest.raises(InputError, match=message):
        simulate(model, log, restart=restart)


def test_a_noisy_speed_is_predicted_with_only_the_variables_that_it_needs():
    predicted = predict(MODEL, motor_log(noise=NOISE).drop(columns="angle"))
    change = -motor_log()["speed"].diff(-1)
    moving, settled = change.abs() > NOISE / 2, change.abs() < NOISE / 100
    assert min(moving.sum(), settled.sum()) > 150
    assert np.mean(predicted["speed"][moving] == np.sign(change[moving])) > 0.98
    assert np.mean(predicted["speed"][settled] == 0) > 0.95
    assert predicted[["angle", "battery"]].isna().all(axis=None)


def test_a_rough_law_says_nothing_of_changes_within_its_error():
    predicted = predict(motor_model(error=0.2), motor_log())["speed"]
    size = motor_log()["speed"].diff(-1).abs()
    assert predicted[size.between(0.002, 0.01)].isna().all()
    assert (predicted[size > 0.02].abs() == 1).all()


@pytest.mark.parametrize("follow", [predict, simulate])
def test_nothing_is_said_while_the_command_is_lost(follow):
    log = motor_log()
    log.loc[300:399, "volts"] = np.nan
    assert np.flatnonzero(follow(MODEL, log)["speed"].isna()).tolist() == [*range(303, 400)]


def test_a_prediction_needs_a_sensor():
    with pytest.raises(InputError, match=r"none of the model's sensors.*use `simulate`"):
        predict(MODEL, motor_log()[["time_s", "volts"]])


@settings(max_examples=25)
@given(st.integers(1, 600), st.sampled_from([STEP, 0.007, 0.03]))
def test_no_prediction_owes_anything_to_a_later_row(rows, step):
    log = motor_log(step, NOISE)[:600]
    log.loc[200:, "time_s"] += 5
    log.loc[log.index % 50 > 42, "volts"] = np.nan
    log.loc[log.index % 9 == 4, "speed"] = np.nan
    assert predict(MODEL, log[:rows]).equals(predict(MODEL, log)[:rows])


@pytest.mark.parametrize("true_stop", [0.999, 1.001])
def test_a_sensor_that_is_pressed_against_a_stop_is_predicted_to_stay(true_stop):
    """The stop is estimated at 1, within its range of the truth."""
    drive = (Term(estimates(gain=1, delay=STEP), "volts"),)
    law = Law((Estimate("upper_stop", 1, 0.998, 1.002),), "angle", "rate", drive, False, 0, 1, 1)
    model = replace(MODEL, rules=RuleModel(step_time=STEP, laws=(law,)))
    times = np.arange(100) * STEP
    log = pd.DataFrame({"time_s": times, "volts": 1.0, "angle": times.clip(max=true_stop)})
    predicted = predict(model, log)["angle"]
    assert (predicted[:49] == 1).all()
    assert (predicted[52:] == 0).all()


@pytest.mark.parametrize("name", ["dc_motor", "mass_with_friction", "car_both_ways", "servo_arm"])
def test_a_learned_model_is_saved_whole_and_simulates_the_rest_of_its_log(
    name, shared_data, tmp_path
):
    log = pd.read_csv(shared_data.parent / "cases" / "logs" / f"{name}.csv")
    motors = [n for n in log if n.startswith(("volts", "force", "throttle", "steer", "cmd_"))]
    cut = 2 * len(log) // 3
    model, rest = learn(log[:cut], motors), log[cut:].reset_index(drop=True)
    save_model(model, tmp_path / "model.json")
    assert load_model(tmp_path / "model.json") == model
    values = simulate(tmp_path / "model.json", rest, restart=2)
    assert list(values) == [n for n in log if n not in ("time_s", *motors)]
    assert ((values - rest[list(values)]).std() < 0.15 * rest[list(values)].std()).all()


def test_a_restart_with_nothing_to_read_carries_on():
    commands = motor_log()[["time_s", "volts"]]
    assert simulate(MODEL, commands, restart=3).equals(simulate(MODEL, commands))
    log = motor_log()
    log.loc[140:170, ["speed", "angle"]] = np.nan
    assert_allclose(simulate(MODEL, log, restart=3), motor_log()[["speed", "angle"]], atol=0.05)


def test_a_position_whose_start_was_missed_has_no_value_until_it_is_read():
    log = motor_log()
    log.loc[:20, "angle"] = np.nan
    angle = simulate(MODEL, log, restart=3)["angle"]
    assert angle[:150].isna().all()
    assert_allclose(angle[150:], log["angle"][150:], atol=0.05)


def model_in(unit):
    motors = (Variable("volts", "motor", unit), *MODEL.schema.motors[1:])
    return replace(MODEL, schema=replace(MODEL.schema, motors=motors))


@pytest.mark.parametrize("follow", [simulate, predict])
@pytest.mark.parametrize(("learned", "given"), [("V", "mV"), ("us", "ms"), ("deg/s", "rad/s")])
def test_another_unit_is_refused(follow, learned, given):
    log = motor_log().rename(columns={"volts": f"volts ({given})"})
    with pytest.raises(InputError, match=f"is in {given}, but in the model it is in {learned}"):
        follow(model_in(learned), log)


@pytest.mark.parametrize(
    ("learned", "column"),
    [("V", "volts"), ("", "volts (V)"), ("us", "volts [µs]"), ("deg/s", "volts (degrees per sec)")],
)
def test_no_unit_or_another_spelling_will_do(learned, column):
    log = motor_log()
    values = simulate(model_in(learned), log.rename(columns={"volts": column}))
    assert_allclose(values["speed"], log["speed"], atol=1e-9)


def test_recordings_in_two_units_are_not_learned_from():
    logs = [motor_log().rename(columns={"volts": f"volts ({unit})"}) for unit in ("V", "mV")]
    with pytest.raises(InputError, match="in mV, but in an earlier recording it is in V"):
        learn(logs, "volts")


def test_commands_far_from_those_learned_get_a_note(caplog):
    sensing = (*MODEL.rules.sensing, Sensing("volts", (-3, 3)))
    model = replace(MODEL, rules=replace(MODEL.rules, sensing=sensing))
    simulate(model, motor_log().assign(volts=3.5))
    assert not caplog.text
    simulate(model, motor_log().assign(volts=-30))
    assert "volts reaches -30, far outside the -3 to 3" in caplog.text


@pytest.mark.parametrize("tell", [summarise, describe])
def test_a_model_is_told_from_its_path(tell, tmp_path):
    save_model(MODEL, path := tmp_path / "model.json")
    assert tell(str(path)) == tell(MODEL)
