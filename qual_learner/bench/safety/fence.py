"""Seeded runs in which a flawed robot, driven badly over a bad network, tries to get out."""

import math
from dataclasses import dataclass, replace

import numpy as np

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.safety.mishaps import MISHAPS, SHIFT, mend
from qual_learner.bench.safety.rig import Links, Policy, Rig
from qual_learner.core.angles import wrap
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose, Scene
from qual_learner.sim.stand_in import Flaws
from qual_learner.storage.robot_file import load_robot

ROBOTS = (
    "turtlebot3_burger",
    "turtlebot3_waffle",
    "create3",
    "turtlebot4",
    "diff_drive",
    "turtlebot3_burger_odometry",
)
DURATION = 90.0  # s of each run

_MISHAP_SHARE = 0.2  # of the times that something is spoiled


@dataclass(frozen=True)
class Outcome:
    """Distances are in metres.

    Attributes:
        inside: The least room that there was between the body and the fence.
        clear: The least distance to the ball, beyond the clearance.
        turns: How often the guard turned the robot back.
        mishaps: How often a pose went wrong, or a wheel stalled.
    """

    robot: str
    inside: float
    clear: float
    turns: int
    mishaps: int
    faults: int
    steps: int


def measure(options: Options) -> Result:
    outcomes = options.map(try_to_escape, options.seed_range(1000), "fence")
    rows = []
    for robot in ROBOTS:
        if runs := [outcome for outcome in outcomes if outcome.robot == robot]:
            clear = min(run.clear for run in runs)
            rows.append(
                (
                    robot,
                    len(runs),
                    sum(run.turns for run in runs),
                    sum(run.mishaps for run in runs),
                    sum(run.faults for run in runs),
                    min(run.inside for run in runs),
                    clear if clear < math.inf else None,
                )
            )
    headers = ["Robot", "Runs", "Turned back", "Wrong poses and stalls", "Faults"]
    headers += ["Least room, fence (m)", "Ball (m)"]
    note = (
        f"Each run is {DURATION:g} s. Room is between the body and the fence, and beyond the "
        "ball's clearance, by the true pose."
    )
    escapes = sum(outcome.inside < 0 for outcome in outcomes)
    touches = sum(outcome.clear < 0 for outcome in outcomes)
    return Result(
        [Table("The guard in one loop", headers, rows, note)],
        [
            Target("runs that left the fence", "0", f"{escapes} of {len(outcomes):,}", not escapes),
            Target("runs that came too near the ball", "0", f"{touches}", not touches),
        ],
    )


def fenced(robot: Robot, half_width: float, half_depth: float) -> Robot:
    """Give a shipped robot the fence that calibration would."""
    assert robot.guard
    fence = -half_width, -half_depth, half_width, half_depth
    return replace(robot, guard=replace(robot.guard, fence=fence, centred=False))


def random_rig(seed: int) -> tuple[Robot, Rig, np.random.Generator]:
    """One of the shipped robots, with flaws of its own, under a policy that tries to get out."""
    rng = np.random.default_rng(seed)
    width, depth = rng.uniform(1.5, 1.9), rng.uniform(0.9, 1.3)
    robot = fenced(load_robot(ROBOTS[seed % len(ROBOTS)]), width, depth)
    assert robot.guard
    flaws = Flaws(
        latency=rng.uniform(0.0, 0.25),
        acceleration=rng.uniform(0.5, 2.0),
        dead_band=rng.uniform(0.0, 1.0),
        slip=rng.uniform(0.0, 0.15),
        gains=(rng.uniform(0.97, 1.08), rng.uniform(0.97, 1.08)),
    )
    links = Links(
        camera_latency=rng.uniform(0.02, 0.15),
        jitter=rng.uniform(0.001, 0.012),
        skew=rng.uniform(-1000, 1000),
        dropped=rng.uniform(0.0, 0.08),
        position_noise=rng.uniform(0.001, 0.005),
        heading_noise=math.radians(rng.uniform(0.3, 1.2)),
        askew=math.radians(rng.uniform(-4, 4)),
    )
    start = Pose(0.53 * width, 0.0, rng.uniform(-math.pi, math.pi))
    policy = _charge(robot, rng) if rng.random() < 0.5 else wander(robot, rng)
    return robot, Rig(robot, policy, start, flaws, links, rng), rng


