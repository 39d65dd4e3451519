import math

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool

from qual_learner.core.base import Base
from qual_learner.core.errors import InputError
from qual_learner.ros.fields import message_type, read_field, read_pose


def turn(quaternion, yaw):
    tilted = Rotation.from_euler("ZYX", [yaw, 0.1, -0.05]).as_quat().tolist()
    quaternion.x, quaternion.y, quaternion.z, quaternion.w = tilted


def test_fields_are_found_by_either_spelling_with_yaw_and_wheels_besides():
    odometry = Odometry()
    odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = 0.2, 1.0
    odometry.pose.covariance[7] = 4.0
    turn(odometry.pose.pose.orientation, 2.5)
    assert read_field(odometry, "twist.twist.linear.x") == 0.2
    assert read_field(odometry, "/pose/covariance[7]") == 4.0
    assert read_field(odometry, "pose/pose/orientation/yaw") == pytest.approx(2.5)
    assert read_field(odometry, "twist.twist.left_wheel", Base(0.05, 0.2)) == pytest.approx(2.0)
    assert read_field(Bool(data=True), "data") == 1.0


def test_an_absent_or_infinite_item_is_unobserved():
    scan = LaserScan(ranges=[1.5, math.inf])
    assert read_field(scan, "ranges[0]") == 1.5
    assert math.isnan(read_field(scan, "ranges[1]"))
    assert math.isnan(read_field(scan, "ranges[2]"))


@pytest.mark.parametrize(
    ("path", "mend"),
    [
        ("twist.twist.liner.x", "Did you mean 'linear'"),
        ("twist.twist.linear", "x, y, z"),
        ("pose.covariance", "index"),
        ("pose.covariance.x", "index"),
        ("child_frame_id", "text"),
    ],
)
def test_a_wrong_path_says_how_to_mend_it(path, mend):
    with pytest.raises(InputError, match=mend):
        read_field(Odometry(), path)


@pytest.mark.parametrize("name", ["nav_msgs/msg/Odometer", "no_such/msg/Odometry", "", "Odometry"])
def test_an_unknown_type_is_refused(name):
    with pytest.raises(InputError, match="no message type"):
        message_type(name, "here")


def test_every_kind_of_pose_message_gives_the_same_pose():
    plain, doubtful, odometry = PoseStamped(), PoseWithCovarianceStamped(), Odometry()
    frame = TransformStamped()
    poses = plain.pose, doubtful.pose.pose, odometry.pose.pose
    parts = [(pose.position, pose.orientation) for pose in poses]
    for place, quaternion in [*parts, (frame.transform.translation, frame.transform.rotation)]:
        place.x, place.y = 1.0, -2.0
        turn(quaternion, -3.0)
    for message in (plain, doubtful, odometry, frame):
        assert read_pose(message, askew=0.5) == pytest.approx((1, -2, math.tau - 3.5))
    plain.pose.position.x = math.nan
    assert read_pose(plain) is None


def test_the_turn_rate_that_a_turtlebot3_reports_as_its_heading_wraps_is_unobserved():
    base, odometry = Base(0.033, 0.16, max_turn_rate=2.84), Odometry()
    odometry.twist.twist.angular.z = 3.0
    assert read_field(odometry, "twist.twist.angular.z", base) == 3.0
    odometry.twist.twist.angular.z = -math.tau / 0.05
    assert math.isnan(read_field(odometry, "twist.twist.angular.z", base))
    assert math.isnan(read_field(odometry, "twist.twist.left_wheel", base))
    assert read_field(odometry, "pose.pose.position.x", base) == 0.0
