"""The loop that grows the model outward from the motors, one stratum at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qual_learner.core.rule_model import Condition, Doubt
from qual_learner.rules.drafts import Draft, extend_context
from qual_learner.rules.drives import STOPS, Drive
from qual_learner.rules.entropy_landmarks import refine_cause, refine_context
from qual_learner.rules.gates import add_contacts, add_touch, confine
from qual_learner.rules.landmarks import Spaces
from qual_learner.rules.pruning import is_sound, needs_contact, prune, stratify
from qual_learner.rules.responses import Response, find_responses
from qual_learner.rules.trials import Claim, Events, odds_ratio

_MOST_PASSES = 12
_PLAINLY_DRIVEN = 0.75
_REVERSAL_MARGIN = 0.15


class Miner:
    """Holds the rules and landmarks found so far."""

    def __init__(self, events: Events) -> None:
        self.events = events
        self.signals = events.experience.signals
        self.settings = events.settings
        self.spaces = Spaces.initial(events.experience)
        self.drafts: list[Draft] = []
        self.doubts: list[Doubt] = []
        self.motors = [signal.name for signal in events.experience.with_role("motor")]
        self.sensors = [signal.name for signal in events.experience.with_role("sensor")]
        self._settled: set[object] = set()

    @property
    def strata(self) -> dict[str, int]:
        return stratify(self.motors, self.drafts, self.spaces)

    def mine(self) -> None:
        if not self.settings.every_step:
            self._grow()
            return
        drives = self._measure_drives()
        plain = [drive for drive in drives if self._is_plain(drive, drives)]
        # What looks like a stop of any other sensor may yet prove to be a contact.
        self.spaces = self.spaces.keeping({*self.motors, *(drive.sensor.name for drive in plain)})
        for drive in plain:
            self._add_drive(drive, drives)
        self._grow()
        # What no moving sensor explains may be a motion behind an interlock.
        explained = self.strata
        for drive in drives:
            own = any(other.sensor.name == drive.sensor.name for other in plain)
            if drive not in plain and (own or drive.sensor.name not in explained):
                self.spaces = drive.mark_stops(self.spaces)
                self._add_drive(drive, drives)
        self._grow()
        self._add_stop_rules()

    def _measure_drives(self) -> list[Drive]:
        responses, self.doubts = find_responses(self.events.experience)
        drives = []
        for response in responses:
            same_sensor = [other for other in responses if other.sensor == response.sensor]
            if response.level != same_sensor[0].level:
                continue  # the strongest response says what kind of sensor it is
            rivals = [other for other in same_sensor if _rivals(other, response)]
            drives.append(Drive.measure(self.events, response, rivals))
            self.spaces = drives[-1].mark_stops(self.spaces)
        return drives

    def _is_plain(self, drive: Drive, drives: list[Drive]) -> bool:
        """Say whether a motor moves a sensor directly, and nearly whenever it is free to move."""
        if not drive.has_rest:
            return True
        name = drive.sensor.name
        drafts, _ = drive.draft_rules(self.spaces, [])
        if not any(draft.reliability >= _PLAINLY_DRIVEN for draft in drafts):
            return False
        if drive.sensor.level or self.spaces.of_kind(name, *STOPS.values()):
            return True
        # A sensor that stalls at another's end stop is carried by that one.
        for other in (d for d in drives if d.motor is drive.motor and not d.sensor.level):
            stopped = self.spaces[other.sensor.name].at_any(other.sensor.values)
            outcomes = np.concatenate([d.trials.outcomes[stopped[d.trials.rows]] for d in drafts])
            pressing = np.concatenate(
                [other.sensor.direction[d.trials.rows[stopped[d.trials.rows]]] == 0 for d in drafts]
            )
            if np.count_nonzero(pressing) >= 5 and np.mean(outcomes[pressing]) < 0.2:
                return False
        return True

    def _add_drive(self, drive: Drive, drives: list[Drive]) -> None:
        if not drive.has_rest:
            self.drafts += filter(is_sound, drive.draft_following(self.spaces))
            return
        # A speed that the same motor sets would only restate the command.
        echoes = {d.sensor.name for d in drives if d.motor is drive.motor and d.sensor.level}
        rivals = [
            other.motor.name
            for other in drives
            if other.sensor.name == drive.sensor.name and _rivals(other.response, drive.response)
        ]
        context = [name for name in self.sensors + rivals if name not in echoes]
        drafts, self.spaces = drive.draft_rules(self.spaces, context)
        rest = drive.draft_rest(drafts, self.spaces) if drafts else None
        if rest and is_sound(rest := extend_context(rest, rivals)):
            drafts.append(rest)
        self.drafts += drafts

    def _add_stop_rules(self) -> None:
        for landmark in self.spaces.landmarks:
            if landmark.kind in STOPS.values():
                cause = Condition(landmark.variable, at=landmark.id)
                claim = Claim("causal", cause, Condition(landmark.variable, 0))
                draft = Draft.begin(self.events, self.spaces, claim)
                if is_sound(draft):
                    self.drafts.append(draft)

    def _grow(self) -> None:
        """Propose, refine and prune until no new stratum or landmark appears."""
        for _ in range(_MOST_PASSES):
            strata, landmarks = self.strata, len(self.spaces.landmarks)
            for claim in self._proposals(strata):
                self._try(claim, strata)
            self.drafts = prune(self.drafts, self.motors, self.spaces)
            if self.strata == strata and len(self.spaces.landmarks) == landmarks:
                return

    def _proposals(self, strata: dict[str, int]) -> list[Claim]:
        """List the claims whose cause makes the effect much likelier, the strongest first."""
        ratios = {}
        for claim in self._claims(strata):
            trials = self.events.trials(claim, self.spaces)
            if len(trials) < self.settings.least_trials or not trials.outcomes.any():
                continue
            follows, known = self.events.effect(claim)
            hits, steps = np.count_nonzero(follows & known), np.count_nonzero(known)
            if self.settings.every_step:  # a cause that often holds is part of what is usual
                hits, steps = hits - np.count_nonzero(trials.outcomes), steps - len(trials)
            ratio = odds_ratio(trials.chance, (hits + 1) / (steps + 2))
            if trials.chance > self.settings.least_chance and ratio > self.settings.odds_ratio:
                ratios[claim] = ratio
        return sorted(ratios, key=lambda claim: (strata[claim.cause.variable], -ratios[claim]))

    def _claims(self, strata: dict[str, int]) -> Iterator[Claim]:
        every_step = self.settings.every_step
        driven = {d.claim.effect.variable for d in self.drafts if d.claim.kind == "causal"}
        for name, level in strata.items():
            # The paper looks at a stratum's own variables too; we explain each variable once.
            targets = [
                target
                for target in self.sensors
                if self.signals[target].continuous
                and not (
                    every_step and (target in driven or strata.get(target, level + 1) <= level)
                )
                and strata.get(target, level) in (level, level + 1)
            ]
            for cause in self._causes(name):
                for target in targets:
                    for effect in (Condition(target, direction) for direction in (1, -1, 0)):
                        moving = cause.direction is not None
                        if moving and target == name:
                            continue
                        alike = bool(cause.direction) == bool(effect.direction)
                        if moving and (alike or not every_step):
                            yield Claim("functional", cause, effect)
                        if not every_step:
                            yield Claim("causal", cause, effect)

    def _causes(self, name: str) -> Iterator[Condition]:
        space = self.spaces[name]
        if name in self.sensors:
            level = name in self.events.speeds
            yield from (Condition(name, direction, level) for direction in (1, -1, 0))
        if not self.settings.every_step and len(space) > 1:
            yield from map(space.condition, range(len(space)))

    def _try(self, claim: Claim, strata: dict[str, int]) -> None:
        """Refine a claim. If it proves sound, keep it and the landmarks that it needed."""
        attempt = claim, len(self.spaces.landmarks), len(strata) * self.settings.every_step
        if attempt in self._settled:
            return
        self._settled.add(attempt)
        draft = Draft.begin(self.events, self.spaces, claim)
        if self.settings.every_step:
            known = [name for name in strata if name in self.sensors]
            known += [name for name in self.sensors if self.signals[name].is_flag]
            if claim.effect.direction:
                draft = add_contacts(draft)
                own = draft.spaces.of_kind(claim.effect.variable, "contact")
                known += [claim.effect.variable] * bool(own)
            draft = extend_context(draft, dict.fromkeys(known))
            if is_sound(draft) and needs_contact(draft):
                draft = confine(add_touch(draft, self.sensors), known)
        else:
            draft = self._refine_by_entropy(self._reversed_if_better(draft))
        if is_sound(draft):
            earlier = next((d for d in self.drafts if d.claim == draft.claim), None)
            if earlier:
                self.drafts.remove(earlier)
                draft = _continuing(earlier, draft)
            self.drafts.append(draft)
            self.spaces = draft.spaces

    def _reversed_if_better(self, draft: Draft) -> Draft:
        claim = draft.claim
        if claim.kind != "functional":
            return draft
        opposite = replace(claim, cause=claim.effect, effect=claim.cause, reversed=True)
        other = Draft.begin(self.events, self.spaces, opposite)
        enough = len(other.trials) >= self.settings.least_trials
        better = other.trials.chance > draft.trials.chance + _REVERSAL_MARGIN
        return other if enough and better else draft

    def _refine_by_entropy(self, draft: Draft) -> Draft:
        draft = refine_cause(draft)
        while True:
            finer = extend_context(draft, self.sensors)
            finer = refine_context(finer, self.sensors)
            if finer is draft:
                return draft
            draft = finer


def _rivals(other: Response, response: Response) -> bool:
    """Say whether another motor's hold on the same sensor is strong enough to matter."""
    return other is not response and other.correlation > response.correlation / 3


def _continuing(earlier: Draft, draft: Draft) -> Draft:
    """Keep the story of how a rule was first learned when it is tried again."""
    told = {revision.variable for revision in earlier.history}
    news = tuple(revision for revision in draft.history if revision.variable not in told)
    return replace(draft, history=earlier.history + news)
