"""The shipped hardware graph against the stand-in, in real time. Deadlines are the bench's."""

import math
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")
pytest.importorskip("qual_learner.msg")

from geometry_msgs.msg import Quaternion, TransformStamped, Twist, TwistStamped
from qual_learner.action import Reach
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Bool

from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros import topics
from qual_learner.ros.graphs.graph import Graph, NodeSpec, Program
from qual_learner.ros.graphs.hardware import check_hardware
from qual_learner.ros.graphs.processes import started
from qual_learner.ros.rigs import trials
from qual_learner.ros.rigs.cut_link import can_cut_link, cut_link
from qual_learner.ros.rigs.rehearsal import rehearsal
from qual_learner.storage.model_file import load_model
from qual_learner.storage.robot_file import load_robot, robot_path
from qual_learner.storage.runs.trace_reader import read_trace

MOCAP = "turtlebot3_burger_mocap"
FAULTS = trials.faults(replace(load_robot(MOCAP).base, stamped=False))
ENDLESS = 10**6


def patient(robot, folder, **sections):
    """A copy of a robot file whose guard bears with a busy machine."""
    plain = yaml.safe_load(robot_path(robot).read_text())
    plain["guard"]["timeout"] = 1.0
    for key, changes in sections.items():
        plain[key] = plain.get(key, {}) | changes
    path = folder / "patient.yaml"
    path.write_text(yaml.safe_dump(plain, sort_keys=False))
    return str(path)


def settings(robot, operator, **more):
    return RunSettings(robot, out=str(operator.folder / "run"), **{"steps": ENDLESS, **more})


def trace_of(robot, operator):
    return read_trace(operator.folder / "run" / "trace.csv", load_robot(robot).schema)


def keep_armed_until(operator, condition):
    def holds():
        if operator.state == "fault":
            operator.try_arming()
        return condition()

    operator.arm()
    operator.until(holds, 180)


def count_steps(operator):
    steps = []
    operator.node.create_subscription(topics.STEP.message_type, "step", steps.append, 100)
    return steps


@pytest.fixture
def operator(tmp_path):
    with rehearsal(tmp_path) as operator:
        yield operator


@pytest.fixture(scope="class")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    robot = patient(MOCAP, folder, base={"stamped": False})
    with rehearsal(folder) as operator:
        operator.start_stand_in(robot)
        with operator.running(operator.graph(settings(robot, operator))):
            yield operator


class TestFaults:
    @pytest.mark.parametrize("trial", FAULTS, ids=[trial.name for trial in FAULTS])
    def test_the_base_is_stopped_and_stays_so(self, running, trial):
        stop = trials.attempt_fairly(running, trial)
        assert trial.reason in stop.reason
        assert stop.moves_unarmed == 0
        assert not running.commands()[-1].moves
        assert running.state in ("fault", "disarmed")

    def test_a_goal_says_what_forbids_it(self, running):
        client = ActionClient(running.node, Reach, "reach")
        running.until(client.server_is_ready)

        def reason(goal):
            asked = client.send_goal_async(Reach.Goal(goal=goal))
            running.until(asked.done)
            ended = asked.result().get_result_async()
            running.until(ended.done)
            return ended.result().result.reason

        running.call("disarm")
        running.call("stop")
        running.wait(1.0)
        assert "the guard keeps bd above" in reason("bd<0.15")
        assert "fault: Emergency stop" in reason("bd>5")
        client.destroy()


def test_a_fallen_marker_stops_the_base_and_its_rows_are_marked(operator):
    robot = patient(MOCAP, operator.folder)
    operator.start_stand_in(robot)
    steps = count_steps(operator)
    with operator.running(operator.graph(settings(robot, operator))):
        stop = trials.attempt_fairly(operator, trials.wrong_poses()[0])
    assert ("was told to" in stop.reason, stop.moves_unarmed) == (True, 0)
    trace = trace_of(robot, operator)
    assert len(trace) >= len(steps)
    assert trace.overridden[-steps[-2].unconfirmed - 1 :].all()
    assert steps[-2].unconfirmed > 1


