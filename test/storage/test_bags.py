"""Bags that rosbags wrote, in each storage."""

import math
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qual_learner import learn, predict
from qual_learner.bench.made.recordings import write_bag, write_messages
from qual_learner.cli.main import main
from qual_learner.core.angles import wrap
from qual_learner.core.errors import InputError
from qual_learner.storage.model_file import load_model
from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection

ros = pytest.importorskip("rosbags.typesys.stores.ros2_jazzy")

YAW = "/odom/pose/pose/orientation/yaw"
TURN = np.repeat(np.random.default_rng(0).uniform(-1, 3, 20), 20)
HEADING = (np.cumsum(TURN) - TURN) * 0.05


def make(kind, *fields):
    return getattr(ros, kind.replace("/", "__msg__"))(*fields)


def vector(x=0.0, y=0.0, z=0.0):
    return make("geometry_msgs/Vector3", x, y, z)


def drive(rows=400):
    """A turning robot whose own clock is 7 s ahead, and whose joints come in changing order."""
    for row, (turn, heading) in enumerate(zip(TURN[:rows], HEADING, strict=False)):
        now = 100 + row * 0.05
        stamp = make("builtin_interfaces/Time", int(now) + 7, round(now % 1 * 1e9))
        header = make("std_msgs/Header", stamp, "odom")
        twist = make("geometry_msgs/Twist", vector(), vector(z=turn))
        rotation = make("geometry_msgs/Quaternion", 0, 0, np.sin(heading / 2), np.cos(heading / 2))
        pose = make("geometry_msgs/Pose", make("geometry_msgs/Point", 0, 0, 0), rotation)
        odometry = make(
            "nav_msgs/Odometry",
            header,
            "base",
            make("geometry_msgs/PoseWithCovariance", pose, np.full(36, heading)),
            make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
        )
        order = slice(None, None, 1 if row % 2 else -1)
        wheels = np.array([-heading, heading])[order].copy()
        joints = ["left", "right"][order], wheels, np.zeros(0), np.zeros(0)
        transform = make("geometry_msgs/Transform", vector(), rotation)
        stamped = make("geometry_msgs/TransformStamped", header, "base", transform)
        ranges = np.full(360, heading, dtype=np.float32)
        yield "/cmd_vel", now - 0.01, twist
        yield "/odom", now, odometry
        yield "/joint_states", now, make("sensor_msgs/JointState", header, *joints)
        yield "/tf", now, make("tf2_msgs/TFMessage", [stamped])
        yield "/count", now, make("std_msgs/Int32", row)
        yield "/scan", now, make("sensor_msgs/LaserScan", header, *[0.0] * 7, ranges, ranges[:0])


