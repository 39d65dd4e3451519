"""The stage that chooses commands, and says when the models should be fitted again."""

from dataclasses import replace

import numpy as np

from qual_learner.core.errors import InputError, suggest
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Command, Observation, Step
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema
from qual_learner.explore import discrete
from qual_learner.explore.babbling import LONGEST_HOLD, Babbler

_CONTINUOUS_STRATEGIES = ("active", "paper", "babble", "random")
STRATEGIES = tuple(dict.fromkeys((*_CONTINUOUS_STRATEGIES, *discrete.STRATEGIES)))

PAPER_BATCH = 15_000
_LEAST_REFIT_GAP = 250
_REFIT_GROWTH = 1.25


class Explorer:
    """Answers each observation with a command. `start` rows were recorded before it began."""

    def __init__(
        self, schema: Schema, strategy: str, rng: np.random.Generator, start: int = 0
    ) -> None:
        has_actions = bool(discrete.actions_of(schema))
        choices = discrete.STRATEGIES if has_actions else _CONTINUOUS_STRATEGIES
        if strategy not in choices:
            raise InputError(
                f"This robot has no strategy '{strategy}'. {suggest(strategy, choices)}"
            )
        self._strategy = strategy
        self._rows = start
        self._discrete = (
            discrete.DiscreteExplorer(schema, strategy, rng, start) if has_actions else None
        )
        self._babbler = Babbler(schema, rng, 1 if strategy == "random" else LONGEST_HOLD)
        self._in_batches = strategy == "paper" and not has_actions
        self._next_refit = 0
        while self._next_refit <= start:
            self._next_refit = self._refit_after(self._next_refit)

    def decide(self, observation: Observation) -> Command:
        if self._discrete:
            command = self._discrete.decide(observation)
        else:
            if self._in_batches and self._rows % PAPER_BATCH == 0:
                self._babbler.restart()
            command = Command(observation.tick, self._babbler.next_command(), intent="babbling")
        self._rows += 1
        due = self._rows >= self._next_refit
        if due:
            self._next_refit = self._refit_after(self._next_refit)
        return replace(
            command,
            strategy=self._strategy,
            refit_rules=due,
            refit_tree=due or command.refit_tree,
            finished=command.finished or (not self._discrete and self._rows >= 20_000),
        )

    def record(self, step: Step) -> None:
        if self._discrete:
            self._discrete.record(step)

    def use_rules(self, model: RuleModel) -> None:
        self._rules = model

    def use_tree(self, model: TreeModel) -> None:
        if self._discrete:
            self._discrete.use_tree(model)

    def _refit_after(self, rows: int) -> int:
        """Gaps grow with the trace, so that fitting costs the same for each step."""
        if self._in_batches:
            return rows + PAPER_BATCH
        return max(rows + _LEAST_REFIT_GAP, round(rows * _REFIT_GROWTH))
