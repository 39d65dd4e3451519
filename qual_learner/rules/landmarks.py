"""The landmarks found so far, and the quantity spaces that they make."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from qual_learner.core.arrays import Bools, Floats, spread_evenly
from qual_learner.core.quantities import QuantitySpace
from qual_learner.core.rule_model import Condition, Evidence, Landmark
from qual_learner.rules.signals import Experience

Kind = Literal["given", "threshold", "lower_stop", "upper_stop", "contact"]

_EVIDENCE_BINS = 40
_MOST_EVIDENCE = 50_000


@dataclass(frozen=True)
class Spaces:
    """Every variable's quantity space. Adding a landmark gives new spaces, to try out."""

    by_variable: dict[str, QuantitySpace]

    @classmethod
    def initial(cls, experience: Experience) -> "Spaces":
        """Only the motors have a landmark to begin with: their zero."""
        spaces = {}
        for name, signal in experience.signals.items():
            motor = signal.variable.role == "motor"
            zero = (Landmark(f"{name}#zero", name, 0.0, 0.0, "given"),) if motor else ()
            spaces[name] = QuantitySpace(name, zero, signal.blur, signal.is_flag)
        return cls(spaces)

    def __getitem__(self, variable: str) -> QuantitySpace:
        return self.by_variable[variable]

    @property
    def landmarks(self) -> list[Landmark]:
        return [landmark for space in self.by_variable.values() for landmark in space.landmarks]

    def of_kind(self, variable: str, *kinds: str) -> list[Landmark]:
        return [landmark for landmark in self[variable].landmarks if landmark.kind in kinds]

    def adding(
        self,
        variable: str,
        low: float,
        high: float,
        kind: Kind,
        evidence: Evidence | None,
        resolution: float = 0.0,
    ) -> tuple["Spaces", Landmark]:
        """Add a landmark, unless one is already within `resolution` of it; then give that one."""
        space = self[variable]
        for known in sorted(space.landmarks, key=lambda mark: abs(mark.value - (low + high) / 2)):
            least, greatest = space.extent(known)
            gap = max(least - high, low - greatest)
            if known.kind == "threshold":  # ranges that only abut are two sensors' own edges
                gap += min(high - low, known.high - known.low) / 2
            if gap <= resolution:
                return self, known
        return self.inserting(variable, low, high, kind, evidence)

    def inserting(
        self, variable: str, low: float, high: float, kind: Kind, evidence: Evidence | None
    ) -> tuple["Spaces", Landmark]:
        """Add a landmark, however near it is to another."""
        name = f"{variable}#{len(self[variable].landmarks)}"
        new = Landmark(name, variable, low, high, kind, 0, evidence)
        return self._with(new), new

    def widening(self, landmark: Landmark, value: float) -> "Spaces":
        """Stretch a landmark's range to take in the value found on another occasion."""
        low, high = min(landmark.low, value), max(landmark.high, value)
        return self._with(replace(landmark, low=low, high=high))

    def _with(self, landmark: Landmark) -> "Spaces":
        space = self[landmark.variable]
        others = (known for known in space.landmarks if known.id != landmark.id)
        landmarks = tuple(sorted((*others, landmark), key=lambda mark: mark.value))
        return Spaces({**self.by_variable, landmark.variable: replace(space, landmarks=landmarks)})


def gather_evidence(values: Floats, outcomes: Bools, effect: Condition) -> Evidence | None:
    """Bin the trials along a landmark's variable, so that a plot can show what changes there."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return None
    known = known[spread_evenly(len(known), _MOST_EVIDENCE)]
    values, outcomes = values[known], outcomes[known]
    low, high = values.min(), values.max()
    bins = np.rint((values - low) * (_EVIDENCE_BINS / (high - low or 1))).astype(np.int64)
    counts = np.bincount(bins)
    used = counts > 0
    return Evidence(
        effect.variable,
        effect.direction or 0,
        tuple((np.bincount(bins, values)[used] / counts[used]).tolist()),
        tuple((np.bincount(bins, outcomes)[used] / counts[used]).round(3).tolist()),
        tuple(counts[used].tolist()),
    )
