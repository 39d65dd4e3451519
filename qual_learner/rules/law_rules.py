"""Reading the motors' rules off the laws, and counting how often each held when it was due.

| Sensor                                | Cause: the command | Effect: the sensor      |
|---------------------------------------|--------------------|-------------------------|
| a position                            | is past an edge    | rises or falls          |
| a level with a dead band or a neutral | is past an edge    | is above or below rest  |
| a level with neither, such as a servo | rises or falls     | rises or falls          |
| the rate of a level                   | rises or falls     | is above or below rest  |
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.law import Law
from qual_learner.core.rule_model import Condition, Landmark
from qual_learner.rules.contexts import add_context
from qual_learner.rules.drafts import Draft
from qual_learner.rules.influences import Influence, find_influences
from qual_learner.rules.landmarks import Spaces
from qual_learner.rules.law_landmarks import EDGES, Marks, read_landmarks
from qual_learner.rules.pruning import is_sound
from qual_learner.rules.rows import delayed, number_occasions, sustained
from qual_learner.rules.signals import Signal
from qual_learner.rules.trials import Claim, Events, Trials

_DUE = 2.0  # times the floor of stillness: a smaller effect could be hidden by noise
_CREEP = 0.005  # of the greatest motion that is due: slower motion is rest
_TRIED = 0.02  # of the greatest drive: a side that was driven less was not tried
_ZERO_IN_REACH = 0.05  # of a motor's span, beyond the commands that were tried
_LEAST_KEPT = 1 / 8  # of the trials, for a stricter choice of them to be used


def read_laws(laws: Sequence[Law], events: Events, spaces: Spaces) -> tuple[list[Draft], Spaces]:
    """Give every motor's rules for every sensor that it moves, with the landmarks they need."""
    influences = find_influences(laws, events.experience)
    spaces, marks = read_landmarks(influences, spaces)
    drafts: list[Draft] = []
    for influence in influences:
        # A sensor that the same motor moves would only restate the command.
        echoes = {other.sensor.name for other in influences if other.motor is influence.motor}
        sensors = [s.name for s in events.experience.with_role("sensor") if s.name not in echoes]
        reader = _Reader(influence, events, spaces, _edges(influence, spaces, marks), sensors)
        if reader.signal.level and reader.edges:
            events.speeds[influence.sensor.name] = influence.speed
        drafts += reader.drafts()
    return drafts, spaces


def _edges(influence: Influence, spaces: Spaces, marks: Marks) -> dict[int, Landmark]:
    """The landmark beyond which commands drive, for each side; none if the sensor only follows."""
    term, motor = influence.term, influence.motor
    if influence.order < 0:
        return {}
    if band := {side: marks[term, name] for side, name in EDGES.items() if term.get(name)}:
        return band
    neutral = marks.get((term, "neutral"))
    (low, high), reach = motor.limits, _ZERO_IN_REACH * motor.span
    if not neutral and influence.law.form != "level" and low - reach <= 0 <= high + reach:
        neutral = spaces.of_kind(motor.name, "given")[0]
    return {-1: neutral, 1: neutral} if neutral else {}


