"""The tracker, on pictures drawn by the built-in camera and by OpenCV's own primitives."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.angles import wrap
from qual_learner.core.aruco import marker_cells
from qual_learner.core.camera import Camera, Lens, TrackedObject
from qual_learner.core.errors import InputError
from qual_learner.core.steps import Pose, Scene
from qual_learner.perception.tracker import Tracker
from qual_learner.sim.camera import SimulatedCamera
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot

ORANGE, GREY = (20, 125, 250), (90, 90, 90)


def robot_with(name, **camera):
    robot = load_robot(name)
    return replace(robot, camera=replace(robot.camera, **camera))


def draw(robot, /, **poses):
    return SimulatedCamera(robot, np.random.default_rng(0)).draw(Scene(0, 0.0, poses))


def pixels_apart(robot, one, other):
    per_metre = robot.camera.ideal_lens.matrix[0] / robot.camera.height
    return per_metre * math.dist(one[:2], other[:2])


def uncalibrated():
    return Tracker(replace(load_robot("ball"), camera=Camera()))


def with_balls(*centres, radius=14):
    image = np.full((240, 320, 3), 200, np.uint8)
    for x, y in centres:
        cv2.circle(image, (round(x * 16), round(y * 16)), radius * 16, ORANGE, -1, cv2.LINE_AA, 4)
    return image


def follow(frames):
    """The ball's x in each frame, to the nearest pixel, or None."""
    tracker = uncalibrated()
    scenes = [tracker.track(image, tick, tick / 30) for tick, image in enumerate(frames)]
    return [round(scene.poses["ball"].x) if scene.poses else None for scene in scenes]


@given(st.floats(-1.2, 1.2), st.floats(0.4, 1.2), st.floats(-3.2, 3.2), st.floats(0, 0.4))
def test_one_picture_gives_poses_to_a_fifth_of_a_pixel(x, y, heading, tilt):
    robot = robot_with("ball_arena", tilt=tilt, blur=0.6)
    truth = {"robot": Pose(x, y, heading), "ball": Pose(y, -1 + x / 3)}
    found = Tracker(robot).track(draw(robot, **truth), 0, 0.0).poses
    assert all(pixels_apart(robot, found[name], truth[name]) < 0.2 for name in truth)
    assert abs(wrap(found["robot"].heading - heading)) < math.radians(0.4)


@pytest.mark.parametrize("name", ["baby", "ball", "ball_arena"])
def test_a_built_in_world_is_followed_through_blur_noise_and_tilt(name):
    robot, rng = robot_with(name, tilt=0.25, blur=0.8, noise=4), np.random.default_rng(1)
    world, camera, tracker = build_world(robot, rng), SimulatedCamera(robot, rng), Tracker(robot)
    for tick in range(300 if name == "baby" else 25):
        truth = world.observe()
        scene = tracker.track(camera.draw(truth), truth.tick, truth.time, truth.reset)
        assert replace(scene, poses=scene.poses.keys()) == replace(truth, poses=truth.poses.keys())
        assert all(pixels_apart(robot, scene.poses[n], truth.poses[n]) < 0.3 for n in truth.poses)
        if tick % 12 == 0:
            motors = rng.choice([-500, 0, 500], 2) if name == "baby" else (1, 6)
        world.apply(motors)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [("plumb_bob", (-0.3, 0.1, 0.002, -0.001, 0.0)), ("equidistant", (0.05, -0.01, 0.0, 0.0))],
)
def test_distortion_and_the_markers_height_are_undone(model, distortion):
    """The picture is made from OpenCV's projection of 3-D points, and none of our geometry."""
    robot = robot_with("ball_arena", height=2.5)
    lens = replace(robot.camera.ideal_lens, distortion=distortion, model=model)
    truth, zoom = Pose(1.0, -0.7, 2.0), 8
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    large = np.full((720 * zoom, 960 * zoom), 240, np.uint8)
    for row, column in np.argwhere(~marker_cells(0)):
        cell = (column - 3 + 1j * (3 - row) + np.array([0, 1, 1 - 1j, -1j])) * 0.14 / 6
        cell = cell * np.exp(1j * truth.heading) + complex(truth.x, truth.y)
        seen = np.column_stack([cell.real, -cell.imag, np.full(4, 2.5 - 0.19)])[None]
        pixels = project(seen, np.zeros(3), np.zeros(3), lens.intrinsics, np.array(distortion))[0]
        cv2.fillPoly(large, [np.rint((pixels.reshape(4, 2) + 0.5) * zoom - 0.5).astype("i4")], 20)
    image = cv2.resize(large, (960, 720), interpolation=cv2.INTER_AREA)

    found = Tracker(robot, lens).track(image, 0, 0.0).poses["robot"]
    assert math.dist(found[:2], truth[:2]) < 0.001
    assert found.heading == pytest.approx(truth.heading, abs=0.01)
    ignoring_the_lens = Tracker(robot).track(image, 0, 0.0).poses["robot"]
    assert math.dist(ignoring_the_lens[:2], truth[:2]) > 0.03


