"""Watching a robot that has a few discrete actions, against its tree and envisionment."""

from collections import deque

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.steps import Step
from qual_learner.core.tree_model import TreeModel, TreeNode
from qual_learner.core.variables import Schema
from qual_learner.core.wording import Wording
from qual_learner.explore.surprise import Onlooker
from qual_learner.explore.watcher import TRUSTED, Fault
from qual_learner.plan.state_grid import StateGrid, cell_of, span_axes
from qual_learner.plan.tree_pilot import describe_action
from qual_learner.ppade.lookup import node_at

_SURPRISES = 30  # more than twice the steps that agreed, under one action
_STRETCH = 10  # steps
_WILD_STRETCHES = 3
_SIGMAS = 7.0
_CELLS = (24, 14)


class TreeWatcher:
    """A leaf is broken when it keeps being contradicted, or the robot moves at wild speeds.

    Directions are slow to judge under noise, and a reversed wheel leaves some of them right.
    """

    def __init__(self, schema: Schema, model: TreeModel) -> None:
        self._schema, self._tree = schema, model.tree
        self._onlooker = Onlooker(schema, model.tree)
        self._recent: deque[Step] = deque(maxlen=self._onlooker.memory)
        self._surprises: dict[tuple[float, ...], int] = {}
        self._pace = _Pace(schema, model) if model.envisionment.motions else None
        self.retests: dict[str, float] = {}

    def watch(self, step: Step) -> Fault | None:
        self._recent.append(step)
        if self._pace and (wild := self._pace.watch(step)):
            return self._fault(step.motors, step, wild)
        outcome, action = self._onlooker.judge(self._recent), self._recent[0].motors
        if not outcome:
            return None
        leaf = self._leaf(action, step)
        if not leaf.count or leaf.purity < TRUSTED:
            return None
        change = 1 if outcome.surprising else -2 if outcome.observed.strip("?") else 0
        self._surprises[action] = max(self._surprises.get(action, 0) + change, 0)
        if self._surprises[action] < _SURPRISES:
            return None
        seen = Wording(self._schema).behaviour(self._tree.sensors, outcome.observed)
        return self._fault(action, step, seen)

    def _leaf(self, action: tuple[float, ...], step: Step) -> TreeNode:
        row = dict(zip(self._schema.names, action + step.observation.sensors, strict=True))
        return self._tree.nodes[node_at(self._tree, row)]

    def _fault(self, action: tuple[float, ...], step: Step, seen: str) -> Fault:
        directions = self._leaf(action, step).behaviour.directions
        expected = Wording(self._schema).behaviour(self._tree.sensors, directions)
        rule = f"with {describe_action(self._schema, action)}, {expected}"
        return Fault(f"Broken rule: {rule}. Instead, {seen}.", self._tree.motors)


class _Pace:
    """Compares each stretch's motion with the envisionment's rates. Wild is off by a top speed."""

    def __init__(self, schema: Schema, model: TreeModel) -> None:
        tree, self._names = model.tree, model.envisionment.axes
        self._grid = StateGrid(model, span_axes(schema, model, _CELLS, {}))
        self._columns = [schema.sensor_index(name) for name in self._names]
        self._periods = [schema[name].period for name in self._names]
        self._noise = np.array([tree.noise[tree.sensors.index(name)] for name in self._names])
        self._top_speeds = np.quantile(np.abs(self._grid.rates), 0.9, axis=(0, 1))
        self._lag = tree.lag
        self._steps: list[Step] = []
        self._wild_stretches = 0

    def watch(self, step: Step) -> str:
        """Say what is wild, once several stretches in a row have been."""
        if step.override or step.motors not in self._grid.actions:
            self._steps = []
            return ""
        if self._steps and step.segment != self._steps[0].segment:
            self._steps = []
        self._steps.append(step)
        if len(self._steps) <= self._lag + _STRETCH:
            return ""
        steps, self._steps = self._steps, self._steps[_STRETCH:]
        readings = np.array([each.observation.sensors for each in steps[self._lag :]])
        places = readings[:, self._columns]
        seen = np.flatnonzero(np.isfinite(places).all(axis=1))
        if len(seen) < _STRETCH / 2:
            return ""
        changes = zip(np.diff(places[seen], axis=0).T, self._periods, strict=True)
        moved = np.array([wrap(change, period).sum() for change, period in changes])
        actions = [self._grid.actions.index(each.motors) for each in steps[seen[0] : seen[-1]]]
        rates = self._grid.rates[actions, cell_of(self._grid.axes, places[seen[len(seen) // 2]])]
        slack = np.maximum(np.abs(rates), self._top_speeds).sum(axis=0) + _SIGMAS * self._noise
        is_wild = (np.abs(moved - rates.sum(axis=0)) > slack) & (self._top_speeds > 0)
        self._wild_stretches = self._wild_stretches + 1 if is_wild.any() else 0
        if self._wild_stretches < _WILD_STRETCHES:
            return ""
        axis = int(is_wild.argmax())
        return f"{self._names[axis]} {'rises' if moved[axis] > 0 else 'falls'} far faster than ever"
