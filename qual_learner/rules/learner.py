"""From a trace to a rule model: the motors' rules, then what the moving sensors carry along."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from qual_learner.core.rule_model import Condition, Doubt, RuleModel
from qual_learner.core.trace import Trace
from qual_learner.rules.assembly import assemble_model
from qual_learner.rules.drafts import Draft
from qual_learner.rules.drives import STOPS, Drive
from qual_learner.rules.gates import add_contacts, add_context, add_touch, confine
from qual_learner.rules.mining import Miner, Strata
from qual_learner.rules.pruning import is_sound, needs_contact, without_echoes
from qual_learner.rules.responses import Response, find_responses
from qual_learner.rules.settings import RuleSettings
from qual_learner.rules.signals import read_experience
from qual_learner.rules.trials import Claim, Events, Trials

_SETTINGS = RuleSettings(least_trials=5, least_in_cell=3, least_chance=0.0, odds_ratio=1.4)
_PLAINLY_DRIVEN = 0.75


def learn_rules(trace: Trace, previous: RuleModel | None = None) -> RuleModel:
    """Mine the whole trace for landmarks, rules and strata.

    The `previous` model only dates what was found before. Nothing in it is taken on trust,
    so a landmark that more data refutes is gone at the next fit.
    """
    if len(trace) < 2:
        return RuleModel(strata=(trace.schema.motor_names,), steps=len(trace))
    miner = _SensorMiner(Events(read_experience(trace), _SETTINGS))
    miner.mine()
    named = {name for doubt in miner.doubts for name in doubt.variables}
    named |= {draft.claim.cause.variable for draft in miner.drafts}
    idle = [Doubt("no_effect", (name,)) for name in miner.motors if name not in named]
    return assemble_model(miner, trace, miner.doubts + idle, previous)


class _SensorMiner(Miner):
    """Explains each sensor once, by the direction of one in a lower stratum."""

    def claims(self, strata: Strata) -> Iterator[Claim]:
        driven = {d.claim.effect.variable for d in self.drafts if d.claim.kind == "causal"}
        for name, level in strata.items():
            targets = [
                target
                for target in self.sensors
                if self.signals[target].continuous
                and target not in driven
                and strata.get(target, level + 1) == level + 1
            ]
            for way, target, direction in product((1, -1, 0), targets, (1, -1, 0)):
                if name in self.sensors and bool(way) == bool(direction):
                    cause = Condition(name, way, name in self.events.speeds)
                    yield Claim("functional", cause, Condition(target, direction))

    def usual_chance(self, claim: Claim, trials: Trials) -> float:
        """It is counted outside the trials, since a cause may hold in most steps."""
        hits, steps = self.events.tally(claim)
        return (hits - int(np.count_nonzero(trials.outcomes)) + 1) / (steps - len(trials) + 2)

    def progress(self, strata: Strata) -> object:
        return len(self.spaces.landmarks), len(strata)

    def refined(self, draft: Draft, strata: Strata) -> Draft | None:
        effect = draft.claim.effect
        known = [name for name in strata if name in self.sensors]
        known += [name for name in self.sensors if self.signals[name].is_flag]
        if effect.direction:
            draft = add_contacts(draft)
            known += [effect.variable] * bool(draft.spaces.of_kind(effect.variable, "contact"))
        draft = add_context(draft, dict.fromkeys(known))
        if is_sound(draft) and needs_contact(draft):
            draft = confine(add_touch(draft, self.sensors), known)
        return draft if is_sound(draft) else None

    def pruned(self) -> list[Draft]:
        return without_echoes(self.drafts)

    def placing(self, draft: Draft, strata: Strata) -> tuple[str, int] | None:
        """Variables that describe one contact share a stratum, and what it moves comes after."""
        cause, effect = draft.pair
        if cause not in strata or effect in strata or not draft.claim.effect.direction:
            return None
        if draft.claim.kind == "causal":
            return effect, strata[cause] + 1
        touched = needs_contact(draft)
        if not set(touched) <= strata.keys():
            return None
        depth = strata[cause] + (not self.spaces.of_kind(cause, "contact"))
        return effect, max([depth, *(strata[name] + 1 for name in touched)])

    def mine(self) -> None:
        drives = self._measure_drives()
        plain = [drive for drive in drives if self._is_plain(drive, drives)]
        # What looks like a stop of any other sensor may yet prove to be a contact.
        self.spaces = self.spaces.keeping({*self.motors, *(drive.sensor.name for drive in plain)})
        for drive in plain:
            self._add_drive(drive, drives)
        self.grow()
        # What no moving sensor explains may be a motion behind an interlock.
        explained = self.strata
        for drive in drives:
            own = any(other.sensor.name == drive.sensor.name for other in plain)
            if drive not in plain and (own or drive.sensor.name not in explained):
                self.spaces = drive.mark_stops(self.spaces)
                self._add_drive(drive, drives)
        self.grow()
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
        if rest and is_sound(rest := add_context(rest, rivals)):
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


def _rivals(other: Response, response: Response) -> bool:
    """Say whether another motor's hold on the same sensor is strong enough to matter."""
    return other is not response and other.correlation > response.correlation / 3
