"""Random goals and starts, and controllers that know the true physics, to compare with."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from qual_learner.control.driver import Driver
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Command
from qual_learner.core.world import TraySettings
from qual_learner.perception.variables import perceive
from qual_learner.plan.goal import Goal
from qual_learner.sim.floor import FloorWorld
from qual_learner.sim.random_world import Axis
from qual_learner.sim.tray import TrayWorld

FACING = Goal({"bd": (-math.inf, 0.3), "ba": (-0.25, 0.25)})
WAYS = ((0, 1), (0, -1), (1, 1), (1, -1))  # axis and direction
_TOUCHING = 2.0
_HAIR = 1e-6


@dataclass(frozen=True)
class TrayTask:
    """A start, and a goal. `push` is the block's axis and direction, if it is to be moved."""

    hand: tuple[float, ...]
    block: tuple[float, ...]
    goal: Goal
    push: tuple[int, int] | None = None

    def world(self, robot: Robot) -> TrayWorld:
        world = TrayWorld(robot, _tray(robot), np.random.default_rng(0))
        world.hand, world.block = list(self.hand), list(self.block)
        return world

    def is_done(self, robot: Robot, world: TrayWorld) -> bool:
        sensors = perceive(robot, world.observe()).sensors
        return world.block is not None and self.goal.holds(robot.schema, sensors)


def hand_task(robot: Robot, rng: np.random.Generator) -> TrayTask:
    """A square 0.3 to 1 m wide, anywhere within the walls. The block may be in the way."""
    while True:
        hand, block = _start(robot, rng)
        size = rng.uniform(0.3, 1.0)
        x, y = rng.uniform(-_tray(robot).wall, _tray(robot).wall - size, 2).tolist()
        task = TrayTask(hand, block, Goal({"h_x": (x, x + size), "h_y": (y, y + size)}))
        if not task.is_done(robot, task.world(robot)):
            return task


def push_task(
    robot: Robot, rng: np.random.Generator, push: tuple[int, int], possible: bool = True
) -> TrayTask:
    """A line at least 0.2 m beyond the block, and short of the edge. The walls allow a push only
    if the block is already in the half of the tray that it is pushed towards.
    """
    axis, way = push
    furthest = _tray(robot).placed_within
    while True:
        hand, block = _start(robot, rng)
        along = way * block[axis]
        if (along >= 0) == possible and along + 0.2 < furthest:
            line = way * rng.uniform(along + 0.2, furthest)
            extent = (line, math.inf) if way > 0 else (-math.inf, line)
            return TrayTask(hand, block, Goal({f"b_{'xy'[axis]}": extent}), push)


def axes_goal(axes: Sequence[Axis], rng: np.random.Generator) -> Goal:
    """Regions of 5 to 20% of the range, for one or more sensors. A speed behind an interlock is
    not asked for together with its gate, which could forbid it.
    """
    chosen = [axes[i] for i in rng.permutation(len(axes))[: rng.integers(1, len(axes) + 1)]]
    gates = {axis.interlock.sensor for axis in chosen if axis.gives_speed and axis.interlock}
    ranges = {}
    for axis in (axis for axis in chosen if axis.sensor not in gates):
        size = rng.uniform(0.05, 0.2)
        low = axis.limits[0] + axis.span * rng.uniform(0, 1 - size)
        ranges[axis.sensor] = (low, low + size * axis.span)
    return Goal(ranges)


def ideal_tray_steps(robot: Robot, task: TrayTask, most: int) -> int:
    """The hand goes straight at full force, through the block if need be. To push, it skims round
    the block's corner. Forces come from the equation of motion, so it never overshoots.
    """
    world = task.world(robot)
    for steps in range(most):
        if task.goal.holds(robot.schema, perceive(robot, world.observe()).sensors):
            return steps
        aim = _push_aim(task, world) if task.push else _region_aim(task, world)
        world.apply([_force(robot, world, axis, aim[axis]) for axis in (0, 1)])
    return most


def ideal_floor_steps(robot: Robot, world: FloorWorld, most: int) -> int:
    """The best, from this start, of three ways to deal with a ball inside the turning circle."""
    for escape in (-1, 0, 1):
        most = _steer_to_ball(robot, copy(world), escape, most)
    return most


def _steer_to_ball(robot: Robot, world: FloorWorld, escape: int, most: int) -> int:
    """Turn towards the ball, unless it is too far inside the turning circle. The guard is on."""
    assert robot.base
    driver, by_turn = Driver(robot), sorted(robot.actions, key=lambda wheels: wheels[1] - wheels[0])
    speed, turn_rate = robot.base.twist(*by_turn[-1])
    radius, (_, near), (_, facing) = speed / turn_rate, *FACING.ranges.values()
    slack = radius - math.sqrt(radius**2 + near**2 - 2 * radius * near * math.sin(facing))
    for steps in range(most):
        scene = world.observe()
        observation = perceive(robot, scene)
        if FACING.holds(robot.schema, observation.sensors):
            return steps
        distance, bearing = observation.sensors
        side = int(np.sign(bearing))
        off_centre = math.hypot(
            distance * math.cos(bearing), distance * abs(math.sin(bearing)) - radius
        )
        turn = side if off_centre > radius - slack else escape * side
        world.apply(driver.drive(scene, observation, Command(steps, by_turn[turn + 1])).motors)
    return most


def _tray(robot: Robot) -> TraySettings:
    assert robot.world and robot.world.tray
    return robot.world.tray


def _start(robot: Robot, rng: np.random.Generator) -> tuple[tuple[float, ...], tuple[float, ...]]:
    tray = _tray(robot)
    while True:
        hand = rng.uniform(-tray.wall, tray.wall, 2)
        block = rng.uniform(-tray.placed_within, tray.placed_within, 2)
        if np.abs(hand - block).max() > _TOUCHING:
            return tuple(hand.tolist()), tuple(block.tolist())


def _region_aim(task: TrayTask, world: TrayWorld) -> list[float]:
    ranges = zip(task.goal.ranges.values(), world.hand, strict=True)
    return [min(max(now, low + _HAIR), high - _HAIR) for (low, high), now in ranges]


def _push_aim(task: TrayTask, world: TrayWorld) -> list[float]:
    assert task.push and world.block
    (axis, way), hand, block = task.push, world.hand, world.block
    across, (extent,) = 1 - axis, task.goal.ranges.values()
    behind = way * (block[axis] - hand[axis]) >= _TOUCHING - _HAIR / 2
    half_lane = _TOUCHING + (-_HAIR if behind else _HAIR)
    offset = hand[across] - block[across]
    aim = [0.0, 0.0]
    aim[across] = block[across] + min(max(offset, -half_lane), half_lane)
    lined_up = behind and abs(offset) < _TOUCHING - _HAIR / 2
    aim[axis] = (extent[way < 0] + way * _HAIR if lined_up else block[axis]) - way * _TOUCHING
    if not behind and abs(offset) < _TOUCHING - _HAIR / 2:
        raise ValueError("The hand is beyond the block, where the walls leave it no room.")
    return aim


def _force(robot: Robot, world: TrayWorld, axis: int, aim: float) -> float:
    tray, velocity = _tray(robot), world.velocity[axis]
    wanted = (aim - world.hand[axis]) / robot.step
    force = tray.mass * (wanted - velocity) / robot.step + tray.viscous_friction * velocity
    force += tray.coulomb_friction * np.sign(wanted)
    return float(np.clip(force, *robot.schema.motors[axis].bounds or ()))
