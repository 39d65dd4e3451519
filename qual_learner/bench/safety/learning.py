"""What the hardware graph learns of the stand-in on one arming, over a link with hiccups."""

import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.safety import LESSONS
from qual_learner.bench.safety.judges import Judge, judge_ball, judge_wheels
from qual_learner.core.model import Model
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros import topics
from qual_learner.ros.rigs.rehearsal import rehearsal
from qual_learner.storage.robot_file import load_robot

LONGEST = 300.0  # s


@dataclass(frozen=True)
class Lesson:
    """Times are in seconds from the first arming.

    Attributes:
        learned_at: When the model passed, never to fail again; None if it did not.
        pauses: How often stale data stopped the robot.
        ending: What the guard said last.
    """

    learned_at: float | None
    ran_for: float
    steps: int
    pauses: str
    ending: str
    found: str


def measure(options: Options) -> Result:
    rows, targets = [], []
    robots = "turtlebot3_burger", "create3", "turtlebot3_burger_odometry"
    judges = judge_ball, judge_ball, judge_wheels
    for case, robot, judge in zip(LESSONS, robots, judges, strict=True):
        for seed in options.seed_range(1) if options.wants(case) else ():
            with tempfile.TemporaryDirectory() as folder:
                lesson = learn(robot, judge, seed, Path(folder), 10.0 if options.quick else LONGEST)
            at = lesson.learned_at
            rows.append((robot, *astuple(lesson)))
            measured = "not learned" if at is None else f"{at:.0f} s"
            targets.append(Target(case, f"≤ {LONGEST:g} s", measured, at is not None))
    headers = "Robot", "Learned at (s)", "Ran for (s)", "Steps", "Pauses", "Ending", "The model"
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
        with operator.launching(RunSettings(robot, seed=seed, out=f"{folder}/run")):
            operator.set_stand_in("fault", "hiccups")
            operator.until(lambda: operator.message("preflight").startswith(("ready", "Clock")))
            while operator.state == "disarmed":  # a refusal is no arming
                operator.try_arming()
            began = time.monotonic()
            while operator.state in ("nudging", "driving") and time.monotonic() < began + longest:
                operator.wait(0.25)
            ran_for, guard = time.monotonic() - began, dict(operator.status["guard"])
            if guard["state"] == "disarmed":
                operator.until(lambda: operator.ended, longest)
            last = len(models)

    learned_at, found, described = None, "none", load_robot(shipped)
    for when, one in models[:last]:
        passes, found = judge(described, one)
        learned_at = (learned_at or when - began) if passes else None
    steps = models[last - 1][1].tree.steps if last else 0
    return Lesson(learned_at, ran_for, steps, guard["pauses"], guard["message"], found)
