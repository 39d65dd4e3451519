"""Small generated logs, each of a machine that is easy to get wrong, and their exact answers."""

from dataclasses import replace
from functools import cache
from math import inf, nan

import pandas as pd
import pytest

import qual_learner
from benchmarks.plants.claims import Reader
from benchmarks.plants.judge import judge
from benchmarks.plants.logs import Log
from benchmarks.plants.truth import Figure, Mark, Slope, Truth

NEAR = 0.01  # of a variable's span: these logs place their landmarks well


def moves(motor, sensor, gain, *stretches, order=0, at=(), rest=None, **figures):
    """`gain` holds over each stretch of commands, while the other variables are `at` these."""
    slopes = [
        Slope(motor, sensor, {**dict(at), motor: a}, {**dict(at), motor: b}, gain, order)
        for a, b in stretches
    ]
    marks = () if rest is None else (Mark(sensor, "any", rest, required=False),)
    return Truth(tuple(slopes), marks, tuple(Figure(sensor, *pair) for pair in figures.items()))


def marks(variable, kind, *values, **details):
    return Truth(marks=tuple(Mark(variable, kind, value, **details) for value in values))


def stops(sensor, low, high):
    return marks(sensor, "lower_stop", low) + marks(sensor, "upper_stop", high)


def plain(motor, sensor, gain, stretch, **figures):
    neutral = marks(motor, "neutral", 0, required=False)
    return moves(motor, sensor, gain, stretch, rest=0, **figures) + neutral


def banded(motor, sensor, gain, low, high, ends, spread=0.0, **figures):
    edges = marks(motor, "edge", low, high, spread=spread)
    clear = 0.05 * (ends[1] - ends[0])
    stretches = (ends[0], low - clear), (high + clear, ends[1])
    return moves(motor, sensor, gain, *stretches, rest=0, **figures) + edges


def only_sign(motor, sensor):
    slope = Slope(motor, sensor, {}, {}, 1, required=False)
    return Truth((slope,)) + marks(motor, "neutral", 0, required=False)


def turns(throttle, steer, gain, centre, cruise):
    """The yaw rate is `gain` × speed × (steer − centre), at each throttle and speed of `cruise`."""
    truth = marks(steer, "neutral", centre) + Truth(related=((throttle, "yaw_rate"),))
    for command, speed in cruise:
        at = {throttle: command, "speed": speed}
        truth += moves(steer, "yaw_rate", gain * speed, (-0.25, 0.25), at=at, rest=0)
    return truth


def joint(name, low, high):
    motor, sensor = f"cmd_{name}", f"q_{name}"
    follows = moves(motor, sensor, 1, (0.8 * low, 0.8 * high), slew_limit=nan, slack=nan)
    # Under load a joint sags, so its target reaches the stop a little apart from it.
    beyond = marks(motor, "limit", low, high, required=False, spread=0.1)
    return follows + stops(sensor, low, high) + beyond


def limited(motor, sensor, top):
    return marks(motor, "limit", -top, top) + marks(sensor, "any", -top, top, required=False)


PWM = (-220, 220)
CAR = plain("throttle", "speed", 2, (0, 0.9), time_constant=0.15)
CAR += turns("throttle", "steer", 1 / 0.3, 0, [(0.5, 1), (-0.25, -0.5)])

