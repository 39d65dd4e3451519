"""Events, and the trials of a rule: when its cause came about, and whether its effect followed.

Everything is indexed by step: step k runs from row k to row k + 1. A command and a context
are read at its start, and a sensor reaches a magnitude at its end. So the paper's context
"at t - 1" is the one in the step's own row.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from qual_learner.core.arrays import Bools, Floats, Ints, spread_evenly
from qual_learner.core.quantities import UNKNOWN, QuantitySpace
from qual_learner.core.rule_model import Condition
from qual_learner.rules.landmarks import Spaces
from qual_learner.rules.rows import delayed, number_occasions, onsets, sustained
from qual_learner.rules.settings import HORIZON, RuleSettings
from qual_learner.rules.signals import Experience, Signal

_BLOCK = 200


@dataclass(frozen=True)
class Claim:
    """Cause ⇒ effect, before any context.

    Attributes:
        reversed: It replaced its less reliable opposite, which still decides the strata.
        delay: In seconds, if a law gives it. Otherwise it is measured from the trials.
        gain: As in `Rule`.
    """

    kind: Literal["causal", "functional"]
    cause: Condition
    effect: Condition
    reversed: bool = field(default=False, compare=False)
    delay: float | None = field(default=None, compare=False)
    gain: float = field(default=0.0, compare=False)


@dataclass(frozen=True, eq=False)
class Trials:
    """The steps in which a rule was put to the test.

    Attributes:
        occasions: A number that is shared by the trials between which the cause never lapsed.
    """

    rows: Ints
    outcomes: Bools
    occasions: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Bools | Ints) -> "Trials":
        return Trials(self.rows[chosen], self.outcomes[chosen], self.occasions[chosen])

    def sample(self, most: int) -> "Trials":
        """At most this many trials, in blocks from all over the trace."""
        return self if len(self) <= most else self[spread_evenly(len(self), most, _BLOCK)]

    @cached_property
    def chance(self) -> float:
        """The share of successes, smoothed so that its odds are finite."""
        return (np.count_nonzero(self.outcomes) + 1) / (len(self) + 2)

    @property
    def shares(self) -> Floats:
        """The share of successes on each occasion."""
        _, occasion, sizes = np.unique(self.occasions, return_inverse=True, return_counts=True)
        return np.asarray(np.bincount(occasion, self.outcomes) / sizes)

    @cached_property
    def episodes(self) -> Ints:
        """One trial from the middle of each run of like trials, which count as one for evidence."""
        breaks = (np.diff(self.rows) > 1) | (self.outcomes[1:] != self.outcomes[:-1])
        starts = np.flatnonzero(np.r_[True, breaks][: len(self)])
        return (starts + np.r_[starts[1:], len(self)][: len(starts)] - 1) // 2


class Events:
    """Finds causes and effects in one body of experience, remembering what it has found.

    Each step in which a cause holds is a trial, but reaching a place counts only as it happens.
    """

    def __init__(self, experience: Experience, settings: RuleSettings) -> None:
        self.experience = experience
        self.settings = settings
        self.speeds: dict[str, Signal] = {}  # the sensors whose laws say that they give a speed
        self.verdicts: dict[object, bool] = {}  # whether a claim beat luck, by its trials
        self._codes: dict[object, NDArray[np.int16]] = {}
        self._causes: dict[object, tuple[Ints, Ints]] = {}
        self._effects: dict[object, tuple[Bools, Bools]] = {}

    def signal(self, condition: Condition) -> Signal:
        return (self.speeds if condition.level else self.experience.signals)[condition.variable]

    def codes(self, space: QuantitySpace) -> NDArray[np.int16]:
        """A variable's qualitative value in each row."""
        key = space.variable, tuple(map(space.extent, space.landmarks))
        if key not in self._codes:
            # Landmarks that were only tried would pile up here.
            if len(self._codes) > 3 * len(self.experience.signals):
                self._codes.clear()
            self._codes[key] = space.encode(self.experience.signals[space.variable].values)
        return self._codes[key]

    def magnitudes(self, variable: str) -> Floats:
        """The value that a variable has, or comes to have, in each step."""
        signal = self.experience.signals[variable]
        lag = 0 if signal.variable.role == "motor" else -1
        return delayed(signal.values, lag, self.experience.runs)

    def trials(self, claim: Claim, spaces: Spaces) -> Trials:
        follows, known = self.effect(claim)
        rows, occasions = self._cause_rows(claim, spaces)
        return Trials(rows, follows[rows], occasions)[known[rows]]

    def effect(self, claim: Claim) -> tuple[Bools, Bools]:
        """Say for each step whether the effect follows it, and whether that is known."""
        awaited = self._is_event(claim)
        key = claim.effect, claim.kind, awaited
        if key not in self._effects:
            signal, runs = self.signal(claim.effect), self.experience.runs
            follows, known = self._happens(claim.effect)
            if awaited and claim.kind == "causal":
                horizon = HORIZON + signal.window - 2
                known = sustained(known, 0, horizon, runs)
                follows = ~sustained(~follows, 0, horizon, runs)
            self._effects[key] = follows, known
        return self._effects[key]

    def tally(self, claim: Claim) -> tuple[int, int]:
        """Count the steps that the effect follows, and all those in which that is known."""
        follows, known = self.effect(claim)
        return int(np.count_nonzero(follows & known)), int(np.count_nonzero(known))

    def delay(self, claim: Claim, trials: Trials) -> float:
        """The usual time from the cause to the reading that shows the effect."""
        if claim.delay is not None:
            return claim.delay
        rows = trials.rows[trials.outcomes]
        if claim.kind == "functional" or not len(rows):
            return 0.0
        shown = np.flatnonzero(self.signal(claim.effect).direction == claim.effect.direction)
        waits = shown[np.searchsorted(shown, rows).clip(max=len(shown) - 1)] - rows
        commanded = self.signal(claim.cause).variable.role == "motor"
        return (int(np.median(waits)) + commanded) * self.experience.step_time

    def _happens(self, effect: Condition) -> tuple[Bools, Bools]:
        """Say for each step whether the effect shows in it, and whether that is known."""
        direction = self.signal(effect).direction
        return direction == effect.direction, direction != UNKNOWN

    def _is_event(self, claim: Claim) -> bool:
        """Say whether the cause counts only as it becomes true."""
        return claim.cause.direction is None

    def _cause_rows(self, claim: Claim, spaces: Spaces) -> tuple[Ints, Ints]:
        cause, runs, event = claim.cause, self.experience.runs, self._is_event(claim)
        space = spaces[cause.variable]
        named = (cause.at, cause.above, cause.below)
        extents = tuple(space.extent(mark) for mark in space.landmarks if mark.id in named)
        key = cause, extents
        if key in self._causes:
            return self._causes[key]

        signal = self.signal(cause)
        if cause.direction is None:
            magnitudes = self.magnitudes(cause.variable)
            holds, known = space.holds(cause, magnitudes), ~np.isnan(magnitudes)
        else:
            holds, known = signal.direction == cause.direction, signal.direction != UNKNOWN
        occasions = number_occasions(known & ~holds, runs)
        if event:
            holds = onsets(holds, known, runs)
        elif cause.direction and signal.noise:  # barely moving says little about the effect
            holds &= np.abs(signal.rate) > 2 * signal.floor
        rows = np.flatnonzero(holds)
        self._causes[key] = rows, occasions[rows]
        return self._causes[key]


def odds_ratio(p: float, q: float) -> float:
    """The paper's ι, which tells probabilities apart best near 0 and 1."""
    return p / q * (1 - q) / (1 - p)
