"""Writing predicted directions as CSV."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from qual_learner.core.spreadsheets import as_text
from qual_learner.storage.output import replacing

_ROWS_AT_ONCE = 100_000
_CELLS = np.array(["-1", "0", "1", ""], dtype=object)


def write_predictions(directions: pd.DataFrame, path: Path) -> None:
    """Write 1, -1, 0 or nothing for each cell, after the time if the rows are indexed by it."""
    timed = directions.index.name == "time"
    names = list(map(as_text, directions.columns))
    with replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time"] * timed + names)
        starts = range(0, len(directions), _ROWS_AT_ONCE)
        for start in tqdm(starts, "writing", leave=False, delay=0.5, disable=None):
            rows = directions.iloc[start : start + _ROWS_AT_ONCE]
            columns = _CELLS[np.nan_to_num(rows.to_numpy().T + 1, nan=3).astype(int)].tolist()
            times = [np.round(rows.index.to_numpy(), 6).tolist()] if timed else []
            writer.writerows(zip(*times, *columns, strict=True))
