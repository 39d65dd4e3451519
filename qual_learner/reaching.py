"""Pursuing one goal in a simulated world, in one loop."""

from collections.abc import Callable
from dataclasses import replace

from qual_learner.control.goals import refuse_forbidden
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Step
from qual_learner.explore.explorer import GOALS
from qual_learner.learners import Learners
from qual_learner.plan.errand import USUAL_STEPS, Errand
from qual_learner.session import Session
from qual_learner.sim.world import World


def without_resets(robot: Robot) -> Robot:
    """The same robot, in a world where nothing is put back by hand."""
    if not (robot.world and robot.world.tray):
        return robot
    return replace(robot, world=replace(robot.world, tray=replace(robot.world.tray, resets=False)))


def reach(
    robot: Robot,
    world: World,
    model: Model,
    goal: str,
    most_steps: int = USUAL_STEPS,
    on_step: Callable[[Step, Errand], object] = lambda step, errand: None,
) -> Errand:
    """Drive, behind the guard and under the watcher's eye, until the errand has a verdict."""
    session = Session(robot, world, GOALS, learners=Learners(), model=model)
    errand = session.explorer.pursue(goal, most_steps)
    refuse_forbidden(robot, errand.goal.ranges)
    while not errand.verdict:
        session.run(len(session.trace) + 1, lambda step: on_step(step, errand))
    return errand
