"""A differential-drive base with a real one's flaws, in continuous time."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from qual_learner.core.base import Base
from qual_learner.core.steps import Pose

ARENA = 2.6, 1.8  # m between the corner markers' centres
SPEED_NOISE = 0.03  # rad/s, of each wheel's encoder

_LONGEST_SLICE = 0.025  # s


@dataclass(frozen=True)
class Flaws:
    """What sets a real base apart from an ideal one.

    Attributes:
        latency: From a command's arrival to the motors, in seconds.
        acceleration: The most that a wheel's rim manages, in m/s², braking too.
        dead_band: A wheel told to turn slower than this stands still, in rad/s.
        rounding: Speed and turn rate are cut toward zero to steps of this, as a TurtleBot3's are.
        slip: The greatest share of a wheel's travel that the floor loses. Odometry misses it.
        gains: Of the left and right wheels: -1 is reversed, and 0 jammed.
    """

    latency: float = 0.06
    acceleration: float = 1.5
    dead_band: float = 0.8
    rounding: float = 0.01
    slip: float = 0.06
    gains: tuple[float, float] = (1.0, 1.0)


class StandInBase:
    """It holds its last command for ever.

    Attributes:
        pose: The true one.
        odometry: The pose that the wheels' turns add up to.
    """

    def __init__(
        self, base: Base, flaws: Flaws, pose: Pose, now: float, rng: np.random.Generator
    ) -> None:
        self._base = base
        self._rng = rng
        self._time = now
        self._on_their_way: deque[tuple[float, tuple[float, float]]] = deque()
        self._targets = 0.0, 0.0
        self.flaws = flaws
        self.pose = pose
        self.odometry = Pose(0.0, 0.0)
        self.wheels = [0.0, 0.0]

    def command(self, speed: float, turn_rate: float, now: float) -> None:
        if unit := self.flaws.rounding:
            speed, turn_rate = int(speed / unit) * unit, int(turn_rate / unit) * unit
        self._on_their_way.append((now + self.flaws.latency, self._base.wheels(speed, turn_rate)))

    def advance(self, now: float) -> None:
        waiting = self._on_their_way
        while self._time < now:
            while waiting and waiting[0][0] <= self._time:
                self._targets = waiting.popleft()[1]
            until = min(now, self._time + _LONGEST_SLICE, waiting[0][0] if waiting else math.inf)
            self._roll(until - self._time)
            self._time = until

    def _roll(self, duration: float) -> None:
        flaws, base = self.flaws, self._base
        most = flaws.acceleration * duration / base.wheel_radius
        for side, target in enumerate(self._targets):
            wanted = flaws.gains[side] * target if abs(target) >= flaws.dead_band else 0.0
            self.wheels[side] += min(max(wanted - self.wheels[side], -most), most)
        if any(self.wheels):
            gripping = (wheel * (1 - flaws.slip * self._rng.random()) for wheel in self.wheels)
            self.pose = self.pose.advanced(*base.twist(*gripping), duration)
            self.odometry = self.odometry.advanced(*base.twist(*self.wheels), duration)
