from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from qual_learner.laws.windows import Clock, Windows, held, lagged, run_bounds, unwrapped

NAN = np.nan
SEEDS = st.integers(0, 2**32 - 1)
RUN_LENGTHS = st.lists(st.integers(1, 40), min_size=1, max_size=5)


def runs_of(lengths):
    return np.repeat(np.arange(len(lengths)), lengths)


def tiles(lengths, length, overlap=0):
    """Windows over runs of these lengths, in which the column `u` is the tick's number."""
    runs = runs_of(lengths)
    columns = {"u": np.arange(len(runs), dtype=float)}
    return Windows.tiling(columns, ("u",), 0.1, run_bounds(runs), length, overlap)


def test_lost_rows_leave_empty_ticks_but_a_pause_between_runs_does_not():
    clock = Clock.of(np.array([5.0, 5.1, 5.4, 90.0, 90.1]), runs_of([3, 2]), 0.1)
    values = np.array([1.0, 2, 3, 4, 5])
    assert_array_equal(clock.runs, [0, 0, 0, 0, 0, 1, 1])
    assert_array_equal(clock.readings(values), [1, 2, NAN, NAN, 3, 4, 5])
    assert_array_equal(clock.commands(values), [1, 2, 2, 2, 3, 4, 5])
    assert [clock.row_at(tick) for tick in range(7)] == [0, 1, 1, 1, 2, 3, 4]


@given(SEEDS, st.sampled_from([0.001, 1 / 30, 4.0]), st.sampled_from([0.0, -7.0, 1.8e9]))
def test_the_step_is_measured_through_jitter_and_lost_rows(seed, step, origin):
    rng = np.random.default_rng(seed)
    ticks = np.flatnonzero(rng.random(500) > 0.05)
    times = origin + step * (ticks + rng.uniform(-0.05, 0.05, len(ticks)))
    clock = Clock.measure(times, runs_of([len(ticks)]))
    assert clock.step == pytest.approx(step, rel=1e-3)
    assert_array_equal(clock.ticks, ticks - ticks[0])


@given(SEEDS)
def test_uneven_rows_are_placed_by_their_stamps(seed):
    times = np.random.default_rng(seed).exponential(0.02, 300).cumsum()
    clock = Clock.measure(times, runs_of([300]))
    assert np.abs(clock.ticks * clock.step - (times - times[0])).max() <= 0.501 * clock.step


@pytest.mark.parametrize("times", [[3.0], [3.0, 3.0, 3.0]])
def test_rows_whose_stamps_never_advance_get_a_tick_each(times):
    clock = Clock.measure(np.array(times), runs_of([len(times)]))
    assert clock.step == 1
    assert_array_equal(clock.ticks, range(len(times)))


@given(SEEDS, st.sampled_from([(12,), (12, 3), (1, 2)]))
def test_gaps_hold_the_latest_value(seed, size):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(size) < 0.5, NAN, rng.random(size))
    assert_array_equal(held(values), pd.DataFrame(values).ffill().to_numpy().reshape(size))


@given(SEEDS, st.sampled_from([2 * np.pi, 360.0, 4096.0]))
def test_an_angle_is_unwrapped_across_gaps(seed, period):
    rng = np.random.default_rng(seed)
    turned = period * (0.5 + rng.uniform(-0.1, 0.2, (60, 2)).cumsum(axis=0))
    turned[2::3] = NAN
    assert_allclose(unwrapped(turned % period, period), turned)


@given(st.floats(0.1, 200), st.floats(-1e3, 1e3))
def test_a_lag_starts_settled_and_answers_a_step_exponentially(rows, first):
    since = (np.arange(50) - 9).clip(min=0)
    step = first + 3.0 * (since > 0)
    assert_allclose(lagged(step, rows) - first, 3 * (1 - np.exp(-since / rows)), atol=1e-9)
    assert_array_equal(lagged(step, 0), step)


@given(RUN_LENGTHS, SEEDS)
def test_stretches_end_at_each_break_and_each_unusable_tick(lengths, seed):
    runs = runs_of(lengths)
    usable = np.random.default_rng(seed).random(len(runs)) < 0.8
    groups = groupby(range(len(runs)), lambda tick: (runs[tick], usable[tick]))
    stretches = [list(ticks) for (_, is_usable), ticks in groups if is_usable]
    found = list(zip(*run_bounds(runs, usable), strict=True))
    assert found == [(ticks[0], ticks[-1] + 1) for ticks in stretches]


@given(RUN_LENGTHS, st.integers(4, 25), st.integers(0, 3))
def test_past_their_overlap_windows_cover_each_tick_once(lengths, length, overlap):
    windows, runs = tiles(lengths, length, overlap), runs_of(lengths)
    ages = np.concatenate([np.arange(size) for size in lengths])
    covered = windows.ticks[overlap:][windows.inside[overlap:]]
    assert sorted(covered) == list(np.flatnonzero(ages >= overlap))
    assert (runs[windows.ticks] == runs[windows.starts]).all()


def test_a_reading_past_the_end_of_its_run_is_missing():
    windows = tiles([5, 2], 3)
    assert_array_equal(windows.of(np.arange(7.0)).T, [[0, 1, 2], [3, 4, NAN], [5, 6, NAN]])
    assert_array_equal(windows[1:].of(np.arange(7.0)).T, [[3, 4, NAN], [5, 6, NAN]])


def test_a_late_command_comes_from_before_the_window_but_never_from_another_run():
    windows = tiles([5, 3], 3)
    assert_array_equal(windows.late("u", 2).T, [[0, 0, 0], [1, 2, 3], [5, 5, 5]])
    assert_array_equal(windows.late("u", 0).T, [[0, 1, 2], [3, 4, 4], [5, 6, 7]])


def test_a_source_with_a_lag_of_its_own_trails_a_ramp():
    ticks, keep = np.arange(30), np.exp(-0.1 / 0.4)
    trailing = ticks - keep * (1 - keep**ticks) / (1 - keep)
    assert_allclose(tiles([30], 30).late("u", 0, 0.4)[:, 0], trailing, atol=1e-12)


def test_a_source_with_a_lag_of_its_own_owes_nothing_to_another_run():
    columns, bounds = {"u": np.repeat([9.0, 2.0], 10)}, run_bounds(runs_of([10, 10]))
    windows = Windows.tiling(columns, ("u",), 0.1, bounds, 10)
    assert_allclose(windows.late("u", 0, 0.4)[:, 1], 2)
