"""Comparing the motion that is seen with the motion that was commanded, all the time.

Poses give how far each wheel rolled, how far the robot turned, and how far it slid sideways.
The recent commands give bounds [low, high] on each. Page's CUSUM, S ← max(0, S + seen − high) and
its mirror image, adds up what lies outside them, and the two part when S passes the poses' error.

A slow command may lie in a dead band, so its lower bound is 0 and it proves nothing. A wheel that
stays still under such commands is therefore tested, by a turn at full pace that goes nowhere.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from qual_learner.core.angles import wrap
from qual_learner.core.base import Base
from qual_learner.core.steps import Pose

SIDES = "left", "right"

_HICCUP = 0.3  # s by which a base may be later than usual, as over Wi-Fi, or in braking
_JITTER = 0.1  # s
_GAINS = 0.65, 1.35  # of a healthy wheel: slip, rounding, a sagging battery
_SLIDE = math.sin(math.radians(10))  # of the way ahead; the nudge passes a marker 8° askew
_CREEP = 0.002  # m/s of drift that is never added up
_ROUNDING = 0.012  # m/s: a TurtleBot3 cuts its speed, which turns a wheel that was told to stand
_HEADING_ARM = 0.2  # m: a heading may be wrong by the pose's error over this
_UNSEEN_TRAVEL = 0.025  # m, beyond the pose's error, that a still wheel may be told to roll
_UNSEEN_TIME = 0.45  # s likewise, at a pace at which it has rolled before
_SLICE = 0.06  # s
_REMEMBERED = 5.0  # s

Pair = tuple[float, float]


class Response(NamedTuple):
    """How a healthy base answers its commands, as the nudge measures it.

    Attributes:
        latency: From a command to the pose that shows it, in seconds.
        turn_gain: The turn seen over the turn commanded. `drive_gain` is the same for distance.
        off_centre: From the tracked point to the middle of the axle, in metres.
    """

    latency: float = 0.2
    turn_gain: float = 1.0
    drive_gain: float = 1.0
    off_centre: float = 0.0


class CommandLog:
    """The speeds that the wheels' rims were given, in m/s, by local time."""

    def __init__(self) -> None:
        self._changes: deque[tuple[float, Pair, Pair]] = deque()  # time, speeds, travel until then

    def record(self, now: float, speeds: Pair) -> None:
        changes = self._changes
        if speeds == (changes[-1][1] if changes else (0.0, 0.0)):
            return
        now = max(now, changes[-1][0]) if changes else now
        changes.append((now, speeds, self.travel(now)))
        while len(changes) > 1 and changes[1][0] < now - _REMEMBERED:
            changes.popleft()

    def travel(self, time: float) -> Pair:
        """How far each wheel had been told to roll by then, in metres."""
        for since, (left, right), travel in reversed(self._changes):
            if since <= time:
                return travel[0] + left * (time - since), travel[1] + right * (time - since)
        return self._changes[0][2] if self._changes else (0.0, 0.0)

    def extremes(self, start: float, end: float) -> list[Pair]:
        """Each wheel's least and greatest speed between two times."""
        held = []
        for since, speeds, _ in reversed(self._changes):
            if since <= end:
                held.append(speeds)
            if since <= start:
                break
        else:
            held.append((0.0, 0.0))
        return [(min(wheel), max(wheel)) for wheel in zip(*held, strict=True)]


@dataclass
class _Sums:
    """An `excess` over a bound, with what was `told` and `seen` since the time when it was 0."""

    excess: float = 0.0
    since: float = math.inf
    told: float = 0.0
    seen: float = 0.0

    def add(self, excess: float, start: float, told: float, seen: float) -> None:
        if self.excess + excess <= 0:
            self.excess, self.since, self.told, self.seen = 0.0, math.inf, 0.0, 0.0
        else:
            self.excess, self.since = self.excess + excess, min(self.since, start)
            self.told, self.seen = self.told + told, self.seen + seen


