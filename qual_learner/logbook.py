"""The account of a run: the model so far, with its learning curve."""

from array import array
from bisect import bisect_right
from dataclasses import replace

from qual_learner.core.model import Model, Outdated, Progress
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Step
from qual_learner.core.tree_model import TreeModel
from qual_learner.ppade.reconciling import reconciled


class Logbook:
    """Gathers the learners' results into one model, whatever the order in which they arrive."""

    def __init__(self, model: Model) -> None:
        self._start = model
        self._rules, self._tree = model.rules, model.tree
        self._learned: Model | None = model
        self._rule_sizes: dict[int, tuple[int, int]] = {}
        self._leaves: dict[int, int] = {}
        self._surprised_rows = array("q")
        self._outdated = model.outdated

    def record(self, step: Step, rows: int) -> None:
        if step.command.surprised:
            self._surprised_rows.append(rows)
        if step.command.outdated:
            self._outdated += (Outdated(step.command.outdated, rows - 1),)

    def use_rules(self, rules: RuleModel) -> None:
        self._rules, self._learned = rules, None
        self._rule_sizes[rules.steps] = _sizes(rules)

    def use_tree(self, tree: TreeModel) -> None:
        self._tree, self._learned = tree, None
        self._leaves[tree.steps] = _leaves(tree)

    def is_fitted_to(self, rows: int) -> bool:
        """Whether both learners have reported on this many rows."""
        return rows in self._rule_sizes and rows in self._leaves

    @property
    def model(self) -> Model:
        if self._learned is None:
            self._learned = reconciled(replace(self._start, rules=self._rules, tree=self._tree))
        rules, tree, curve = self._learned.rules, self._learned.tree, self._curve()
        if curve and (self._rule_sizes or self._leaves):  # it ends with what was kept
            last = Progress(curve[-1].step, *_sizes(rules), _leaves(tree), curve[-1].surprise)
            curve = (*curve[:-1], last)
        return replace(self._learned, curve=curve, outdated=self._outdated)

    def _curve(self) -> tuple[Progress, ...]:
        curve = list(self._start.curve)
        last = curve[-1] if curve else Progress(0, 0, 0, 0, 0.0)
        for step in sorted(self._rule_sizes.keys() | self._leaves.keys()):
            if step <= last.step:
                continue
            surprises = bisect_right(self._surprised_rows, step)
            surprises -= bisect_right(self._surprised_rows, last.step)
            landmarks, rules = self._rule_sizes.get(step, (last.landmarks, last.rules))
            leaves = self._leaves.get(step, last.leaves)
            last = Progress(step, landmarks, rules, leaves, surprises / (step - last.step))
            curve.append(last)
        return tuple(curve)


def _sizes(rules: RuleModel) -> tuple[int, int]:
    return sum(landmark.is_learned for landmark in rules.landmarks), len(rules.rules)


def _leaves(model: TreeModel) -> int:
    return sum(not node.children for node in model.tree.nodes)
