"""Exploring with a robot that has only a few actions."""

from collections import deque
from itertools import product
from math import prod

import numpy as np

from qual_learner.core.steps import Command, Observation, Step
from qual_learner.core.tree_model import MOST_ACTIONS, TreeModel
from qual_learner.core.variables import Schema
from qual_learner.explore.persistence import RANDOM_STEPS, Persistence
from qual_learner.explore.surprise import Onlooker
from qual_learner.explore.survey import Survey
from qual_learner.plan.goal import Move

# Blind policies: the steps for which an action is held, and the extra chance of the first action.
_BLIND = {"random": (1, 0.0), "random10": (10, 0.0), "random100": (100, 0.0), "biased": (1, 0.7)}
STRATEGIES = ("active", "paper", *_BLIND)

LONGEST_RUN = 30_000  # steps; the paper gives up there too
_SHORTEST_RUN = 1000  # a survey of the little that is seen at first is soon complete
_IN_VAIN = 3000  # steps, after which a robot whose actions show no effect stops
_LEAST_REFIT_GAP = 30
_REFIT_GROWTH = 0.1  # while the survey is under way
_SURPRISE_GROWTH = 0.02  # or noise would have the paper's loop refit at every step
_REMEMBERED = 200


def actions_of(schema: Schema) -> tuple[tuple[float, ...], ...]:
    """Every command that the robot may be given; none if there are too many to try each."""
    if schema.actions:
        return schema.actions
    values = [motor.values for motor in schema.motors]
    return tuple(product(*values)) if prod(map(len, values)) <= MOST_ACTIONS else ()


class DiscreteExplorer:
    """Runs one of `STRATEGIES`, and says when the tree is surprised or should be fitted again.

    Of the `start` rows that are already recorded, the first `outdated` are no evidence.
    """

    def __init__(
        self,
        schema: Schema,
        strategy: str,
        rng: np.random.Generator,
        start: int = 0,
        outdated: int = 0,
    ) -> None:
        self._schema, self._strategy, self._rng = schema, strategy, rng
        self._actions = actions_of(schema)
        self._survey = Survey(schema, self._actions, rng) if strategy == "active" else None
        self._paper = Persistence(self._actions, rng) if strategy == "paper" else None
        self._rows = self._refit_at = start
        self._outdated = outdated
        self._recent: deque[Step] = deque(maxlen=_REMEMBERED)
        self._onlooker: Onlooker | None = None
        self._surprised = self._actions_matter = False
        self._blind_action = self._actions[0]

    def decide(self, observation: Observation) -> Command:
        if self._survey:
            move = self._survey.decide(observation)
        else:
            move = self._paper.decide() if self._paper else self._act_blindly()
        if refit := self._refit_is_due():
            self._refit_at = self._rows
        return Command(
            observation.tick,
            move.motors,
            intent=move.intent,
            surprised=self._surprised,
            refit_tree=refit,
            finished=self._is_finished(),
        )

    @property
    def steps_left(self) -> int:
        if self._survey is None:
            return max(LONGEST_RUN - self._experience, 0)
        surveying = 0 if self._survey.rounds else self._survey.steps_left
        return max(_SHORTEST_RUN - self._experience, surveying)

    def record(self, step: Step) -> None:
        self._rows += 1
        self._recent.append(step)
        outcome = self._onlooker.judge(self._recent) if self._onlooker else None
        self._surprised = bool(outcome and outcome.surprising)
        if self._survey:
            self._survey.record(step)
        if self._paper:
            self._paper.record(step, outcome)

    def use_tree(self, model: TreeModel) -> None:
        self._onlooker = Onlooker(self._schema, model.tree) if model.tree.nodes else None
        self._actions_matter = len(model.tree.nodes) > 1
        if self._survey:
            self._survey.use_tree(model, self._rows)

    @property
    def _experience(self) -> int:
        return self._rows - self._outdated

    def _act_blindly(self) -> Move:
        hold, bias = _BLIND[self._strategy]
        if self._rows % hold == 0:
            index = 0 if self._rng.random() < bias else self._rng.integers(len(self._actions))
            self._blind_action = self._actions[index]
        return Move(self._blind_action, "acting at random")

    def _refit_is_due(self) -> bool:
        fresh = self._rows - self._refit_at
        if self._paper:
            due = self._surprised and fresh > _SURPRISE_GROWTH * self._rows
            return due or (self._onlooker is None and fresh == RANDOM_STEPS - 1)
        surveying = bool(self._survey and not self._survey.rounds)
        return surveying and fresh >= max(_LEAST_REFIT_GAP, _REFIT_GROWTH * self._experience)

    def _is_finished(self) -> bool:
        if self._survey and self._actions_matter and self._survey.rounds:
            return self._experience >= _SHORTEST_RUN
        if self._survey and not self._actions_matter:
            return self._experience >= _IN_VAIN
        return self._experience + 1 >= LONGEST_RUN
