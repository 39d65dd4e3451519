"""Whether a fitted band or limit was really seen to act."""

import math
from functools import lru_cache

import numpy as np

from qual_learner.core.arrays import count_visits
from qual_learner.laws.coordinates import STOPS, factor_reach
from qual_learner.laws.equation import OWN, Equation, Key, shape
from qual_learner.laws.fitting import Fit
from qual_learner.laws.log import Column
from qual_learner.laws.motion import drives
from qual_learner.laws.objective import NEARLY_WHITE, Sample
from qual_learner.laws.plausibility import LEAST_OCCASIONS, SHARES, SIDES, band_of, is_plausible
from qual_learner.laws.shapes import LIMITS

_PRESSED = 0.04  # of a span: how far a sensor would have gone past a limit
_GIVE = 0.03  # of a span: how far a real stop yields
_PASSED = 0.002  # of the rows: no more may lie beyond a limit
_YIELDING = 0.12  # of how far it would have gone: a sensor that goes more met no limit
_LEAST_PRESSED = 6  # rows
CLEAR = 5.0  # systematic errors that a dead band must span
_PACES = "slew_limit", "speed_limit"
_PINNED_ROWS = 20
_ROUGH = 0.04  # of a sensor's motion
_HELD_BACK = 1.3  # times a top speed: how fast it would have gone
_AS_WELL = 3.0  # times the usual error: the most at the commands that are said to be ignored


def is_credible(best: Fit) -> bool:
    """Whether it is plausible, and no limit was passed. An object in the way is no limit."""
    equation, sensor = best.equation, best.sample.sensor
    if not is_plausible(equation, best.sample):
        return False
    for source, name in (key for key in equation if key[1] in LIMITS):
        commands = best.sample.log[source].filled[best.sample.ticks]
        beyond = (commands > equation[source, name]) == (name == LIMITS[1])
        usual = np.abs(best.errors[~beyond]).mean() + best.sample.floor if not beyond.all() else 0.0
        if not beyond.any() or np.abs(best.errors[beyond]).mean() > _AS_WELL * usual:
            return False
    if "stiffness" in equation.own and best.error > _ROUGH * best.sample.motion + 2 * sensor.noise:
        return False  # three free corners fit much that is no hill
    bands = ((best.sample.log[s], band_of(equation, best.sample, s)) for s in equation.sources)
    if (
        any(band and _is_rounding(motor, *band) for motor, band in bands)
        and best.sample.memory(best.errors) > NEARLY_WHITE
    ):
        return False
    is_level, give = equation.form == "level", _give(sensor)
    for name in (name for name in SIDES if name in equation.own and (is_level or name in STOPS)):
        past = SIDES[name] * (sensor.values[sensor.known] - equation[OWN, name])
        is_exact = name not in STOPS and best.error < 2 * best.sample.floor + sensor.noise
        is_peak = (
            is_level
            and not is_exact
            and count_visits(past > -give, past < -2 * give) < LEAST_OCCASIONS
        )
        if is_level and name in STOPS and SIDES[name] not in sensor.dwellings:
            is_peak |= best.sample.memory(best.errors) > NEARLY_WHITE
        if is_peak or np.mean(past > give) > _PASSED:
            return False
    return True


@lru_cache(maxsize=8)
def unwitnessed(best: Fit) -> list[Key]:
    """The bands and factors that are lost among the law's faults, and the limits hardly met."""
    equation, faint = best.equation, []
    for source in equation.sources:
        band = band_of(equation, best.sample, source)
        if band and not _is_clear(best, source, *band):
            faint += [key for key in equation if key[0] == source and "band" in key[1]][:1]
        if (source, "factor_zero") in equation and best.sample.memory(best.errors) > NEARLY_WHITE:
            low, high = best.sample.log[equation.factors[source]].at(np.array([-0.2, 1.2]))
            if not low < equation[source, "factor_zero"] < high:
                faint.append((source, "factor_zero"))
    limits = ((name, side) for name, side in SIDES.items() if name in equation.own)
    faint += [(OWN, name) for name in _PACES if name in equation.own and not _is_paced(best, name)]
    return faint + [(OWN, name) for name, side in limits if not _is_met(best, name, side)]


def systematic_error(best: Fit) -> float:
    """The part of a law's error that does not average out over a window."""
    return best.error * math.sqrt(min(best.sample.memory(best.errors) / best.sample.horizon, 1))


