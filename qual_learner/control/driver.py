"""From the explorer's command to what the motors are given: the one way to them."""

import math
from collections.abc import Sequence

from qual_learner.control.fence import UNSEEN, Fence, Override
from qual_learner.core.base import Base, GuardLimits
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Command, Observation, Scene, Step
from qual_learner.core.variables import Variable

BAD_COMMAND = "non-finite command"
NOT_ALLOWED = "command not allowed"
STARTING = "starting"
TESTING = "testing the wheels"

_GAP_STEPS = 5.5
_LONGEST_BLIND = 0.21  # s; in a simulation, a few lost frames cost no more than their own rows

Motors = tuple[float, ...]


class Driver:
    """Checks and limits each command, keeps a base in its fence, and numbers the segments.

    Attributes:
        output: What the motors are to be given now. It differs from the last step's `motors`
            only while the acceleration limit carries a base between two of its allowed values:
            that ramp is part of the base's response, which the learners measure as delay.
    """

    def __init__(self, robot: Robot, first_segment: int = 0, real_time: bool = False) -> None:
        """In `real_time` a command may last until the guard's timeout, not just for one step."""
        self._robot = robot
        self._motors = robot.schema.motors
        self._limits = robot.guard or GuardLimits()
        self._discrete = any(motor.values for motor in self._motors)
        self._segment = first_segment
        self._last: Step | None = None
        self._interrupted = False
        self._test_way = 1.0
        self.rest: Motors = tuple(
            0.0 if robot.base else motor.nearest_allowed(0.0) for motor in self._motors
        )
        self.output = self.rest
        self.fence: Fence | None = None
        if robot.base and (self._limits.fence or self._limits.clearance):
            hold = max(self._limits.timeout, robot.step) if real_time else robot.step
            blind = 0.0 if real_time else _LONGEST_BLIND
            slack = self._limits.pose_error if real_time else 0.0
            self.fence = Fence(robot.base, self._limits, robot.top_command, hold, blind, slack)

    def drive(
        self, scene: Scene, observation: Observation, command: Command, test: bool = False
    ) -> Step:
        """Decide what the motors get from this observation on. Only a fence reads the scene.

        With `test`, a base turns on the spot at its top rate instead.
        """
        motors, override = self._allowed(command.motors)
        if self.fence:
            self.fence.see(scene)
        if self._robot.base:
            override = TESTING if test and override != BAD_COMMAND else override
            motors, override = self._guard(self._robot.base, observation.time, motors, override)
        else:
            self.output = motors
        return self._step(observation, command, motors, override)

    def nudge(self, motors: Motors, elapsed: float) -> None:
        """Move outside any step, for the preflight check, which has made sure of the room."""
        self._interrupted = True
        self._set_output(self._ramp(self.output, motors, min(elapsed, self._robot.step)))

    def stop(self) -> None:
        """Come to rest between two steps."""
        self.nudge(self.rest, 0.0)
        if self.fence:
            self.fence.give_up_turn()

    def hold(self, observation: Observation, command: Command, reason: str) -> Step:
        """Stay at rest for a step, whatever the command."""
        self._set_output(self.rest)
        return self._step(observation, command, self.rest, reason)

    def _allowed(self, asked: Sequence[float]) -> tuple[Motors, str]:
        if len(asked) != len(self._motors) or not all(map(math.isfinite, asked)):
            return self.rest, BAD_COMMAND
        motors = tuple(map(Variable.nearest_allowed, self._motors, asked))
        base = self._robot.base
        if base is None:
            return motors, ""
        if motors != tuple(asked) and (self._discrete or not any(asked)):
            # The nearest allowed value may be faster than the one asked for.
            return self.rest, NOT_ALLOWED if any(asked) else "stopped"
        excess = base.excess(*motors)
        return (motors[0] / excess, motors[1] / excess), ""

    def _guard(self, base: Base, time: float, motors: Motors, override: str) -> tuple[Motors, str]:
        last = self._last
        elapsed = min(time - last.observation.time, self._robot.step) if last else 0.0
        output = self._ramp(self.output, motors, elapsed)
        instead = None
        if self.fence and override == TESTING and not self.fence.sees_robot:
            instead = Override(UNSEEN)  # a blind turn shows nothing, and hides a knocked marker
        elif self.fence and override == TESTING:
            # A turn that is under way goes on, since its commands are already on their way.
            if not (last and last.override == TESTING):
                self._test_way = math.copysign(1.0, base.twist(*self.output)[1])
            instead = Override(TESTING, self._test_way * self.fence.top_turn_rate)
        elif self.fence and not override:
            instead = self.fence.judge(*base.twist(*output))
        if instead:
            turning = self.output if self.output[0] == -self.output[1] else self.rest
            output = self._ramp(turning, base.wheels(0.0, instead.turn_rate), elapsed)
            override = instead.reason
        self._set_output(output)
        resuming = last is None or bool(last.override) or self._interrupted
        if not override and self._discrete and resuming and output != motors:
            override = STARTING
        return motors if self._discrete and not override else output, override

    def _ramp(self, now: Motors, target: Motors, elapsed: float) -> Motors:
        base, acceleration = self._robot.base, self._limits.acceleration
        if base is None or acceleration is None or not any(target):
            return target if any(target) else self.rest
        most = acceleration * max(elapsed, 0.0) / base.wheel_radius
        change = max(abs(to - at) for at, to in zip(now, target, strict=True))
        if change <= most:
            return target
        return tuple(at + (to - at) * most / change for at, to in zip(now, target, strict=True))

    def _set_output(self, motors: Motors) -> None:
        self.output = motors
        if self.fence and self._robot.base:
            self.fence.record(*self._robot.base.twist(*motors))

    def _step(
        self, observation: Observation, command: Command, motors: Motors, override: str
    ) -> Step:
        if last := self._last:
            elapsed = observation.time - last.observation.time
            gap = not 0 < elapsed < _GAP_STEPS * self._robot.step or self._interrupted
            if observation.reset or gap or (last.override and not override):
                self._segment += 1
        self._interrupted = False
        self._last = Step(observation, command, motors, self._segment, override)
        return self._last