def test_poses_come_from_tf_in_the_robots_frame(operator):
    tf2_ros = pytest.importorskip("tf2_ros")
    poses = {"robot": {"frame": "base_link"}, "ball": {"frame": "ball"}}
    robot = patient(MOCAP, operator.folder, poses=poses)
    Path(robot).write_text(Path(robot).read_text() + "frame: map\n")
    node, scenes = operator.node, []
    node.create_subscription(topics.SCENE.message_type, "scene", scenes.append, 10)

    def link(parent, child, x, turn=0.0):
        message = TransformStamped(child_frame_id=child)
        message.header.frame_id, message.header.stamp = parent, node.get_clock().now().to_msg()
        message.transform.translation.x = x
        message.transform.rotation = Quaternion(z=math.sin(turn / 2), w=math.cos(turn / 2))
        return message

    fixed, moving = tf2_ros.StaticTransformBroadcaster(node), tf2_ros.TransformBroadcaster(node)
    fixed.sendTransform([link("map", "odom", 1.0, math.pi / 2), link("map", "ball", -0.5)])
    node.create_timer(0.03, lambda: moving.sendTransform(link("odom", "base_link", 0.25)))
    with operator.running(
        Graph(RunSettings(robot, lock_step=False), (NodeSpec("sensors"),), operator.namespace)
    ):
        operator.until(lambda: scenes and len(scenes[-1].objects) == 2)
        scene = topics.SCENE.from_message(scenes[-1])
    assert scene.frame == "map"
    assert scene.poses["robot"] == pytest.approx((1.0, 0.25, math.pi / 2))
    assert scene.poses["ball"] == pytest.approx((-0.5, 0.0, 0.0))


def test_from_calibration_through_a_killed_driver_to_a_resumed_run(operator):
    robot = patient(operator.calibrate("turtlebot3_burger"), operator.folder)
    (kill,) = (one for one in trials.deaths(["hardware_driver"]) if "driver killed" in one.name)
    steps = count_steps(operator)
    with operator.running(operator.graph(settings(robot, operator))):
        keep_armed_until(operator, lambda: len(steps) > 20)
        assert trials.attempt(operator, kill).moves_unarmed == 0
        assert not operator.commands()[-1].moves
    first, resumed_at = trace_of(robot, operator), time.monotonic()

    operator.set_stand_in("fault", "home")
    with operator.running(
        operator.graph(settings(robot, operator, resume=True, steps=len(first) + 60))
    ):
        operator.until(lambda: operator.message("preflight").startswith("Clock skew"))
        assert operator.state == "disarmed"
        assert not any(command.moves for command in operator.commands(resumed_at))
        keep_armed_until(operator, lambda: operator.ended)
    whole = trace_of(robot, operator)
    assert operator.ended == "recorder"
    assert not operator.commands()[-1].moves
    assert len(whole) == len(first) + 60
    assert np.array_equal(whole.values[: len(first)], first.values, equal_nan=True)
    assert whole.segments[len(first)] > first.segments[-1]
    assert load_model(operator.folder / "run" / "model.json").tree.steps == len(whole)


def test_odometry_alone_gives_wheel_speeds_and_a_neighbour_is_left_alone(operator, tmp_path):
    robot = patient("turtlebot3_burger_odometry", operator.folder)
    operator.start_stand_in(robot)
    with rehearsal(tmp_path / "neighbour") as neighbour:
        neighbour.start_stand_in(robot)
        with (
            neighbour.running(neighbour.driver_alone(robot)),
            operator.running(operator.graph(settings(robot, operator, steps=150))),
        ):
            keep_armed_until(operator, lambda: operator.ended)
            neighbour.until(lambda: "No fresh poses" in neighbour.message("preflight"))
            assert neighbour.state == "disarmed"
        assert neighbour.commands()
        assert not any(command.moves for command in neighbour.commands())
    trace = trace_of(robot, operator)
    for motor, sensor in (("L", "left"), ("R", "right")):
        told, measured = trace.column(motor), trace.column(sensor)
        assert max(np.corrcoef(told[:-lag], measured[lag:])[0, 1] for lag in range(1, 20)) > 0.5


def test_a_camera_and_a_field_of_a_topic_make_one_scene(operator):
    speed = {"kind": "reading", "topic": "odom", "type": "nav_msgs/msg/Odometry"}
    speed["field"] = "twist.twist.linear.x"
    robot = patient(operator.calibrate("create3"), operator.folder, variables={"speed": speed})
    seen = []
    operator.node.create_subscription(
        topics.OBSERVATION.message_type, "observation", seen.append, 9
    )
    with operator.running(operator.graph(settings(robot, operator), with_driver=False)):
        operator.until(lambda: seen and np.isfinite(seen[-1].sensors).all())
    whole = next(one for one in seen if np.isfinite(one.sensors).all())
    assert list(whole.sensors) == pytest.approx([0.62, np.pi - 1.0, 0.0], abs=0.03)


