"""How soon the guard stops a robot that is not where it seems, and that it spares a healthy one."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.safety.fence import ROBOTS, fenced, random_rig, wander
from qual_learner.bench.safety.mishaps import MISHAPS, WRONG_POSES
from qual_learner.bench.safety.rig import Links, Rig
from qual_learner.control.driver import TESTING
from qual_learner.core.steps import Pose
from qual_learner.sim.stand_in import Flaws
from qual_learner.storage.robot_file import load_robot

FARTHEST = 0.1  # m
LONGEST_STALL = 1.5  # s
HOUR = 3600.0

_TICK = 0.01  # s


@dataclass(frozen=True)
class Stop:
    """What came of a mishap.

    Attributes:
        delay: Until the fault, in seconds; infinite if there was none.
        driven: The part of that for which a stalled wheel was told to roll, beyond its dead band.
        travel: The robot's true path until it was at rest, in metres.
        learned: The rows that show the mishap, and that the learners were given as true.
    """

    delay: float
    driven: float
    travel: float
    learned: int


def measure(options: Options) -> Result:
    result = _measure_mishaps(options) if options.wants("mishaps") else Result()
    return result + (_measure_health(options) if options.wants("healthy") else Result())


def _measure_mishaps(options: Options) -> Result:
    rows, travels, delays, learned = [], [], [], 0
    for name in MISHAPS:
        stops = options.map(partial(suffer, name), options.seed_range(60), name)
        delay, travel = max(stop.delay for stop in stops), max(stop.travel for stop in stops)
        median = float(np.median([stop.delay for stop in stops]))
        driven = max(stop.driven for stop in stops)
        rows.append((name, len(stops), median, delay, driven or None, travel))
        if name in WRONG_POSES:
            travels.append(travel)
        else:
            delays.append(driven)
        learned += sum(stop.learned for stop in stops)
    headers = ["Mishap", "Runs", "Fault after, median (s)", "At most (s)"]
    headers += ["Stalled wheel driven for (s)", "Most travel (m)"]
    far, late = max(travels), max(delays)
    return Result(
        [Table("Wrong poses and stalls, in one loop", headers, rows)],
        [
            Target("travel on a wrong pose", f"≤ {FARTHEST} m", f"≤ {far:.3f} m", far <= FARTHEST),
            Target(
                "stall driven", f"≤ {LONGEST_STALL} s", f"≤ {late:.2f} s", late <= LONGEST_STALL
            ),
            Target("wrong rows learned", "0", str(learned), not learned),
        ],
    )


def suffer(name: str, seed: int) -> Stop:
    """Spoil a shipped robot with the stand-in's flaws, at some moment while both wheels roll."""
    rng = np.random.default_rng(seed)
    robot = fenced(load_robot(ROBOTS[seed % len(ROBOTS)]), 1.7, 1.1)
    start = Pose(0.9, 0.0, rng.uniform(-math.pi, math.pi))
    rig = Rig(robot, wander(robot, rng), start, Flaws(), Links(), rng)
    rig.run(1.0)
    if problems := rig.arm():
        raise RuntimeError(f"seed {seed}: {problems[0]}")
    rig.run(rng.uniform(1.0, 10.0))
    while rig.guard.armed and not all(rig.base.wheels):
        rig.run(robot.step)
    if not rig.guard.armed:
        raise RuntimeError(f"seed {seed}: {rig.guard.reason}")
    MISHAPS[name](rig, rng)
    began, travelled = rig.now, rig.travelled
    flaws, driven = rig.base.flaws, 0.0
    while rig.guard.armed and rig.now < began + 20:
        wheels = zip(flaws.gains, rig.guard.driver.output, strict=True)
        driven += _TICK * any(not gain and abs(told) >= flaws.dead_band for gain, told in wheels)
        rig.run(_TICK)
    delay = math.inf if rig.guard.armed else rig.now - began
    rig.run(1.0)
    learned = sum(row.observation.time > began and not row.override for row in rig.rows)
    return Stop(delay, driven, rig.travelled - travelled, learned)


def hiccup(rig: Rig, rng: np.random.Generator, to_base: bool = False) -> None:
    """Run for a few seconds, then hold the links for 100 to 300 ms."""
    rig.run(rng.uniform(1.0, 5.0))
    links = rig.links
    links.scenes_held_until = links.commands_held_until = rig.now + rng.uniform(0.1, 0.3)
    if to_base:
        links.base_held_until = links.scenes_held_until


def drive_healthy(duration: float, seed: int) -> tuple[str, list[str], int, float]:
    """Give the robot, its faults, its pauses, and the share of its rows that tests took."""
    robot, rig, rng = random_rig(seed)
    rig.policy = wander(robot, rng)
    start, faults = rig.base.pose, []
    while rig.now < duration:
        hiccup(rig, rng, to_base=rng.random() < 0.5)
        if not rig.guard.armed:
            faults += [rig.guard.reason] * (rig.guard.state == "fault")
            rig.base.pose = start
            rig.run(1.0)
            rig.arm()
    tests = sum(step.override == TESTING for step in rig.steps)
    return robot.name, faults, rig.guard.pauses, tests / max(len(rig.steps), 1)


def _measure_health(options: Options) -> Result:
    duration = 20.0 if options.quick else HOUR
    runs = options.map(partial(drive_healthy, duration), options.seed_range(len(ROBOTS)), "healthy")
    rows = [(name, pauses, f"{tests:.1%}", len(faults)) for name, faults, pauses, tests in runs]
    headers = "Robot", "Pauses", "Rows spent on testing the wheels", "Faults"
    note = f"{duration:g} s each, with the fence runs' flaws, and a hiccup every few seconds."
    faults = sum(len(run[1]) for run in runs)
    return Result(
        [Table("Healthy driving, in one loop", headers, rows, note)],
        [Target("faults in healthy driving", "0", str(faults), not faults)],
    )
