"""An equation's free parameters as one vector of like-sized numbers, whatever their units."""

import math
from collections.abc import Collection

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.laws.equation import BENDS, OWN, Equation, Key
from qual_learner.laws.objective import Sample

# The parameters that a drive is linear in, each with the power of the command that it multiplies.
SLOPES = {"gain": 1, "reverse_gain": 1, "jump_low": 0, "jump_high": 0, "curvature": 2, "skew": 2}
SLOPES |= {f"{bend}_gain": 1 for bend in BENDS}
FORCES = ("offset", "friction", "drive_min", "drive_max", "gravity_sine", "gravity_cosine", "slack")
GATES = ("open_above", "open_below")
STOPS = ("lower_stop", "upper_stop")
HILLS = ("hill_low", "hill_high")
LAGS = ("time_constant", "inertia", "source_lag")
_POSITIVE = (*LAGS, "slew_limit", "fall_limit", "speed_limit", "wavenumber", "taper")
_LOG_SCALE = 3.0
_DELAY_SCALE = 10  # rows
_LAG_ROWS = 0.15, 5_000  # rows: the shortest and longest time constants


def drive_scale(equation: Equation, sample: Sample) -> float:
    """The size of the drive: what the strongest term spans, or else what the motion needs."""
    order = ("level", "rate", "acceleration").index(equation.form)
    spans = (
        abs(equation[source, "gain"])
        * sample.log[source].width
        * factor_reach(equation, source, sample)
        for source in equation.sources
    )
    return max(sample.motion / (sample.horizon * sample.step) ** order, *spans, 0.0)


def factor_reach(equation: Equation, source: str, sample: Sample) -> float:
    if (source, "factor_zero") not in equation:
        return 1.0
    ends = sample.log[equation.factors[source]].span
    return max(abs(end - equation[source, "factor_zero"]) for end in ends)


def scaled(equation: Equation, source: str, scale: float) -> Equation:
    term = equation.parameters[source]
    return equation.changed({(source, n): v * scale for n, v in term.items() if n in SLOPES})


def free_keys(equation: Equation, sample: Sample) -> list[Key]:
    """Centres only say where numbers are measured from, and a full turn fixes a wavenumber."""
    fixed = {"centre", "load_centre", *["wavenumber"] * bool(sample.sensor.period)}
    return [key for key in equation if key[1] not in fixed]


class Coordinates:
    """Positive parameters go by their logarithm.

    A sluggish body's gain and time constant are known only as their ratio, so its forces are
    measured against its time constant, which keeps that valley straight.
    """

    def __init__(self, equation: Equation, sample: Sample, pinned: Collection[Key] = ()) -> None:
        self._equation = equation
        self.keys = [key for key in free_keys(equation, sample) if key not in pinned]
        drive = drive_scale(equation, sample)
        described = [_describe(key, equation, sample, drive) for key in self.keys]
        self._scales, lows, highs = np.reshape(described, (-1, 3)).T
        self._logged = np.array([name in _POSITIVE for _, name in self.keys], dtype=bool)
        self._forces = np.array(
            [name in (*SLOPES, *FORCES, "stiffness") for _, name in self.keys], bool
        )
        self._horizon = sample.horizon * sample.step
        lag = OWN, "time_constant"
        self._lag = self.keys.index(lag) if equation.form == "rate" and lag in self.keys else None
        self.values = np.array([equation[key] for key in self.keys], dtype=float)
        self._bounds = lows, highs

    def values_at(self, moves: Floats) -> Floats:
        """Shape (..., keys): the parameters' values, after moving this far from the equation's."""
        change = moves * self._scales
        grown = self.values * np.exp(np.where(self._logged, change, 0.0).clip(-3, 3))
        values = np.where(self._logged, grown, self.values + change).clip(*self._bounds)
        if self._lag is not None:
            before, after = self.values[self._lag], values[..., [self._lag]]
            values = values * np.where(
                self._forces, (self._horizon + after) / (self._horizon + before), 1.0
            )
        return np.asarray(values)

    def equations_at(self, moves: Floats) -> list[Equation]:
        return [
            self._equation.changed(
                {key: new for key, new, old in zip(self.keys, row, olds, strict=True) if new != old}
            )
            for olds in [self.values.tolist()]
            for row in self.values_at(moves).tolist()
        ]

    def at_bound(self, move: Floats) -> Bools:
        """Which parameters can't go any further in the direction of this move."""
        low, high = self._bounds
        return np.asarray(np.where(move < 0, self.values <= low, self.values >= high))


def _describe(
    key: Key, equation: Equation, sample: Sample, drive: float
) -> tuple[float, float, float]:
    """A parameter's scale, and its least and greatest value."""
    (owner, name), step, free = key, sample.step, (-math.inf, math.inf)
    if name in LAGS:
        return _LOG_SCALE, _LAG_ROWS[0] * step, _LAG_ROWS[1] * step
    if name in _POSITIVE:
        return _LOG_SCALE, *free
    if name in FORCES:
        return drive, 0.0 if name in ("friction", "slack") else -math.inf, math.inf
    if name == "drag":
        return drive / sample.sensor.width**2, *free
    if name == "stiffness":
        return drive / sample.sensor.width, 0.0, math.inf
    if name in HILLS:
        return sample.sensor.width, *sample.sensor.span
    if name in STOPS:
        end, give = sample.sensor.dwellings.get(1 if name == STOPS[1] else -1), sample.sensor.blur
        return sample.motion, *(free if end is None else (end - give, end + give))
    if name == "delay":
        return _DELAY_SCALE * step, 0.0, sample.log.longest_delay(owner) * step
    source = sample.log[owner]
    if name in SLOPES:
        return drive / factor_reach(equation, owner, sample) / source.width ** SLOPES[name], *free
    if name == "factor_zero":
        return sample.log[equation.factors[owner]].width, *free
    if name == "neutral":
        return source.width, float(source.at(-0.5)), float(source.at(1.5))
    place = sample.log[equation.factors[owner]] if name in GATES else source
    return place.width, *place.span
