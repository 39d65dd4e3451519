"""What the data must show before a part may stand in a law, however well it fits."""

import math
from functools import lru_cache

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.laws.coordinates import HILLS, STOPS, factor_reach, longest_delay
from qual_learner.laws.equation import BENDS, OWN, Equation, Key, shape
from qual_learner.laws.fitting import Fit
from qual_learner.laws.log import Column
from qual_learner.laws.motion import drives
from qual_learner.laws.objective import NEARLY_WHITE, Sample

NARROWEST_BAND = 0.015  # of a motor's span: a narrower one can't be told from a slight delay
_BEYOND = 0.02  # of a span: how far commands must have gone past a corner
_PRESSED = 0.04  # of a span: how far a sensor would have gone past a limit
_GIVE = 0.03  # of a span: how far a real stop yields
_PASSED = 0.002  # of the rows: no more may lie beyond a limit
_YIELDING = 0.12  # of how far it would have gone: a sensor that goes more met no limit
_LEAST_PRESSED = 6  # rows
_LEAST_OCCASIONS = 2  # on which a limit was reached; once may be any mishap
_FLAT = 0.12  # of the mean slope
_FLOOR = 0.08  # of a sensor's span: hills that are nearer make one spring
_LOPSIDED = 5.0  # the greatest ratio of the gains either way
_MOST_DRAG = 1.5  # of the straight load, over the sensor's span
_LEAST_TERM = 0.04  # of the strongest term: a weaker one is no more than a sag or a tremor
_SHARES = np.linspace(0, 1, 9)
CLEAR = 5.0  # systematic errors that a dead band must span
_LIKE_UNITS = 0.06  # of its span: a level that settles this near to its command follows a target
_LIMITS = {"lower_stop": -1, "drive_min": -1, "upper_stop": 1, "drive_max": 1}
_PACES = "slew_limit", "speed_limit"


def follows_target(equation: Equation, source: str, sample: Sample) -> bool:
    if equation.form != "level":
        return False
    motor = sample.log[source]
    commands = motor.at(_SHARES)
    settled = equation.own.get("offset", 0.0) + shape(equation.parameters[source], commands)
    gap = np.median(np.abs(settled - commands))
    return bool(gap < _LIKE_UNITS * motor.width)


def idle_side(equation: Equation, source: str, sample: Sample) -> int:
    """The end of a motor's span at which it may be off: -1, 1, or 0 for neither.

    A response that is flat at one end has a threshold if the motor is off there, and otherwise a
    limit. Nothing in the motion tells these apart, and the command's zero may lie anywhere.
    """
    if follows_target(equation, source, sample):
        return 0
    top = np.sign(equation[source, "gain"])
    names = (name for name in equation.own if equation.form == "level" or name not in STOPS)
    is_limited = any(_LIMITS.get(name) == top for name in names)
    return sample.log[source].resting_end or (0 if is_limited else -1)


def is_plausible(equation: Equation, sample: Sample) -> bool:
    """Whether each term matters, and has a shape that the commands which were tried can show."""
    own, log = equation.own, sample.log
    if any(own.get(name, 1.0) <= 0 for name in ("friction", "slack", "drag")):
        return False
    if own.get("drag", 0.0) * sample.sensor.width > _MOST_DRAG:
        return False
    if "stiffness" in own:
        low, high = own.get("hill_low", -np.inf), own.get("hill_high", np.inf)
        if (
            not own["stiffness"]
            or not _FLOOR * sample.sensor.width < high - low
            or not own.keys() & HILLS
        ):
            return False
    plain = [source for source in equation.sources if source not in equation.factors]
    if len(plain) > 1:
        sizes = [np.ptp(shape(equation.parameters[s], log[s].at(_SHARES))) for s in plain]
        if min(sizes) < _LEAST_TERM * max(sizes):
            return False
    if equation.form == "level" and len(equation.sources) == 1 and _band_of(equation, sample):
        low, high = sample.sensor.at(np.array([-0.05, 1.05]))
        if not low <= own["offset"] <= high:  # it is said to rest where it was never seen
            return False
    if (
        "wavenumber" in own
        and equation.form == "rate"
        and own.get("time_constant", 0) < sample.step
    ):
        return False  # what has no inertia does not swing, and is a level
    source = equation.sources[0]
    if equation.form == "level" and (idle := idle_side(equation, source, sample)):
        side = idle * np.sign(equation[source, "gain"])
        if any(name in own for name in _LIMITS if _LIMITS[name] == side):
            return False  # it is the level of an idle motor
    return all(_has_plausible_shape(equation, source, sample) for source in equation.sources)


