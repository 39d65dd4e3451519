"""Sensors that follow from others: copies, rates, and those that another sensor carries along."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from qual_learner.core.arrays import Floats, spread_evenly
from qual_learner.core.law import Estimate, Form, Law, Term
from qual_learner.laws.causality import correlation
from qual_learner.laws.equation import shape
from qual_learner.laws.fitting import COVER, FOLDS, Fit
from qual_learner.laws.log import Column, Log
from qual_learner.laws.windows import held
from qual_learner.signals.readings import bridged

_SPAN = 8  # rows over which a speed is compared with a change of position
_IS_RATE = 0.97  # the least correlation of the two
_IS_COPY = 0.002  # of its usual change: the most by which a copy differs from its source
_ANGLES = 0.5, 7.0  # radians over a source's span
_MOST_ROWS = 2_000
_AT_END = 0.005  # of its span, beyond its noise: a sensor that is this near an end is at it
_IN_STEP = 1 / 3  # the least share of a carried sensor's motion that matches its carrier's
_LEFT_BEHIND = 0.02  # the least share of the carrier's motion in which it rests


@dataclass(frozen=True)
class Rate:
    """The sensor `speed` reads `offset` + `gain` × the rate of `position`."""

    speed: str
    position: str
    offset: Estimate
    gain: Estimate

    def speeds(self, log: Log) -> Floats:
        return (log[self.speed].values - self.offset.value) / self.gain.value


def find_rates(log: Log, sensors: list[Column]) -> dict[str, Rate]:
    """By name, the sensors whose sum over a few rows matches another's change."""
    if len(sensors) < 2 or len(log) < 10 * _SPAN:
        return {}
    values = [bridged(sensor.values, log.clock.runs) for sensor in sensors]
    kernel = np.r_[0.5, np.ones(_SPAN - 1), 0.5] / _SPAN
    means = np.array([np.convolve(each, kernel, "valid") for each in values])
    rates = np.array([log.change(each, _SPAN)[_SPAN:] for each in values]) / (
        _SPAN * log.clock.step
    )
    # This only picks the pairs to look at, so gaps may count as the mean.
    first, second = (
        np.nan_to_num(x - np.nanmean(x, axis=1, keepdims=True)) for x in (means, rates)
    )
    likeness = np.abs(first @ second.T) / (np.linalg.norm(second, axis=1) + 1e-300)
    np.fill_diagonal(likeness, 0)
    found: dict[str, Rate] = {}
    for speed, position in enumerate(likeness.argmax(axis=1).tolist()):
        names = sensors[speed].name, sensors[position].name
        is_free = speed != position and not (
            names[1] in found and found[names[1]].position == names[0]
        )
        if is_free and abs(correlation(means[speed], rates[position])) > _IS_RATE:
            found[names[0]] = Rate(*names, *_line(rates[position], means[speed]))
    return found


def _line(x: Floats, y: Floats) -> tuple[Estimate, Estimate]:
    """Fit y = offset + gain·x, with ranges from a jackknife over whole stretches."""
    known = ~np.isnan(x + y)
    x, y = x[known], y[known]
    folds = np.arange(len(x)) * FOLDS // len(x)
    lines = np.array([np.polyfit(x[folds != f] - x.mean(), y[folds != f], 1) for f in range(FOLDS)])
    lines[:, 1] -= lines[:, 0] * x.mean()
    (gain, offset), reach = lines.mean(axis=0), COVER * np.sqrt((FOLDS - 1) * lines.var(axis=0))
    # Noise in x flattens the line, by at most the share that is unexplained.
    reach[0] += abs(gain) * (1 - correlation(x, y) ** 2)
    return _estimate("offset", offset, reach[1]), _estimate("gain", gain, reach[0])


def as_copy(sensor: Column, fits: Iterable[Fit]) -> Law | None:
    """Another reading of the same thing has noise of its own, and so is no copy."""
    for best in fits:
        source = best.sample.sensor
        if abs(correlation(source.values, sensor.values)) > 1 - _IS_COPY**2:
            offset, gain = _line(source.values, sensor.values)
            miss = np.nanstd(sensor.values - gain.value * source.values)
            if miss < _IS_COPY * abs(gain.value) * best.sample.motion:
                simulated = best.sample.untracked.simulate([best.equation])
                return _law("copy", sensor, best, offset, (gain,), simulated)
    return None


