"""Arithmetic on values that wrap."""

import math
from typing import TypeVar

from qual_learner.core.arrays import Floats

Angle = TypeVar("Angle", float, Floats)


def wrap(angle: Angle, period: float = math.tau) -> Angle:
    """Bring an angle, or a difference of angles, into [-period / 2, period / 2)."""
    return (angle + period / 2) % period - period / 2
