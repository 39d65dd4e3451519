"""Masses under a force, and servos."""

import math
from collections.abc import Sequence
from dataclasses import replace

from numpy.random import Generator
from scipy.optimize import brentq

from benchmarks.plants.kinds.draws import (
    Shape,
    at_rest,
    banded,
    draw_delay,
    draw_lag,
    draw_sign,
    log_uniform,
    straight,
)
from benchmarks.plants.physics import Body, Follower, Machine, beyond
from benchmarks.plants.truth import Figure, Mark, Slope, Truth

_SWING = 1.4  # radians each way, of a joint that carries a link
_CURVED = Mark("u", "bend", 0.0, required=False, spread=1.0)  # straight pieces may bend anywhere


def _stops(low: float, high: float) -> Truth:
    return Truth(marks=(Mark("position", "lower_stop", low), Mark("position", "upper_stop", high)))


def mass_with_friction(rng: Generator) -> Machine:
    """It takes one to two settling times to cross between its stops."""
    sign, lag, friction = draw_sign(rng), log_uniform(rng, 3, 30), rng.uniform(0.1, 0.35)
    delay, shape = draw_delay(rng, lag), banded(sign, -friction, friction)
    settling = max(2 * (lag + delay), 30)
    low, high = (side * settling * rng.uniform(0.25, 0.5) for side in (-1, 1))
    body = Body(lag, friction, (low, high))
    truth = Truth(marks=shape.marks, delay=delay) + shape.truth("position", 1, lag)
    sensors = {"position": sign * (high - low) / 2}
    truth += _stops(low, high)
    return Machine(lambda u: (body.push(sign * u[0]).position,), sensors, truth, settling)


def gravity_axis(rng: Generator) -> Machine:
    """A lift with dry friction, which sinks when its motor rests."""
    lag, friction = log_uniform(rng, 2, 20), rng.uniform(0.08, 0.18)
    weight = friction + rng.uniform(0.05, 0.25)
    body, delay = Body(lag, friction), draw_delay(rng, lag)
    shape = banded(1.0, weight - friction, weight + friction)
    truth, settling = Truth(marks=shape.marks, delay=delay), max(2 * (lag + delay), 20)
    if rng.random() < 0.5:
        truth += shape.truth("speed", 0, lag) + Truth(marks=(at_rest("speed"),))
        return Machine(lambda u: (body.push(u[0] - weight).speed,), {"speed": 1}, truth, settling)
    truth += shape.truth("position", 1, lag)
    sensors = {"position": settling}
    return Machine(lambda u: (body.push(u[0] - weight).position,), sensors, truth, settling)


def _oscillator(rng: Generator) -> tuple[float, float, float]:
    """A period in rows, and the m/c and k/c that give it a damping ratio of 0.15 to 0.6."""
    period, damping = log_uniform(rng, 30, 100), rng.uniform(0.15, 0.6)
    frequency = 2 * math.pi / period
    return period, 1 / (2 * damping * frequency), frequency / (2 * damping)


def pendulum(rng: Generator) -> Machine:
    """The full torque holds it 45° to 65° out, and it swings further."""
    period, lag, gravity = _oscillator(rng)
    shape = straight(draw_sign(rng) * gravity * rng.uniform(0.7, 0.9))
    body = Body(lag, load=lambda angle: gravity * math.sin(angle))
    truth = Truth(marks=(*shape.marks, at_rest("angle")), delay=draw_delay(rng, lag))
    truth += shape.truth("angle", 1, lag)
    sensors = {"angle": math.copysign(1.5, shape.drive(1))}
    return Machine(lambda u: (body.push(shape.drive(u[0])).position,), sensors, truth, period / 2)


def mass_on_spring(rng: Generator) -> Machine:
    """As a level, its time constant is c/k and its inertia m/c."""
    period, inertia, stiffness = _oscillator(rng)
    sign, body = draw_sign(rng), Body(inertia, load=lambda position: stiffness * position)
    shape, figures = straight(sign), (Figure("position", "inertia", inertia),)
    truth = Truth((), (*shape.marks, at_rest("position")), figures, draw_delay(rng, inertia))
    truth += shape.truth("position", 0, 1 / stiffness)
    force, sensors = sign * stiffness, {"position": sign}
    return Machine(lambda u: (body.push(force * u[0]).position,), sensors, truth, period / 2)


