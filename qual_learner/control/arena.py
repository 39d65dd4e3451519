"""The geometry of where a robot may go: inside the fence, and clear of other objects."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats
from qual_learner.core.steps import Pose

_DIRECTIONS = np.linspace(-math.pi, math.pi, 72, endpoint=False)
_SPREAD = 6  # directions on each side of a way out that must be open too: 30°
_ENOUGH_RUN = 0.4  # m


@dataclass(frozen=True)
class Hazard:
    """An edge or an object.

    Attributes:
        gap: How far the robot's centre may still go toward it, in metres.
        direction: In which it lies, in world coordinates.
    """

    name: str
    gap: float
    direction: float


@dataclass(frozen=True)
class Arena:
    """The limits on the robot's centre.

    Attributes:
        box: x_min, y_min, x_max and y_max; None on an open plane.
        clearance: The least distance to each obstacle.
    """

    box: tuple[float, float, float, float] | None
    clearance: float

    def shrunk(self, margin: float) -> "Arena":
        clearance = self.clearance + margin if self.clearance else 0.0
        if self.box is None:
            return Arena(None, clearance)
        x_min, y_min, x_max, y_max = self.box
        return Arena((x_min + margin, y_min + margin, x_max - margin, y_max - margin), clearance)

    def within(self, reach: float, pose: Pose, obstacles: Mapping[str, Pose]) -> Iterator[Hazard]:
        """The hazards that are less than `reach` metres away."""
        if self.box:
            x_min, y_min, x_max, y_max = self.box
            gaps = x_max - pose.x, y_max - pose.y, pose.x - x_min, pose.y - y_min
            for quarter, gap in enumerate(gaps):
                if gap < reach:
                    yield Hazard("fence", gap, quarter * math.pi / 2)
        if self.clearance:
            for name, obstacle in obstacles.items():
                dx, dy = obstacle.x - pose.x, obstacle.y - pose.y
                if (gap := math.hypot(dx, dy) - self.clearance) < reach:
                    yield Hazard(name, gap, math.atan2(dy, dx))

    def way_out(self, pose: Pose, travel: float, obstacles: Mapping[str, Pose]) -> float:
        """The least turn from the direction `travel` to one with open floor ahead and beside."""
        runs = self._free_runs(pose, obstacles)
        beside = np.min([np.roll(runs, by) for by in range(-_SPREAD, _SPREAD + 1)], axis=0)
        if beside.max() > 0:
            runs = beside
        turns = wrap(_DIRECTIONS - travel)[runs >= min(_ENOUGH_RUN, 0.8 * runs.max())]
        return float(turns[np.abs(turns).argmin()])

    def _free_runs(self, pose: Pose, obstacles: Mapping[str, Pose]) -> Floats:
        """How far the robot could go straight in each direction. 0 deeper into a hazard."""
        runs = np.full(len(_DIRECTIONS), np.inf)
        for hazard in self.within(math.inf, pose, obstacles):
            closing = np.cos(_DIRECTIONS - hazard.direction)
            toward = closing > 1e-9
            if hazard.name in obstacles:
                distance = hazard.gap + self.clearance
                half_chord_squared = self.clearance**2 - distance**2 * (1 - closing**2)
                toward &= half_chord_squared > 0
                hits = distance * closing[toward] - np.sqrt(half_chord_squared[toward])
            else:
                hits = hazard.gap / closing[toward]
            runs[toward] = np.minimum(runs[toward], np.maximum(hits, 0.0))
        return runs
