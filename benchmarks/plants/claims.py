"""Reading what laws claim, by what they imply and not by how they are written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qual_learner.core.arrays import Floats
from qual_learner.core.law import Estimate, Law, Term
from qual_learner.laws.equation import shape

Point = Mapping[str, float | Floats]

_ORDERS = {"level": 0, "rate": 1, "acceleration": 2, "copy": 0, "derivative": -1}
_OF_SOURCE = {"band": "edge", "neutral": "neutral", "bend": "bend", "ignored": "cut"}
_OF_FACTOR = {"factor": "neutral", "open": "gate"}
_SWEEP = 2001  # commands tried, to find the one at which a drive saturates


@dataclass(frozen=True)
class Claim:
    """A landmark that a law or a model states."""

    variable: str
    kind: str
    estimate: Estimate

    def __str__(self) -> str:
        return f"{self.variable} {describe_estimate(self.estimate)}"


class Reader:
    """A set of laws, beside the table that they were learned from."""

    def __init__(self, laws: Sequence[Law], frame: pd.DataFrame) -> None:
        self.laws, self._frame = {law.sensor: law for law in laws}, frame

    def influences(self, sensor: str) -> set[str]:
        """Every variable that is said to move a sensor, directly or through other sensors."""
        terms = self.laws[sensor].terms if sensor in self.laws else ()
        direct = {name for t in terms for name in (t.source, t.factor, *t.together) if name}
        return direct.union(*(self.influences(name) for name in direct - {sensor}))

    def order(self, sensor: str) -> int:
        """Whether the drive sets the reading (0), its rate (1) or its acceleration (2)."""
        if (law := self.laws.get(sensor)) is None:
            return 0
        return _ORDERS[law.form] + (self.order(law.terms[0].source) if law.terms else 0)

    def root(self, sensor: str) -> Law | None:
        """The law that holds a sensor's lag: its own, unless it only passes on another's."""
        law = self.laws.get(sensor)
        if law and len(law.terms) == 1 and not (law.terms[0].factor or law.get("time_constant")):
            return self.root(law.terms[0].source) or law
        return law

    def term(self, motor: str, sensor: str) -> Term | None:
        terms = self.laws[sensor].terms if sensor in self.laws else ()
        return next((term for term in terms if motor in (term.source, *term.together)), None)

    def delay(self, motor: str, sensor: str) -> Estimate | None:
        """The dead time, summed along the sensors through which the motor acts."""
        none = Estimate("delay", 0.0, 0.0, 0.0)
        if term := self.term(motor, sensor):
            return term.get("delay") or none
        for term in self.laws[sensor].terms if sensor in self.laws else ():
            if inner := self.delay(motor, term.source):
                own = term.get("delay") or none
                low, high = inner.low + own.low, inner.high + own.high
                return Estimate("delay", inner.value + own.value, low, high)
        return None

    def response(self, variable: str, point: Point) -> Floats:
        """A variable's steady value, or rate, at a point. Motors left out are at their medians."""
        if variable in point:
            return np.asarray(point[variable], dtype=float)
        if (law := self.laws.get(variable)) is None:
            return np.asarray(self._frame[variable].median())
        limits = law.value("drive_min", -np.inf), law.value("drive_max", np.inf)
        drive, offset = np.clip(self._drive(law, point), *limits), law.value("offset")
        if law.form == "level" and (law.get("drag") or law.get("wavenumber")):
            drive = self._balance(law, drive)
        return np.asarray(offset + np.abs(drive - offset) if law.unsigned else drive)

    def gain(self, motor: str, sensor: str, start: Point, end: Point) -> float:
        rise = self.response(sensor, end) - self.response(sensor, start)
        return float(rise / (end[motor] - start[motor]))

    def claims(self) -> Iterator[Claim]:
        for law in self.laws.values():
            for term in law.terms:
                for estimate in term.estimates:
                    part = "" if estimate.name.endswith("gain") else estimate.name.split("_")[0]
                    if part in _OF_SOURCE:
                        yield Claim(term.source, _OF_SOURCE[part], estimate)
                    elif part in _OF_FACTOR:
                        yield Claim(term.factor, _OF_FACTOR[part], estimate)
            for estimate in law.estimates:
                if estimate.name.endswith("_stop"):
                    yield Claim(law.sensor, estimate.name, estimate)
                elif estimate.name.startswith("drive_") and law.terms:
                    yield self._saturation(law, estimate)

    def _drive(self, law: Law, point: Point) -> Floats:
        drive = np.asarray(law.value("offset"))
        for term in law.terms:
            part = shape(
                {e.name: e.value for e in term.estimates}, self.response(term.source, point)
            )
            if term.factor:
                factor = self.response(term.factor, point)
                above, below = term.value("open_above", -np.inf), term.value("open_below", np.inf)
                part = part * ((above < factor) & (factor < below))
                if zero := term.get("factor_zero"):
                    part = part * (factor - zero.value)
            drive = drive + part
        return drive

    def _balance(self, law: Law, drive: Floats) -> Floats:
        """The level at which the drive makes up for the load."""
        low, high = self._frame[law.sensor].min(), self._frame[law.sensor].max()
        levels = np.linspace(2 * low - high, 2 * high - low, _SWEEP)
        excess = levels - law.value("load_centre")
        angle = law.value("wavenumber") * excess
        load = law.value("drag") * excess * np.abs(excess)
        load += law.value("gravity_sine") * np.sin(angle)
        load += law.value("gravity_cosine") * np.cos(angle)
        is_stable = np.gradient(levels + load) > 0
        return np.interp(
            drive, np.maximum.accumulate((levels + load)[is_stable]), levels[is_stable]
        )

    def _saturation(self, law: Law, limit: Estimate) -> Claim:
        """A limit on the drive, as the command that reaches it; NaN if none in the log does."""
        source = law.terms[0].source
        commands = np.linspace(self._frame[source].min(), self._frame[source].max(), _SWEEP)
        drive = self._drive(law, {source: commands})
        ends = sorted(commands[np.abs(drive - end).argmin()] for end in (limit.low, limit.high))
        reached = drive.min() < limit.value < drive.max()
        value = commands[np.abs(drive - limit.value).argmin()] if reached else np.nan
        low, high = ends if reached else (np.nan, np.nan)
        step = commands[1] - commands[0]
        return Claim(source, "limit", Estimate(f"at {limit.name}", value, low - step, high + step))


def describe_estimate(estimate: Estimate) -> str:
    return f"{estimate.name} {estimate.value:.6g} [{estimate.low:.6g}, {estimate.high:.6g}]"


def describe_law(law: Law) -> str:
    """Every figure of a law, with a line for each term."""
    head = f"{law.sensor}: {'unsigned ' * law.unsigned}{law.form}"
    lines = [", ".join([head, *map(describe_estimate, law.estimates)])]
    for term in law.terms:
        name = "+".join([term.source, *term.together]) + f" × {term.factor}" * bool(term.factor)
        lines.append(f"  {name}: " + ", ".join(map(describe_estimate, term.estimates)))
    return "\n".join(lines)
