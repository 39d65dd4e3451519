"""Whether sparse commands expire.

Some machines hold a command until the next; others drop it after a while, and nothing is logged
to say so. Only the sensors can tell which. Each sensor's value and rate are regressed on the
commands, once as held and once as expiring. Holding is the plainer account, and wins a tie.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats, Ints
from qual_learner.storage.cleaning.commands import Expiry, hold
from qual_learner.storage.recording import Signal

_SHORTEST_LIFE = 3  # rows
_CANDIDATES = 30
_MOST_ROWS_JUDGED = 20_000
_FEWEST_SILENT_ROWS = 10
# Shares of a response's variance.
_LEAST_GAIN = 0.02
_WELL_EXPLAINED = 0.5
_AS_GOOD_AS_ALL = 0.95
_ALIKE = 0.2  # of a life: estimates that differ by less are of one
_NEAR = 0.1  # of a command's range: a rest this near to 0 is 0, given dead bands and curves


def find_expiry(
    motors: Mapping[str, Signal], sensors: Sequence[Signal], step: float
) -> dict[str, Expiry]:
    """How each motor's commands expire; one whose commands are held is left out.

    Motors usually share one life, which shows even where they share their sensors too. That is
    given up if a motor's own sensor shows another. The sensors must be on one clock, whose usual
    interval is `step`.
    """
    shared = _common_expiry(motors, sensors, step)
    own: dict[str, Expiry] = {}
    for name in motors if len(motors) > 1 else ():
        own |= _common_expiry({name: motors[name]}, sensors, step)
    agrees = all(
        name in shared and abs(expiry.life - shared[name].life) <= _ALIKE * expiry.life + step
        for name, expiry in own.items()
    )
    return shared if agrees else own


def _common_expiry(
    motors: Mapping[str, Signal], sensors: Sequence[Signal], step: float
) -> dict[str, Expiry]:
    times = sensors[0].times
    sparse = [motor for motor in motors.values() if motor.times is not times]
    if not sparse or not all(len(motor.times) for motor in motors.values()):
        return {}
    first = np.searchsorted(times, max(motor.times[0] for motor in motors.values()))
    rows = np.arange(first + 1, len(times) - 1, len(times) // _MOST_ROWS_JUDGED + 1)
    ages = np.max([_ages(motor, times[rows]) for motor in sparse], axis=0)
    if np.sum(ages > _SHORTEST_LIFE * step) < _FEWEST_SILENT_ROWS:
        return {}
    trial = _Trial(list(motors.values()), sensors, rows)

    # Motion ends one life and one delay after a command. Its start tells the two apart.
    if_held = trial.errors_if_held(0.0)
    ends = np.geomspace(_SHORTEST_LIFE * step, ages.max(), _CANDIDATES)
    end = max(ends, key=lambda end: trial.gain(end, 0.0, if_held))
    delays = np.linspace(0, end / 2, _CANDIDATES)
    delay = max(delays, key=lambda delay: trial.gain(end - delay, delay, if_held))
    lives = end * np.linspace(0.85, 1.15, _CANDIDATES) - delay
    life = max(lives, key=lambda life: trial.gain(life, delay, if_held))
    if trial.gain(life, delay, if_held) < _LEAST_GAIN or trial.shows_old_commands(life, delay):
        return {}
    for rival in (delay, *np.geomspace(step, end, _CANDIDATES)):  # holding may have a delay too
        errors = trial.errors_if_held(rival)
        if_held = np.where(errors.mean(axis=0) < if_held.mean(axis=0), errors, if_held)
    if trial.gain(life, delay, if_held) < _LEAST_GAIN:
        return {}
    rests = trial.rests(life, delay, if_held)
    return {name: Expiry(float(life), rest) for name, rest in zip(motors, rests, strict=True)}


class _Trial:
    """Regressions of the responses, of shape (rows, responses), on histories of the commands."""

    def __init__(self, motors: Sequence[Signal], sensors: Sequence[Signal], rows: Ints) -> None:
        self._motors, self._times = motors, sensors[0].times[rows]
        self._centres = np.array([motor.values.mean() for motor in motors])
        self._spans = np.array([np.ptp(motor.values) or 1.0 for motor in motors])
        self._responses = _responses(sensors, rows)

    def history(self, delay: float) -> tuple[Floats, Floats]:
        """Shape (rows, motors), twice: the held commands, centred and scaled, and their ages."""
        held, ages = [], []
        for motor in self._motors:
            times = np.maximum(self._times - delay, motor.times[0])
            held.append(hold(motor, times))
            ages.append(_ages(motor, times))
        return (np.column_stack(held) - self._centres) / self._spans, np.column_stack(ages)

    def errors_if_held(self, delay: float) -> Floats:
        """The command that stands longest, often a stop, may lie off the line of the others."""
        held, ages = self.history(delay)
        longest = held[ages.argmax(axis=0), np.arange(held.shape[1])]
        return _regress(np.hstack([held, held == longest]), self._responses)[1]

    def gain(self, life: float, delay: float, if_held: Floats) -> float:
        """The variance that expiry explains, in the responses that it explains well."""
        return float(self._compare(life, delay, if_held)[1].sum())

    def shows_old_commands(self, life: float, delay: float) -> bool:
        """Whether a sensor still tells which command came last, when that should have expired."""
        held, ages = self.history(delay)
        old = ages.min(axis=1) > life
        if old.sum() < _FEWEST_SILENT_ROWS:
            return False
        responses = self._responses[old]
        left, spread = _fit(held[old], responses)[1].var(axis=0), responses.var(axis=0)
        return bool(np.any((spread > _WELL_EXPLAINED) & (left < (1 - _AS_GOOD_AS_ALL) * spread)))

    def rests(self, life: float, delay: float, if_held: Floats) -> list[float]:
        """The commands that act as expired ones do. Where the sensors leave that open, 0."""
        weights, gains = self._compare(life, delay, if_held)
        slopes, shifts = np.split(weights[:-1, gains > 0] * gains[gains > 0], 2)
        zeros = -self._centres / self._spans
        excess = np.linalg.lstsq(slopes.T, shifts.sum(axis=0) - zeros @ slopes, rcond=_NEAR)[0]
        rests = []
        for motor, share, span in zip(self._motors, excess, self._spans, strict=True):
            nearest = motor.values[np.abs(motor.values - share * span).argmin()]
            is_sent = abs(nearest - share * span) < _NEAR / 4 * span
            rests.append(0.0 if abs(share) < _NEAR else float(nearest if is_sent else share * span))
        return rests

    def _compare(self, life: float, delay: float, if_held: Floats) -> tuple[Floats, Floats]:
        """The weights of the commands in force and of the expired, and each response's gain."""
        held, ages = self.history(delay)
        expired = ages > life
        weights, errors = _regress(
            np.hstack([np.where(expired, 0, held), expired]), self._responses
        )
        silent = expired.any(axis=1)
        is_better = errors[silent].sum(axis=0) < 0.5 * if_held[silent].sum(axis=0)
        unexplained, unexplained_if_held = errors.mean(axis=0), if_held.mean(axis=0)
        gains = unexplained_if_held - unexplained
        # A servo's rate dies away under a held command too, but then its position is worse off.
        is_worse = (gains < 0) & (unexplained_if_held < _WELL_EXPLAINED)
        return weights, gains * (is_better & (unexplained < _WELL_EXPLAINED) | is_worse)


