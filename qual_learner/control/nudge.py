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
    """A pose that was `due` at one local time and arrived `now`, and the wheels until now."""

    due: float
    now: float
    pose: Pose
    wheels: Motors


@dataclass(frozen=True)
class Verdict:
    """`latency` is from a command to the pose that shows it, in seconds."""

    problem: str = ""
    latency: float = math.nan


class _Move(NamedTuple):
    """What a move did, in the frame of the heading measured halfway through it."""

    ahead: float
    left: float
    turned: float
    commanded: float
    latency: float


def nudge(robot: Robot, base: Base, drive_too: bool) -> Generator[Motors, Sample, Verdict]:
    """Yield wheel speeds, and be sent a sample in answer to each."""
    pace = PACE * robot.top_command
    spin, roll = pace / base.excess(-pace, pace), pace / base.excess(pace, pace)
    sample = yield 0.0, 0.0
    at_rest = sample.now + LONGEST_LATENCY  # it may have been stopped only just now
    while sample.due < at_rest:
        sample = yield 0.0, 0.0
    turn = yield from _move(base, (-spin, spin), TURN)
    problem = _judge_turn(base, turn)
    if drive_too and not problem:
        problem = _judge_drive(robot, base, (yield from _move(base, (roll, roll), DRIVE)))
    return Verdict(problem, turn.latency)


def _move(base: Base, wheels: Motors, amount: float) -> Generator[Motors, Sample, _Move]:
    rest, axis = (0.0, 0.0), 0 if wheels[0] == wheels[1] else 1
    samples, commanded = [(yield rest)], [0.0]

    def note(sample: Sample) -> None:
        elapsed = sample.now - samples[-1].now
        commanded.append(commanded[-1] + base.twist(*sample.wheels)[axis] * elapsed)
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
    latency = _halfway(due, seen, abs(turned)) - _halfway(now, np.array(commanded), commanded[-1])
    return _Move(dx * cos + dy * sin, dy * cos - dx * sin, turned, commanded[-1], latency)


def _halfway(times: Floats, progress: Floats, whole: float) -> float:
    return float(np.interp(whole / 2, np.maximum.accumulate(progress), times))


def _judge_turn(base: Base, move: _Move) -> str:
    gain, moved = move.turned / move.commanded, math.hypot(move.ahead, move.left)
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
    if not _TURN_GAINS[0] < gain < _TURN_GAINS[1]:
        return (
            f"The robot turned {gain:.0%} of what it was told. Check for a jammed or slipping "
            "wheel, and the wheel separation in the base's own driver."
        )
    if (off_centre := moved / (2 * math.sin(move.turned / 2))) > _MOST_OFF_CENTRE:
        return (
            f"The robot turned about a point {off_centre:.2f} m from its tracked centre. Centre "
            "the marker between the wheels, and check that both of them turn."
        )
    return ""


def _judge_drive(robot: Robot, base: Base, move: _Move) -> str:
    gain = math.hypot(move.ahead, move.left) / move.commanded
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
