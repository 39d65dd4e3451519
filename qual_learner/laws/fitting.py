"""Fitting an equation's parameters by simulation: Levenberg–Marquardt on the objective's loss.

SciPy's solvers ask for one simulation at a time. Here all of a Jacobian's are stepped at once,
which is several times quicker.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.laws.coordinates import GATES, SLOPES, Coordinates
from qual_learner.laws.equation import Equation, Key
from qual_learner.laws.objective import Sample

FOLDS = 16
COVER = 2.131  # Student's t that holds 95%, for so many folds
_NUDGE = 2e-3  # of a parameter's scale, for its derivative: enough to step over small kinks
_DAMPING = 1e-3
_CONVERGED = 4e-4  # of the loss
_MOST_STEPS = 12
_ZOOMS = 0.06, 0.008, 0.001  # of a span: how far on each side an edge is sought, pass by pass
_TRIES = 13  # places in each pass


@dataclass(frozen=True, eq=False)
class Fit:
    """An equation on a sample, with what it takes to judge changes to it.

    Attributes:
        jacobian: Shape (keys, errors): how the simulated readings change along each coordinate.
    """

    equation: Equation
    sample: Sample
    coordinates: Coordinates
    errors: Floats
    jacobian: Floats

    @classmethod
    def at(cls, equation: Equation, sample: Sample, pinned: Collection[Key] = ()) -> "Fit":
        coordinates = Coordinates(equation, sample, pinned)
        nudges = np.full(len(coordinates.keys), _NUDGE)
        nudges[coordinates.at_bound(nudges)] *= -1
        errors = sample.errors([equation, *coordinates.equations_at(np.diag(nudges))])
        jacobian = (errors[0] - errors[1:]) / nudges[:, None]
        return cls(equation, sample, coordinates, errors[0], jacobian)

    @property
    def keys(self) -> list[Key]:
        return self.coordinates.keys

    @cached_property
    def loss(self) -> float:
        return float(self.sample.loss(self.errors))

    @cached_property
    def price(self) -> float:
        return self.sample.price(self.errors)

    @cached_property
    def error(self) -> float:
        """The size of a typical error: their RMS, less that of the outliers."""
        return float(np.sqrt(np.average(self.errors**2, weights=self.weights)))

    @cached_property
    def weights(self) -> Floats:
        return self.sample.weights(self.errors)

    @cached_property
    def weighted(self) -> Floats:
        return self.jacobian * self.weights

    @cached_property
    def curvature(self) -> Floats:
        """JᵀWJ, with a prior that keeps each parameter within about its scale."""
        prior = (self.error**2 + self.sample.floor**2) * np.eye(len(self.keys))
        return np.asarray(self.weighted @ self.jacobian.T + prior)

    def move_for(self, errors: Floats, free: Bools | None = None, damping: float = 0.0) -> Floats:
        """Shape (..., keys): the Gauss–Newton move of the `free` parameters against `errors`."""
        free = np.ones(len(self.keys), dtype=bool) if free is None else free
        curvature = self.curvature[np.ix_(free, free)]
        curvature = curvature + damping * np.diag(np.diag(curvature))
        move = np.zeros((*errors.shape[:-1], len(self.keys)))
        move[..., free] = np.linalg.solve(curvature, self.weighted[free] @ errors.T).T
        return move

    def all_but(self, keys: Collection[Key]) -> Bools:
        return np.array([key not in keys for key in self.keys], dtype=bool)

    @cached_property
    def folds(self) -> Floats:
        """Shape (FOLDS, errors): which errors each of some whole stretches holds."""
        count = len(self.errors)
        pieces = np.arange(count) * FOLDS * (1 if count > 50 * FOLDS else 3) // count
        return np.asarray(pieces % FOLDS == np.arange(FOLDS)[:, None])

    @cached_property
    def held_out_moves(self) -> Floats:
        """Shape (FOLDS, keys): the one-step refit without each fold."""
        free = self.all_but(jumps_of(self.equation))
        weighted, jacobian = self.weighted[free], self.jacobian[free]
        parts = [(weighted[:, fold], jacobian[:, fold], fold) for fold in self.folds]
        curvatures = self.curvature[np.ix_(free, free)] - np.array([w @ j.T for w, j, _ in parts])
        pulls = np.array([w @ self.errors[fold] for w, _, fold in parts])
        moves = np.zeros((FOLDS, len(free)))
        moves[:, free] = np.linalg.solve(curvatures, (pulls.mean(0) - pulls)[..., None])[..., 0]
        return moves

    @cached_property
    def held_out_loss(self) -> float:
        shifts = (self.held_out_moves.T[:, self.folds.argmax(axis=0)] * self.jacobian).sum(axis=0)
        return float(self.sample.loss(self.errors - shifts))


def fit(equation: Equation, sample: Sample, pinned: Collection[Key] = ()) -> Fit:
    """Descend to the nearest minimum. Edges at which the drive jumps are sought by trial."""
    best = _descend(Fit.at(equation, sample, pinned), pinned)
    if edges := [key for key in jumps_of(equation) if key not in pinned]:
        placed = best
        for key in edges:
            placed = _place_edge(placed, key, pinned)
        best = _descend(placed, pinned) if placed is not best else best
    return best


def _descend(best: Fit, pinned: Collection[Key]) -> Fit:
    sample = best.sample
    smooth = best.all_but(jumps_of(best.equation))
    linear = np.array([name in SLOPES or name == "offset" for _, name in best.keys], dtype=bool)
    undelayed = smooth & np.array([name != "delay" for _, name in best.keys], dtype=bool)
    for _ in range(_MOST_STEPS if best.keys else 0):
        free = smooth & ~best.coordinates.at_bound(best.move_for(best.errors, smooth, _DAMPING))
        move = best.move_for(best.errors, free, _DAMPING)
        expected = best.loss - sample.loss(best.errors - move @ best.jacobian)
        if expected < _CONVERGED:
            break
        trial = Fit.at(best.coordinates.equations_at(move[None])[0], sample, pinned)
        if best.loss - trial.loss < expected / 4:
            # The loss has a kink at each whole delay, and is far from quadratic in a corner.
            options = (free, 0.03), (free, 1.0), (free & undelayed, 0.01), (linear, _DAMPING)
            moves = [move / 2, move / 6, *(best.move_for(best.errors, *how) for how in options)]
            equations = best.coordinates.equations_at(np.array(moves))
            losses = sample.loss(sample.errors(equations))
            if losses.min() < min(trial.loss, best.loss):
                trial = Fit.at(equations[losses.argmin()], sample, pinned)
        gain = best.loss - trial.loss
        best = trial if gain > 0 else best
        if gain < _CONVERGED:
            break
    return best


def jumps_of(equation: Equation) -> list[Key]:
    """The parameters at which the drive is discontinuous, so that they have no derivative."""
    return [
        (owner, name)
        for owner, name in equation
        if name.startswith("ignored")
        or name in GATES
        or (name.startswith("band") and (owner, name.replace("band", "jump")) in equation)
    ]


def variable_of(equation: Equation, key: Key) -> str:
    return equation.factors[key[0]] if key[1] in GATES else key[0]


def edge_profile(best: Fit, key: Key, reach: float) -> tuple[Floats, Floats, list[Equation]]:
    """Try an edge midway between the values that were seen near it, refitting the rest.

    Returns the places, and the loss and the equation at each.
    """
    (owner, name), equation = key, best.equation
    column = best.sample.log[variable_of(equation, key)]
    gaps = (column.levels[1:] + column.levels[:-1]) / 2
    wanted = equation[key] + reach * column.width * np.linspace(-1, 1, _TRIES)
    nearest = (np.searchsorted(column.levels, wanted) - 1).clip(0, len(gaps) - 1)
    places = gaps[np.unique(np.r_[nearest, nearest[0] - 1, nearest[-1] + 1].clip(0, len(gaps) - 1))]
    changes = [{key: place} for place in places.tolist()]
    if name.startswith("band"):  # the line beyond the edge stays where it is
        jump, values = (owner, name.replace("band", "jump")), equation.parameters[owner]
        gain = values.get("reverse_gain" if name == "band_low" else "gain", values["gain"])
        for change in changes:
            change[jump] = equation[jump] + gain * (change[key] - equation[key])
    equations = [equation.changed(change) for change in changes]
    errors = best.sample.errors(equations)
    errors -= best.move_for(errors, best.all_but(jumps_of(equation))) @ best.jacobian
    return places, best.sample.loss(errors), equations


def _place_edge(best: Fit, key: Key, pinned: Collection[Key]) -> Fit:
    for reach in _ZOOMS:
        places, losses, equations = edge_profile(best, key, reach)
        # Of places that fit alike, the middle one is the best guess.
        alike = np.flatnonzero(losses <= losses.min() + 1e-9)
        chosen = alike[len(alike) // 2]
        if places[chosen] != best.equation[key]:
            best = Fit.at(equations[chosen], best.sample, pinned)
        if len(places) < _TRIES / 2:
            break
    return best
