"""Moving a grown tree's thresholds to where the behaviour changes.

A threshold that several branches share, such as "the ball is abeam", is placed once, on the
evidence of them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qual_learner.core.arrays import Floats, Ints
from qual_learner.ppade.growing import Branch

_SHARING = 0.3  # of a leaf's price: the votes that sharing a threshold may lose


@dataclass(frozen=True, eq=False)
class _Border:
    """The samples that two neighbouring children would treat differently.

    Attributes:
        users: Each branch that has this threshold, and its index there.
        leanings: The votes that each sample wins below the threshold, less those above it.
        dispute: How many sensors were tested above, the sensor that the children most differ on,
            and its class in each. Only borders that agree in this may be one and the same.
        speeds: How fast the disputed sensor moved, which falls to 0 at a smooth border.
    """

    users: list[tuple[Branch, int]]
    values: Floats
    leanings: Floats
    speeds: Floats
    price: float
    dispute: tuple[int, int, int, int]

    def __add__(self, other: "_Border") -> "_Border":
        values = np.append(self.values, other.values)
        order = values.argsort(kind="stable")
        leanings = np.append(self.leanings, other.leanings)
        speeds = np.append(self.speeds, other.speeds)
        price = min(self.price, other.price)
        return _Border(
            self.users + other.users,
            values[order],
            leanings[order],
            speeds[order],
            price,
            self.dispute,
        )

    def best(self) -> tuple[float, float]:
        """The most votes that a threshold wins, and where it lies."""
        won = np.where(np.diff(self.values) > 0, self.leanings.cumsum()[:-1], -np.inf)
        last = int(won.round(9).argmax())
        low, high = self.values[last : last + 2]
        before, after = self.speeds[last : last + 2]
        share = before / (before + after) if before > 0 and after > 0 else 0.5
        return float(won[last]), float(low + share * (high - low))


def settle(root: Branch, values: Floats, commands: int, votes: Floats, rates: Floats) -> None:
    """Place every threshold, in place. The first `commands` attributes are the commands'."""
    for attribute in range(values.shape[1]):
        borders, speeds = [], rates * (attribute >= commands)
        for branch, depth in _walk(root, commands):
            for index in range(len(branch.thresholds) if branch.attribute == attribute else 0):
                border = _border(branch, depth, index, values, votes, speeds)
                if len(border.values) and np.ptp(border.values):
                    borders.append(border)
        borders.sort(key=lambda border: (border.dispute, border.best()[1]))
        for border in _shared(borders):
            place = border.best()[1]
            for branch, index in border.users:
                edges = [-np.inf, *branch.thresholds, np.inf]
                if edges[index] < place < edges[index + 2]:
                    branch.thresholds[index] = place


def _walk(branch: Branch, commands: int, depth: int = 0) -> Iterator[tuple[Branch, int]]:
    yield branch, depth
    for child in branch.children:
        yield from _walk(child, commands, depth + (branch.attribute >= commands))


def _shared(borders: list[_Border]) -> list[_Border]:
    shared = borders[:1]
    for border in borders[1:]:
        last = shared[-1]
        both = last + border
        apart = len({id(branch) for branch, _ in both.users}) == len(both.users)
        if (
            apart
            and last.dispute == border.dispute
            and last.best()[0] + border.best()[0] - both.best()[0] <= _SHARING * both.price
        ):
            shared[-1] = both
        else:
            shared.append(border)
    return shared


def _border(
    branch: Branch, depth: int, index: int, values: Floats, votes: Floats, rates: Floats
) -> _Border:
    lower, upper = branch.children[index : index + 2]
    rows = np.append(lower.rows, upper.rows)
    rows = rows[rows < len(rates)]  # the others are guesses
    rows = rows[values[rows, branch.attribute].argsort(kind="stable")]
    below, above = _classes(lower, rows, values), _classes(upper, rows, values)
    samples, sensors = rows[:, None], np.arange(votes.shape[1])
    leanings = votes[samples, sensors, below] - votes[samples, sensors, above]
    sensor = int((below != above).sum(axis=0).argmax())
    first, second = (
        int(np.bincount(side[:, sensor], minlength=1).argmax()) for side in (below, above)
    )
    reverses = first + second == 1  # it rises on one side, and falls on the other
    speeds = np.abs(np.nan_to_num(rates[rows, sensor])) * reverses
    matter = np.abs(leanings.sum(axis=1)) > 1e-9
    return _Border(
        [(branch, index)],
        values[rows[matter], branch.attribute],
        leanings.sum(axis=1)[matter],
        speeds[matter],
        branch.price,
        (depth, sensor, first, second),
    )


def _classes(branch: Branch, rows: Ints, values: Floats) -> Ints:
    """Shape (rows, sensors): the class that a subtree gives to each sample."""
    classes = np.tile(branch.tally.argmax(axis=1), (len(rows), 1))
    if branch.children:
        taken = branch.route(values[rows, branch.attribute])
        for index, child in enumerate(branch.children):
            classes[taken == index] = _classes(child, rows[taken == index], values)
    return classes
