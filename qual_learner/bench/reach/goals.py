"""Reaching goals with models from 10,000 steps of goal-free exploration."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.learning import count_of, spoiled, watch
from qual_learner.bench.reach import tasks
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.learners import Learners, fit_tree
from qual_learner.perception.variables import perceive
from qual_learner.plan.goal import Goal
from qual_learner.reaching import reach, without_resets
from qual_learner.session import Session
from qual_learner.sim.floor import FloorWorld
from qual_learner.sim.imperfect import ImperfectWorld
from qual_learner.sim.random_world import RandomWorld, random_world
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

_EXPLORING = 10_000
_TRAY_STEPS = 300
_FLOOR_STEPS = 2000
_GOALS = 40  # for each model of the baby or the ball, of which there are five
_AXES_GOALS = 10  # for each of twenty random worlds


class Attempt(NamedTuple):
    """Success is judged from the world's truth."""

    success: bool
    steps: int
    ideal_steps: int = 0
    verdict: str = ""


def measure(options: Options) -> Result:
    result, rows = Result(), {}
    seeds, goals = options.seed_range(5), 8 if options.quick else _GOALS
    if options.wants("hand") or options.wants("push"):
        by_seed = options.map(partial(_baby_attempts, goals=goals), seeds, "baby")
        hand, push, impossible = ([a for each in by_seed for a in each[i]] for i in range(3))
        rows["hand into a region"] = hand, 0.99, 1.3
        rows["push the block past a line"] = push, 0.9, 2.0
        refused = [a.steps == 0 and "landmark" in a.verdict for a in impossible]
        wanted = "all refused at once, naming a landmark"
        result += Result(
            targets=[Target("pushes the walls forbid", wanted, count_of(refused), all(refused))]
        )
    if options.wants("ball"):
        by_model = options.map(partial(_ball_attempts, goals=goals), seeds, "ball")
        rows["face the ball within 0.3 m"] = [a for each in by_model for a in each], 0.95, 1.5
    if options.wants("random"):
        by_world = options.map(_axes_attempts, options.seed_range(20), "random worlds")
        rows["random worlds"] = [a for each, _ in by_world for a in each], 0.95, math.inf
        if locked := [a for _, each in by_world for a in each]:
            rows["of those, behind an interlock"] = locked, 0.95, math.inf
    return _report(rows) + result if rows else result


def _report(rows: dict[str, tuple[list[Attempt], float, float]]) -> Result:
    lines, targets = [], []
    for name, (attempts, share, most_ratio) in rows.items():
        won = [attempt for attempt in attempts if attempt.success]
        tally = count_of([attempt.success for attempt in attempts])
        steps, ideal = sum(a.steps for a in won), sum(a.ideal_steps for a in won)
        means = (steps / max(len(won), 1), ideal / len(won) if ideal else None)
        lines.append((name, tally, *means))
        targets.append(Target(name, f"≥ {share:.0%}", tally, len(won) >= share * len(attempts)))
        if math.isfinite(most_ratio):
            ratio = steps / ideal if ideal else math.inf
            wanted = f"≤ {most_ratio} × true physics"
            targets.append(Target(f"{name}: steps", wanted, f"{ratio:.2f} ×", ratio <= most_ratio))
    headers = ("Task", "Reached", "Mean steps", "With the true physics")
    return Result([Table("Reaching goals", headers, lines)], targets)


def _exact_text(goal: Goal) -> str:
    bounds = (
        (name, sign, end)
        for name, ends in goal.ranges.items()
        for sign, end in zip("><", ends, strict=True)
    )
    return " and ".join(f"{name}{sign}{end}" for name, sign, end in bounds if math.isfinite(end))


def _pushes(robot: Robot, seed: int, goals: int, possible: bool = True) -> list[tasks.TrayTask]:
    rng = np.random.default_rng([seed, possible])
    return [tasks.push_task(robot, rng, tasks.WAYS[i % 4], possible) for i in range(goals)]


def _baby_attempts(seed: int, goals: int) -> list[list[Attempt]]:
    robot = load_robot("baby")
    model = Model(robot.schema, watch(robot, seed, _EXPLORING).models[-1])
    robot, rng = without_resets(robot), np.random.default_rng(seed)

    def attempt(task: tasks.TrayTask, possible: bool = True) -> Attempt:
        world = task.world(robot)
        errand = reach(robot, world, model, _exact_text(task.goal), _TRAY_STEPS)
        ideal = tasks.ideal_tray_steps(robot, task, _TRAY_STEPS) if possible else 0
        success = errand.reached and task.is_done(robot, world)
        return Attempt(success, errand.steps, ideal, errand.verdict)

    return [
        [attempt(tasks.hand_task(robot, rng)) for _ in range(goals)],
        [attempt(task) for task in _pushes(robot, seed, goals)],
        [attempt(task, possible=False) for task in _pushes(robot, seed, goals, possible=False)],
    ]


def _ball_attempts(seed: int, goals: int) -> list[Attempt]:
    robot = spoiled(load_robot("ball_arena"), position_noise=0.005, heading_noise=math.radians(1.2))
    assert robot.guard and robot.world and robot.world.floor
    settings, floor = robot.world, robot.world.floor
    robot = replace(robot, guard=replace(robot.guard, clearance=0.15))
    learners = Learners(tree=partial(fit_tree, "active"))
    session = Session(robot, build_world(robot, world_generator(seed)), "active", seed, learners)
    model = session.run(_EXPLORING)

    def attempt(number: int) -> Attempt:
        world, twin = (
            FloorWorld(robot, floor, np.random.default_rng([seed, number])) for _ in "ab"
        )
        seen = ImperfectWorld(world, settings, np.random.default_rng([number, seed]))
        errand = reach(robot, seen, model, _exact_text(tasks.FACING), _FLOOR_STEPS)
        truth = perceive(robot, world.observe()).sensors
        success = errand.reached and tasks.FACING.holds(robot.schema, truth)
        ideal = tasks.ideal_floor_steps(robot, twin, _FLOOR_STEPS)
        return Attempt(success, errand.steps, ideal, errand.verdict)

    return [attempt(number) for number in range(1, goals + 1)]


def _axes_attempts(seed: int) -> tuple[list[Attempt], list[Attempt]]:
    """Give all the attempts, and those of them whose goal is behind an interlock."""
    robot, world, axes = random_world(seed)
    model = Model(robot.schema, watch(robot, seed, _EXPLORING, world=world).models[-1])
    rng, attempts, locked = np.random.default_rng(seed), [], []
    for _ in range(_AXES_GOALS):
        world, goal = RandomWorld(axes, rng), tasks.axes_goal(axes, rng)
        world.values.update({a.sensor: rng.uniform(*a.limits) for a in axes if not a.gives_speed})
        truths: list[list[float]] = []

        def note_truth(*_: object, world: RandomWorld = world, truths: list = truths) -> None:
            truths.append([world.values[name] for name in robot.variables])

        note_truth()
        errand = reach(robot, world, model, _exact_text(goal), on_step=note_truth)
        success = errand.reached and goal.holds(robot.schema, truths[-2])  # at the last reading
        attempts.append(Attempt(success, errand.steps, verdict=errand.verdict))
        if any(axis.interlock for axis in axes if axis.sensor in goal.ranges):
            locked.append(attempts[-1])
    return attempts, locked
