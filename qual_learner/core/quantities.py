"""Quantity spaces: a variable's values as its landmarks and the intervals between them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.rule_model import Condition, Landmark, RuleModel

UNKNOWN = -9
_SIGMAS = 3.0
_REPEATABILITY = 0.001  # of its span, for any sensor that is not exact


def blur(noise: float, limits: tuple[float, float]) -> float:
    """The deviation of readings of one place, on separate visits."""
    return max(noise, _REPEATABILITY * (limits[1] - limits[0])) if noise else 0.0


@dataclass(frozen=True)
class QuantitySpace:
    """Value 2i + 1 is landmark i, and 2i is the interval below it. A Boolean has 0 and 1.

    Attributes:
        landmarks: In rising order.
        blur: How far readings of one place scatter, so that one a little outside a stop is at it.
    """

    variable: str
    landmarks: tuple[Landmark, ...] = ()
    blur: float = 0.0
    boolean: bool = False

    @classmethod
    def of(cls, model: RuleModel, variable: str) -> "QuantitySpace":
        sensing = model.sensing_of(variable)
        return cls(variable, model.landmarks_of(variable), blur(sensing.noise, sensing.span))

    def __len__(self) -> int:
        return 2 if self.boolean else 2 * len(self.landmarks) + 1

    def extent(self, landmark: Landmark) -> tuple[float, float]:
        """The least and greatest reading that counts as being at a landmark."""
        if landmark.kind == "threshold" and landmark.low < landmark.high:
            # Its ends are readings that were seen to behave as below it and as above it.
            return np.nextafter(landmark.low, np.inf), np.nextafter(landmark.high, -np.inf)
        if landmark.kind in ("given", "threshold"):
            return landmark.low, landmark.high
        reach = _SIGMAS * self.blur
        return (
            -np.inf if landmark.kind == "lower_stop" else min(landmark.low, landmark.value - reach),
            np.inf if landmark.kind == "upper_stop" else max(landmark.high, landmark.value + reach),
        )

    def encode(self, values: Floats) -> NDArray[np.int16]:
        """Give each reading its qualitative value, or UNKNOWN."""
        codes = ((values > 0.5) & self.boolean).astype(np.int16)
        for low, high in map(self.extent, self.landmarks):
            codes += values >= low
            codes += values > high
        codes[np.isnan(values)] = UNKNOWN
        return codes

    def at_any(self, values: Floats) -> Bools:
        """Say which readings are at a landmark, and not between two."""
        codes = self.encode(values)
        return (codes != UNKNOWN) & (codes % 2 == 1)

    def condition(self, code: int) -> Condition:
        """Name a qualitative value."""
        if self.boolean:
            return Condition(self.variable, equals=bool(code))
        index, at = divmod(code, 2)
        ids = ["", *(landmark.id for landmark in self.landmarks), ""]
        if at:
            return Condition(self.variable, at=ids[index + 1])
        return Condition(self.variable, above=ids[index], below=ids[index + 1])

    def holds(self, condition: Condition, values: Floats) -> Bools:
        """Say which readings meet a condition on the magnitude. An unobserved one does not."""
        if condition.equals is not None:
            return values > 0.5 if condition.equals else values <= 0.5
        extents = {landmark.id: self.extent(landmark) for landmark in self.landmarks}
        if condition.at:
            low, high = extents[condition.at]
            return (low <= values) & (values <= high)
        low = extents[condition.above][1] if condition.above else -np.inf
        high = extents[condition.below][0] if condition.below else np.inf
        return (low < values) & (values < high)
