"""A rule model read backwards: for each change that may be wanted, what brings it about."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qual_learner.core.rule_model import Condition, Landmark, Rule, RuleModel
from qual_learner.core.variables import Schema
from qual_learner.core.wording import Wording, is_favourable
from qual_learner.plan.inverse import InverseLaw, driving_law, settling_steps, steady_reading
from qual_learner.plan.routes import ANYWHERE, Box, Range, hull, overlap

_LEAST_RELIABILITY = 0.5
_RARE_ROW = 0.05  # of a rule's successes
_GUESSED_CROSSING = 20  # steps from end to end, where a rule gives no speed


@dataclass(frozen=True)
class Drive:
    """A motor's rule: commands from `threshold` to `limit` move a sensor, where `needs` hold.

    Attributes:
        speed: The change in one step at the limit or, for a level, its distance from `rest` there.
        lag: The steps that pass before a command begins to act.
        others: The ranges in which other motors must be kept meanwhile.
        rest: A level's reading at the threshold.
        settling: The steps that the sensor takes to respond, after the lag.
    """

    rule: Rule
    threshold: float
    limit: float
    speed: float
    lag: int
    needs: Box
    others: Box
    rest: float
    settling: float

    @property
    def follows(self) -> bool:
        """Whether the sensor just follows the command, so that `threshold` is only a midpoint."""
        return self.rule.cause.direction is not None

    @property
    def is_level(self) -> bool:
        """Whether a command sets the sensor's value, and not its rate."""
        return self.rule.effect.level or self.follows

    @property
    def motor(self) -> str:
        return self.rule.cause.variable

    def command(self, effort: float) -> float:
        """Effort runs from 0 at the threshold to 1 at the limit."""
        return self.threshold + min(effort, 1.0) * (self.limit - self.threshold)

    def effort(self, command: float) -> float:
        return max((command - self.threshold) / (self.limit - self.threshold), 0.0)


@dataclass(frozen=True)
class Link:
    """Moving `source` in `direction` moves another sensor, where `needs` hold.

    Attributes:
        contact: If it is a push, the relation that must be at a contact landmark.
    """

    rule: Rule
    source: str
    direction: int
    needs: Box
    contact: str