def valley(rng: Generator) -> Machine:
    """A cart on a level floor, with a hill at each end that grows steeper as it climbs."""
    period, lag, stiffness = _oscillator(rng)
    shape, foot = straight(draw_sign(rng)), period * rng.uniform(0.1, 0.25)
    body = Body(lag, load=lambda position: stiffness * beyond(position, -foot, foot))
    feet = at_rest("position", -foot), at_rest("position", foot)
    truth = Truth(marks=(*shape.marks, *feet), delay=draw_delay(rng, lag))
    truth += shape.truth("position", 1, lag)
    sensors = {"position": shape.drive(foot + 1 / stiffness)}
    return Machine(lambda u: (body.push(shape.drive(u[0])).position,), sensors, truth, period)


def _servo(rng: Generator, joint: Follower, extra: Truth, gain: float = 1.0) -> Machine:
    lag = joint.time_constant
    delay = draw_delay(rng, lag)
    truth = Truth(delay=delay) + straight(gain).truth("position", 0, lag) + extra
    settling = 1 / joint.slew if joint.slew < math.inf else 2 * (lag + delay)
    sensors = {"position": gain}
    return Machine(
        lambda u: (joint.follow(gain * u[0]),), sensors, truth, settling, same_units=True
    )


def servo(rng: Generator) -> Machine:
    return _servo(rng, Follower(draw_lag(rng)), Truth())


def servo_in_other_units(rng: Generator) -> Machine:
    return replace(_servo(rng, Follower(draw_lag(rng)), Truth(), draw_sign(rng)), same_units=False)


def servo_with_slack(rng: Generator) -> Machine:
    slack = rng.uniform(0.02, 0.1)
    joint = Follower(log_uniform(rng, 2, 15), slack=slack)
    return _servo(rng, joint, Truth(figures=(Figure("position", "slack", slack),)))


def servo_with_top_speed(rng: Generator) -> Machine:
    rise = log_uniform(rng, 12, 50)  # rows from the middle to one end
    joint = Follower(rise * rng.uniform(0.2, 0.5) if rng.random() < 0.6 else 0.0, 1 / rise)
    return _servo(rng, joint, Truth(figures=(Figure("position", "slew_limit", 1 / rise),)))


def servo_with_stops(rng: Generator) -> Machine:
    """It is also true that targets beyond the stops do no more."""
    low, high = -rng.uniform(0.4, 0.75), rng.uniform(0.4, 0.75)
    limits = Truth(marks=tuple(Mark("u", "limit", end, required=False) for end in (low, high)))
    joint = Follower(log_uniform(rng, 2, 15), stops=(low, high))
    machine = _servo(rng, joint, _stops(low, high) + limits)
    between = replace(machine.truth.slopes[0], start={"u": 0.8 * low}, end={"u": 0.8 * high})
    return replace(machine, truth=replace(machine.truth, slopes=(between,)))


def servo_with_sag(rng: Generator) -> Machine:
    """A shoulder, which falls short of its target most when the arm is level."""
    lag, weight, level = log_uniform(rng, 2, 15), rng.uniform(0.04, 0.15), rng.uniform(-0.5, 0.5)
    joint, delay = Follower(lag), draw_delay(rng, lag)

    def sag(position: float) -> float:
        return weight * math.cos(_SWING * (position - level))

    def step(u: Sequence[float]) -> Sequence[float]:
        return (joint.follow(u[0] - sag(joint.value)),)

    shape = Shape(lambda u: brentq(lambda x: x + sag(x) - u, -2, 2), ((-0.9, 0, ""), (0, 0.9, "")))
    truth = Truth(marks=(_CURVED,), delay=delay) + shape.truth("position", 0, lag)
    return Machine(step, {"position": 1.0}, truth, 2 * (lag + delay), same_units=True)


def servo_with_tip(rng: Generator) -> Machine:
    """A joint, and the sine and cosine of its angle."""
    machine = _servo(rng, Follower(log_uniform(rng, 2, 15)), Truth(marks=(_CURVED,)))
    parts = {"height": (math.sin, [(-0.5, 0.5)]), "reach": (math.cos, [(-0.9, -0.2), (0.2, 0.9)])}
    slopes = tuple(
        Slope("u", name, {"u": a}, {"u": b}, (f(_SWING * b) - f(_SWING * a)) / (b - a), stated="")
        for name, (f, stretches) in parts.items()
        for a, b in stretches
    )

    def step(u: Sequence[float]) -> Sequence[float]:
        (position,) = machine.step(u)
        return position, math.sin(_SWING * position), math.cos(_SWING * position)

    turn = replace(_CURVED, variable="position"), at_rest("position"), at_rest("u")
    sensors = {**machine.sensors, "height": 1.0, "reach": 0.5}
    return replace(machine, step=step, sensors=sensors, truth=machine.truth + Truth(slopes, turn))
