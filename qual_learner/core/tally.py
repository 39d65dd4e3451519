"""How far a run has come."""

from dataclasses import replace

from qual_learner.core.model import Model
from qual_learner.core.steps import Step
from qual_learner.core.trace import Trace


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