def _ages(motor: Signal, times: Floats) -> Floats:
    return times - hold(Signal(motor.times, motor.times), times)


def _fit(inputs: Floats, responses: Floats) -> tuple[Floats, Floats]:
    """The weights, the constant last, and the residuals of a linear fit."""
    design = np.column_stack([inputs, np.ones(len(inputs))])
    weights = np.linalg.lstsq(design.T @ design, design.T @ responses, rcond=1e-10)[0]
    return weights, responses - design @ weights


def _regress(inputs: Floats, responses: Floats) -> tuple[Floats, Floats]:
    """Weights and squared residuals. A value and its rate also explain each other, as in a lag."""
    weights, residuals = _fit(inputs, responses)
    partners = np.arange(responses.shape[1]) ^ 1
    others = residuals[:, partners]
    lags = (residuals * others).sum(axis=0) / np.maximum((others**2).sum(axis=0), 1e-9)
    return weights - lags * weights[:, partners], (residuals - lags * others) ** 2


def _responses(sensors: Sequence[Signal], rows: Ints) -> Floats:
    """The value and then the rate of each sensor that moves at these rows, standardised."""
    pairs = [np.empty((len(rows), 0))]
    for sensor in sensors:
        change = wrap(sensor.values[rows + 1] - sensor.values[rows - 1], sensor.period)
        rate = change / (sensor.times[rows + 1] - sensor.times[rows - 1])
        pair = np.column_stack([sensor.values[rows], rate])
        if np.all(np.fmax.reduce(pair) > np.fmin.reduce(pair)):
            pairs.append((pair - np.nanmean(pair, axis=0)) / np.nanstd(pair, axis=0))
    return np.nan_to_num(np.hstack(pairs))
