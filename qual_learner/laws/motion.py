"""Stepping laws of motion: many equations over many windows at once."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.laws.equation import Equation, shape, share_of_friction, through_term
from qual_learner.laws.windows import Windows

__all__ = ["Start", "drives", "integrate", "shape"]

_SLUGGISH = 15.0  # rows: about how long a command lasts
_LEAST_GAIN = 0.02  # of a Kalman filter: a smaller correction is not worth its time


@dataclass(frozen=True, eq=False)
class Start:
    """The first readings of each window, from which its state is estimated.

    Attributes:
        readings: Shape (rows, windows), with NaN for those that are missing.
        noise: Of one reading, as a share of how far the sensor usually moves in a row.
        rates: For the first rows, from a sensor that measures the readings' rate.
        jolt: The change of speed in a row that the law is expected to miss, as a like share.
        underway: The first command has lasted a while, so a prompt body already has its speed.
    """

    readings: Floats
    noise: float
    rates: Floats | None = None
    jolt: float = 0.1
    underway: bool = False


def drives(equations: Sequence[Equation], windows: Windows) -> Floats:
    """Shape (rows, equations, windows): what each equation is driven towards in each row."""
    result = np.empty((windows.length, len(equations), len(windows)))
    known: dict[object, Floats] = {}  # most of the equations share most of their terms

    def term(equation: Equation, source: str, curve: Any) -> Floats:
        parameters = equation.parameters[source]
        key = id(parameters), equation.factors.get(source), equation.is_prompt, curve
        if key not in known:
            known[key] = through_term(equation, source, windows, partial(curve, parameters))
        return known[key]

    for place, equation in enumerate(equations):
        own, sources = equation.own, equation.sources
        drive: Any = own.get("offset", 0.0)
        for source in sources:
            drive = drive + term(equation, source, shape)
        if "drive_min" in own or "drive_max" in own:
            drive = _clip(drive, own.get("drive_min", -np.inf), own.get("drive_max", np.inf))
        if "friction" in own and sources:
            drive = drive + own["friction"] * term(equation, sources[0], share_of_friction)
        result[:, place] = drive
    return result


def integrate(
    equations: Sequence[Equation], drive: Floats, start: Start, step: float, corrected: bool = False
) -> Floats:
    """Shape (rows, equations, windows): the readings under `drive`, for equations of one form.

    Each lag is stepped exactly, and the position by the speed at the end of the step. While
    `start` has readings, a Kalman filter draws the state towards them after each prediction.
    Those rows hold the predictions or, if `corrected`, the filter's estimates.
    """
    body = _Body(equations, drive.shape[1:], step)
    readings = np.empty_like(drive)
    body.begin(_first_known(start.readings), drive[0])
    if start.underway:
        body.stride = drive[0] * step * np.array([[_promptness(e, step)] for e in equations])
    readings[0] = body.reading()
    gains = _filter_gains(equations[0], step, start)
    seen = ~np.isnan(start.readings)
    measured, is_whole = np.where(seen, start.readings, 0.0), bool(seen.all())
    for row in range(1, len(drive)):
        body.advance(drive[row])
        readings[row] = body.reading()
        if row < len(gains):
            surprise = measured[row] - readings[row]
            body.correct(surprise if is_whole else surprise * seen[row], *gains[row])
            if start.rates is not None and row < len(start.rates):
                body.stride += np.nan_to_num(start.rates[row] * step - body.stride) / min(row, 2)
            if corrected:
                readings[row] = body.reading()
    return readings


class _Body:
    """The state of each equation in each window: its position, and its stride in one row."""

    def __init__(self, equations: Sequence[Equation], size: tuple[int, ...], step: float) -> None:
        self._equations, self._size = equations, size
        self._has = {name for equation in equations for name in equation.own}
        self._form, self._unsigned = equations[0].form, equations[0].unsigned
        self._is_level = self._form == "level"
        spread = self._spread
        # The lagging state is a level's position, or else the stride, which is speed × step.
        self._unit = 1.0 if self._is_level else step
        self._share = spread([_share(equation, step) for equation in equations])
        self._yield = spread([_yielding(e.own.get("inertia", 0.0), step) for e in equations])
        self._rest = self._values("offset", 0.0) if self._is_level else 0.0
        self._grip = self._values("friction", 0.0) * self._unit * self._share
        self._slack = self._values("slack", 0.0)
        self._rise = self._values("slew_limit", np.inf) * self._unit * step
        falls = (e.own.get("fall_limit", e.own.get("slew_limit", np.inf)) for e in equations)
        self._fall = -spread(list(falls)) * self._unit * step
        self._fastest = self._values("speed_limit", np.inf) * step
        self._stops = self._values("lower_stop", -np.inf), self._values("upper_stop", np.inf)
        self._centre, self._drag = self._values("load_centre", 0.0), self._values("drag", 0.0)
        sine, cosine = self._values("gravity_sine", 0.0), self._values("gravity_cosine", 0.0)
        self._weight, self._phase = np.hypot(sine, cosine), np.arctan2(cosine, sine)
        self._wavenumber = self._values("wavenumber", 0.0)
        self._floor = self._values("hill_low", -np.inf), self._values("hill_high", np.inf)
        self._stiffness = self._values("stiffness", 0.0)
        self.position, self.stride = np.zeros(size), np.zeros(size)

    def begin(self, reading: Floats, drive: Floats) -> None:
        """With no reading, a level starts settled and anything else at zero."""
        if self._unsigned:
            reading = self._rest + np.copysign(reading - self._rest, drive - self._rest)
        self.position = np.where(np.isnan(reading), drive * self._is_level, reading)

    def reading(self) -> Floats:
        return self._rest + np.abs(self.position - self._rest) if self._unsigned else self.position

    def correct(self, surprise: Floats, position_gain: float, stride_gain: float) -> None:
        if self._unsigned:
            surprise = np.where(self.position < self._rest, -surprise, surprise)
        self.position = self.position + position_gain * surprise
        if stride_gain:
            self.stride = self.stride + stride_gain * surprise

    def advance(self, drive: Floats) -> None:
        change = self._lagging_change(drive)
        if not self._is_level:
            self.stride = self.stride + change
        elif "inertia" in self._has:
            self.stride = self.stride + self._yield * (change - self.stride)
        else:
            self.stride = change
        if "speed_limit" in self._has:
            self.stride = _clip(self.stride, -self._fastest, self._fastest)
        self.position = free = self.position + self.stride
        if "lower_stop" in self._has or "upper_stop" in self._has:
            self.position = _clip(free, *self._stops)
            self.stride = self.stride * (self.position == free)

    def _lagging_change(self, drive: Floats) -> Floats:
        has, state = self._has, self.position if self._is_level else self.stride
        if "drag" in has:
            excess = self.position - self._centre
            drive = drive - self._drag * excess * np.abs(excess)
        if "wavenumber" in has:
            angle = self._wavenumber * (self.position - self._centre) + self._phase
            drive = drive - self._weight * np.sin(angle)
        if "stiffness" in has:
            drive = drive - self._stiffness * (self.position - _clip(self.position, *self._floor))
        error = drive if self._is_level else drive * self._unit
        if self._form != "acceleration":
            error = error - state
        if "slack" in has:
            error = error - _clip(error, -self._slack, self._slack)
        change = self._share * error
        if "friction" in has:  # it can bring the motion to rest, but never reverse it
            change -= _clip(state + change - self._rest, -self._grip, self._grip)
        if "slew_limit" in has:
            change = _clip(change, self._fall, self._rise)
        return np.asarray(change)

    def _values(self, name: str, absent: float) -> Any:
        if name not in self._has:
            return absent
        return self._spread([equation.own.get(name, absent) for equation in self._equations])

    def _spread(self, values: list[float]) -> Floats:
        """Whole arrays are quicker to combine than ones that must be broadcast."""
        return np.repeat(values, self._size[1]).reshape(self._size)


def _clip(values: Floats, low: Any, high: Any) -> Floats:
    return np.minimum(np.maximum(values, low), high)  # a third of np.clip's time on small arrays


def _yielding(time_constant: float, step: float) -> float:
    """The share of the way to its target that a first-order lag goes in one step."""
    return -math.expm1(-step / time_constant) if time_constant > 0 else 1.0


def _share(equation: Equation, step: float) -> float:
    if equation.form == "acceleration":
        return step
    lag, inertia = (equation.own.get(name, 0.0) for name in ("time_constant", "inertia"))
    if not (lag and inertia):
        return _yielding(lag, step)
    # This puts the steps' two poles exactly where those of the continuous motion lie.
    root = cmath.sqrt(1 - 4 * inertia / lag)
    first, second = (1 - cmath.exp((side * root - 1) * step / (2 * inertia)) for side in (-1, 1))
    return (first * second).real / _yielding(inertia, step)


def _promptness(equation: Equation, step: float) -> float:
    """How nearly a speed may be taken to be its drive, before any reading: from 0 to 1."""
    if equation.form != "rate" or equation.has_load:
        return 0.0
    return math.exp(-equation.own.get("time_constant", 0.0) / step / _SLUGGISH)


def _first_known(readings: Floats) -> Floats:
    return readings[np.argmax(~np.isnan(readings), axis=0), np.arange(readings.shape[1])]


def _filter_gains(equation: Equation, step: float, start: Start) -> list[tuple[float, float]]:
    """Kalman gains for the position x and the stride v, under v ← keep·v − pull·x, x ← x + v."""
    share = _share(equation, step)
    if equation.form == "level":
        follows = _yielding(equation.own.get("inertia", 0.0), step)
        keep, pull = 1 - follows, follows * share
    else:
        keep, pull = 1 - share * (equation.form == "rate"), 0.0
    noise = max(start.noise, 1e-3) ** 2
    doubt = 2 * (1 - _promptness(equation, step) * start.underway)  # of the first speed
    xx, xv, vv, gains = noise, 0.0, doubt**2, [(1.0, 0.0)]  # variances, in paces
    while len(gains) < len(start.readings) and gains[-1][0] > _LEAST_GAIN:
        xv, vv = keep * xv - pull * xx, keep**2 * vv - 2 * keep * pull * xv + pull**2 * xx
        vv += start.jolt**2
        xx, xv = xx + 2 * xv + vv, xv + vv
        gains.append((xx / (xx + noise), xv / (xx + noise) * bool(keep)))
        xx, xv, vv = xx * noise / (xx + noise), xv * noise / (xx + noise), vv - xv**2 / (xx + noise)
    return gains


def lead(equation: Equation, step: float) -> float:
    """How much sooner a stepped position responds than a continuous one: up to half a step."""
    lag = equation.own.get("inertia" if equation.form == "level" else "time_constant", 0.0)
    if equation.form == "acceleration":
        return step / 2
    return step + lag - step / _yielding(lag, step)
