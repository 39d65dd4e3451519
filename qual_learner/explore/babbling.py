"""Motor babbling: random commands, each held for a random time."""

import numpy as np

from qual_learner.core.variables import Schema, Variable

LONGEST_HOLD = 20


def any_value(motor: Variable, rng: np.random.Generator) -> float:
    if motor.values:
        return float(rng.choice(motor.values))
    return float(rng.uniform(*motor.bounds or (-1.0, 1.0)))


class Babbler:
    """Uniform values, held for 1 to `longest_hold` steps."""

    def __init__(
        self, schema: Schema, rng: np.random.Generator, longest_hold: int = LONGEST_HOLD
    ) -> None:
        self._motors = schema.motors
        self._rng = rng
        self._longest_hold = longest_hold
        self._held: tuple[float, ...] = ()
        self._steps_left = 0

    def restart(self) -> None:
        """Put the motors at rest for the next step, and draw anew after it."""
        self._held = tuple(motor.nearest_allowed(0.0) for motor in self._motors)
        self._steps_left = 1

    def next_command(self) -> tuple[float, ...]:
        if not self._steps_left:
            self._held = tuple(any_value(motor, self._rng) for motor in self._motors)
            self._steps_left = int(self._rng.integers(1, self._longest_hold, endpoint=True))
        self._steps_left -= 1
        return self._held
