"""Where to start: which motor, form, delay and time constant best match a sensor.

Each command goes through a bank of lags and integrators. The changes of each output are
correlated with the sensor's, at every delay at once.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.law import Form
from qual_learner.laws.causality import correlation
from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.log import Column, Log
from qual_learner.laws.windows import lagged
from qual_learner.signals.delays import Effect, LagSearch
from qual_learner.signals.readings import bridged

LONGEST_DELAY = 500  # rows
HINT = 5.0  # nats of evidence, without which a weak match is not followed up
_MOST_ROWS = 6_000
Bank = list[tuple[Form, float]]
_BANK: Bank = [
    *(("level", lag) for lag in (0.0, 1.5, 4.0, 10.0, 25.0, 70.0)),
    *(("rate", lag) for lag in (0.0, 2.5, 8.0, 25.0, 100.0)),
]  # time constants, in rows
_FEW = [_BANK[place] for place in (0, 2, 4, 5, 6, 8, 9)]
_LEAST_CHANGES = 10
_AS_GOOD = 0.02  # of the unexplained share: of delays that fit alike, the shortest is taken
_HINGES = np.arange(10) / 10  # of a motor's span
_LEAST_PART = 0.15  # of the strongest motor's effect, for another to be in a first guess
_NEAR_TARGET, _OFTEN = 0.03, 0.3  # a servo is within this share of its span, in this of the rows
_MOST_PRODUCTS = 3


@dataclass(frozen=True, order=True)
class Filter:
    """A lag or an integrator, after a dead time. Times are in rows."""

    form: Form
    time_constant: float
    lag: int


@dataclass(frozen=True, eq=False)
class Match:
    """A first guess at a law, from regressing the sensor's changes on filtered commands.

    Attributes:
        share: Of the variance of those changes, that this explains.
        evidence: That share's log-likelihood ratio, in nats, counting each span of rows once.
        is_bent: The guess stands for some curve of the command, which is yet to be chosen.
    """

    equation: Equation
    lag: int
    share: float
    evidence: float
    is_bent: bool = False

    @property
    def motor(self) -> str:
        return self.equation.sources[0]

    @property
    def form(self) -> Form:
        return self.equation.form


@dataclass(frozen=True, eq=False)
class _Target:
    """A sensor's changes over `spans`."""

    sensor: Column
    spans: tuple[int, ...]
    effect: Effect


