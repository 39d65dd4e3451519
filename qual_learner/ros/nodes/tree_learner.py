"""Learns the qualitative tree and the envisionment from the steps."""

from operator import attrgetter

from qual_learner.learners import fit_tree
from qual_learner.ros import topics
from qual_learner.ros.fitting import LearnerNode
from qual_learner.ros.spinning import run_node


def main() -> int:
    return run_node(
        lambda: LearnerNode(
            "tree_learner", topics.TREE, fit_tree, attrgetter("tree"), attrgetter("refit_tree")
        )
    )
