"""The paper's landmarks and contexts: those that make a rule more deterministic."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from qual_learner.core.arrays import Bools, Floats, spread_evenly
from qual_learner.core.cuts import Cut, best_cut
from qual_learner.rules.drafts import Draft, extend_context
from qual_learner.rules.landmarks import Kind, gather_evidence
from qual_learner.rules.settings import MOST_CONTEXT
from qual_learner.rules.signals import Signal
from qual_learner.rules.trials import odds_ratio

INFORMATION_GAIN = 0.15  # the paper's θig, in bits: what a context variable must add
_RESOLUTION = 0.06  # of a variable's span: nearer cuts are one landmark
_MOST_TRIALS = 3_000


def refine(draft: Draft, sensors: list[str]) -> Draft:
    """Narrow the cause, then add context variables and landmarks while they lower the entropy."""
    draft = _refine_cause(draft)
    while True:
        finer = _refine_context(extend_context(draft, sensors, _gains_enough), sensors)
        if finer is draft:
            return draft
        draft = finer


def _gains_enough(finer: Draft, draft: Draft) -> bool:
    return draft.entropy - finer.entropy > INFORMATION_GAIN


def _refine_cause(draft: Draft) -> Draft:
    """Narrow the cause's interval to the side of a new landmark on which the rule does better."""
    cause, events = draft.claim.cause, draft.events
    signal = events.signal(cause)
    if cause.direction is not None or cause.at or not signal.continuous:
        return draft
    values = events.magnitudes(cause.variable)[draft.trials.rows]
    cut = _worthwhile_cut(draft, values, draft.trials.outcomes)
    if cut is None:
        return draft
    evidence = gather_evidence(values, draft.trials.outcomes, draft.claim.effect)
    spaces, landmark = draft.spaces.adding(
        cause.variable, cut.value, cut.value, "threshold", evidence, _RESOLUTION * signal.span
    )
    rising = cut.above > cut.below
    cause = replace(cause, above=landmark.id) if rising else replace(cause, below=landmark.id)
    claim = replace(draft.claim, cause=cause)
    finer = replace(draft, spaces=spaces, claim=claim, trials=events.trials(claim, spaces))
    ratio = odds_ratio(finer.best_reliability, draft.best_reliability)
    if len(finer.trials) < events.settings.least_trials or ratio <= events.settings.odds_ratio:
        return draft
    return finer.noting("landmark", cause.variable)


def _refine_context(draft: Draft, candidates: Iterable[str]) -> Draft:
    """Add the landmark that most lowers the entropy, with its variable, if it does so enough."""
    room = len(draft.context) < MOST_CONTEXT
    if draft.entropy <= INFORMATION_GAIN:
        return draft
    signals = draft.events.experience.signals
    options = [
        option
        for name in (candidates if room else draft.context)
        if signals[name].continuous
        for option in _cut_context(draft, signals[name])
        if _gains_enough(option, draft)
    ]
    if not options:
        return draft
    best = min(options, key=lambda option: option.entropy)
    changed = (name for name in best.context if best.spaces[name] is not draft.spaces[name])
    return best.noting("landmark", next(changed))


def _cut_context(draft: Draft, signal: Signal) -> Iterator[Draft]:
    """Try a cut where the rule is least certain. Two close cuts, or one at an end, are a range."""
    successes, counts = draft.table
    uncertain = draft.trials[draft.cells == np.argmax(np.minimum(successes, counts - successes))]
    values, outcomes = signal.values[uncertain.rows], uncertain.outcomes
    cut = _worthwhile_cut(draft, values, outcomes)
    if cut is None:
        return
    resolution = _RESOLUTION * signal.span
    least, greatest = signal.limits
    low = high = cut.value
    kind: Kind = "threshold"
    if cut.value - least < resolution:
        low, kind = least, "lower_stop"
    elif greatest - cut.value < resolution:
        high, kind = greatest, "upper_stop"
    else:
        for side in (values < cut.value, values > cut.value):
            other = _worthwhile_cut(draft, values[side], outcomes[side])
            if other and abs(other.value - cut.value) < resolution and other.gain > cut.gain:
                (low, high), kind = sorted((cut.value, other.value)), "contact"
    evidence = gather_evidence(values, outcomes, draft.claim.effect)
    spaces, near = draft.spaces.adding(signal.name, low, high, kind, evidence, resolution)
    narrow = max(near.high, cut.value) - min(near.low, cut.value) < resolution
    if spaces is draft.spaces and near.kind == "threshold" and narrow:
        spaces = spaces.widening(near, cut.value)
    if spaces is not draft.spaces:
        context = tuple(dict.fromkeys((*draft.context, signal.name)))
        yield replace(draft, spaces=spaces, context=context)


def _worthwhile_cut(draft: Draft, values: Floats, outcomes: Bools) -> Cut | None:
    chosen = spread_evenly(len(values), _MOST_TRIALS)
    cut = best_cut(values[chosen], outcomes[chosen], draft.events.settings.least_in_cell)
    return cut if cut and cut.worthwhile else None
