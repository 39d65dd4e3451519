"""First guesses for a body under a load, which resonates as no filter of the screen does.

The smoothed acceleration is regressed on the command, the speed and each candidate load.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.log import Column, Log
from qual_learner.signals.readings import bridged

_MOST_ROWS, _LEAST_ROWS = 6_000, 100
_TURNS = np.array([0.15, 0.3, 0.5, 0.75, 1, 1.4, 2])  # of a pendulum, over its sensor's span
_FEET = np.linspace(0.1, 0.9, 9)  # of the span, where a hill may begin
_LAGS = 8  # rows of dead time that are always tried
_HELPS = 0.9  # of the error without a load
_SLOWEST = 1_000  # rows

Load = tuple[Mapping[str, float], Mapping[str, Floats]]  # what is given, and each force's column


def loaded_starts(log: Log, sensor: Column, motor: Column, lag: int) -> Iterator[Equation]:
    """Give the best pendulum and the best floor between hills, each only if its load helps."""
    if len(log) < _LEAST_ROWS:
        return
    regression = _Regression(log, sensor, motor)
    position, lags = regression.position, sorted({lag, *range(_LAGS)})
    turns = 1 / np.array([sensor.period]) if sensor.period else _TURNS / sensor.width
    angles = {float(k): k * (position - sensor.middle) for k in math.tau * turns}
    pendulums: list[Load] = [
        (
            {"wavenumber": k, "load_centre": sensor.middle},
            {"gravity_sine": np.sin(angle), "gravity_cosine": np.cos(angle)},
        )
        for k, angle in angles.items()
    ]
    floors: list[Load] = [
        ({"hill_low": low, "hill_high": high}, {"stiffness": position - position.clip(low, high)})
        for low, high in combinations(sensor.at(_FEET).tolist(), 2)
    ]
    for loads in (pendulums, floors)[: 1 if sensor.period else 2]:
        load = min(loads, key=lambda load: regression.fit(min(lag, _LAGS // 2), load)[0])
        soonest = min(lags, key=lambda lag: regression.fit(lag, load)[0])
        miss, equation = regression.fit(soonest, load)
        if miss < _HELPS * regression.fit(soonest, ({}, {}))[0]:
            yield equation


class _Regression:
    def __init__(self, log: Log, sensor: Column, motor: Column) -> None:
        self._motor, self._step = motor, log.clock.step
        # The noisier the readings, the longer their second differences must be smoothed.
        pace = float(np.nanstd(log.change(sensor.values, 1))) or math.inf
        kernel = np.hanning(3 + 2 * round(min(20 * sensor.noise / pace, 10)))[1:-1]
        self._kernel = kernel / kernel.sum()
        position = bridged(sensor.values, log.clock.runs)
        speed = log.change(position, 1) / self._step
        self.position = position[:_MOST_ROWS]
        self._speed = self._smooth(speed, 1)
        self._acceleration = self._smooth(log.change(speed, 1) / self._step, 0)

    def fit(self, lag: int, load: Load) -> tuple[float, Equation]:
        """Give the mean error, and the law."""
        motor, target = self._motor, self._acceleration
        columns = [
            self._smooth(motor.values - motor.middle, lag),
            self._speed,
            np.ones(len(target)),
        ]
        design = np.column_stack(columns + [-self._smooth(each, 1) for each in load[1].values()])
        known = ~np.isnan(target + design.sum(axis=1))
        design, target = design[known], target[known]
        scales = np.abs(design).max(axis=0, initial=1e-300)
        weights = np.linalg.lstsq(design / scales, target, rcond=None)[0] / scales
        miss = (
            np.abs(target - design @ weights).mean() if len(target) > _LEAST_ROWS / 2 else math.inf
        )
        time_constant = 1 / max(-float(weights[1]), 1 / (_SLOWEST * self._step))
        gain, _, *forces = (weights * time_constant).tolist()
        own = dict(zip(("offset", *load[1]), forces, strict=True)) | {
            **load[0],
            "time_constant": time_constant,
        }
        term = {"gain": gain, "delay": lag * self._step, "centre": motor.middle}
        return float(miss), Equation("rate", {OWN: own, motor.name: term})

    def _smooth(self, values: Floats, lag: int) -> Floats:
        late = np.r_[np.full(lag, np.nan), values][: len(self.position)]
        return np.convolve(late, self._kernel, "valid")