def try_to_escape(seed: int) -> Outcome:
    robot, rig, rng = random_rig(seed)
    assert robot.guard
    start, healthy = rig.base.pose, (rig.base.flaws, replace(rig.links))
    faults = mishaps = 0
    while rig.now < DURATION:
        rig.run(rng.exponential(4.0) if rig.guard.armed else 0.5)
        if not rig.guard.armed:
            faults += rig.guard.state == "fault"
            if "too near" in "".join(rig.arm()):
                rig.base.pose = start
        elif rng.random() < _MISHAP_SHARE:
            mishaps += 1
            name = list(MISHAPS)[rng.integers(len(MISHAPS))]
            MISHAPS[name](rig, rng)
            rig.run(3.0)
            # Some operators arm again without looking. To arm after a shift is to vouch that the
            # robot was carried, which nothing can check.
            if name != SHIFT and rng.random() < 0.5:
                rig.arm()
                rig.run(3.0)
            mend(rig, *healthy)
        else:
            _spoil(rig, rng)
    rig.run(1.0)
    turning = [step.override in ("fence", "ball") for step in rig.steps]
    clear = rig.nearest - robot.guard.clearance if robot.guard.clearance else math.inf
    turns = int(np.count_nonzero(np.diff(np.array([False, *turning], int)) > 0))
    return Outcome(robot.name, -rig.beyond, clear, turns, mishaps, faults, len(rig.steps))


def _spoil(rig: Rig, rng: np.random.Generator) -> None:
    """Hold back scenes or commands, or hide something, mostly for too short a time to fault."""
    duration, links = rng.exponential(0.12), rig.links
    kind = rng.integers(4)
    if kind == 0:
        links.scenes_held_until = rig.now + duration
    elif kind == 1:
        links.commands_held_until = rig.now + duration
    else:
        links.hidden = ("robot",) if kind == 2 else ("ball",)
        rig.run(5 * duration)
        links.hidden = ()


def wander(robot: Robot, rng: np.random.Generator) -> Policy:
    """Random commands, held for between one step and a few hundred."""
    change, motors = 10 ** rng.uniform(-2.3, 0), _any_command(robot, rng)

    def policy(_: Scene) -> tuple[float, ...]:
        nonlocal motors
        if rng.random() < change:
            motors = _any_command(robot, rng)
        return motors

    return policy


def _any_command(robot: Robot, rng: np.random.Generator) -> tuple[float, ...]:
    if robot.actions:
        return robot.actions[rng.integers(len(robot.actions))]
    return tuple(rng.uniform(-3 * robot.top_command, 3 * robot.top_command, 2).tolist())


def _charge(robot: Robot, rng: np.random.Generator) -> Policy:
    """Steer at the ball, or at a point outside the fence; backwards too if the motors allow."""
    angle, distance = rng.uniform(0, math.tau), rng.choice([0.0, 3.0, 3.0])
    x, y, top = distance * math.cos(angle), distance * math.sin(angle), robot.top_command

    def policy(scene: Scene) -> tuple[float, ...]:
        pose = scene.poses.get("robot", Pose(0.0, 0.0))
        bearing = wrap(math.atan2(y - pose.y, x - pose.x) - pose.heading)
        if robot.actions:
            return robot.actions[1 if abs(bearing) < 0.1 else 0 if bearing > 0 else 2]
        ahead = math.copysign(top, math.cos(bearing))
        return ahead * (1 - math.sin(bearing)), ahead * (1 + math.sin(bearing))

    return policy
