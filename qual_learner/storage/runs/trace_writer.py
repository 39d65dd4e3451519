"""Appending steps to trace.csv."""

import csv
import math
import mmap
import os
from pathlib import Path

from qual_learner.core.steps import Step
from qual_learner.core.trace import OWN_COLUMNS
from qual_learner.core.variables import Schema

_TIME_DIGITS = 9


class TraceWriter:
    """Hands each row to the system at once, so that even `kill -9` loses none."""

    def __init__(self, path: Path, schema: Schema, earliest: float = -math.inf) -> None:
        """If a resumed world's clock starts again, it is shifted to begin at `earliest`."""
        _drop_torn_line(path)
        self._file = path.open("a", encoding="utf-8", newline="", buffering=1)
        self._writer = csv.writer(self._file, lineterminator="\n")
        self._earliest = earliest
        self._shift: float | None = None
        if not self._file.tell():
            self._writer.writerow([*OWN_COLUMNS, *schema.names])

    def append(self, step: Step) -> None:
        if self._shift is None:
            self._shift = max(self._earliest - step.observation.time, 0.0)
        time = round(step.observation.time + self._shift, _TIME_DIGITS)
        values = step.motors + step.observation.sensors
        cells = ["" if math.isnan(value) else float(value) for value in values]
        self._writer.writerow([time, step.segment, step.override, *cells])

    def sync(self) -> None:
        """Make the rows so far survive a power cut too."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def _drop_torn_line(path: Path) -> None:
    if path.exists() and path.stat().st_size:
        with path.open("r+b") as file:
            with mmap.mmap(file.fileno(), 0) as content:
                end = content.rfind(b"\n") + 1
            file.truncate(end)
