"""Which of a free-running camera's frames to use. A frame that is not new must never seem so."""

import zlib
from collections import deque

import numpy as np

from qual_learner.core.camera import Image

_BUFFERS = 8  # a stuck driver may go round all of its buffers
_ROWS_APART = 5
_SET_BACK = 5.0  # seconds: frames this far behind, and in order, are from a clock that was reset


class FrameGate:
    """Passes about one fresh frame for each `step` seconds.

    Attributes:
        trouble: Why the latest frame could not be trusted, or empty.
        rewound: The camera's clock has gone back since the previous frame that passed.
    """

    def __init__(self, step: float, noiseless: bool = False) -> None:
        self._step = step
        self._noiseless = noiseless
        self._previous = self._passed = -np.inf
        self._pictures: deque[int] = deque(maxlen=_BUFFERS)
        self.trouble = ""
        self.rewound = False

    def is_due(self, stamp: float) -> bool:
        """Judge a frame by its stamp, before any time is spent on decoding it."""
        interval, self._previous = stamp - self._previous, stamp
        if interval <= 0:
            self.trouble = "the images' stamps do not advance"
            return False
        elapsed = stamp - self._passed
        return elapsed < -_SET_BACK or (elapsed > 0 and elapsed >= self._step - 0.4 * interval)

    def is_new(self, image: Image, stamp: float) -> bool:
        """Judge a due frame by its pixels. A real sensor's noise never repeats."""
        if not self._noiseless:
            picture = zlib.crc32(np.ascontiguousarray(image[::_ROWS_APART]).data)
            if picture in self._pictures:
                self.trouble = "the camera is frozen: its pictures repeat exactly"
                return False
            self._pictures.append(picture)
        self.trouble, self.rewound, self._passed = "", stamp < self._passed, stamp
        return True
