"""From a trace to a rule model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qual_learner.core.rule_model import (
    Condition,
    ContextRow,
    Doubt,
    Landmark,
    Rule,
    RuleModel,
    Sensing,
)
from qual_learner.core.shares import wilson_interval
from qual_learner.core.trace import Trace
from qual_learner.rules.drafts import Draft
from qual_learner.rules.history import carry_history
from qual_learner.rules.mining import Miner
from qual_learner.rules.relations import find_relations
from qual_learner.rules.settings import BEST, RuleSettings
from qual_learner.rules.signals import read_experience
from qual_learner.rules.trials import Events


def learn_rules(
    trace: Trace, previous: RuleModel | None = None, settings: RuleSettings = BEST
) -> RuleModel:
    """Mine the whole trace for landmarks, rules and strata.

    The `previous` model only dates what was found before. Nothing in it is taken on trust,
    so a landmark that more data refutes is gone at the next fit.
    """
    if len(trace) < 2:
        return RuleModel(strata=(trace.schema.motor_names,), steps=len(trace))
    experience = read_experience(trace, settings.every_step, settings.persistence)
    miner = Miner(Events(experience, settings))
    miner.mine()

    strata = miner.strata
    drafts = [replace(draft, spaces=miner.spaces) for draft in miner.drafts]
    drafts.sort(key=lambda draft: _order(draft, strata, trace.schema.names))
    landmarks = _used_landmarks(miner, drafts)
    ids = {landmark.id: f"L{number}" for number, landmark in enumerate(landmarks, start=1)}
    model = RuleModel(
        landmarks=tuple(replace(mark, id=ids[mark.id], found_at=len(trace)) for mark in landmarks),
        rules=tuple(_finish(draft, ids) for draft in drafts if draft.score[1]),
        strata=tuple(
            tuple(name for name in trace.schema.names if strata.get(name) == level)
            for level in sorted(set(strata.values()))
        ),
        doubts=(*miner.doubts, *_loose_ends(miner, strata)),
        sensing=tuple(
            Sensing(name, signal.limits, signal.noise, signal.window, signal.is_flag)
            for name, signal in experience.signals.items()
        ),
        steps=len(trace),
        step_time=experience.step_time,
    )
    return carry_history(replace(model, relations=find_relations(trace, model)), previous)


def _order(draft: Draft, strata: dict[str, int], names: tuple[str, ...]) -> tuple[int, ...]:
    cause, effect = draft.claim.cause.variable, draft.claim.effect
    return (
        strata.get(cause, len(strata)),
        strata.get(effect.variable, len(strata)),
        names.index(cause),
        names.index(effect.variable),
        (-1, 1, 0).index(effect.direction or 0),
    )


def _used_landmarks(miner: Miner, drafts: list[Draft]) -> list[Landmark]:
    """Leave out a motor's threshold if the rule that brought it has since been pruned."""
    causes = [draft.claim.cause for draft in drafts]
    named = {name for cause in causes for name in (cause.at, cause.above, cause.below)}
    in_context = {name for draft in drafts for name in draft.context}
    return [
        landmark
        for landmark in miner.spaces.landmarks
        if landmark.kind != "threshold" or landmark.id in named or landmark.variable in in_context
    ]


def _loose_ends(miner: Miner, strata: dict[str, int]) -> list[Doubt]:
    doubted = {name for doubt in miner.doubts for name in doubt.variables}
    causes = {draft.claim.cause.variable for draft in miner.drafts}
    idle = [name for name in miner.motors if name not in causes | doubted]
    loose = [
        name
        for name in miner.sensors
        if miner.signals[name].continuous and name not in strata.keys() | doubted
    ]
    return [Doubt("no_effect", (name,)) for name in idle] + [
        Doubt("unexplained", (name,)) for name in loose
    ]


def _finish(draft: Draft, ids: dict[str, str]) -> Rule:
    claim, events = draft.claim, draft.events
    return Rule(
        kind=claim.kind,
        cause=_renamed(claim.cause, ids),
        effect=claim.effect,
        context=draft.context,
        reliability=draft.reliability,
        count=draft.score[1],
        delay=events.delay(claim, draft.expected),
        interval=wilson_interval(draft.reliability, len(draft.expected.episodes)),
        entropy=draft.entropy,
        table=tuple(_context_rows(draft, ids)),
        history=draft.history,
        gain=claim.gain / (1 if claim.effect.level else events.experience.step_time),
    )


def _context_rows(draft: Draft, ids: dict[str, str]) -> Iterator[ContextRow]:
    successes, counts = draft.table
    for cell in np.flatnonzero(draft.supported) if draft.context else ():
        codes = zip(draft.context, map(int, np.unravel_index(cell, draft.shape)), strict=True)
        conditions = (_renamed(draft.spaces[name].condition(code), ids) for name, code in codes)
        yield ContextRow(tuple(conditions), int(successes[cell]), int(counts[cell]))


def _renamed(condition: Condition, ids: dict[str, str]) -> Condition:
    at, above, below = (ids.get(i, "") for i in (condition.at, condition.above, condition.below))
    return replace(condition, at=at, above=above, below=below)
