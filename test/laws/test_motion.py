"""Equations, and their stepping, against closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ellipk

from qual_learner.core.law import Estimate, Law, Term
from qual_learner.laws.equation import OWN, Equation, shape, share_of_friction
from qual_learner.laws.motion import Start, drives, integrate
from qual_learner.laws.windows import Windows

STEP = 0.01
TIMES = STEP * np.arange(400)
PLAIN = {"gain": 1.0}
BAND = {"gain": 2.0, "band_low": -1.0, "band_high": 2.0}
COMMANDS = np.array([-3.0, -1.0, 0.0, 2.0, 3.0, 5.0])
LAGS, SIZES = st.floats(0.02, 2), st.floats(-50, 50)
SEEDS = st.integers(0, 2**32 - 1)
PARTS = {
    "time_constant": 0.1,
    "inertia": 0.05,
    "slack": 0.2,
    "slew_limit": 9.0,
    "lower_stop": -0.4,
    "upper_stop": 0.6,
    "drive_max": 1.5,
    "friction": 0.5,
    "speed_limit": 1.0,
    "drag": 0.3,
}


def window(step=STEP, motors=("u",), **columns):
    """One window over the whole of these columns."""
    columns = {name: np.asarray(values, float) for name, values in columns.items()}
    length = len(columns["u"])
    return Windows.tiling(columns, motors, step, (np.array([0]), np.array([length])), length)


def equation(form="level", term=PLAIN, unsigned=False, **own):
    return Equation(form, {OWN: own, "u": term}, unsigned=unsigned)


def run(law, commands, first=(0.0,), step=STEP, noise=0.0, rates=None):
    """The readings from these `first` ones. One number is a command that lasts for `TIMES`."""
    commands = np.full(len(TIMES), commands) if np.isscalar(commands) else commands
    start = Start(np.array(first)[:, None], noise, rates)
    return integrate([law], drives([law], window(step, u=commands)), start, step)[:, 0, 0]


def steps(seed):
    return np.random.default_rng(seed).uniform(-4, 4, 5).repeat(20)


@pytest.mark.parametrize(
    ("term", "drive"),
    [
        ({"gain": -2, "centre": 1}, [8, 4, 2, -2, -4, -8]),
        ({"gain": 2, "neutral": 2, "reverse_gain": 1}, [-5, -3, -2, 0, 2, 6]),
        (BAND, [-4, 0, 0, 0, 2, 6]),
        ({"gain": 2, "band_high": 2}, [0, 0, 0, 0, 2, 6]),
        ({"gain": 2, "band_low": -1}, [-4, 0, 0, 0, 0, 0]),
        (BAND | {"reverse_gain": 0.5}, [-1, 0, 0, 0, 2, 6]),
        (BAND | {"jump_low": -1, "jump_high": 3}, [-5, 0, 0, 0, 5, 9]),
        (BAND | {"curvature": 1}, [-8, 0, 0, 0, 3, 15]),
        (BAND | {"skew": 1}, [0, 0, 0, 0, 3, 15]),
        (BAND | {"bend_1": 3, "bend_1_gain": -2}, [-4, 0, 0, 0, 2, 2]),
        (BAND | {"bend_2": -2, "bend_2_gain": 1}, [-5, 0, 0, 0, 2, 6]),
        (PLAIN | {"ignored_below": -1, "ignored_above": 3}, [0, -1, 0, 2, 3, 0]),
        (PLAIN | {"centre": 0, "curvature": 1, "neutral": 2}, [-18, -8, -6, 0, 6, 24]),
    ],
)
def test_each_shape_gives_the_drive_that_its_parameters_describe(term, drive):
    assert_allclose(shape(term, COMMANDS), drive)


@given(SIZES, st.floats(0.01, 100))
def test_a_shape_is_the_same_in_other_units(zero, scale):
    places = {"band_low": -1, "band_high": 2, "bend_1": 2.5, "ignored_above": 4}
    slopes = {"gain": 2, "reverse_gain": 1, "bend_1_gain": -0.5}
    other = {name: zero + scale * value for name, value in places.items()}
    other |= {name: value / scale for name, value in slopes.items()}
    assert_allclose(
        shape(other, zero + scale * COMMANDS), shape(places | slopes, COMMANDS), atol=1e-9
    )


def test_friction_takes_up_a_command_across_the_band():
    assert_allclose(share_of_friction(BAND, COMMANDS), [-1, -1, -1 / 3, 1, 1, 1])
    assert_allclose(share_of_friction(BAND | {"gain": -2}, COMMANDS), [1, 1, 1 / 3, -1, -1, -1])
    assert not share_of_friction(PLAIN, COMMANDS).any()


def test_an_equation_has_a_laws_values_and_a_change_leaves_it_as_it_was():
    term = Term((Estimate("gain", 2, 1, 3),), "u", factor="v")
    law = Equation.of(Law((Estimate("offset", 5, 4, 6),), "y", "rate", (term,)))
    other = law.changed({("u", "gain"): None, ("w", "gain"): 7, (OWN, "offset"): None})
    assert (law.form, law.factors) == ("rate", {"u": "v"})
    assert {key: law[key] for key in law} == {(OWN, "offset"): 5, ("u", "gain"): 2}
    assert (other.sources, other.own, other["w", "gain"]) == (["w"], {}, 7)
    assert ("u", "gain") not in other and not law.with_factor("u", "").factors


@pytest.mark.parametrize(
    ("rows", "drive"), [(0, [0, 6, 6, 6, 6]), (2, [0, 0, 0, 6, 6]), (1.25, [0, 0, 4.5, 6, 6])]
)
def test_a_dead_time_delays_the_drive_and_a_fraction_blends_two_rows(rows, drive):
    law = equation(term=BAND | {"delay": rows * STEP})
    assert_allclose(drives([law], window(u=[0, 5, 5, 5, 5]))[:, 0, 0], drive)


def test_terms_add_to_the_offset_and_their_sum_saturates():
    own = {"offset": 1, "drive_min": -2, "drive_max": 5}
    law = Equation("level", {OWN: own, "u": PLAIN, "v": {"gain": -2}})
    found = drives([law], window(motors=("u", "v"), u=[0, 3, 3, 3, -9], v=[0, 0, 1, -1, 0]))
    assert_array_equal(found[:, 0, 0], [1, 4, 2, 5, -2])


@pytest.mark.parametrize(
    ("part", "motors", "drive"),
    [
        ({"factor_zero": 1}, ("u",), [-2, 0, 2, 4, 6]),
        ({"factor_zero": 1}, ("u", "v"), [-2, -2, -2, 0, 2]),
        ({"open_above": 0.5, "open_below": 2.5}, ("u",), [0, 0, 2, 2, 0]),
        ({"open_above": 0.5}, ("u", "v"), [0, 0, 0, 2, 2]),
    ],
)
def test_a_factor_scales_or_gates_a_term_and_is_as_late_if_it_is_a_motor(part, motors, drive):
    law = equation(term=PLAIN | part | {"delay": 2 * STEP}).with_factor("u", "v")
    assert_allclose(drives([law], window(motors=motors, u=[2] * 5, v=range(5)))[:, 0, 0], drive)


@given(LAGS, SIZES, SIZES)
def test_a_level_closes_on_its_drive_exponentially(lag, first, drive):
    found = run(equation(time_constant=lag), drive, [first])
    assert_allclose(found, drive + (first - drive) * np.exp(-TIMES / lag), atol=1e-9)


def test_without_a_lag_a_level_is_its_drive_and_without_a_reading_it_starts_settled():
    assert_allclose(run(equation(), steps(0))[1:], steps(0)[1:])
    assert_allclose(run(equation(time_constant=0.3), 4, [np.nan]), 4)


@given(LAGS, SIZES)
def test_a_rate_reaches_its_speed_exponentially(lag, drive):
    found = run(equation("rate", time_constant=lag), drive, [7.0])
    assert_allclose(np.diff(found) / STEP, drive * (1 - np.exp(-TIMES[1:] / lag)), atol=1e-8)
    exact = 7 + drive * (TIMES - lag * (1 - np.exp(-TIMES / lag)))
    assert_allclose(found, exact, atol=abs(drive) * STEP * 0.55 + 1e-9)  # half a row's travel


def test_an_acceleration_draws_a_parabola_up_to_its_top_speed():
    found = run(equation("acceleration", speed_limit=6), 3)
    assert_allclose(np.diff(found) / STEP, np.minimum(3 * TIMES[1:], 6))
    assert found[200] == pytest.approx(3 * 2**2 / 2, rel=0.01)


@pytest.mark.parametrize("damping", [0.2, 0.6])
def test_a_level_with_inertia_overshoots_as_a_mass_on_a_spring_does(damping):
    frequency, step = 2 * np.pi, 0.001
    law = equation(time_constant=2 * damping / frequency, inertia=1 / (2 * damping * frequency))
    found, ringing = run(law, np.ones(1000), step=step), np.sqrt(1 - damping**2)
    assert found.max() - 1 == pytest.approx(np.exp(-np.pi * damping / ringing), rel=0.02)
    assert step * found.argmax() == pytest.approx(np.pi / frequency / ringing, rel=0.02)


@pytest.mark.parametrize(("amplitude", "hangs_at"), [(0.1, 0.0), (2.0, 0.0), (2.0, 0.7)])
def test_a_pendulum_keeps_its_swing_and_has_the_period_of_its_amplitude(amplitude, hangs_at):
    gravity = {"gravity_sine": 16 * np.cos(hangs_at), "gravity_cosine": -16 * np.sin(hangs_at)}
    law = equation("acceleration", wavenumber=0.5, load_centre=3, **gravity)
    angles = (run(law, 0, [3 + 2 * (hangs_at + amplitude)]) - 3) / 2 - hangs_at
    half_period = 2 * ellipk(np.sin(amplitude / 2) ** 2) / np.sqrt(16 * 0.5)
    assert angles.min() == pytest.approx(-amplitude, rel=0.01)
    assert TIMES[angles[:200].argmin()] == pytest.approx(half_period, abs=1.5 * STEP)


def test_slew_limits_make_a_ramp_each_way():
    law = equation(slew_limit=2, fall_limit=5)
    assert_allclose(run(law, 3), np.minimum(2 * TIMES, 3), atol=1e-9)
    assert_allclose(run(law, -3), np.maximum(-5 * TIMES, -3), atol=1e-9)
    speeds = np.diff(run(equation("rate", slew_limit=2), -3)) / STEP
    assert_allclose(speeds, np.maximum(-2 * TIMES[1:], -3), atol=1e-9)


@pytest.mark.parametrize(("target", "end"), [(3, 2.5), (-3, -2.5), (0.4, 0)])
def test_a_servo_with_slack_stops_short(target, end):
    found = run(equation(time_constant=0.2, slack=0.5), target)
    assert_allclose(found, end * (1 - np.exp(-TIMES / 0.2)), atol=1e-9)


def test_drag_settles_a_level_where_it_balances_the_drive():
    law = equation(time_constant=0.2, drag=0.5, load_centre=1)
    assert (run(law, 5)[-1], run(law, -3)[-1]) == pytest.approx((3, -1))


def test_a_stop_takes_all_speed_so_that_the_body_leaves_it_from_rest():
    law = equation("rate", time_constant=0.3, lower_stop=-9, upper_stop=1)
    found = run(law, np.repeat([2.0, -1.0], 200))
    assert found.max() == found[150] == 1
    assert_allclose(found[199:] - 1, run(law, -1)[:201], atol=1e-9)


@pytest.mark.parametrize("form", ["level", "rate"])
def test_dry_friction_holds_within_the_band_and_stops_a_coast_in_a_finite_time(form):
    band = {"gain": 1.0, "band_low": -0.5, "band_high": 0.5}
    law = equation(form, band, time_constant=0.2, friction=0.5)
    assert not run(law, 0.49).any()
    found = run(law, np.repeat([2.5, 0.0], 400))
    speeds = found if form == "level" else np.diff(found, prepend=0) / STEP
    assert_allclose(speeds[:400], 2 * (1 - np.exp(-TIMES / 0.2)), atol=1e-6)
    assert_allclose(speeds[399:-1], (2.5 * np.exp(-TIMES / 0.2) - 0.5).clip(min=0), atol=1e-6)


def test_an_unsigned_sensor_dips_to_rest_as_the_motion_reverses():
    commands = np.repeat([-2.0, 2.0], 100)
    signed = run(equation(time_constant=0.1, offset=5), commands, [4.0])
    found = run(equation(unsigned=True, time_constant=0.1, offset=5), commands, [6.0])
    assert_allclose(found, 5 + np.abs(signed - 5))


@given(
    st.sampled_from(["level", "rate", "acceleration"]),
    st.lists(st.sets(st.sampled_from(list(PARTS))), min_size=2, max_size=4),
    SEEDS,
)
def test_equations_that_are_stepped_together_move_as_each_does_alone(form, choices, seed):
    laws = [equation(form, BAND, **{name: PARTS[name] for name in parts}) for parts in choices]
    start = Start(np.zeros((1, 1)), 0.0)
    together = integrate(laws, drives(laws, window(u=steps(seed))), start, STEP)
    assert_allclose(together[:, :, 0].T, [run(law, steps(seed)) for law in laws], atol=1e-9)


@pytest.mark.parametrize("lost", [[], [0], [2]])
def test_the_first_readings_give_the_speed_with_which_a_body_coasts(lost):
    true = 1 + 4 * 0.5 * (1 - np.exp(-TIMES / 0.5))
    first = true[:5].copy()
    first[lost] = np.nan
    found = run(equation("rate", time_constant=0.5), 0, first)
    assert_allclose(found[5:], true[5:], rtol=1e-6)


def test_a_velocity_sensor_gives_the_speed_that_coarse_positions_hide():
    rates = np.full((5, 1), 4.0)
    found = run(equation("acceleration"), 0, np.zeros(5), noise=100.0, rates=rates)
    assert_allclose(np.diff(found)[5:] / STEP, 4, rtol=0.01)


def test_noise_in_the_first_readings_is_averaged():
    noise, law = np.random.default_rng(0).standard_normal((5, 400)), equation(time_constant=100)
    found = integrate([law], np.zeros((10, 1, 400)), Start(noise, 10.0), STEP)
    assert found[-1].std() == pytest.approx(1 / np.sqrt(5), rel=0.15)
