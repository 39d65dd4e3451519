"""The time that it takes to bring the tree up to date, against a scikit-learn refit."""

from functools import partial

from threadpoolctl import threadpool_limits

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.peers import ball_tree
from qual_learner.bench.speed.timing import least_seconds
from qual_learner.learners import Learners
from qual_learner.ppade.learner import learn_tree
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

_ROWS, _QUICK_ROWS = 30_000, 8000
_NEW_ROWS = 100, 1000


def measure(options: Options) -> Result:
    rows, seed = _QUICK_ROWS if options.quick else _ROWS, options.first_seed
    robot = load_robot("ball_arena")
    session = Session(
        robot, build_world(robot, world_generator(seed)), "random10", seed, Learners()
    )
    session.run(rows)
    trace = session.trace
    with threadpool_limits(1):
        peer, anew, *updates = least_seconds(
            partial(ball_tree.fit, *ball_tree.examples(trace)),
            partial(learn_tree, trace),
            *(partial(learn_tree, trace, learn_tree(trace[:-new])) for new in _NEW_ROWS),
            repeats=1 if options.quick else 7,
        )
    timed = {f"update with {new:,} new rows": t for new, t in zip(_NEW_ROWS, updates, strict=True)}
    timed |= {"growing anew, with the envisionment": anew, "scikit-learn refit": peer}
    table = Table(
        f"The tree of ball_arena at {rows:,} rows, on one core",
        ("Job", "CPU ms", "Against scikit-learn"),
        [(job, 1000 * seconds, f"{seconds / peer:.2f} ×") for job, seconds in timed.items()],
        "The tree is grown anew when new rows surprise it, or the trace is half as long again.",
    )
    ratio = updates[0] / peer
    return Result(
        [table], [Target("tree update, against a refit", "≤ 0.1 ×", f"{ratio:.2f} ×", ratio <= 0.1)]
    )
