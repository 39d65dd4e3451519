"""Tests that keep the tree from explaining chance."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from qual_learner.core.arrays import Bools, Floats, Ints

_CHANCE = 1e-5  # of a false claim, over all the comparisons of one test
_GROUPS = 6
_LEAST_UNITS = 8
_FEW_TURNS = 60
_CLOCKLIKE = 0.93  # rank correlation with time; one step halfway through has 0.87


def predictable(votes: Floats, ranks: Ints, spacings: Floats, noise: Sequence[float]) -> Bools:
    """For each sensor: whether it mostly moves in one way, or in ways that an attribute tells.

    Args:
        ranks: Shape (n, attributes): each sample's bin; -1 if it is unobserved.
    """
    found = np.zeros(votes.shape[1], dtype=bool)
    for sensor, spacing in enumerate(np.ceil(spacings).astype(int)):
        rows = np.flatnonzero(votes[:, sensor].any(axis=1))
        # A sensor that wanders slowly gives one piece of evidence for each time that it turns.
        turns = int(np.count_nonzero(np.diff(votes[rows, sensor].argmax(axis=1))))
        rows = rows[:: max(spacing, len(rows) // max(turns, _FEW_TURNS))]
        own = votes[rows, sensor]
        rising, falling, still = own.sum(axis=0)
        lopsided = (rising - falling) ** 2 > 25 * (rising + falling)
        # With noise, a sensor that does nothing else would count as still.
        lopsided |= still > rising + falling and not noise[sensor]
        found[sensor] = lopsided or _depends(own, ranks[rows], len(found))
    return found


def commands_matter(votes: Floats, ranks: Ints, holds: Ints) -> bool:
    """Whether any sensor moves differently under different commands.

    Each hold of a command counts once: within it, a drift looks just like an effect.
    """
    starts = np.flatnonzero(np.diff(holds, prepend=-1))
    sums = np.add.reduceat(votes, starts)
    means = sums / np.diff(starts, append=len(holds))[:, None, None]
    seen = means.sum(axis=2) > 0
    return any(
        _depends(means[rows, sensor], ranks[starts[rows]], votes.shape[1])
        for sensor, rows in enumerate(seen.T)
    )


def tells_time(values: Floats) -> bool:
    """Whether a sensor only drifts, as a battery does. A test of it would be one of the clock."""
    values = values[np.isfinite(values)]
    if len(values) < _LEAST_UNITS or not np.ptp(values):
        return False
    order = np.argsort(values, kind="stable")
    ranks = np.searchsorted(values[order], values)
    return bool(abs(np.corrcoef(ranks, np.arange(len(values)))[0, 1]) > _CLOCKLIKE)


def _depends(votes: Floats, ranks: Ints, repeats: int) -> bool:
    """A one-way analysis of variance, of direction and of stillness, on each attribute."""
    outcomes = votes[:, 0] - votes[:, 1], votes[:, 2]
    level = _CHANCE / (repeats * ranks.shape[1])
    for rank in ranks.T:
        known = rank >= 0
        if np.count_nonzero(known) < _LEAST_UNITS:
            continue
        levels, groups = np.unique(rank[known], return_inverse=True)
        if len(levels) > _GROUPS:
            groups = groups * _GROUPS // len(levels)
        if any(_chance(outcome[known], groups) < level for outcome in outcomes):
            return True
    return False


def _chance(outcome: Floats, groups: Ints) -> float:
    counts = np.bincount(groups)
    centred = outcome - outcome.mean()
    between = float((np.bincount(groups, centred) ** 2 / counts).sum())
    within = float(centred @ centred) - between + 1.0  # as if one unit had gone the other way
    degrees = len(counts) - 1, len(outcome) - len(counts)
    if min(degrees) < 1:
        return 1.0
    return float(fdtrc(*degrees, between / degrees[0] / (within / degrees[1])))