def _band_of(equation: Equation, sample: Sample, source: str = "") -> tuple[float, float] | None:
    source = source or equation.sources[0]
    term, span = equation.parameters[source], sample.log[source].span
    if "band_low" in term or "band_high" in term:
        return term.get("band_low", span[0]), term.get("band_high", span[1])
    return None


def _has_plausible_shape(equation: Equation, source: str, sample: Sample) -> bool:
    term, motor = equation.parameters[source], sample.log[source]
    if term["delay"] > longest_delay(source, sample) + sample.step / 2:
        return False
    if equation.unsigned:  # a reading that never turns round needs no such story
        ends = shape(term, np.array(motor.span))
        if ends.prod() > 0 or np.abs(ends).min() < 0.1 * np.abs(ends).max():
            return False
    least, greatest = motor.at(np.array([_BEYOND, 1 - _BEYOND]))
    corners = ("band_low", "band_high", "ignored_below", "ignored_above", *BENDS)
    if not all(least <= term[name] <= greatest for name in corners if name in term):
        return False
    for name, side in (("ignored_below", -1), ("ignored_above", 1)):
        beyond = side * (motor.filled - term[name]) > 0 if name in term else None
        if beyond is not None and _occasions(beyond, ~beyond) < _LEAST_OCCASIONS:
            return False
    if band := _band_of(equation, sample, source):
        low, high = band
        side = ("band_low" in term) - ("band_high" in term)
        has_jump = "jump_low" in term or "jump_high" in term
        if side and not has_jump and side != idle_side(equation, source, sample):
            return False
        tried = np.any((low <= motor.levels) & (motor.levels <= high))
        if not tried or high - low < NARROWEST_BAND * motor.width:
            return False
        if "slack" in equation.own:  # what has play is a servo, whose target has no dead band
            return False
        if any(low <= term.get(bend, np.inf) <= high for bend in BENDS):
            return False
    if (
        not 1 / _LOPSIDED
        < term.get("reverse_gain", term["gain"]) / (term["gain"] or 1.0)
        < _LOPSIDED
    ):
        return False
    if "neutral" in term and not motor.at(-0.1) <= term["neutral"] <= motor.at(1.1):
        return False
    if term.keys() <= {"gain", "delay", "source_lag", "centre", "neutral"}:
        return True
    obeyed = {name: value for name, value in term.items() if not name.startswith("ignored")}
    ends = term.get("ignored_below", motor.span[0]), term.get("ignored_above", motor.span[1])
    drive = np.sign(term["gain"]) * shape(obeyed, np.linspace(*ends, 200))
    if (
        not band
        and np.ptp(drive[:10]) < _FLAT * np.ptp(drive) / 20
        and idle_side(equation, source, sample) < 0
    ):
        return False  # a dead band, by another name
    return bool(np.max(np.maximum.accumulate(drive) - drive) <= 0.03 * np.ptp(drive))


def systematic_error(best: Fit) -> float:
    """The part of a law's error that does not average out over a window."""
    return best.error * math.sqrt(min(best.sample.memory(best.errors) / best.sample.horizon, 1))


def reach_of(best: Fit, source: str) -> float:
    """How far a unit of command moves the sensor within a window."""
    equation, sample = best.equation, best.sample
    term, motor = equation.parameters[source], sample.log[source]
    slope = (
        np.ptp(shape(term, motor.at(_SHARES)))
        / motor.width
        * factor_reach(equation, source, sample)
    )
    time = sample.horizon * sample.step
    share = min(time / 2 / equation.own.get("time_constant", sample.step), 1.0)
    scales = {"level": share, "rate": share * time / 2, "acceleration": time**2 / 4}
    return float(slope * scales[equation.form])


