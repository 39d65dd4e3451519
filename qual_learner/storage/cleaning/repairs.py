"""What a sensor's own samples say of it: whether it wraps, and which readings are spikes."""

import math
import re
from dataclasses import replace

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats, Ints
from qual_learner.storage.cleaning.clocks import thin
from qual_learner.storage.recording import Signal, fold

_DEGREES = 360.0
_COUNTER_SIZES = tuple(2.0**bits for bits in (8, 10, 12, 14, 16, 24, 32))
_ANGLE_WORDS = re.compile(r"(^|[_/])(yaw|theta|heading|bearing|angle|azimuth)(_?\(?(rad|deg).*)?$")
_MOST_SAMPLES_JUDGED = 1_000_000


def with_period(name: str, signal: Signal, is_angle: bool) -> Signal:
    """Give a period to a variable that is seen to wrap, or that the user called an angle."""
    values = signal.observed().values
    if signal.period or not len(values):
        return signal
    period = _period_of_angle(name, values) if is_angle else _period_of_wraps(name, values)
    if period is None:
        return signal
    unit = {math.tau: "rad", _DEGREES: "deg"}.get(period, signal.unit)
    return replace(signal, period=period, unit=unit)


def _fits(low: float, high: float, period: float) -> bool:
    slack = 0.02 * period  # noise may be added after the wrap
    centred = -period / 2 - slack <= low and high <= period / 2 + slack
    return centred or (-slack <= low and high <= period + slack)


def _period_of_angle(name: str, values: Floats) -> float | None:
    low, high = float(values.min()), float(values.max())
    if "deg" in name.casefold() or "°" in name:
        return _DEGREES
    if "rad" in name.casefold() or _fits(low, high, math.tau):
        return math.tau
    if np.abs(np.diff(values)).max(initial=0) < 0.75 * (high - low):
        return None  # it was never wrapped, so its differences are right as they are
    known = (period for period in (_DEGREES, *_COUNTER_SIZES) if _fits(low, high, period))
    return next((period for period in known if high - low > 0.75 * period), high - low)


def _period_of_wraps(name: str, values: Floats) -> float | None:
    """A value wraps if it crosses its range by small steps, and leaps only from end to end."""
    low, high = float(values.min()), float(values.max())
    for period in (math.tau, _DEGREES, *_COUNTER_SIZES):
        if not _fits(low, high, period) or high - low < 0.9 * period:
            continue
        values = values[:_MOST_SAMPLES_JUDGED]
        leaps = np.abs(np.diff(values)) / period
        wraps = np.count_nonzero(leaps > 0.85)
        if wraps and period <= _DEGREES and _ANGLE_WORDS.search(fold(name)):
            return period
        sectors = len(np.unique(np.floor(thin(values) % period / period * 16)))
        crosses = sectors >= 12 or (period >= 2**16 and np.all(values % 1 == 0) and sectors == 2)
        if wraps and crosses and np.count_nonzero(leaps > 0.25) - wraps <= wraps / 2:
            return period
    return None


def find_spikes(signal: Signal) -> Ints:
    """Find the lone readings that lie far outside all that the sensor otherwise does."""
    rows = np.flatnonzero(~np.isnan(signal.values))
    if len(rows) < 20:
        return rows[:0]
    values = signal.observed().values
    spikes = _angle_spikes(values, signal.period) if signal.period else _range_spikes(values)
    return rows[spikes]


def follow_commands(signal: Signal, spikes: Ints, motor: Signal) -> bool:
    """Whether lone readings come soon after the motor changes, and so are its brief effect."""
    changes = motor.times[1:][np.diff(motor.values) != 0]
    if len(spikes) < 3 or not len(changes):
        return False

    def ages(times: Floats) -> Floats:
        return np.abs(times - changes[np.maximum(np.searchsorted(changes, times, "right") - 1, 0)])

    soon = np.percentile(ages(signal.times[spikes]), 80)
    return bool(np.mean(ages(thin(signal.times)) <= soon) < 0.2)


def _range_spikes(values: Floats) -> Ints:
    low, high = np.percentile(thin(values), [10, 90])
    far = (values < 2 * low - high) | (values > 2 * high - low)
    suspects = np.flatnonzero(far)
    if not len(suspects):
        return suspects
    starts = np.clip(suspects - 2, 0, len(values) - 5)
    medians = np.median(np.lib.stride_tricks.sliding_window_view(values, 5)[starts], axis=1)
    span = max(high, medians.max()) - min(low, medians.min())
    if span == 0:
        return suspects[:0]  # lone pulses, such as a bumper's, are all that it has to say
    return suspects[np.abs(values[suspects] - medians) > 3 * span]


def _angle_spikes(values: Floats, period: float) -> Ints:
    """A driver that averages across the wrap gives one reading on the far side of the circle."""
    leaps = np.abs(wrap(np.diff(values), period)) / period
    suspects = np.flatnonzero((leaps[:-1] > 1 / 8) & (leaps[1:] > 1 / 8)) + 1
    across = np.abs(wrap(values[suspects + 1] - values[suspects - 1], period)) / period
    return suspects[across < 1 / 16] if len(suspects) < len(values) / 10 else suspects[:0]
