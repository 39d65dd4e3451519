import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.control.driver import Driver
from qual_learner.core.steps import Command, Pose, Scene
from qual_learner.perception.variables import perceive
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot

ARENA, BABY = load_robot("ball_arena"), load_robot("baby")
FREE = load_robot("turtlebot3_burger_odometry")
OPEN_FLOOR = {"robot": Pose(0.3, 0.4), "ball": Pose(-1.0, -1.0)}


def drive(driver, robot, tick, motors, poses=OPEN_FLOOR, reset=False):
    scene = Scene(tick, tick * robot.step, poses, reset=reset)
    return driver.drive(scene, perceive(robot, scene), Command(tick, motors))


@pytest.mark.parametrize(
    "flaws",
    [{}, {"delay": 3, "position_noise": 0.005, "heading_noise": 0.021, "lost_frames": 0.05}],
)
@pytest.mark.parametrize("action", ARENA.actions)
def test_a_held_action_stays_in_the_arena_and_off_the_ball_at_little_cost(flaws, action):
    robot = replace(ARENA, world=replace(ARENA.world, **flaws))
    world, driver = build_world(robot, np.random.default_rng(1)), Driver(robot)
    truth, overridden = getattr(world, "exact", world), 0
    for tick in range(3000):
        scene = world.observe()
        step = driver.drive(scene, perceive(robot, scene), Command(tick, action))
        world.apply(step.motors)
        overridden += bool(step.override)
        assert step.override or step.motors == action
        assert max(abs(truth.pose.x), abs(truth.pose.y)) < 1.5
        assert math.hypot(truth.pose.x, truth.pose.y) > 0.2
    assert overridden < 450


def test_a_few_lost_frames_cost_nothing_and_many_stop_the_robot():
    driver = Driver(ARENA)
    steps = [drive(driver, ARENA, k, (5, 5), {} if 0 < k < 8 else OPEN_FLOOR) for k in range(9)]
    assert [step.override for step in steps] == [""] * 5 + ["robot unseen"] * 3 + [""]
    assert [step.segment for step in steps] == [0] * 8 + [1]
    assert steps[5].motors == (0, 0)


def test_resets_and_gaps_begin_segments():
    driver = Driver(BABY, first_segment=4)
    steps = [drive(driver, BABY, k, (0, 0), {}, reset=k == 2) for k in (0, 1, 2, 3, 30, 31)]
    assert [step.segment for step in steps] == [4, 4, 5, 5, 6, 6]


@given(st.lists(st.floats(), max_size=3))
def test_whatever_is_asked_the_motors_get_something_within_bounds(asked):
    step = drive(Driver(BABY), BABY, 0, tuple(asked), {})
    if len(asked) == 2 and np.isfinite(asked).all():
        assert (step.motors, step.override) == (tuple(np.clip(asked, -500, 500)), "")
    else:
        assert (step.motors, step.override) == ((0, 0), "non-finite command")


@pytest.mark.parametrize("asked", [(0, 0), (0.1, 0.1), (50, 50)])
def test_a_base_stops_rather_than_round_a_command_to_one_that_is_allowed(asked):
    step = drive(Driver(ARENA), ARENA, 0, asked)
    assert step.motors == (0, 0)
    assert step.override


@given(st.lists(st.tuples(st.floats(-20, 20), st.floats(-20, 20)), min_size=2, max_size=30))
def test_speed_and_acceleration_are_limited_but_stops_are_at_once(commands):
    robot = replace(FREE, base=replace(FREE.base, max_speed=0.1, max_turn_rate=1.0))
    driver = Driver(robot)
    asked = [command for command in commands for _ in range(3)]
    given_ = [drive(driver, robot, k, motors).motors for k, motors in enumerate(asked)]
    for before, after in pairwise(given_):
        speed, turn_rate = robot.base.twist(*after)
        assert abs(speed) <= 0.1 + 1e-9
        assert abs(turn_rate) <= 1.0 + 1e-9
        rim_change = np.abs(np.subtract(after, before)).max() * 0.033
        assert rim_change <= 1.0 * 0.05 + 1e-9 or after == (0, 0)
    assert drive(driver, robot, len(asked), (0.0, 0.0)).motors == (0, 0)