class Means:
    """Drives and links are keyed by the sensor that they move and its direction.

    Attributes:
        idle: For each motor, the command that moves nothing.
        inverses: For each sensor that follows its commands, its law read backwards.
        obstacles: For each thing that can be pushed, the relations' values that lie within it.
    """

    def __init__(self, schema: Schema, model: RuleModel) -> None:
        self.schema, self.model = schema, model
        self.words = Wording(schema, model)
        self.sensing = {name: model.sensing_of(name) for name in schema.names}
        self.relations = {relation.variable: relation for relation in model.relations}
        self.stops = {
            (mark.variable, 1 if mark.kind == "upper_stop" else -1): mark
            for mark in model.landmarks
            if mark.kind.endswith("stop")
        }
        self.drives: dict[tuple[str, int], Drive] = {}
        self.inverses: dict[str, InverseLaw] = {}
        self.links: dict[tuple[str, int], list[Link]] = {}
        for rule in sorted(model.rules, key=lambda rule: -rule.interval[0]):
            self._read(rule)
        self.driven = tuple(dict.fromkeys(sorted(name for name, _ in self.drives)))
        self.speeds = {name: max(d.speed for d in self.drives_of(name)) for name in self.driven}
        self.idle = {motor.name: self._idle_command(motor.name) for motor in schema.motors}
        self.pushes = [link for links in self.links.values() for link in links if link.contact]
        self.obstacles = _merge_overlapping([push.needs for push in self.pushes])

    def drives_of(self, name: str) -> list[Drive]:
        return [self.drives[name, way] for way in (-1, 1) if (name, way) in self.drives]

    def _idle_command(self, motor: str) -> float:
        """Zero or, if the rules say that zero drives, the middle of the dead band."""
        drives = [
            drive for drive in self.drives.values() if drive.motor == motor and not drive.follows
        ]
        if not any(drive.effort(0.0) for drive in drives):
            return 0.0
        low, high = self.schema[motor].bounds or (0.0, 0.0)
        low = max([low, *(d.threshold for d in drives if d.limit < d.threshold)])
        high = min([high, *(d.threshold for d in drives if d.limit > d.threshold)])
        return (low + high) / 2

    def is_level(self, name: str) -> bool:
        return any(drive.is_level for drive in self.drives_of(name))

    def width(self, name: str) -> float:
        return self.sensing[name].width

    def clearance(self, name: str) -> float:
        """How far to stay from a landmark, to be sure of being on one side of it."""
        return 2 * self.sensing[name].noise + 0.005 * self.width(name)

    def travel(self, name: str) -> Range:
        """The values that a sensor can take, as far as its end stops are known."""
        lower, upper = self.stops.get((name, -1)), self.stops.get((name, 1))
        return Range(lower.value if lower else -math.inf, upper.value if upper else math.inf)

    def mover_of(self, name: str) -> str:
        """The driven sensor by which a relation is steered, or empty."""
        relation = self.relations.get(name)
        return relation.terms[0] if relation and relation.terms[0] in self.driven else ""

    def in_mover_terms(self, box: Box, place: Mapping[str, float]) -> Box | None:
        """Say where the movers must be to put relations in `box`; None if that is not known."""
        translated = []
        for name, extent in box.items():
            relation = self.relations[name]
            rest = relation.offset + relation.weights[1] * place[relation.terms[1]]
            if math.isnan(rest + place[relation.terms[0]]):
                return None
            ends = sorted((end - rest) / relation.weights[0] for end in extent)
            translated.append({relation.terms[0]: Range(*ends)})
        return overlap(*translated)

    def locate(self, sensors: Sequence[float]) -> dict[str, float]:
        """Name the readings, and work out relations that are out of sight."""
        place = dict(zip(self.schema.sensor_names, sensors, strict=True))
        for name, relation in self.relations.items():
            if math.isnan(place[name]):
                terms = zip(relation.terms, relation.weights, strict=True)
                place[name] = relation.offset + sum(place[term] * weight for term, weight in terms)
        return place

    def extent(self, condition: Condition) -> Range:
        if condition.equals is not None:
            return Range(low=0.5) if condition.equals else Range(high=0.5)
        marks: dict[str, Landmark] = self.model.landmark_by_id
        if condition.at:
            return Range(marks[condition.at].low, marks[condition.at].high)
        return Range(
            marks[condition.above].high if condition.above else -math.inf,
            marks[condition.below].low if condition.below else math.inf,
        )

    def _read(self, rule: Rule) -> None:
        name, direction, cause = rule.effect.variable, rule.effect.direction, rule.cause
        is_lawful = self.model.law_of(name) is not None
        if not direction or (rule.reliability < _LEAST_RELIABILITY and not is_lawful):
            return
        needs = self._needs(rule)
        others = {m.name: needs.pop(m.name) for m in self.schema.motors if m.name in needs}
        if self.schema[cause.variable].role == "motor":
            if name not in self.relations:
                self._read_drive(rule, direction, needs, others)
        elif cause.direction and not cause.level:
            self._read_link(rule, direction, cause.direction, needs)

    def _read_drive(self, rule: Rule, direction: int, needs: Box, others: Box) -> None:
        model, name, cause = self.model, rule.effect.variable, rule.cause
        allowed = self._bounds(cause.variable) & others.pop(cause.variable, ANYWHERE)
        neutral = {}
        if cause.direction is None:
            allowed &= self.extent(cause)
            threshold, limit = sorted(allowed, key=abs)
            if bool(cause.above) != bool(cause.below):
                threshold, limit = allowed if cause.above else allowed[::-1]
        else:
            law = driving_law(model, name)
            if not law or law.form != "level" or rule.effect.level:
                return
            bounds = {term.source: self._bounds(term.source) for term in law.terms}
            if cause.variable not in bounds:  # it only scales the motor that does the steering
                return
            self.inverses[name] = InverseLaw.of(model, name, bounds)
            threshold = 0.0 if allowed.low < 0 < allowed.high else allowed.middle
            limit, neutral = allowed.end(cause.direction), {cause.variable: np.array([threshold])}
        if cause.at or allowed.low >= allowed.high:
            return
        level = rule.effect.level or bool(neutral)
        speed = rule.gain * abs(limit - threshold) * (1 if level else model.step_time)
        speed = speed or self.width(name) / (2 if level else _GUESSED_CROSSING) or 1.0
        lag = max(round(rule.delay / model.step_time) - 1, 0) if model.step_time else 0
        needs.pop(name, None)  # it fails at its own end stop, which is nothing to arrange
        rest, settling = float(steady_reading(model, name, neutral)[0]), settling_steps(model, name)
        drive = Drive(rule, threshold, limit, speed, lag, needs, others, rest, settling)
        self.drives.setdefault((name, direction), drive)

    def _bounds(self, motor: str) -> Range:
        return Range(*self.schema[motor].bounds or (-1.0, 1.0))

    def _read_link(self, rule: Rule, direction: int, way: int, needs: Box) -> None:
        name, source = rule.effect.variable, rule.cause.variable
        contact = next(
            (
                relation.variable
                for relation in self.model.relations
                if relation.terms == (source, name) and relation.variable in needs
            ),
            "",
        )
        if contact:
            if any(need not in self.relations for need in needs):
                needs = self._alongside() | {contact: needs[contact]}
            heading = way if self.relations[contact].weights[0] > 0 else -way
            if math.isinf(face := needs[contact].end(heading)):
                return
            needs[contact] = Range(face, face)
        self.links.setdefault((name, direction), []).append(Link(rule, source, way, needs, contact))

    def _alongside(self) -> Box:
        """Stands in for a gap, which can't be steered: relations lie between their contacts."""
        contacts = {
            name: [mark.value for mark in self.model.landmarks_of(name) if mark.kind == "contact"]
            for name in self.relations
        }
        return {name: Range(at[0], at[-1]) for name, at in contacts.items() if len(at) > 1}

    def _needs(self, rule: Rule) -> Box:
        """The hull of the rows in which a rule holds, left open where it never failed beyond."""
        least = _RARE_ROW * sum(row.successes for row in rule.table)
        holding = [r for r in rule.table if is_favourable(rule, r) and r.successes >= least]
        stop = self.stops.get((rule.effect.variable, rule.effect.direction or 0))
        failing = [
            row
            for row in rule.table
            if not is_favourable(rule, row)
            and not (stop and any(condition.at == stop.id for condition in row.conditions))
        ]
        needs: Box = {}
        for column, name in enumerate(rule.context if holding and failing else ()):
            if holding[0].conditions[column].direction is None:
                good = hull(self.extent(row.conditions[column]) for row in holding)
                bad = hull(self.extent(row.conditions[column]) for row in failing)
                closed = self._is_contact(good.low, name), self._is_contact(good.high, name)
                needs[name] = Range(
                    good.low if bad.low < good.low or closed[0] else -math.inf,
                    good.high if bad.high > good.high or closed[1] else math.inf,
                )
        return {name: extent for name, extent in needs.items() if extent != ANYWHERE}

    def _is_contact(self, value: float, name: str) -> bool:
        marks = self.model.landmarks_of(name)
        return any(mark.kind == "contact" and mark.low <= value <= mark.high for mark in marks)


def _merge_overlapping(boxes: list[Box]) -> list[Box]:
    """Pushes that name the same relation are pushes on the sides of one thing."""
    merged: list[Box] = []
    for box in boxes:
        group = [box, *(other for other in merged if other.keys() & box.keys())]
        names = dict.fromkeys(name for member in group for name in member)
        merged = [other for other in merged if other not in group]
        merged.append({name: hull(m[name] for m in group if name in m) for name in names})
    return merged