def test_preflight_names_each_problem_with_its_mend(operator):
    robot = patient("turtlebot3_burger", operator.folder, guard={"fence": [-1, -1, 1, 1]})
    node = operator.node

    def refuses_with(*phrases):
        operator.until(lambda: all(phrase in operator.message("preflight") for phrase in phrases))
        answer = operator.call("arm")
        assert not answer.success
        assert all(phrase in answer.message for phrase in phrases)

    button = node.create_publisher(Bool, "emergency_stop", topics.LATCHED)
    button.publish(Bool(data=True))
    with operator.running(operator.driver_alone(robot)):
        refuses_with("No images", "camera.topic", "Nothing subscribes", "emergency stop is held")
        base = node.create_subscription(Twist, "cmd_vel", print, 10)
        refuses_with("Set base.stamped to false")
        node.destroy_subscription(base)
        node.create_publisher(CompressedImage, "image_raw", 1)  # whatever its name
        operator.until(lambda: "image_raw" not in operator.message("preflight"))


def test_use_sim_time_without_a_clock_is_refused(operator):
    driver = NodeSpec("hardware_driver", {"use_sim_time": True})
    with operator.running(replace(operator.driver_alone(MOCAP), members=(driver,))):
        operator.until(lambda: operator.state)
        assert "/clock is silent" in operator.call("arm").message


def test_preflight_sees_mismatched_qos_and_another_publisher(operator):
    robot = patient(MOCAP, operator.folder)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    operator.node.create_subscription(TwistStamped, "cmd_vel", print, latched)
    operator.node.create_publisher(TwistStamped, "cmd_vel", 1)
    with operator.running(operator.driver_alone(robot)):
        for phrase in ("Mismatched QoS", "/operator also publishes"):
            operator.until(lambda phrase=phrase: phrase in operator.message("preflight"))
        assert not operator.call("arm").success


def test_the_robots_own_driver_can_be_restarted_while_the_laptop_runs_on(operator):
    robot = patient(MOCAP, operator.folder)
    operator.start_stand_in(robot)
    steps = count_steps(operator)
    with operator.running(operator.graph(settings(robot, operator), with_driver=False)):
        for _ in range(2):
            operator.set_stand_in("fault", "home")
            operator.status.clear()
            steps.clear()
            with started(operator.driver_alone(robot)):
                keep_armed_until(operator, lambda: len(steps) > 20)
            operator.wait(0.5)
            assert not operator.commands()[-1].moves
    trace = trace_of(robot, operator)
    assert (np.diff(trace.segments) >= 0).all()
    assert np.diff(trace.times)[trace.links[:-1]].max() < 0.5


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")
def test_the_launch_file_learns_and_ctrl_c_stops_the_base(operator):
    robot, steps = patient(MOCAP, operator.folder), count_steps(operator)
    operator.start_stand_in(robot)
    arguments = f"robot:={robot}", f"namespace:={operator.namespace}", f"out:={operator.folder}/run"
    launch = Program("launch", ("ros2", "launch", "qual_learner", "hardware.launch.py", *arguments))
    with operator.running(Graph(RunSettings(), (launch,))) as processes:
        keep_armed_until(operator, lambda: len(steps) > 40)
        processes["launch"].send_signal(signal.SIGINT)
        operator.until(lambda: operator.ended)
    assert not operator.commands()[-1].moves
    assert len(trace_of(robot, operator)) >= 30


def test_a_cut_link_stops_the_base(tmp_path):
    if not can_cut_link():
        pytest.skip("network namespaces can't be made here")
    stop = cut_link(patient(MOCAP, tmp_path), tmp_path)
    assert "stale" in stop.reason
    assert stop.moves_unarmed == 0


def test_the_robots_side_needs_only_ros_numpy_and_yaml():
    script = """
import sys
for heavy in "cv2 scipy sklearn pandas matplotlib networkx joblib jinja2 tabulate tqdm".split():
    sys.modules[heavy] = None
sys.argv += ["--ros-args", "-r", "__ns:=/robot_side", "-p", "robot:=turtlebot3_burger_mocap"]
from qual_learner.ros.nodes import hardware_driver
class Brief(hardware_driver.HardwareDriverNode):
    def __init__(self):
        super().__init__()
        self.create_timer(1.5, self.finish)
sys.exit(hardware_driver.run_node(Brief))
"""
    assert subprocess.run([sys.executable, "-c", script], cwd="/", timeout=120).returncode == 0


@pytest.mark.parametrize(
    ("robot", "mend"),
    [
        (load_robot("ball_arena"), "sim.launch.py"),
        (load_robot("create3"), "qual_learner calibrate"),
        (replace(load_robot(MOCAP), guard=None), "guard.fence"),
        (replace(load_robot(MOCAP), poses={}), "poses.robot"),
    ],
)
def test_a_robot_file_that_cannot_drive_is_refused_before_anything_starts(robot, mend):
    with pytest.raises(InputError, match=mend):
        check_hardware(robot)
