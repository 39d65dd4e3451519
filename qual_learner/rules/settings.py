"""The paper's method and ours, as two settings of one learner."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RuleSettings:
    """The defaults are ours.

    Attributes:
        every_step: Each step in which a cause holds is a trial, not only the one in which it
            becomes true. Landmarks are then measured from the motion itself, not cut by entropy.
        persistence: A direction that lasts fewer steps than this is taken for stillness.
        horizon: The paper's k: an effect follows "soon" if within this many steps.
        least_trials: No probability is judged on fewer.
        least_in_cell: Likewise for one side of a cut, or one row of a context table.
        least_chance: The least probability of success with which a rule is proposed.
        odds_ratio: The paper's θa: how much likelier a cause must make its effect.
        information_gain: The paper's θig, in bits: what a context variable must add.
        least_reliability: A rule that is less reliable at its best is pruned.
    """

    every_step: bool = True
    persistence: int = 1
    horizon: int = 5
    least_trials: int = 5
    least_in_cell: int = 3
    least_chance: float = 0.0
    odds_ratio: float = 1.4
    information_gain: float = 0.15
    least_reliability: float = 0.6
    most_context: int = 2


BEST = RuleSettings()
PAPER = RuleSettings(
    every_step=False,
    persistence=3,
    least_trials=50,
    least_in_cell=20,
    least_chance=0.1,
    odds_ratio=2.5,
)