# The motors, the dead time, and the rest of the truth. Any other claim is false.
# Figures that the cases' README does not give were measured from the logs.
CASES = {
    "dc_motor": (
        "volts",
        0.06,
        banded("volts", "speed", 0.435, -1.1, 1.1, (-11, 11), time_constant=0.29),
    ),
    "band_slow": ("pwm", 0.02, banded("pwm", "speed", 1, -40, 60, PWM, time_constant=0.5)),
    "no_band": ("pwm", 0.02, plain("pwm", "speed", 1, PWM, time_constant=0.15)),
    "no_band_slow": ("pwm", 0.02, plain("pwm", "speed", 1, PWM, time_constant=0.8)),
    "fast_ramp": ("volts", nan, only_sign("volts", "speed")),
    "neutral_127": ("cmd", 0.02, banded("cmd", "speed", 1, 117, 137, (9, 245), time_constant=0.1)),
    "gravity_axis": ("pwm", 0.02, banded("pwm", "speed", 1, 30, 70, (-90, 190))),
    "mass_with_friction": (
        "force",
        0.02,
        # A damping of 0.3 and a mass of 2.
        moves("force", "x", 1 / 0.3, (-2.8, -1), (1, 2.8), order=1, time_constant=2 / 0.3)
        + banded("force", "v", 1 / 0.3, -0.8, 0.8, (-2.8, 2.8))
        + stops("x", -1, 1),
    ),
    "creeping_joint": (
        "u_pan",
        0.02,
        # While it moves, each speed is exactly 0.86177 of the last + 0.4147 × (u_pan − 0.2).
        moves("u_pan", "q_pan", 3, (-0.55, -0.25), (0.25, 0.55), order=1, time_constant=0.134)
        + banded("u_pan", "v_pan", 3, -0.2, 0.2, (-0.55, 0.55))
        + stops("q_pan", -1.5, 2),
    ),
    "heater": ("heat", 0.02, moves("heat", "temp", 1, (5, 95), time_constant=3)),
    "sine_command": ("pwm", 0.02, plain("pwm", "speed", 1, (-180, 180), time_constant=0.15)),
    "sine_ambiguous": ("pwm", 0.4, replace(only_sign("pwm", "pos"), undecidable=True)),
    "slow_servo": ("target", 0.02, moves("target", "angle", 1, (-70, 70), slew_limit=60)),
    "servo_with_speed": (
        "target",
        0.02,
        moves("target", "position", 1, (-1.4, 1.4), time_constant=0.15)
        + marks("velocity", "any", 0, required=False)
        + Truth(related=(("target", "velocity"),)),
    ),
    "servo_arm": (
        "cmd_pan cmd_lift cmd_elbow",
        nan,
        joint("pan", -1.5, 2) + joint("lift", -1, 0.8) + joint("elbow", -0.5, 1.8),
    ),
    "tight_tracking": (
        "target0 target1 target2",
        0,
        sum((moves(f"target{i}", f"actual{i}", 1, (-0.7, 0.7)) for i in range(3)), Truth()),
    ),
    "two_value_gripper": ("target", 0.02, moves("target", "angle", 1, (20, 80), slew_limit=120)),
    "car_mostly_forward": ("throttle steer", 0.02, CAR),
    "car_both_ways": ("throttle steer", 0.02, CAR),
    "steering_offset": (
        "speed_cmd steer_cmd",
        0.1,
        plain("speed_cmd", "speed", 1, (0.85, 1.45))
        + turns("speed_cmd", "steer_cmd", 3.09, 0.05, [(1.15, 1.15)]),
    ),
    "wheel_separation": (
        "cmd_v cmd_w",
        0.1,
        plain("cmd_v", "odom_v", 1, (-0.18, 0.27))
        + plain("cmd_w", "odom_w", 1, (-0.9, 0.9))
        + plain("cmd_w", "gyro_z", 0.75, (-0.9, 0.9)),
    ),
    "base_with_limits": (
        "cmd_v cmd_w",
        0.15,
        # No command was tried between −0.034 and −0.013.
        banded("cmd_v", "v", 1, -0.03, 0.03, (-0.24, 0.24), spread=0.005, slew_limit=0.5)
        + limited("cmd_v", "v", 0.26)
        + plain("cmd_w", "w", 1, (-1.7, 1.7), slew_limit=3.2)
        + limited("cmd_w", "w", 1.82),
    ),
    "ignored_above_limit": (
        "cmd_v",
        0.1,
        # No command was tried between 0.205 and 0.211.
        plain("cmd_v", "odom_v", 1, (0.02, 0.2)) + marks("cmd_v", "cut", 0.21, spread=0.003),
    ),
    "direction_pin": (
        "pwm dir",
        0.02,
        moves("pwm", "speed", 1, (60, 240), at={"dir": 1}, rest=0)
        + moves("pwm", "speed", -1, (60, 240), at={"dir": 0})
        + marks("pwm", "edge", 40)
        + marks("dir", "any", 0.5, required=False, spread=0.5)
        + Truth(related=(("dir", "speed"),)),
    ),
    "unsigned_speed": (
        "pwm",
        0.02,
        moves("pwm", "rpm", 1, (60, 240), rest=0)
        + moves("pwm", "rpm", -1, (-240, -60))
        + marks("pwm", "edge", -40, 40),
    ),
    "changes_halfway": (
        "pwm",
        0.02,
        replace(banded("pwm", "speed", 0.7, -80, 80, PWM), changes=True)
        + marks("pwm", "edge", -40, 40, required=False),
    ),
    "command_follows_sensor": ("cmd", nan, Truth()),
    "logged_on_change": ("pwm", 0.06, banded("pwm", "speed", 7.3, -40, 60, PWM)),
    "lost_commands": ("pwm", 0.06, banded("pwm", "speed", 1, -40, 60, PWM)),
}


