"""The active strategy for discrete actions: go to where an action is still untried, and try it."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.steps import Observation, Step
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema
from qual_learner.core.wording import Wording, listing
from qual_learner.explore.checklists import Checklist, draw_up
from qual_learner.plan.goal import Move
from qual_learner.plan.state_grid import Axis, Detour, StateGrid, cell_of, span_axes
from qual_learner.plan.tree_pilot import describe_action

_PLANNING_CELLS = {1: (48, 24), 2: (48, 12), 3: (24, 6)}  # by the number of axes: angles, others
_TOLERANCE = 0.1
_FIRST_HOLD = 10
_PATIENCE = 2.0  # times the steps that a plan was expected to take
_LONGEST_PURSUIT = 2500
_MOST_FAILURES = 3  # in a row, before the rest of a checklist is given up too
_REMEMBERED = 5000
_DETOURS_REMEMBERED = 20


@dataclass(frozen=True, eq=False)
class _Pursuit:
    """A plan to get to `cell`, the nearest of `checklist` in which some action is wanted."""

    checklist: Checklist
    cell: int
    steps: Floats
    intent: str


class Survey:
    """Works through the checklists in order, and ticks off whatever it passes on the way.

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
        self._overrides: deque[tuple[Observation, Observation]] = deque(maxlen=_DETOURS_REMEMBERED)
        self._taken_over: Step | None = None
        self._grid: StateGrid | None = None
        self._columns: list[int] = []
        self._checklists: list[Checklist] = []
        self._pursuit: _Pursuit | None = None
        self._patience: float | None = None
        self._failures = 0
        self._region: tuple[Axis, ...] = ()
        self._region_is_fixed = False
        self._untried = [self._actions[i] for i in rng.permutation(len(actions))]
        self._move = Move(self._untried[0], "")
        self._hold, self._hold_left = _FIRST_HOLD, 0
        self.rounds = 0

    def decide(self, observation: Observation) -> Move:
        if self._hold_left <= 0:
            place = np.array(observation.sensors)[self._columns]
            if self._untried or self._grid is None:
                self._move, self._hold_left = self._first_look(), max(self._hold, _FIRST_HOLD)
            elif np.isfinite(place).all():
                self._move, self._hold_left = self._choose(self._grid, place), self._hold
            elif self._hold_left < -_FIRST_HOLD:  # lost from view: look for it again
                self._move, self._hold_left = self._first_look(), 5 * _FIRST_HOLD
        return self._move

    def record(self, step: Step) -> None:
        previous = self._recent[-1] if self._recent else step
        if step.override and not previous.override:
            self._taken_over = step
        elif self._taken_over and not step.override:
            self._overrides.append((self._taken_over.observation, step.observation))
            self._taken_over = None
        self._recent.append(step)
        if self._patience is not None:
            self._patience -= 1
        if not step.override:
            self._hold_left -= 1
            self._tick_off([step])
        elif self._grid:
            self._hold_left = 0

    def use_tree(self, model: TreeModel, rows: int) -> None:
        """`rows` have been recorded, of which the model has seen the first `model.steps`."""
        motions = tuple(m for m in model.envisionment.motions if m.action in self._actions)
        self._grid, self._pursuit = None, None
        if not motions:
            self._checklists = []
            return
        model = replace(model, envisionment=replace(model.envisionment, motions=motions))
        names, tree = model.envisionment.axes, model.tree
        self._columns = [self._schema.sensor_index(name) for name in names]
        self._hold = 2 * max(tree.windows[tree.sensors.index(n)] for n in names) - 1 + tree.lag
        axes = span_axes(self._schema, model, _PLANNING_CELLS[len(names)], {})
        self._grid = StateGrid(model, axes, self._detours(axes))

        earlier = self._checklists if names == tuple(axis.name for axis in self._region) else []
        if not (earlier and self._region_is_fixed):
            self._region = axes
        self._checklists = draw_up(model, self._actions, self._region)
        for new, old in zip(self._checklists, earlier, strict=False):
            new.given_up[:] = old.given_up
        self._tick_off(islice(reversed(self._recent), max(rows - model.steps + 1, 0)))

    @property
    def steps_left(self) -> int:
        """Of trials in this round, at least. Getting to their places takes more."""
        lacking = ((self._dose - one.counts)[one.wanted(self._dose)] for one in self._checklists)
        return max((int(steps.sum()) for steps in lacking), default=0)

    @property
    def _dose(self) -> int:
        return (self._hold + 1) // 2 << min(self.rounds, 20)

    def _detours(self, axes: Sequence[Axis]) -> list[Detour]:
        """The overrides that took the robot elsewhere. A mere stop says nothing of the place."""
        detours = []
        for before, after in self._overrides:
            start, end = (np.array(seen.sensors)[self._columns] for seen in (before, after))
            moved = np.abs(end - start)
            if np.isfinite(moved).all() and (moved > [2 * axis.width for axis in axes]).any():
                detours.append(Detour(start, end, after.tick - before.tick))
        return detours

    def _first_look(self) -> Move:
        drawn = self._actions[self._rng.integers(len(self._actions))]
        action = self._untried.pop() if self._untried else drawn
        return Move(
            action, f"holding {describe_action(self._schema, action)}, to see what it moves"
        )

    def _tick_off(self, steps: Iterable[Step]) -> None:
        for step in steps:
            place = np.array(step.observation.sensors)[self._columns]
            if not step.override and step.motors in self._actions and np.isfinite(place).all():
                action = self._actions.index(step.motors)
                for checklist in self._checklists:
                    checklist.counts[action, cell_of(checklist.axes, place)] += 1

    def _choose(self, grid: StateGrid, place: Floats) -> Move:
        first_open = True
        for checklist in self._checklists:
            wanted = checklist.wanted(self._dose)
            if not wanted.any():
                continue
            cell = int(cell_of(checklist.axes, place))
            if actions := [self._actions[i] for i in np.flatnonzero(wanted[:, cell])]:
                if first_open:
                    self._pursuit, self._patience, self._failures = None, None, 0
                action = self._move.motors if self._move.motors in actions else actions[0]
                what = describe_action(self._schema, action)
                return Move(action, f"trying {what} at {self._describe(checklist, cell)}")
            first_open = False

        if self._pursuit and self._patience is not None and self._patience < 0:
            self._give_up(self._pursuit.checklist, self._pursuit.cell)
        pursuit = self._pursuit
        if not (pursuit and pursuit.checklist.wanted(self._dose)[:, pursuit.cell].any()):
            pursuit = self._pursuit = self._plan(grid, place)
        if pursuit is None:
            return self._first_look()
        best = pursuit.steps[:, cell_of(grid.axes, place)].argmin()
        return Move(grid.actions[best], pursuit.intent)

    def _plan(self, grid: StateGrid, place: Floats) -> _Pursuit | None:
        checklist = next((one for one in self._checklists if one.wanted(self._dose).any()), None)
        if checklist is None:
            self.rounds += 1
            for checklist in self._checklists:
                checklist.given_up[:] = False
            return None
        # Or each visit to the region's edge would widen it, and lead the robot ever further away.
        self._region_is_fixed |= checklist is self._checklists[-1]
        lows, highs = np.array([(axis.low, axis.high) for axis in self._region]).T
        inside = ((grid.centres >= lows) & (grid.centres <= highs)).all(axis=1)
        cells = cell_of(checklist.axes, grid.centres)
        targets = checklist.wanted(self._dose)[:, cells].any(axis=0) & inside
        steps = grid.steps_to(targets, _TOLERANCE)
        expected = steps[:, cell_of(grid.axes, place)].min()
        if np.isinf(expected):
            self._give_up(checklist, None)
            return None
        if self._patience is None:
            self._patience = min(_PATIENCE * expected + 10 * self._hold + 50, _LONGEST_PURSUIT)

        *_, (_, end) = grid.route(steps, targets, place)
        misses = np.abs(grid.centres - grid.centres[end]) / [axis.width for axis in grid.axes]
        cell = int(cells[np.where(targets, misses.sum(axis=1), np.inf).argmin()])
        return _Pursuit(checklist, cell, steps, f"heading for {self._describe(checklist, cell)}")

    def _give_up(self, checklist: Checklist, cell: int | None) -> None:
        self._pursuit, self._patience = None, None
        self._failures += 1
        if cell is not None:
            checklist.given_up[cell] = True
        if self._failures >= _MOST_FAILURES:
            checklist.given_up[:] = True
            self._failures = 0

    def _describe(self, checklist: Checklist, cell: int) -> str:
        return f"{listing(map(self._words.extent, checklist.extents(cell)))}: {checklist.reason}"
