"""Measuring where a context switches a rule on and off: contacts and interlocks."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from qual_learner.core.cuts import Cut, best_cut, information
from qual_learner.rules.drafts import Draft, extend_context
from qual_learner.rules.landmarks import Kind, gather_evidence
from qual_learner.rules.rows import count_visits
from qual_learner.rules.settings import MOST_CONTEXT
from qual_learner.rules.signals import Signal
from qual_learner.rules.stalls import Range, find_contact
from qual_learner.rules.trials import Trials

_MOST_TRIALS = 8_000
_NEARBY = 0.15  # of a variable's span
_LEAST_EPISODES = 3  # on each side of an interlock, and near it
_CHANCE = 0.002  # of taking up a context variable that doesn't matter
_AS_GOOD = 0.2  # of the best gain: within this, the variable nearer the motors is preferred
_SHARE_EXPLAINED = 0.15  # of the entropy that is left


def add_context(draft: Draft, candidates: Iterable[str]) -> Draft:
    """Add the variables that explain a share of the failures, by a G-test on whole episodes."""
    return extend_context(draft, candidates, _is_significant, _AS_GOOD)


def _is_significant(finer: Draft, draft: Draft) -> bool:
    if draft.entropy - finer.entropy <= _SHARE_EXPLAINED * draft.entropy:
        return False
    before, after = (option.tally(draft.trials.episodes) for option in (draft, finer))
    g_statistic = 2 * math.log(2) * (information(*before).sum() - information(*after).sum())
    freedom = np.count_nonzero(after[1] > 1) - np.count_nonzero(before[1] > 1)
    return bool(chdtrc(min(max(freedom, 1), 4), max(g_statistic, 0)) < _CHANCE)


def add_contacts(draft: Draft) -> Draft:
    """Mark the value at which the effect's own variable is held back from following its cause."""
    effect, trials = draft.events.signal(draft.claim.effect), draft.trials
    if effect.level or trials.chance < 0.5:
        return draft
    failures = trials.rows[~trials.outcomes]
    place = find_contact(effect, failures[effect.direction[failures] == 0])
    return _marking(draft, effect, place, "contact") if place else draft


def add_touch(draft: Draft, candidates: Iterable[str]) -> Draft:
    """Mark the end of a variable's range if the effect comes only there, as when a gap closes."""
    successes = draft.trials.rows[draft.trials.outcomes]
    for name in candidates:
        signal = draft.events.experience.signals[name]
        place = find_contact(signal, successes) if signal.continuous else None
        reach = 3 * signal.blur + signal.tiny
        if place and min(abs(sum(place) / 2 - end) for end in signal.limits) <= reach:
            if place[0] < signal.limits[0] + reach:
                place = signal.limits[0], place[1]
            marked = _marking(draft, signal, place, "contact")
            there = marked.spaces[name].at_any(signal.values)
            if np.mean(there[draft.trials.rows[~draft.trials.outcomes]]) < 0.25:
                draft = marked
    return draft


def confine(draft: Draft, candidates: Iterable[str]) -> Draft:
    """Keep a contact's rule to the interval of another contact in which it was seen to work.

    Two bodies are seldom level on one axis while they miss on the other, so the
    failures that would call for this context may be too few to notice.
    """
    successes = draft.trials.rows[draft.trials.outcomes]
    for name in candidates:
        space, room = draft.spaces[name], MOST_CONTEXT - len(draft.context)
        if room and name not in draft.context and draft.spaces.of_kind(name, "contact"):
            codes = space.encode(draft.events.experience.signals[name].values[successes])
            shares = np.bincount(codes[codes >= 0], minlength=len(space)) / len(codes)
            if shares[::2].max() > 0.8:
                draft = replace(draft, context=(*draft.context, name)).noting("context", name)
    return draft


def add_interlock(draft: Draft, candidates: Iterable[str]) -> Draft:
    """Find a threshold of another variable, on one side of which the rule fails outright."""
    trials = draft.expected if draft.context else draft.trials
    if trials.chance > 0.97 or len(draft.context) >= MOST_CONTEXT:
        return draft
    signals = draft.events.experience.signals
    trials = trials.sample(_MOST_TRIALS)
    cuts = [
        (cut, signals[name])
        for name in candidates
        if signals[name].continuous
        and not signals[name].wraps
        and (cut := best_cut(signals[name].values[trials.rows], trials.outcomes, 10))
        and _is_sharp(cut, signals[name], trials)
    ]
    if not cuts:
        return draft
    cut, signal = max(cuts, key=lambda pair: pair[0].gain)
    place = _bracket_interlock(draft, signal, trials, 1 if cut.above > cut.below else -1)
    draft = _marking(draft, signal, place, "threshold", 0.005 * signal.span, trials)
    context = tuple(dict.fromkeys((*draft.context, signal.name)))
    return replace(draft, context=context).noting("landmark", signal.name)


def _bracket_interlock(draft: Draft, gate: Signal, trials: Trials, side: int) -> Range:
    """Bound the threshold although the gate's variable moves while the effect is being judged.

    A success shows only that the gate was open at some time, and a failure that it was shut.
    """
    half = draft.events.signal(draft.claim.effect).window // 2
    around = trials.rows[:, None] + np.arange(-half - 1 - draft.claim.lag // 2, half + 1)
    values = side * gate.values[around.clip(0, len(gate.values) - 1)]
    most_open, most_shut = (np.asarray(pick.reduce(values, 1)) for pick in (np.fmax, np.fmin))
    proven = np.where(trials.outcomes, most_open, most_shut)
    cut = best_cut(proven, trials.outcomes)
    ends = (side * cut.low, side * cut.high) if cut else gate.limits
    return min(ends) - gate.noise, max(ends) + gate.noise


def _is_sharp(cut: Cut, signal: Signal, trials: Trials) -> bool:
    """Say whether the rule works just on one side of the cut and fails just on the other."""
    if min(cut.below, cut.above) > 0.15 or max(cut.below, cut.above) < 0.6:
        return False
    toward_success = (signal.values - cut.value) * (1 if cut.above > cut.below else -1)
    offsets = toward_success[trials.rows]
    reach = _NEARBY * signal.span + (cut.high - cut.low) / 2
    for side, outcome in ((1, True), (-1, False)):
        near = trials[(side * offsets > 2 * signal.noise) & (side * offsets < reach)]
        if len(near) < 5 or np.mean(near.outcomes == outcome) < 0.7:
            return False
        # A variable that crosses only once, like a clock, can't be told from any other change.
        across = side * toward_success < -3 * signal.noise
        if count_visits(near.rows[near.outcomes == outcome], across) < _LEAST_EPISODES:
            return False
    return cut.high - cut.low < _NEARBY * signal.span


def _marking(
    draft: Draft,
    signal: Signal,
    place: Range,
    kind: Kind,
    resolution: float = 0.0,
    trials: Trials | None = None,
) -> Draft:
    trials = trials or draft.trials
    evidence = gather_evidence(signal.values[trials.rows], trials.outcomes, draft.claim.effect)
    spaces, _ = draft.spaces.adding(signal.name, *place, kind, evidence, resolution)
    return replace(draft, spaces=spaces)
