"""One motor, whose speed lags a shaped command."""

import math
from collections.abc import Sequence
from dataclasses import replace

from numpy.random import Generator

from benchmarks.plants.kinds.draws import (
    Shape,
    at_rest,
    banded,
    draw_band,
    draw_delay,
    draw_lag,
    draw_sign,
    log_uniform,
    straight,
)
from benchmarks.plants.physics import Body, Follower, Machine, Motor, clip
from benchmarks.plants.truth import Figure, Mark, Truth

_TRAVEL = 20  # rows; a position's noise is scaled to what it covers in this long, or in settling


def tachometer(rng: Generator, shape: Shape, lag: float, slew: float = math.inf) -> Machine:
    speed, delay = Follower(lag, slew), draw_delay(rng, lag)
    truth = Truth(marks=(*shape.marks, at_rest("speed")), delay=delay)
    truth += shape.truth("speed", 0, lag)
    sensors = {"speed": math.copysign(1, truth.slopes[0].gain)}
    settling = 2 * (lag + delay) + 1 / slew
    return Machine(lambda u: (speed.follow(shape.drive(u[0])),), sensors, truth, settling)


def encoder(rng: Generator, shape: Shape, lag: float) -> Machine:
    body, delay = Body(lag), draw_delay(rng, lag)
    truth = Truth(marks=shape.marks, delay=delay) + shape.truth("position", 1, lag)
    settling = max(2 * (lag + delay), _TRAVEL)
    sensors = {"position": math.copysign(settling, truth.slopes[0].gain)}
    return Machine(lambda u: (body.push(shape.drive(u[0])).position,), sensors, truth, settling)


def plain_motor(rng: Generator) -> Machine:
    return tachometer(rng, straight(draw_sign(rng)), draw_lag(rng))


def plain_position(rng: Generator) -> Machine:
    neutral = rng.uniform(-0.2, 0.2) if rng.random() < 0.5 else 0.0
    return encoder(rng, straight(draw_sign(rng), neutral, required=True), draw_lag(rng))


def dead_band(rng: Generator) -> Machine:
    return tachometer(rng, draw_band(rng), draw_lag(rng))


def band_position(rng: Generator) -> Machine:
    return encoder(rng, draw_band(rng), draw_lag(rng))


def band_with_jump(rng: Generator) -> Machine:
    """A driver that drops small commands, and passes the others on whole."""
    return tachometer(rng, draw_band(rng, jump=True), draw_lag(rng))


def lopsided(rng: Generator) -> Machine:
    low, high = -rng.uniform(0.05, 0.4), rng.uniform(0.05, 0.4)
    shape = banded(draw_sign(rng), low, high, reverse=rng.uniform(0.4, 0.8))
    return (tachometer if rng.random() < 0.7 else encoder)(rng, shape, draw_lag(rng))


def _draw_saturation(rng: Generator) -> Shape:
    gain, limit = draw_sign(rng), rng.uniform(0.45, 0.75)
    marks = Mark("u", "neutral", 0.0, False), Mark("u", "limit", -limit), Mark("u", "limit", limit)
    stretch = -0.9 * limit, 0.9 * limit, "gain"
    return Shape(lambda u: gain * clip(u, -limit, limit), (stretch,), marks)


def saturation(rng: Generator) -> Machine:
    shape = _draw_saturation(rng)
    tops = (at_rest("speed", shape.drive(end)) for end in (-1, 1))
    return tachometer(rng, replace(shape, marks=(*shape.marks, *tops)), draw_lag(rng))


def position_with_top_speed(rng: Generator) -> Machine:
    return encoder(rng, _draw_saturation(rng), log_uniform(rng, 2, 30))


def curve(rng: Generator) -> Machine:
    """A propeller's thrust, or a drive that tires. Straight pieces may bend anywhere along it."""
    gain = draw_sign(rng)
    square = rng.uniform(0.4, 0.8) if rng.random() < 0.6 else -rng.uniform(0.3, 0.7)
    marks = Mark("u", "neutral", 0.0, False), Mark("u", "bend", 0.0, False, spread=1.0)
    stretches = (0.0, 0.4, ""), (0.4, 0.8, ""), (-0.8, 0.0, "")
    shape = Shape(lambda u: gain * u * (1 - square + square * abs(u)), stretches, marks)
    return tachometer(rng, shape, draw_lag(rng))


