import csv
import math

import cv2
import numpy as np
import pytest

from qual_learner.cli.main import main
from qual_learner.core.steps import Pose, Scene
from qual_learner.sim.camera import SimulatedCamera
from qual_learner.storage.robot_file import load_robot

PHOTOS = {
    "aruco_soccer_ball/cover.jpg": {4: (402, 403), 6: (1416, 358)},
    "aruco_thymio_oblique/img_normal.png": {1: (162, 103), 5: (249, 369), 6: (487, 410)},
    "aruco_thymio_oblique/img_low.png": {2: (664, 139), 5: (275, 228), 6: (502, 462)},
}


@pytest.fixture
def track(tmp_path):
    def run(*words):
        assert main(["track", *map(str, words), "--out", str(tmp_path / "out.csv")]) == 0
        with (tmp_path / "out.csv").open() as file:
            return list(csv.DictReader(file))

    return run


def place(row, name):
    return (float(row[f"{name}_x"]), float(row[f"{name}_y"])) if row[f"{name}_x"] else None


def picture(name="ball_arena", **poses):
    return SimulatedCamera(load_robot(name), np.random.default_rng(0)).draw(Scene(0, 0.0, poses))


@pytest.mark.parametrize("photo", PHOTOS)
def test_markers_in_real_photos(track, shared_data, photo):
    for marker, expected in PHOTOS[photo].items():
        (row,) = track(shared_data / photo, "--marker", marker)
        assert math.dist(place(row, "robot"), expected) < 2
    (row,) = track(shared_data / photo, "--marker", 30)
    assert place(row, "robot") is None


def test_the_ball_in_a_real_photo_and_none_on_a_wooden_floor(track, shared_data):
    soccer, *wooden = track(*(shared_data / photo for photo in PHOTOS), "--ball", "orange")
    assert math.dist(place(soccer, "ball"), (761, 435)) < 3  # of all of it, the shaded side too
    assert [place(row, "ball") for row in wooden] == [None, None]


def test_the_ball_in_a_real_video(track, shared_data):
    rows = track(shared_data / "ball_orange" / "ball.mp4", "--ball", "orange")
    balls = [place(row, "ball") for row in rows]
    assert len(balls) == 157
    assert all(balls[:128])
    assert not any(balls[135:])
    for frame, expected in {
        12: (313, 208),
        40: (293, 239),
        80: (201, 333),
        100: (139, 382),
    }.items():
        assert math.dist(balls[frame], expected) < 5


def test_a_video_gives_metres_with_a_robot_and_pixels_without(track, tmp_path):
    video = tmp_path / "a run.avi"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter_fourcc(*"MJPG"), 20, (960, 720))
    for step in range(4):
        writer.write(picture(robot=Pose(0.02 * step, 0.5, 1.0), ball=Pose(-1.0, 0.0)))
    writer.write(picture())
    writer.release()

    *_, last, empty = track(video, "--robot", "ball_arena", "--picture", tmp_path / "last.png")
    assert [*map(float, last.values())] == pytest.approx([0.15, 0.06, 0.5, 1, -1, 0], abs=0.01)
    assert list(empty.values())[1:] == [""] * 5
    assert cv2.imread(str(tmp_path / "last.png")).shape == (720, 960, 3)
    first = track(video)[0]
    assert place(first, "robot") == pytest.approx((479.5, 359.5 - 782.9 * 0.5 / 3.81), abs=0.2)
    assert float(first["robot_heading"]) == pytest.approx(1.0, abs=0.01)


def test_other_objects_get_columns_of_their_own(track, tmp_path):
    cv2.imwrite(str(tmp_path / "tray.png"), picture("baby", hand=Pose(1.0, -0.5)))
    (row,) = track(tmp_path / "tray.png", "--robot", "baby")
    assert place(row, "hand") == pytest.approx((1.0, -0.5), abs=0.005)
    assert place(row, "block") is None


def test_numbered_frames_are_followed_as_one_video(track, tmp_path):
    ball, twin = picture(ball=Pose(-1.0, 0.0)), picture(ball=Pose(1.0, 0.0))
    frames = [ball, np.hstack([ball[:, :480], twin[:, 480:]]), twin, twin // 2]
    for index, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{index}.png"), frame)
    rows = track(*sorted(tmp_path.glob("*.png")), "--robot", "ball_arena")
    assert [row["ball_x"] and round(float(row["ball_x"])) for row in rows] == [-1, -1, "", 1]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["missing.png"], "missing.png: no such file"),
        (["notes.txt"], "notes.txt: this is no photo or video"),
        (["view.png", "--ball", "ornge"], "Did you mean 'orange'"),
        (["view.png", "--marker", "50"], "markers 0 to 49"),
        (["view.png", "--dictionary", "4x4"], "DICT_4X4_50"),
        (["view.png", "--robot", "ball"], "another shape"),
        (["view.png", "--picture", "view.png"], "one of the inputs"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, monkeypatch, capsys, words, complaint):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("view.png", picture())
    (tmp_path / "notes.txt").write_text("A line of notes.\n" * 200)
    assert main(["track", *words, "--out", "out.csv"]) == 2
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()


def test_when_the_marker_is_not_found_those_in_view_are_named(track, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "view.png"), picture(robot=Pose(0.0, 0.0)))
    track(tmp_path / "view.png", "--marker", 7)
    assert "markers are: 0." in capsys.readouterr().out
