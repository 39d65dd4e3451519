"""Exploring with motors that may be set freely."""

import numpy as np

from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Command, Observation, Step
from qual_learner.core.variables import Schema
from qual_learner.explore.babbling import LONGEST_HOLD, Babbler
from qual_learner.explore.experiments import Experimenter
from qual_learner.explore.news import News

STRATEGIES = ("active", "paper", "babble", "random")

PAPER_BATCH = 15_000
_PAPER_RUN = 405_000


class ContinuousExplorer:
    """Runs one of `STRATEGIES`, and says when there is nothing more to learn."""

    def __init__(
        self, schema: Schema, strategy: str, rng: np.random.Generator, start: int = 0
    ) -> None:
        self._is_paper = strategy == "paper"
        self._experimenter = Experimenter(schema, rng) if strategy == "active" else None
        self._babbler = Babbler(schema, rng, 1 if strategy == "random" else LONGEST_HOLD)
        self._news = News(schema.sensor_names, start)
        self._rows = start

    def decide(self, observation: Observation) -> Command:
        if self._experimenter:
            motors, intent = self._experimenter.decide(observation)
        else:
            if self._is_paper and self._rows % PAPER_BATCH == 0:
                self._babbler.restart()
            motors, intent = self._babbler.next_command(), "babbling"
        finished = self._rows + 1 >= _PAPER_RUN if self._is_paper else self._news.has_dried_up
        return Command(observation.tick, motors, intent=intent, finished=finished)

    @property
    def steps_left(self) -> int:
        return max((_PAPER_RUN if self._is_paper else self._news.ends_at) - self._rows, 0)

    def record(self, step: Step) -> None:
        self._rows += 1
        if self._experimenter:
            self._experimenter.record(step)

    def use_rules(self, model: RuleModel) -> None:
        self._news.read(model, self._rows)
        if self._experimenter:
            self._experimenter.use_rules(model)
