"""The stage that chooses commands, and says when the models should be fitted again."""

from dataclasses import replace

import numpy as np

from qual_learner.core.errors import InputError, suggest
from qual_learner.core.model import Model
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Command, Observation, Step
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema
from qual_learner.explore import discrete
from qual_learner.explore.continuous import PAPER_BATCH, ContinuousExplorer
from qual_learner.explore.continuous import STRATEGIES as CONTINUOUS_STRATEGIES
from qual_learner.explore.tree_watcher import TreeWatcher
from qual_learner.explore.watcher import Fault, RuleWatcher
from qual_learner.plan.errand import USUAL_STEPS, Errand, resting
from qual_learner.plan.goal import parse_goal

GOALS = "goals"  # like "active", but it rests and waits for goals when nothing is left to learn
STRATEGIES = tuple(dict.fromkeys((*CONTINUOUS_STRATEGIES, *discrete.STRATEGIES, GOALS)))

_LEAST_REFIT_GAP = 250
_REFIT_GROWTH = 0.25
_MATURE = 2000  # steps behind a loaded model, for the robot to be held to it


class Explorer:
    """Answers each observation with a command. `start` rows were recorded before it began.

    Attributes:
        errand: The goal that is being pursued in place of experiments, or the last one.
    """

    def __init__(
        self, schema: Schema, strategy: str, rng: np.random.Generator, start: int = 0
    ) -> None:
        self._has_actions = bool(discrete.actions_of(schema))
        choices = (*(discrete.STRATEGIES if self._has_actions else CONTINUOUS_STRATEGIES), GOALS)
        if strategy not in choices:
            raise InputError(
                f"This robot has no strategy '{strategy}'. {suggest(strategy, choices)}"
            )
        self._model, self._strategy, self._rng = Model(schema), strategy, rng
        self._rest = resting(self._model)
        self._rows = self._start = start
        self.errand: Errand | None = None
        self._watcher: RuleWatcher | TreeWatcher | None = None
        self._fault: Fault | None = None
        self._outdated: tuple[str, ...] = ()
        self._begin_learning(since=0)

    def decide(self, observation: Observation) -> Command:
        if self.errand and not self.errand.verdict:
            motors, intent = self.errand.decide(observation)
            command = Command(observation.tick, motors, intent=intent)
        elif self._is_settled and self._strategy == GOALS:
            command = Command(observation.tick, self._rest, intent="waiting for a goal")
        else:
            command = self._experiment(observation)
        outdated, self._outdated = self._outdated, ()
        return replace(
            command,
            strategy=self._strategy,
            alarm=self._fault.message if self._fault else "",
            outdated=outdated,
        )

    @property
    def steps_left(self) -> int | None:
        """The least number before it has nothing more to learn; None if it then waits for goals."""
        return None if self._is_settled and self._strategy == GOALS else self._method.steps_left

    def record(self, step: Step) -> None:
        self._rows += 1
        self._method.record(step)
        if self.errand and not self.errand.verdict:
            self.errand.record(step)
        if self._watcher and (fault := self._watcher.watch(step)):
            if self.errand:
                self.errand.end(fault.message)
            self._fault, self._outdated, self._watcher = fault, fault.motors, None
            self._begin_learning(since=self._rows)

    def use_rules(self, model: RuleModel) -> None:
        if isinstance(self._method, ContinuousExplorer):
            self._method.use_rules(model)
        self._use(replace(self._model, rules=model), model.steps)

    def use_tree(self, model: TreeModel) -> None:
        if isinstance(self._method, discrete.DiscreteExplorer):
            self._method.use_tree(model)
        self._use(replace(self._model, tree=model), model.steps)

    def pursue(self, goal: str, most_steps: int = USUAL_STEPS) -> Errand:
        """Put experiments aside for a goal, until it has a verdict. It replaces an earlier goal."""
        errand = Errand(self._model, parse_goal(goal, self._model.schema), most_steps)
        if self.errand:
            self.errand.end(f"Replaced by the goal {errand.goal}.")
        self.errand = errand
        return errand

    def _begin_learning(self, since: int) -> None:
        schema, strategy = self._model.schema, self._strategy.replace(GOALS, "active")
        self._method: discrete.DiscreteExplorer | ContinuousExplorer
        if self._has_actions:
            self._method = discrete.DiscreteExplorer(schema, strategy, self._rng, self._rows, since)
        else:
            self._method = ContinuousExplorer(schema, strategy, self._rng, self._rows)
        self._is_settled = False
        self._since = self._next_refit = self._quiet_until = since
        self._schedule_refit(self._rows)

    def _use(self, model: Model, steps: int) -> None:
        self._model, self._rest = model, resting(model)
        is_loaded = self._rows == self._start
        if is_loaded and steps > self._rows:  # it is of another trace, which this must catch up
            self._is_settled = True
            self._quiet_until = min(steps, _MATURE)
        self._is_settled |= is_loaded and steps >= _MATURE
        if self._is_settled and self._strategy in ("active", GOALS):
            self._start_watching()

    def _start_watching(self) -> None:
        model = self._model
        if not self._has_actions:
            self._watcher = RuleWatcher(model.schema, model.rules)
        elif model.tree.tree.nodes:
            self._watcher = TreeWatcher(model.schema, model.tree)

    def _experiment(self, observation: Observation) -> Command:
        command = self._method.decide(observation)
        if self._watcher and (retests := self._watcher.retests):
            held = zip(self._model.schema.names, command.motors, strict=False)
            command = replace(
                command,
                motors=tuple(retests.get(name, value) for name, value in held),
                intent=f"trying {', '.join(retests)} again, as its rule has just failed",
                surprised=True,
            )
        settles = command.finished and not self._is_settled
        if settles:
            self._is_settled, self._fault = True, None
        if due := self._rows + 1 >= self._next_refit or settles:
            self._schedule_refit(self._rows + 1)
        may_refit = self._rows >= self._quiet_until
        return replace(
            command,
            refit_rules=may_refit and due,
            refit_tree=may_refit and (due or command.refit_tree),
            finished=command.finished and self._strategy != GOALS,
        )

    def _schedule_refit(self, rows: int) -> None:
        """Gaps grow with the trace, so that fitting costs the same for each step."""
        while self._next_refit <= rows:
            if self._strategy == "paper" and not self._has_actions:
                self._next_refit += PAPER_BATCH
            else:
                growth = round(_REFIT_GROWTH * (self._next_refit - self._since))
                self._next_refit += max(_LEAST_REFIT_GAP, growth)
