"""ArUco markers, on either side of the change of interface in OpenCV 4.7."""

from collections.abc import Callable
from functools import cache
from typing import Any

import cv2
import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.camera import DEFAULT_DICTIONARY, Image
from qual_learner.core.errors import InputError, suggest

_aruco: Any = cv2.aruco
_HAS_DETECTOR = hasattr(_aruco, "ArucoDetector")


def marker_cells(marker: int, dictionary: str = DEFAULT_DICTIONARY) -> Bools:
    """A marker's cells with its black border, as printed. White is True."""
    codes = _dictionary(dictionary)
    if not 0 <= marker < len(codes.bytesList):
        raise InputError(
            f"{dictionary} has markers 0 to {len(codes.bytesList) - 1}, and no marker {marker}."
        )
    draw = _aruco.generateImageMarker if _HAS_DETECTOR else _aruco.drawMarker
    return np.asarray(draw(codes, marker, codes.markerSize + 2)) > 0


def detect_markers(
    grey: Image, dictionary: str, windows: tuple[int, int, int] = (3, 23, 10)
) -> list[tuple[int, Floats]]:
    """Each marker's id and its corners, to the nearest pixel, clockwise from its top left.

    `windows` are the least, greatest and step of the thresholding windows: one pass for each.
    """
    corners, ids, _ = _detector(dictionary, windows)(grey)
    if ids is None:
        return []
    quads = np.array(corners, float).reshape(-1, 4, 2)
    return list(zip(ids.ravel().tolist(), quads, strict=True))


@cache
def _dictionary(name: str) -> Any:
    known = {key.upper(): key for key in dir(_aruco) if key.startswith("DICT_")}
    key = known.get("DICT_" + name.upper().removeprefix("DICT_"))
    if key is None:
        raise InputError(f"There is no marker dictionary '{name}'. {suggest(name, known)}")
    return _aruco.getPredefinedDictionary(getattr(_aruco, key))


@cache
def _detector(name: str, windows: tuple[int, int, int]) -> Callable[[Image], Any]:
    # In 4.6, DetectorParameters() makes an object that crashes when a field is set.
    tuning = _aruco.DetectorParameters() if _HAS_DETECTOR else _aruco.DetectorParameters_create()
    tuning.adaptiveThreshWinSizeMin = windows[0]
    tuning.adaptiveThreshWinSizeMax = windows[1]
    tuning.adaptiveThreshWinSizeStep = windows[2]
    codes = _dictionary(name)
    if _HAS_DETECTOR:
        detect: Callable[[Image], Any] = _aruco.ArucoDetector(codes, tuning).detectMarkers
        return detect
    return lambda grey: _aruco.detectMarkers(grey, codes, parameters=tuning)
