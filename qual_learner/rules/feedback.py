"""Telling a command that follows a sensor, as a controller's does, from one that drives it."""

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.rules.correlation import correlation
from qual_learner.rules.signals import Signal

_FOLLOWS = 0.8
_MOST_ROWS = 40_000


def lags_behind(correlations: list[Floats], reach: int) -> bool:
    """Say whether the command echoes what the sensor did before, better than what it does next."""
    strength = np.abs(correlations)
    earlier, later = strength[:, -reach:].max(), strength[:, : reach + 1].max()
    return bool(earlier > _FOLLOWS and 1 - earlier < 0.8 * (1 - later))


def reacts_at_once(motor: Signal, sensor: Signal, as_speed: bool) -> bool:
    """Say whether the command could have been computed from the reading in its own row.

    Args:
        as_speed: The alternative is that the command sets the reading, with no delay.
    """
    command, reading = motor.values[:_MOST_ROWS], sensor.values[:_MOST_ROWS]
    strength = abs(correlation(command, reading))
    as_rough = motor.noise / motor.span >= 0.5 * sensor.noise / sensor.span
    if strength > _FOLLOWS and not motor.held and as_rough:
        return True
    if not as_speed or strength < _FOLLOWS / 2:
        return False
    # The reading fixes the command, while under one command the reading drifts.
    drift, leeway = _unexplained(reading, command), _unexplained(command, reading)
    return correlation(drift[1:], drift[:-1]) > 0.5 and bool(leeway.var() < drift.var() / 4)


def _unexplained(target: Floats, given: Floats) -> Floats:
    """The target less its mean in each bin of `given`, in its own standard deviations."""
    known = ~np.isnan(target + given)
    target, given = target[known], given[known]
    bins = np.searchsorted(np.quantile(given, np.linspace(0, 1, 101)), given)
    means = np.bincount(bins, target) / np.bincount(bins).clip(min=1)
    return np.asarray((target - means[bins]) / (target.std() or 1))