class _Stillness:
    """What one wheel has been told since it was last seen to roll.

    Attributes:
        since: When the first of those commands was given; infinite if there was none.
        test: Once the wheel is suspect, its `excess` is how far it must have rolled since the
            time `tested_from`.
    """

    def __init__(self, pose_error: float, sure_speed: float) -> None:
        self._pose_error = pose_error
        self._rolls_at = sure_speed  # the least speed under which it has been seen to
        self._restart()

    def _restart(self) -> None:
        self._path = self._fastest = self._at = self._least = self._most = 0.0
        self.since = self.tested_from = math.inf
        self.test: _Sums | None = None

    @property
    def has_failed(self) -> bool:
        shortfall = self.test.excess - (self._most - self._least) if self.test else 0.0
        return shortfall > 0.75 * self._pose_error

    def add(self, told: float, seen: float, fastest: float, start: float) -> None:
        """`fastest` is the greatest speed that could have brought about what was `seen`."""
        self._path, self._fastest = self._path + abs(told), max(self._fastest, fastest)
        self._at += seen
        self._least, self._most = min(self._least, self._at), max(self._most, self._at)
        if told:
            self.since = min(self.since, start)
        error = self._pose_error
        patience = min(max(self._rolls_at * _UNSEEN_TIME, 1.5 * error), error + _UNSEEN_TRAVEL)
        if self._most - self._least > error:
            if self._path > error / 2:  # or it was only noise
                self._rolls_at = min(self._rolls_at, self._fastest)
            self._restart()
        elif not self.test and self._path > patience:
            self.test, self._least, self._most = _Sums(), self._at, self._at
            self.tested_from = start


