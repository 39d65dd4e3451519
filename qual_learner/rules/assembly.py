"""From a miner's drafts to a finished rule model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qual_learner.core.law import Law
from qual_learner.core.rule_model import Condition, ContextRow, Doubt, Rule, RuleModel, Sensing
from qual_learner.core.shares import wilson_interval
from qual_learner.core.trace import Trace
from qual_learner.rules.drafts import Draft
from qual_learner.rules.history import carry_history
from qual_learner.rules.mining import Miner
from qual_learner.rules.relations import find_relations


def assemble_model(
    miner: Miner,
    trace: Trace,
    doubts: Sequence[Doubt],
    previous: RuleModel | None,
    laws: Sequence[Law] = (),
) -> RuleModel:
    """Order the rules, number the landmarks, and date both by the `previous` model."""
    strata, experience = miner.strata, miner.events.experience
    drafts = [replace(draft, spaces=miner.spaces) for draft in miner.drafts]
    drafts.sort(key=lambda draft: _order(draft, strata, trace.schema.names))
    landmarks = miner.landmarks
    ids = {landmark.id: f"L{number}" for number, landmark in enumerate(landmarks, start=1)}
    model = RuleModel(
        landmarks=tuple(replace(mark, id=ids[mark.id], found_at=len(trace)) for mark in landmarks),
        rules=tuple(_finish(draft, ids) for draft in drafts if _is_kept(draft)),
        strata=tuple(
            tuple(name for name in trace.schema.names if strata.get(name) == level)
            for level in sorted(set(strata.values()))
        ),
        doubts=(*doubts, *_unexplained(miner, doubts, laws)),
        sensing=tuple(
            Sensing(name, signal.limits, signal.noise, signal.window, signal.is_flag)
            for name, signal in experience.signals.items()
        ),
        steps=len(trace),
        step_time=experience.step_time,
        laws=tuple(laws),
    )
    return carry_history(replace(model, relations=find_relations(trace, model)), previous)


def _is_kept(draft: Draft) -> bool:
    """Later landmarks may have left a mined rule with no trials. A law's rule needs none."""
    return bool(draft.score[1] or draft.claim.gain)


def _order(draft: Draft, strata: dict[str, int], names: tuple[str, ...]) -> tuple[int, ...]:
    cause, effect = draft.claim.cause.variable, draft.claim.effect
    return (
        strata.get(cause, len(strata)),
        strata.get(effect.variable, len(strata)),
        names.index(cause),
        names.index(effect.variable),
        (-1, 1, 0).index(effect.direction or 0),
    )


def _unexplained(miner: Miner, doubts: Sequence[Doubt], laws: Sequence[Law]) -> list[Doubt]:
    named = miner.strata.keys() | {name for doubt in doubts for name in doubt.variables}
    named |= {law.sensor for law in laws}
    loose = (name for name in miner.sensors if miner.signals[name].continuous)
    return [Doubt("unexplained", (name,)) for name in loose if name not in named]


def _finish(draft: Draft, ids: dict[str, str]) -> Rule:
    claim, events = draft.claim, draft.events
    shares = draft.expected.shares
    reliability, occasions = float(shares.sum()) / max(len(shares), 1), len(shares)
    return Rule(
        kind=claim.kind,
        cause=_renamed(claim.cause, ids),
        effect=claim.effect,
        context=draft.context,
        reliability=reliability,
        count=occasions,
        delay=events.delay(claim, draft.expected),
        interval=wilson_interval(reliability, occasions) if occasions else (0.0, 1.0),
        entropy=draft.entropy,
        table=tuple(_context_rows(draft, ids)),
        history=draft.history,
        gain=claim.gain,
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
