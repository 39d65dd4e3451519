"""Reading a run's own trace.csv back exactly, to carry the run on."""

import csv
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from qual_learner.core.errors import InputError
from qual_learner.core.trace import OWN_COLUMNS, Trace
from qual_learner.core.variables import Schema


def read_trace(path: str | Path, schema: Schema) -> Trace:
    """Read every whole line, bit for bit. A last line that a crash tore is left out."""
    content = Path(path).read_bytes()
    content = content[: content.rfind(b"\n") + 1]
    expected = [*OWN_COLUMNS, *schema.names]
    header = content[: content.find(b"\n") + 1].decode("utf-8-sig", errors="replace")
    if header and (found := next(csv.reader([header]))) != expected:
        raise InputError(
            f"{path}: line 1: expected this robot's columns, {', '.join(expected)}; "
            f"found {', '.join(found)[:200]}."
        )
    try:
        with warnings.catch_warnings():
            # Older pandas is exact only when asked; newer pandas always is, and says so.
            warnings.filterwarnings("ignore", ".*float_precision")
            frame = pd.read_csv(
                io.BytesIO(content),
                names=expected,
                skiprows=1,
                dtype=dict.fromkeys(expected, float) | {"segment": np.int64, "override": str},
                float_precision="round_trip",
            )
    except ValueError as error:
        raise InputError(f"{path}: not a trace as `run` wrote it: {error}") from None
    return Trace(
        schema,
        frame["time"].to_numpy(copy=True),
        frame["segment"].to_numpy(copy=True),
        frame["override"].notna().to_numpy(copy=True),
        np.array(frame[list(schema.names)], dtype=float, order="C"),
    )
