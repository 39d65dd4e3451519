"""A variable's readings with their noise, and the window over which its slope shows through it."""

from dataclasses import dataclass

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats, spread_evenly
from qual_learner.core.noise import noise_level
from qual_learner.core.trace import Trace
from qual_learner.signals.readings import bridged, clean_readings, reading_spacing
from qual_learner.signals.slopes import slope_error, step_slopes

_WINDOWS = (1, 3, 5, 7, 9, 13, 19, 29, 45, 69)  # steps
_USUAL_WINDOW = 9  # for a sensor that is never seen to move; it is allowed under any commands
_MOVING = 5.0  # standard errors
_CLEAR = 15.0  # a window is long enough once typical motion is this many standard errors
_MOST_ROWS, _BLOCK = 30_000, 5_000  # on which a window is tried


@dataclass(frozen=True, eq=False)
class Channel:
    """One variable, as the learners see it.

    Attributes:
        values: Its readings, with a sensor's short gaps bridged.
        change: From each row to the next; NaN across a break.
        period: The length of one turn, if it is an angle that was seen to wrap.
        noise: The standard deviation of one reading.
        window: The odd number of steps over which its slope is taken.
        spacing: The usual number of rows from one reading to the next.
        is_flag: It is a sensor that only ever read 0 or 1.
    """

    values: Floats
    change: Floats
    period: float | None
    noise: float
    window: int
    spacing: int
    is_flag: bool


def read_channels(trace: Trace, names: tuple[str, ...], denoise: bool = True) -> dict[str, Channel]:
    """Without `denoise`, every reading is taken to be exact and fresh, as both papers take it."""
    longest = max(_usual_hold(trace), _USUAL_WINDOW) if denoise else 1
    return {name: _read_channel(trace, name, denoise, longest) for name in names}


def _read_channel(trace: Trace, name: str, denoise: bool, longest: float) -> Channel:
    variable, values = trace.schema[name], clean_readings(trace, name, keep_stale=not denoise)
    is_sensor, seen = variable.role == "sensor", values[~np.isnan(values)]
    is_flag = is_sensor and (variable.is_boolean or bool(((seen == 0) | (seen == 1)).all()))
    period = variable.period
    if period and not (np.abs(np.diff(seen)) > period / 2).any():
        period = None
    is_exact = not denoise or is_flag or variable.values
    noise = 0.0 if is_exact else noise_level(values, trace.links, period)
    spacing = reading_spacing(values)
    if is_sensor and not is_flag:
        values = bridged(values, trace.runs, period)
    change = wrap(np.diff(values, append=np.nan), period)
    change[~trace.links | (np.diff(trace.times, append=np.inf) <= 0)] = np.nan
    window = _choose_window(change, noise, longest) if noise and is_sensor else 1
    return Channel(values, change, period, noise, window, spacing, is_flag)


def _usual_hold(trace: Trace) -> float:
    """The rows that a command takes to change by much. A longer window would blur its effect."""
    commands = np.ma.masked_invalid(trace.commands[spread_evenly(len(trace), _MOST_ROWS, _BLOCK)])
    travel = np.abs(np.ma.diff(commands, axis=0)).mean(axis=0) / commands.std(axis=0)
    return 1 / max(float(np.ma.filled(travel, 0).max()), 1e-9)


def _choose_window(change: Floats, noise: float, longest: float) -> int:
    """Find the shortest window in which the sensor's usual motion stands clear of its noise."""
    change = change[spread_evenly(len(change), _MOST_ROWS, _BLOCK)]
    usable = np.count_nonzero(~np.isnan(change))
    best, best_clarity = _USUAL_WINDOW, 0.0
    for window in (window for window in _WINDOWS if window <= longest):
        sigmas = np.abs(step_slopes(change, window)) / (noise * slope_error(window))
        if np.count_nonzero(~np.isnan(sigmas)) < usable / 2:
            return min(best, max(window - 2, 1))
        moving = sigmas[sigmas > _MOVING]
        clarity = float(np.median(moving)) if len(moving) >= max(window, 5) else 0.0
        if clarity >= _CLEAR:
            return window
        if clarity > best_clarity:
            best, best_clarity = window, clarity
    return best
