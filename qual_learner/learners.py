"""Both learners, with the settings that go with a strategy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from qual_learner.core.rule_model import RuleModel
from qual_learner.core.trace import Trace
from qual_learner.core.tree_model import TreeModel


def fit_rules(strategy: str, trace: Trace, previous: RuleModel) -> RuleModel:
    """A learner is imported on first use, so that each node pays only for its own."""
    from qual_learner.rules.learner import learn_rules
    from qual_learner.rules.paper.learner import learn_paper_rules

    learn = learn_paper_rules if strategy == "paper" else learn_rules
    return learn(trace, previous if previous.steps else None)


def fit_tree(strategy: str, trace: Trace, previous: TreeModel) -> TreeModel:
    from qual_learner.ppade.learner import learn_tree
    from qual_learner.ppade.settings import BEST, PAPER

    return learn_tree(
        trace, previous if previous.steps else None, PAPER if strategy == "paper" else BEST
    )


@dataclass(frozen=True)
class Learners:
    """Functions of the trace and the previous model. One that is None is not run."""

    rules: Callable[[Trace, RuleModel], RuleModel] | None = None
    tree: Callable[[Trace, TreeModel], TreeModel] | None = None

    @staticmethod
    def of(strategy: str) -> "Learners":
        return Learners(partial(fit_rules, strategy), partial(fit_tree, strategy))
