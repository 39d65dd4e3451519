"""Sensors that follow from others: copies, rates, and those that another sensor carries along."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.law import Estimate, Form, Law, Term
from qual_learner.laws.causality import correlation
from qual_learner.laws.coordinates import STOPS
from qual_learner.laws.equation import OWN
from qual_learner.laws.fitting import FOLDS, Fit
from qual_learner.laws.log import Column, Log
from qual_learner.laws.objective import Sample
from qual_learner.signals.readings import bridged

_SPAN = 8  # rows over which a speed is compared with a change of position
_IS_RATE = 0.97  # the least correlation of the two
_IS_COPY = 0.002  # of its usual change: the most by which a copy differs from its source
_IS_TWIN = 0.95  # the correlation of two sensors that may read one thing
_CARRIED = 0.1  # the gain in loss from allowing for another sensor's stops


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
    (gain, offset), reach = lines.mean(axis=0), 2.1 * np.sqrt((FOLDS - 1) * lines.var(axis=0))
    # Noise in x flattens the line, by at most the share that is unexplained.
    reach[0] += abs(gain) * (1 - correlation(x, y) ** 2)
    return (
        Estimate("offset", float(offset), float(offset - reach[1]), float(offset + reach[1])),
        Estimate("gain", float(gain), float(gain - reach[0]), float(gain + reach[0])),
    )


def as_copy(sensor: Column, fits: Iterable[Fit]) -> Law | None:
    """Another reading of the same thing has noise of its own, and so is no copy."""
    for best in fits:
        source = best.sample.sensor
        if abs(correlation(source.values, sensor.values)) > 1 - _IS_COPY**2:
            offset, gain = _line(source.values, sensor.values)
            miss = np.nanstd(sensor.values - gain.value * source.values)
            if miss < _IS_COPY * abs(gain.value) * best.sample.motion:
                simulated = best.sample.untracked.simulate([best.equation])
                return _law("copy", sensor, best, offset, gain, simulated)
    return None


def as_rate(sensor: Column, rate: Rate, position: Fit) -> Law:
    simulated = position.sample.untracked.simulate([position.equation], corrected=True)
    speeds = np.diff(simulated, axis=0, prepend=simulated[:1]) / position.sample.step
    return _law("derivative", sensor, position, rate.offset, rate.gain, speeds)


def _law(
    form: Form, sensor: Column, source: Fit, offset: Estimate, gain: Estimate, simulated: Floats
) -> Law:
    sample = source.sample
    readings = sample.windows.of(sensor.values)
    errors = sample.scored(readings) - offset.value - gain.value * sample.scored(simulated)[0]
    moved = sample.scored(readings - readings[:1])
    error, motion = (float(np.sqrt(np.nanmean(each**2))) for each in (errors, moved))
    term = Term((gain,), sample.sensor.name)
    horizon = sample.horizon * sample.step
    return Law((offset,), sensor.name, form, (term,), error=error, motion=motion, horizon=horizon)


def beats(own: Fit, derived: Law) -> bool:
    """Whether a sensor's own law is enough better than a derived one to be worth its size."""
    return bool(
        np.sqrt(np.mean(own.errors**2)) / own.sample.motion < 0.8 * derived.error / derived.motion
    )


def is_carried(sample: Sample, fits: Iterable[Fit]) -> bool:
    """Whether the sensor stalls at another's end stops, and so is moved by that one.

    An offset from a moving hand is such a sensor. Contacts explain it, and no law of its own.
    """
    for other in fits:
        carrier = other.sample.sensor
        stops = {(OWN, name): None for name in STOPS if name in other.equation.own}
        if carrier is sample.sensor or not stops or other.equation.form == "level":
            continue
        if abs(correlation(carrier.values, sample.sensor.values)) > _IS_TWIN:
            continue
        alongside = replace(sample, sensor=carrier, rates=None)
        paths = alongside.simulate([other.equation, other.equation.changed(stops)])
        moved, losses = sample.target - sample.origins(sample.windows.of(sample.sensor.values)), []
        for path in np.nan_to_num(np.moveaxis(paths, 1, 0)):
            carried = sample.scored(path) - sample.origins(path)
            losses.append(
                sample.loss(moved - carried * (carried @ moved) / (carried @ carried or 1))
            )
        if losses[0] < min(losses[1], sample.loss(moved)) - _CARRIED:
            return True
    return False
