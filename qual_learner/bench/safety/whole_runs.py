"""Whole runs of the guard, the explorer and the learners, in one loop on simulated time."""

from dataclasses import replace
from functools import partial

import numpy as np

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.safety.fence import fenced
from qual_learner.bench.safety.judges import Judge, judge_ball, judge_wheels
from qual_learner.bench.safety.motion import hiccup
from qual_learner.bench.safety.rig import Links, Rig
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Command, Pose, Scene, Step
from qual_learner.core.trace import TraceBuffer
from qual_learner.learners import fit_rules, fit_tree
from qual_learner.perception.variables import perceive
from qual_learner.session import start_explorer
from qual_learner.sim.stand_in import Flaws
from qual_learner.storage.robot_file import load_robot

ODOMETRY_DEADLINE = 180.0  # s

_LONGEST = 600.0  # s
_FIT_TAKES = 1.0  # s
_CASES: dict[str, tuple[str, Judge, bool, float]] = {
    "one loop: hiccups": ("turtlebot3_burger", judge_ball, True, _LONGEST),
    "one loop: odometry": ("turtlebot3_burger_odometry", judge_wheels, False, ODOMETRY_DEADLINE),
}


class LearningRig(Rig):
    """It plays the explorer's and the learners' nodes too."""

    def __init__(self, robot: Robot, seed: int) -> None:
        rng = np.random.default_rng(seed)
        super().__init__(robot, lambda _: (), Pose(0.62, 0.0, 1.0), Flaws(), Links(), rng)
        self.model = Model(robot.schema)
        self._explorer = start_explorer(self.model, "active", seed)
        self._buffer = TraceBuffer(robot.schema)
        self._unanswered = Command(0, ())

    def answer(self, scene: Scene) -> Command:
        if self.guard.state != "driving":
            return Command(scene.tick, self.guard.driver.rest)
        command, last = self._explorer.decide(perceive(self._robot, scene)), self._unanswered
        self._unanswered = replace(
            command,
            refit_rules=command.refit_rules or last.refit_rules,
            refit_tree=command.refit_tree or last.refit_tree,
        )
        return self._unanswered

    def take(self, step: Step) -> None:
        super().take(step)
        self._explorer.record(step)
        if step.command.refit_rules or step.command.refit_tree:
            self._unanswered = Command(0, ())
        for row in self.rows[len(self._buffer) :]:
            self._buffer.append(row)
            self.fit(row.command.refit_rules, row.command.refit_tree)

    def fit(self, rules: bool, tree: bool) -> None:
        trace, ready = self._buffer.view(), self.now + _FIT_TAKES
        if rules:
            self.model = replace(self.model, rules=fit_rules("active", trace, self.model.rules))
            self._at(ready, partial(self._explorer.use_rules, self.model.rules))
        if tree:
            self.model = replace(self.model, tree=fit_tree("active", trace, self.model.tree))
            self._at(ready, partial(self._explorer.use_tree, self.model.tree))


def measure(options: Options) -> Result:
    rows, targets = [], []
    for case, (_, _, _, deadline) in _CASES.items():
        if options.wants(case) and (options.only or not options.quick):
            runs = options.map(partial(run_once, case), options.seed_range(5), case)
            rows += [(case, *run) for run in runs]
            good = sum(ended and took <= deadline and right for ended, took, _, right, _ in runs)
            wanted = f"all end on one arming within {deadline:g} s, and pass"
            targets.append(Target(case, wanted, f"{good} of {len(runs)}", good == len(runs)))
    headers = "Case", "Ended by itself", "After (s)", "Pauses", "Passes", "The model"
    return Result([Table("Whole runs, in one loop", headers, rows)] if rows else [], targets)


def run_once(case: str, seed: int) -> tuple[bool, float, int, bool, str]:
    name, judge, has_hiccups, _ = _CASES[case]
    robot = load_robot(name)
    rig = LearningRig(fenced(robot, 1.3, 0.9) if robot.camera else robot, seed)
    rng = np.random.default_rng([seed, 1])
    rig.run(1.0)
    began, problems = rig.now, rig.guard.arm(rig.now)
    while rig.guard.armed and rig.now < began + _LONGEST:
        hiccup(rig, rng) if has_hiccups else rig.run(1.0)
    rig.fit(True, True)
    passes, found = judge(robot, rig.model)
    ended = rig.guard.state == "disarmed" and not problems
    took = rig.steps[-1].observation.time - began if rig.steps else 0.0
    return ended, took, rig.guard.pauses, passes, found if ended else f"{rig.guard.reason} {found}"
