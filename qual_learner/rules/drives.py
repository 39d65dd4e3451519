"""The motors' own rules, built on measured dead bands and end stops."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.rule_model import Condition, Landmark
from qual_learner.rules.dead_bands import Edge, as_speed, has_plateau, measure_edge, neutral_command
from qual_learner.rules.drafts import Draft
from qual_learner.rules.gates import add_context, add_interlock
from qual_learner.rules.landmarks import Kind, Spaces, gather_evidence
from qual_learner.rules.pruning import is_sound
from qual_learner.rules.responses import Response
from qual_learner.rules.rows import delayed, sustained
from qual_learner.rules.signals import Signal
from qual_learner.rules.stalls import find_stop
from qual_learner.rules.trials import Claim, Events

STOPS: dict[int, Kind] = {-1: "lower_stop", 1: "upper_stop"}
_SIDES = (-1, 1)
_RESOLUTION = 0.003  # of a motor's span: nearer edges are one landmark


@dataclass(frozen=True, eq=False)
class Drive:
    """One motor's hold on one sensor.

    Attributes:
        command: The command that is taking effect in each row.
        alone: The rows in which the sensor's other motors are idle.
        leader: The motor that has a stronger hold on the sensor, if any does.
        edges: By side: 1 for commands above the dead band, -1 for those below.
    """

    events: Events
    response: Response
    motor: Signal
    sensor: Signal
    command: Floats
    alone: Bools
    leader: str
    edges: dict[int, Edge]

    @classmethod
    def measure(cls, events: Events, response: Response, rivals: list[Response]) -> "Drive":
        """Measure the dead band, in the rows where the sensor's other motors leave it alone."""
        signals, runs = events.experience.signals, events.experience.runs
        motor, sensor = signals[response.motor], signals[response.sensor]
        command = delayed(motor.values, response.lag, runs)
        if response.level:
            if sensor.name not in events.speeds:
                events.speeds[sensor.name] = as_speed(sensor, command)
            sensor = events.speeds[sensor.name]
        alone = np.ones(len(runs), dtype=bool)
        for rival in rivals:
            other = delayed(signals[rival.motor].values, rival.lag, runs)
            neutral = neutral_command(other, rival.sign * sensor.rate, leeway=0.1)
            idle = alone & (np.abs(other - neutral) <= 0.05 * signals[rival.motor].span)
            if np.count_nonzero(idle) >= 30 and np.nanstd(command[idle]) > 0.1 * motor.span:
                alone = idle
        leader = next((r.motor for r in rivals if r.correlation > response.correlation), "")
        drive = cls(events, response, motor, sensor, command, alone, leader, {})
        return drive.remeasured(alone)

    def remeasured(self, usable: Bools) -> "Drive":
        edges, sensor, runs = {}, self.sensor, self.events.experience.runs
        for side in _SIDES:
            direction = side * self.response.sign
            free = usable & self.alone & self._clear_of_stop(side)
            command, speed = side * self.command, direction * sensor.rate
            edge = measure_edge(command, speed, sensor, free, runs, shared=not self.alone.all())
            if edge:
                low, high = sorted(
                    np.clip([side * edge.low, side * edge.high], *self.motor.limits).tolist()
                )
                edges[side] = replace(edge, low=low, high=high)
        return replace(self, edges=self._joined(edges))

    def _clear_of_stop(self, side: int) -> Bools | bool:
        """Leave out the end of the sensor's range, if it stays there although driven."""
        sensor, direction = self.sensor, side * self.response.sign
        moving = (sensor.direction == direction) & ~np.isnan(self.command)
        if sensor.level or sensor.wraps or not moving.any():
            return True
        end = max(direction * limit for limit in sensor.limits)
        clear = direction * sensor.values < end - sensor.end_zone
        pressing = side * self.command >= np.quantile(side * self.command[moving], 0.2)
        if np.count_nonzero(pressing & ~clear & (sensor.direction == 0)) < 3:
            return True
        return sustained(clear, 0, sensor.window // 2 + 1, self.events.experience.runs)

    def _joined(self, edges: dict[int, Edge]) -> dict[int, Edge]:
        """Make one edge of two, unless the sensor really rests between them."""
        ends = [end for edge in edges.values() for end in (edge.low, edge.high)]
        banded = len(edges) == 2 and edges[-1].high < edges[1].low
        banded = banded and edges[1].rests and edges[-1].rests
        if not self.alone.all() and self.motor.limits[0] < 0 < self.motor.limits[1]:
            # Away from zero, the sensor may rest only because another motor cancels this one.
            banded = banded and edges[-1].high < 0 < edges[1].low
            ends.append(0.0)
        elif len(edges) < 2:
            return edges
        if banded:
            return edges
        low, high = min(ends), max(ends)
        return {side: replace(edge, low=low, high=high) for side, edge in edges.items()}

    def effect(self, side: int) -> Condition:
        return Condition(self.sensor.name, side * self.response.sign, self.sensor.level)

    def driven(self, side: int) -> Bools:
        """The rows whose command should move the sensor by more than its noise can hide."""
        edge = self.edges[side]
        start = max(side * edge.low, side * edge.high)
        if edge.low <= 0 <= edge.high:
            start = self.motor.tiny
        room = max(side * limit for limit in self.motor.limits) - start
        margin = min(2 * self.sensor.floor / edge.gain, room / 2) if self.sensor.noise else 0.0
        return side * self.command >= start + margin

    def mark_stops(self, spaces: Spaces, allowed: Bools | bool = True) -> Spaces:
        if self.sensor.level and (self.leader or not self.alone.all()):
            return spaces  # its top speed may be only the most that its motors gave together
        runs, half = self.events.experience.runs, self.sensor.window // 2
        for side in self.edges:
            direction = side * self.response.sign
            if spaces.of_kind(self.sensor.name, STOPS[direction]):
                continue
            held = sustained(self.driven(side) & allowed, half + 1, half, runs)
            if place := find_stop(self.sensor, direction, held, self.command / self.motor.span):
                changing = self.events.experience.signals[self.sensor.name].direction == direction
                effect = Condition(self.sensor.name, direction)
                evidence = gather_evidence(self.sensor.values[held], changing[held], effect)
                spaces, _ = spaces.adding(self.sensor.name, *place, STOPS[direction], evidence)
        return spaces

    def draft_rules(self, spaces: Spaces, context: list[str]) -> tuple[list[Draft], Spaces]:
        """Draft a rule for each side of the dead band, with its landmarks and its context."""
        drafts = []
        for side in self.edges:
            draft = self._in_context(self._draft(side, spaces), context)
            if others := self._other_sensors(draft.context):
                # Rows in which something else held the sensor back said nothing of the edge.
                allowed = _allowed_rows(draft, others)
                again = self.remeasured(sustained(allowed, 2, 1, self.events.experience.runs))
                if side in again.edges:
                    stopped = again.mark_stops(spaces, allowed)
                    draft = again._in_context(again._draft(side, stopped), context)
            if is_sound(draft):
                drafts.append(draft)
                spaces = draft.spaces
        return drafts, spaces

    def draft_rest(self, drafts: list[Draft], spaces: Spaces) -> Draft | None:
        """Draft the rule that the sensor rests inside the dead band."""
        zero = spaces.of_kind(self.motor.name, "given")[0].id
        lower = next((d.claim.cause.below for d in drafts if d.claim.cause.below), zero)
        upper = next((d.claim.cause.above for d in drafts if d.claim.cause.above), zero)
        if lower != upper:
            cause = Condition(self.motor.name, above=lower, below=upper)
        elif lower == zero:
            cause = Condition(self.motor.name, at=zero)
        else:
            return None
        return Draft.begin(self.events, spaces, self._claim(cause, 0))

    def draft_following(self, spaces: Spaces) -> list[Draft]:
        """Draft that the sensor's value follows the command's, for a plant that has no rest."""
        return [
            Draft.begin(
                self.events,
                spaces,
                Claim(
                    "causal",
                    Condition(self.motor.name, side),
                    Condition(self.sensor.name, side * self.response.sign),
                    self.response.lag,
                ),
            )
            for side in _SIDES
        ]

    @property
    def has_rest(self) -> bool:
        """Whether there is a neutral command, so that the two sides of it mean something."""
        low, high = self.motor.limits
        margin = 0.05 * self.motor.span
        if not self.sensor.level or self._is_banded or (low < -margin and high > margin):
            return True
        if min(abs(low), abs(high)) > margin:
            return False
        # Driven one way only, it is a speed if it starts from zero or from a plateau.
        starts_at_zero = min(map(abs, self.sensor.limits)) <= 0.2 * self.sensor.span
        return starts_at_zero or has_plateau(self.command, self.sensor.rate)

    @property
    def _is_banded(self) -> bool:
        return len(self.edges) == 2 and self.edges[-1].high < self.edges[1].low

    def _claim(self, cause: Condition, side: int) -> Claim:
        gain = self.edges[side].gain if side else 0.0
        lag, fraction = self.response.lag, self.response.fraction
        return Claim("causal", cause, self.effect(side), lag, fraction=fraction, gain=gain)

    def _beyond(self, landmark: Landmark, side: int) -> Claim:
        bound = {"above" if side > 0 else "below": landmark.id}
        return self._claim(Condition(self.motor.name, **bound), side)  # type: ignore[arg-type]

    def _draft(self, side: int, spaces: Spaces) -> Draft:
        edge, zero = self.edges[side], spaces.of_kind(self.motor.name, "given")[0]
        draft = Draft.begin(self.events, spaces, self._beyond(zero, side))
        known = ~np.isnan(self.sensor.rate)
        moved = self.sensor.direction[known] == side * self.response.sign
        evidence = gather_evidence(self.command[known], moved, self.effect(side))
        resolution = _RESOLUTION * self.motor.span
        if not self._is_banded and (len(self.edges) == 2 or not edge.rests):
            resolution = max(10 * resolution, edge.high - edge.low)  # a balance is less sharp
        elif self.sensor.noise and min(abs(edge.low), abs(edge.high)) < 3 * resolution:
            resolution *= 3  # so narrow a band is as likely to be a delay
        spaces, landmark = spaces.adding(
            self.motor.name, edge.low, edge.high, "threshold", evidence, resolution
        )
        claim = self._beyond(landmark, side)
        trials = self.events.trials(claim, spaces)
        half = self.sensor.window // 2
        clear = sustained(self.driven(side), half, half, self.events.experience.runs)
        if np.count_nonzero(clear[trials.rows]) >= len(trials) / 8:
            trials = trials[clear[trials.rows]]
        draft = replace(draft, spaces=spaces, claim=claim, trials=trials)
        if landmark is zero:
            return replace(draft, history=()).noting("found", "")
        return draft.noting("landmark", self.motor.name)

    def _in_context(self, draft: Draft, context: list[str]) -> Draft:
        name, direction = self.sensor.name, draft.claim.effect.direction or 0
        if not self.sensor.level and draft.spaces.of_kind(name, STOPS[direction]):
            draft = replace(draft, context=(name,)).noting("landmark", name)
        if self.leader:  # or this motor would take the credit for what that one does
            draft = replace(draft, context=(*draft.context, self.leader))
            draft = draft.noting("context", self.leader)
        return add_context(add_interlock(draft, self._other_sensors(context)), context)

    def _other_sensors(self, names: Iterable[str]) -> tuple[str, ...]:
        sensors = {signal.name for signal in self.events.experience.with_role("sensor")}
        return tuple(name for name in names if name in sensors and name != self.sensor.name)


def _allowed_rows(draft: Draft, context: tuple[str, ...]) -> Bools:
    """Find all the rows, trials or not, in which this part of the context is favourable."""
    part = replace(draft, context=context)
    allowed = np.zeros(len(part.favourable), dtype=bool)
    allowed[part.cells_of(draft.expected.rows)] = True
    return allowed[part.cells_of(np.arange(len(draft.events.experience.runs)))]
