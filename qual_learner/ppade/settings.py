"""The paper's method and the improved one, as two settings of the same learner."""

from dataclasses import dataclass

from qual_learner.signals.slopes import Method


@dataclass(frozen=True)
class Settings:
    """How a tree is learned.

    Attributes:
        method: How derivatives are taken. All but "differences" size their windows by the noise.
        finds_delay: Pair each change with the command of an estimated time before.
        sceptical: Make no claim that chance could explain.
        guesses: Let the motion around a place that was never tried break ties between trees.
        updates: Only count the rows that agree with the previous tree, rather than grow it anew.
    """

    method: Method = "linear"
    finds_delay: bool = True
    sceptical: bool = True
    guesses: bool = True
    updates: bool = True
    most_leaves: int = 32

    @property
    def denoises(self) -> bool:
        return self.method != "differences"


BEST = Settings()
PAPER = Settings(
    method="differences", finds_delay=False, sceptical=False, guesses=False, updates=False
)
