"""Proposing changes that are too far from the present law to judge without fitting them."""

import cmath
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qual_learner.core.law import Form
from qual_learner.laws.coordinates import FORCES, SLOPES, STOPS, scaled
from qual_learner.laws.equation import OWN, Equation, own_values
from qual_learner.laws.factors import Options, multiplied, unfactored, with_offset
from qual_learner.laws.fitting import Fit
from qual_learner.laws.objective import NEARLY_WHITE
from qual_learner.laws.shapes import CURVES

_FACTOR_HOPE = 8.0  # prices: enough to be tried


def propose_leaps(best: Fit, options: Options) -> Iterator[tuple[Equation, float]]:
    """Give each with a loss that would make it worth a trial, if nothing better is."""
    equation = best.equation
    if equation.sources[0] in equation.factors:
        yield with_offset(unfactored(best)), best.loss
    if product := multiplied(best, options):
        yield product, best.loss - _FACTOR_HOPE * best.price
    for side, place in best.sample.sensor.dwellings.items():
        if (
            best.sample.memory(best.errors) > NEARLY_WHITE
            and not equation.is_prompt
            and STOPS[side > 0] not in equation.own
        ):
            yield equation.changed({(OWN, STOPS[side > 0]): place}), best.loss - best.price
    if "time_constant" in equation.own and not equation.unsigned:
        leaps = _from_level(best) if equation.form == "level" else _from_rate(best)
        yield from ((leap, best.loss - prices * best.price) for leap, prices in leaps)


def _from_rate(best: Fit) -> Iterator[tuple[Equation, float]]:
    equation, lag = best.equation, best.equation.own["time_constant"]
    if lag > best.sample.horizon * best.sample.step:
        forces = [key for key in equation if key[1] in (*SLOPES, *FORCES, "stiffness")]
        undamped = equation.changed({key: equation[key] / lag for key in forces})
        yield replace(undamped.changed(own_values(time_constant=None)), form="acceleration"), 0
    if "wavenumber" in equation.own and (spring := _as_spring(best)):
        yield spring, 0


def _from_level(best: Fit) -> Iterator[tuple[Equation, float]]:
    equation, sample, own = best.equation, best.sample, best.equation.own
    source, lag = equation.sources[0], own["time_constant"]
    if lag > 4 * sample.horizon * sample.step:
        yield _as_rate(best), 0
    is_bent = "drag" in own or any(key[1] in CURVES for key in equation)
    if is_bent and own.get("inertia", 0.0) > lag / 4:
        wavenumber, centre = 2 / sample.sensor.width, float(sample.target.mean())
        gravity = own_values(gravity_sine=1 / (wavenumber * lag), gravity_cosine=0.0)
        swinging = _as_rate(best).changed(own_values(wavenumber=wavenumber, load_centre=centre))
        yield swinging.changed(gravity), 1
    if "inertia" in own and "friction" not in own and (source, "band_high") in equation:
        # A body that coasts to rest at a steady rate looks like one that swings.
        friction = abs(equation[source, "gain"]) * sample.log[source].width / 25
        coasting = equation.changed(own_values(friction=friction, inertia=None))
        yield coasting.delayed(own["inertia"] / 2), 2
    if "slew_limit" not in own and best.error > 1.2 * sample.sensor.noise + sample.floor:
        # A lag stands in for a top speed so well that the limit alone changes little.
        speeds = sample.log.change(sample.sensor.values, 3)[sample.ticks] / (3 * sample.step)
        if fastest := float(np.quantile(np.abs(np.nan_to_num(speeds)), 0.9)):
            limited = own_values(slew_limit=fastest, time_constant=sample.step, inertia=None)
            yield equation.changed(limited), 3


def _as_rate(best: Fit) -> Equation:
    """A level, without the pull that makes it settle."""
    own, lag = best.equation.own, best.equation.own["time_constant"]
    kept = {name: own[name] for name in STOPS if name in own}
    kept["offset"] = (own["offset"] - float(best.sample.target.mean())) / lag
    kept["time_constant"] = own.get("inertia", best.sample.step)
    if "slew_limit" in own:
        kept |= {"drive_min": -own["slew_limit"], "drive_max": own["slew_limit"]}
    return _converted(best.equation, "rate", kept, 1 / lag)


def _as_spring(best: Fit) -> Equation | None:
    """A pendulum, with its load made straight where it swings."""
    equation, own, centre = best.equation, best.equation.own, float(best.sample.target.mean())
    turn = cmath.exp(1j * own["wavenumber"] * (centre - own["load_centre"]))
    load = turn * complex(own["gravity_sine"], own["gravity_cosine"])
    if (stiffness := own["wavenumber"] * load.real) <= 0:
        return None
    kept = {name: own[name] for name in STOPS if name in own}
    kept["offset"] = centre + (own.get("offset", 0.0) - load.imag) / stiffness
    kept |= {"time_constant": 1 / stiffness, "inertia": own["time_constant"]}
    return _converted(equation, "level", kept, 1 / stiffness)


def _converted(equation: Equation, form: Form, own: dict[str, float], scale: float) -> Equation:
    converted = replace(equation, form=form, parameters={**equation.parameters, OWN: own})
    for source in equation.sources:
        converted = scaled(converted, source, scale)
    return converted.changed({key: None for key in converted if key[1] in CURVES})
