"""Comparing what the sensors have just done with what the tree predicted."""

import math
from collections import deque
from typing import NamedTuple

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
        self._window = max(tree.windows)
        sure = _SURE * math.sqrt(2 / self._window)
        self._sensors = [
            (name, schema.sensor_index(name), schema[name].period, sure * noise)
            for name, noise in zip(tree.sensors, tree.noise, strict=True)
        ]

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

        observed, row = "", dict(zip(self._tree.motors, first.motors, strict=True))
        for name, column, period, margin in self._sensors:
            values = [step.observation.sensors[column] for step in watched]
            row[name] = middle = values[self._window - 1]
            offsets = [wrap(value - middle, period) for value in values]
            change = _mean(offsets[self._window :]) - _mean(offsets[: self._window])
            observed += _direction(change, margin)
        return Outcome(observed, self._tree.nodes[node_at(self._tree, row)].behaviour.directions)


def _mean(values: list[float]) -> float:
    """Of those that were observed. They are too few for NumPy to pay."""
    known = [value for value in values if math.isfinite(value)]
    return sum(known) / len(known) if known else math.nan


def _direction(change: float, margin: float) -> str:
    """Only a sensor without noise can be seen to stand still."""
    if abs(change) > margin:
        return "+" if change > 0 else "-"
    return "0" if change == margin == 0 else "?"
