"""The account of a run: how far it has come, and the model so far with its learning curve."""

from array import array
from bisect import bisect_right
from dataclasses import replace

from qual_learner.core.model import Model, Outdated, Progress
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Step
from qual_learner.core.trace import Trace
from qual_learner.core.tree_model import TreeModel


class Tally:
    """Counts a run's steps. Every stage keeps its own, and all agree on which step is the last.

    Attributes:
        rows: The length of the trace, with the rows of an earlier run that is being resumed.
    """

    def __init__(self, steps: int | None, earlier: Trace | None = None) -> None:
        self.rows = len(earlier) if earlier else 0
        self._least_segment = int(earlier.segments[-1]) + 1 if earlier else 0
        self._offset = 0
        self._is_first = True
        self.run_until(steps)

    def run_until(self, steps: int | None) -> None:
        """End at `steps` rows or, if that is None, when the explorer has finished."""
        self._steps = steps
        self.ended = steps is not None and self.rows >= steps

    def count(self, step: Step) -> Step:
        """Count a step, and number its segment so that it follows the earlier rows.

        A driver numbers segments from 0, also when it restarts in the middle of a run.
        """
        self.rows += 1
        self.ended = step.command.finished if self._steps is None else self.rows >= self._steps
        least = self._least_segment + (step.observation.reset and not self._is_first)
        self._offset = max(self._offset, least - step.segment)
        self._least_segment, self._is_first = step.segment + self._offset, False
        return replace(step, segment=self._least_segment) if self._offset else step


def previous_fit(model: Model, rows: int) -> Model:
    """What the learners carry on from. A model of some other trace is only for the explorer."""
    return model if max(model.rules.steps, model.tree.steps) <= rows else Model(model.schema)


class Logbook:
    """Gathers the learners' results into one model, whatever the order in which they arrive."""

    def __init__(self, model: Model) -> None:
        self._start = model
        self.rules = model.rules
        self.tree = model.tree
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
        self.rules = rules
        found = sum(landmark.is_learned for landmark in rules.landmarks)
        self._rule_sizes[rules.steps] = (found, len(rules.rules))

    def use_tree(self, tree: TreeModel) -> None:
        self.tree = tree
        self._leaves[tree.steps] = sum(not node.children for node in tree.tree.nodes)

    def is_fitted_to(self, rows: int) -> bool:
        """Whether both learners have reported on this many rows."""
        return rows in self._rule_sizes and rows in self._leaves

    @property
    def model(self) -> Model:
        learned = replace(self._start, rules=self.rules, tree=self.tree)
        return replace(learned, curve=self._curve(), outdated=self._outdated)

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
