"""Learns landmarks and rules from the steps."""

from operator import attrgetter

from qual_learner.learners import fit_rules
from qual_learner.ros import topics
from qual_learner.ros.fitting import LearnerNode
from qual_learner.ros.spinning import run_node


def main() -> int:
    return run_node(
        lambda: LearnerNode(
            "rule_learner", topics.RULES, fit_rules, attrgetter("rules"), attrgetter("refit_rules")
        )
    )
