"""Draw a machine, drive it, and write the log in arbitrary units."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.plants.commands import PATTERNS, STYLES, steps
from benchmarks.plants.kinds import KINDS
from benchmarks.plants.kinds.draws import log_uniform
from benchmarks.plants.physics import TICKS, Machine, clip
from benchmarks.plants.truth import STOPS, Mark, Slope, Truth, Unit
from qual_learner.core.arrays import Floats
from qual_learner.core.errors import InputError, suggest
from qual_learner.core.trace import Trace
from qual_learner.core.variables import Schema, Variable

_STEP_TIMES = (0.004, 0.01, 0.02, 1 / 30, 0.05, 0.1, 1.0)
_NOISE = (0.003, 0.03)  # one reading's standard deviation, over the sensor's usual motion
_LEAST_PACE = 25  # rows
_LOOP_GAIN = 0.7  # under 1, so that the loop is stable whatever the dead time
_SET_POINT = 1.3  # feedback takes back part of each command, so the set points reach further

# A log exercises a landmark if it has this many rows within this share of the span on each side.
_AT_CORNER, _AT_JUMP = (30, 0.15), (3, 0.03)
_ROWS_AT_STOP, _VISITS_TO_STOP = 20, 2
_ROWS_ON_SLOPE = 30


@dataclass(frozen=True)
class Log:
    """A recording, and the truth in its units. Only what it exercises is required.

    Attributes:
        frame: `time` in seconds, the motors and the sensors.
    """

    kind: str
    seed: int
    style: str
    noisy: bool
    step_time: float
    motors: tuple[str, ...]
    sensors: tuple[str, ...]
    frame: pd.DataFrame
    truth: Truth

    @property
    def trace(self) -> Trace:
        motors = tuple(Variable(name, "motor") for name in self.motors)
        schema = Schema(motors, tuple(Variable(name, "sensor") for name in self.sensors))
        rows, values = len(self.frame), self.frame[list(schema.names)].to_numpy(copy=True)
        times = self.frame["time"].to_numpy(copy=True)
        return Trace(schema, times, np.zeros(rows, np.int64), np.zeros(rows, bool), values)

    def span(self, variable: str) -> float:
        return float(np.ptp(self.frame[variable].to_numpy()))

    def __str__(self) -> str:
        noise = "noisy" if self.noisy else "clean"
        size = f"{len(self.frame)} rows of {self.step_time:.3g} s"
        return f"{self.kind}, seed {self.seed}: {self.style}, {noise}, {size}"


def make_log(kind: str, seed: int, rows: int | None = None) -> Log:
    """Any 15 seeds in a row give each style three times, once without noise."""
    if kind not in KINDS:
        raise InputError(f"No kind of machine is '{kind}'. {suggest(kind, list(KINDS))}")
    salt = zlib.crc32(kind.encode())
    rng = np.random.default_rng([seed, salt])
    machine, usual_rows = KINDS[kind](rng), int(rng.integers(2000, 5001))
    style = machine.style or STYLES[(seed + salt) % len(STYLES)]
    rows, noisy = rows or usual_rows, (seed + salt) % 3 != 0

    reach = np.abs(list(machine.sensors.values()))
    noise = rng.standard_normal((rows, len(reach))) * reach * log_uniform(rng, *_NOISE) * noisy
    commands, readings = _drive(machine, _wishes(rng, machine, style, rows), noise, style)
    names = [*machine.motors, *machine.sensors]
    since = int(machine.later[0] * rows) if machine.later else 0
    exact = dict(zip(names, np.hstack([commands, readings])[since:].T, strict=True))
    truth = _exercised(machine.truth, exact)

    units, step_time = _draw_units(rng, machine), float(rng.choice(_STEP_TIMES))
    columns = zip(names, np.hstack([commands, readings + noise]).T, strict=True)
    frame = pd.DataFrame(
        {"time": np.arange(rows) * step_time} | {n: units[n].of(values) for n, values in columns}
    )
    motors, sensors = tuple(machine.motors), tuple(machine.sensors)
    truth = truth.in_units(units, step_time)
    return Log(kind, seed, style, noisy, step_time, motors, sensors, frame, truth)


def _wishes(rng: Generator, machine: Machine, style: str, rows: int) -> Floats:
    """Shape (rows, motors): the commands, or under feedback the set points."""
    pace, columns = max(machine.settling, _LEAST_PACE) * rng.uniform(1, 1.5), []
    for motor in machine.motors.values():
        if motor.switch:
            columns.append((steps(rng, rows, 3 * pace) >= 0).astype(float))
            continue
        wish = PATTERNS[style](rng, rows, pace)
        if motor.low == 0:  # a motor that goes one way rests at the end of its range
            wish = np.where(wish == 0, 0.0, (wish + 1) / 2)
        columns.append(wish * (machine.wish * _SET_POINT if style == "feedback" else 1))
    return np.column_stack(columns)


def _drive(machine: Machine, wishes: Floats, noise: Floats, style: str) -> tuple[Floats, Floats]:
    """The commands and the exact readings. A row's command is chosen after its reading."""
    motors, reach = list(machine.motors.values()), list(machine.sensors.values())
    loops = range(min(len(motors), len(reach)) if style == "feedback" else 0)
    transport = round((machine.truth.delay - 1) * TICKS)
    share, later = machine.later or (1.0, machine.step)
    rest = [0.0] * len(motors)
    commands, readings = wishes.tolist(), []
    reading = machine.step(rest)
    for row, (command, errors) in enumerate(zip(commands, noise.tolist(), strict=True)):
        readings.append(reading)
        for i in loops:
            wanted = command[i] - _LOOP_GAIN * (reading[i] + errors[i]) / reach[i]
            command[i] = clip(wanted, motors[i].low, motors[i].high)
        if machine.truth.twins:
            command[1] = command[0]
        step = machine.step if row < int(share * len(commands)) else later
        for tick in range(row * TICKS - transport, (row + 1) * TICKS - transport):
            reading = step(commands[tick // TICKS] if tick >= 0 else rest)
    return np.array(commands), np.array(readings)


def _draw_units(rng: Generator, machine: Machine) -> dict[str, Unit]:
    """Scales over six orders of magnitude. In half of the logs, every zero is moved as well."""
    shifted, units = rng.random() < 0.5, {}
    for name in (*machine.motors, *machine.sensors):
        scale = log_uniform(rng, 1e-2, 1e4)
        units[name] = Unit(scale, scale * rng.uniform(-10, 10) * shifted)
    units |= {name: Unit() for name, motor in machine.motors.items() if motor.switch}
    first = units[next(iter(machine.motors))]
    alike = list(machine.sensors)[:1] if machine.same_units else machine.truth.twins
    return units | dict.fromkeys(alike, first)


def _exercised(truth: Truth, exact: dict[str, Floats]) -> Truth:
    """Require only what the log could show."""

    def shows_mark(mark: Mark) -> bool:
        values = exact[mark.variable]
        if mark.kind in STOPS:
            there = values == mark.value
            visits = np.count_nonzero(there[1:] & ~there[:-1])
            return bool(there.sum() >= _ROWS_AT_STOP and visits >= _VISITS_TO_STOP)
        least, share = _AT_JUMP if mark.abrupt else _AT_CORNER
        near = values[np.abs(values - mark.value) <= share * np.ptp(values)]
        return bool(min(np.sum(near < mark.value), np.sum(near > mark.value)) >= least)

    def shows_slope(slope: Slope) -> bool:
        ends = slope.start[slope.motor], slope.end[slope.motor]
        return bool(np.histogram(exact[slope.motor], 2, ends)[0].min() >= _ROWS_ON_SLOPE)

    marks = tuple(replace(m, required=m.required and shows_mark(m)) for m in truth.marks)
    slopes = tuple(replace(s, required=shows_slope(s)) for s in truth.slopes)
    return replace(truth, marks=marks, slopes=slopes)
