"""Which command was in force at each instant, given the messages that were sent.

Some bases hold a command until the next; others drop it after a while, and nothing is sent to
say so. Only the sensors can tell which.
"""

from collections.abc import Sequence

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats
from qual_learner.storage.recording import Signal

_SHORTEST_LIFE = 3  # rows
_LIVES_TRIED = 40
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
    rows = np.arange(0, len(times) - 2, len(times) // _MOST_ROWS_JUDGED + 1)
    at = times[rows]
    held = np.column_stack([np.nan_to_num(hold(motor, at)) for motor in motors])
    ages = np.column_stack([at - hold(Signal(m.times, m.times), at) for m in motors])
    ages = np.where(held != 0, ages, 0)
    shortest = _SHORTEST_LIFE * step
    silent = ages.max(axis=1) > shortest
    if silent.sum() < 10:
        return None
    responses = _responses(sensors, rows)

    def misfit(life: float) -> tuple[Floats, Floats]:
        """For each response: the unexplained share of its variance, and its error in silences."""
        commands = np.column_stack([np.where(ages > life, 0, held), np.ones(len(at))])
        errors = (responses - commands @ (np.linalg.pinv(commands) @ responses)) ** 2
        return errors.mean(axis=0), errors[silent].mean(axis=0)

    def best_of(lives: Floats) -> tuple[float, float]:
        """The life that explains most, counting only the responses that it explains well."""
        gains = []
        for life in lives:
            unexplained, in_silence = misfit(life)
            convincing = (unexplained < 0.4) & (in_silence < 0.4 * held_in_silence)
            gains.append(np.sum((held_unexplained - unexplained)[convincing]))
        return float(lives[np.argmax(gains)]), float(np.max(gains))

    held_unexplained, held_in_silence = misfit(np.inf)
    if held_unexplained.min(initial=1) < 0.05:
        return None
    life, gain = best_of(np.geomspace(shortest, ages.max(), _LIVES_TRIED))
    return best_of(life * np.linspace(0.85, 1.15, 31))[0] if gain > 0.02 else None


def _responses(sensors: Sequence[Signal], rows: np.ndarray) -> Floats:
    """Each sensor's value and rate at these rows, standardised. Shape (rows, responses)."""
    columns = []
    for sensor in sensors:
        change = sensor.values[rows + 2] - sensor.values[rows]
        if sensor.period:
            change = wrap(change, sensor.period)
        columns += [sensor.values[rows], change / (sensor.times[rows + 2] - sensor.times[rows])]
    responses = np.column_stack(columns)
    responses = responses[:, np.fmax.reduce(responses) > np.fmin.reduce(responses)]
    scaled: Floats = (responses - np.nanmean(responses, axis=0)) / np.nanstd(responses, axis=0)
    return np.nan_to_num(scaled)
