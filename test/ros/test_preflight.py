import pytest

pytest.importorskip("qual_learner.msg", reason="needs ROS 2 and the built package")

import rclpy

from qual_learner.ros.base.preflight import Bulletin


def test_each_problem_is_logged_once_though_its_figures_waver(capfd):
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node("preflight", context=context)
    missing = [f"No messages: nothing publishes on /{name}." for name in ("imu1", "imu2")]
    bulletin = Bulletin(node)
    for now, gap in enumerate((0.21, 0.2, 0.19)):
        bulletin.tell([*missing, f"The robot is {gap} m from the ball."], [], now)
    node.destroy_node()
    context.shutdown()
    logged = capfd.readouterr().err
    assert [logged.count(word) for word in ("/imu1", "/imu2", "the ball")] == [1, 1, 1]
