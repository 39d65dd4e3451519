"""What a survey has still to try: lists of actions and places, from coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.tree_model import Attribute, Extent, Tree, TreeModel
from qual_learner.plan.state_grid import Axis, cell_of, centres_of
from qual_learner.ppade.lookup import nodes_at

_FINE_CELLS = 24, 6  # for an angle, and for any other sensor
_COARSE_CELLS = 8, 3


@dataclass(frozen=True, eq=False)
class Checklist:
    """Actions to be tried in the cells of `axes`. An axis with one cell is ignored.

    Attributes:
        reason: Why, in words.
        asked: Shape (actions, cells).
        counts: Shape (actions, cells): the steps taken so far.
        given_up: Shape (cells,): the robot could not get there.
    """

    reason: str
    axes: tuple[Axis, ...]
    asked: Bools
    counts: Ints
    given_up: Bools

    def wanted(self, dose: int) -> Bools:
        return self.asked & (self.counts < dose) & ~self.given_up

    def extents(self, cell: int) -> list[Extent]:
        indices = map(int, np.unravel_index(cell, [axis.cells for axis in self.axes]))
        return [
            Extent(Attribute(axis.name), axis.low + i * axis.width, axis.low + (i + 1) * axis.width)
            for axis, i in zip(self.axes, indices, strict=True)
            if axis.cells > 1
        ]


def draw_up(
    model: TreeModel, actions: Sequence[tuple[float, ...]], region: Sequence[Axis]
) -> list[Checklist]:
    """List what to try within `region`, most telling first, with what the model has seen ticked.

    Angles are swept first, since only their range is known before it has been seen. The last
    list crosses all the axes, to find what one sweep has put down to the wrong sensor.
    """
    motions = model.envisionment.motions
    places = np.array([motion.place for motion in motions])
    taken = np.array([actions.index(motion.action) for motion in motions])

    def checklist(reason: str, axes: tuple[Axis, ...], asked: Bools | None = None) -> Checklist:
        counts = np.zeros((len(actions), np.prod([axis.cells for axis in axes])), dtype=np.int64)
        np.add.at(counts, (taken, cell_of(axes, places)), [motion.count for motion in motions])
        asked = np.ones(counts.shape, dtype=bool) if asked is None else asked
        return Checklist(reason, axes, asked, counts, np.zeros(counts.shape[1], dtype=bool))

    def cut(along: Sequence[Axis], cells: tuple[int, int]) -> tuple[Axis, ...]:
        return tuple(replace(a, cells=cells[not a.wraps] if a in along else 1) for a in region)

    swept = [axis for axis in region if axis.wraps] or list(region)
    fine = [cut([axis], _FINE_CELLS) for axis in swept]
    return [
        *(checklist("it is unexplored", cut([axis], _COARSE_CELLS)) for axis in swept),
        *(
            checklist("the prediction changes there", axes, _borders(model.tree, actions, axes))
            for axes in fine
        ),
        *(checklist("an exception could hide there", axes) for axes in fine),
        checklist("the same may not hold there", cut(region, _COARSE_CELLS)),
    ]


def _borders(tree: Tree, actions: Sequence[tuple[float, ...]], axes: Sequence[Axis]) -> Bools:
    """Shape (actions, cells): where the tree's leaf differs from that of the next cell."""
    centres: Floats = centres_of(axes)
    columns = dict.fromkeys(tree.sensors, np.full(len(centres), np.nan))
    columns |= {axis.name: values for axis, values in zip(axes, centres.T, strict=True)}
    borders = np.zeros((len(actions), len(centres)), dtype=bool)
    for action, border in zip(actions, borders, strict=True):
        for name, value in zip(tree.motors, action, strict=True):
            columns[name] = np.full(len(centres), value)
        changes = np.diff(nodes_at(tree, columns)) != 0
        border[1:] |= changes
        border[:-1] |= changes
    return borders
