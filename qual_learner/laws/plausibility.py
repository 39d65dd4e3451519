"""What the data must show before a part may stand in a law, however well it fits."""

import numpy as np

from qual_learner.core.arrays import count_visits
from qual_learner.laws.coordinates import HILLS, STOPS
from qual_learner.laws.equation import BENDS, Equation, shape
from qual_learner.laws.objective import Sample

NARROWEST_BAND = 0.015  # of a motor's span: a narrower one can't be told from a slight delay
_BEYOND = 0.02  # of a span: how far commands must have gone past a corner
LEAST_OCCASIONS = 2  # on which a limit was reached; once may be any mishap
_FLAT = 0.12  # of the mean slope
_FLOOR = 0.08  # of a sensor's span: hills that are nearer make one spring
_BACKWARD = 0.03  # of a curve's rise
_BOTH_WAYS = 0.06  # likewise, past each edge of a band that has two
_OPENING = 20  # rows
_LOPSIDED = 5.0  # the greatest ratio of the gains either way
_MOST_DRAG = 1.5  # of the straight load, over the sensor's span
_LEAST_TERM = 0.04  # of the strongest term: a weaker one is no more than a sag or a tremor
SHARES = np.linspace(0, 1, 9)
_LIKE_UNITS = 0.06  # of its span: a level that settles this near to its command follows a target
SIDES = {"lower_stop": -1, "drive_min": -1, "upper_stop": 1, "drive_max": 1}


def follows_target(equation: Equation, source: str, sample: Sample) -> bool:
    if equation.form != "level":
        return False
    motor = sample.log[source]
    commands = motor.at(SHARES)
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
    is_limited = any(SIDES.get(name) == top for name in names)
    opening = sample.sensor.filled[:_OPENING]
    begins_still = np.ptp(opening) < _LIKE_UNITS * sample.sensor.width + 5 * sample.sensor.noise
    return sample.log[source].resting_end * bool(begins_still) or (0 if is_limited else -1)


def is_plausible(equation: Equation, sample: Sample) -> bool:
    """Whether each part matters, and is one that the commands which were tried can show."""
    plain = [source for source in equation.sources if source not in equation.factors]
    if len(plain) > 1:
        sizes = [np.ptp(shape(equation.parameters[s], sample.log[s].at(SHARES))) for s in plain]
        if min(sizes) < _LEAST_TERM * max(sizes):
            return False
    tests = _has_plausible_corners, _has_plausible_band, _has_plausible_curve
    return _has_plausible_body(equation, sample) and all(
        test(equation, source, sample) for source in equation.sources for test in tests
    )


def _has_plausible_body(equation: Equation, sample: Sample) -> bool:
    own, sensor, source = equation.own, sample.sensor, equation.sources[0]
    if any(own.get(name, 1.0) <= 0 for name in ("friction", "slack", "drag", "stiffness")):
        return False
    if own.get("drag", 0.0) * sensor.width > _MOST_DRAG:
        return False
    floor = own.get("hill_high", np.inf) - own.get("hill_low", -np.inf)
    if "stiffness" in own and not (own.keys() & HILLS and floor > _FLOOR * sensor.width):
        return False
    if sample.log.is_swept(source) and (equation.has_load or own.keys() & STOPS):
        return False  # under one sweep, these only bend a curve
    if equation.form != "level":  # what has no inertia does not swing, and is a level
        lag = own.get("time_constant", np.inf if equation.form == "acceleration" else 0.0)
        return not equation.has_load or lag > 2 * sample.step
    if own.get("time_constant", 0.0) > len(sample.log) * sample.step:
        return False  # what never came near to settling is a rate
    if sensor.period and not follows_target(equation, source, sample):
        return False  # an angle that wraps has no level to settle at
    is_banded = len(equation.sources) == 1 and band_of(equation, sample, source)
    if is_banded and not sensor.at(-0.05) <= own["offset"] <= sensor.at(1.05):
        return False  # it is said to rest where it was never seen
    idle = idle_side(equation, source, sample) * np.sign(equation[source, "gain"])
    return all(SIDES.get(name) != idle for name in own)  # the level of an idle motor is no limit


def _has_plausible_corners(equation: Equation, source: str, sample: Sample) -> bool:
    term, motor = equation.parameters[source], sample.log[source]
    least, greatest = motor.at(_BEYOND), motor.at(1 - _BEYOND)
    corners = [term[name] for name in term if name.startswith(("band", "ignored")) or name in BENDS]
    ways = {"ignored_below": -1, "ignored_above": 1}
    ignored = (way * (motor.filled - term[name]) > 0 for name, way in ways.items() if name in term)
    return bool(
        term["delay"] <= (sample.log.longest_delay(source) + 0.5) * sample.step
        and all(least <= corner <= greatest for corner in corners)
        and motor.at(-0.1) <= term.get("neutral", motor.middle) <= motor.at(1.1)
        and all(count_visits(beyond, ~beyond) >= LEAST_OCCASIONS for beyond in ignored)
    )


def _has_plausible_band(equation: Equation, source: str, sample: Sample) -> bool:
    if not (band := band_of(equation, sample, source)):
        return True
    (low, high), term, motor = band, equation.parameters[source], sample.log[source]
    side = ("band_low" in term) - ("band_high" in term)
    has_jump = "jump_low" in term or "jump_high" in term
    ratio = term.get("reverse_gain", term["gain"]) / (term["gain"] or 1.0)
    return bool(
        (not side or has_jump or side == idle_side(equation, source, sample))
        and np.any((low <= motor.levels) & (motor.levels <= high))
        and (side or (motor.at(_BOTH_WAYS) < low and high < motor.at(1 - _BOTH_WAYS)))
        and high - low >= NARROWEST_BAND * motor.width
        and "slack" not in equation.own  # what has play is a servo, whose target has no dead band
        and not any(low <= term.get(bend, np.inf) <= high for bend in BENDS)
        and 1 / _LOPSIDED < ratio < _LOPSIDED
    )


def _has_plausible_curve(equation: Equation, source: str, sample: Sample) -> bool:
    """It never turns back, and hides no dead band. A reading without a sign must have had both."""
    term, span = equation.parameters[source], sample.log[source].span
    if not equation.unsigned and term.keys() <= {"gain", "delay", "centre", "neutral"}:
        return True
    obeyed = {name: value for name, value in term.items() if not name.startswith("ignored")}
    low, high = term.get("ignored_below", span[0]), term.get("ignored_above", span[1])
    drive = np.sign(term["gain"]) * shape(obeyed, np.linspace(low, high, 200))
    size = np.ptp(drive)
    if equation.unsigned and sample.log.is_swept(source) and not band_of(equation, sample, source):
        return False  # anything may fall and then rise, once
    if equation.unsigned and min(-drive[0], drive[-1]) < _FLAT * size:
        return False
    if any(abs(term["gain"]) < _FLAT / 2 * abs(term.get(f"{bend}_gain", 0.0)) for bend in BENDS):
        return False
    starts_flat = np.ptp(drive[:10]) < _FLAT * size / 20 and not band_of(equation, sample, source)
    if starts_flat and idle_side(equation, source, sample) < 0:
        return False
    return bool(np.max(np.maximum.accumulate(drive) - drive) <= _BACKWARD * size)


def band_of(equation: Equation, sample: Sample, source: str) -> tuple[float, float] | None:
    term, span = equation.parameters[source], sample.log[source].span
    if "band_low" in term or "band_high" in term:
        return term.get("band_low", span[0]), term.get("band_high", span[1])
    return None