def reach_of(best: Fit, source: str) -> float:
    """How far a unit of command moves the sensor within a window."""
    equation, sample = best.equation, best.sample
    term, motor = equation.parameters[source], sample.log[source]
    slope = (
        np.ptp(shape(term, motor.at(SHARES))) / motor.width * factor_reach(equation, source, sample)
    )
    time = sample.horizon * sample.step
    share = min(time / 2 / equation.own.get("time_constant", sample.step), 1.0)
    scales = {"level": share, "rate": share * time / 2, "acceleration": time**2 / 4}
    return float(slope * scales[equation.form])


def _is_clear(best: Fit, source: str, low: float, high: float) -> bool:
    is_wide = reach_of(best, source) * (high - low) > CLEAR * systematic_error(best)
    return is_wide and not _is_rounding(best.sample.log[source], low, high)


def _is_rounding(motor: Column, low: float, high: float) -> bool:
    """Two commands that act alike are no band: a driver may merely round them."""
    tried = np.count_nonzero((low <= motor.levels) & (motor.levels <= high))
    return bool(tried < min(3, len(motor.levels) // 3))


def _is_paced(best: Fit, name: str) -> bool:
    """Whether a top speed or acceleration held the motion well back, more than once."""
    equation, sample = best.equation, best.sample.untracked
    order = 1 + (name == "slew_limit" and equation.form != "level")
    free = equation.changed({(OWN, name): None, (OWN, "fall_limit"): None})
    path = sample.simulate([free])[len(sample.start.readings) :, 0]
    pace = np.abs(np.diff(path, order, axis=0)) / sample.step**order
    limit = min(equation[OWN, name], equation.own.get("fall_limit", np.inf))
    held = (pace > _HELD_BACK * limit).sum(axis=0)
    return bool(np.count_nonzero(held) > 1 and held.sum() >= _LEAST_PRESSED)


def is_pinned(equation: Equation, side: int, sample: Sample) -> bool:
    """Whether a noisy reading stuck exactly at one end, more than once, under changing commands."""
    sensor, source = sample.sensor, equation.sources[0]
    if side not in sensor.dwellings or not sensor.noise or equation.form != "level":
        return False
    motor, is_there = sample.log[source], sensor.values == sensor.span[side > 0]
    is_away = np.abs(sensor.values - sensor.span[side > 0]) > _give(sensor)
    return bool(
        is_there.sum() > _PINNED_ROWS
        and count_visits(is_there, is_away) >= LEAST_OCCASIONS
        and np.ptp(np.quantile(motor.filled[is_there], [0.25, 0.75])) > 2 * _PRESSED * motor.width
    )


def _give(sensor: Column) -> float:
    return _GIVE * sensor.width + 4 * sensor.noise


def _is_met(best: Fit, name: str, side: int) -> bool:
    """Whether a limit was pressed against more than once, and held. The data's edge is none."""
    equation, sample, sensor = best.equation, best.sample.untracked, best.sample.sensor
    limit, free = side * equation[OWN, name], equation.changed({(OWN, name): None})
    if name in STOPS and is_pinned(equation, side, sample):
        return True
    if name.startswith("drive"):
        excess = side * sample.scored(drives([free], sample.windows))[0] - limit
        if count_visits(excess > _PRESSED * np.ptp(excess), excess < 0) < 2:
            return False
        if equation.form != "level" or best.error < 2 * (sensor.noise + sample.floor):
            return True
    tolerance = _give(sensor)
    excess = np.fmin(side * sample.scored(sample.simulate([free]))[0] - limit, sensor.width)
    past, depth = side * sample.target - limit, max(_PRESSED * sensor.width, 2 * best.error)
    depth = _PRESSED * sensor.width / 2 if side in sensor.dwellings else depth
    pressed = (excess > depth) & (past > -tolerance)
    if count_visits(pressed, past < -tolerance) < 2 or pressed.sum() < _LEAST_PRESSED:
        return False
    if side in sensor.dwellings or sample.memory(best.errors) > NEARLY_WHITE:
        return side in sensor.dwellings  # a rough law can't tell a limit from a slow approach
    there = (excess > 0) & (past > -tolerance)
    spread, yielding = np.cov(excess[there], past[there])[0]
    return bool(yielding <= _YIELDING * spread)
