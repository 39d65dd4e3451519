"""The `objects` and `camera` sections of a robot file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackedObject:
    """Something that the overview camera follows, by its colour or its ArUco marker.

    Attributes:
        size: The side of a square, or the diameter of anything round, in metres.
        height: Of the marker or the coloured face above the floor, in metres.
    """

    colour: str = ""
    marker: int | None = None
    size: float = 0.0
    height: float = 0.0


@dataclass(frozen=True)
class Camera:
    """The overview camera."""

    topic: str = "image"
