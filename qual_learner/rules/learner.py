"""From a trace to a rule model: the motors' rules, then what the moving sensors carry along."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from qual_learner.core.law import Law
from qual_learner.core.rule_model import Condition, Doubt, RuleModel
from qual_learner.core.trace import Trace
from qual_learner.laws.learner import learn_laws
from qual_learner.rules.assembly import assemble_model
from qual_learner.rules.contexts import add_contacts, add_context, add_touch, confine
from qual_learner.rules.drafts import Draft
from qual_learner.rules.law_landmarks import STOPS
from qual_learner.rules.law_rules import read_laws
from qual_learner.rules.mining import Miner, Strata
from qual_learner.rules.pruning import is_sound, needs_contact, without_echoes
from qual_learner.rules.settings import LEAST_RELIABILITY, RuleSettings
from qual_learner.rules.signals import read_experience
from qual_learner.rules.trends import find_trends, with_clips
from qual_learner.rules.trials import Claim, Events, Trials

_POOR = 0.5  # of a sensor's motion
_SETTINGS = RuleSettings(least_trials=5, least_in_cell=3, least_chance=0.0, odds_ratio=1.4)


def learn_rules(trace: Trace, previous: RuleModel | None = None) -> RuleModel:
    """Fit the laws of motion to the whole trace, then give its landmarks, rules and strata.

    The `previous` model dates what was found before, and its laws are where the fit starts.
    Nothing in it is taken on trust, so a landmark that more data refutes is gone at the next fit.
    """
    if len(trace) < 2:
        return RuleModel(strata=(trace.schema.motor_names,), steps=len(trace))
    fitted = learn_laws(trace, previous.laws if previous else ())
    model = rules_from_laws(trace, fitted.laws, fitted.doubts, previous)
    ruled = {("effect", (rule.cause.variable, rule.effect.variable)) for rule in model.rules}
    exclusions = tuple(e for e in fitted.exclusions if (e.kind, e.variables) not in ruled)
    return replace(model, former_laws=fitted.former_laws, exclusions=exclusions)


def rules_from_laws(
    trace: Trace,
    laws: Sequence[Law],
    doubts: Sequence[Doubt] = (),
    previous: RuleModel | None = None,
) -> RuleModel:
    """Read the motors' rules off the laws, and mine rules for the sensors that have no law."""
    miner = _SensorMiner(Events(read_experience(trace), _SETTINGS), laws)
    miner.grow()
    miner.add_trends(doubts)
    miner.add_clips(laws)
    miner.add_stop_rules()
    cleared = {Doubt("no_effect", (draft.claim.cause.variable,)) for draft in miner.drafts}
    doubts = [doubt for doubt in doubts if doubt not in cleared]
    return assemble_model(miner, trace, doubts, previous, laws)


class _SensorMiner(Miner):
    """Explains each sensor that has no law once, by the direction of one in a lower stratum."""

    def __init__(self, events: Events, laws: Sequence[Law]) -> None:
        super().__init__(events)
        self.drafts, self.spaces = read_laws(laws, events, self.spaces)
        lawful = {law.sensor for law in laws}
        self._lawless = [n for n in self.sensors if self.signals[n].continuous and n not in lawful]

    def claims(self, strata: Strata) -> Iterator[Claim]:
        for name, level in strata.items():
            targets = [t for t in self._lawless if strata.get(t, level + 1) == level + 1]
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

    def add_trends(self, doubts: Sequence[Doubt]) -> None:
        """Try the motors that no law uses, and no doubt rules out, on what is left unexplained."""
        taken = {name for draft in self.drafts for name in draft.pair}
        taken |= {name for doubt in doubts if doubt.kind != "no_effect" for name in doubt.variables}
        for motor, sensor in product(self.motors, self._lawless):
            if motor not in taken and sensor not in taken:
                pair = self.signals[motor], self.signals[sensor]
                self.drafts += find_trends(self.events, self.spaces, *pair)

    def add_clips(self, laws: Sequence[Law]) -> None:
        """A poor law claims no stops, so the readings must speak for themselves there too."""
        poorly = [law.sensor for law in laws if law.error > _POOR * law.motion]
        for name in (*self._lawless, *poorly):
            self.spaces = with_clips(self.events, self.spaces, self.signals[name])

    def add_stop_rules(self) -> None:
        """Add that a sensor stays at each end stop that it reaches."""
        for landmark in self.spaces.landmarks:
            if landmark.kind in STOPS.values():
                cause = Condition(landmark.variable, at=landmark.id)
                claim = Claim("causal", cause, Condition(landmark.variable, 0))
                draft = Draft.begin(self.events, self.spaces, claim)
                if draft.reliability >= LEAST_RELIABILITY:  # the law has established the stop
                    self.drafts.append(draft)