def test_a_marker_mounted_askew_gives_the_robots_own_heading():
    robot = load_robot("ball_arena")
    image = draw(robot, robot=Pose(0.5, 0.5, 1.0))
    askew = replace(robot.objects["robot"], askew=0.25)
    tracker = Tracker(replace(robot, objects={**robot.objects, "robot": askew}))
    assert tracker.track(image, 0, 0.0).poses["robot"].heading == pytest.approx(0.75, abs=0.01)


def test_a_picture_of_another_size_serves_if_its_shape_is_the_same():
    robot = load_robot("ball_arena")
    image = draw(robot, robot=Pose(0.5, 0.9, 1.0))
    found = Tracker(robot).track(cv2.resize(image, (1920, 1440)), 0, 0.0).poses["robot"]
    assert found == pytest.approx((0.5, 0.9, 1.0), abs=0.005)
    with pytest.raises(InputError, match=r"960×540.*960×720"):
        Tracker(robot).track(image[:540], 0, 0.0)
    with pytest.raises(InputError, match="another shape"):
        Tracker(robot, Lens((1280, 720), (900, 900, 640, 360), (0.1, 0, 0, 0))).track(image, 0, 0.0)


def test_a_large_soft_photo_is_read():
    robot = load_robot("ball_arena")
    close_up = draw(robot, robot=Pose(0.0, 0.0, 1.0))[330:390, 440:520]
    image = cv2.resize(close_up, None, fx=30, fy=30, interpolation=cv2.INTER_CUBIC)
    found = uncalibrated().track(image, 0, 0.0).poses["robot"]
    assert found[:2] == pytest.approx((1199.5, -899.5), abs=3)


def test_a_dim_picture_is_read():
    robot = load_robot("ball_arena")
    image = draw(robot, robot=Pose(0.5, 0.9, 1.0), ball=Pose(-0.3, 0.2)) // 6
    found = Tracker(robot).track(image, 0, 0.0).poses
    assert found["robot"] == pytest.approx((0.5, 0.9, 1.0), abs=0.01)
    assert found["ball"] == pytest.approx((-0.3, 0.2, 0.0), abs=0.002)


@given(st.floats(0, 0.15), st.floats(-1.9, 1.9))
def test_squares_that_touch_keep_their_centres(gap, offset):
    robot = robot_with("baby", blur=0.5)
    truth = {"hand": Pose(-0.313, 0.2), "block": Pose(1.687 + gap, 0.2 + offset)}
    found = Tracker(robot).track(draw(robot, **truth), 0, 0.0).poses
    assert all(pixels_apart(robot, found[name], truth[name]) < 0.15 for name in truth)


@given(st.floats(0, math.tau), st.floats(0, math.pi / 2), st.booleans())
def test_an_arm_across_a_square_does_not_move_its_centre(direction, turn, right_across):
    robot, truth = load_robot("baby"), Pose(0.0, 0.0, turn)
    image = draw(robot, hand=truth)
    x, y = round(200 * math.cos(direction)), round(200 * math.sin(direction))
    start = (320 - x, 240 - y) if right_across else (320, 240)
    cv2.line(image, start, (320 + x, 240 + y), GREY, 24, cv2.LINE_AA)
    found = Tracker(robot).track(image, 0, 0.0).poses
    assert pixels_apart(robot, found["hand"], truth) < 0.2


@given(st.floats(0, math.tau), st.floats(-45, 60))
def test_a_square_behind_a_straight_edge_is_placed_rightly_or_not_at_all(direction, depth):
    robot = load_robot("baby")
    image = draw(robot, hand=Pose(0.0, 0.0))
    rows, columns = np.indices(image.shape[:2])
    image[(columns - 320) * math.cos(direction) + (rows - 240) * math.sin(direction) > depth] = GREY
    found = Tracker(robot).track(image, 0, 0.0).poses
    assert not found or pixels_apart(robot, found["hand"], (0, 0)) < 1


@pytest.mark.parametrize("radius", [8, 20, 50])
@pytest.mark.parametrize("hidden", [0.1, 0.25, 0.45, 0.9, 1.0])
def test_a_ball_that_is_partly_hidden_is_placed_by_its_arc_or_not_at_all(radius, hidden):
    tracker, image = uncalibrated(), with_balls((150.3, 120.6), radius=radius)
    tracker.track(image.copy(), 0, 0.0)
    image[:, round(151 + (1 - 2 * hidden) * (radius + 1)) :] = GREY
    found = tracker.track(image, 1, 0.03).poses
    if hidden < 0.5:
        assert math.dist(found["ball"][:2], (150.3, -120.6)) < 0.5
    else:
        assert not found


