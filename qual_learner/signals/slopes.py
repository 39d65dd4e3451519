"""Derivatives with respect to time, by divided differences or by a local regression."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats, Ints

Method = Literal["differences", "linear", "lwr", "loess"]

_ROBUST_PASSES = 2
_OUTLIER = 6.0  # Cleveland's: a residual of this many median residuals has no weight


@dataclass(frozen=True, eq=False)
class Slopes:
    """A straight line at each of some rows. All NaN where there is too little to fit.

    Attributes:
        level: The line's value at the row's own time.
        error: The standard error of `rate`, for noise of standard deviation 1.
    """

    level: Floats
    rate: Floats
    error: Floats


def slopes(
    times: Floats,
    values: Floats,
    stretches: Ints,
    rows: Ints,
    method: Method = "differences",
    window: int = 1,
    period: float | None = None,
) -> Slopes:
    """Estimate d(values)/dt between each of `rows` and the row after it.

    "differences" uses those two rows; a row with no next repeats the one before. The others
    fit a line to `window` rows on each side: "linear" with equal weights, "lwr" with a Gaussian
    kernel, and "loess" with a tricube kernel and further passes that discount outliers.

    Args:
        stretches: Shape (n,). A number for the step from each row to the next, or -1 if there is
            none. Only steps that share a number are used together.
        period: The length of one turn, if the values wrap.
    """
    if method == "differences":
        window = 1
    steps = rows - (stretches[rows] < 0)
    stretch = stretches[steps, None]
    offsets = np.arange(1 - window, window + 1)
    wanted = steps[:, None] + offsets
    near = wanted.clip(0, len(times) - 1)

    elapsed = times[near] - times[rows, None]
    change = values[near] - values[rows, None]
    if period:
        change = _unwrapped(change, period, window - 1)
    joined = (stretches[near - (offsets > 0)] == stretch) & (stretch >= 0)
    known = joined & (near == wanted) & np.isfinite(change)
    change[~known] = elapsed[~known] = 0.0

    weights = known * _kernel(method, (offsets - 0.5) / window)
    line = _fit_line(elapsed, change, weights)
    for _ in range(_ROBUST_PASSES if method == "loess" and window > 1 else 0):
        residuals = np.abs(change - line.level[:, None] - line.rate[:, None] * elapsed)
        line = _fit_line(elapsed, change, weights * _bisquare(residuals, known))
    return Slopes(values[rows] + line.level, line.rate, line.error)


def step_slopes(change: Floats, window: int) -> Floats:
    """The "linear" slope per row, from the change in every step, by one convolution.

    The `window` of steps is centred on each. The slope is NaN unless all their changes are known.
    """
    if window == 1 or len(change) < window:
        return change
    weights = np.arange(1, window + 1) * np.arange(window, 0, -1)
    edge = np.full(window // 2, np.nan)
    return np.r_[edge, np.convolve(change, weights / weights.sum(), "valid"), edge]


def slope_error(window: int) -> float:
    """The standard error of `step_slopes`, for noise of standard deviation 1."""
    return math.sqrt(12 / (window * (window + 1) * (window + 2)))


def _unwrapped(change: Floats, period: float, centre: int) -> Floats:
    """Undo wrapping within each window, which may span many turns."""
    change = wrap(change, period)
    jumps = np.nan_to_num(np.round(np.diff(change, prepend=change[:, :1]) / period))
    turns = jumps.cumsum(axis=1)
    unwrapped: Floats = change - period * (turns - turns[:, [centre]])
    return unwrapped


def _kernel(method: Method, distance: Floats) -> Floats:
    if method == "lwr":
        return np.exp(-2 * distance**2)
    if method == "loess":
        return (1 - np.abs(distance) ** 3) ** 3
    return np.ones_like(distance)


def _bisquare(residuals: Floats, known: Bools) -> Floats:
    usual = np.ma.median(np.ma.array(residuals, mask=~known), axis=1).filled(0.0)[:, None]
    scaled = np.divide(residuals, _OUTLIER * usual, out=np.zeros_like(residuals), where=usual > 0)
    weights: Floats = (1 - scaled.clip(max=1) ** 2) ** 2
    return weights


def _fit_line(x: Floats, y: Floats, weights: Floats) -> Slopes:
    """Weighted least squares along each row."""
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = weights / weights.sum(axis=1, keepdims=True)
        x_mean = np.einsum("ij,ij->i", weights, x)
        x = x - x_mean[:, None]
        leverage = weights * x
        leverage /= np.einsum("ij,ij->i", leverage, x)[:, None]
    leverage[np.count_nonzero(weights, axis=1) < 2] = np.nan
    rate = np.einsum("ij,ij->i", leverage, y)
    level = np.einsum("ij,ij->i", weights, y) - rate * x_mean
    return Slopes(level, rate, np.sqrt(np.einsum("ij,ij->i", leverage, leverage)))
