"""Markers against the checks in RViz's source (rviz_default_plugins, displays/marker)."""

import math
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("qual_learner.msg")

from rclpy.serialization import serialize_message
from visualization_msgs.msg import Marker

from qual_learner.report.activity import Activity
from qual_learner.report.board import Board
from qual_learner.report.palette import INK
from qual_learner.report.shapes import Area, Frame, Line, Text
from qual_learner.report.stage import stage
from qual_learner.ros.graphs.viewers import FIXED_FRAME
from qual_learner.ros.viewing.markers import MarkerSet, to_markers
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

FRAME = Frame(0.0, 0.0, 2.0)


def assert_rviz_accepts(array):
    keys = [(marker.ns, marker.id) for marker in array.markers]
    assert len(set(keys)) == len(keys)  # MarkerCommon::addMessage counts deletions too
    for marker in (each for each in array.markers if each.action == Marker.ADD):
        assert marker.header.frame_id == FIXED_FRAME
        vectors = (marker.pose.position, marker.scale, *marker.points)
        assert all(map(math.isfinite, chain.from_iterable((v.x, v.y, v.z) for v in vectors)))
        assert marker.pose.orientation.w == marker.color.a == 1
        if marker.type == Marker.TRIANGLE_LIST:
            assert len(marker.colors) == len(marker.points) > 0 == len(marker.points) % 3
            assert marker.scale.x * marker.scale.y * marker.scale.z
        elif marker.type == Marker.LINE_LIST:
            assert len(marker.points) > 0 == len(marker.points) % 2
            assert marker.scale.x > 0
        else:
            assert marker.text.strip() and marker.text.isascii()
            assert marker.text.replace("\n", "").isprintable()
            assert 0 < marker.scale.x < marker.scale.z  # the width of a space, and the height
    assert serialize_message(array)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("baby", {"landmarks", "findings"}), ("ball_arena", {"sectors", "fence", "current"})],
)
def test_rviz_accepts_the_markers_of_a_run(name, expected):
    robot, activity = load_robot(name), Activity()
    session = Session(robot, build_world(robot, world_generator(0)))

    def watch(step):
        activity.add_scene(session.scene)
        if not step.override:
            activity.add_step(step)

    model = session.run(600, on_step=watch)
    frame = Frame.of(robot)
    board = Board(model, frame)
    layers = stage(robot, model, activity) | board.fixed() | board.live(activity)
    array = MarkerSet().array(to_markers(layers, frame), afresh=True)
    assert_rviz_accepts(array)
    always = {"objects", "tree", "envisionment", "experiment"}
    assert {marker.ns for marker in array.markers} >= expected | always


coordinates = st.one_of(st.floats(-9, 9), st.sampled_from([math.nan, math.inf, 1]))
points = st.tuples(coordinates, coordinates)
paths = st.lists(points, min_size=1, max_size=5).map(tuple)
shapes = st.one_of(
    st.builds(Area, paths, st.just(INK)),
    st.builds(Line, paths, st.just(INK)),
    st.builds(Text, points, st.text("a \n\t°é速")),
)


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.lists(shapes, max_size=4)), max_size=4))
def test_a_viewer_that_misses_arrays_is_left_with_nothing_stale(moments):
    markers, ever_added = MarkerSet(), set()
    for number, layers in enumerate(moments):
        array = markers.array(to_markers(layers, FRAME), afresh=number == 0)
        assert_rviz_accepts(array)
        assert ever_added <= {(marker.ns, marker.id) for marker in array.markers}
        ever_added |= {(each.ns, each.id) for each in array.markers if each.action == Marker.ADD}


def test_symbols_are_spelt_out_for_rvizs_font():
    (marker,) = to_markers({"a": [Text((0, 0), "ba↑ at 90°, é 速")]}, FRAME)["a"]
    assert marker.text == "ba+ at 90deg, e ?"
