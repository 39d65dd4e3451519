"""Two small moves that show whether the robot does as it is told, and how late.

First a turn on the spot, which goes nowhere even if the heading is wrong; then, only if that
was right, a short drive ahead.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qual_learner.control.driver import Motors
from qual_learner.control.motion_watch import Response
from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats
from qual_learner.core.base import Base
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose

TURN = 0.6  # rad
DRIVE = 0.12  # m
PACE = 0.7  # of the top wheel speed
LOOK = 0.25  # s for which a standing pose is averaged, before and after each move
LONGEST_LATENCY = 0.6  # s

_MOST_ASKEW = math.radians(8)
_MOST_OFF_CENTRE = 0.06  # m
_TURN_GAINS = 0.5, 1.5
_DRIVE_GAINS = 0.5, 1.25


class Sample(NamedTuple):
    """A pose that was `due` at one local time and arrived `now`.

    Attributes:
        told: How far each wheel's rim has been told to roll until now, in metres.
    """

    due: float
    now: float
    pose: Pose
    told: tuple[float, float]


@dataclass(frozen=True)
class Verdict:
    problem: str
    response: Response


class _Move(NamedTuple):
    """What a move did, in the frame of the heading measured halfway through it."""

    ahead: float
    left: float
    turned: float
    commanded: float
    latency: float

    @property
    def distance(self) -> float:
        return math.hypot(self.ahead, self.left)

    @property
    def off_centre(self) -> float:
        """From the tracked point to the one that a turn was about."""
        return self.distance / max(2 * math.sin(self.turned / 2), 1e-9)


def spin_speed(robot: Robot, base: Base) -> float:
    """Of each wheel in the turn, in rad/s."""
    pace = PACE * robot.top_command
    return pace / base.excess(-pace, pace)


def nudge(robot: Robot, base: Base, drive_gain: float | None) -> Generator[Motors, Sample, Verdict]:
    """Yield wheel speeds, and be sent a sample in answer to each. The guard may hold any back.

    Given the `drive_gain` of an earlier nudge, it only turns.
    """
    pace = PACE * robot.top_command
    spin, roll = spin_speed(robot, base), pace / base.excess(pace, pace)
    sample = yield 0.0, 0.0
    at_rest = sample.now + LONGEST_LATENCY  # it may have been stopped only just now
    while sample.due < at_rest:
        sample = yield 0.0, 0.0
    turn = yield from _move(base, (-spin, spin), TURN)
    problem = _judge_turn(base, turn)
    if drive_gain is None and not problem:
        drive = yield from _move(base, (roll, roll), DRIVE)
        problem, drive_gain = _judge_drive(robot, base, drive), drive.distance / drive.commanded
    gain = turn.turned / turn.commanded
    return Verdict(problem, Response(turn.latency, gain, drive_gain or 1.0, turn.off_centre))


def _move(base: Base, wheels: Motors, amount: float) -> Generator[Motors, Sample, _Move]:
    rest, axis = (0.0, 0.0), 0 if wheels[0] == wheels[1] else 1
    samples, commanded = [(yield rest)], [0.0]

    def note(sample: Sample) -> None:
        wheels = np.subtract(sample.told, samples[0].told) / base.wheel_radius
        commanded.append(base.twist(*wheels.tolist())[axis])
        samples.append(sample)

    while samples[-1].now < samples[0].now + LOOK:
        note((yield rest))
    before = len(samples)
    while commanded[-1] < amount:
        note((yield wheels))
    settled = samples[-1].now + LONGEST_LATENCY
    while samples[-1].due < settled + LOOK:
        note((yield rest))

    due, now = np.array([sample[:2] for sample in samples]).T
    poses = np.array([sample.pose for sample in samples])
    poses[:, 2] = np.unwrap(poses[:, 2])
    first, last = poses[:before].mean(axis=0), poses[due >= settled].mean(axis=0)
    (dx, dy, turned), facing = (last - first).tolist(), (first[2] + last[2]) / 2
    cos, sin = math.cos(facing), math.sin(facing)
    seen = (poses[:, 2] - first[2]) * np.sign(turned)
    delays = _passes(due, seen, abs(turned)) - _passes(now, np.array(commanded), commanded[-1])
    latency = float(np.median(delays))
    return _Move(dx * cos + dy * sin, dy * cos - dx * sin, turned, commanded[-1], latency)


def _passes(times: Floats, progress: Floats, whole: float) -> Floats:
    """When the move passed each of several marks, since it may have been held up at one."""
    marks = whole * np.linspace(0.2, 0.8, 7)
    return np.asarray(np.interp(marks, np.maximum.accumulate(progress), times))


def _judge_turn(base: Base, move: _Move) -> str:
    gain, moved = move.turned / move.commanded, move.distance
    if abs(gain) < 0.25 and moved > move.commanded * base.track / 4:
        wheel, way = ("left", "forwards") if move.ahead > 0 else ("right", "backwards")
        return (
            f"The {wheel} wheel is reversed: told to turn on the spot, the robot drove {way}. "
            "Reverse that motor in the base's own driver or wiring."
        )
    if abs(gain) < 0.25:
        return (
            f"The robot did not turn within {LONGEST_LATENCY} s of being told to. Check that its "
            f"motors are on, that it is off its dock, that it obeys {base.topic}, and that the "
            "tracked pose is this robot's."
        )
    if gain < 0:
        return (
            "Told to turn left, the robot turned right. Its wheels are swapped or both reversed, "
            "or the picture is mirrored: mend the base's driver, or the camera's flip setting."
        )
    if move.latency > LONGEST_LATENCY:
        return (
            f"Moves show {move.latency:.2f} s late, and {LONGEST_LATENCY} s is the most allowed. "
            "Use a wired camera with less buffering, or a better network."
        )
    if gain >= _TURN_GAINS[1]:
        return (
            f"The robot is too fast: it turned {gain:.0%} of what it was told. Check the wheel "
            "radius and separation in the base's own driver, and that it takes m/s and rad/s."
        )
    if gain <= _TURN_GAINS[0]:
        return (
            f"The robot turned {gain:.0%} of what it was told. Check for a jammed or slipping "
            "wheel, and the wheel separation in the base's own driver."
        )
    if (off_centre := move.off_centre) > _MOST_OFF_CENTRE:
        return (
            f"The robot turned about a point {off_centre:.2f} m from its tracked centre. Centre "
            "the marker between the wheels, and check that both of them turn."
        )
    return ""


def _judge_drive(robot: Robot, base: Base, move: _Move) -> str:
    gain = move.distance / move.commanded
    if not _DRIVE_GAINS[0] < gain < _DRIVE_GAINS[1]:
        return (
            f"The robot drove {gain:.0%} of the distance that it was told. Check the wheel radius "
            "in the base's own driver, and the sizes that the camera was calibrated with."
        )
    askew = -math.atan2(move.left, move.ahead)
    if abs(askew) <= _MOST_ASKEW:
        return ""
    name, by_topic = base.object, base.object in robot.poses
    total = wrap(askew + (robot.poses[name] if by_topic else robot.objects[name]).askew)
    return (
        f"The marker is askew: it points {math.degrees(askew):+.0f}° from the way the robot "
        f"drives. Turn it, or set {'poses' if by_topic else 'objects'}.{name}.askew to {total:.2f}."
    )
