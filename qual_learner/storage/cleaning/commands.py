"""Which command was in force at each instant, given the messages that were sent.

Some bases hold a command until the next; others drop it after a while, and nothing is sent to
say so. Only the sensors can tell which.
"""

from collections.abc import Sequence

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats, Ints
from qual_learner.storage.recording import Signal

_SHORTEST_LIFE = 3  # rows
_CANDIDATES = 30
_MOST_ROWS_JUDGED = 20_000


def hold(signal: Signal, times: Floats, life: float | None = None) -> Floats:
    """The latest sample at each time: NaN before the first, or 0 once it is older than `life`."""
    if not len(signal.times):
        return np.full(len(times), np.nan)
    latest = np.searchsorted(signal.times, times, side="right") - 1
    values: Floats = signal.values[latest]
    if life is not None:
        values[times - signal.times[latest] > life] = 0
    values[latest < 0] = np.nan if life is None else 0
    return values


def estimate_life(motors: Sequence[Signal], sensors: Sequence[Signal], step: float) -> float | None:
    """Find how long a command lasts, or None if holding it explains the sensors as well.

    Each candidate life gives a history of commands. A life is accepted if some sensor, or its
    rate, follows that history closely, and during the silences far better than it follows held
    commands. The sensors must share one clock.
    """
    times = sensors[0].times
    if all(motor.times is times for motor in motors) or len(times) < 20:
        return None
    rows = np.arange(1, len(times) - 1, len(times) // _MOST_ROWS_JUDGED + 1)
    held, ages = _history(motors, times[rows])
    silent = ages.max(axis=1) > _SHORTEST_LIFE * step
    if silent.sum() < 10:
        return None
    responses = _responses(sensors, rows)
    errors_if_held = _errors(held, responses)
    if errors_if_held.mean(axis=0).min(initial=1) < 0.05:
        return None

    def gain(life: float, delay: float = 0.0) -> float:
        """The variance that expiry explains, in the responses that it explains well."""
        commands, their_ages = _history(motors, times[rows] - delay) if delay else (held, ages)
        errors = _errors(np.where(their_ages > life, 0, commands), responses)
        unexplained = errors.mean(axis=0)
        better = errors[silent].mean(axis=0) < 0.5 * errors_if_held[silent].mean(axis=0)
        gains = errors_if_held.mean(axis=0) - unexplained
        # A servo's rate dies away under a held command too, but then its position is worse off.
        lost = (gains < 0) & (errors_if_held.mean(axis=0) < 0.5)
        return float(np.sum(gains[(better & (unexplained < 0.5)) | lost]))

    # Motion ends one life and one delay after a command. Its start tells the two apart.
    end = max(np.geomspace(_SHORTEST_LIFE * step, ages.max(), _CANDIDATES), key=gain)
    delay = max(np.linspace(0, end / 2, _CANDIDATES), key=lambda delay: gain(end - delay, delay))
    lives = end * np.linspace(0.85, 1.15, _CANDIDATES) - delay
    life = max(lives, key=lambda life: gain(life, delay))
    return float(life) if gain(life, delay) > 0.02 else None


def _history(motors: Sequence[Signal], times: Floats) -> tuple[Floats, Floats]:
    """Shape (times, motors), twice: the held commands, and the ages of those that are not 0."""
    held = np.column_stack([np.nan_to_num(hold(motor, times)) for motor in motors])
    ages = np.column_stack([times - hold(Signal(m.times, m.times), times) for m in motors])
    return held, np.where(held != 0, ages, 0)


def _errors(commands: Floats, responses: Floats) -> Floats:
    """The squared residuals of a linear fit of each response to the commands."""
    design = np.column_stack([commands, np.ones(len(commands))])
    errors: Floats = (responses - design @ (np.linalg.pinv(design) @ responses)) ** 2
    return errors


def _responses(sensors: Sequence[Signal], rows: Ints) -> Floats:
    """Each sensor's value and rate at these rows, standardised. Shape (rows, responses)."""
    columns = []
    for sensor in sensors:
        change = wrap(sensor.values[rows + 1] - sensor.values[rows - 1], sensor.period)
        columns += [sensor.values[rows], change / (sensor.times[rows + 1] - sensor.times[rows - 1])]
    responses = np.column_stack(columns)
    responses = responses[:, np.fmax.reduce(responses) > np.fmin.reduce(responses)]
    scaled: Floats = (responses - np.nanmean(responses, axis=0)) / np.nanstd(responses, axis=0)
    return np.nan_to_num(scaled)
