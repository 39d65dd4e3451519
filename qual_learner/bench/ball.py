"""Steps needed to learn the robot and the ball, beside the paper's strategy and blind ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qual_learner.bench.framework import Curves, Options, Result, Table, Target
from qual_learner.bench.learning import (
    count_of,
    median_steps,
    most_seeds,
    spoiled,
    stays_passed_from,
)
from qual_learner.bench.peers.ball_tree import score_peer
from qual_learner.bench.truth.ball import Score, score
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.learners import Learners, fit_tree
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

_STEPS = 4000
_PAPER_STEPS = 30_000
# Of the four blind strategies, these learn soonest.
_BEST_BLIND, _BEST_BLIND_IN_NOISE = "biased", "random10"
_PEER = "random, with a scikit-learn tree"
# Table 1 of the paper: each strategy's number of runs, and what it reports.
_TABLE_1 = {
    "paper": (9, "9 of 9; mean 3,582"),
    "random": (3, "0 of 3"),
    "random10": (3, "0 of 3"),
    "random100": (3, "2 of 3, nearly"),
    "biased": (3, ""),
}

Curve = list[tuple[int, Score]]


@dataclass(frozen=True)
class Run:
    """One seed's scores at each refit.

    Attributes:
        stop: The step at which the explorer had nothing more to learn, and its score then.
        peer: The scores of the scikit-learn tree, on the same rows.
    """

    curve: Curve
    stop: tuple[int, Score] | None
    peer: Curve


def noisy_arena() -> Robot:
    """`ball_arena` with 5 mm and 1.2° of noise, 3 steps of latency and 5% of frames lost."""
    noise = {"position_noise": 0.005, "heading_noise": math.radians(1.2)}
    return spoiled(load_robot("ball_arena"), **noise, delay=3, lost_frames=0.05)


def watch(robot: Robot, strategy: str, steps: int, seed: int, with_peer: bool = False) -> Run:
    """Run as `qual_learner run` does, but with the tree learner alone."""
    world = build_world(robot, world_generator(seed))
    session = Session(robot, world, strategy, seed, Learners(tree=partial(fit_tree, strategy)))
    curve: Curve = []

    def note(model: Model) -> None:
        curve.append((model.tree.steps, score(robot, model.tree)))

    stop = None
    if strategy == "active":
        session.run(on_refit=note)
        stop = curve[-1]
    session.run(steps, on_refit=note)
    curve = [point for point in curve if point[0] <= steps]
    peer = [(rows, score_peer(robot, session.trace[:rows])) for rows, _ in curve if with_peer]
    return Run(curve, stop, peer)


def steps_to_learn(curve: Curve, noisy: bool = False) -> float:
    return stays_passed_from([(step, score.passes(noisy)) for step, score in curve])


def run(options: Options) -> Result:
    result = Result()
    if options.wants("arena"):
        others = _BEST_BLIND, "paper", "random"
        result += _compare(options, "ball_arena", load_robot("ball_arena"), others, 700)
    if options.quick:
        return result
    if options.wants("plane"):
        result += _compare(options, "ball", load_robot("ball"), (_BEST_BLIND,), 1500)
    if options.wants("noisy"):
        result += measure_noisy(options)
    if options.wants("table"):
        result += _table_1(options)
    return result


def measure_noisy(options: Options) -> Result:
    others = _BEST_BLIND_IN_NOISE, "random"
    return _compare(options, "noisy ball_arena", noisy_arena(), others, None)


def _compare(
    options: Options, name: str, robot: Robot, others: Sequence[str], median: int | None
) -> Result:
    """Run the active strategy and `others`. With no `median`, the criterion is the noisy one."""
    noisy, seeds = median is None, options.seed_range(20)
    active = options.map(partial(watch, robot, "active", _STEPS), seeds, name)
    curves = {"active": [one.curve for one in active]}
    for strategy in others:
        watcher = partial(watch, robot, strategy, _STEPS, with_peer=strategy == "random")
        runs = options.map(watcher, seeds, f"{name}, {strategy}")
        curves[strategy] = [one.curve for one in runs]
        if runs[0].peer:
            curves[_PEER] = [one.peer for one in runs]

    steps = {key: [steps_to_learn(curve, noisy) for curve in runs] for key, runs in curves.items()}
    rows = [
        (key, count_of(np.isfinite(steps[key]).tolist()), median_steps(steps[key]), _accuracy(runs))
        for key, runs in curves.items()
    ]
    stops = [one.stop for one in active if one.stop]
    stopped_at = median_steps([step for step, _ in stops])
    note = f"Left to itself, active stops after a median of {stopped_at} steps."
    headers = "Strategy", f"Learned by {_STEPS:,}", "Median steps", "Last accuracy"

    targets = []
    if median:
        measured = median_steps(steps["active"])
        met = bool(np.median(steps["active"]) <= median)
        targets.append(Target(f"{name}: steps", f"median ≤ {median:,}", measured, met))
    in_time = [math.isfinite(one) for one in steps["active"]]
    at_stop = [last.passes(noisy) for _, last in stops]
    targets.append(most_seeds(f"{name}: learned by {_STEPS:,}", 19, 20, in_time))
    targets.append(most_seeds(f"{name}: learned when it stops", 19, 20, at_stop))
    return Result([Table(name, headers, rows, note)], targets, [_panel(name, curves)])


def _table_1(options: Options) -> Result:
    robot, curves, rows = load_robot("ball"), {}, []
    for strategy, (count, reported) in _TABLE_1.items():
        watcher = partial(watch, robot, strategy, _PAPER_STEPS)
        runs = [one.curve for one in options.map(watcher, options.seed_range(count), strategy)]
        steps = [steps_to_learn(curve) for curve in runs]
        rough = [
            min((n for n, s in curve if s.accuracy >= 0.9), default=math.inf) for curve in runs
        ]
        learned = count_of(np.isfinite(steps).tolist())
        rows.append((strategy, learned, median_steps(steps), median_steps(rough), reported))
        curves[strategy] = runs
    title = f"ball, for {_PAPER_STEPS:,} steps, as in the paper's Table 1"
    headers = "Strategy", "Learned", "Median steps", "To 90% accuracy", "In the paper"
    return Result([Table(title, headers, rows)], curves=[_panel(title, curves)])


def _accuracy(curves: list[Curve]) -> str:
    return f"{np.median([curve[-1][1].accuracy for curve in curves]):.1%}"


def _panel(title: str, curves: dict[str, list[Curve]]) -> Curves:
    runs = {
        key: [[(step, score.accuracy) for step, score in curve] for curve in seeds]
        for key, seeds in curves.items()
    }
    return Curves(title, "accuracy", runs)
