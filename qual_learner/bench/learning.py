"""Watching a robot learn: its score at each refit, and the step from which it stays learned."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from qual_learner.bench.framework import Target
from qual_learner.core.robot import Robot
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.trace import Trace
from qual_learner.learners import Learners, fit_rules
from qual_learner.session import Session
from qual_learner.sim.world import World, build_world
from qual_learner.worlds import world_generator


@dataclass(frozen=True)
class Run:
    """The rule model at each refit of one run."""

    models: tuple[RuleModel, ...]
    trace: Trace

    def steps_until(self, learned: Callable[[RuleModel], bool]) -> float:
        return stays_passed_from([(model.steps, learned(model)) for model in self.models])

    def curve(self, score: Callable[[RuleModel], float]) -> list[tuple[float, float]]:
        return [(model.steps, score(model)) for model in self.models]


def stays_passed_from(verdicts: Sequence[tuple[int, bool]]) -> float:
    """The step from which every refit passes; infinite if the last one fails."""
    failed = max((step for step, passed in verdicts if not passed), default=0)
    return min((step for step, _ in verdicts if step > failed), default=math.inf)


def watch(
    robot: Robot, seed: int, steps: int | None, strategy: str = "active", world: World | None = None
) -> Run:
    """Run as `qual_learner run` does, but with the rule learner alone."""
    world = world or build_world(robot, world_generator(seed))
    session = Session(robot, world, strategy, seed, Learners(rules=partial(fit_rules, strategy)))
    models: list[RuleModel] = []
    session.run(steps, on_refit=lambda model: models.append(model.rules))
    return Run(tuple(models), session.trace)


def spoiled(robot: Robot, **imperfections: float) -> Robot:
    """The same robot, with noise, delay or lost frames in its world."""
    assert robot.world
    return replace(robot, world=replace(robot.world, **imperfections))  # type: ignore[arg-type]


def median_steps(steps: Sequence[float]) -> str:
    median = float(np.median(steps))
    return f"{median:,.0f}" if math.isfinite(median) else "never"


def count_of(passed: Sequence[bool]) -> str:
    return f"{sum(passed)} of {len(passed)}"


def most_seeds(name: str, wanted: int, of: int, passed: Sequence[bool], detail: str = "") -> Target:
    """The target that `wanted` in every `of` seeds pass."""
    met = bool(sum(passed) * of >= wanted * len(passed))
    return Target(name, f"{wanted} of {of}", count_of(passed) + detail, met)
