"""Reaching a goal along a path of qualitative states, on a robot with a few discrete actions."""

import math
from collections import deque
from itertools import groupby

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.steps import Observation, Step
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema
from qual_learner.core.wording import Wording, listing
from qual_learner.plan.goal import Goal, Move, NoWay
from qual_learner.plan.state_grid import StateGrid, cell_of, span_axes
from qual_learner.ppade.lookup import node_at

_CELLS = {1: (144, 100), 2: (72, 32), 3: (24, 14)}  # by the number of axes: angles, others
_TOLERANCE = 0.01
_SWITCHING = 0.2  # steps that a change of action must save


def describe_action(schema: Schema, action: tuple[float, ...]) -> str:
    settings = zip(schema.motors, action, strict=True)
    return ", ".join(f"{motor.name} = {value:g}" for motor, value in settings)


class TreePilot:
    """Plans from every cell at once, so a surprise or a turn by the guard needs no new search."""

    def __init__(self, schema: Schema, model: TreeModel, goal: Goal) -> None:
        if not model.envisionment.motions:
            raise NoWay("The model has not seen what any action does.")
        self._schema, self._model, self._goal = schema, model, goal
        self._words = Wording(schema)
        self._regions = model.tree.leaf_extents()
        self._columns = [schema.sensor_index(name) for name in model.envisionment.axes]
        self._on_their_way: deque[tuple[float, ...]] = deque(maxlen=model.tree.lag)
        self._grid: StateGrid | None = None
        self._action: int | None = None

    def decide(self, observation: Observation) -> Move:
        """Raises NoWay if the model shows none."""
        place = np.array(observation.sensors)[self._columns]
        if not np.isfinite(place).all():
            actions = (
                self._grid.actions if self._grid else [self._model.envisionment.motions[0].action]
            )
            return Move(actions[self._action or 0], "carrying on until everything is seen again")
        grid, cell = self._locate(place)
        steps = self._steps[:, cell]
        if self._action is None or steps[self._action] > steps.min() + _SWITCHING:
            self._action = int(steps.argmin())
        return Move(grid.actions[self._action], self._describe(grid, self._action, cell))

    def explain(self, observation: Observation) -> tuple[str, ...]:
        """The plan from here: one line for each leaf of the tree that it passes through."""
        place = np.array(observation.sensors)[self._columns]
        if not np.isfinite(place).all():
            return (f"wait until {listing(self._model.envisionment.axes)} can be seen",)
        grid, _ = self._locate(place)
        route = grid.route(self._steps, self._targets, place)
        legs = [leg for leg, _ in groupby(self._describe(grid, *visit) for visit in route)]
        # Holding a course alternates between two legs.
        return (
            *(leg for i, leg in enumerate(legs) if leg not in legs[max(i - 3, 0) : i]),
            f"until {self._goal}",
        )

    def record(self, step: Step) -> None:
        self._on_their_way.append(step.motors)

    def _locate(self, place: Floats) -> tuple[StateGrid, int]:
        """Find the cell in which the next command will take hold."""
        grid = self._grid or self._plan(place)
        for motors in self._on_their_way:
            if motors in grid.actions:
                place = place + grid.rates[grid.actions.index(motors), cell_of(grid.axes, place)]
        cell = int(cell_of(grid.axes, place))
        if np.isinf(self._steps[0, cell]):
            raise NoWay(
                f"No sequence of the actions that were tried leads from here to {self._goal}."
            )
        return grid, cell

    def _plan(self, place: Floats) -> StateGrid:
        tree, axes = self._model.tree, self._model.envisionment.axes
        for name in self._goal.ranges:
            signs = (node.behaviour.directions[tree.sensors.index(name)] for node in tree.nodes)
            if name not in axes or not set(signs) & {"+", "-"}:
                raise NoWay(f"The tree knows no action that moves {name}.")
        also = {
            name: [value, *filter(math.isfinite, self._goal.ranges.get(name, ()))]
            for name, value in zip(axes, place, strict=True)
        }
        self._grid = StateGrid(
            self._model, span_axes(self._schema, self._model, _CELLS[len(axes)], also)
        )
        self._targets = self._goal_cells(self._grid)
        self._steps = self._grid.steps_to(self._targets, _TOLERANCE)
        return self._grid

    def _goal_cells(self, grid: StateGrid) -> Bools:
        """The cells wholly inside the goal or, if it is narrower than one, the nearest."""
        inside = np.ones(len(grid.centres), dtype=bool)
        for axis, centres in zip(grid.axes, grid.centres.T, strict=True):
            low, high = self._goal.ranges.get(axis.name, (-math.inf, math.inf))
            depth = np.minimum(centres - low, high - centres)
            if depth.max() < -axis.width / 2:
                raise NoWay(
                    f"{axis.name} is an angle that stays within {axis.low:.4g} to {axis.high:.4g}."
                )
            inside &= depth >= min(axis.width / 2, depth.max())
        return inside

    def _describe(self, grid: StateGrid, action: int, cell: int) -> str:
        tree, motors = self._model.tree, grid.actions[action]
        row = dict.fromkeys(tree.sensors, math.nan) | dict(zip(tree.motors, motors, strict=True))
        node = node_at(
            tree, row | dict(zip(self._model.envisionment.axes, grid.centres[cell], strict=True))
        )
        extents = [e for e in self._regions.get(node, ()) if e.attribute.numerator in tree.sensors]
        where = f" while {listing(map(self._words.extent, extents))}" if extents else ""
        effect = self._words.behaviour(tree.sensors, tree.nodes[node].behaviour.directions)
        return f"hold {describe_action(self._schema, motors)}{where}: {effect}"