@pytest.fixture(scope="module")
def learned(shared_data):
    """Gives a case's log and its model, which is learned once."""
    folder = shared_data.parent / "cases" / "logs"
    if not folder.is_dir():
        pytest.skip("the cases are not in ../shared/cases")
    assert {path.stem for path in folder.glob("*.csv")} == set(CASES)

    @cache
    def learn(name):
        names, delay, truth = CASES[name]
        path, motors = folder / f"{name}.csv", tuple(names.split())
        frame = pd.read_csv(path).ffill()
        step, sensors = frame.time_s[1], tuple(frame.columns.drop(["time_s", *motors]))
        log = Log(name, 0, "case", True, step, motors, sensors, frame, replace(truth, delay=delay))
        return log, qual_learner.learn(path, motors, learner="rules")

    return learn


@pytest.mark.parametrize("name", CASES)
def test_a_case_gets_its_right_answer_and_no_false_claim(learned, name):
    verdict = judge(*learned(name), near=NEAR)
    assert not verdict.false and not verdict.missed, str(verdict)


@pytest.mark.parametrize(
    ("name", "doubt"),
    [
        ("fast_ramp", "one_ramp"),
        ("sine_ambiguous", "periodic"),
        ("command_follows_sensor", "feedback"),
    ],
)
def test_what_a_log_cannot_settle_is_said(learned, name, doubt):
    assert doubt in {doubt.kind for doubt in learned(name)[1].rules.doubts}


@pytest.mark.parametrize("name", ["two_value_gripper", "logged_on_change"])
def test_commands_that_are_logged_on_change_never_expire(learned, name):
    assert learned(name)[1].provenance.command_life in (None, inf)


@pytest.mark.parametrize(
    ("name", "sensor", "point", "value", "within"),
    [
        ("heater", "temp", {"heat": 50}, 70, 1),
        ("gravity_axis", "speed", {"pwm": 0}, -30, 2),
        ("gravity_axis", "speed", {"pwm": 50}, 0, 1),
        ("ignored_above_limit", "odom_v", {"cmd_v": 0.25}, 0, 0.003),
        ("wheel_separation", "gyro_z", {"cmd_w": 1}, 0.75, 0.01),
        *(("tight_tracking", f"actual{i}", {f"target{i}": 0.7}, 0.7, 0.001) for i in range(3)),
    ],
)
def test_a_sensor_settles_where_it_should(learned, name, sensor, point, value, within):
    log, model = learned(name)
    assert model.rules.law_of(sensor)
    settled = Reader(model.rules.laws, log.frame).response(sensor, point)
    assert settled == pytest.approx(value, abs=within)


@pytest.mark.parametrize(
    ("name", "position", "velocity"),
    [("servo_with_speed", "position", "velocity"), ("mass_with_friction", "x", "v")],
)
def test_a_velocity_is_the_rate_of_its_position(learned, name, position, velocity):
    law = learned(name)[1].rules.law_of(velocity)
    assert (law.form, law.terms[0].source) == ("derivative", position)
    assert law.terms[0].value("gain") == pytest.approx(1, rel=0.1)


def test_a_change_is_dated_and_the_former_law_is_kept(learned):
    rules = learned("changes_halfway")[1].rules
    (former,) = rules.former_laws
    term = former.terms[0]
    assert rules.law_of("speed").valid.start == pytest.approx(30, abs=2)
    assert (term.value("band_low"), term.value("band_high")) == pytest.approx((-40, 40), abs=5)
    assert term.value("gain") == pytest.approx(1, rel=0.1)
