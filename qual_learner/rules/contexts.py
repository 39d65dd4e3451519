"""Mining the contexts that switch a rule on and off, and measuring the contacts among them."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from qual_learner.core.arrays import Floats, Ints, count_visits
from qual_learner.core.cuts import information
from qual_learner.rules.drafts import Draft, extend_context
from qual_learner.rules.landmarks import gather_evidence
from qual_learner.rules.settings import MOST_CONTEXT
from qual_learner.rules.signals import Signal

Range = tuple[float, float]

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
    place = _find_contact(effect, failures[effect.direction[failures] == 0])
    return _marking(draft, effect, place) if place else draft


def add_touch(draft: Draft, candidates: Iterable[str]) -> Draft:
    """Mark the end of a variable's range if the effect comes only there, as when a gap closes."""
    successes = draft.trials.rows[draft.trials.outcomes]
    for name in candidates:
        signal = draft.events.experience.signals[name]
        place = _find_contact(signal, successes) if signal.continuous else None
        reach = 3 * signal.blur + signal.tiny
        if place and min(abs(sum(place) / 2 - end) for end in signal.limits) <= reach:
            if place[0] < signal.limits[0] + reach:
                place = signal.limits[0], place[1]
            marked = _marking(draft, signal, place)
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


def _marking(draft: Draft, signal: Signal, place: Range) -> Draft:
    trials = draft.trials
    evidence = gather_evidence(signal.values[trials.rows], trials.outcomes, draft.claim.effect)
    spaces, _ = draft.spaces.adding(signal.name, *place, "contact", evidence)
    return replace(draft, spaces=spaces)


def _find_contact(sensor: Signal, rows: Ints) -> Range | None:
    """Find the one value that the sensor has in most of these rows, on separate occasions."""
    rows = rows[~np.isnan(sensor.values[rows])]
    if len(rows) < 5:
        return None
    reach = 2.5 * sensor.blur + sensor.tiny
    ordered = np.sort(sensor.values[rows])
    neighbours = np.searchsorted(ordered, ordered + 2 * reach, side="right") - np.arange(len(rows))
    first = neighbours.argmax()
    centre = np.median(ordered[first : first + neighbours[first]])
    there = rows[np.abs(sensor.values[rows] - centre) <= reach]
    if len(there) < len(rows) / 2 or reach > sensor.span / 10:
        return None
    away = np.abs(sensor.values - centre) > max(6 * sensor.blur, 0.02 * sensor.span)
    if count_visits(there, away) < (3 if sensor.noise else 2):
        return None
    return _locate(sensor, sensor.values[there])


def _locate(sensor: Signal, readings: Floats) -> Range:
    """The median, give or take its error and what choosing the readings may have biased it by."""
    centre = float(np.median(readings))
    deviation = 1.4826 * float(np.median(np.abs(readings - centre)))
    error = deviation * (0.25 + 3 / math.sqrt(len(readings))) + sensor.tiny
    return centre - error, centre + error
