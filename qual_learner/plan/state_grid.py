"""The envisionment refined into small cells, and the quickest way through it.

Each action leads from a cell to its neighbours in the directions in which the sensors move, the
faster one the more often. The explorer and the pilot both search this graph.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema
from qual_learner.ppade.flow import Flow

_SLOWEST = 30.0  # times the usual stay in a cell
_LEAST_CHANCE = 0.05
_MOST_SWEEPS = 1000
_DETOUR_REACH = 0.3  # of the distance over which rates change
_DETOUR_CHANCE = 0.3  # for each cell crossed


@dataclass(frozen=True)
class Axis:
    """A sensor's range, cut into `cells` equal parts. An angle's range is one whole turn."""

    name: str
    low: float
    high: float
    cells: int
    wraps: bool

    @property
    def width(self) -> float:
        return (self.high - self.low) / self.cells

    def inside(self, index: Ints) -> Ints:
        """Wrap the numbers of cells, or else hold them at the ends."""
        if self.wraps:
            return index % self.cells
        return np.minimum(np.maximum(index, 0), self.cells - 1)


class Detour(NamedTuple):
    """The guard took over at the place `start`, and let go at `end`, after `steps`."""

    start: Floats
    end: Floats
    steps: int


def span_axes(
    schema: Schema, model: TreeModel, cells: tuple[int, int], also: Mapping[str, Sequence[float]]
) -> tuple[Axis, ...]:
    """Cover the places that the robot has been in, and `also` these values.

    Args:
        cells: How many for an angle, and how many for any other sensor.
    """
    places = np.array([motion.place for motion in model.envisionment.motions])
    axes = []
    for name, seen in zip(model.envisionment.axes, places.T, strict=True):
        if period := schema[name].period:
            low = 0.0 if seen.max() > period / 2 else -period / 2
            axes.append(Axis(name, low, low + period, cells[0], wraps=True))
        else:
            values = np.append(seen, also.get(name, ()))
            margin = np.ptp(values) / cells[1] or 1.0
            axes.append(
                Axis(name, values.min() - margin, values.max() + margin, cells[1], wraps=False)
            )
    return tuple(axes)


def centres_of(axes: Sequence[Axis]) -> Floats:
    """Shape (cells, axes), in the order of `cell_of`."""
    lines = [axis.low + (np.arange(axis.cells) + 0.5) * axis.width for axis in axes]
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(axes))


def cell_of(axes: Sequence[Axis], places: Floats) -> Ints:
    """Number the cell that holds one place, or each of many. None of them is unobserved."""
    # One place is asked for at every step, and plain numbers are far quicker than arrays.
    coordinates = places.tolist() if places.ndim == 1 else places.T
    cells = np.zeros(places.shape[:-1])[()]
    for axis, values in zip(axes, coordinates, strict=True):
        if axis.cells > 1:
            cells = cells * axis.cells + axis.inside((values - axis.low) // axis.width)
    return cells.astype(np.int64)


class StateGrid:
    """The cells of `axes`, and how each action moves the robot among them.

    Attributes:
        actions: Those that the model has seen.
        centres: Shape (cells, axes).
        rates: Shape (actions, cells, axes), for each step.
    """

    def __init__(
        self, model: TreeModel, axes: Sequence[Axis], detours: Sequence[Detour] = ()
    ) -> None:
        self.axes = axes
        periods = [axis.high - axis.low if axis.wraps else None for axis in axes]
        flow = Flow(model.envisionment.motions, periods, max(model.tree.windows))
        self.actions = flow.actions
        shape = [axis.cells for axis in axes]
        indices = np.indices(shape).reshape(len(axes), -1).T
        widths = np.array([axis.width for axis in axes])
        self.centres: Floats = centres_of(axes)
        self.rates = flow.rates(self.centres) * model.tree.step

        crossings = np.abs(self.rates) / widths
        slowest = np.median(crossings.sum(axis=2)) / _SLOWEST or 1e-9
        self._stays = 1 / np.maximum(crossings.sum(axis=2), slowest)
        cells = np.arange(len(indices))
        neighbours = [np.broadcast_to(cells, self._stays.shape)]
        for i, axis in enumerate(axes):
            beyond = axis.inside(indices[:, i] + np.where(self.rates[..., i] > 0, 1, -1))
            neighbours.append(cells + (beyond - indices[:, i]) * int(np.prod(shape[i + 1 :])))
        chances = np.moveaxis(crossings, 2, 0) * self._stays
        self._neighbours = np.stack(neighbours)
        self._chances = np.concatenate(([1 - chances.sum(axis=0)], chances))
        self._costs = self._stays
        if detours:
            self._expect(detours, flow)

    def steps_to(self, targets: Bools, tolerance: float) -> Floats:
        """Shape (actions, cells): the steps to a target, starting with each action.

        It is infinite where no way is known. This is value iteration, run until no estimate
        grows by more than `tolerance` of a usual stay.
        """
        likely, reaches = self._chances > _LEAST_CHANCE, targets
        while (nearer := (likely & reaches[self._neighbours]).any(axis=(0, 1)) & ~reaches).any():
            reaches = reaches | nearer
        usual = np.median(self._stays)
        steps = np.where(reaches, 0.0, _MOST_SWEEPS * usual)
        open_cells = reaches & ~targets
        for _ in range(_MOST_SWEEPS):
            by_action = self._costs + (self._chances * steps[self._neighbours]).sum(axis=0)
            before, steps = steps, np.where(open_cells, by_action.min(axis=0), steps)
            if (steps - before).max() < tolerance * usual:
                break
        return np.where(reaches, by_action, np.inf)

    def route(self, steps: Floats, targets: Bools, place: Floats) -> Iterator[tuple[int, int]]:
        """Follow the best actions from `place`, yielding each action and cell up to a target."""
        for _ in range(4 * sum(axis.cells for axis in self.axes)):
            cell = int(cell_of(self.axes, place))
            action = int(steps[:, cell].argmin())
            yield action, cell
            if targets[cell]:
                return
            place = place + self.rates[action, cell] * self._stays[action, cell]

    def _expect(self, detours: Sequence[Detour], flow: Flow) -> None:
        """Near where the guard has stepped in, it may do the same again."""
        starts, ends, steps = map(np.array, zip(*detours, strict=True))
        nearness = flow.nearness(self.centres, starts) ** (1 / _DETOUR_REACH**2)
        nearest = nearness.argmax(axis=1)
        chance = np.broadcast_to(_DETOUR_CHANCE * nearness.max(axis=1), self._stays.shape)
        landing = np.broadcast_to(cell_of(self.axes, ends)[nearest], self._stays.shape)
        self._neighbours = np.concatenate((self._neighbours, [landing]))
        self._chances = np.concatenate((self._chances * (1 - chance), [chance]))
        self._costs = self._stays + chance * steps[nearest]
