"""Where a robot with a few actions has tried each, and what it found there."""

from collections.abc import Sequence

import numpy as np

from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.tree_model import MOST_ACTIONS, Motion, Tree
from qual_learner.core.variables import Schema
from qual_learner.ppade.flow import Flow
from qual_learner.ppade.samples import CLASSES, Samples

MOST_AXES = 3
_CELLS = {1: (24, 16), 2: (24, 8), 3: (8, 5)}  # by the number of axes: for an angle, for others
_ENOUGH = 2  # independent samples of one action in one cell
_REPEATS = 6  # stretches: with fewer, holding out a third would leave some cells empty
_GUESS = 0.1  # the most that a guess counts for, in independent samples
_CLEAR_GUESS = 0.5  # of the usual rate


class Coverage:
    """The samples, sorted into cells by action and by their place along `axes`."""

    def __init__(
        self,
        tree: Tree,
        samples: Samples,
        schema: Schema,
        axes: Sequence[str],
        actions: Floats,
        taken: Ints,
    ) -> None:
        self._tree, self._samples, self._axes, self._actions = tree, samples, axes, actions
        self._periods = [schema[name].period for name in axes]
        self._sensors = [tree.sensors.index(name) for name in axes]
        self._places = np.column_stack([samples.columns[name] for name in axes])
        self._known = np.isfinite(self._places + samples.rates[:, self._sensors]).all(axis=1)
        self._centres: list[Floats] = []
        self._cells = taken[self._known]
        for period, column in zip(self._periods, self._places[self._known].T, strict=True):
            count = _CELLS[len(axes)][not period]
            low = (
                (0.0 if column.min() >= 0 and column.max() > period / 2 else -period / 2)
                if period
                else column.min()
            )
            width = (period or np.ptp(column) or 1.0) / count
            index = ((column - low) // width).astype(int)
            self._cells = self._cells * count + (
                index % count if period else index.clip(max=count - 1)
            )
            self._centres.append(low + (np.arange(count) + 0.5) * width)
        self._size = int(np.prod([len(centres) for centres in self._centres]))
        self._counts = np.bincount(self._cells, minlength=len(actions) * self._size)

    @staticmethod
    def of(tree: Tree, samples: Samples, schema: Schema, axes: Sequence[str]) -> "Coverage | None":
        """None if there are too many actions or axes, or these were never seen together."""
        if not 0 < len(axes) <= MOST_AXES:
            return None
        rates = samples.rates[:, [tree.sensors.index(name) for name in axes]]
        if np.isnan(rates).any(axis=1).all():
            return None
        commands = np.column_stack([samples.columns[name] for name in tree.motors])
        taken = np.zeros(len(samples), dtype=np.int64)
        for column in commands.T:
            keys = taken * len(samples) + np.unique(column, return_inverse=True)[1]
            _, first, taken = np.unique(keys, return_index=True, return_inverse=True)
            if len(first) > MOST_ACTIONS:
                return None
        return Coverage(tree, samples, schema, axes, commands[first], taken)

    @property
    def is_repeated(self) -> bool:
        """Whether most cells that were tried at all were tried in several stretches."""
        visits = np.unique([self._cells, self._samples.stretches[self._known]], axis=1)[0]
        return bool(np.median(np.unique(visits, return_counts=True)[1]) >= _REPEATS)

    def weights(self) -> Floats:
        """Make where the robot lingered count for no more than where it only had a look."""
        weights = np.ones(len(self._samples))
        weights[self._known] = _ENOUGH * self._samples.spacings.max() / self._counts[self._cells]
        return weights.clip(max=1)

    def motions(self) -> tuple[Motion, ...]:
        """The mean place and rates in each cell that was visited."""
        visited = np.flatnonzero(self._counts)
        rates = self._samples.rates[self._known][:, self._sensors]
        precisions = self._samples.precisions[self._known][:, self._sensors]

        def means(values: Floats, weights: Floats) -> list[list[float]]:
            columns = [
                np.bincount(self._cells, value * weight)[visited]
                / np.bincount(self._cells, weight)[visited]
                for value, weight in zip(values.T, weights.T, strict=True)
            ]
            rows: list[list[float]] = np.column_stack(columns).tolist()
            return rows

        found = zip(
            self._actions[visited // self._size].tolist(),
            means(self._places[self._known], precisions[:, [0] * len(self._axes)]),
            means(rates, precisions),
            self._counts[visited].tolist(),
            strict=True,
        )
        return tuple(Motion(tuple(a), tuple(place), tuple(rate), n) for a, place, rate, n in found)

    def guesses(self) -> tuple[dict[str, Floats], Floats]:
        """Columns and faint votes for the cells never tried, from the motion around them.

        One path through the space leaves open which sensor an exception depends on. The guesses
        break that tie, and are too faint to outvote a sample.
        """
        motions = self.motions()
        flow = Flow(motions, self._periods, max(self._tree.windows))
        mesh = np.stack(np.meshgrid(*self._centres, indexing="ij"), axis=-1).reshape(self._size, -1)
        seen = [list(map(tuple, self._actions.tolist())).index(action) for action in flow.actions]
        action, cell = np.nonzero(self._counts.reshape(-1, self._size)[seen] == 0)
        usual = np.sqrt(np.mean(np.square([motion.rates for motion in motions]), axis=0))
        leanings = (flow.rates(mesh)[action, cell] / (_CLEAR_GUESS * usual + 1e-300)).clip(-1, 1)

        columns = dict.fromkeys(self._tree.sensors, np.full(len(cell), np.nan))
        columns |= dict(zip(self._tree.motors, np.array(flow.actions)[action].T, strict=True))
        columns |= dict(zip(self._axes, mesh[cell].T, strict=True))
        votes = np.zeros((len(cell), len(self._tree.sensors), len(CLASSES)))
        votes[:, self._sensors, 0] = leanings.clip(min=0)
        votes[:, self._sensors, 1] = -leanings.clip(max=0)
        return columns, votes * _GUESS * self._samples.spacings.max()
