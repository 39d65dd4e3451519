"""poses.csv: where each object truly was, beside where the tracker saw it."""

import csv
from collections.abc import Mapping
from pathlib import Path

from qual_learner.core.steps import Pose, Scene

POSES = "poses.csv"
_COLUMNS = ("time", "object", "x", "y", "heading", "z", "seen_x", "seen_y", "seen_heading")


class PoseLog:
    def __init__(self, path: Path) -> None:
        self._file = path.open("a", newline="", encoding="utf-8", buffering=1)
        self._writer = csv.writer(self._file, lineterminator="\n")
        if not self._file.tell():
            self._writer.writerow(_COLUMNS)
        self._truths: dict[int, Mapping[str, tuple[Pose, float]]] = {}

    def expect(self, tick: int, truth: Mapping[str, tuple[Pose, float]]) -> None:
        """Keep each object's true pose and height, until the tracker has answered."""
        self._truths[tick] = truth

    def record(self, seen: Scene) -> None:
        for name, (pose, z) in self._truths.pop(seen.tick, {}).items():
            numbers = [f"{number:.6f}" for number in (*pose, z, *seen.poses.get(name, ()))]
            unseen = [""] * (len(_COLUMNS) - 2 - len(numbers))
            self._writer.writerow([f"{seen.time:.3f}", name, *numbers, *unseen])

    def close(self) -> None:
        self._file.close()
