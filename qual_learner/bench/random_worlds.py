"""Landmarks found in random worlds, beside scikit-learn trees of several sizes."""

from collections.abc import Sequence
from functools import partial

from qual_learner.bench.baby import range_targets
from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.learning import watch
from qual_learner.bench.peers.landmark_trees import tree_landmarks
from qual_learner.bench.truth.baby import TrueLandmark, missing, spurious
from qual_learner.core.rule_model import RuleModel
from qual_learner.sim.random_world import Axis, random_world

_STEPS = 10_000
_TOLERANCE = 0.02
_OURS = "active"
_PEER_LEAVES = (4, 8, 16, 32, 64)


def true_landmarks(axes: Sequence[Axis]) -> list[TrueLandmark]:
    """Each dead band's edges, each end stop and each interlock."""
    spans = {axis.sensor: axis.span for axis in axes}
    spans |= {axis.motor: axis.bounds[1] - axis.bounds[0] for axis in axes}
    places = [(axis.motor, edge) for axis in axes for edge in axis.dead_band]
    places += [(a.sensor, limit) for a in axes if not a.gives_speed for limit in a.limits]
    places += [(a.interlock.sensor, a.interlock.threshold) for a in axes if a.interlock]
    return [TrueLandmark(name, at, _TOLERANCE * spans[name], spans[name]) for name, at in places]


def run(options: Options) -> Result:
    worlds = options.map(partial(_compare, _STEPS), options.seed_range(50), "random worlds")
    true = sum(len(truth) for truth, _ in worlds)
    scores = {}
    for method in worlds[0][1]:
        found = true - sum(len(missing(models[method], truth)) for truth, models in worlds)
        false = sum(len(spurious(models[method], truth)) for truth, models in worlds)
        scores[method] = found / true, found / max(found + false, 1)
    recall, precision = scores[_OURS]
    peers = [score for method, score in scores.items() if method != _OURS]
    _, peer_precision = min(peers, key=lambda score: abs(score[0] - recall))
    ratio = precision / max(peer_precision, 1e-9)
    ranges = [
        true.judge_range(mark)
        for truth, models in worlds
        for true in truth
        if (mark := true.match(models[_OURS]))
    ]
    table = Table(
        f"{len(worlds)} random worlds with {true} true landmarks, after {_STEPS:,} steps",
        ("Method", "True landmarks found", "Reported ones that are true"),
        [(method, *(f"{share:.1%}" for share in score)) for method, score in scores.items()],
        "The trees are fitted to the active explorer's own trace.",
    )
    targets = [
        Target("random worlds: found", "≥ 95%", f"{recall:.1%}", recall >= 0.95),
        Target("random worlds: true", "≥ 90%", f"{precision:.1%}", precision >= 0.9),
        Target("random worlds: true, against the peer", "≥ 2 ×", f"{ratio:.1f} ×", ratio >= 2),
        *range_targets("random worlds", ranges, 0.02),
    ]
    return Result([table], targets)


def _compare(steps: int, seed: int) -> tuple[list[TrueLandmark], dict[str, RuleModel]]:
    robot, world, axes = random_world(seed)
    watched = watch(robot, seed, steps, world=world)
    peers = {
        f"scikit-learn, {leaves} leaves": tree_landmarks(watched.trace, leaves)
        for leaves in _PEER_LEAVES
    }
    return true_landmarks(axes), {_OURS: watched.models[-1]} | peers
