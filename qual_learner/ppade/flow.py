"""How fast each of a few actions moves the sensors, in the places seen and between them."""

from collections.abc import Sequence

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.tree_model import Motion

_ANGLE_SCALE = 1.0  # radians over which a rate is expected to change
_RANGE_SCALE = 0.5  # likewise, as a share of what has been seen of any other sensor
_OWN_SHARE = 0.1  # how much of that change is expected to differ between actions


class Flow:
    """Gaussian-process regression of rates on places, in which one action informs another.

    Args:
        periods: For each axis of the places, the length of one turn if it wraps.
        window: The longest over which a rate was taken, which says how noisy they are.
    """

    def __init__(
        self, motions: Sequence[Motion], periods: Sequence[float | None], window: int
    ) -> None:
        self.actions = sorted({motion.action for motion in motions})
        self._periods = periods
        self._places = np.array([motion.place for motion in motions])
        self._own = np.array([[motion.action == one for motion in motions] for one in self.actions])
        rates = np.array([motion.rates for motion in motions])
        counts = np.array([motion.count for motion in motions])

        near = self.nearness(self._places, self._places)
        covariance = near + (self._own.T @ self._own) * (1 + _OWN_SHARE * near)
        covariance += np.diag(0.01 + 0.1 * (window - 1) / counts)
        self._weights = np.linalg.solve(covariance, rates)

    def rates(self, places: Floats) -> Floats:
        """Shape (actions, places, axes), per second."""
        own = self._weights * self._own[..., None]
        shared = self.nearness(places, self._places) @ (self._weights + _OWN_SHARE * own)
        rates: Floats = shared + own.sum(axis=1, keepdims=True)
        return rates

    def nearness(self, places: Floats, others: Floats) -> Floats:
        """Shape (places, others): 1 where rates should be equal, 0 where unrelated."""
        pairs = zip(self._features(places), self._features(others), strict=True)
        nearness: Floats = np.exp(-sum(np.subtract.outer(*pair) ** 2 for pair in pairs) / 2)
        return nearness

    def _features(self, places: Floats) -> list[Floats]:
        """Beyond what was seen, the robot is assumed to move as it did at the edge."""
        features = []
        for period, values, seen in zip(self._periods, places.T, self._places.T, strict=True):
            if period:
                angles = values * 2 * np.pi / period
                features += [np.cos(angles) / _ANGLE_SCALE, np.sin(angles) / _ANGLE_SCALE]
            else:
                features.append(
                    values.clip(seen.min(), seen.max()) / (_RANGE_SCALE * np.ptp(seen) or 1)
                )
        return features
