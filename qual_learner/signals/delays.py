"""Delays: regressing a sensor's changes on a command's, at every lag at once."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from qual_learner.core.arrays import Floats

_WILD = 3.0  # times a large change: a greater one is cut down to this


@dataclass(frozen=True, eq=False)
class Effect:
    """A sensor's changes, less their mean.

    Attributes:
        spectra: Of the changes, and of the mask of those that are known.
        power: Their sum of squares.
        count: How many are known.
        largest: The size of the greatest.
    """

    spectra: Floats
    power: float
    count: int
    largest: float


class LagSearch:
    """Fits effect[t] = slope × cause[t − lag] over `rows` rows, for each lag from 0 to `reach`.

    Causes and effects are transformed apart, so that each can be paired with many.
    """

    def __init__(self, rows: int, reach: int) -> None:
        self.reach = reach
        self._size = fft.next_fast_len(rows + reach, real=True)

    def causes(self, changes: Floats) -> Floats:
        """Transform changes of shape (causes, rows), which have no gaps."""
        return np.asarray(fft.rfft([changes, changes**2], self._size).conj())

    def effect(self, changes: Floats) -> Effect:
        """Transform changes in which NaN is unknown."""
        known = ~np.isnan(changes)
        moving = np.abs(changes[known & (changes != 0)])
        wild = _WILD * np.quantile(moving, 0.95) if len(moving) else 0.0
        changes = np.where(known, changes.clip(-wild, wild), 0.0)
        changes = (changes - changes.sum() / max(known.sum(), 1)) * known
        spectra, largest = fft.rfft([changes, known], self._size), np.abs(changes).max(initial=0)
        return Effect(spectra, float(changes @ changes), int(known.sum()), float(largest))

    def joint_causes(self, changes: Floats) -> tuple[Floats, Floats]:
        """Transform changes of shape (groups, causes, rows), for `fit_jointly`."""
        normal = changes @ changes.transpose(0, 2, 1)
        normal += np.eye(changes.shape[1]) * (1e-6 * normal + 1e-300)
        return fft.rfft(changes, self._size).conj(), np.asarray(np.linalg.inv(normal))

    def fit_jointly(self, causes: tuple[Floats, Floats], effect: Effect) -> tuple[Floats, Floats]:
        """The slopes (groups, causes, lags) of each group, and the shares (groups, lags)."""
        spectra, inverse = causes
        products = fft.irfft(spectra * effect.spectra[0], self._size)[..., : self.reach + 1]
        slopes = inverse @ products
        return slopes, (slopes * products).sum(axis=1) / effect.power

    def fit(self, causes: Floats, effect: Effect) -> tuple[Floats, Floats]:
        """Shapes (causes, lags): the slopes, and the shares of the effect's power explained."""
        sums = fft.irfft(causes * effect.spectra[:, None], self._size)
        products, energy = sums[..., : self.reach + 1]
        # At a lag that leaves little of the cause in view, anything fits.
        energy = energy.clip(min=energy.max(axis=1, keepdims=True).clip(min=0) / 10 + 1e-300)
        return products / energy, np.asarray(products**2 / energy / effect.power)