class Screen:
    """Holds the filtered commands, which all the sensors share."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._rows = self._busiest()
        count = self._rows.stop - self._rows.start
        runs = np.bincount(log.clock.runs - log.clock.runs[0])
        typical_run = int((runs**2).sum() / runs.sum())
        reach = max(min(count // 5, typical_run // 3, LONGEST_DELAY), 1)
        self._search = LagSearch(count, reach)
        # Slow changes stand out from noise. Changes of quick changes are little affected by load.
        self._spans = (min(max(min(count // 12, typical_run // 4), 1), 16),), (3, 3)
        self._banks: dict[object, Any] = {}

    def linear(self, sensor: Column, motors: Iterable[str]) -> list[Match]:
        """The best match of each form with each motor, the strongest first."""
        everywhere, found = list(self._targets(sensor)), []
        for motor in (self._log[name] for name in motors):
            targets = everywhere if motor.known.all() else list(self._targets(sensor, motor.known))
            for evidence, share, slope, best in self._singly(targets, motor.name, motor.filled):
                guess = self._guess(sensor, best, {motor.name: slope})
                found.append(Match(guess, best.lag, share, evidence))
        return sorted(found, key=lambda match: -match.evidence)

    def target_of(self, sensor: Column, motors: Iterable[str]) -> str:
        """The motor whose command a sensor often reads, all over its span, if there is one."""
        for motor in (self._log[name] for name in motors):
            met = motor.values[np.abs(motor.values - sensor.values) < _NEAR_TARGET * sensor.width]
            if len(met) > _OFTEN * len(motor.values) and met.std() > sensor.width / 10:
                return motor.name
        return ""

    def static(self, sensor: Column, motors: Collection[str]) -> Match:
        """The best line through the readings themselves. A steady sweep's changes show nothing."""
        if name := self.target_of(sensor, motors):
            guess = self._guess(sensor, Filter("level", 1.0, 0), {name: 1.0})
            return Match(guess.changed({(OWN, "offset"): self._log[name].middle}), 0, 1.0, 0.0)
        likeness = {name: correlation(self._log[name].values, sensor.values) for name in motors}
        name = max(likeness, key=lambda name: abs(likeness[name]))
        slope = likeness[name] * np.nanstd(sensor.values) / np.nanstd(self._log[name].values)
        guess = self._guess(sensor, Filter("level", 1.0, 0), {name: float(slope)})
        return Match(guess, 0, likeness[name] ** 2, 0.0)

    def nonlinear(self, sensor: Column, factors: Mapping[str, Sequence[str]]) -> list[Match]:
        """The best curve of one motor, product with a factor, and sum of motors."""
        if not (targets := list(self._targets(sensor))[:1]):
            return []
        shaped = [self._log[name] for name in factors if not self._log[name].is_switch]
        curves = [self._curves(targets[0], motor) for motor in shaped]
        found = max(curves, key=lambda matches: matches[0].evidence, default=[])
        products = {
            (motor, factor): max(
                self._singly(targets, (motor, factor), self._product(motor, factor), _FEW)
            )[0]
            for motor, others in factors.items()
            for factor in others
        }
        likeliest = sorted(products, key=products.__getitem__, reverse=True)[:_MOST_PRODUCTS]
        found += [self._scaled(targets[0], *pair) for pair in likeliest]
        found += self._summed(targets[0], tuple(factors)) if len(factors) > 1 else []
        return sorted(found, key=lambda match: -match.evidence)

    def _curves(self, target: _Target, motor: Column) -> list[Match]:
        """Any broken line; and, if that falls and then rises, a reading that has no sign."""
        corners, sensor = motor.at(_HINGES[:, None]), target.sensor
        hinges = (motor.filled - corners).clip(min=0)
        evidence, share, slopes, best = self._jointly(target, (motor.name, "hinges"), hinges)
        curve = slopes @ (motor.at(np.r_[_HINGES, 1]) - corners).clip(min=0)
        guess = self._guess(sensor, best, {motor.name: float(np.ptp(curve)) / motor.width})
        matches = [Match(guess, best.lag, share, evidence, is_bent=True)]
        lowest = curve < curve.min() + 0.1 * np.ptp(curve)
        if best.form == "level" and not (lowest[0] or lowest[-1]):
            neutral = float(motor.at(np.r_[_HINGES, 1][lowest].mean()))
            changes = {
                (motor.name, "gain"): 2 * guess[motor.name, "gain"],
                (motor.name, "neutral"): neutral,
                (OWN, "offset"): float(np.nanquantile(sensor.values, 0.02)),
            }
            unsigned = replace(guess.changed(changes), unsigned=True)
            matches.insert(0, Match(unsigned, best.lag, share, evidence))
        return matches

    def _product(self, *names: str) -> Floats:
        first, second = (self._log[name].filled - self._log[name].mean for name in names)
        return first * second

    def _scaled(self, target: _Target, *pair: str) -> Match:
        motor, factor = (self._log[name] for name in pair)
        inputs = np.array([motor.filled, factor.filled, self._product(*pair)])
        evidence, share, slopes, best = self._jointly(target, (*pair, "product"), inputs)
        by_motor, by_factor, gain = slopes.tolist()
        neutral = float(np.clip(motor.mean - by_factor / (gain or 1.0), *motor.span))
        zero = factor.mean - by_motor / (gain or 1.0)
        guess = self._guess(target.sensor, best, {motor.name: gain})
        changes = {(motor.name, "neutral"): neutral, (motor.name, "factor_zero"): zero}
        rest = target.sensor.mean - gain * (motor.mean - neutral) * (factor.mean - zero)
        changes[OWN, "offset"] = rest if best.form == "level" else 0.0
        return Match(guess.changed(changes).with_factor(*pair), best.lag, share, evidence)

    def _summed(self, target: _Target, motors: tuple[str, ...]) -> list[Match]:
        inputs = np.array([self._log[name].filled for name in motors])
        evidence, share, slopes, best = self._jointly(target, (*motors, "sum"), inputs)
        sizes = np.abs(slopes) * inputs.std(axis=1)
        order = [i for i in np.argsort(-sizes) if sizes[i] > _LEAST_PART * sizes.max()]
        guess = self._guess(target.sensor, best, {motors[i]: float(slopes[i]) for i in order})
        return [Match(guess, best.lag, share, evidence)] if len(order) > 1 else []

    def _guess(self, sensor: Column, best: Filter, slopes: Mapping[str, float]) -> Equation:
        step, terms = self._log.clock.step, {}
        offset = sensor.mean if best.form == "level" else 0.0
        for name, slope in slopes.items():
            motor, gain = self._log[name], slope / (step if best.form == "rate" else 1.0)
            lag = min(best.lag, self._log.longest_delay(name))
            terms[name] = {"gain": gain, "delay": lag * step, "centre": motor.middle}
            offset += gain * (motor.middle - motor.mean)
        own = {"offset": offset, "time_constant": max(best.time_constant, 0.5) * step}
        return Equation(best.form, {OWN: own, **terms})

    def _busiest(self) -> slice:
        """The rows in which the least active motor does most."""
        count = min(len(self._log), _MOST_ROWS)
        activity = np.zeros(len(self._log) - count + 1)
        for motor in (motor for motor in self._log.motors.values() if motor.varies):
            travel = np.r_[0, np.abs(np.diff(motor.filled)).cumsum()]
            activity += np.sqrt((travel[count - 1 :] - travel[: len(activity)]) / travel[-1])
        first = int(activity.argmax())
        return slice(first, first + count)

    def _targets(self, sensor: Column, usable: Bools | bool = True) -> Iterator[_Target]:
        for spans in self._spans:
            change = bridged(sensor.values, self._log.clock.runs)
            for span in spans:
                change = self._log.change(change, span)
            effect = self._search.effect(np.where(usable, change, np.nan)[self._rows])
            if effect.power and effect.count >= _LEAST_CHANGES:
                yield _Target(sensor, spans, effect)

    def _singly(
        self, targets: list[_Target], name: object, command: Floats, bank: Bank = _BANK
    ) -> list[tuple[float, float, float, Filter]]:
        """Regress on one input. Give the evidence, share, slope and filter of each form's best."""
        found = []
        for target in targets:
            key = name, target.spans
            if key not in self._banks:
                outputs = np.array([_filtered(command[self._rows], *f, target.spans) for f in bank])
                self._banks[key] = self._search.causes(outputs)
            slopes, shares = self._search.fit(self._banks[key], target.effect)
            merit = _merit(shares, target)
            for row, lag in enumerate(merit.argmax(axis=1).tolist()):
                evidence, share, slope = (float(each[row, lag]) for each in (merit, shares, slopes))
                found.append((evidence, share, slope, Filter(*bank[row], lag)))
        return list({each[-1].form: each for each in sorted(found)}.values())

    def _jointly(
        self, target: _Target, name: object, inputs: Floats
    ) -> tuple[float, float, Floats, Filter]:
        """Likewise for several inputs that all go through one filter, whatever its form."""
        key = name, target.spans
        if key not in self._banks:
            outputs = np.array([_filtered(inputs[:, self._rows], *f, target.spans) for f in _FEW])
            self._banks[key] = self._search.joint_causes(outputs)
        slopes, shares = self._search.fit_jointly(self._banks[key], target.effect)
        merit = _merit(shares, target) - len(inputs)
        row, lag = map(int, np.unravel_index(merit.argmax(), merit.shape))
        return merit[row, lag], shares[row, lag], slopes[row, :, lag], Filter(*_FEW[row], lag)


def _merit(shares: Floats, target: _Target) -> Floats:
    """The evidence at each delay. A longer one was picked from more tries, or is only as good."""
    evidence = -np.log1p(-shares.clip(max=1 - 1e-4)) * target.effect.count / sum(target.spans) / 2
    return np.asarray(evidence * (1 - _AS_GOOD * np.log1p(np.arange(shares.shape[-1]))))


def _filtered(command: Floats, form: Form, lag: float, spans: tuple[int, ...]) -> Floats:
    """The changes of a filter's output, along the last axis."""
    output = np.apply_along_axis(lagged, -1, command, lag)
    if form == "rate":
        output = (output - output.mean(axis=-1, keepdims=True)).cumsum(axis=-1)
    for span in spans:
        output = output - output[..., (np.arange(output.shape[-1]) - span).clip(min=0)]
    return np.asarray(output - output.mean(axis=-1, keepdims=True))
