"""Machines with several motors, and logs in which the motors do nothing."""

import math
from collections.abc import Sequence
from dataclasses import replace

from numpy.random import Generator

from benchmarks.plants.kinds.draws import (
    at_rest,
    draw_band,
    draw_delay,
    draw_lag,
    draw_sign,
    log_uniform,
    straight,
)
from benchmarks.plants.kinds.motors import tachometer
from benchmarks.plants.physics import TICK, Follower, Machine, Motor, beyond
from benchmarks.plants.truth import Figure, Mark, Slope, Truth

_SWITCH = Motor(0.0, 1.0, switch=True)


def _anywhere(switch: str) -> Mark:
    """Every value from off to on divides a switch equally well."""
    return Mark(switch, "any", 0.5, required=False, spread=0.5)


def _lag(sensor: str, value: float) -> Figure:
    return Figure(sensor, "time_constant", value)


def _mixer(rng: Generator, gains: list[list[float]], lags: list[float], motor: Motor) -> Machine:
    """Sensor i lags Σ gains[i][j] × motor j."""
    motors = {f"u{j}": motor for j in range(len(gains[0]))}
    sensors = {f"y{i}": row[i] for i, row in enumerate(gains)}
    middle = dict.fromkeys(motors, (motor.low + motor.high) / 2)
    slopes = tuple(
        Slope(name, sensor, middle, middle | {name: 0.9}, gain)
        for sensor, row in zip(sensors, gains, strict=True)
        for name, gain in zip(motors, row, strict=True)
        if gain
    )
    marks = tuple(map(at_rest, sensors)) + tuple(Mark(name, "neutral", 0, False) for name in motors)
    truth = Truth(slopes, marks, tuple(map(_lag, sensors, lags)), draw_delay(rng, min(lags)))
    parts = [(Follower(lag), row) for lag, row in zip(lags, gains, strict=True)]

    def step(u: Sequence[float]) -> Sequence[float]:
        return [part.follow(sum(map(float.__mul__, row, u))) for part, row in parts]

    return Machine(step, sensors, truth, min(2 * (max(lags) + truth.delay), 80), motors)


def several_motors(rng: Generator) -> Machine:
    """A boat or a mecanum base: three motors and two speeds, one of which ignores a motor."""
    gains = [[draw_sign(rng) * rng.uniform(0.3, 0.8) for _ in range(3)] for _ in range(2)]
    gains[0][2] = 0.0
    return _mixer(rng, gains, [draw_lag(rng), draw_lag(rng)], Motor())


def coupled_heaters(rng: Generator) -> Machine:
    gains = [[0.8, rng.uniform(0.15, 0.4)], [rng.uniform(0.15, 0.4), 0.8]]
    return _mixer(rng, gains, [log_uniform(rng, 20, 80) for _ in gains], Motor(0.0, 1.0))


def twin_motors(rng: Generator) -> Machine:
    """Both sides of a drivetrain, driven straight."""
    single = tachometer(rng, draw_band(rng), draw_lag(rng))
    slopes = tuple(
        replace(s, start={**s.start, "twin": s.start["u"]}, end={**s.end, "twin": s.end["u"]})
        for s in single.truth.slopes
    )
    truth = replace(single.truth, slopes=slopes, twins=("u", "twin"))
    return replace(single, motors={"u": Motor(), "twin": Motor()}, truth=truth)


