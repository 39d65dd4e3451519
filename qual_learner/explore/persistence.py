"""Žabkar et al.'s random, uniform and persistent strategies, and the choice among them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from qual_learner.core.steps import Step
from qual_learner.explore.surprise import Outcome
from qual_learner.plan.goal import Move

RANDOM_STEPS = 10
THRESHOLD = 750  # the paper gives no value


class Persistence:
    """Keeps to one action until its class is much commoner than the rarest one seen.

    Attributes:
        frequencies: The frequency table: how often each class has been observed.
    """

    def __init__(self, actions: Sequence[tuple[float, ...]], rng: np.random.Generator) -> None:
        self._actions, self._rng = actions, rng
        self._uses: Counter[tuple[float, ...]] = Counter()
        self._action = actions[0]
        self._class = ""
        self.frequencies: Counter[str] = Counter()

    def decide(self) -> Move:
        steps = self._uses.total()
        lead = self.frequencies[self._class] - min(self.frequencies.values(), default=0)
        if steps < RANDOM_STEPS:
            self._action = self._actions[int(self._rng.integers(len(self._actions)))]
            return Move(self._action, "random: there is no model yet")
        if steps == RANDOM_STEPS or lead > THRESHOLD:
            self._action = min(self._actions, key=self._uses.__getitem__)
            return Move(self._action, "uniform: this action has been used least")
        return Move(self._action, "persistent: collecting more examples of the same kind")

    def record(self, step: Step, outcome: Outcome | None) -> None:
        if not step.override:
            self._uses[step.motors] += 1
        if outcome:
            self._class = outcome.observed
            self.frequencies[self._class] += 1
