"""Closed-loop control of the sensors that motors move directly."""

import math
from collections import deque
from collections.abc import Mapping

from qual_learner.core.angles import wrap
from qual_learner.core.steps import Observation, Step
from qual_learner.plan.means import Means
from qual_learner.plan.routes import Box, Range

_LONGEST_LAG = 50
_BLINK = 10  # steps for which an unobserved sensor is taken to be where it was
_LEAST_EFFORT = 0.02
_TRIM_RATE = 0.15
_COASTING = 0.4  # of the last step's motion


class Servo:
    """Allows for the commands that are still on their way to the motors."""

    def __init__(self, means: Means) -> None:
        self.means = means
        self._sent: deque[tuple[float, ...]] = deque(maxlen=_LONGEST_LAG)
        self._last_seen: dict[str, tuple[int, float]] = {}
        self._trims: dict[str, float] = {}
        self._looks = 0

    def record(self, step: Step) -> None:
        self._sent.appendleft(step.motors)

    def look(self, observation: Observation) -> dict[str, float]:
        """Say where each sensor will be when a command given now begins to act."""
        means = self.means
        self._looks += 1
        if observation.reset:
            self._last_seen.clear()
        place = means.locate(observation.sensors)
        for name, value in place.items():
            if not math.isnan(value):
                self._last_seen[name] = self._looks, value
            elif (seen := self._last_seen.get(name)) and self._looks - seen[0] <= _BLINK:
                place[name] = seen[1]
        shifts = {}
        for name in means.driven:
            lag = means.drives_of(name)[0].lag
            if lag and not means.is_level(name):
                ahead = place[name] + sum(self._motion(name, age) for age in range(lag))
                shifts[name] = means.travel(name).nearest(ahead) - place[name]
                place[name] += shifts[name]
        for name, relation in means.relations.items():
            place[name] += relation.weights[0] * shifts.get(relation.terms[0], 0.0)
        return place

    def steer(self, targets: Box, place: Mapping[str, float]) -> dict[str, float]:
        """Give commands for the motors that are needed. Earlier targets have first call on them."""
        commands: dict[str, float] = {}
        for name, target in targets.items():
            if inverse := self.means.inverses.get(name):
                commands = inverse.commands_for(self._trimmed(name, target, place[name])) | commands
                continue
            effort = self._effort(name, target, place[name])
            if drive := self.means.drives.get((name, int(effort > 0) - int(effort < 0))):
                commands.setdefault(drive.motor, drive.command(max(abs(effort), _LEAST_EFFORT)))
                for motor, extent in drive.others.items():
                    within = extent.shrunk(self.means.clearance(motor))
                    commands.setdefault(motor, within.nearest(self.means.idle[motor]))
        return commands

    def motors(self, commands: Mapping[str, float]) -> tuple[float, ...]:
        """Rest every motor that has no command."""
        motors = self.means.schema.motors
        return tuple(
            m.nearest_allowed(commands.get(m.name, self.means.idle[m.name])) for m in motors
        )

    def _effort(self, name: str, target: Range, value: float) -> float:
        """From -1 to 1, by the sensor's own direction."""
        means = self.means
        if math.isnan(value):
            return 0.0
        if (period := means.schema[name].period) and math.isfinite(target.middle):
            value = target.middle + wrap(value - target.middle, period)
        if means.is_level(name):
            return self._level_effort(name, target, value)
        way = target.shrunk(means.clearance(name)).side_of(value)
        if not (drive := means.drives.get((name, way))):
            return 0.0
        # Aiming well inside, it crosses the near end at speed; it may coast a little.
        distance = abs(target.shrunk(2 * drive.speed).nearest(value) - value)
        coasting = _COASTING * max(way * self._motion(name, 0), 0.0)
        return way * max(distance - coasting, 0.0) / drive.speed

    def _level_effort(self, name: str, target: Range, value: float) -> float:
        """A speed follows its command, so the effort is trimmed until the reading is right."""
        return self._trim(name, (self._aim(name, target, value) - value) / self.means.speeds[name])

    def _trimmed(self, name: str, target: Range, value: float) -> float:
        """The reading to ask a law for: the aim, and more for as long as the sensor falls short."""
        span = Range(*self.means.sensing[name].span)
        aim, width = self._aim(name, target, span.middle), self.means.width(name)
        is_short = not math.isnan(value) and target.shrunk(width / 100).side_of(value)
        return aim + width * self._trim(name, (aim - value) / width if is_short else 0.0)

    def _aim(self, name: str, target: Range, value: float) -> float:
        """The level nearest to `value` that is well within the target, and within reach."""
        span = Range(*self.means.sensing[name].span)
        within = target if (target & span).is_empty else target & span
        return within.shrunk(self.means.width(name) / 10).nearest(value)

    def _trim(self, name: str, error: float) -> float:
        """Integrate an error, from -1 to 1, slowly enough for the sensor's lag."""
        drive = self.means.drives_of(name)[0]
        change = _TRIM_RATE * error / (1 + drive.lag / 2 + drive.settling / 2)
        self._trims[name] = Range(-1.0, 1.0).nearest(self._trims.get(name, 0.0) + change)
        return self._trims[name]

    def _motion(self, name: str, age: int) -> float:
        """The change that the command of `age` steps before the last one should bring."""
        if age >= len(self._sent):
            return 0.0
        return sum(
            (drive.rule.effect.direction or 0)
            * drive.speed
            * drive.effort(self._sent[age][self.means.schema.index(drive.motor)])
            for drive in self.means.drives_of(name)
        )
