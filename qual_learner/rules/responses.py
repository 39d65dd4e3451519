"""Which motor moves which sensor, which way and how late; and what the data can't tell."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import fft, special

from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.rule_model import Doubt
from qual_learner.rules.dead_bands import has_plateau
from qual_learner.rules.rows import delayed, moving_mean, spread_evenly
from qual_learner.rules.signals import Experience, Signal

LONGEST_DELAY = 500  # rows
_MOST_ROWS, _BLOCK = 40_000, 5_000
_LAGS_NEARBY = 10
_CHANCE = 1e-7  # of seeing a response that isn't there; every pair and lag gets a try
_LEAST_CORRELATION = 0.1
_INSEPARABLE = 0.98
_FOLLOWS = 0.8
_SWEEP_CORRELATION = 0.85


@dataclass(frozen=True)
class Response:
    """More `motor` raises (`sign` 1) or lowers the sensor's rate or `level`, `lag` rows later."""

    motor: str
    sensor: str
    sign: int
    lag: int
    level: bool
    correlation: float


def find_responses(experience: Experience) -> tuple[list[Response], list[Doubt]]:
    """Test every motor against every sensor. The strongest responses come first."""
    rows = spread_evenly(len(experience.runs), _MOST_ROWS, _BLOCK)
    runs = experience.runs[rows] + np.cumsum(np.diff(rows, prepend=0) > 1)
    motors = experience.with_role("motor")
    doubts = [Doubt("constant", (motor.name,)) for motor in motors if motor.span <= motor.tiny]
    commands = {m.name: _Series(m.values[rows]) for m in motors if m.span > m.tiny}
    doubts += [
        Doubt("inseparable", (first, second))
        for first, second in combinations(commands, 2)
        if abs(_correlation(commands[first].raw, commands[second].raw)) > _INSEPARABLE
    ]
    doubted = {name for doubt in doubts for name in doubt.variables}

    responses = []
    for sensor in experience.with_role("sensor"):
        if not sensor.continuous:
            continue
        level, rate = _Series(sensor.values[rows]), _Series(_clipped(sensor.rate[rows]))
        for motor in (motor for motor in motors if motor.name not in doubted):
            others = [series.raw for name, series in commands.items() if name != motor.name]
            found = _Pair(motor, sensor, commands[motor.name], level, rate, others, runs).judge()
            if isinstance(found, Response):
                responses.append(found)
            elif found:
                doubts.append(found)
    return sorted(responses, key=lambda response: -response.correlation), doubts


