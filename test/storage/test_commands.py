"""Sparse commands are held, expire or are lost."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from qual_learner import learn, simulate
from qual_learner.storage.cleaning.commands import find_lost_rows
from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection

ROWS = np.arange(2000)
TIMES = ROWS * 0.02
COMMAND = np.repeat(np.random.default_rng(0).uniform(-1, 1, 20), 100)
NOISE = np.random.default_rng(1).normal(0, 1, 2000)
GAPS = ROWS % 500 > 380


def read(**columns):
    return read_recordings([{"time_s": TIMES} | columns], Selection(("u",)))


def every(stride, values):
    return np.where(ROWS % stride == 0, values, np.nan)


def on_change(values):
    return np.where(np.diff(values, prepend=np.nan) != 0, values, np.nan)


def follow(drive, delay, time_constant=1, top_speed=np.inf):
    """All in rows."""
    values = [drive[0]] * delay + [drive[0]]
    for wanted in drive:
        values.append(
            values[-1] + np.clip((wanted - values[-1]) / time_constant, -top_speed, top_speed)
        )
    return np.array(values[: len(drive)])


@pytest.mark.parametrize("life", [0.5, 1.2, None])
@pytest.mark.parametrize("sensor", ["speed", "position"])
@pytest.mark.parametrize("lag", [0, 8])
def test_the_sensors_show_how_long_a_sparse_command_lasts(life, sensor, lag):
    acting = COMMAND * (life is None or life > TIMES % 2)
    speed = np.pad(acting, (lag, 0))[: len(ROWS)]
    values = speed + 0.02 * NOISE if sensor == "speed" else np.cumsum(speed) + 0.1 * NOISE
    reading = read(u=every(100, COMMAND), y=values)
    assert reading.provenance.command_life == (life and pytest.approx(life, abs=0.06))
    assert np.mean(reading.trace.column("u") == acting) > 0.97


def test_an_end_stop_is_not_taken_for_an_expiring_command():
    position = [0.0]
    for command in COMMAND[:-1]:
        position.append(np.clip(position[-1] + 0.02 * command, -0.3, 0.3))
    assert read(u=every(100, COMMAND), x=position).provenance.command_life is None


def test_a_servo_that_settles_is_not_taken_for_an_expiring_command():
    position = [0.0]
    for wanted in COMMAND[:-1]:
        position.append(position[-1] + np.clip(wanted - position[-1], -0.04, 0.04))
    assert read(u=every(100, COMMAND), x=position).provenance.command_life is None


@pytest.mark.parametrize("zero", [0, 1500])
@pytest.mark.parametrize("time_constant", [1, 10])
def test_a_command_expires_to_its_neutral_wherever_that_lies(zero, time_constant):
    acting = COMMAND * (TIMES % 2 < 0.8)
    speed = follow(acting, 2, time_constant) + 0.01 * NOISE
    reading = read(u=every(100, zero + 400 * COMMAND), speed=speed + zero)
    assert reading.provenance.command_life == pytest.approx(0.8, abs=0.06)
    assert np.mean(np.abs(reading.trace.column("u") - zero - 400 * acting) < 10) > 0.97


@pytest.mark.parametrize("zero", [0, 50])
@pytest.mark.parametrize("two_values", [False, True])
@pytest.mark.parametrize(
    "machine", [(3, 1), (8, 10), (0, 200), (2, 1, 0.08), (5, 1, 0.02)], ids=str
)
@pytest.mark.parametrize("longest", [15, 150])
def test_commands_that_are_logged_on_change_are_held(zero, two_values, machine, longest):
    rng = np.random.default_rng(2)
    levels = np.arange(300) % 2 * 2.0 - 1 if two_values else rng.uniform(-1, 1, 300)
    command = np.repeat(levels, rng.integers(longest // 2, longest, 300))[: len(ROWS)]
    reading = read(u=on_change(command + zero), y=follow(command, *machine) + 0.002 * NOISE)
    assert reading.provenance.command_life is None
    assert_array_equal(reading.trace.column("u"), command + zero)


def test_the_silence_after_a_stop_is_no_expiry():
    command = np.where(GAPS, 0, 0.8 + 0.2 * COMMAND)
    sent = np.where(GAPS, on_change(command), every(2, command))
    speed = np.maximum(command - 0.55, 0) + 0.002 * NOISE
    assert read(u=sent, speed=speed).provenance.command_life is None


@pytest.mark.parametrize("command", [COMMAND, np.sin(TIMES), NOISE], ids=["steps", "sine", "noise"])
@pytest.mark.parametrize("stride", [1, 4], ids=["one rate", "a slower sensor"])
def test_a_command_that_is_missing_in_stretches_is_unknown_there(command, stride):
    gaps = ROWS % 500 > 420 if command is NOISE else GAPS
    logged = np.where(gaps | (ROWS == 150), np.nan, command)
    reading = read(u=logged, y=every(stride, command + 0.01 * NOISE))
    assert_array_equal(np.isnan(reading.trace.column("u")), gaps[::stride])
    assert f"unknown in {gaps.sum()} rows" in reading.notes[0]


def test_a_joystick_that_is_logged_on_change_is_held_in_its_pauses():
    command = np.sin(np.cumsum(~GAPS) * 0.02)
    assert_array_equal(read(u=on_change(command), y=command).trace.column("u"), command)


def test_read_causally_a_loss_shows_after_a_few_rows_and_owes_nothing_to_later_ones():
    logged = np.where(GAPS, np.nan, COMMAND)
    lost = find_lost_rows(logged, causal=True)
    assert_array_equal(lost, ROWS % 500 > 383)
    assert_array_equal(find_lost_rows(logged[:390], causal=True), lost[:390])
    assert not find_lost_rows(on_change(COMMAND), causal=True).any()


@pytest.mark.parametrize("life", [1.2, 0], ids=["another life", "held"])
def test_each_motor_may_have_a_life_of_its_own(life):
    other = np.repeat(np.random.default_rng(5).uniform(-1, 1, 20), 100)
    log = {
        "time_s": TIMES,
        "a": every(100, COMMAND),
        "b": every(100, other),
        "x": follow(COMMAND * (TIMES % 2 < 0.5), 2, 3) + 0.02 * NOISE,
        "y": follow(other * ((life or 2) > TIMES % 2), 2, 3) + 0.02 * NOISE[::-1],
    }
    model = learn(log, ["a", "b"], learner="rules")
    assert model.provenance.command_lives == pytest.approx((0.5, life), abs=0.06)
    values = simulate(model, log)
    assert all(np.median(np.abs(values[name] - log[name])) < 0.03 for name in "xy")
