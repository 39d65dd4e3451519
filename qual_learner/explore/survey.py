"""The active strategy for discrete actions: go to where an action is still untried, and try it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.steps import Observation, Step
from qual_learner.core.tree_model import Attribute, Extent, Tree, TreeModel
from qual_learner.core.variables import Schema
from qual_learner.core.wording import Wording, listing
from qual_learner.plan.goal import Move
from qual_learner.plan.state_grid import Axis, StateGrid, cell_of, centres_of, span_axes
from qual_learner.plan.tree_pilot import describe_action
from qual_learner.ppade.lookup import nodes_at

_PLANNING_CELLS = {1: (48, 24), 2: (48, 12), 3: (24, 6)}  # by the number of axes: angles, others
_FINE_CELLS = 24, 6
_COARSE_CELLS = 8, 3
_TOLERANCE = 0.1
_FIRST_HOLD = 10
_PATIENCE = 2.0  # times the steps that a plan was expected to take
_LONGEST_PURSUIT = 2500
_MOST_FAILURES = 3  # in a row, before the rest of a checklist is given up too
_REMEMBERED = 5000


@dataclass(eq=False)
class _Checklist:
    """Every action is to be tried in every cell of `axes`.

    Attributes:
        counts: Shape (actions, cells): the steps taken so far.
        given_up: Shape (cells,): the robot could not get there.
        scope: Shape (actions, cells): what is asked for.
    """

    axes: tuple[Axis, ...]
    counts: Ints
    given_up: Bools
    scope: Bools

    def wanted(self, dose: int) -> Bools:
        return (self.counts < dose) & ~self.given_up & self.scope


@dataclass(frozen=True, eq=False)
class _Pursuit:
    """A plan to get to the nearest cell of `checklist` in which some action is wanted."""

    checklist: _Checklist
    steps: Floats
    cell: int
    intent: str


class Survey:
    """First sweeps each angle finely, where turning points lie, and then all axes together.

    Attributes:
        rounds: How many times every checklist has been completed or given up. Each round asks for
            twice the evidence of the one before.
    """

    def __init__(
        self, schema: Schema, actions: Sequence[tuple[float, ...]], rng: np.random.Generator
    ) -> None:
        self._schema, self._actions, self._rng = schema, list(actions), rng
        self._words = Wording(schema)
        self._recent: deque[Step] = deque(maxlen=_REMEMBERED)
        self._grid: StateGrid | None = None
        self._checklists: list[_Checklist] = []
        self._pursuit: _Pursuit | None = None
        self._patience: float | None = None
        self._failures = 0
        self._untried = [self._actions[i] for i in rng.permutation(len(actions))]
        self._move = Move(self._untried[0], "")
        self._hold, self._hold_left = _FIRST_HOLD, 0
        self.rounds = 0

    def decide(self, observation: Observation) -> Move:
        if self._hold_left <= 0:
            place = np.array(observation.sensors)[self._columns] if self._grid else None
            if self._untried or self._grid is None or place is None:
                self._move, self._hold_left = self._first_look(), max(self._hold, _FIRST_HOLD)
            elif np.isfinite(place).all():
                self._move, self._hold_left = self._choose(self._grid, place), self._hold
        return self._move

    def record(self, step: Step) -> None:
        self._recent.append(step)
        if self._patience is not None:
            self._patience -= 1
        if step.override:
            self._hold_left = 0 if self._grid else self._hold_left
            return
        self._hold_left -= 1
        self._count([step])

    def use_tree(self, model: TreeModel, rows: int) -> None:
        """`rows` have been recorded, of which the model has seen the first `model.steps`."""
        motions = [
            motion for motion in model.envisionment.motions if motion.action in self._actions
        ]
        if not motions:
            self._grid = None
            return
        model = replace(model, envisionment=replace(model.envisionment, motions=tuple(motions)))
        names, tree = model.envisionment.axes, model.tree
        self._columns = [self._schema.index(name) - len(self._schema.motors) for name in names]
        self._grid = StateGrid(
            model, span_axes(self._schema, model, _PLANNING_CELLS[len(names)], {})
        )
        window = max(tree.windows[tree.sensors.index(name)] for name in names)
        self._hold = 2 * window - 1 + tree.lag

        places = np.array([motion.place for motion in motions])
        taken = [self._actions.index(motion.action) for motion in motions]
        earlier = {
            tuple((axis.name, axis.cells) for axis in old.axes): old.given_up
            for old in self._checklists
        }
        self._checklists = []
        for axes in _checklist_axes(self._grid.axes, places):
            size = int(np.prod([axis.cells for axis in axes]))
            given_up = earlier.get(
                tuple((axis.name, axis.cells) for axis in axes), np.zeros(size, dtype=bool)
            )
            counts = np.zeros((len(self._actions), size), dtype=np.int64)
            np.add.at(counts, (taken, cell_of(axes, places)), [motion.count for motion in motions])
            everywhere = np.ones_like(counts, dtype=bool)
            if (borders := self._borders(tree, axes)).any():
                self._checklists.append(_Checklist(axes, counts.copy(), given_up, borders))
            self._checklists.append(_Checklist(axes, counts, given_up, everywhere))
        self._count(list(islice(reversed(self._recent), max(rows - model.steps + 1, 0))))
        self._pursuit = None

    def _borders(self, tree: Tree, axes: tuple[Axis, ...]) -> Bools:
        """Shape (actions, cells): where the tree's prediction differs from the next cell's."""
        centres = centres_of(axes)
        borders = np.zeros((len(self._actions), len(centres)), dtype=bool)
        if max(axis.cells for axis in axes) < _FINE_CELLS[0]:
            return borders
        columns = dict.fromkeys(tree.sensors, np.full(len(centres), np.nan))
        columns |= {axis.name: values for axis, values in zip(axes, centres.T, strict=True)}
        for action, border in zip(self._actions, borders, strict=True):
            columns |= {
                name: np.full(len(centres), value)
                for name, value in zip(tree.motors, action, strict=True)
            }
            changes = np.diff(nodes_at(tree, columns)) != 0
            border[1:] |= changes
            border[:-1] |= changes
        return borders

    @property
    def _dose(self) -> int:
        return (self._hold + 1) // 2 * 2 ** min(self.rounds, 20)

    def _first_look(self) -> Move:
        action = (
            self._untried.pop()
            if self._untried
            else self._actions[self._rng.integers(len(self._actions))]
        )
        return Move(
            action, f"holding {describe_action(self._schema, action)}, to see what it moves"
        )

    def _count(self, steps: list[Step]) -> None:
        for step in steps if self._grid else ():
            place = np.array(step.observation.sensors)[self._columns]
            if step.override or step.motors not in self._actions or np.isnan(place).any():
                continue
            for checklist in self._checklists:
                checklist.counts[
                    self._actions.index(step.motors), cell_of(checklist.axes, place)
                ] += 1

    def _choose(self, grid: StateGrid, place: Floats) -> Move:
        for checklist in self._checklists:
            cell = int(cell_of(checklist.axes, place))
            wanted = np.flatnonzero(checklist.wanted(self._dose)[:, cell])
            if len(wanted):
                if checklist is self._open_checklist():
                    self._pursuit, self._patience, self._failures = None, None, 0
                action = self._actions[wanted[0]]
                if self._move.motors in (self._actions[i] for i in wanted):
                    action = self._move.motors
                why = f"it is little tried where {self._describe(checklist, cell)}"
                return Move(action, f"trying {describe_action(self._schema, action)}: {why}")

        if self._pursuit and self._patience is not None and self._patience < 0:
            self._give_up(self._pursuit.checklist, self._pursuit.cell)
        pursuit = self._pursuit
        if not (pursuit and pursuit.checklist.wanted(self._dose)[:, pursuit.cell].any()):
            pursuit = self._pursuit = self._plan(grid, place)
        if pursuit is None:
            return self._first_look()
        return Move(
            grid.actions[pursuit.steps[:, cell_of(grid.axes, place)].argmin()], pursuit.intent
        )

    def _open_checklist(self) -> _Checklist | None:
        return next((one for one in self._checklists if one.wanted(self._dose).any()), None)

    def _plan(self, grid: StateGrid, place: Floats) -> _Pursuit | None:
        checklist = self._open_checklist()
        if checklist is None:
            self.rounds += 1
            for checklist in self._checklists:
                checklist.given_up[:] = False
            return None
        cells = cell_of(checklist.axes, grid.centres)
        targets = checklist.wanted(self._dose).any(axis=0)[cells]
        steps = grid.steps_to(targets, _TOLERANCE)
        expected = steps[:, cell_of(grid.axes, place)].min()
        if np.isinf(expected):
            self._give_up(checklist, None)
            return None
        *_, (_, end) = grid.route(steps, targets, place)
        nearest = np.abs(
            (grid.centres - grid.centres[end]) / [axis.width for axis in grid.axes]
        ).sum(axis=1)
        cell = int(cells[np.where(targets, nearest, np.inf).argmin()])
        if self._patience is None:
            self._patience = min(_PATIENCE * expected + 10 * self._hold + 50, _LONGEST_PURSUIT)
        why = "some action is little tried there"
        return _Pursuit(
            checklist, steps, cell, f"heading for {self._describe(checklist, cell)}: {why}"
        )

    def _give_up(self, checklist: _Checklist, cell: int | None) -> None:
        self._pursuit, self._patience = None, None
        self._failures += 1
        if cell is not None:
            checklist.given_up[cell] = True
        if self._failures >= _MOST_FAILURES:
            checklist.given_up[:] = True
            self._failures = 0

    def _describe(self, checklist: _Checklist, cell: int) -> str:
        indices = np.unravel_index(cell, [axis.cells for axis in checklist.axes])
        extents = (
            Extent(Attribute(axis.name), axis.low + i * axis.width, axis.low + (i + 1) * axis.width)
            for axis, i in zip(checklist.axes, map(int, indices), strict=True)
            if axis.cells > 1
        )
        return listing(map(self._words.extent, extents))


def _checklist_axes(axes: Sequence[Axis], places: Floats) -> list[tuple[Axis, ...]]:
    """An axis with one cell is ignored. Only an angle's range is known before it has been seen."""
    seen = [
        axis
        if axis.wraps or not np.ptp(values)
        else replace(axis, low=values.min(), high=values.max())
        for axis, values in zip(axes, places.T, strict=True)
    ]
    swept = [axis for axis in seen if axis.wraps] or seen
    fine = [
        tuple(replace(axis, cells=cells[not axis.wraps] if axis is one else 1) for axis in seen)
        for cells in (_COARSE_CELLS, _FINE_CELLS)
        for one in swept
    ]
    return [*fine, tuple(replace(axis, cells=_COARSE_CELLS[not axis.wraps]) for axis in seen)]