@pytest.fixture(scope="module", params=["MCAP", "SQLITE3"])
def bag(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "drive"
    write_messages(path, drive(), request.param)
    return path


def read(path, *sensors):
    return read_recordings([path], Selection(("/cmd_vel",), sensors))


def test_topics_stand_for_their_varying_measurements(bag):
    trace = read(bag).trace
    assert set(trace.schema.names) == {
        "/cmd_vel/angular/z",
        YAW,
        "/odom/twist/twist/angular/z",
        "/joint_states/left/position",
        "/joint_states/right/position",
    }
    assert trace.schema[YAW].period == math.tau
    assert_allclose(trace.column(YAW), wrap(HEADING), atol=1e-9)
    assert_allclose(trace.column("/joint_states/left/position"), -HEADING)
    assert_allclose(trace.column("/cmd_vel/angular/z"), TURN)


def test_transforms_constants_and_elements_of_long_arrays_are_read_when_named(bag):
    trace = read(bag, "/tf", "/scan/ranges[90]", "odom/pose.pose.position.x").trace
    assert_allclose(trace.column("/tf/odom/base/rotation/yaw"), wrap(HEADING), atol=1e-9)
    assert_allclose(trace.column("/scan/ranges[90]"), HEADING, atol=1e-5)
    assert not trace.column("/odom/pose/pose/position/x").any()


def test_a_ros_1_bag_gives_the_same_trace(bag, tmp_path):
    from rosbags.convert import convert

    convert([bag], tmp_path / "old.bag", "mcap", 8, None, "", None, None, (), (), (), ())
    assert_allclose(read(tmp_path / "old.bag").trace.values, read(bag).trace.values)


@pytest.mark.parametrize(
    ("name", "near"), [("/odon", "/odom"), ("/odom/pose/pose/orientation/jaw", YAW)]
)
def test_a_misspelt_name_gets_the_near_one(bag, name, near):
    with pytest.raises(InputError, match=f"Did you mean '{near}'"):
        read(bag, name)


def test_a_truncated_bag_is_refused(bag, tmp_path):
    (whole,) = (path for path in bag.iterdir() if path.suffix != ".yaml")
    assert len(read(whole).trace) == len(TURN)
    cut = tmp_path / whole.name
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{cut.name}: the bag is truncated"):
        read(cut)


def test_with_no_motor_it_lists_the_bag_and_suggests_a_command_that_works(bag, capsys, monkeypatch):
    monkeypatch.chdir(bag.parent)
    assert main(["learn", bag.name]) == 0
    listing = capsys.readouterr().out
    assert YAW in listing
    assert main(listing.splitlines()[-1].split()[1:]) == 0
    rules = load_model("model.json").rules.rules
    assert ("/cmd_vel/angular/z", YAW) in {(r.cause.variable, r.effect.variable) for r in rules}


def test_cutting_a_bag_short_changes_no_earlier_prediction(bag, tmp_path):
    model = learn(bag, "/cmd_vel")
    write_messages(tmp_path / "short", drive(rows=150))
    whole, short = predict(model, bag), predict(model, tmp_path / "short")
    assert whole.iloc[:150].equals(short)
    assert np.mean(whole[YAW] == np.sign(TURN)) > 0.9


def test_images_are_not_kept(tmp_path):
    write_bag(tmp_path / "bag", rows=1000, image_bytes=400_000)
    tracemalloc.start()
    trace = read(tmp_path / "bag").trace
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(trace) == 1000
    assert peak < 40e6 / 4


def test_a_type_with_no_definition_is_skipped_with_a_note(shared_data):
    (path,) = shared_data.glob("tb3_sqlite_landmarks/rosbag2*")
    assert any(note.startswith("Skipped /camera/landmarks") for note in read(path).notes)
    with pytest.raises(InputError, match="does not define its type, landmark_msgs"):
        read(path, "/camera/landmarks")


def with_odd_topic(path, msgtype, definition):
    """Two sound topics, and one whose hash is not what rosbags computes."""
    from rosbags.rosbag2 import Writer
    from rosbags.typesys import Stores, get_typestore

    store, kind = get_typestore(Stores.ROS2_JAZZY), "std_msgs/msg/Float64"
    with Writer(path, version=9) as writer:
        sound = [writer.add_connection(name, kind, typestore=store) for name in ("/cmd_vel", "/y")]
        odd = writer.add_connection("/odd", msgtype, msgdef=definition, rihs01="RIHS01_" + "0" * 64)
        for row in range(50):
            raw = store.serialize_cdr(make("std_msgs/Float64", row % 3), kind)
            for connection in (*sound, odd):
                writer.write(connection, row * 10**8, raw)
    return path


@pytest.mark.parametrize(
    ("msgtype", "definition", "sensors"),
    [
        ("own/msg/Level", "float64 level", {"/y/data", "/odd/level"}),
        ("std_srvs/srv/SetBool_Event", "bool data\n---\nbool success\n", {"/y/data"}),
        ("own/msg/Tag", f"Id header\n{'=' * 80}\nMSG: own/Id\nfloat64 id\n", {"/y/data"}),
    ],
    ids=["another hash", "a service", "a header without a stamp"],
)
def test_an_odd_topic_costs_no_other(tmp_path, msgtype, definition, sensors):
    trace = read(with_odd_topic(tmp_path / "run.bag", msgtype, definition)).trace
    assert set(trace.schema.sensor_names) == sensors


def test_a_bag_that_rosbags_cannot_open_is_not_called_damaged(tmp_path):
    path = with_odd_topic(tmp_path / "run", "own/msg/Level", "float64 level")
    with closing(sqlite3.connect(path / "run.db3")) as database, database:
        database.execute("update message_definitions set encoding = 'unknown' where id = 2")
    with pytest.raises(InputError, match="ros2 bag convert"):
        read(path)
