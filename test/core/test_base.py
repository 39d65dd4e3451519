from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.base import Base, GuardLimits
from qual_learner.core.errors import InputError
from qual_learner.core.sensors import Sensor
from qual_learner.storage.robot_file import load_robot


@given(st.floats(-10, 10), st.floats(-10, 10))
def test_wheels_and_twist_are_inverses(left, right):
    base = Base(0.033, 0.16)
    assert base.wheels(*base.twist(left, right)) == pytest.approx((left, right), abs=1e-9)


@pytest.mark.parametrize(
    "name", ["turtlebot3_burger", "turtlebot3_waffle", "create3", "turtlebot4", "diff_drive"]
)
def test_shipped_turns_fit_a_room_and_survive_rounding(name):
    robot = load_robot(name)
    left, straight, right = (
        [int(100 * value) / 100 for value in robot.base.twist(*action)] for action in robot.actions
    )
    assert straight[1] == 0
    assert left == [right[0], -right[1]]
    assert 0.2 < left[0] / left[1] < 0.4


def test_wheel_speeds_beyond_the_bases_limit_are_refused():
    robot = load_robot("turtlebot3_burger")
    with pytest.raises(InputError, match=r"0.165 m/s.*max_speed"):
        replace(robot, base=replace(robot.base, max_speed=0.15))


def test_a_fence_with_its_corners_mixed_up_is_refused():
    with pytest.raises(InputError, match="x_min, y_min, x_max, y_max"):
        GuardLimits(fence=(-1, 1, -1, 1))


def test_a_reading_from_a_topic_needs_its_field():
    with pytest.raises(InputError, match=r"^field"):
        Sensor("reading", topic="odom", type="nav_msgs/msg/Odometry")