def test_a_hidden_marker_is_unseen_and_is_found_again_at_once():
    robot = load_robot("ball_arena")
    tracker, image = Tracker(robot), draw(robot, robot=Pose(0.0, 0.0, 0.3))
    covered = image.copy()
    covered[:, 482:] = GREY
    elsewhere = draw(robot, robot=Pose(1.0, 1.0, 0.3))
    scenes = [tracker.track(frame, 0, 0.0) for frame in (image, covered, image, covered, elsewhere)]
    assert ["robot" in scene.poses for scene in scenes] == [True, False, True, False, True]
    assert [scene.reset for scene in scenes] == [False, False, False, False, True]


def test_a_spare_copy_of_the_marker_does_not_steal_the_track():
    robot = load_robot("ball_arena")
    alone, spare = draw(robot, robot=Pose(-1.0, 0.0)), draw(robot, robot=Pose(1.0, 0.0))
    both = np.hstack([alone[:, :480], spare[:, 480:]])
    tracker = Tracker(robot)
    found = [tracker.track(frame, 0, 0.0).poses for frame in (alone, both, spare, spare, both)]
    assert [round(poses["robot"].x) if poses else None for poses in found] == [
        -1,
        -1,
        None,
        None,
        -1,
    ]


def test_a_twin_does_not_steal_the_track_however_long_the_ball_is_hidden():
    ball = (60, 120)
    twins = [(250 - tick, 120) for tick in range(100)]
    frames = [with_balls(ball), with_balls(ball, twins[0]), *map(with_balls, twins)]
    assert follow([*frames, with_balls(ball, twins[-1])]) == [60, 60, *[None] * 100, 60]


def test_a_twin_that_brushes_past_does_not_take_the_track_with_it():
    frames = [with_balls((160, 120), (x, 147)) for x in range(60, 260, 6)]
    assert set(follow([with_balls((160, 120)), *frames])) == {160}


def test_a_twin_beside_the_ball_is_not_taken_when_the_ball_is_covered():
    frames = [with_balls((160, 120)), with_balls((160, 120), (192, 120)), with_balls((192, 120))]
    assert follow(frames) == [160, 160, None]


def test_a_newcomer_is_taken_for_the_hidden_ball_only_after_two_seconds():
    found = follow([with_balls((60, 120)), with_balls(), *[with_balls((250, 120))] * 70])
    assert found == [60, *[None] * 60, *[250] * 11]


def test_a_ball_that_leaves_the_view_is_found_wherever_it_comes_back():
    path = [(x, 120) for x in range(60, -30, -10)]
    assert follow([*map(with_balls, path), with_balls((290, 60))])[-1] == 290


def test_a_thing_of_the_right_colour_but_another_shape_or_size_is_not_the_ball():
    image = with_balls((60, 60))
    cv2.rectangle(image, (140, 100), (300, 230), ORANGE, -1)
    assert follow([image]) == [60]
    image[:90, :90] = 200
    assert follow([image]) == [None]
    robot = load_robot("ball_arena")
    too_large = replace(robot, objects={**robot.objects, "ball": TrackedObject("orange", size=0.2)})
    assert not Tracker(robot).track(draw(too_large, ball=Pose(0.0, 0.0)), 0, 0.0).poses


def test_a_balls_shaded_side_does_not_pull_its_centre():
    image = with_balls((160, 120), radius=30)
    light = np.clip(1 - (np.arange(320) - 130) / 85, 0.3, 1)[:, None]
    image = np.where(image[..., :1] < 150, image * light, image).astype(np.uint8)
    assert uncalibrated().track(image, 0, 0.0).poses["ball"][:2] == pytest.approx(
        (160, -120), abs=0.5
    )


def test_a_ball_is_found_on_a_duller_floor_of_its_own_hue():
    image = with_balls((100.5, 80))
    image[(image == 200).all(axis=2)] = (50, 100, 150)
    assert follow([image, image]) in ([100, 100], [101, 101])


@pytest.mark.parametrize("rgb", [(230, 20, 50), (230, 50, 20)])
def test_red_is_found_on_both_sides_of_hue_zero(rgb):
    image = cv2.circle(with_balls(), (90, 70), 12, rgb[::-1], -1)
    robot = load_robot("ball")
    robot = replace(robot, camera=None, objects={**robot.objects, "ball": TrackedObject("Red")})
    assert Tracker(robot).track(image, 0, 0.0).poses["ball"] == pytest.approx((90, -70, 0), abs=0.1)


@given(st.integers(1, 60), st.integers(1, 60), st.integers(1, 12), st.integers(0, 999))
def test_pictures_of_random_patches_never_crash_it(rows, columns, zoom, seed):
    rng = np.random.default_rng(seed)
    for name in ("baby", "ball"):
        tracker = Tracker(replace(load_robot(name), camera=None))
        for tick in range(3):
            patches = rng.choice(np.array([0, 125, 250], np.uint8), (rows, columns, 3))
            image = cv2.resize(patches, None, fx=zoom, fy=zoom, interpolation=tick)
            poses = tracker.track(image, tick, tick * 1.5).poses
            assert np.isfinite(list(poses.values())).all()
