"""From a trace to a rule model, by the paper's rare events and cuts of least entropy."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from qual_learner.core.arrays import Bools
from qual_learner.core.rule_model import Condition, Doubt, Landmark, RuleModel
from qual_learner.core.trace import Trace
from qual_learner.rules.assembly import assemble_model
from qual_learner.rules.drafts import Draft
from qual_learner.rules.mining import Miner, Strata
from qual_learner.rules.paper.entropy import INFORMATION_GAIN, refine
from qual_learner.rules.rows import onsets, sustained
from qual_learner.rules.settings import LEAST_RELIABILITY, RuleSettings
from qual_learner.rules.signals import read_experience
from qual_learner.rules.trials import Claim, Events, Trials

_SETTINGS = RuleSettings(least_trials=50, least_in_cell=20, least_chance=0.1, odds_ratio=2.5)
_PERSISTENCE = 3  # steps: the paper's filter takes shorter motion for stillness
_MOST_ENTROPY = 0.6  # bits
_CONTEXT_PENALTY = 0.05  # of θig, for each context variable
_REVERSAL_MARGIN = 0.15  # of reliability: what "significantly better" is taken to mean


def learn_paper_rules(trace: Trace, previous: RuleModel | None = None) -> RuleModel:
    """Mine the whole trace as Mugan & Kuipers (2007) do. The `previous` model only gives dates."""
    if len(trace) < 2:
        return RuleModel(strata=(trace.schema.motor_names,), steps=len(trace))
    experience = read_experience(trace, denoise=False, persistence=_PERSISTENCE)
    miner = _PaperMiner(_Onsets(experience, _SETTINGS))
    miner.grow()
    causes = {draft.claim.cause.variable for draft in miner.drafts}
    idle = [Doubt("no_effect", (name,)) for name in miner.motors if name not in causes]
    return assemble_model(miner, trace, idle, previous)


class _Onsets(Events):
    """A cause or an effect counts only in the step in which it becomes true."""

    def _is_event(self, claim: Claim) -> bool:
        return True

    def _happens(self, effect: Condition) -> tuple[Bools, Bools]:
        holds, known = super()._happens(effect)
        runs = self.experience.runs
        return onsets(holds, known, runs), sustained(known, 1, 0, runs)


class _PaperMiner(Miner):
    def claims(self, strata: Strata) -> Iterator[Claim]:
        """Pair each event with the directions of its own stratum, the next, and what has none."""
        for name, level in strata.items():
            targets = [
                target
                for target in self.sensors
                if self.signals[target].continuous
                and strata.get(target, level) in (level, level + 1)
            ]
            for cause, target, direction in product(self._causes(name), targets, (1, -1, 0)):
                if cause.direction is None:
                    yield Claim("causal", cause, Condition(target, direction))
                elif target != name:
                    yield Claim("functional", cause, Condition(target, direction))
                    yield Claim("causal", cause, Condition(target, direction))

    def _causes(self, name: str) -> Iterator[Condition]:
        space = self.spaces[name]
        if name in self.sensors:
            yield from (Condition(name, direction) for direction in (1, -1, 0))
        if len(space) > 1:
            yield from map(space.condition, range(len(space)))

    def usual_chance(self, claim: Claim, trials: Trials) -> float:
        hits, steps = self.events.tally(claim)
        return (hits + 1) / (steps + 2)

    def refined(self, draft: Draft, strata: Strata) -> Draft | None:
        draft = refine(self._reversed_if_better(draft), self.sensors)
        allowed = _MOST_ENTROPY - _CONTEXT_PENALTY * len(draft.context) * INFORMATION_GAIN
        sound = draft.entropy < allowed and draft.best_reliability >= LEAST_RELIABILITY
        return draft if sound and draft.score[1] >= self.settings.least_trials else None

    def _reversed_if_better(self, draft: Draft) -> Draft:
        claim = draft.claim
        if claim.kind != "functional":
            return draft
        opposite = replace(claim, cause=claim.effect, effect=claim.cause, reversed=True)
        other = Draft.begin(self.events, self.spaces, opposite)
        enough = len(other.trials) >= self.settings.least_trials
        better = other.trials.chance > draft.trials.chance + _REVERSAL_MARGIN
        return other if enough and better else draft

    def pruned(self) -> list[Draft]:
        # Pruning may move a variable up, and so leave some of its rules pointing back down.
        strata = self.stratify(_without_shortcuts(self.drafts))
        upward = [
            draft
            for draft in self.drafts
            if draft.claim.reversed
            or strata.get(draft.pair[0], len(strata)) <= strata.get(draft.pair[1], len(strata))
        ]
        return _without_shortcuts(upward)

    @property
    def landmarks(self) -> list[Landmark]:
        """Leave out a threshold if the rule that brought it has since been pruned."""
        causes = [draft.claim.cause for draft in self.drafts]
        named = {name for cause in causes for name in (cause.at, cause.above, cause.below)}
        in_context = {name for draft in self.drafts for name in draft.context}
        return [
            mark
            for mark in self.spaces.landmarks
            if mark.kind != "threshold" or mark.id in named or mark.variable in in_context
        ]

    def placing(self, draft: Draft, strata: Strata) -> tuple[str, int] | None:
        cause, effect = draft.pair[:: -1 if draft.claim.reversed else 1]
        return (effect, strata[cause] + 1) if cause in strata else None


def _without_shortcuts(drafts: list[Draft]) -> list[Draft]:
    """The paper's transitivity: E1 ⇒ E2 and E2 ⇒ E3 make E1 ⇒ E3 redundant."""
    at_once = {(d.claim.cause, d.claim.effect) for d in drafts if d.claim.kind == "functional"}
    kept = [
        draft
        for draft in sorted(drafts, key=lambda draft: draft.score[0])
        if draft.claim.kind == "functional"
        or (draft.claim.cause, draft.claim.effect) not in at_once
    ]
    for draft in list(kept):
        links = {(d.claim.cause, d.claim.effect) for d in kept if d is not draft}
        cause, effect = draft.claim.cause, draft.claim.effect
        if any(first == cause and (middle, effect) in links for first, middle in links):
            kept.remove(draft)
    return [draft for draft in drafts if draft in kept]
