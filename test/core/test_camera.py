import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.camera import Camera, Lens, TrackedObject, corner_markers
from qual_learner.core.errors import InputError
from qual_learner.core.projection import distort, plane_at, undistort
from qual_learner.core.records import from_plain

SQUARE = [[-1, -1], [1, -1], [1, 1], [-1, 1]]


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(0, 1), st.floats(0, 0.8))
def test_a_raised_point_is_where_a_pinhole_puts_it(x, y, z, tilt):
    camera = Camera(height=3.0, tilt=tilt, field_of_view=2 * math.atan(320 / 500))
    behind, below = y + 3 * math.tan(tilt), 3 - z
    up, distance = math.atan2(behind, below) - tilt, math.hypot(behind, below)
    expected = (319.5 + 500 * x / (distance * math.cos(up)), 239.5 - 500 * math.tan(up))
    plane = plane_at(z, camera, camera.resolution)
    assert plane.to_pixels(np.array([[x, y]]))[0] == pytest.approx(expected, abs=0.01)
    assert plane.from_pixels(np.array([expected]))[0] == pytest.approx((x, y), abs=1e-4)


@given(st.floats(0, 639), st.floats(0, 479))
def test_a_wide_lens_is_undone_right_into_the_corners(x, y):
    lens = Lens((640, 480), (420, 420, 320, 240), (-0.35, 0.12, 0.001, 0.0, 0.0))
    pixel = np.array([[x, y]])
    assert distort(undistort(pixel, lens), lens) == pytest.approx(pixel, abs=0.02)


@pytest.mark.parametrize(
    ("topic", "info"),
    [
        ("image", "camera_info"),
        ("/image_raw", "/camera_info"),
        ("/top/image_raw/compressed", "/top/camera_info"),
    ],
)
def test_camera_info_lies_beside_the_images(topic, info):
    assert Camera(topic).camera_info_topic == info


def test_corner_markers_avoid_those_that_objects_wear():
    assert corner_markers({"robot": TrackedObject(marker=2)}) == [1, 3, 4, 5]


@pytest.mark.parametrize(
    ("kind", "described", "complaint"),
    [
        (TrackedObject, {"colour": "ornage"}, "Did you mean 'orange'"),
        (TrackedObject, {"colour": "#808080"}, "grey"),
        (TrackedObject, {"colour": "red", "marker": 1}, "not both"),
        (TrackedObject, {"marker": 1, "size": -1}, "size"),
        (Camera, {"tilt": 20}, "tilt: expected at most"),
        (Camera, {"resolution": [10**6, 480]}, "resolution"),
        (
            Camera,
            {
                "calibration": {
                    "resolution": [640, 480],
                    "floor": SQUARE,
                    "pixels": SQUARE,
                    "position": [0, 0, 2],
                }
            },
            "calibration.pixels.*mirrored",
        ),
    ],
)
def test_bad_sections_are_named(kind, described, complaint):
    with pytest.raises(InputError, match=complaint):
        from_plain(kind, described)
