import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.angles import wrap
from qual_learner.perception.variables import perceive
from qual_learner.sim.random_world import random_world
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot

BABY, BALL = load_robot("baby"), load_robot("ball")


def read(robot, world):
    sensors = perceive(robot, world.observe()).sensors
    return dict(zip(robot.variables, sensors, strict=True))


def hold(world, motors, steps):
    for _ in range(steps):
        world.apply(motors)


def test_the_hand_needs_more_than_300_and_stops_at_the_wall():
    world = build_world(BABY, np.random.default_rng(0))
    hold(world, (300, -301), 50)
    assert world.hand[0] == 0 > world.hand[1]
    hold(world, (500, 0), 50)
    assert world.hand[0] == 2


def test_a_pushed_block_falls_and_is_put_back():
    world = build_world(BABY, np.random.default_rng(0))
    world.block = [2.5, 0.5]
    hold(world, (500, 0), 6)
    assert (read(BABY, world)["c_x"], read(BABY, world)["e"]) == pytest.approx((-2, 0))
    while read(BABY, world)["b_a"]:
        world.apply((500, 0))
    assert math.isnan(read(BABY, world)["b_x"])
    world.apply((0, 0))
    assert world.observe().reset
    assert read(BABY, world)["b_a"]


def test_a_block_left_alone_is_moved_after_300_steps():
    world = build_world(BABY, np.random.default_rng(0))
    resets = [world.apply((0, 0)) or world.observe().reset for _ in range(600)]
    assert np.flatnonzero(resets).tolist() == [299, 599]


def test_the_relation_exists_only_while_hand_and_block_are_close():
    world = build_world(BABY, np.random.default_rng(0))
    world.block = [3.0, 2.5]
    assert read(BABY, world)["e"] == pytest.approx(math.hypot(1, 0.5))
    world.block = [3.0, 2.7]
    assert math.isnan(read(BABY, world)["c_x"])


@given(seed=st.integers(0, 1000), action=st.sampled_from(BALL.actions))
def test_the_ball_moves_as_the_kinematics_say(seed, action):
    world = build_world(BALL, np.random.default_rng(seed))
    before = read(BALL, world)
    world.apply(action)
    after = read(BALL, world)
    speed, turn_rate = 0.033 * sum(action) / 2, 0.033 * (action[1] - action[0]) / 0.16
    bd, ba = before["bd"], before["ba"]
    assert (after["bd"] - bd) / 0.02 == pytest.approx(-speed * math.cos(ba), abs=1e-3)
    turning = speed * math.sin(ba) / bd - turn_rate
    assert wrap(after["ba"] - ba) / 0.02 == pytest.approx(turning, abs=1e-3)


def test_a_delayed_command_arrives_late():
    robot = replace(BABY, world=replace(BABY.world, delay=4))
    world = build_world(robot, np.random.default_rng(0))
    moved = [world.apply((500, 0)) or read(robot, world)["h_x"] > 0 for _ in range(6)]
    assert moved == [False] * 4 + [True] * 2


@given(st.integers(0, 1000))
def test_a_random_world_rests_inside_its_dead_bands_and_moves_outside(seed):
    _, world, axes = random_world(seed)
    start = dict(world.values)
    hold(world, [axis.dead_band[0] for axis in axes], 5)
    assert world.values == start
    hold(world, [axis.bounds[1] for axis in axes], 200)
    free = axes[0]  # the first has no interlock
    assert world.values[free.sensor] == pytest.approx(free.limits[free.wiring > 0])


def test_a_light_hand_moves_steadily():
    tray = replace(BABY.world.tray, mass=0.1)
    world = build_world(
        replace(BABY, world=replace(BABY.world, tray=tray)), np.random.default_rng(0)
    )
    places = [world.apply((400, 0)) or world.hand[0] for _ in range(5)]
    assert np.diff(places) == pytest.approx(0.05 * (400 - 300) / 50)