def ignored_above(rng: Generator) -> Machine:
    gain, limit = draw_sign(rng), rng.uniform(0.5, 0.8)
    cuts = (Mark("u", "cut", end, abrupt=True) for end in (-limit, limit))
    marks = Mark("u", "neutral", 0.0, required=False), *cuts
    stretch = -0.8 * limit, 0.8 * limit, "gain"
    shape = Shape(lambda u: gain * u if abs(u) <= limit else 0.0, (stretch,), marks)
    return tachometer(rng, shape, draw_lag(rng))


def magnitude(rng: Generator) -> Machine:
    """A tachometer that can't tell which way it turns."""
    edge = rng.uniform(0.08, 0.35)
    signed = tachometer(rng, banded(1.0, -edge, edge), draw_lag(rng))
    forward, backward = signed.truth.slopes
    slopes = forward, replace(backward, gain=-backward.gain, stated="")
    truth = replace(signed.truth, slopes=slopes)
    return replace(signed, step=lambda u: (abs(signed.step(u)[0]),), truth=truth)


def acceleration_limit(rng: Generator) -> Machine:
    """Half of them only ramp. The others ease in over the last 10% to 25% of the span."""
    rise = log_uniform(rng, 12, 50)  # rows from rest to full speed
    lag = rise * rng.uniform(0.2, 0.5) if rng.random() < 0.5 else 0.0
    shape = draw_band(rng) if rng.random() < 0.3 else straight(draw_sign(rng))
    machine = tachometer(rng, shape, lag, 1 / rise)
    limit = Truth(figures=(Figure("speed", "slew_limit", 1 / rise),))
    return replace(machine, truth=machine.truth + limit, settling=rise)


def heater(rng: Generator) -> Machine:
    lag = log_uniform(rng, 20, 100)
    temperature, delay = Follower(lag), draw_delay(rng, lag)
    shape = Shape(lambda u: u, ((0.1, 0.9, "gain"),))
    truth = Truth(delay=delay) + shape.truth("temperature", 0, lag)
    sensors, motors = {"temperature": 0.5}, {"u": Motor(0.0, 1.0)}
    return Machine(lambda u: (temperature.follow(u[0]),), sensors, truth, lag, motors)


def rate_sensor(rng: Generator) -> Machine:
    """A position, with its velocity beside it."""
    shape = draw_band(rng) if rng.random() < 0.5 else straight(draw_sign(rng), required=True)
    lag = log_uniform(rng, 2, 30)
    machine, body = encoder(rng, shape, lag), Body(lag)

    def step(u: Sequence[float]) -> Sequence[float]:
        return body.push(shape.drive(u[0])).position, body.speed

    truth = machine.truth + shape.truth("speed", 0, lag) + Truth(marks=(at_rest("speed"),))
    return replace(machine, step=step, sensors={**machine.sensors, "speed": 1.0}, truth=truth)


def copy_sensor(rng: Generator) -> Machine:
    """Two tachometers on one shaft."""
    shape = draw_band(rng) if rng.random() < 0.5 else straight(draw_sign(rng))
    lag, ratio = draw_lag(rng), draw_sign(rng)
    machine = tachometer(rng, shape, lag)

    def step(u: Sequence[float]) -> Sequence[float]:
        (speed,) = machine.step(u)
        return speed, ratio * speed

    truth = machine.truth + shape.truth("copy", 0, lag, ratio) + Truth(marks=(at_rest("copy"),))
    return replace(machine, step=step, sensors={**machine.sensors, "copy": 1.0}, truth=truth)


def changes_part_way(rng: Generator) -> Machine:
    """A motor that loses some of its gain, and whose dead band widens."""
    gain, lag, edge = draw_sign(rng), draw_lag(rng), rng.uniform(0.08, 0.2)
    wider = edge + rng.uniform(0.1, 0.2)
    new, worn = banded(gain, -edge, edge), banded(gain * rng.uniform(0.5, 0.75), -wider, wider)
    machine, speed = tachometer(rng, worn, lag), Follower(lag)
    former = Truth(marks=tuple(replace(mark, required=False) for mark in new.marks))
    return replace(
        machine,
        step=lambda u: (speed.follow(new.drive(u[0])),),
        later=(rng.uniform(0.35, 0.6), lambda u: (speed.follow(worn.drive(u[0])),)),
        truth=replace(machine.truth + former, changes=True),
    )


def single_frequency(rng: Generator) -> Machine:
    """One sine can't tell a delay from a lag, nor from a reversed sign."""
    machine = (plain_motor if rng.random() < 0.5 else plain_position)(rng)
    return replace(machine, style="one sine", truth=replace(machine.truth, undecidable=True))