@dataclass(frozen=True, eq=False)
class _Reader:
    """Drafts one influence's rules. Its arrays are indexed by the step that shows the effect.

    Attributes:
        sensors: Those that may join a rule's context.
    """

    influence: Influence
    events: Events
    spaces: Spaces
    edges: dict[int, Landmark]
    sensors: list[str]

    def drafts(self) -> Iterator[Draft]:
        """The law has established the effect, so no test of soundness drops a rule of motion."""
        causes = {side: self._cause(side) for side in self.edges or (-1, 1)}
        holding = {side: self._holds(cause) for side, cause in causes.items()}
        tops = {side: np.abs(self._unhindered[holding[side]]).max(initial=0) for side in causes}
        for side, cause in causes.items():
            if tops[side] < _TRIED * max(tops.values()):
                continue
            gain = self._gain(side)
            least = min(_DUE * self._floor, tops[side] / 2)
            for sign in self.influence.factor_signs:
                direction = side * sign * (1 if gain > 0 else -1)
                if self.influence.law.unsigned and self.edges:
                    direction = 1 if self.influence.scale > 0 else -1
                claim = self._claim(cause, direction, abs(gain))
                draft = self._with_context(self._begin(claim, self._trials(claim, least)))
                # This side of the motor may never have been tried with this sign of the factor.
                if len(self.influence.factor_signs) == 1 or draft.reliability > 0.5:
                    yield draft
        if self.edges:
            claim = self._claim(self._neutral_cause(), 0, 0.0)
            trials = self._trials(claim, _DUE * self._floor)
            rest = Draft(self.events, self.spaces, claim, trials).noting("found", "")
            if is_sound(rest := add_context(rest, self._rivals)):
                yield rest

    @cached_property
    def signal(self) -> Signal:
        order = self.influence.order
        is_speed = order < 0 or (order == 0 and self.edges)
        return self.influence.speed if is_speed else self.influence.sensor

    def _claim(self, cause: Condition, direction: int, gain: float) -> Claim:
        effect = Condition(self.signal.name, direction, self.signal.level)
        delay = self.influence.lag * self.events.experience.step_time
        return Claim("causal", cause, effect, delay=delay, gain=gain)

    def _cause(self, side: int) -> Condition:
        name = self.influence.motor.name
        if not self.edges:
            return Condition(name, side)
        edge = self.edges[side].id
        return Condition(name, above=edge) if side > 0 else Condition(name, below=edge)

    def _neutral_cause(self) -> Condition:
        name = self.influence.motor.name
        lower, upper = (self.edges[side].id if side in self.edges else "" for side in (-1, 1))
        if lower == upper:
            return Condition(name, at=lower)
        return Condition(name, above=lower, below=upper)

    def _gain(self, side: int) -> float:
        limits = self.influence.motor.limits
        if not self.edges:
            return self.influence.slope(*limits)
        edge = self.influence.term.value(EDGES[side], self.edges[side].value)
        return self.influence.slope(edge, limits[side > 0])

    @property
    def _rivals(self) -> list[str]:
        """The law's other motors. Their values say nothing of how a level follows this one."""
        terms = self.influence.law.terms if self.edges else ()
        return [term.source for term in terms if term is not self.influence.term]

    def _begin(self, claim: Claim, trials: Trials) -> Draft:
        """Start the rule's history with how it would fare with no landmark but zero."""
        draft, motor = Draft(self.events, self.spaces, claim, trials), self.influence.motor
        if not self.edges or not self.edges[claim.cause.side].is_learned:
            return draft.noting("found", "")
        rows = np.flatnonzero((claim.cause.side * self._command > 0) & self._known)
        naive = Trials(rows, self._outcomes(claim, rows, self._floor), rows)
        found = replace(draft, trials=naive if len(rows) else trials).noting("found", "")
        return replace(draft, history=found.history).noting("landmark", motor.name)

    def _with_context(self, draft: Draft) -> Draft:
        """The law names the end stop and the interlock. Any other context is mined."""
        influence, bare = self.influence, draft
        way = (draft.claim.effect.direction or 0) * (1 if influence.scale > 0 else -1)
        is_top_speed = influence.law.form == "level" and self.edges
        if influence.limit(way) and not is_top_speed:
            draft = replace(draft, context=(influence.law.sensor,))
            draft = draft.noting("landmark", influence.law.sensor)
        for name in self._gates:
            if name not in draft.context:
                draft = replace(draft, context=(*draft.context, name)).noting("context", name)
        draft = add_context(draft, self._rivals + self.sensors)
        return draft if draft.score[1] else bare

    @cached_property
    def _gates(self) -> list[str]:
        """The variables whose values switch the term off, or reverse it."""
        influence, term = self.influence, self.influence.term
        switches = influence.is_gated or len(influence.factor_signs) > 1
        ignores = term.get("ignored_below") or term.get("ignored_above")
        return [term.factor] * switches + [term.source] * bool(ignores)

    def _trials(self, claim: Claim, least: float) -> Trials:
        """Choose the steps in which the cause holds and inertia no longer hides its effect.

        Args:
            least: The least motion that counts as due.
        """
        runs, direction = self.events.experience.runs, claim.effect.direction
        holds, half = self._holds(claim.cause), self.signal.window // 2
        due = holds & self._known & ((np.abs(self._unhindered) >= least) | (not direction))
        steady, lagged = self._motion
        moving = (np.sign(steady) * lagged >= least) & (np.abs(steady) >= least)
        still = np.maximum(np.abs(steady), np.abs(lagged)) <= self._floor / 2
        conditions = [moving | still, sustained(moving | still, half, half, runs)]
        if self.edges:
            conditions.append(sustained(holds, half, half, runs))
        if self.influence.coasts:
            before = delayed(self.signal.rate, self.signal.window, runs)
            astray = -direction * before if direction else np.abs(before)
            conditions.append(~(astray > self._floor))
        if direction and not self.edges and (play := self.influence.beyond_slack()) is not None:
            conditions.append(play == direction)
        for name in self._gates:  # the context is read now, but it acts a dead time later
            codes = self.events.codes(self.spaces[name])
            conditions.append(codes == delayed(codes, self.influence.lag, runs, 0))
        for condition in conditions:
            if np.count_nonzero(due & condition) >= _LEAST_KEPT * np.count_nonzero(due):
                due = due & condition
        rows = np.flatnonzero(due)
        lapsed = ~holds & ~np.isnan(self._command)
        outcomes = self._outcomes(claim, rows, least / _DUE)
        return Trials(rows, outcomes, number_occasions(lapsed, runs)[rows])

    def _outcomes(self, claim: Claim, rows: Ints, floor: float) -> Bools:
        rate, direction = self.signal.rate[rows], claim.effect.direction
        return np.asarray(direction * rate > floor if direction else abs(rate) <= floor)

    def _holds(self, cause: Condition) -> Bools:
        """A command's change is taken to hold until the sensor should have caught up with it."""
        if cause.direction is None:
            return self.spaces[cause.variable].holds(cause, self._command)
        return cause.direction * self._trend > _CREEP * np.abs(self._trend).max()

    @cached_property
    def _trend(self) -> Floats:
        return self._as_motion(self.influence.lagged(self.influence.late_commands()))

    @cached_property
    def _command(self) -> Floats:
        return self._in_steps(self.influence.command, np.nan)

    @cached_property
    def _known(self) -> Bools:
        return ~np.isnan(self._command + self.signal.rate)

    @cached_property
    def _floor(self) -> float:
        return max(self.signal.floor, _CREEP * float(np.abs(self._unhindered).max()))

    @cached_property
    def _motion(self) -> tuple[Floats, Floats]:
        """The motion that the sensor is heading for, and what its lag has let it reach."""
        drive = self.influence.drive(self._origin)
        lagged = self._as_motion(self.influence.lagged(drive))
        return self._as_motion(drive) if self.edges else lagged, lagged

    @cached_property
    def _unhindered(self) -> Floats:
        drive = self.influence.drive(self._origin, hindered=False)
        return self._as_motion(drive if self.edges else self.influence.lagged(drive))

    @property
    def _origin(self) -> float | None:
        """The command at which the two sides meet, if there is no band between them."""
        has_band = any(map(self.influence.term.get, EDGES.values()))
        return None if has_band or not self.edges else self.edges[1].value

    def _as_motion(self, drive: Floats) -> Floats:
        """Put a drive in the terms of the signal's rate."""
        motion = drive if self.edges else np.diff(drive, prepend=drive[0])
        unit = self.events.experience.step_time**self.influence.order
        motion = unit * self._in_steps(motion, 0.0)
        if not self.edges:  # a sudden change is spread over the window that it is judged in
            motion = uniform_filter1d(motion, self.signal.window)
        return motion

    def _in_steps(self, values: Floats, fill: float) -> Floats:
        """A step's rate is shown by the reading at its end; a speed, by the one at its start."""
        return delayed(values, 0 if self.signal.level else -1, self.events.experience.runs, fill)
