"""Running fitted laws on a trace's commands."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.law import Law
from qual_learner.core.rule_model import RuleModel, Sensing
from qual_learner.core.trace import Trace
from qual_learner.laws.equation import Equation, shape
from qual_learner.laws.motion import Start, drives, integrate, lead
from qual_learner.laws.windows import Clock, Windows, held, run_bounds, unwrapped

START_ROWS = 5
_START_TICKS = 4 * START_ROWS  # they may have lost rows between them
_REMEMBERED_ROWS = 8  # from which the state is estimated for a prediction
_MOST_CELLS = 2_000_000  # of windows stepped at once


def simulate_laws(
    laws: Sequence[Law],
    trace: Trace,
    sensing: Mapping[str, Sensing],
    step_time: float,
    restart: float | None = None,
) -> dict[str, Floats]:
    """Give each law's sensor a value in each row, from the commands.

    Sensors are read only in the first `START_ROWS` of each segment, and again after each
    `restart`. Rows before the first command have no value, nor has a position whose start was
    missed.
    """
    if not len(trace):
        return {law.sensor: np.empty(0) for law in laws}
    replay = _Replay(laws, trace, sensing, step_time)
    openings = firsts = np.flatnonzero(np.diff(trace.segments, prepend=trace.segments[0] - 1))
    if restart:
        began = np.repeat(trace.times[firsts], np.diff(firsts, append=len(trace)))
        periods = np.floor((trace.times - began) / restart + 1e-6)
        firsts = np.union1d(firsts, np.flatnonzero(np.diff(periods)) + 1)
    ages = np.arange(len(trace)) - np.repeat(firsts, np.diff(firsts, append=len(trace)))
    replay.read(np.where(ages < START_ROWS, 0.0, np.nan))

    for law in laws:
        starts = replay.clock.ticks[firsts]
        is_read = replay.is_read(law.sensor, starts)
        is_kept = is_read | np.isin(firsts, openings)  # with nothing to read, a restart carries on
        starts, is_read = starts[is_kept], is_read[is_kept]
        ends = np.r_[starts[1:], len(replay.clock.runs)]
        if law.form in ("rate", "acceleration") and is_read.any():  # 0 would be a false start
            starts, ends = starts[is_read], ends[is_read]
        values = np.full(len(replay.clock.runs), np.nan)
        sizes = np.ceil(np.log2(ends - starts))  # windows of like length are stepped together
        for size in np.unique(sizes):
            windows = replay.windows(starts[sizes == size], ends[sizes == size])
            readings = replay.run(law, windows, _START_TICKS)
            values[windows.ticks[windows.inside]] = readings[windows.inside]
        replay.columns[law.sensor] = values
    return {law.sensor: replay.rows_of(law.sensor) for law in laws}


def expected_changes(
    laws: Sequence[Law], trace: Trace, sensing: Mapping[str, Sensing], step_time: float
) -> dict[str, Floats]:
    """Give the change that each law expects from each row to the next, with no look ahead.

    The row's own command is taken to last. NaN is where the sensor has not been read lately.
    """
    changes = {law.sensor: np.full(len(trace), np.nan) for law in laws}
    if not len(trace):
        return changes
    replay = _Replay(laws, trace, sensing, step_time)
    replay.read(np.zeros(len(trace)))
    chunk = _MOST_CELLS // _REMEMBERED_ROWS
    for first in range(0, len(trace), chunk):
        ticks = replay.clock.ticks[first : first + chunk]
        # Each window ends with its row, and so repeats that row's command in the next.
        windows = replay.windows(ticks + 1 - _REMEMBERED_ROWS, ticks + 1, _REMEMBERED_ROWS + 1)
        paths: dict[str, Floats] = {}
        for law in laws:
            paths[law.sensor] = replay.run(law, windows, _REMEMBERED_ROWS, paths)
            is_read = ~np.isnan(replay.start(law, windows, _REMEMBERED_ROWS).readings).all(axis=0)
            paths[law.sensor] = _settled_on_stops(law, paths[law.sensor])
            change = paths[law.sensor][-1] - paths[law.sensor][-2]
            changes[law.sensor][first : first + chunk] = np.where(is_read, change, np.nan)
    return changes


def _settled_on_stops(law: Law, path: Floats) -> Floats:
    """A stop is known only so well, and a reading that near to it has already arrived."""
    for stop in filter(None, map(law.get, ("lower_stop", "upper_stop"))):
        reach = stop.high - stop.low + 2 * law.error
        has_arrived = (path[-1] == stop.value) & (np.abs(path - stop.value) <= reach)
        path = np.where(has_arrived, stop.value, path)
    return path


def misfit(rules: RuleModel, law: Law) -> float:
    """The part of a law's held-out error that is not its sensor's noise."""
    return math.sqrt(max(law.error**2 - rules.sensing_of(law.sensor).noise ** 2, 0.0))


def misfit_in_one_row(rules: RuleModel, law: Law) -> float:
    """As much of that as shows in the change from one row to the next."""
    body = law
    while body.is_derived and (source := rules.law_of(body.terms[0].source)):
        body = source
    is_level = "derivative" in (law.form, body.form) or body.form == "level"
    lasting = body.value("time_constant") if is_level else law.horizon
    return misfit(rules, law) * (-math.expm1(-rules.step_time / lasting) if lasting else 1.0)


def follow(law: Law, source: Floats, step: float) -> Floats:
    """The readings of a derived law, from those of its source, whose first axis is time."""
    term = law.terms[0]
    if law.form == "derivative":
        strides = np.diff(source, axis=0)
        source = np.concatenate([strides[:1], strides]) / step if len(strides) else 0 * source
    return law.value("offset") + shape(Equation.of(law).parameters[term.source], source)


class _Replay:
    """A trace's columns on the laws' clock.

    Attributes:
        columns: The commands, and the sensors as far as they are known.
    """

    def __init__(
        self, laws: Sequence[Law], trace: Trace, sensing: Mapping[str, Sensing], step: float
    ) -> None:
        self._laws, self._trace, self._sensing = laws, trace, sensing
        self.clock = Clock.of(trace.times, trace.segments, step)
        self._run_starts = run_bounds(self.clock.runs)[0]
        self.columns = {
            name: held(self.clock.commands(trace.column(name))) for name in trace.schema.motor_names
        }
        self._readings: dict[str, Floats] = {}

    def read(self, mask: Floats) -> None:
        """Take in the sensors' readings, but for the rows in which `mask` is NaN."""
        unseen = np.full(len(self.clock.runs), np.nan)
        for law in self._laws:
            names = law.sensor, *(name for term in law.terms for name in (term.source, term.factor))
            self._readings |= {name: unseen for name in names if name not in self.columns}
        for name in self._readings.keys() & self._trace.schema.sensor_names:
            self._readings[name] = self.clock.readings(self._trace.column(name) + mask)
        self.columns |= {name: held(values) for name, values in self._readings.items()}

    def is_read(self, name: str, starts: Ints) -> Bools:
        """Whether a sensor was read between each of these ticks and the next."""
        return np.logical_or.reduceat(~np.isnan(self._readings[name]), starts)

    def windows(self, starts: Ints, ends: Ints, length: int = 0) -> Windows:
        earliest = self._run_starts[np.searchsorted(self._run_starts, ends) - 1]
        length, motors = length or int((ends - starts).max()), self._trace.schema.motor_names
        return Windows(self.columns, motors, self.clock.step, length, starts, earliest, ends)

    def start(self, law: Law, windows: Windows, rows: int) -> Start:
        readings = windows.of(self._readings[law.sensor])[:rows]
        if period := self._period(law.sensor):
            readings = unwrapped(readings, period)
        noise = self._sensing[law.sensor].noise if law.sensor in self._sensing else 0.0
        pace = 2 * law.motion * windows.step / law.horizon if law.motion and law.horizon else np.inf
        rates = (
            (windows.of(self._readings[other.sensor])[:rows] - other.value("offset"))
            / other.terms[0].value("gain")
            for other in self._laws
            if other.form == "derivative" and other.terms[0].source == law.sensor
        )
        return Start(readings, noise / pace, next(rates, None))

    def run(
        self,
        law: Law,
        windows: Windows,
        rows: int,
        paths: Mapping[str, Floats] | None = None,
    ) -> Floats:
        """Shape (length, windows): the readings, after reading the sensor in the first `rows`."""
        if law.is_derived:
            source = law.terms[0].source
            known = paths[source] if paths and source in paths else windows.late(source, 0)
            return follow(law, known, windows.step)
        equation, start = Equation.of(law), self.start(law, windows, rows)
        equations = [equation.delayed(lead(equation, windows.step))]
        drive = drives(equations, windows)
        is_idle = np.isnan(drive)
        drive[is_idle] = law.value("offset")
        readings = integrate(equations, drive, start, windows.step, corrected=True)
        return np.where(is_idle, np.nan, readings)[:, 0]

    def rows_of(self, name: str) -> Floats:
        values = self.columns[name][self.clock.ticks]
        if period := self._period(name):
            middle = sum(self._sensing[name].span) / 2 if name in self._sensing else 0.0
            middle = period / 2 if middle > period / 4 else 0.0
            values = middle + wrap(values - middle, period)
        return values

    def _period(self, name: str) -> float | None:
        return self._trace.schema[name].period if name in self._trace.schema.names else None
