"""The one objective by which laws are fitted and chosen.

With r the errors of simulating a sensor over short windows, and s = mean|r| + a floor,

    loss = log s + (ν + 1)/2 · mean log(1 + r²/(ν s²)),      cost = loss + price × parameters.

The loss is the negative log-likelihood of Student's t, so that a few rows which no law explains
count for little, and a gain of 0.1 is an error a tenth smaller. The price is that of minimum
description length, shared among the independent errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints, spread_evenly
from qual_learner.laws.equation import Equation
from qual_learner.laws.log import Column, Log
from qual_learner.laws.motion import Start, drives, integrate
from qual_learner.laws.windows import Windows, run_bounds

USUAL_HORIZON = 40  # rows that a window is scored on
NEARLY_WHITE = 3.0  # rows: an error that is forgotten sooner is noise
_UNSCORED = 4  # rows at the start of a window, which only set its state
_FILTERED = 10  # rows in which the state is drawn towards the readings
_FREEDOM = 4.0  # ν
_FLOOR = 0.005  # of a sensor's motion: a smaller error is not worth a part
_NATS = 5.0  # that a parameter must earn; chance gives that much once in 600 tries
_LONGEST_MEMORY = 16  # rows: a slow error still tells of a part by its shape
_HIGHEST_PRICE = 0.12  # a short log's errors last because a part is missing
_LEAST_GAIN = 0.002  # for each row that an error lasts: real machines have no end of small parts


@dataclass(frozen=True, eq=False)
class Sample:
    """The windows on which one sensor's law is judged. Errors run window after window.

    Attributes:
        rates: The readings of a sensor that measures this one's rate, if any does.
        tracked: Each window's first state is estimated from all its readings so far. This leaves
            white errors where there is nothing but noise, and would flatter a poor law.
    """

    log: Log
    sensor: Column
    windows: Windows
    rates: Floats | None = None
    tracked: bool = False

    @classmethod
    def of(cls, log: Log, sensor: Column, usable: Bools, horizon: int) -> "Sample":
        bounds = run_bounds(log.clock.runs, usable)
        lengths = bounds[1] - bounds[0]
        horizon = int(min(horizon, max(lengths.sum() // 6, 8), max(lengths.max(initial=0), 8)))
        windows = Windows.tiling(
            log.inputs, tuple(log.motors), log.clock.step, bounds, horizon + _UNSCORED, _UNSCORED
        )
        seen = ~np.isnan(windows.of(sensor.values))
        return cls(
            log, sensor, windows[np.asarray(seen[:_UNSCORED].any(0) & seen[_UNSCORED:].any(0))]
        )

    def __len__(self) -> int:
        return len(self._places)

    def thinned(self, most_rows: int) -> "Sample":
        """Keep windows from all over, preferring those with motion and those at the extremes."""
        most = most_rows // self.horizon
        if len(self.windows) <= most:
            return self
        highs, lows = np.nanmax(self._readings, axis=0), np.nanmin(self._readings, axis=0)
        moves = highs - lows > 6 * self.sensor.noise + 1e-3 * self.motion
        kept = [np.argsort(ends, kind="stable")[: most // 16] for ends in (-highs, lows)]
        for pool, count in ((np.flatnonzero(moves), most // 2), (np.arange(len(moves)), most)):
            pool = np.setdiff1d(pool, np.concatenate(kept))
            kept.append(pool[spread_evenly(len(pool), count - sum(map(len, kept)))])
        return replace(self, windows=self.windows[np.unique(np.concatenate(kept))])

    @cached_property
    def untracked(self) -> "Sample":
        return replace(self, tracked=False) if self.tracked else self

    @property
    def step(self) -> float:
        return self.windows.step

    @property
    def horizon(self) -> int:
        return self.windows.length - _UNSCORED

    @cached_property
    def target(self) -> Floats:
        return self.scored(self._readings)

    @cached_property
    def ticks(self) -> Ints:
        return self.windows.ticks.T.ravel()[self._places]

    @cached_property
    def window_of(self) -> Ints:
        return self._places // self.windows.length

    @cached_property
    def motion(self) -> float:
        """The RMS error of assuming that the sensor stays where it is."""
        moved = self.target - self.origins(self._readings)
        return float(np.sqrt(np.mean(moved**2))) or self.sensor.width

    @cached_property
    def floor(self) -> float:
        return _FLOOR * self.motion

    @cached_property
    def start(self) -> Start:
        rates = None if self.rates is None else self.windows.of(self.rates)[:_FILTERED]
        noise = self.sensor.noise * self.horizon / (2 * self.motion)
        if self.tracked:
            return Start(self._readings, noise, jolt=0.0, underway=True)
        return Start(self._readings[:_FILTERED], noise, rates, underway=True)

    def scored(self, values: Floats) -> Floats:
        """From the shape (rows, ..., windows) to (..., errors)."""
        flat = np.moveaxis(values, 0, -1).reshape(*values.shape[1:-1], -1)
        return flat.take(self._places, axis=-1)

    def origins(self, values: Floats) -> Floats:
        """For each error, the mean of these values in the first rows of its window."""
        seen = ~np.isnan(self._readings[:_UNSCORED])
        return np.asarray(np.mean(values[:_UNSCORED], axis=0, where=seen)[self.window_of])

    def simulate(
        self, equations: Sequence[Equation], drive: Floats | None = None, corrected: bool = False
    ) -> Floats:
        """Shape (rows, equations, windows)."""
        drive = drives(equations, self.windows) if drive is None else drive
        with np.errstate(all="ignore"):  # a wild trial may overflow, and then loses
            return integrate(equations, drive, self.start, self.step, corrected)

    def errors(self, equations: Sequence[Equation], drive: Floats | None = None) -> Floats:
        """Shape (equations, errors): the readings less the simulated ones."""
        errors = self.target - self.scored(self.simulate(equations, drive))
        wild = 1e3 * self.sensor.width
        return np.fmax(np.fmin(errors, wild, out=errors), -wild, out=errors)

    def loss(self, errors: Floats) -> Floats:
        scale = self._scale(errors)
        spread = np.log1p(np.square(errors / scale[..., None]) / _FREEDOM).mean(axis=-1)
        return np.asarray(np.log(scale) + (_FREEDOM + 1) / 2 * spread)

    def weights(self, errors: Floats) -> Floats:
        """Those with which least squares descends the loss."""
        return np.asarray(1 / (1 + np.square(errors / self._scale(errors)) / _FREEDOM))

    def memory(self, errors: Floats) -> float:
        """The number of rows that an error lasts: 1 if all are independent."""
        pulls = errors * self.weights(errors)
        blocks = self.window_of, np.arange(len(pulls)) // 6
        shared = max(np.square(np.bincount(block, pulls)).sum() for block in blocks)
        return float(max(shared / (pulls @ pulls or 1.0), 1.0))

    def independent_errors(self, errors: Floats) -> float:
        """How many there are, allowing for a drift that lasts from window to window."""
        pulls = errors * self.weights(errors)
        shared = (np.square(np.bincount(self.window_of // n, pulls)).sum() for n in (3, 8))
        return len(errors) / max(self.memory(errors), max(shared) / (pulls @ pulls or 1.0))

    def price(self, errors: Floats) -> float:
        """The gain in loss that one more parameter must bring."""
        memory = min(self.memory(errors), _LONGEST_MEMORY)
        return min(max(_NATS / len(self) * memory, _LEAST_GAIN * (memory - 1)), _HIGHEST_PRICE)

    def _scale(self, errors: Floats) -> Floats:
        return np.asarray(np.abs(errors).mean(axis=-1) + self.floor)

    @cached_property
    def _readings(self) -> Floats:
        return self.windows.of(self.sensor.values)

    @cached_property
    def _places(self) -> Ints:
        scored = ~np.isnan(self._readings)
        scored[:_UNSCORED] = False
        return np.flatnonzero(scored.T)
