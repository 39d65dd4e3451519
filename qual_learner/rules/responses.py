"""Which motor moves which sensor, which way and how late; and what the data can't tell."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qual_learner.core.arrays import Floats, Ints, spread_evenly
from qual_learner.core.rule_model import Doubt
from qual_learner.rules.correlation import (
    Series,
    correlation,
    explained_share,
    first_peak,
    significant_sign,
)
from qual_learner.rules.dead_bands import CREEP, has_plateau
from qual_learner.rules.feedback import lags_behind, reacts_at_once
from qual_learner.rules.rows import count_visits, delayed, moving_mean, stretches
from qual_learner.rules.signals import Experience, Signal

_MOST_ROWS, _BLOCK = 40_000, 5_000
_LAGS_NEARBY = 10
_LEAST_CORRELATION = 0.1
_INSEPARABLE = 0.98
_SWEEP_CORRELATION = 0.85


@dataclass(frozen=True)
class Response:
    """More `motor` raises (`sign` 1) or lowers the sensor's rate or `level`, `lag` rows later.

    Attributes:
        fraction: Of a row, by which the lag falls between two rows.
    """

    motor: str
    sensor: str
    sign: int
    lag: int
    level: bool
    correlation: float
    fraction: float


def find_responses(experience: Experience) -> tuple[list[Response], list[Doubt]]:
    """Test every motor against every sensor. The strongest responses come first."""
    rows = spread_evenly(len(experience.runs), _MOST_ROWS, _BLOCK)
    runs = experience.runs[rows] + np.cumsum(np.diff(rows, prepend=0) > 1)
    motors = experience.with_role("motor")
    doubts = [Doubt("constant", (motor.name,)) for motor in motors if motor.span <= motor.tiny]
    commands = {m.name: Series(m.values[rows]) for m in motors if m.span > m.tiny}
    doubts += [
        Doubt("inseparable", (first, second))
        for first, second in combinations(commands, 2)
        if abs(correlation(commands[first].raw, commands[second].raw)) > _INSEPARABLE
    ]
    doubted = {name for doubt in doubts for name in doubt.variables}
    oscillating = any(series.correlations(series).min() < -0.3 for series in commands.values())

    responses = []
    for sensor in experience.with_role("sensor"):
        if not sensor.continuous:
            continue
        # Under an oscillating command, waiting at a stop looks like a late response, reversed.
        rates = _unhindered(sensor, rows) if oscillating else sensor.rate[rows]
        level, rate = Series(sensor.values[rows]), Series(_clipped(rates))
        for motor in (motor for motor in motors if motor.name not in doubted):
            others = [series.raw for name, series in commands.items() if name != motor.name]
            found = _Pair(motor, sensor, commands[motor.name], level, rate, others, runs).judge()
            if isinstance(found, Response):
                responses.append(found)
            elif found:
                doubts.append(found)
    return sorted(responses, key=lambda response: -response.correlation), doubts


@dataclass(frozen=True)
class _Pair:
    motor: Signal
    sensor: Signal
    command: Series
    level: Series
    rate: Series
    other_commands: list[Floats]
    runs: Ints

    def judge(self) -> Response | Doubt | None:
        reach = self.command.reach
        if reach < 2 or self.rate.known < 10:
            return None
        with_rate = self.command.correlations(self.rate)
        with_level = self.command.correlations(self.level) * (not self.sensor.wraps)
        rate_lag, level_lag = (first_peak(c[: reach + 1]) for c in (with_rate, with_level))
        if max(abs(with_rate[rate_lag]), abs(with_level[level_lag])) < _LEAST_CORRELATION:
            return None

        rate_lag = self._best_lag(self.rate.raw, rate_lag)
        level_lag = self._best_lag(self.level.raw, level_lag)
        level = not self.sensor.wraps and self._gives_speed(rate_lag, level_lag)
        lag, target = (level_lag, self.level.raw) if level else (rate_lag, self.rate.raw)
        command = delayed(self.command.raw, lag, self.runs)
        fit = correlation(command, target)
        feedback = Doubt("feedback", (self.motor.name, self.sensor.name))
        if self._echoes(with_level, with_rate):
            return feedback
        # One slow sweep can't be told from the passing of time, but for its dead band.
        if abs(fit) > _SWEEP_CORRELATION and has_plateau(command, target):
            sign = int(np.sign(fit))
        elif level_lag == 0 and reacts_at_once(self.motor, self.sensor, as_speed=level):
            return feedback
        elif abs(fit) < _LEAST_CORRELATION:
            return None
        else:
            sign = self._significant_sign(command, target, lag, level)
        if not sign:
            return None
        onset = self._onset(sign * target, lag)
        fraction = self._between_rows(target, lag) if level and onset == lag else 0.0
        return Response(self.motor.name, self.sensor.name, sign, onset, level, abs(fit), fraction)

    def _between_rows(self, target: Floats, lag: int) -> float:
        """Find the top of a parabola through the fits at this lag and the two beside it."""
        if lag < 1 or not self.sensor.noise:
            return 0.0
        target = np.where(np.isnan(delayed(self.command.raw, lag + 1, self.runs)), np.nan, target)
        early, fit, late = (
            abs(correlation(delayed(self.command.raw, lag + shift, self.runs), target))
            for shift in (-1, 0, 1)
        )
        bend = 2 * fit - early - late
        return round(float(np.clip((late - early) / (2 * bend), -0.4, 0.4)), 1) if bend > 0 else 0.0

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
        as_is, as_change = (
            abs(correlation(delayed(self.command.raw, lag, self.runs), target.raw))
            for lag, target in ((level_lag, self.level), (rate_lag, self.rate))
        )
        if as_is > max(0.95, as_change + 0.1):
            return True
        memory = np.argmax(self.command.correlations(self.command) < 0.5)
        width = int(max(min(max(memory / 2, self.sensor.window), self._run_length / 4), 1))
        starts, ends = stretches(~np.isnan(self.rate.raw))
        width = min(width, max(int(np.quantile(ends - starts, 0.9)), 1))
        command, values = self.command.raw, self.level.raw
        change = moving_mean(_clipped(delayed(values, -1, self.runs) - values), width)
        change[moving_mean(np.isnan(self.rate.raw) * 1.0, width) > 0.5] = np.nan
        held = moving_mean(delayed(command, rate_lag, self.runs), width)
        steps = delayed(np.diff(command, append=np.nan), level_lag, self.runs)
        as_rate = max(
            explained_share(change, held), explained_share(change, held - np.nanmean(command))
        )
        as_level = explained_share(change, moving_mean(steps, width))
        # Under a steady oscillation both readings fit, and the prompter is the likelier.
        return level_lag < rate_lag if min(as_rate, as_level) > 0.9 else as_level > as_rate

    def _onset(self, target: Floats, lag: int) -> int:
        """Find a sluggish plant's dead time: when it starts to follow the command's steps."""
        if lag < 3 or not self.motor.held:
            return lag
        steps, changes = (delayed(x, -1, self.runs) - x for x in (self.command.raw, target))
        sizes = np.abs(steps[np.abs(steps) > self.motor.tiny])
        if not len(sizes) or np.median(sizes) < CREEP * self.motor.span:
            return lag
        impulse = Series(steps).correlations(Series(changes))[: lag + 1]
        onset = int(np.argmax(impulse >= impulse.max() / 2))
        clear = impulse.max() > 10 / np.sqrt(len(steps))
        abrupt = onset == 0 or impulse[:onset].max() < impulse.max() / 4
        return onset if clear and abrupt and onset < lag - 1 else lag

    def _echoes(self, with_level: Floats, with_rate: Floats) -> bool:
        """Say whether the command is a reaction to the sensor's past."""
        reach = self.command.reach
        if self.motor.held:  # its steps may be stamped a row late, so go by the level alone
            return lags_behind([with_level], reach) and lags_behind([with_level, with_rate], reach)
        if lags_behind([with_level, with_rate], reach):
            return True
        if abs(with_level[0]) < _SWEEP_CORRELATION:
            return False
        # Two wandering signals agree at every lag; their changes show which one leads.
        steps, changes = (Series(np.diff(x.raw, append=np.nan)) for x in (self.command, self.level))
        return lags_behind([steps.correlations(changes)], reach)

    def _significant_sign(self, command: Floats, target: Floats, lag: int, level: bool) -> int:
        """Regress on the command, allowing for drift, the other motors and slow residuals."""
        controls = [delayed(other, lag, self.runs) for other in self.other_commands]
        controls.append(np.arange(len(command), dtype=float))
        if not (level or self.sensor.wraps):  # a controller may have chosen the command by it
            controls.append(delayed(self.level.raw, lag + self.sensor.window // 2, self.runs))
        return significant_sign(command, target, controls, lag)


def _unhindered(sensor: Signal, rows: Ints) -> Floats:
    """The rate, less the rows spent resting at both ends of the range, which may be stops."""
    (low, high), reach = sensor.limits, sensor.end_zone
    values, still = sensor.values[rows], sensor.direction[rows] == 0
    bottom, top = still & (values < low + reach), still & (values > high - reach)
    if reach > sensor.span / 5 or count_visits(np.flatnonzero(top), bottom) < 3:
        return sensor.rate[rows]
    return np.where(bottom | top, np.nan, sensor.rate[rows])


def _clipped(rate: Floats) -> Floats:
    """Keep a few wild steps from deciding a correlation."""
    moving = np.abs(rate[np.abs(rate) > 0])
    limit = 3 * np.quantile(moving, 0.95) if len(moving) else np.inf
    return np.clip(rate, -limit, limit)
