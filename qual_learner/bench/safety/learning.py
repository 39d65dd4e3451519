"""What the hardware graph learns of the stand-in in five minutes of real time."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.safety import LESSONS
from qual_learner.bench.truth.ball import score
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros import topics
from qual_learner.ros.rigs.rehearsal import rehearsal
from qual_learner.sim.stand_in import Flaws
from qual_learner.storage.robot_file import load_robot

LONGEST = 300.0  # s
# The base cuts speeds to steps of 0.3 rad/s at the wheel, which smears its dead band by as much.
DEAD_BAND_WITHIN = 0.2  # rad/s

Judge = Callable[[Robot, Model], tuple[bool, str]]


@dataclass(frozen=True)
class Lesson:
    """Times are in seconds from the first arming.

    Attributes:
        learned_at: When the model passed, never to fail again; None if it did not.
        rearmed: How often a stall of the machine faulted the guard.
    """

    learned_at: float | None
    ran_for: float
    steps: int
    rearmed: int
    found: str


def measure(options: Options) -> Result:
    rows, targets = [], []
    robots = "turtlebot3_burger", "create3", "turtlebot3_burger_odometry"
    judges = judge_ball, judge_ball, judge_dead_bands
    for case, robot, judge in zip(LESSONS, robots, judges, strict=True):
        for seed in options.seed_range(1) if options.wants(case) else ():
            with tempfile.TemporaryDirectory() as folder:
                lesson = learn(robot, judge, seed, Path(folder), 10.0 if options.quick else LONGEST)
            at = lesson.learned_at
            rows.append((robot, at, lesson.ran_for, lesson.steps, lesson.rearmed, lesson.found))
            measured = "not learned" if at is None else f"{at:.0f} s"
            targets.append(Target(case, f"≤ {LONGEST:g} s", measured, at is not None))
    headers = "Robot", "Learned at (s)", "Ran for (s)", "Steps", "Armed again", "The last model"
    return Result([Table("Learning on the stand-in", headers, rows)] if rows else [], targets)


def learn(shipped: str, judge: Judge, seed: int, folder: Path, longest: float) -> Lesson:
    """Run until the explorer has finished, or the time is up."""
    models: list[tuple[float, Model]] = []

    def take(message: object) -> None:
        models.append((time.monotonic(), topics.MODEL.from_message(message)))

    with rehearsal(folder) as operator:
        robot = operator.calibrate(shipped, seed=seed)
        model = topics.MODEL
        operator.node.create_subscription(model.message_type, model.name, take, model.qos())
        with operator.running(operator.graph(RunSettings(robot, seed=seed, out=f"{folder}/run"))):
            operator.arm()
            began = next(command.time for command in operator.commands() if command.moves)
            rearmed = 0
            while not operator.ended and time.monotonic() < began + longest:
                operator.wait(0.25)
                if operator.state == "fault" and "stale" in operator.message("guard"):
                    rearmed += operator.call("arm").success
                    operator.wait(0.5)
            ran_for, last = time.monotonic() - began, len(models)

    learned_at, found, described = None, "none", load_robot(shipped)
    for when, one in models[:last]:
        passes, found = judge(described, one)
        learned_at = (learned_at or when - began) if passes else None
    steps = models[last - 1][1].tree.steps if last else 0
    return Lesson(learned_at, ran_for, steps, rearmed, found)


def judge_ball(robot: Robot, model: Model) -> tuple[bool, str]:
    result = score(robot, model.tree)
    found = f"{result.accuracy:.1%} right; worst cell {result.worst_cell:.0%}"
    return result.passes(noisy=True), found


def judge_dead_bands(robot: Robot, model: Model) -> tuple[bool, str]:
    """Each motor must have one landmark at each edge of its dead band, and no other."""
    edges, passes, words = (-Flaws().dead_band, Flaws().dead_band), True, []
    for motor in robot.motors:
        own = [mark for mark in model.rules.landmarks if mark.variable == motor]
        values = [mark.value for mark in own if mark.is_learned]
        passes &= len(values) == 2 and all(
            abs(value - edge) <= DEAD_BAND_WITHIN for value, edge in zip(values, edges, strict=True)
        )
        words.append(f"{motor}: {', '.join(f'{value:.2f}' for value in values) or 'none'}")
    return passes, f"{'; '.join(words)} (truth ±{edges[1]})"
