"""A rule in the making, with its table of probabilities, and the search for its context."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from qual_learner.core.arrays import Bools, Ints
from qual_learner.core.cuts import information
from qual_learner.core.quantities import UNKNOWN
from qual_learner.core.rule_model import Revision
from qual_learner.rules.landmarks import Spaces
from qual_learner.rules.settings import MOST_CONTEXT
from qual_learner.rules.trials import Claim, Events, Trials

_MOST_TRIALS = 20_000  # for choosing a context; its table then counts them all


@dataclass(frozen=True, eq=False)
class Draft:
    """A claim with its trials, sorted into cells by the values of its context.

    The last cell holds the trials in which part of the context was unobserved.
    """

    events: Events
    spaces: Spaces
    claim: Claim
    trials: Trials
    context: tuple[str, ...] = ()
    history: tuple[Revision, ...] = ()

    @classmethod
    def begin(cls, events: Events, spaces: Spaces, claim: Claim) -> "Draft":
        return cls(events, spaces, claim, events.trials(claim, spaces)).noting("found", "")

    def noting(self, change: Literal["found", "landmark", "context"], variable: str) -> "Draft":
        steps = self.events.experience.steps
        revision = Revision(steps, change, variable, self.reliability, self.entropy)
        return replace(self, history=(*self.history, revision))

    @property
    def pair(self) -> tuple[str, str]:
        """The variables of its cause and its effect."""
        return self.claim.cause.variable, self.claim.effect.variable

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.spaces[variable]) for variable in self.context)

    def cells_of(self, rows: Ints) -> Ints:
        cells, unknown = np.zeros(len(rows), dtype=np.int64), np.zeros(len(rows), dtype=bool)
        for variable in self.context:
            space = self.spaces[variable]
            codes = self.events.codes(space).take(rows)
            cells = cells * len(space) + codes
            unknown |= codes == UNKNOWN
        cells[unknown] = math.prod(self.shape)
        return cells

    @cached_property
    def cells(self) -> Ints:
        return self.cells_of(self.trials.rows)

    def tally(self, chosen: Ints | slice = slice(None)) -> tuple[Ints, Ints]:
        """Count the successes and the trials in each cell."""
        cells, size = self.cells[chosen], math.prod(self.shape) + 1
        both = np.bincount(2 * cells + self.trials.outcomes[chosen], minlength=2 * size)
        return both[1::2], both[::2] + both[1::2]

    @cached_property
    def table(self) -> tuple[Ints, Ints]:
        return self.tally()

    @cached_property
    def supported(self) -> Bools:
        supported = self.table[1] >= (self.events.settings.least_in_cell if self.context else 1)
        supported[-1] = False
        return supported

    @cached_property
    def favourable(self) -> Bools:
        """The cells in which the effect is likelier than not or, failing any, the best one."""
        successes, counts = self.table
        chances = np.where(self.supported, successes / counts.clip(min=1), -1.0)
        likely = chances > 0.5
        return likely if likely.any() else self.supported & (chances == chances.max())

    @cached_property
    def expected(self) -> Trials:
        """The trials in which the context was favourable."""
        return self.trials[self.favourable[self.cells]]

    @property
    def score(self) -> tuple[int, int]:
        successes, counts = self.table
        return int(successes[self.favourable].sum()), int(counts[self.favourable].sum())

    @property
    def reliability(self) -> float:
        successes, count = self.score
        return successes / max(count, 1)

    @property
    def best_reliability(self) -> float:
        """The paper's brel: the chance of success in the best cell, smoothed."""
        successes, counts = self.table
        return float(((successes + 1) / (counts + 2))[self.supported].max(initial=1e-9))

    @cached_property
    def entropy(self) -> float:
        return float(information(*self.table).sum()) / max(len(self.trials), 1)


def extend_context(
    draft: Draft,
    candidates: Iterable[str],
    improves: Callable[[Draft, Draft], bool],
    leeway: float = 0.0,
) -> Draft:
    """Add, one at a time, the variables that best tell success from failure.

    Args:
        improves: Whether a draft with a finer context is worth having in place of another.
        leeway: The share of the best gain within which an earlier candidate is preferred.
    """
    candidates = [name for name in candidates if len(draft.spaces[name]) > 1]
    while len(draft.context) < MOST_CONTEXT and draft.entropy > 0:
        sample = replace(draft, trials=draft.trials.sample(_MOST_TRIALS))
        options = (
            replace(sample, context=(*draft.context, name))
            for name in candidates
            if name not in draft.context
        )
        worthy = [option for option in options if improves(option, sample)]
        if not worthy:
            break
        least = min(option.entropy for option in worthy)
        enough = least + leeway * (sample.entropy - least)
        best = next(option for option in worthy if option.entropy <= enough)
        draft = replace(draft, context=best.context).noting("context", best.context[-1])
    return draft
