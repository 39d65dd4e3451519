"""Growing a tree with many-way splits, and pruning it.

A split cuts one attribute in as many places as pay. That lets an attribute that explains
everything with two cuts beat one that explains a part with one, which binary trees get wrong
on the few, strongly ordered samples of a robot's first minute.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy import sparse

from qual_learner.core.arrays import Floats, Ints
from qual_learner.ppade.settings import Settings

_BINS = 256, 4096  # the fewest, for many attributes, and the most
_MOST_CUTS = 5
_DEEPEST = 3  # tests of sensors, beneath those of commands
_LEAF_SHARE = 0.004  # a leaf must set right this share of all the samples
_ACTION_SHARE = 0.01  # or, with few actions, this share of its own action's
_ACTION_COST, _COMMAND_COST = 0.1, 3.0  # holds that a cut of an action, or of a motor, must win
_COMMAND_SHARE = 0.02
_ISLAND = 3.0  # leaves' prices
_NARROW = 0.35  # of an attribute's range


@dataclass(eq=False)
class Branch:
    """A node under construction.

    Attributes:
        tally: Shape (sensors, 3): the sum of the votes of `rows`.
        price: How many votes one more child must win.
        abstention: The share of a sensor's votes that is won by making no claim about it.
    """

    rows: Ints
    tally: Floats
    price: float
    abstention: float = 0.0
    attribute: int = -1
    thresholds: list[float] = field(default_factory=list)
    children: list["Branch"] = field(default_factory=list)

    @property
    def leaves(self) -> int:
        return sum(child.leaves for child in self.children) or 1

    def won(self, tally: Floats | None = None) -> float:
        """The votes that it wins as a leaf, or would win with another tally."""
        tally = self.tally if tally is None else tally
        return float(np.maximum(tally.max(axis=1), self.abstention * tally.sum(axis=1)).sum())

    def route(self, values: Floats) -> Ints:
        """The child that takes each value; -1 if it is unobserved."""
        return np.where(np.isnan(values), -1, np.searchsorted(self.thresholds, values))


def rank(values: Floats) -> Ints:
    """Sort each column into bins of like size, so that no unit matters. Unobserved is -1."""
    ranks = np.full(values.shape, -1)
    bins = max(_BINS[0], _BINS[1] >> max(values.shape[1] - 5, 0))
    for column, out in zip(values.T, ranks.T, strict=True):
        known = np.isfinite(column)
        levels, level, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        if len(levels) > bins:
            level = ((counts.cumsum() - counts // 2 - 1) * bins // counts.sum())[level]
        out[known] = level
    return ranks


class Grower:
    """Tests commands before sensors, so that a tree reads "under this command, here, ...".

    Args:
        values: Shape (n, attributes), with the `commands` attributes first.
        votes: Shape (n, sensors, 3).
        hold_weights: Shape (n,): with these, each hold of a command counts once.
        least_price: The votes that a leaf must win, however few the samples.
        rows: The samples to grow on.
    """

    def __init__(
        self,
        values: Floats,
        commands: int,
        votes: Floats,
        hold_weights: Floats,
        least_price: float,
        rows: Ints,
        settings: Settings,
    ) -> None:
        ranks = rank(values)
        self._values, self._ranks, self._commands = values, ranks, commands
        self._votes, self._least_price = votes, least_price
        self._weights = votes.sum(axis=2).max(axis=1)
        self._hold_weights = hold_weights
        self._few_actions = ranks[:, :commands].max() <= _MOST_CUTS
        self._rows, self._sceptical = rows, settings.sceptical
        self._least_rows = 0 if self._few_actions else settings.least_share * len(rows)
        self._abstention = 0.0 if self._few_actions else settings.abstention
        self._least_gain = _LEAF_SHARE * self._weights[rows].sum()
        self._bins = int(ranks.max()) + 2  # the first is for the unobserved
        bins = ranks + 1 + self._bins * np.arange(ranks.shape[1])
        starts = np.arange(0, bins.size + 1, ranks.shape[1])
        shape = len(ranks), self._bins * ranks.shape[1]
        self._in_bin = sparse.csr_array((np.ones(bins.size), bins.ravel(), starts), shape)

    def grow(self) -> Branch:
        """Grow a tree that is still to be pruned."""
        return self._by_commands(self._rows, list(range(self._commands)))

    def recount(self, branch: Branch, rows: Ints) -> None:
        """Share out the rows again, after thresholds have moved."""
        branch.rows, branch.tally = rows, self._votes[rows].sum(axis=0)
        taken = branch.route(self._values[rows, branch.attribute])
        for index, child in enumerate(branch.children):
            self.recount(child, rows[taken == index])

    def _by_commands(self, rows: Ints, untested: list[int]) -> Branch:
        weights = self._hold_weights[rows]
        if self._few_actions:  # they are always told apart, however seldom one was tried
            cost, price = _ACTION_COST, self._least_price
            price_below = price + _ACTION_SHARE * self._weights[rows].sum()
        else:
            cost = _COMMAND_COST + _COMMAND_SHARE * weights @ self._weights[rows]
            price = price_below = self._least_price + self._least_gain
        attribute, cuts = self._best_split(rows, weights, untested, cost)
        if not cuts:
            return self._by_sensors(rows, price_below, _DEEPEST)
        branch, shares = self._split(rows, price, attribute, cuts)
        others = [other for other in untested if other != attribute]
        branch.children = [self._by_commands(part, others) for part in shares]
        return branch

    def _by_sensors(self, rows: Ints, price: float, depth: int, barred: int = -1) -> Branch:
        leaf = self._leaf(rows, price)
        if not depth or leaf.tally.sum() - leaf.won() < price:
            return leaf
        sensors = [i for i in range(self._commands, self._ranks.shape[1]) if i != barred]
        attribute, cuts = self._best_split(rows, np.ones(len(rows)), sensors, price)
        if not cuts:
            return leaf

        def cut_at(cuts: list[int], barred: int) -> Branch:
            branch, shares = self._split(rows, price, attribute, cuts)
            branch.children = [self._by_sensors(part, price, depth - 1, barred) for part in shares]
            return branch

        def worth(branch: Branch) -> float:
            return prune(branch) - _ISLAND * price * self._islands(branch)

        trials = [cut_at(cuts, -1)]
        if depth == _DEEPEST and self._islands(trials[0]):
            trials += [cut_at(cuts[:kept], attribute) for kept in range(1, len(cuts))]
        return max(trials, key=worth)

    def _islands(self, branch: Branch) -> int:
        """Count the narrow intervals in which a sensor does the opposite of what it does around.

        A robot that has passed through an exception once can't tell which sensor bounds it. If
        another sensor will do, that is likelier than an island that spans all its values.
        """
        if len(branch.children) < 3:
            return 0
        narrow = _NARROW * np.ptp(self._values[branch.rows, branch.attribute])
        islands = 0
        for classes in np.array([child.tally.argmax(axis=1) for child in branch.children]).T:
            changes = np.flatnonzero(np.diff(classes))
            for start, end in pairwise(changes):
                width = branch.thresholds[end] - branch.thresholds[start]
                islands += classes[start] == classes[end + 1] and width < narrow
        return islands

    def _leaf(self, rows: Ints, price: float) -> Branch:
        return Branch(rows, self._votes[rows].sum(axis=0), price, self._abstention)

    def _split(
        self, rows: Ints, price: float, attribute: int, cuts: list[int]
    ) -> tuple[Branch, list[Ints]]:
        ranks, column = self._ranks[rows, attribute], self._values[:, attribute]
        shares = [
            rows[(ranks > low) & (ranks <= high)]
            for low, high in pairwise([-1, *sorted(cuts), self._bins])
        ]
        thresholds = [(column[a].max() + column[b].min()) / 2 for a, b in pairwise(shares)]
        branch = self._leaf(rows, price)
        branch.attribute, branch.thresholds = attribute, thresholds
        return branch, shares

    def _best_split(
        self, rows: Ints, weights: Floats, attributes: Sequence[int], cost: float
    ) -> tuple[int, list[int]]:
        """Choose an attribute, and the last bin below each cut. The earliest wins a tie."""
        if not attributes or len(rows) < max(self._least_rows, 1):
            return -1, []
        votes = self._votes[rows].reshape(len(rows), -1) * weights[:, None]
        tallies = (self._in_bin[rows].T @ votes).reshape(-1, self._bins, *self._votes.shape[1:])
        best: tuple[float, int, list[int]] = 0.0, -1, []
        for attribute in attributes:
            tally = tallies[attribute, 1:]
            filled = np.flatnonzero(tally.any(axis=(1, 2)))
            gain, cuts = _cut(tally[filled], cost)
            if self._sceptical:  # as in pruning, samples that reach no child win nothing
                gain -= tallies[attribute, 0].max(axis=1).sum()
            if gain > best[0] * (1 + 1e-9):
                best = gain, attribute, filled[cuts].tolist()
        return best[1:]


def _cut(tally: Floats, cost: float) -> tuple[float, list[int]]:
    """Cut a row of bins, best cut first, and keep as many cuts as gain most over their cost."""
    below = np.concatenate((np.zeros((1, *tally.shape[1:])), tally.cumsum(axis=0)))

    def best_between(start: int, end: int) -> tuple[float, int, int, int]:
        if end - start < 2:
            return 0.0, start, start, end
        purity = _purity(below[start + 1 : end + 1] - below[start])
        gains = purity[:-1] + _purity(below[end] - below[start + 1 : end]) - purity[-1]
        best = int(gains.round(9).argmax())
        return float(gains[best]), start, start + 1 + best, end

    offers = [best_between(0, len(tally))]
    cuts: list[int] = []
    totals = [0.0]
    while len(cuts) < _MOST_CUTS and (offer := max(offers))[0] > cost / 4:
        gain, start, cut, end = offer
        offers.remove(offer)
        offers += [best_between(start, cut), best_between(cut, end)]
        cuts.append(cut - 1)
        totals.append(totals[-1] + gain - cost)
    return max(totals), cuts[: int(np.argmax(totals))]


def _purity(tallies: Floats) -> Floats:
    """The votes that a guess drawn from the tally would win (Gini), summed over sensors."""
    totals = np.einsum("bsc->bs", tallies) + 1e-12
    purity: Floats = (np.einsum("bsc,bsc->bs", tallies, tallies) / totals).sum(axis=1)
    return purity


def prune(branch: Branch, severity: float = 1.0) -> float:
    """Join whatever does not win its price, in place. Return the votes won, less prices."""
    price, children = severity * branch.price, branch.children
    _flatten(branch)
    worths = [prune(child, severity) for child in children]
    while len(children) > 1:
        losses = [
            worths[i] + worths[i + 1] - a.won(a.tally + b.tally)
            for i, (a, b) in enumerate(pairwise(children))
        ]
        i = int(np.argmin(np.round(losses, 9)))
        if losses[i] > price:
            break
        join(branch, i)
        worths[i : i + 2] = [children[i].won()]
    worth = sum(worths) - price * (len(children) - 1)
    if len(children) < 2 or worth <= branch.won():
        branch.children, branch.thresholds = [], []
        return branch.won()
    return worth


def _flatten(branch: Branch) -> None:
    """Take over the children of any child that tests the same attribute."""
    for index, child in reversed(list(enumerate(branch.children))):
        _flatten(child)
        if child.children and child.attribute == branch.attribute:
            branch.children[index : index + 1] = child.children
            branch.thresholds[index:index] = child.thresholds


def join(branch: Branch, index: int) -> None:
    """Make one leaf of a child and the next."""
    first, second = branch.children[index : index + 2]
    rows = np.concatenate((first.rows, second.rows))
    branch.children[index : index + 2] = [
        Branch(rows, first.tally + second.tally, first.price, first.abstention)
    ]
    del branch.thresholds[index]
