"""The paper's method and the improved one, as two settings of the same learner."""

from dataclasses import dataclass

from qual_learner.signals.slopes import Method


@dataclass(frozen=True)
class Settings:
    """How a tree is learned.

    Attributes:
        method: How derivatives are taken. All but "differences" size their windows by the noise.
        finds_delay: Pair each change with the command of an estimated time before.
        sceptical: Make no claim that chance could explain, or that fails on held-out stretches.
        guesses: Let the motion around a place that was never tried break ties between trees.
        updates: Only count the rows that agree with the previous tree, rather than grow it anew.
        least_share: Of the samples, for a branch to be split. Pruning would undo smaller splits.
        abstention: The share of its votes that a leaf wins by making no claim. Without it, a leaf
            that is right is joined to a neighbour whose votes lean the same way by chance.
    """

    method: Method = "linear"
    finds_delay: bool = True
    sceptical: bool = True
    guesses: bool = True
    updates: bool = True
    most_leaves: int = 32
    least_share: float = 0.03
    abstention: float = 0.65

    @property
    def denoises(self) -> bool:
        return self.method != "differences"


BEST = Settings()
PAPER = Settings(
    method="differences",
    finds_delay=False,
    sceptical=False,
    guesses=False,
    updates=False,
    least_share=0.0,
    abstention=0.0,
)
