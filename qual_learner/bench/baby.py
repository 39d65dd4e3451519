"""The robot baby: steps needed to learn it, beside babbling, the paper and scikit-learn."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from qual_learner.bench.framework import Curves, Options, Result, Table, Target
from qual_learner.bench.learning import (
    Run,
    count_of,
    median_steps,
    most_seeds,
    stays_passed_from,
    watch,
)
from qual_learner.bench.peers.landmark_trees import tree_landmarks
from qual_learner.bench.truth import baby as criteria
from qual_learner.core.robot import Robot
from qual_learner.core.rule_model import RuleModel
from qual_learner.learners import Learners
from qual_learner.rules.paper.learner import learn_paper_rules
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

_STEPS, _QUICK_STEPS, _PAPER_STEPS = 20_000, 6_000, 405_000
_PAPER_WATCHED = 150_000  # every fit up to the paper's full length would cost several times as much
_ACTIVE, _BABBLING, _PEER = "active", "babbling, our learner", "babbling, scikit-learn trees"
_PAPER = "the paper's method"


@dataclass(frozen=True)
class Outcome:
    """One run, judged.

    Attributes:
        ranges: For each true landmark that was found: whether its range holds the truth,
            and its width as a share of the variable's span.
    """

    learned_at: float
    landmarks_at: float
    others: int
    ordered: bool
    ranges: tuple[tuple[bool, float], ...]
    curve: list[tuple[float, float]]


def run(options: Options) -> Result:
    robot, result = load_robot("baby"), Result()
    if options.wants("steps"):
        result += _steps_to_learn(robot, options)
    if options.wants("stopping"):
        result += _stopping(robot, options)
    if options.wants("criteria") and not options.quick:
        result += _like_with_like(robot, options)
    if options.wants("paper") and not options.quick:
        result += _paper(robot, options)
    return result


def judge(robot: Robot, watched: Run) -> Outcome:
    truth, last = criteria.true_landmarks(robot), watched.models[-1]
    sharp = [(true, true.match(last)) for true in truth if true.variable != "e"]
    return Outcome(
        learned_at=watched.steps_until(lambda model: not criteria.shortfalls(model, robot)),
        landmarks_at=watched.steps_until(lambda model: not criteria.missing(model, truth[:12])),
        others=len(criteria.spurious(last, truth)),
        ordered=criteria.in_causal_order(last),
        ranges=tuple(true.judge_range(mark) for true, mark in sharp if mark),
        curve=watched.curve(lambda model: 12 - len(criteria.missing(model, truth[:12]))),
    )


def range_targets(name: str, ranges: Sequence[tuple[bool, float]], widest: float) -> list[Target]:
    """Ranges are honest if they hold the truth, and useful if they are narrow."""
    holds, widths = np.array(ranges or [(False, np.inf)]).T
    share, width = float(holds.mean()), float(np.median(widths))
    return [
        Target(f"{name}: ranges that hold the truth", "≥ 90%", f"{share:.1%}", share >= 0.9),
        Target(f"{name}: median width", f"≤ {widest:.0%} of span", f"{width:.2%}", width <= widest),
    ]


def _compare(robot: Robot, steps: int, seed: int) -> dict[str, Outcome]:
    babbled = watch(robot, seed, steps, "babble")
    peer = tuple(tree_landmarks(babbled.trace[: model.steps]) for model in babbled.models)
    return {
        _ACTIVE: judge(robot, watch(robot, seed, steps)),
        _BABBLING: judge(robot, babbled),
        _PEER: judge(robot, Run(peer, babbled.trace)),
    }


def _steps_to_learn(robot: Robot, options: Options) -> Result:
    steps = _QUICK_STEPS if options.quick else _STEPS
    seeds = options.map(partial(_compare, robot, steps), options.seed_range(20), "baby")
    methods = {name: [seed[name] for seed in seeds] for name in seeds[0]}
    rows = [
        (
            name,
            count_of([outcome.learned_at <= steps for outcome in outcomes]),
            median_steps([outcome.learned_at for outcome in outcomes]),
            median_steps([outcome.landmarks_at for outcome in outcomes]),
            float(np.median([outcome.others for outcome in outcomes])),
        )
        for name, outcomes in methods.items()
    ]
    headers = "Method", "Learned", "Median steps", "To the 12 landmarks", "Other landmarks"
    ours = methods[_ACTIVE]
    times, ordered = [outcome.learned_at for outcome in ours], [o.ordered for o in ours]
    learned = [time <= steps for time in times]
    targets = [
        Target(
            "baby: median steps", "≤ 5,000", median_steps(times), statistics.median(times) <= 5_000
        ),
        most_seeds("baby: learned", 19, 20, learned),
        most_seeds("baby: strata in causal order", 19, 20, ordered),
        *range_targets("baby", [pair for outcome in ours for pair in outcome.ranges], 0.02),
    ]
    curves = {name: [outcome.curve for outcome in outcomes] for name, outcomes in methods.items()}
    return Result(
        [Table(f"The baby, within {steps:,} steps", headers, rows)],
        targets,
        [Curves("baby", "true landmarks found, of 12", curves)],
    )


def _refits(robot: Robot, seed: int) -> dict[str, tuple[RuleModel, ...]]:
    return {
        _ACTIVE: watch(robot, seed, _STEPS).models,
        _BABBLING: watch(robot, seed, _STEPS, "babble").models,
        _PAPER: watch(robot, seed, _PAPER_WATCHED, "paper").models,
    }


def _like_with_like(robot: Robot, options: Options) -> Result:
    """Judge every method by every criterion, since each was made to meet its own."""
    seeds = options.map(partial(_refits, robot), options.seed_range(5), "criteria")
    methods = {name: [seed[name] for seed in seeds] for name in seeds[0]}
    rough = criteria.true_landmarks(robot, 0.1)[:12]
    judges: dict[str, Callable[[RuleModel], list[str]]] = {
        "12 landmarks within 10%": partial(criteria.missing, truth=rough),
        "the paper's tables": partial(criteria.paper_shortfalls, robot=robot),
        "learned": partial(criteria.shortfalls, robot=robot),
    }
    rows = []
    for (criterion, shortfalls), (name, runs) in product(judges.items(), methods.items()):
        verdicts = [[(model.steps, not shortfalls(model)) for model in run] for run in runs]
        first = [min((n for n, passed in run if passed), default=math.inf) for run in verdicts]
        lasting = [stays_passed_from(run) for run in verdicts]
        each = "; ".join(median_steps([steps]) for steps in first)
        rows.append((criterion, name, median_steps(first), each, median_steps(lasting)))
    headers = "Criterion", "Method", "First met (median)", "By seed", "Holds from (median)"
    note = f"The paper's method runs for {_PAPER_WATCHED:,} steps, and the others for {_STEPS:,}."
    return Result([Table("Steps to each criterion, on the same seeds", headers, rows, note)])


def _model_at_stop(robot: Robot, seed: int) -> RuleModel:
    return watch(robot, seed, None).models[-1]


def _paper_model(robot: Robot, seed: int) -> RuleModel:
    """Babbling is blind, and a fit carries only dates from the last, so one fit will do."""
    session = Session(robot, build_world(robot, world_generator(seed)), "paper", seed, Learners())
    session.run(_PAPER_STEPS)
    return learn_paper_rules(session.trace)


def _stopping(robot: Robot, options: Options) -> Result:
    models = options.map(partial(_model_at_stop, robot), options.seed_range(20), "stop")
    learned = [not criteria.shortfalls(model, robot) for model in models]
    median = f", at a median of {median_steps([model.steps for model in models])}"
    return Result(targets=[most_seeds("baby: learned when it stops", 19, 20, learned, median)])


def _paper(robot: Robot, options: Options) -> Result:
    seeds = options.seed_range(5)
    models = options.map(partial(_paper_model, robot), seeds, "paper")
    truth = criteria.true_landmarks(robot, 0.1)[:12]
    shortfalls = [criteria.paper_shortfalls(model, robot) for model in models]
    rows = [
        (
            str(seed),
            12 - len(criteria.missing(model, truth)),
            len(criteria.spurious(model, truth)),
            len(model.rules),
            ", ".join(failed) or "none",
        )
        for seed, model, failed in zip(seeds, models, shortfalls, strict=True)
    ]
    headers = "Seed", "Landmarks within 10%, of 12", "Others", "Rules", "Shortfalls"
    passed = [not failed for failed in shortfalls]
    return Result(
        [Table(f"The paper's method, after {_PAPER_STEPS:,} steps", headers, rows)],
        [most_seeds("baby: the paper's tables", 4, 5, passed)],
    )
