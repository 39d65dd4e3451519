"""Entropy, and the cut of a variable that best separates successes from failures."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from qual_learner.core.arrays import Bools, Floats, Ints

_PLAUSIBLE_BITS = 3.0 / math.log(2)  # cuts this much less likely than the best are ruled out


def information(successes: Ints | int, counts: Ints | int) -> Floats:
    """The bits needed to say which of `counts` trials were the successes: count × entropy."""
    failures = counts - successes
    nats = xlogy(counts, counts) - xlogy(successes, successes) - xlogy(failures, failures)
    return np.asarray(nats / math.log(2))


@dataclass(frozen=True)
class Cut:
    """The best place to split some trials.

    Attributes:
        value: Midway between the two values that it separates.
        low: With `high`, the range of the cuts that are nearly as likely.
        gain: In bits for each trial.
        below: The share of successes below it; likewise `above`.
        worthwhile: It passes Fayyad & Irani's test of minimum description length.
    """

    value: float
    low: float
    high: float
    gain: float
    below: float
    above: float
    worthwhile: bool


def best_cut(values: Floats, outcomes: Bools, least_side: int = 1) -> Cut | None:
    """Find the cut of highest information gain that has `least_side` trials on each side."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values, count = values[order], len(order)
    sizes = np.flatnonzero(values[1:] > values[:-1]) + 1
    sizes = sizes[(sizes >= least_side) & (sizes <= count - least_side)]
    running = np.cumsum(outcomes[order], dtype=np.int64)
    if not len(sizes) or running[-1] in (0, count):
        return None
    total, left = running[-1], running[sizes - 1]
    cost_left, cost_right = information(left, sizes), information(total - left, count - sizes)
    cost = cost_left + cost_right
    best = int(cost.argmin())
    size, plausible = sizes[best], sizes[cost <= cost[best] + _PLAUSIBLE_BITS]
    before = float(information(total, count))
    entropies = before / count - cost_left[best] / size - cost_right[best] / (count - size)
    price = math.log2(count - 1) + math.log2(7) - 2 * entropies
    return Cut(
        value=float(values[size - 1] + values[size]) / 2,
        low=float(values[plausible[0] - 1]),
        high=float(values[plausible[-1]]),
        gain=float(before - cost[best]) / count,
        below=float(left[best] / size),
        above=float((total - left[best]) / (count - size)),
        worthwhile=bool(before - cost[best] > price),
    )
