"""Names for the array types, and a way to bound the rows that are read."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def spread_evenly(count: int, most: int, block: int = 1) -> Ints:
    """Choose at most `most` of `count` rows, in evenly spaced blocks."""
    if count <= most:
        return np.arange(count)
    starts = np.linspace(0, count - block, most // block).astype(np.int64)
    return (starts[:, None] + np.arange(block)).ravel()


def count_visits(rows: Ints | Bools, away: Bools) -> int:
    """Count the separate occasions among `rows`: those with a row that is `away` between them."""
    return len(np.unique(np.cumsum(away)[rows]))