def steering(rng: Generator) -> Machine:
    """A car, whose yaw rate is its speed × its steering. Half of them also reverse."""
    lag, yaw_lag = log_uniform(rng, 3, 20), log_uniform(rng, 2, 6) * (rng.random() < 0.5)
    sign, centre = draw_sign(rng), rng.uniform(-0.2, 0.2) * (rng.random() < 0.6)
    throttle = Motor(-1.0 if rng.random() < 0.5 else 0.0, 1.0)
    speed, yaw = Follower(lag), Follower(yaw_lag)

    def step(u: Sequence[float]) -> Sequence[float]:
        before, after = speed.value, speed.follow(u[0])
        return after, yaw.follow(sign * (u[1] - centre) * (before + after) / 2)

    slopes = [Slope("throttle", "speed", {"throttle": 0.1}, {"throttle": 0.9}, 1.0)]
    for cruise in (0.5, -0.5) if throttle.low else (0.5,):
        left, right = ({"throttle": cruise, "speed": cruise, "steer": s} for s in (-0.8, 0.8))
        slopes.append(Slope("steer", "yaw_rate", left, right, sign * cruise, stated=""))
    marks = Mark("steer", "neutral", centre), Mark("throttle", "neutral", 0.0, required=False)
    truth = Truth(
        tuple(slopes),
        (*marks, at_rest("speed"), at_rest("yaw_rate")),
        (_lag("speed", lag), _lag("yaw_rate", yaw_lag)),
        draw_delay(rng, yaw_lag),
        related=(("throttle", "yaw_rate"),),
    )
    motors, sensors = {"throttle": throttle, "steer": Motor()}, {"speed": 1, "yaw_rate": sign}
    return Machine(step, sensors, truth, 2 * (lag + truth.delay), motors)


def direction_pin(rng: Generator) -> Machine:
    lag, sign, edge = draw_lag(rng), draw_sign(rng), rng.uniform(0.1, 0.35)
    speed, delay = Follower(lag), draw_delay(rng, lag)

    def step(u: Sequence[float]) -> Sequence[float]:
        return (speed.follow(beyond(u[0], -math.inf, edge) * (sign if u[1] else -sign)),)

    slopes = tuple(
        Slope("u", "speed", {"u": edge + 0.05, "pin": pin}, {"u": 0.9, "pin": pin}, gain, stated="")
        for pin, gain in ((1.0, sign), (0.0, -sign))
    )
    marks = Mark("u", "edge", edge), _anywhere("pin"), at_rest("speed")
    truth = Truth(slopes, marks, (_lag("speed", lag),), delay, related=(("pin", "speed"),))
    motors = {"u": Motor(0.0, 1.0), "pin": _SWITCH}
    return Machine(step, {"speed": sign}, truth, 2 * (lag + delay), motors)


def interlock(rng: Generator) -> Machine:
    """A motor that works only while a switch is on, or while a lever is past a threshold."""
    shape = draw_band(rng) if rng.random() < 0.5 else straight(draw_sign(rng), required=True)
    free, is_switch = tachometer(rng, shape, draw_lag(rng)), rng.random() < 0.5
    threshold = 0.5 if is_switch else rng.uniform(-0.5, -0.1)
    gate = _anywhere("enable") if is_switch else Mark("enable", "gate", threshold, abrupt=True)
    slopes = tuple(
        replace(s, start={**s.start, "enable": 1.0}, end={**s.end, "enable": 1.0}, stated="")
        for s in free.truth.slopes
    )
    truth = replace(free.truth, slopes=slopes) + Truth((), (gate,), related=(("enable", "speed"),))
    return replace(
        free,
        step=lambda u: free.step((u[0] if u[1] > threshold else 0.0,)),
        motors={"u": Motor(), "enable": _SWITCH if is_switch else Motor()},
        truth=truth,
    )


def disconnected(rng: Generator) -> Machine:
    """Sensors that wander, walk at random, swing and only hiss, whatever the motor does."""
    memory, period = log_uniform(rng, 5, 200), log_uniform(rng, 50, 2000)
    keep = math.exp(-TICK / memory)
    kick, phase = 0.5 * math.sqrt(1 - keep**2), rng.uniform(0, 2 * math.pi)
    wander = walk = 0.0

    def step(_: Sequence[float]) -> Sequence[float]:
        nonlocal wander, walk, phase
        first, second, hiss = rng.standard_normal(3).tolist()
        wander, walk = keep * wander + kick * first, walk + 0.05 * second
        phase += 2 * math.pi * TICK / period
        return wander, walk, math.sin(phase), hiss

    return Machine(step, dict.fromkeys(("wander", "walk", "swing", "hiss"), 1.0), Truth(), 20)


def command_follows_sensor(rng: Generator) -> Machine:
    """A controller whose output is not connected. Half of them have no set point either."""
    idle = disconnected(rng)
    sensors, wish = {"wander": draw_sign(rng)}, 0.3 * (rng.random() < 0.5)
    return Machine(lambda u: idle.step(u)[:1], sensors, Truth(), 20, style="feedback", wish=wish)
