"""The thresholds of the machinery that both miners share."""

from dataclasses import dataclass

HORIZON = 5  # the paper's k: an effect follows "soon" if within this many steps
LEAST_RELIABILITY = 0.6  # a mined rule that is less reliable at its best is pruned
MOST_CONTEXT = 2  # variables


@dataclass(frozen=True)
class RuleSettings:
    """How much evidence a miner asks for.

    Attributes:
        least_trials: No probability is judged on fewer.
        least_in_cell: Likewise for one side of a cut, or one row of a context table.
        least_chance: The least probability of success with which a rule is proposed.
        odds_ratio: The paper's θa: how much likelier a cause must make its effect.
    """

    least_trials: int
    least_in_cell: int
    least_chance: float
    odds_ratio: float
