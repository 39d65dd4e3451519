"""Keeping rows from the learners until the guard has seen the robot move as they say."""

from collections import deque
from dataclasses import replace

from qual_learner.core.steps import NOT_AS_TOLD, Step


class Quarantine:
    """Holds the rows that each step calls `unconfirmed`, and marks them if the guard disowns them.

    Args:
        steps: The number that the run will take, after which nothing is held. None if the
            explorer ends the run.
    """

    def __init__(self, steps: int | None) -> None:
        self._left = steps
        self._held: deque[Step] = deque()

    def admit(self, step: Step) -> list[Step]:
        """Take a step, and give those that may now be used, in order."""
        held = self._held
        held.append(step)
        if self._left is not None:
            self._left -= 1
        if step.override == NOT_AS_TOLD:
            return [replace(one, override=one.override or NOT_AS_TOLD) for one in self.release()]
        if step.command.finished or (self._left is not None and self._left <= 0):
            return self.release()
        return [held.popleft() for _ in range(len(held) - step.unconfirmed)]

    def release(self) -> list[Step]:
        held = list(self._held)
        self._held.clear()
        return held
