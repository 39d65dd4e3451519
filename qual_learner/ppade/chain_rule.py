"""Parametric Padé: derivatives with respect to other variables, from those with respect to time."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.tree_model import Attribute
from qual_learner.ppade.lookup import DIRECTIONS

_MOST_MOTORS_PAIRED = 4
_ONE_SIGN = 0.9


def derivative(rate: Floats, by_rate: Floats) -> Floats:
    """dy/dx = ẏ / ẋ. It is infinite where only ẋ is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return rate / by_rate


def proportionality(rate: Floats, by_rate: Floats) -> Floats:
    """The sign s in y = Q(s·x): 1, -1, or 0 where either stands still."""
    signs: Floats = np.sign(rate) * np.sign(by_rate)
    return signs


def command_attributes(motors: Sequence[str], columns: Mapping[str, Floats]) -> list[Attribute]:
    """The ratios that the chain rule constructs, then the motors themselves.

    A command is the speed of its motor's path S, so dS_a/dS_b = a/b. That orders commands in a
    useful way only if b keeps its sign.
    """
    ratios = []
    for first, second in combinations(motors if len(motors) <= _MOST_MOTORS_PAIRED else (), 2):
        for numerator, denominator in ((first, second), (second, first)):
            if np.all(columns[denominator] > 0) and np.ptp(columns[denominator]):
                ratios.append(Attribute(numerator, denominator))
                break
    return ratios + [Attribute(motor) for motor in motors]


def path_signs(directions: str, commands: Floats) -> str:
    """Write a class as the paper does: each sensor's sign with respect to each motor's path.

    Args:
        commands: Shape (samples, motors). A motor that did not mostly keep one sign gets "?".
    """
    speeds = np.sign(commands).mean(axis=0)
    speeds[np.abs(speeds) < _ONE_SIGN] = np.nan
    signs = proportionality(np.array([DIRECTIONS[d] for d in directions])[:, None], speeds)
    return "".join(
        {1.0: "+", -1.0: "-", 0.0: "0"}.get(sign, "?") for sign in signs.ravel().tolist()
    )