@lru_cache(maxsize=8)
def unwitnessed(best: Fit) -> list[Key]:
    """The bands and factors that are lost among the law's faults, and the limits hardly met."""
    equation, faint = best.equation, []
    for source in equation.sources:
        band = _band_of(equation, best.sample, source)
        if band and not _is_clear(best, source, *band):
            faint += [key for key in equation if key[0] == source and "band" in key[1]][:1]
        if (source, "factor_zero") in equation and best.sample.memory(best.errors) > NEARLY_WHITE:
            low, high = best.sample.log[equation.factors[source]].at(np.array([-0.2, 1.2]))
            if not low < equation[source, "factor_zero"] < high:
                faint.append((source, "factor_zero"))
    limits = ((name, side) for name, side in _LIMITS.items() if name in equation.own)
    faint += [(OWN, name) for name in _PACES if name in equation.own and not _is_paced(best, name)]
    return faint + [(OWN, name) for name, side in limits if not _is_met(best, name, side)]


def _is_clear(best: Fit, source: str, low: float, high: float) -> bool:
    """Two commands that act alike are no band: a driver may merely round them."""
    levels = best.sample.log[source].levels
    tried = np.count_nonzero((low <= levels) & (levels <= high))
    is_wide = reach_of(best, source) * (high - low) > CLEAR * systematic_error(best)
    return bool(is_wide and tried >= min(3, len(levels) // 3))


def _is_paced(best: Fit, name: str) -> bool:
    """Whether a top speed or acceleration held the motion back for long, more than once."""
    equation, sample = best.equation, best.sample.untracked
    order = 1 + (name == "slew_limit" and equation.form != "level")
    path = sample.simulate([equation])[len(sample.start.readings) :, 0]
    pace = np.abs(np.diff(path, order, axis=0)) / sample.step**order
    limit = min(equation[OWN, name], equation.own.get("fall_limit", np.inf))
    held = (pace > 0.95 * limit).sum(axis=0)
    return bool(np.count_nonzero(held > 1) > 1 and held.sum() >= _LEAST_PRESSED)


def _give(sensor: Column) -> float:
    return _GIVE * sensor.width + 4 * sensor.noise


def is_credible(best: Fit) -> bool:
    """Whether it is plausible, and no limit was passed. An object in the way is no limit."""
    equation, sensor = best.equation, best.sample.sensor
    if not is_plausible(equation, best.sample):
        return False
    is_level, give = equation.form == "level", _give(sensor)
    for name in (name for name in _LIMITS if name in equation.own and (is_level or name in STOPS)):
        past = _LIMITS[name] * (sensor.values[sensor.known] - equation[OWN, name])
        is_peak = is_level and _occasions(past > -give, past < -2 * give) < _LEAST_OCCASIONS
        if is_level and name in STOPS and _LIMITS[name] not in sensor.dwellings:
            is_peak |= best.sample.memory(best.errors) > NEARLY_WHITE
        if is_peak or np.mean(past > give) > _PASSED:
            return False
    return True


def _is_met(best: Fit, name: str, side: int) -> bool:
    """Whether a limit was pressed against more than once, and held. The data's edge is none."""
    equation, sample, sensor = best.equation, best.sample.untracked, best.sample.sensor
    limit, free = side * equation[OWN, name], equation.changed({(OWN, name): None})
    if name.startswith("drive"):
        excess = side * sample.scored(drives([free], sample.windows))[0] - limit
        if _occasions(excess > _PRESSED * np.ptp(excess), excess < 0) < 2:
            return False
        if equation.form != "level" or best.error < 2 * (sensor.noise + sample.floor):
            return True
    tolerance = _give(sensor)
    excess = np.fmin(side * sample.scored(sample.simulate([free]))[0] - limit, sensor.width)
    past, depth = side * sample.target - limit, max(_PRESSED * sensor.width, 2 * best.error)
    pressed = (excess > depth) & (past > -tolerance)
    if _occasions(pressed, past < -tolerance) < 2 or pressed.sum() < _LEAST_PRESSED:
        return False
    if side in sensor.dwellings or sample.memory(best.errors) > NEARLY_WHITE:
        return side in sensor.dwellings  # a rough law can't tell a limit from a slow approach
    there = (excess > 0) & (past > -tolerance)
    spread, yielding = np.cov(excess[there], past[there])[0]
    return bool(yielding <= _YIELDING * spread)


def _occasions(present: Bools, away: Bools | Floats) -> int:
    return len(np.unique(np.cumsum(away)[present]))
