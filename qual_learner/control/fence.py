"""Keeping a base inside its fence and off other objects, and turning it back.

Near a hazard, within the distance that the robot may cover before a stop takes hold, only
commands that lead away from it pass. Any other is replaced by a turn on the spot, which is
safe however late it arrives.
"""

import math
from collections import deque
from dataclasses import dataclass

from qual_learner.control.arena import Arena
from qual_learner.core.angles import wrap
from qual_learner.core.base import Base, GuardLimits
from qual_learner.core.steps import Pose, Scene

UNSEEN = "robot unseen"

_HEADING_ERROR = math.radians(12)  # noise, and a marker that is slightly askew
_LEAST_TURN = math.radians(10)


@dataclass(frozen=True)
class Override:
    """What to do in place of a command: turn on the spot at `turn_rate`, or stand if it is 0."""

    reason: str
    turn_rate: float = 0.0


@dataclass
class _Turn:
    reason: str
    angle: float
    first_heading: float
    commanded: float = 0.0
    waited: float = 0.0


class Fence:
    """Judges each twist against the newest scene.

    Args:
        top_wheel: The fastest wheel speed, in rad/s.
        hold: The longest that one command lasts, in seconds.
        blind: How long the robot may drive on unseen, by dead reckoning.
        slack: How far it may stray before a wrong pose or a jammed wheel is noticed, in metres.
    """

    def __init__(
        self,
        base: Base,
        limits: GuardLimits,
        top_wheel: float,
        hold: float,
        blind: float,
        slack: float,
    ) -> None:
        self._slack = slack
        self._blind = blind
        self._base = base
        self._limits = limits
        self._hold = hold
        self.top_speed = min(base.wheel_radius * top_wheel, base.max_speed or math.inf)
        spin = top_wheel / base.excess(-top_wheel, top_wheel)
        self.top_turn_rate = base.twist(-spin, spin)[1]
        self.arena = Arena(Arena(limits.fence, 0.0).shrunk(base.radius).box, limits.clearance)
        self.latency = limits.latency
        self.obstacles: dict[str, Pose] = {}
        self._pose: Pose | None = None
        self._time = self._seen_at = -math.inf
        self._twist = 0.0, 0.0
        self._turns_on_their_way: deque[tuple[float, float]] = deque()  # time, angle
        self._turn: _Turn | None = None

    @property
    def reach(self) -> float:
        """How far beyond its last measured position the robot may come to rest, in metres."""
        return self.top_speed * self.latency + self.overrun + self._slack

    @property
    def overrun(self) -> float:
        """The part of `reach` that a healthy robot is always kept back by."""
        speed, limits = self.top_speed, self._limits
        return speed * self._hold + speed**2 / (2 * limits.braking) + limits.pose_error

    @property
    def sees_robot(self) -> bool:
        return self._pose is not None

    def see(self, scene: Scene) -> None:
        """Take in a scene. An unseen obstacle is assumed to be where it last was."""
        elapsed = min(max(scene.time - self._time, 0.0), self._hold)
        self._time = scene.time
        if scene.reset:
            self._turn = None
        for name, pose in scene.poses.items():
            if name != self._base.object and math.isfinite(pose.x + pose.y):
                self.obstacles[name] = pose
        seen = scene.poses.get(self._base.object)
        if seen and math.isfinite(sum(seen)):
            self._pose, self._seen_at = seen, scene.time
        elif self._pose and 0 <= scene.time - self._seen_at < self._blind:
            self._pose = self._pose.advanced(*self._twist, elapsed)
        else:
            self._pose = None

        turned, pending = self._twist[1] * elapsed, self._turns_on_their_way
        pending.append((scene.time, turned))
        while pending and not 0 <= scene.time - pending[0][0] < self.latency:
            pending.popleft()
        if self._turn:
            self._turn.commanded += turned
            self._turn.waited = 0.0 if turned else self._turn.waited + elapsed

    def judge(self, speed: float, turn_rate: float) -> Override | None:
        """Say what must be done in place of this twist, if anything."""
        pose = self._pose
        if pose is None:
            return Override(UNSEEN)
        if self._turn and (override := self._keep_turning(self._turn, pose)):
            return override
        if not speed:
            return None
        travel = pose.heading + (math.pi if speed < 0 else 0.0)
        reach = self.reach
        for hazard in self.arena.within(reach, pose, self.obstacles):
            # The base may have made none of the turns on their way, or all of them.
            doubt = abs(turn_rate) * self._hold
            doubt += sum(abs(angle) for _, angle in self._turns_on_their_way)
            if abs(wrap(travel - hazard.direction)) < math.pi / 2 + _HEADING_ERROR + doubt:
                angle = self.arena.shrunk(reach).way_out(pose, travel, self.obstacles)
                angle = math.copysign(max(abs(angle), _LEAST_TURN), angle)
                self._turn = _Turn(hazard.name, angle, pose.heading)
                return self._keep_turning(self._turn, pose)
        return None

    def record(self, speed: float, turn_rate: float) -> None:
        """Note the twist that the base was given."""
        self._twist = speed, turn_rate

    def give_up_turn(self) -> None:
        self._turn = None

    def _keep_turning(self, turn: _Turn, pose: Pose) -> Override | None:
        """Command the whole angle, then stand until the camera has caught up with it."""
        if abs(turn.commanded) < abs(turn.angle):
            return Override(turn.reason, math.copysign(self.top_turn_rate, turn.angle))
        missing = abs(wrap(turn.first_heading + turn.commanded - pose.heading))
        if missing > _LEAST_TURN / 3 and turn.waited < self.latency:
            return Override(turn.reason)
        self._turn = None
        self._turns_on_their_way.clear()
        return None
