"""Writing what `predict` and `simulate` give as CSV."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from qual_learner.core.arrays import Floats
from qual_learner.core.spreadsheets import as_text
from qual_learner.storage.output import replacing

_ROWS_AT_ONCE = 100_000
_DIRECTIONS = np.array(["-1", "0", "1", ""], dtype=object)


def write_directions(directions: pd.DataFrame, path: Path) -> None:
    """Write 1, -1, 0 or nothing for each cell."""
    _write(directions, path, lambda cells: _DIRECTIONS[np.nan_to_num(cells + 1, nan=3).astype(int)])


def write_values(values: pd.DataFrame, path: Path) -> None:
    """Write each number so that it reads back bit for bit, and nothing for NaN."""
    _write(values, path, lambda cells: np.where(np.isnan(cells), "", cells.astype(object)))


def _write(frame: pd.DataFrame, path: Path, spell: Callable[[Floats], Any]) -> None:
    """The time comes first, if the rows are indexed by it."""
    timed = frame.index.name == "time"
    with replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time"] * timed + list(map(as_text, frame.columns)))
        starts = range(0, len(frame), _ROWS_AT_ONCE)
        for start in tqdm(starts, "writing", leave=False, delay=0.5, disable=None):
            rows = frame.iloc[start : start + _ROWS_AT_ONCE]
            times = [np.round(rows.index.to_numpy(), 6).tolist()] if timed else []
            writer.writerows(zip(*times, *spell(rows.to_numpy().T).tolist(), strict=True))