class _Series:
    """Values with their spectrum, for correlating at every lag at once."""

    def __init__(self, raw: Floats) -> None:
        self.raw = raw
        known = ~np.isnan(raw)
        self.known = np.count_nonzero(known)
        centred = np.where(known, raw - (raw[known].mean() if self.known else 0), 0.0)
        self.reach = min(len(raw) // 5, LONGEST_DELAY)
        self.size = fft.next_fast_len(len(raw) + len(raw) // 4, real=True)
        self.spectrum = fft.rfft(centred / (np.linalg.norm(centred) or 1), self.size)

    def correlations(self, later: "_Series") -> Floats:
        """Element j correlates these values with `later`'s j rows on; j may be negative."""
        return np.asarray(fft.irfft(self.spectrum.conj() * later.spectrum, self.size))


@dataclass(frozen=True)
class _Pair:
    motor: Signal
    sensor: Signal
    command: _Series
    level: _Series
    rate: _Series
    other_commands: list[Floats]
    runs: Ints

    def judge(self) -> Response | Doubt | None:
        reach = self.command.reach
        if reach < 2 or self.rate.known < 10:
            return None
        with_rate = self.command.correlations(self.rate)[: reach + 1]
        with_level = self.command.correlations(self.level) * (not self.sensor.wraps)
        rate_lag, level_lag = _first_peak(with_rate), _first_peak(with_level[: reach + 1])
        if max(abs(with_rate[rate_lag]), abs(with_level[level_lag])) < _LEAST_CORRELATION:
            return None

        rate_lag = self._best_lag(self.rate.raw, rate_lag)
        level_lag = self._best_lag(self.level.raw, level_lag)
        level = not self.sensor.wraps and self._gives_speed(rate_lag, level_lag)
        lag, target = (level_lag, self.level.raw) if level else (rate_lag, self.rate.raw)
        command = delayed(self.command.raw, lag, self.runs)
        correlation = _correlation(command, target)
        # One slow sweep can't be told from the passing of time, but for its dead band.
        if abs(correlation) > _SWEEP_CORRELATION and has_plateau(command, target, self.sensor):
            sign = int(np.sign(correlation))
        elif self._follows(with_level):
            return Doubt("feedback", (self.motor.name, self.sensor.name))
        elif abs(correlation) < _LEAST_CORRELATION:
            return None
        else:
            sign = self._significant_sign(command, target, lag, level)
        if not sign:
            return None
        return Response(self.motor.name, self.sensor.name, sign, lag, level, abs(correlation))

    @property
    def _run_length(self) -> float:
        """The length of the run that a typical row is in."""
        lengths = np.bincount(self.runs - self.runs[0])
        return float((lengths**2).sum() / lengths.sum())

    def _best_lag(self, target: Floats, rough: int) -> int:
        """Compare the lags near a rough one on the same rows, so that the ends bias none.

        The earliest that is as good as the best is taken, since inertia drags the peak
        past the onset, and on a steady sweep every lag is as good as any other.
        """
        last = int(min(rough + _LAGS_NEARBY, self.command.reach, self._run_length / 3))
        lags = np.arange(max(min(rough, last) - _LAGS_NEARBY, 0), last + 1)
        rows = np.flatnonzero(~np.isnan(delayed(self.command.raw, last, self.runs) + target))
        rows = rows[spread_evenly(len(rows), _MOST_ROWS // 2)]
        if len(rows) < 10:
            return 0
        commands = self.command.raw[rows - lags[:, None]]
        commands = np.nan_to_num(commands - np.nanmean(commands, axis=1, keepdims=True))
        effect = target[rows] - target[rows].mean()
        fit = np.abs(commands @ effect) / (np.linalg.norm(commands, axis=1) + 1e-300)
        steepest = np.abs(np.diff(fit[max(fit.argmax() - 2, 0) :][:6])).max(initial=0)
        return int(lags[np.argmax(fit >= fit.max() * (1 - 1e-6) - 0.1 * steepest)])

    def _gives_speed(self, rate_lag: int, level_lag: int) -> bool:
        """Say whether the sensor changes with the command's changes, not with the command."""
        memory = np.argmax(self.command.correlations(self.command) < 0.5)
        width = int(max(min(max(memory / 2, self.sensor.window), self._run_length / 4), 1))
        command, values = self.command.raw, self.level.raw
        change = moving_mean(_clipped(delayed(values, -1, self.runs) - values), width)
        held = moving_mean(delayed(command, rate_lag, self.runs), width)
        steps = delayed(np.diff(command, append=np.nan), level_lag, self.runs)
        as_rate = max(_share(change, held), _share(change, held - np.nanmean(command)))
        return _share(change, moving_mean(steps, width)) > as_rate

    def _follows(self, with_level: Floats) -> bool:
        """Say whether the command could as well be a reaction to the sensor."""
        reach, strength = self.command.reach, np.abs(with_level)
        earlier, now, later = strength[-reach:].max(), strength[0], strength[1 : reach + 1].max()
        if earlier > _FOLLOWS and 1 - earlier < (1 - max(now, later)) / 2:
            return True
        motor, sensor = self.motor, self.sensor
        never_held = np.mean(np.abs(motor.rate) > motor.tiny) > 0.5
        as_rough = motor.noise / motor.span >= 0.5 * sensor.noise / sensor.span
        return bool(now > _FOLLOWS and now >= later and never_held and as_rough)

    def _significant_sign(self, command: Floats, target: Floats, lag: int, level: bool) -> int:
        """Regress on the command, allowing for drift, the other motors and slow residuals."""
        controls = [delayed(other, lag, self.runs) for other in self.other_commands]
        controls.append(np.arange(len(command), dtype=float))
        if not (level or self.sensor.wraps):  # a controller may have chosen the command by it
            controls.append(delayed(self.level.raw, lag + self.sensor.window // 2, self.runs))
        table = np.column_stack([command, target, *controls])
        known = ~np.isnan(table[:, :2]).any(axis=1)
        if np.count_nonzero(known) < 20:
            return 0
        table = np.ma.masked_invalid(table[known])
        table = ((table - table.mean(axis=0)) / table.std(axis=0)).filled(0.0)
        pair, rest = table[:, :2], table[:, 2:]
        cause, effect = (pair - rest @ np.linalg.lstsq(rest, pair, rcond=1e-9)[0]).T
        if cause @ cause < 1e-3 * len(cause):
            return 0
        slope = cause @ effect / (cause @ cause)
        residual = effect - slope * cause
        memories = (series.correlations(series) for series in map(_Series, (cause, residual)))
        shared = np.multiply(*memories)[1 : len(cause) // 4]
        independent = len(cause) / max(1 + 2 * shared.sum(), 0.5)  # Bartlett's formula
        error = np.sqrt(residual @ residual / (cause @ cause) / independent) + 1e-12
        chance = special.stdtr(max(independent - 2, 1), -abs(slope) / error)
        return int(np.sign(slope)) if chance < _CHANCE else 0


def _clipped(rate: Floats) -> Floats:
    """Keep a few wild steps from deciding a correlation."""
    moving = np.abs(rate[np.abs(rate) > 0])
    limit = 3 * np.quantile(moving, 0.95) if len(moving) else np.inf
    return np.clip(rate, -limit, limit)


def _correlation(first: Floats, second: Floats) -> float:
    known = ~np.isnan(first + second)
    if not known.any():
        return 0.0
    first, second = first[known] - first[known].mean(), second[known] - second[known].mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _share(target: Floats, regressor: Floats) -> float:
    """How much of the target's sum of squares a multiple of the regressor explains."""
    known = ~np.isnan(target + regressor)
    target, regressor = target[known], regressor[known]
    return float((target @ regressor) ** 2 / ((target @ target) * (regressor @ regressor) or 1))


def _first_peak(correlations: Floats) -> int:
    """Find the earliest peak that is nearly the highest, since a periodic command has many."""
    strength = np.abs(correlations)
    high = strength >= 0.9 * strength.max()
    start = int(high.argmax())
    return start + int(strength[start:][np.logical_and.accumulate(high[start:])].argmax())
