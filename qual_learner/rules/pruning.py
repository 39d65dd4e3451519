"""Which of the mined rules are kept."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from qual_learner.core.arrays import Bools, Ints, spread_evenly
from qual_learner.core.rule_model import Condition
from qual_learner.rules.correlation import rise_together
from qual_learner.rules.drafts import Draft
from qual_learner.rules.rows import stretches
from qual_learner.rules.settings import LEAST_RELIABILITY

_MOST_ROWS, _BLOCK = 50_000, 500
_LEAST_UNCONDITIONAL = 0.7  # any two things that swing together agree more often than not
_LEAST_IN_CONTEXT = 20
_CHANCE = 1e-5  # of a rule's having coincided with its effect by luck


def is_sound(draft: Draft) -> bool:
    """Say whether a rule is reliable, and more than a coincidence."""
    enough = draft.score[1] >= draft.events.settings.least_trials
    reliable = enough and draft.reliability >= LEAST_RELIABILITY
    return reliable and _cause_matters(draft) and _is_no_coincidence(draft)


def _cause_matters(draft: Draft) -> bool:
    """Say whether the effect needs the cause, and not just the context."""
    claim = draft.claim
    if not claim.effect.direction or not draft.context:
        return True
    follows, known = draft.events.effect(claim)
    without = known.copy()
    without[draft.trials.rows] = False
    rows = np.flatnonzero(without)
    rows = rows[spread_evenly(len(rows), _MOST_ROWS)]
    anyway = follows[rows[draft.favourable[draft.cells_of(rows)]]]
    unaided = np.count_nonzero(anyway) / (len(anyway) + 1)
    return bool(unaided < max(0.8 * draft.reliability, 0.9 - 2 * (1 - draft.reliability)))


def _is_no_coincidence(draft: Draft) -> bool:
    """Judge by whole bouts, since the steps within one are not independent."""
    if draft.claim.kind == "causal":  # a law vouches for the cause, but not for the context
        others = set(draft.context) - {draft.claim.effect.variable}
        return not others or draft.score[0] >= max(_LEAST_IN_CONTEXT, len(draft.trials) / 30)
    if not draft.context and draft.reliability < _LEAST_UNCONDITIONAL:
        return False
    verdicts, rows = draft.events.verdicts, draft.expected.rows
    key = draft.claim, len(rows), hash(rows.tobytes())  # each pass of pruning asks again
    if key not in verdicts:
        verdicts[key] = _beats_luck(*draft.events.effect(draft.claim), rows)
    return verdicts[key]


def _beats_luck(follows: Bools, known: Bools, expected: Ints) -> bool:
    happened, predicted = follows & known, np.zeros(len(follows), dtype=bool)
    predicted[expected] = True
    if not (_coincide(happened, predicted, known) or _coincide(predicted, happened, known)):
        return False
    # Two slow things that flicker make many bouts of what is one coincidence.
    rows = np.flatnonzero(known)
    rows = rows[spread_evenly(len(rows), _MOST_ROWS // 2, _BLOCK)]
    return rise_together(predicted[rows].astype(float), happened[rows].astype(float), rows)


def _coincide(bouts: Bools, others: Bools, known: Bools) -> bool:
    """Say whether the middles of the bouts fall among the other rows too often for luck."""
    starts, ends = stretches(bouts)
    hits = np.count_nonzero(others[(starts + ends - 1) // 2])
    share = np.count_nonzero(others) / np.count_nonzero(known)
    return bool(hits > 1 and bdtrc(hits - 1, len(starts), min(share, 1.0)) < _CHANCE)


def needs_contact(draft: Draft) -> list[str]:
    """Name the other variables that must be at a contact for the effect to come."""
    successes = draft.table[0][:-1] * draft.favourable[:-1]
    needed = []
    for axis, name in enumerate(draft.context):
        by_value = np.moveaxis(successes.reshape(draft.shape), axis, 0)
        contacts = [mark.kind == "contact" for mark in draft.spaces[name].landmarks]
        touching = by_value[1::2][contacts].sum() if contacts else 0
        if name != draft.claim.effect.variable and touching > successes.sum() / 2:
            needed.append(name)
    return needed


def without_echoes(drafts: list[Draft]) -> list[Draft]:
    """Keep a sensor's rule only if it holds in the steps that no better rule explains."""
    by_effect: dict[Condition, list[Draft]] = defaultdict(list)
    for draft in drafts:
        if draft.claim.kind == "functional":
            by_effect[draft.claim.effect].append(draft)
    dropped = []
    for rivals in by_effect.values():
        explained = np.zeros(len(rivals[0].events.experience.runs), dtype=bool)
        for draft in sorted(rivals, key=_merit, reverse=True):
            rest = replace(draft, trials=draft.trials[~explained[draft.trials.rows]])
            fresh = draft.expected[~explained[draft.expected.rows]]
            news = np.count_nonzero(fresh.outcomes) >= 0.1 * draft.score[0]
            if news and fresh.chance >= LEAST_RELIABILITY and is_sound(rest):
                explained[draft.expected.rows] = True
                signal = draft.events.signal(draft.claim.cause)
                if signal.noise and not draft.context:  # its faint steps were no trials
                    explained |= signal.direction == draft.claim.cause.direction
            else:
                dropped.append(draft)
    kept = [draft for draft in drafts if draft not in dropped]
    # That one thing rests while another does is news only if the one also moves the other.
    moved = {draft.pair for draft in kept if draft.claim.effect.direction}
    return [draft for draft in kept if draft.pair in moved]


def _merit(draft: Draft) -> float:
    """How much a rule explains. One whose cause is its own context is the simpler account."""
    simple = draft.claim.cause.variable in draft.context
    return draft.score[0] * draft.reliability**4 * (1.5 if simple else 1.0)
