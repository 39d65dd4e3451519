"""Arithmetic on values that wrap."""

import math
from typing import TypeVar

from qual_learner.core.arrays import Floats

Angle = TypeVar("Angle", float, Floats)


def wrap(angle: Angle, period: float | None = math.tau) -> Angle:
    """Bring an angle, or a difference, into [-period / 2, period / 2), if it has a period."""
    return (angle + period / 2) % period - period / 2 if period else angle
