"""Learning under noise, delay and distraction; and not learning what isn't there."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TypeVar

import numpy as np

from qual_learner.bench import ball, random_worlds
from qual_learner.bench.baby import Outcome, judge, range_targets
from qual_learner.bench.framework import Curves, Options, Result, Table
from qual_learner.bench.learning import Run, count_of, median_steps, most_seeds, spoiled, watch
from qual_learner.bench.peers.landmark_trees import tree_landmarks
from qual_learner.bench.truth import baby as criteria
from qual_learner.core.robot import Robot
from qual_learner.sim.idle import IdleSensors
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

_STEPS, _QUICK_STEPS, _NULL_STEPS = 30_000, 10_000, 3_000
_RANGE = 4.0  # of the hand, in metres
_OURS = "active"
_PEERS_EVERY = 4  # seeds: the peers are slow, and far behind

Item = TypeVar("Item")


def run(options: Options) -> Result:
    cases = {
        "hard baby": _hard_baby,
        "noisy baby": _noisy_baby,
        "noisy ball_arena": ball.measure_noisy,
        "nothing": _nothing_to_learn,
        "random worlds": random_worlds.run,
    }
    return sum((case(options) for name, case in cases.items() if options.wants(name)), Result())


def _with_peers(robot: Robot, ours: Run, seed: int, world: IdleSensors | None) -> dict[str, Run]:
    """Give the paper's method and the trees as many steps of babbling, on some of the seeds."""
    if seed % _PEERS_EVERY:
        return {_OURS: ours}
    paper = watch(robot, seed, len(ours.trace), "paper", world)
    trees = Run((tree_landmarks(paper.trace),), paper.trace)
    return {_OURS: ours, "the paper's method": paper, "scikit-learn trees": trees}


def _by_method(seeds: Iterable[Mapping[str, Item]]) -> dict[str, list[Item]]:
    methods = defaultdict(list)
    for seed in seeds:
        for name, item in seed.items():
            methods[name].append(item)
    return methods


def _try_hard(steps: int, seed: int) -> dict[str, Outcome]:
    robot = spoiled(load_robot("baby"), position_noise=0.005 * _RANGE, delay=4)
    rng = world_generator(seed)
    world, fresh = (IdleSensors(build_world(robot, rng), 20, rng) for _ in range(2))
    robot = world.fitted_to(robot)
    runs = _with_peers(robot, watch(robot, seed, steps, world=world), seed, fresh)
    return {name: judge(robot, watched) for name, watched in runs.items()}


def _hard_baby(options: Options) -> Result:
    steps = _QUICK_STEPS if options.quick else _STEPS
    seeds = options.map(partial(_try_hard, steps), options.seed_range(20), "hard baby")
    rows = [
        (
            name,
            count_of([outcome.learned_at <= steps for outcome in outcomes]),
            float(np.median([outcome.curve[-1][1] for outcome in outcomes])),
            float(np.median([outcome.others for outcome in outcomes])),
        )
        for name, outcomes in _by_method(seeds).items()
    ]
    title = f"The baby with 0.5% noise, 4 steps of delay and 20 idle sensors, after {steps:,} steps"
    ours = [seed[_OURS] for seed in seeds]
    learned = [outcome.learned_at <= steps for outcome in ours]
    median = f", at a median of {median_steps([o.learned_at for o in ours])}"
    return Result(
        [Table(title, ("Method", "Learned", "True landmarks, of 12", "Others"), rows)],
        [
            most_seeds("hard baby: learned", 18, 20, learned, median),
            *range_targets("hard baby", [pair for o in ours for pair in o.ranges], 0.04),
        ],
        [Curves("hard baby", "true landmarks found, of 12", {_OURS: [o.curve for o in ours]})],
    )


def _try_noisy(steps: int, seed: int) -> tuple[dict[str, float], Outcome]:
    robot = spoiled(load_robot("baby"), position_noise=0.02 * _RANGE)
    truth = criteria.true_landmarks(robot)[:8]
    runs = _with_peers(robot, watch(robot, seed, steps), seed, None)
    times = {
        name: watched.steps_until(lambda model: not criteria.missing(model, truth))
        for name, watched in runs.items()
    }
    return times, judge(robot, runs[_OURS])


def _noisy_baby(options: Options) -> Result:
    steps = _QUICK_STEPS if options.quick else _STEPS
    seeds = options.map(partial(_try_noisy, steps), options.seed_range(20), "noisy baby")
    methods = _by_method(times for times, _ in seeds)
    found = {name: [time <= steps for time in times] for name, times in methods.items()}
    median = f", at a median of {median_steps(methods[_OURS])}"
    table = Table(
        f"The baby with 2% noise, after {steps:,} steps",
        ("Method", "8 forces and walls within 2%"),
        [(name, count_of(passed)) for name, passed in found.items()],
    )
    targets = [
        most_seeds("noisy baby: forces and walls", 18, 20, found[_OURS], median),
        *range_targets("noisy baby", [pair for _, o in seeds for pair in o.ranges], 0.04),
    ]
    return Result([table], targets)


def _claims_nothing(seed: int) -> bool:
    """Disconnect the baby's motors, and add sensors that are noise and random walks."""
    robot = spoiled(load_robot("baby"), position_noise=0.005 * _RANGE * (seed % 2))
    rng = world_generator(seed)
    world = IdleSensors(build_world(robot, rng), 9, rng, connected=False)
    models = watch(world.fitted_to(robot), seed, _NULL_STEPS, world=world).models
    return not any(
        model.rules or any(landmark.is_learned for landmark in model.landmarks) for model in models
    )


def _nothing_to_learn(options: Options) -> Result:
    silent = options.map(_claims_nothing, options.seed_range(100), "nothing")
    name = "nothing to learn: no rule or landmark at any refit"
    return Result(targets=[most_seeds(name, 100, 100, silent)])
