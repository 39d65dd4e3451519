"""The same loop as the node graph, in one process."""

from collections.abc import Callable

import numpy as np

from qual_learner.control.driver import Driver
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Scene, Step
from qual_learner.core.tally import Tally, previous_fit
from qual_learner.core.trace import Trace, TraceBuffer
from qual_learner.explore.explorer import Explorer
from qual_learner.learners import Learners
from qual_learner.logbook import Logbook
from qual_learner.perception.variables import perceive
from qual_learner.sim.world import World


def start_explorer(model: Model, strategy: str, seed: int, start: int = 0) -> Explorer:
    """An explorer that knows what `model` does, after `start` rows of experience."""
    explorer = Explorer(model.schema, strategy, np.random.default_rng([seed, start, 1]), start)
    if model.rules.steps:
        explorer.use_rules(model.rules)
    if model.tree.steps:
        explorer.use_tree(model.tree)
    return explorer


class Session:
    """A robot experimenting in a world. To resume, give the `model` and the `earlier` trace."""

    def __init__(
        self,
        robot: Robot,
        world: World,
        strategy: str = "active",
        seed: int = 0,
        learners: Learners | None = None,
        model: Model | None = None,
        earlier: Trace | None = None,
    ) -> None:
        self._robot = robot
        self._world = world
        self.scene = Scene(-1, 0.0)  # the latest
        self._tally = Tally(None, earlier)
        self._learners = learners or Learners.of(strategy)
        self._buffer = TraceBuffer(robot.schema, earlier)
        model = model or Model(robot.schema)
        self._logbook = Logbook(model)
        previous = previous_fit(model, len(self._buffer))
        self._rules, self._tree = previous.rules, previous.tree
        self._driver = Driver(robot)
        self.explorer = start_explorer(model, strategy, seed, len(self._buffer))

    @property
    def trace(self) -> Trace:
        return self._buffer.view()

    @property
    def model(self) -> Model:
        return self._logbook.model

    def run(
        self,
        steps: int | None = None,
        on_step: Callable[[Step], object] | None = None,
        on_refit: Callable[[Model], object] | None = None,
    ) -> Model:
        """Go on until the trace has `steps` rows or, without that, nothing is left to learn.

        Both learners are fitted once more at the end. It may be called again, with more steps.
        """
        tally = self._tally
        tally.run_until(steps)
        while not tally.ended:
            step = tally.count(self._advance())
            self._buffer.append(step)
            self._logbook.record(step, tally.rows)
            if on_step:
                on_step(step)
            self._refit(step.command.refit_rules, step.command.refit_tree, on_refit)
        self._refit(True, True, on_refit)
        return self.model

    def _advance(self) -> Step:
        scene = self.scene = self._world.observe()
        observation = perceive(self._robot, scene)
        step = self._driver.drive(scene, observation, self.explorer.decide(observation))
        self._world.apply(step.motors)
        self.explorer.record(step)
        return step

    def _refit(self, rules: bool, tree: bool, on_refit: Callable[[Model], object] | None) -> None:
        learners, rows = self._learners, len(self._buffer)
        fitted = False
        if rules and learners.rules and self._rules.steps != rows:
            self._rules, fitted = learners.rules(self.trace, self._rules), True
            self._logbook.use_rules(self._rules)
            self.explorer.use_rules(self._rules)
        if tree and learners.tree and self._tree.steps != rows:
            self._tree, fitted = learners.tree(self.trace, self._tree), True
            self._logbook.use_tree(self._tree)
            self.explorer.use_tree(self._tree)
        if fitted and on_refit:
            on_refit(self.model)