class MotionWatch:
    """Tells when a base does not move as commanded, be it the base or the pose that is wrong.

    Args:
        sure_speed: Of a wheel's rim, in m/s: at this or more it is known to roll.
    """

    def __init__(
        self, base: Base, log: CommandLog, response: Response, pose_error: float, sure_speed: float
    ) -> None:
        self._half_track = base.track / 2
        self._log = log
        self._response = response
        self._sure_speed = sure_speed
        gains = 1.0, response.turn_gain, response.drive_gain
        self._gains = _GAINS[0] * min(gains), _GAINS[1] * max(gains)
        # Turning moves an off-centre marker, and skids the wheels of a base that turns reluctantly.
        skid = abs(1 - response.turn_gain / response.drive_gain) * self._half_track
        self._lever = response.off_centre + skid
        slack = 2 * pose_error
        self._slacks = slack, slack, slack / _HEADING_ARM, slack
        self._cusums = [(_Sums(), _Sums()) for _ in self._slacks]
        self._wheels = [_Stillness(pose_error, sure_speed) for _ in SIDES]
        self._last: tuple[float, Pose] | None = None

    @property
    def wants_test(self) -> bool:
        """Only a faster command can tell a dead band from a stall, or from a pose that is stuck."""
        return any(wheel.test for wheel in self._wheels)

    @property
    def confirmed_until(self) -> float:
        """The local time before which the commands are borne out by the motion seen."""
        doubts = [cusum.since for pair in self._cusums for cusum in pair if cusum.excess]
        doubts += [wheel.since for wheel in self._wheels]
        last = self._last[0] if self._last else math.inf
        return min(last, *doubts) - self._response.latency - _HICCUP

    def see(self, pose: Pose, due: float, was_hidden: bool = False) -> str:
        """Say what was expected and what was seen, if they have parted."""
        (start, before), self._last = self._last or (due, pose), (due, pose)
        if due <= start:
            return ""
        turned = wrap(pose.heading - before.heading)
        facing, dx, dy = before.heading + turned / 2, pose.x - before.x, pose.y - before.y
        cos, sin = math.cos(facing), math.sin(facing)
        ahead, swing = dx * cos + dy * sin, turned * self._half_track
        seen = ahead - swing, ahead + swing, turned, dy * cos - dx * sin

        latency = self._response.latency
        first, last = self._log.travel(start - latency), self._log.travel(due - latency)
        left, right = last[0] - first[0], last[1] - first[1]
        told = left, right, (right - left) / (2 * self._half_track), 0.0
        speeds = self._log.extremes(start - latency - _HICCUP, due)
        for side, wheel in enumerate(self._wheels):
            wheel.add(told[side], seen[side], max(map(abs, speeds[side])), start)

        # A test turns one way, so whatever it commanded before the longest delay must have shown.
        # Unlike the bounds, that still adds up when pauses cut the test into short pieces.
        longest = latency + _HICCUP
        first, last = self._log.travel(start - longest), self._log.travel(due - longest)
        for side, wheel in enumerate(self._wheels):
            if wheel.test:
                rolled = abs(last[side] - first[side]) * (start - longest >= wheel.tested_from)
                least = self._least_speed(rolled / (due - start)) * (due - start)
                wheel.test.add(least, start, told[side], seen[side])
                if wheel.has_failed:
                    return _describe(side, wheel.test, due)

        # A marker that was hidden may have been knocked round, so then no hiccup is allowed for.
        delays = (latency - _JITTER, latency + _JITTER) if was_hidden else (0.0, longest)
        rolls = self._rolls(start, due, *delays)
        for index, (low, high) in enumerate(self._bounds(rolls, due - start, math.hypot(dx, dy))):
            over, under = self._cusums[index]
            over.add(seen[index] - high, start, told[index], seen[index])
            under.add(low - seen[index], start, told[index], seen[index])
        for index in (2, 3, 0, 1):  # a wrong heading also shows as wrong wheels
            for cusum in self._cusums[index]:
                if cusum.excess > self._slacks[index]:
                    return _describe(index, cusum, due)
        return ""

    def _rolls(self, start: float, end: float, soonest: float, latest: float) -> list[Pair]:
        """Bounds on each wheel's travel, if commands show between these two delays."""
        start = max(start, end - _REMEMBERED)
        slices = math.ceil((end - start) / _SLICE)
        span, lows, highs = (end - start) / slices, [0.0, 0.0], [0.0, 0.0]
        for index in range(slices):
            at = start + index * span
            speeds = self._log.extremes(at - latest, at + span - soonest)
            for side, (least, most) in enumerate(speeds):
                lows[side] += self._least_speed(least) * span
                highs[side] -= self._least_speed(-most) * span
        return list(zip(lows, highs, strict=True))

    def _bounds(self, rolls: list[Pair], elapsed: float, moved: float) -> list[Pair]:
        """On what is seen of each wheel's travel, of the turn, and of the slide to the left."""
        lows, highs = zip(*rolls, strict=True)
        track, creep = 2 * self._half_track, _CREEP * elapsed
        turn = (lows[1] - highs[0] - creep) / track, (highs[1] - lows[0] + creep) / track
        most_turn = max(map(abs, turn))
        stray = self._lever * most_turn + creep
        # Between two poses that are far apart, the turn may have come first or last.
        slide = stray + moved * min(_SLIDE + most_turn / 2, 1.0)
        loose = stray + (_ROUNDING * elapsed if any(lows) or any(highs) else 0.0)
        wheels = [(low - loose, high + loose) for low, high in rolls]
        return [*wheels, turn, (-slide, slide)]

    def _least_speed(self, told: float) -> float:
        if told < 0:
            return self._gains[1] * told
        return self._gains[0] * told if told >= self._sure_speed else 0.0


def _describe(index: int, cusum: _Sums, due: float) -> str:
    told, seen = cusum.told, cusum.seen
    if index == 2:
        found = f"it was told to turn {math.degrees(told):+.0f}°, and was seen to turn "
        found += f"{math.degrees(seen):+.0f}°"
    elif index == 3:
        found = f"it was seen to slide {abs(seen):.2f} m sideways, which its wheels can't do"
    else:
        found = f"its {SIDES[index]} wheel was told to roll {told:+.2f} m, and was seen to roll "
        found += f"{seen:+.2f} m"
    if index != 3 and abs(seen) < abs(told) and seen * told > -(told**2) / 2:
        mend = "Check for a jammed or lifted wheel, a marker that has come off, or a frozen pose."
    else:
        mend = "Check that nothing pushes it, and that its marker or pose source has not shifted."
    return f"The robot does not move as told: in {due - cusum.since:.1f} s {found}. {mend}"
