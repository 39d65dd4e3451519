"""Finding that a machine changed part-way, so that one law holds before and another after."""

from dataclasses import replace

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.laws.fitting import Fit, fit
from qual_learner.laws.identification import Identifier
from qual_learner.laws.significance import is_complete

_PLACES = 12  # at which a split is tried
_HINT = 0.12  # the gain in loss from refitting each side to first order
_CLEAR = 0.5  # the gain in loss, on each side, of its own law over the other side's
_OVERLAP = 0.6  # of either side's commands: two experiments on one machine are no change


def find_change(whole: Fit, identifier: Identifier) -> tuple[Fit, Fit] | None:
    """Give the laws before and after, if each side's law fails on the other side."""
    sample = whole.sample
    if is_complete(whole) or len(sample.windows) < _PLACES:
        return None
    places = np.linspace(0, len(sample), _PLACES + 1)[2:-2].astype(np.int64)
    losses = [sample.loss(_refitted_apart(whole, place)) for place in places]
    if whole.loss - min(losses) < _HINT:
        return None
    tick = int(sample.ticks[places[np.argmin(losses)]])
    gap = int(np.ptp(sample.ticks)) // _PLACES
    sides = _sides(identifier, tick - gap, tick + gap)
    commands = sample.log[whole.equation.sources[0]].filled[sample.ticks]
    parts = commands[sample.ticks < tick - gap], commands[sample.ticks >= tick + gap]
    ranges = np.array([np.quantile(part, [0.02, 0.98]) for part in parts if len(part)])
    if min(map(len, parts)) < 2 * sample.horizon or ranges[:, 1].min() - ranges[
        :, 0
    ].max() < _OVERLAP * np.ptp(ranges):
        return None
    samples = (side.sample(whole.equation.sources[0]).thinned(len(sample)) for side in sides)
    early, late = (fit(whole.equation, each) for each in samples)
    if not _differ(early, late, _CLEAR / 2):
        return None
    before, after = (side.search() for side in sides)
    if not before or not after or not _differ(before, after, _CLEAR):
        return None
    everywhere = identifier.sample(whole.equation.sources[0])
    misses = np.abs([everywhere.errors([best.equation])[0] for best in (before, after)])
    split = int(np.argmin(np.cumsum(misses[0] - misses[1])))
    pooled = np.r_[misses[0, :split], misses[1, split:]]
    if everywhere.loss(everywhere.errors([whole.equation])[0]) - everywhere.loss(pooled) < _CLEAR:
        return None
    earlier, later = _sides(identifier, *[int(everywhere.ticks[split])] * 2)
    return earlier.refined(before, anew=True), later.refined(after, anew=True)


def _differ(first: Fit, second: Fit, by: float) -> bool:
    pairs = (first, second), (second, first)
    return all(
        own.sample.loss(own.sample.errors([other.equation])[0]) > own.loss + by
        for own, other in pairs
    )


def _sides(identifier: Identifier, end: int, start: int) -> tuple[Identifier, Identifier]:
    ticks = np.arange(len(identifier.starts.log))
    return replace(identifier, within=ticks < end), replace(identifier, within=ticks >= start)


def _refitted_apart(whole: Fit, place: int) -> Floats:
    """The errors that are left when the parameters may differ on the two sides of a place."""
    prior = whole.curvature - whole.weighted @ whole.jacobian.T
    left = []
    for side in (slice(place), slice(place, None)):
        weighted, jacobian = whole.weighted[:, side], whole.jacobian[:, side]
        move = np.linalg.solve(weighted @ jacobian.T + prior, weighted @ whole.errors[side])
        left.append(whole.errors[side] - move @ jacobian)
    return np.concatenate(left)
