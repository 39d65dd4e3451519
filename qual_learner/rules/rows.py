"""Operations along the rows of a trace that never reach across a break in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qual_learner.core.arrays import Bools, Ints


def delayed(values: NDArray[Any], lag: int, runs: Ints, fill: object = np.nan) -> NDArray[Any]:
    """Row k gets the value of row k - lag, or `fill` if a break lies between. Lag may be < 0."""
    if lag == 0:
        return values
    result = np.full_like(values, fill)
    early, late = slice(None, -abs(lag)), slice(abs(lag), None)
    source, target = (early, late) if lag > 0 else (late, early)
    np.copyto(result[target], values[source], where=runs[early] == runs[late])
    return result


def sustained(mask: Bools, before: int, after: int, runs: Ints) -> Bools:
    """Find the rows around which `mask` holds, from `before` rows earlier to `after` later."""
    result = mask.copy()
    for sense, reach in ((1, before), (-1, after)):
        side, done = mask, 0
        while done < reach:  # each pass doubles the stretch that is known to hold
            lag = min(done + 1, reach - done)
            side = side & delayed(side, sense * lag, runs, False)
            done += lag
        result &= side
    return result


def onsets(mask: Bools, known: Bools, runs: Ints) -> Bools:
    """Find the rows in which `mask` holds, and is known not to have held in the row before."""
    onset: Bools = mask & delayed(known & ~mask, 1, runs, False)
    return onset


def stretches(mask: Bools) -> tuple[Ints, Ints]:
    """Give the first row of each unbroken stretch in which `mask` holds, and the row after it."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def number_occasions(away: Bools, runs: Ints) -> Ints:
    """Give rows one number if neither a break nor a row that is `away` lies between them."""
    return np.asarray(np.cumsum(away) + runs)
