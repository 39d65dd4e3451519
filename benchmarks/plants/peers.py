"""Tuning a peer on the training rows, and simulating all of a trial's windows side by side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.plants.held_out import START_ROWS, Trial, segment_starts, split
from benchmarks.plants.regressors import PEERS, Peer, Predictor, Settings
from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.trace import Trace

_DEAD_TIMES = range(13)  # rows
_RUNAWAY = 3  # training spans; a simulation that gets this far from its start is held there


def peer_errors(training: Trace, held: Trace, folds: int = 1) -> dict[str, Floats]:
    """Each peer's error for each sensor, with the settings that did best in validation."""
    whole, trial = _Problem.of(training), Trial(held)
    parts = (split(training, fold) for fold in range(folds))
    rehearsals, errors = [(_Problem.of(seen), Trial(unseen)) for seen, unseen in parts], {}
    for name, peer in PEERS.items():
        tried = _search(peer, rehearsals)
        best = np.argmin([scores for _, scores in tried], axis=0)
        final = {place: whole.errors(peer, tried[place][0], trial) for place in set(best)}
        errors[name] = np.array([final[place][sensor] for sensor, place in enumerate(best)])
    return errors


def _search(
    peer: Peer, rehearsals: list[tuple["_Problem", Trial]]
) -> list[tuple[Settings, Floats]]:
    """Try the values of one setting at a time, and keep the best for the sensors on the whole."""
    choices, schema = dict(peer.choices), rehearsals[0][1].trace.schema
    motors, sensors = len(schema.motors), len(schema.sensors)
    choices["inputs"] = ["motors", *["motor"] * (motors > 1), *["all"] * (sensors > 1)]
    tried: dict[tuple, tuple[Settings, Floats]] = {}

    def cost(settings: Settings) -> float:
        if (key := tuple(settings.values())) not in tried:
            errors = [problem.errors(peer, settings, trial) for problem, trial in rehearsals]
            tried[key] = settings, np.linalg.norm(errors, axis=0)
        return float(np.log(tried[key][1] + 1e-300).mean())

    settings = {name: values[0] for name, values in choices.items()}
    for _ in range(peer.passes):
        for name, values in choices.items():
            settings = min((settings | {name: value} for value in values), key=cost)
    return list(tried.values())


def _columns(trace: Trace) -> tuple[Floats, Floats]:
    """The commands and the readings, with gaps filled and angles unwrapped."""
    values = pd.DataFrame(trace.values).ffill().bfill().to_numpy(copy=True)
    for place, variable in enumerate(trace.schema.variables):
        if variable.period:
            values[:, place] = np.unwrap(values[:, place], period=variable.period)
    return values[:, : len(trace.schema.motors)], values[:, len(trace.schema.motors) :]


@dataclass
class _Problem:
    """Training rows, in standard units.

    Attributes:
        drivers: For each sensor, the motor and the dead time that a plain ARX fits best with.
    """

    commands: Floats
    readings: Floats
    starts: Ints
    scales: list[tuple[Floats, Floats]]
    drivers: list[tuple[int, int]]

    @classmethod
    def of(cls, trace: Trace) -> "_Problem":
        columns = _columns(trace)
        scales = [
            (part.mean(0), np.where(np.ptp(part, axis=0), part.std(0), 1)) for part in columns
        ]
        commands, readings = ((part - m) / s for part, (m, s) in zip(columns, scales, strict=True))
        problem = cls(commands, readings, segment_starts(trace), scales, [])
        problem.drivers = [problem._best_driver(sensor) for sensor in range(readings.shape[1])]
        return problem

    def errors(self, peer: Peer, settings: Settings, trial: Trial) -> Floats:
        rows, past = self._examples(settings["order"])
        predictors = []
        for sensor in range(self.readings.shape[1]):
            inputs = self._inputs(sensor, settings, self.commands, self.starts)[rows]
            features = _features(sensor, settings, past, inputs)
            changes = self.readings[rows, sensor] - past[0, :, sensor]
            if (predictor := peer.fit(features, changes, settings)) is None:
                return np.full(self.readings.shape[1], np.inf)
            predictors.append(predictor)
        return trial.errors(self._simulate(predictors, settings, trial))

    def _simulate(self, predictors: list[Predictor], settings: Settings, trial: Trial) -> Floats:
        columns = zip(_columns(trial.shown), self.scales, strict=True)
        commands, readings = ((part - mean) / spread for part, (mean, spread) in columns)
        starts, sensors = segment_starts(trial.trace), range(len(predictors))
        inputs = [self._inputs(sensor, settings, commands, starts) for sensor in sensors]
        reach = _RUNAWAY * np.ptp(self.readings, axis=0)
        lags = np.arange(1, settings["order"] + 1)[:, None]
        for age in range(START_ROWS, trial.ages.max() + 1):
            rows = np.flatnonzero(trial.ages == age)
            past, first = readings[rows - lags], readings[rows - age]
            changes = [
                predictors[i](_features(i, settings, past, inputs[i][rows])) for i in sensors
            ]
            readings[rows] = np.clip(past[0] + np.transpose(changes), first - reach, first + reach)
        mean, spread = self.scales[1]
        return mean + spread * readings

    def _examples(self, order: int) -> tuple[Ints, Floats]:
        """The rows that have a past, and that past, of shape (order, rows, sensors)."""
        rows = np.flatnonzero(np.arange(len(self.starts)) - self.starts >= order)
        return rows, self.readings[rows - np.arange(1, order + 1)[:, None]]

    def _inputs(self, sensor: int, settings: Settings, commands: Floats, starts: Ints) -> Floats:
        """Shape (rows, taps × motors). The taps lie about the dead time."""
        motor, dead_time = self.drivers[sensor]
        first = max(dead_time + settings["shift"] - (settings["taps"] - 1) // 3, 0)
        rows = np.arange(len(commands))[:, None] - np.arange(first, first + settings["taps"])
        chosen = commands[:, [motor]] if settings["inputs"] == "motor" else commands
        return chosen[np.maximum(rows, starts[:, None])].reshape(len(commands), -1)

    def _best_driver(self, sensor: int) -> tuple[int, int]:
        rows, past = self._examples(START_ROWS)

        def residual(driver: tuple[int, int]) -> float:
            command = self.commands[np.maximum(rows - driver[1], self.starts[rows]), driver[0]]
            terms = np.column_stack([np.ones(len(rows)), command, *past[:, :, sensor]])
            weights = np.linalg.lstsq(terms, self.readings[rows, sensor], rcond=None)[0]
            return float(np.std(terms @ weights - self.readings[rows, sensor]))

        motors = range(self.commands.shape[1])
        return min(((motor, lag) for motor in motors for lag in _DEAD_TIMES), key=residual)


def _features(sensor: int, settings: Settings, past: Floats, inputs: Floats) -> Floats:
    """The commands, the sensor's past changes, and the last readings that the settings ask for."""
    is_own = np.arange(past.shape[2]) == sensor
    read = np.where(is_own, settings["level"], settings["inputs"] == "all")
    changes = past[:-1, :, sensor] - past[1:, :, sensor]
    return np.concatenate([inputs, changes.T, past[0][:, read]], axis=1)
