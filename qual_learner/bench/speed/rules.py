"""The rule learner's computing time: against scikit-learn, and as its input grows."""

import tracemalloc
from functools import partial

from threadpoolctl import threadpool_limits

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.peers.landmark_trees import fit_trees
from qual_learner.bench.speed.timing import least_seconds
from qual_learner.core.trace import Trace
from qual_learner.learners import Learners
from qual_learner.rules.learner import learn_rules
from qual_learner.session import Session
from qual_learner.sim.idle import IdleSensors
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

_ROWS, _QUICK_ROWS = 405_000, 20_000
_IDLE_SENSORS = 99  # with the baby's 11 variables, ten times as many


def measure(options: Options) -> Result:
    rows, seed = _QUICK_ROWS if options.quick else _ROWS, options.first_seed
    long, wide = _babble(rows, 0, seed), _babble(rows // 10, _IDLE_SENSORS, seed)
    short = long[: rows // 10]
    with threadpool_limits(1):
        ours, peer, tenth, widened = least_seconds(
            partial(learn_rules, long),
            partial(fit_trees, long),
            partial(learn_rules, short),
            partial(learn_rules, wide),
            repeats=1 if options.quick else 3,
        )
    table = Table(
        "Learning rules and landmarks from the baby's babbling, on one core",
        ("Learner", "Rows", "Variables", "CPU seconds"),
        [
            ("qual_learner", rows, 11, ours),
            ("seven 8-leaf scikit-learn trees", rows, 11, peer),
            ("qual_learner", len(short), 11, tenth),
            ("qual_learner", len(wide), 11 + _IDLE_SENSORS, widened),
        ],
    )
    ratios = [
        ("rules, against seven trees", ours / peer, 0.5),
        ("rules: time for ten times the rows", ours / tenth, 12),
        ("rules: memory for ten times the rows", _peak_bytes(long) / _peak_bytes(short), 12),
        ("rules: time for ten times the variables", widened / tenth, 30),
    ]
    targets = [Target(name, f"≤ {most} ×", f"{r:.2f} ×", r <= most) for name, r, most in ratios]
    return Result([table], targets)


def _babble(rows: int, idle_sensors: int, seed: int) -> Trace:
    robot, rng = load_robot("baby"), world_generator(seed)
    world = IdleSensors(build_world(robot, rng), idle_sensors, rng)
    session = Session(world.fitted_to(robot), world, "babble", seed, Learners())
    session.run(rows)
    return session.trace


def _peak_bytes(trace: Trace) -> int:
    tracemalloc.start()
    try:
        learn_rules(trace)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
