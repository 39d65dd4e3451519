"""Breaking a robot under the eye of its model: is the broken rule named, and how soon?"""

import math
from collections.abc import Callable, Sequence
from functools import partial

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.learning import count_of, spoiled
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Step
from qual_learner.learners import Learners, fit_rules, fit_tree
from qual_learner.session import Session
from qual_learner.sim.world import World, build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

_LEARNING = 10_000
_HEALTHY = 200  # steps before the fault
_PATIENCE = 2000
_DEADLINE = 5.0  # seconds
_HOUR = 3600.0
_CRIPPLED = 0.2  # of a command's effect: a fault that leaves no more has begun to show

Breakage = Callable[[float], float]


def _reversed(command: float) -> float:
    return -command


def _jammed(command: float) -> float:
    return 0.0


def _stiffer(command: float) -> float:
    """The baby's dead band grows from 300 N to 400 N."""
    return math.copysign(max(abs(command) - 100, 0), command)


FAULTS: dict[str, tuple[str, Breakage]] = {
    "a wheel reversed": ("ball_arena", _reversed),
    "an axis reversed": ("baby", _reversed),
    "a jammed axis": ("baby", _jammed),
    "a dead band grown wider": ("baby", _stiffer),
}


class BrokenWorld:
    """The first motor's commands pass through `breakage`, once that is set."""

    def __init__(self, world: World) -> None:
        self.observe = world.observe
        self.breakage: Breakage | None = None
        self._world = world

    def apply(self, motors: Sequence[float]) -> None:
        first, *others = motors
        self._world.apply([self.breakage(first) if self.breakage else first, *others])


def measure(options: Options) -> Result:
    runs = options.map(partial(_one_seed, quick=options.quick), options.seed_range(5), "faults")
    rows, targets = [], []
    for name in FAULTS:
        delays = [delays[name] for delays, _ in runs]
        in_time = [delay <= _DEADLINE for delay in delays]
        rows.append((name, count_of(in_time), max(delays)))
        targets.append(Target(name, "named within 5 s", count_of(in_time), all(in_time)))
    alarms = sum(alarms for _, alarms in runs)
    running = "a minute" if options.quick else "an hour"
    measured = f"{alarms} in {2 * len(runs)} runs"
    targets.append(Target(f"false alarms in {running}", "none", measured, not alarms))
    headers = ("Fault", "Named within 5 s", "Longest wait (s)")
    return Result([Table("Faults, under noise and delay", headers, rows)], targets)


def _one_seed(seed: int, quick: bool) -> tuple[dict[str, float], int]:
    baby = spoiled(load_robot("baby"), position_noise=0.02, delay=2)
    ball = spoiled(load_robot("ball_arena"), position_noise=0.005, heading_noise=0.021, delay=2)
    delays, alarms = {}, 0
    for robot, learners in (
        (baby, Learners(rules=partial(fit_rules, "active"))),
        (ball, Learners(tree=partial(fit_tree, "active"))),
    ):
        world = build_world(robot, world_generator(seed))
        model = Session(robot, world, seed=seed, learners=learners).run(_LEARNING)
        for name, (victim, breakage) in FAULTS.items():
            if victim == robot.name:
                delays[name] = time_to_name(robot, model, breakage, seed)
        steps = round((60 if quick else _HOUR) / robot.step)
        alarms += any(step.command.alarm for step in _watched(robot, model, seed, None, steps))
    return delays, alarms


def _watched(
    robot: Robot, model: Model, seed: int, breakage: Breakage | None, steps: int
) -> list[Step]:
    world = BrokenWorld(build_world(robot, world_generator(seed, _LEARNING)))
    session = Session(robot, world, seed=seed, learners=Learners(), model=model)
    seen: list[Step] = []
    session.run(_HEALTHY)
    world.breakage = breakage
    session.run(_HEALTHY + steps, seen.append)
    return seen


def time_to_name(robot: Robot, model: Model, breakage: Breakage, seed: int) -> float:
    """From the first command that the fault cripples or reverses, to an alarm on its motor."""
    steps = _watched(robot, model, seed, breakage, _PATIENCE)
    dead_band = robot.world.tray.coulomb_friction if robot.world and robot.world.tray else 0.0

    def is_spoiled(command: float) -> bool:
        due, left = abs(command) - dead_band, breakage(command) * math.copysign(1, command)
        return due > 0 and left - dead_band <= _CRIPPLED * due

    used = (step for step in steps if is_spoiled(step.motors[0]))
    named = (step for step in steps if robot.schema.names[0] in step.command.alarm)
    first, alarm = next(used, None), next(named, None)
    return alarm.observation.time - first.observation.time if first and alarm else math.inf
