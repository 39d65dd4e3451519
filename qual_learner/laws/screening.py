"""Where to start: which motor, form, delay and time constant best match a sensor.

Each command goes through a bank of lags and integrators. The changes of each output are
correlated with the sensor's, at every delay at once.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from qual_learner.core.arrays import Floats
from qual_learner.core.law import Form
from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.log import Column, Log
from qual_learner.laws.windows import lagged
from qual_learner.signals.readings import bridged

LONGEST_DELAY = 500  # rows
_MOST_ROWS = 6_000
_BANK: list[tuple[Form, float]] = [
    *(("level", lag) for lag in (0.0, 1.5, 4.0, 10.0, 25.0, 70.0)),
    *(("rate", lag) for lag in (0.0, 2.5, 8.0, 25.0, 100.0)),
]  # time constants, in rows
_AS_GOOD = 0.02  # of the unexplained share: of delays that fit alike, the shortest is taken
_HINGES = np.arange(10) / 10  # of a motor's span
_CORNERS = 0.3, 0.5, 0.7  # of a motor's span, where its effect might turn round


@dataclass(frozen=True)
class Match:
    """The sensor's changes are `slope` times those of the filtered command, `lag` rows later.

    Attributes:
        share: Of the variance of those changes, that this explains.
        evidence: That share's log-likelihood ratio, in nats, counting each span of rows once.
        factor: The command was first multiplied by this variable.
        corner: The command's distance from this value was taken.
        is_bent: The command went through the best broken line, of which `slope` gives only the size.
    """

    motor: str
    form: Form
    time_constant: float
    lag: int
    slope: float
    share: float
    evidence: float
    factor: str = ""
    corner: float | None = None
    is_bent: bool = False

    def equation(self, log: Log, sensor: Column) -> Equation:
        step, motor = log.clock.step, log[self.motor]
        gain = self.slope / (step if self.form == "rate" else 1.0)
        term = {"gain": gain, "delay": self.lag * step, "centre": motor.middle}
        mean = float(np.nanmean(motor.values))
        offset = gain * (motor.middle - mean) * (not self.factor)
        offset += float(np.nanmean(sensor.values)) if self.form == "level" else 0.0
        if self.factor:
            term |= {"neutral": mean, "factor_zero": float(np.nanmean(log[self.factor].values))}
        if self.corner is not None:
            term["neutral"], offset = self.corner, float(np.nanquantile(sensor.values, 0.02))
        own = {"offset": offset, "time_constant": max(self.time_constant, 0.5) * step}
        factors = {self.motor: self.factor} if self.factor else {}
        return Equation(self.form, {OWN: own, self.motor: term}, factors, self.corner is not None)


class Screen:
    """Holds the filtered commands, which all the sensors share."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._rows = self._busiest()
        count = self._rows.stop - self._rows.start
        runs = np.bincount(log.clock.runs - log.clock.runs[0])
        typical_run = int((runs**2).sum() / runs.sum())
        self._reach = max(min(count // 5, typical_run // 3, LONGEST_DELAY), 1)
        self._size = fft.next_fast_len(count + self._reach, real=True)
        # Slow changes stand out from noise. Changes of quick changes are little affected by load.
        self._spans = (min(max(min(count // 12, typical_run // 4), 1), 16),), (3, 3)
        self._banks: dict[object, tuple[Floats, Floats]] = {}

    def linear(self, sensor: Column, motors: Iterable[str]) -> list[Match]:
        """The best match of each form with each motor, the strongest first."""
        targets = self._targets(sensor)
        found = [m for name in motors for m in self._match(targets, name, self._log[name].filled)]
        return sorted(found, key=lambda match: -match.evidence)

    def nonlinear(self, sensor: Column, factors: Mapping[str, Sequence[str]]) -> list[Match]:
        """Likewise for a command's size, for any curve of it, and for its product with another variable."""
        targets = self._targets(sensor)[:1]
        found: list[Match] = []
        for name, others in factors.items():
            motor = self._log[name]
            for corner in motor.at(np.array(_CORNERS)).tolist() if len(motor.levels) > 2 else ():
                size = np.abs(motor.filled - corner)
                matches = self._match(targets, name, size, corner, _BANK[:6:2])
                found += [replace(match, corner=corner) for match in matches if match.slope > 0]
            found += self._bent(targets[0], motor) if len(motor.levels) > 2 else []
            for factor in others:
                first, second = (
                    c.filled - np.nanmean(c.values) for c in (motor, self._log[factor])
                )
                matches = self._match(targets, name, first * second, factor, _BANK[:9:2])
                found += [replace(match, factor=factor) for match in matches]
        return sorted(found, key=lambda match: -match.evidence)

    def _bent(self, target: tuple[Floats, float, int], motor: Column) -> list[Match]:
        """Regress on a hinge at each of some commands, all through one filter."""
        (spectra, power, count), spans, bank = target, self._spans[0], _BANK[:9:2]
        if not power or count < 10:
            return []
        if motor.name not in self._banks:
            hinges = (motor.filled[self._rows] - motor.at(_HINGES[:, None])).clip(min=0)
            outputs = np.array([[_filtered(h, *each, spans) for h in hinges] for each in bank])
            # Orthonormal outputs let their shares be added up.
            bases = np.linalg.svd(outputs, full_matrices=False)[2]
            self._banks[motor.name] = fft.rfft(bases, self._size).conj(), outputs[:, 0].std(axis=1)
        bases, sizes = self._banks[motor.name]
        products = fft.irfft(bases * spectra[0], self._size)[..., : self._reach + 1]
        shares = (products**2).sum(axis=1) / power
        merit = _merit(shares, count / sum(spans)) - len(_HINGES)
        row, lag = map(int, np.unravel_index(merit.argmax(), merit.shape))
        slope = math.sqrt(power / count) / (sizes[row] or math.inf)
        return [
            Match(
                motor.name, *bank[row], lag, slope, shares[row, lag], merit[row, lag], is_bent=True
            )
        ]

    def _busiest(self) -> slice:
        """The rows in which the least active motor does most."""
        count = min(len(self._log), _MOST_ROWS)
        activity = np.zeros(len(self._log) - count + 1)
        for motor in (motor for motor in self._log.motors.values() if motor.varies):
            travel = np.r_[0, np.abs(np.diff(motor.filled)).cumsum()]
            activity += np.sqrt((travel[count - 1 :] - travel[: len(activity)]) / travel[-1])
        first = int(activity.argmax())
        return slice(first, first + count)

    def _targets(self, sensor: Column) -> list[tuple[Floats, float, int]]:
        """For each span: the spectra of the sensor's changes and of their mask, and their sizes."""
        targets = []
        for spans in self._spans:
            change = bridged(sensor.values, self._log.clock.runs)
            for span in spans:
                change = self._log.change(change, span)
            change = change[self._rows]
            known = ~np.isnan(change)
            moving = np.abs(change[known & (change != 0)])
            wild = 3 * np.quantile(moving, 0.95) if len(moving) else 0.0
            change = np.where(known, change.clip(-wild, wild), 0.0)
            change = (change - change.sum() / max(known.sum(), 1)) * known
            spectra = fft.rfft([change, known], self._size)
            targets.append((spectra, float(change @ change), int(known.sum())))
        return targets

    def _match(
        self,
        targets: list[tuple[Floats, float, int]],
        motor: str,
        command: Floats,
        variant: object = None,
        bank: list[tuple[Form, float]] = _BANK,
    ) -> Iterator[Match]:
        best: dict[Form, Match] = {}
        for spans, (spectra, power, count) in zip(self._spans, targets, strict=False):
            if not power or count < 10:
                continue
            key = motor, variant, spans
            if key not in self._banks:
                outputs = np.array([_filtered(command[self._rows], *f, spans) for f in bank])
                self._banks[key] = fft.rfft([outputs, outputs**2], self._size).conj()
            plain, squared = self._banks[key]
            products, energy = fft.irfft([plain * spectra[0], squared * spectra[1]], self._size)[
                ..., : self._reach + 1
            ]
            energy = energy.clip(min=energy.max(axis=1, keepdims=True) / 10 + 1e-300)
            shares = products**2 / energy / power
            merit = _merit(shares, count / sum(spans))
            for row, lag in enumerate(merit.argmax(axis=1).tolist()):
                slope = float(products[row, lag] / energy[row, lag])
                match = Match(motor, *bank[row], lag, slope, shares[row, lag], merit[row, lag])
                if match.form not in best or match.evidence > best[match.form].evidence:
                    best[match.form] = match
        return iter(best.values())


def _merit(shares: Floats, trials: float) -> Floats:
    """The evidence at each delay. A longer one was picked from more tries, or is only as good."""
    evidence = -np.log1p(-shares.clip(max=1 - 1e-4)) * trials / 2
    return np.asarray(evidence * (1 - _AS_GOOD * np.log1p(np.arange(shares.shape[-1]))))


def _filtered(command: Floats, form: Form, lag: float, spans: tuple[int, ...]) -> Floats:
    output = lagged(command, lag)
    output = (output - output.mean()).cumsum() if form == "rate" else output
    for span in spans:
        output = output - np.r_[np.full(span, output[0]), output[:-span]][: len(output)]
    return np.asarray(output - output.mean())


def gravity_start(log: Log, sensor: Column, match: Match) -> Equation | None:
    """Regress the smoothed acceleration on the command, the speed and a sine of the position.

    A swinging body resonates, which no filter of the bank does. Gives None unless the sine helps.
    """
    step, motor = log.clock.step, log[match.motor]
    position = bridged(sensor.values, log.clock.runs)
    speed = log.change(position, 1) / step
    kernel = np.hanning(7 if sensor.noise else 3)[1:-1]
    if len(log) < 20 * len(kernel):
        return None

    def smooth(values: Floats, lag: int = 0) -> Floats:
        late = np.r_[np.full(lag, np.nan), values[: len(values) - lag]][:_MOST_ROWS]
        return np.convolve(late, kernel / kernel.sum(), "valid")

    def regress(*columns: Floats) -> tuple[float, Floats]:
        design = np.column_stack([*columns, smooth(speed, 1), np.ones(len(target))])
        known = ~np.isnan(target + design.sum(axis=1))
        scales = np.abs(design[known]).max(axis=0, initial=1e-300)
        weights = np.linalg.lstsq(design[known] / scales, target[known], rcond=None)[0] / scales
        misses = target[known] - design[known] @ weights
        return float(np.abs(misses).mean()) if known.sum() > 20 else math.inf, weights

    target = smooth(log.change(speed, 1) / step)
    commands = {lag: smooth(motor.values - motor.middle, lag) for lag in {match.lag, *range(8)}}
    turns = np.array([0.15, 0.3, 0.5, 0.75, 1, 1.4, 2]) / sensor.width
    loads = {}
    for wavenumber in math.tau * (1 / np.array([sensor.period]) if sensor.period else turns):
        angle = wavenumber * (position - sensor.middle)
        loads[float(wavenumber)] = smooth(np.sin(angle), 1), smooth(np.cos(angle), 1)
    wavenumber = min(loads, key=lambda number: regress(commands[match.lag], *loads[number])[0])
    lag = min(commands, key=lambda lag: regress(commands[lag], *loads[wavenumber])[0])
    miss, (gain, sine, cosine, damping, offset) = regress(commands[lag], *loads[wavenumber])
    if not miss < 0.9 * regress(commands[lag])[0]:
        return None
    time_constant = 1 / max(-damping, 1 / (1000 * step))
    forces = {"offset": offset, "gravity_sine": -sine, "gravity_cosine": -cosine}
    own = {name: float(force * time_constant) for name, force in forces.items()}
    own |= {"time_constant": time_constant, "wavenumber": wavenumber, "load_centre": sensor.middle}
    term = {"gain": float(gain * time_constant), "delay": lag * step, "centre": motor.middle}
    return Equation("rate", {OWN: own, match.motor: term})
