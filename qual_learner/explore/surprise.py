"""Comparing what the sensors have just done with what the tree predicted."""

from collections import deque
from typing import NamedTuple

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.steps import Step
from qual_learner.core.tree_model import Tree
from qual_learner.core.variables import Schema
from qual_learner.ppade.lookup import node_at

_SURE = 3.0  # standard errors


class Outcome(NamedTuple):
    """The directions that the tree's sensors took ("?" if unclear), and those that it expected."""

    observed: str
    predicted: str

    @property
    def surprising(self) -> bool:
        pairs = zip(self.observed, self.predicted, strict=True)
        return any(seen != expected and "?" not in (seen, expected) for seen, expected in pairs)


class Onlooker:
    """Judges motion over the tree's own window and delay, so that noise is no surprise."""

    def __init__(self, schema: Schema, tree: Tree) -> None:
        self._tree = tree
        self._columns = [schema.sensor_index(name) for name in tree.sensors]
        self._periods = [schema[name].period for name in tree.sensors]
        self._window = max(tree.windows)
        self._margins = _SURE * np.array(tree.noise) * np.sqrt(2 / self._window)

    @property
    def memory(self) -> int:
        """The steps that one judgement looks back over."""
        return 2 * self._window + self._tree.lag

    def judge(self, recent: deque[Step]) -> Outcome | None:
        """None unless one command was in force throughout the window."""
        if len(recent) < self.memory:
            return None
        steps = [recent[i] for i in range(-self.memory, 0)]
        first, watched = steps[0], steps[self._tree.lag :]
        if first.override or first.segment != steps[-1].segment:
            return None
        if any(step.motors != first.motors for step in steps[: len(watched) - 1]):
            return None

        readings = np.array([step.observation.sensors for step in watched])[:, self._columns]
        observed, row = "", dict(zip(self._tree.motors, first.motors, strict=True))
        for name, values, period, margin in zip(
            self._tree.sensors, readings.T, self._periods, self._margins, strict=True
        ):
            row[name] = middle = values[self._window - 1]
            offsets = wrap(values - middle, period) if period else values - middle
            before, after = (
                half[np.isfinite(half)]
                for half in (offsets[: self._window], offsets[self._window :])
            )
            change = after.sum() / len(after) - before.sum() / len(before) if len(after) else np.nan
            observed += (
                "+"
                if change > margin
                else "-"
                if change < -margin
                else "0"
                if change == margin
                else "?"
            )
        return Outcome(observed, self._tree.nodes[node_at(self._tree, row)].behaviour.directions)
