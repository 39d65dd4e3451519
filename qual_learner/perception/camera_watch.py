"""Noticing that the camera is no longer the one that was calibrated."""

import numpy as np

from qual_learner.core.camera import Camera, Image, Lens, corner_markers
from qual_learner.core.errors import InputError
from qual_learner.core.projection import plane_at, resized_lens, undistort
from qual_learner.core.robot import Robot
from qual_learner.perception.markers import read_markers
from qual_learner.perception.pixels import as_points

_SAME_LENS = 0.005  # of the picture's width, anywhere in it
_SAME_PLACE = 0.03  # m
_LEAST_CORNERS = 3
_AGAIN = "run `qual_learner calibrate` again"


class LensWatch:
    """A calibration's own lens is always the one used. CameraInfo only tells of a change."""

    def __init__(self, calibrated: Lens | None) -> None:
        self._expected = calibrated
        self._is_known = calibrated is not None

    def check(self, told: Lens | None) -> None:
        if not self._is_known:
            self._expected, self._is_known = told, True
        if not _are_alike(self._expected, told):
            raise InputError(
                "its CameraInfo is not what it was when it was calibrated, or when this run "
                f"began, so this may be another camera. Restore it, or {_AGAIN}."
            )


def check_place(image: Image, robot: Robot) -> None:
    """Refuse a view whose corner markers, if they still lie there, have all moved."""
    camera = robot.camera or Camera()
    if camera.calibration is None:
        return
    seen, wanted = read_markers(image, camera.dictionary, False), corner_markers(robot.objects)
    centres = np.array([quad.mean() for marker, quad in seen if marker in wanted])
    if len(centres) < _LEAST_CORNERS:
        return
    places = plane_at(0.0, camera, (image.shape[1], image.shape[0])).from_pixels(as_points(centres))
    gaps = np.linalg.norm(places[:, None] - np.array(camera.calibration.floor), axis=2).min(axis=1)
    # A camera that turns about one corner leaves that one in place.
    if np.sort(gaps)[1] > _SAME_PLACE:
        raise InputError(
            f"the camera has moved: the corner markers are up to {gaps.max():.2f} m from where "
            f"they were. If it is they that were moved, take them out of view; else {_AGAIN}."
        )


def _are_alike(one: Lens | None, other: Lens | None) -> bool:
    """Whether they give each pixel the same ray. The picture may have been scaled."""
    if one == other or one is None or other is None:
        return one == other
    other = resized_lens(other, one.resolution)
    pixels = np.array([(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]) * one.resolution
    rays = [(undistort(pixels, lens) - lens.matrix[2:]) / lens.matrix[:2] for lens in (one, other)]
    return bool(np.abs(rays[0] - rays[1]).max() * one.matrix[0] < _SAME_LENS * one.resolution[0])