def as_function(sensor: Column, fits: Iterable[Fit]) -> Law | None:
    """A sine of another sensor that leaves nothing but their noise, where no line would."""
    for best in fits:
        source = best.sample.sensor
        known = source.known & sensor.known
        if known.sum() < 10 * FOLDS or source is sensor:
            continue
        rows = np.flatnonzero(known)[spread_evenly(int(known.sum()), _MOST_ROWS)]
        x, y = source.values[rows] - source.middle, sensor.values[rows]
        blur = math.hypot(sensor.noise, 2 * source.noise * sensor.width / source.width)
        blur += _IS_COPY * sensor.width
        if np.polyfit(x / source.width, y, 5, full=True)[1].sum() > 2 * blur**2 * len(x):
            continue
        turn, weights, miss = _sine(x, y, source.width)
        if miss < 1.3 * blur and 1.2 * miss < y.std() * math.sqrt(1 - correlation(x, y) ** 2):
            folds = np.arange(len(x)) * FOLDS // len(x)
            others = (_sine(x[folds != f], y[folds != f], source.width) for f in range(FOLDS))
            reach = COVER * np.sqrt((FOLDS - 1) * np.var([[k, *w] for k, w, _ in others], axis=0))
            values = {"turn": turn} | dict(zip(("offset", "sine", "cosine"), weights, strict=True))
            turned, offset, *sizes = map(_estimate, values, values.values(), reach.tolist())
            fixed = _estimate("gain", 0.0, 0.0), _estimate("centre", source.middle, 0.0)
            simulated = best.sample.untracked.simulate([best.equation])
            return _law("copy", sensor, best, offset, (*fixed, turned, *sizes), simulated)
    return None


def _sine(x: Floats, y: Floats, width: float) -> tuple[float, list[float], float]:
    """Fit y = a + b·sin kx + c·cos kx. Give k, then a, b and c, and the RMS error."""

    def solve(turn: float) -> tuple[float, Floats]:
        design = np.column_stack([np.ones(len(x)), np.sin(turn * x), np.cos(turn * x)])
        weights = np.linalg.solve(design.T @ design, design.T @ y)
        return float(np.std(y - design @ weights)), weights

    angle = minimize_scalar(lambda a: solve(a / width)[0], bounds=_ANGLES, method="bounded").x
    miss, weights = solve(angle / width)
    return float(angle / width), weights.tolist(), miss


def _estimate(name: str, value: float, reach: float) -> Estimate:
    return Estimate(name, float(value), float(value - reach), float(value + reach))


def as_rate(sensor: Column, rate: Rate, position: Fit) -> Law:
    simulated = position.sample.untracked.simulate([position.equation], corrected=True)
    speeds = np.diff(simulated, axis=0, prepend=simulated[:1]) / position.sample.step
    return _law("derivative", sensor, position, rate.offset, (rate.gain,), speeds)


def _law(
    form: Form,
    sensor: Column,
    source: Fit,
    offset: Estimate,
    term: tuple[Estimate, ...],
    simulated: Floats,
) -> Law:
    sample = source.sample
    readings = sample.windows.of(sensor.values)
    followed = shape({each.name: each.value for each in term}, sample.scored(simulated)[0])
    errors = sample.scored(readings) - offset.value - followed
    moved = sample.scored(readings - held(readings[::-1])[-1:])
    error, motion = (float(np.sqrt(np.nanmean(each**2))) for each in (errors, moved))
    terms = (Term(term, sample.sensor.name),)
    horizon = sample.horizon * sample.step
    return Law((offset,), sensor.name, form, terms, error=error, motion=motion, horizon=horizon)


def beats(own: Fit, derived: Law) -> bool:
    """Whether a sensor's own law is enough better than a derived one to be worth its size."""
    return bool(
        np.sqrt(np.mean(own.errors**2)) / own.sample.motion < 0.8 * derived.error / derived.motion
    )


def is_carried(own: Fit, fits: Iterable[Fit]) -> bool:
    """Whether the sensor is only at times taken along by a body that its motor moves.

    A pushed block and its offset from the hand are such. Contacts explain them, and no law.
    """
    return any(
        _is_coupled_at_times(own.sample.log, own.sample.sensor, other.sample.sensor)
        for other in fits
        if other.equation.form != "level"
        and set(own.equation.sources) & set(other.equation.sources)
        and other.error / other.sample.motion < own.error / own.sample.motion
    )


def _is_coupled_at_times(log: Log, sensor: Column, carrier: Column) -> bool:
    """The sensor often moves in step with the carrier, and at other times is left behind."""
    clearance = 3 * sensor.noise + _AT_END * sensor.width
    is_free = np.abs(sensor.values - sensor.middle) < sensor.width / 2 - clearance
    for span in (1, _SPAN) if len(log) > _SPAN else ():
        own, other = (np.abs(log.change(each.values, span)) for each in (sensor, carrier))
        own_blur, other_blur = (2 * c.noise + 1e-4 * c.width for c in (sensor, carrier))
        moving, towing = own > 5 * own_blur, other > 5 * other_blur
        ratios = own[moving & towing] / other[moving & towing]
        if len(ratios) < 10:
            continue
        gains = np.quantile(ratios, np.linspace(0.1, 0.9, 9))[:, None]
        misses = np.abs(own[moving] - gains * other[moving])
        shares = (misses < np.hypot(own_blur, gains * other_blur)).mean(axis=1)
        due = towing & is_free & (gains[shares.argmax()] * other > 5 * own_blur)
        left = np.count_nonzero(own[due] < own_blur) > max(_LEFT_BEHIND * due.sum(), 2)
        if left and shares.max() > _IN_STEP:
            return True
    return False
