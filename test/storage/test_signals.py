"""Real signals become one clean trace."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from qual_learner.core.angles import wrap
from qual_learner.storage.cleaning.clocks import reconcile_clocks
from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection

ROWS = np.arange(2000)
TIMES = ROWS * 0.02
COMMAND = np.repeat(np.random.default_rng(0).uniform(-1, 1, 20), 100)
NOISE = np.random.default_rng(1).normal(0, 1, 2000)


def read(angles=(), **columns):
    columns = {"time_s": TIMES, "u": COMMAND} | columns
    return read_recordings([columns], Selection(("u",), angles=angles))


def every(stride, values, phase=0):
    return np.where(ROWS % stride == phase, values, np.nan)


def test_a_slower_sensor_is_neither_stepped_nor_carried_across_its_gap():
    slow = every(10, np.sin(TIMES))
    slow[1001:1200] = np.nan
    resampled = read(fast=NOISE, slow=slow).trace.column("slow")
    assert_allclose(resampled[:1000], np.sin(TIMES[:1000]), atol=0.006)
    assert np.all(np.diff(resampled[:1000]) != 0)
    assert np.isnan(resampled[1001:1200]).all()


def test_a_slower_angle_is_interpolated_across_its_wrap():
    turning = read(fast=NOISE, yaw=every(5, wrap(TIMES))).trace.column("yaw")[:-5]
    assert_allclose(wrap(np.diff(turning)), 0.02, atol=1e-9)
    assert np.abs(turning).max() <= math.pi


def test_rows_that_take_turns_between_sources_are_merged():
    trace = read(u=every(2, COMMAND), x=every(2, np.sin(TIMES), phase=1)).trace
    assert_array_equal(trace.values, np.column_stack([COMMAND, np.sin(TIMES)])[1::2])


def test_a_gap_and_a_restarted_clock_start_segments():
    times = np.concatenate([TIMES[:500], TIMES[500:1000] + 5, TIMES[:1000]])
    trace = read(time_s=times, x=NOISE).trace
    assert_array_equal(np.flatnonzero(np.diff(trace.segments)), [499, 999])
    assert_array_equal(trace.column("x"), NOISE)


@pytest.mark.parametrize(
    "stamps", [np.floor(TIMES), ROWS // 10 * 0.2 + ROWS % 10 * 1e-4], ids=["coarse", "bursts"]
)
def test_stamps_that_hide_a_steady_rate_are_spread_out(stamps):
    trace = read(time_s=stamps, x=np.sin(TIMES)).trace
    assert len(trace) == len(ROWS)
    assert not trace.segments.any()
    assert np.median(np.diff(trace.times)) == pytest.approx(0.02, rel=0.11)


def test_samples_that_a_stall_held_up_go_back_to_their_places():
    stamps = np.where((ROWS > 700) & (ROWS < 720), TIMES[720], TIMES)
    trace = read(time_s=stamps, x=np.sin(TIMES)).trace
    assert_allclose(trace.times, TIMES, atol=0.04)
    assert not trace.segments.any()


def test_spells_of_sightings_are_not_taken_for_bursts():
    times = ROWS // 10 * 2.0 + ROWS % 10 * 0.02
    assert read(time_s=times, x=np.sin(times)).trace.segments[-1] == 199


def test_stamps_give_the_spacing_and_the_recorder_gives_the_epoch():
    received = TIMES + np.abs(NOISE) * 0.005
    times = reconcile_clocks(received, TIMES + 1234.5)
    assert np.abs(times - TIMES).max() < 0.006
    assert np.diff(times).std() < np.diff(received).std() / 10
    queued = np.ceil(TIMES / 0.4) * 0.4 + ROWS * 1e-7
    assert np.median(reconcile_clocks(queued, TIMES + 1234.5) - TIMES) < 0.04
    for useless in (np.zeros(len(TIMES)), TIMES / 2):
        assert_allclose(reconcile_clocks(received, useless), received)


def test_spikes_are_dropped_and_reported():
    rate, heading = COMMAND + 0.02 * NOISE, wrap(TIMES)
    rate[[333, 1210]], heading[157] = (-140, 125), 0.0
    reading = read(angles=("heading",), rate=rate, heading=heading)
    assert_array_equal(np.flatnonzero(np.isnan(reading.trace.column("rate"))), [333, 1210])
    assert_array_equal(np.flatnonzero(np.isnan(reading.trace.column("heading"))), [157])
    assert "Ignored 2 spikes in rate, up to -140." in reading.notes


def test_a_bumpers_pulses_and_the_jolt_of_each_command_are_not_spikes():
    jolt = np.diff(COMMAND, prepend=0) * 50 + 0.1 * NOISE
    trace = read(bumper=ROWS % 317 == 0, jolt=jolt).trace
    assert not np.isnan(trace.values).any()
    assert trace.schema["bumper"].is_boolean


@pytest.mark.parametrize(
    ("values", "named", "period"),
    [
        (wrap(TIMES), False, math.tau),
        (TIMES * 40 % 360, False, 360),
        (ROWS * 9 % 4096, False, 4096),
        (np.sin(TIMES), True, math.tau),
        (np.sign(COMMAND) * 3.1 + 0.01 * NOISE, False, None),
        (NOISE.clip(-1, 1) * math.pi, False, None),
        (np.cumsum(COMMAND), True, None),
    ],
    ids=["radians", "degrees", "ticks", "named", "square wave", "noise", "unwrapped"],
)
def test_a_period_is_given_only_to_what_wraps(values, named, period):
    assert read(angles=("q",) * named, q=values).trace.schema["q"].period == period
