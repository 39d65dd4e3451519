"""What a branch may claim: a direction that wins its votes, and holds on held-out stretches.

Neighbouring samples tell the same story, so a trial is a whole stretch of rows under one command.
"""

from dataclasses import dataclass

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.ppade.growing import Branch
from qual_learner.ppade.samples import CLASSES, Samples

_RELIABLE = 0.75  # the share of a branch's votes that makes a claim
_HELD_OUT_EVERY = 3  # stretches
_WINNING = 2 / 3  # the share of a stretch's votes with which a claim holds in it
_WHOLE_TRIAL = 3.0  # independent votes; a stretch that only brushes a branch counts for less
_HOLDING, _HOLDING_HELD_OUT = 0.9, 0.8  # the shares of all trials, and of the fewer held out
_LEAST_TRIALS = 3  # of which one must be held out


def held_out(samples: Samples) -> Bools:
    """Choose the samples of every third stretch."""
    number = np.unique(samples.stretches, return_inverse=True)[1]
    return np.asarray(number % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1)


@dataclass(frozen=True, eq=False)
class Claims:
    """Gives a branch's directions.

    Attributes:
        unseen: The samples that the tree was not grown on.
    """

    samples: Samples
    unseen: Bools

    def voted(self, branch: Branch) -> str:
        tally = branch.tally
        least = np.maximum(_RELIABLE * tally.sum(axis=1), self.samples.spacings / 2)
        return _written(branch, tally.max(axis=1) >= least)

    def proven(self, branch: Branch) -> str:
        """The voted directions that hold in nearly all stretches, and in the held-out ones."""
        claimed = np.array([direction != "?" for direction in self.voted(branch)])
        rows = np.sort(branch.rows[branch.rows < len(self.samples)])  # the others are guesses
        if not claimed.any() or not len(rows):
            return self.voted(branch)
        firsts = np.flatnonzero(np.diff(self.samples.stretches[rows], prepend=-1))
        votes = np.add.reduceat(self.samples.votes[rows], firsts)
        won, cast = (
            votes[:, np.arange(len(claimed)), branch.tally.argmax(axis=1)],
            votes.sum(axis=2),
        )
        trials = (cast / (_WHOLE_TRIAL * self.samples.spacings)).clip(max=1)
        if not self.unseen.any():
            return _written(branch, claimed & _mostly(won >= cast / 2, trials, _RELIABLE))
        holds, new = won >= _WINNING * cast, trials * self.unseen[rows[firsts], None]
        claimed &= _mostly(holds, trials, _HOLDING) & (trials.sum(axis=0) >= _LEAST_TRIALS)
        claimed &= _mostly(holds, new, _HOLDING_HELD_OUT) & (new.sum(axis=0) >= 1)
        return _written(branch, claimed)


def _mostly(holds: Bools, trials: Floats, share: float) -> Bools:
    return np.asarray((holds * trials).sum(axis=0) >= share * trials.sum(axis=0))


def _written(branch: Branch, claimed: Bools) -> str:
    classes = zip(branch.tally.argmax(axis=1), claimed, strict=True)
    return "".join(CLASSES[best] if sure else "?" for best, sure in classes)
