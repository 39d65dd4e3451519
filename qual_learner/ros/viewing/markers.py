"""Flat shapes as RViz markers."""

import math
import unicodedata
from collections.abc import Iterator
from itertools import chain, pairwise

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from qual_learner.report.diagram import FONT_SIZE, text_width
from qual_learner.report.palette import WHITE, rgb
from qual_learner.report.shapes import Area, Frame, Layers, Line, Shape, Text
from qual_learner.ros.graphs.viewers import FIXED_FRAME

_LAYER_HEIGHT = 2.0  # points
_GLYPH_HEIGHT, _SPACE_WIDTH, _NARROWING = 1.15, 0.55, 0.86  # of RViz's Liberation Sans
_ASCII = str.maketrans({"°": "deg", "↑": "+", "↓": "-", "−": "-", "×": "x", "→": "->", "±": "+/-"})

Markers = dict[str, list[Marker]]


def to_markers(layers: Layers, frame: Frame) -> Markers:
    """Each layer is a namespace, which RViz lets the user hide."""
    markers = {}
    for level, (name, shapes) in enumerate(layers.items()):
        height = level * _LAYER_HEIGHT * frame.point
        markers[name] = list(_layer(list(filter(_is_drawable, shapes)), frame, height))
        for number, marker in enumerate(markers[name]):
            marker.ns, marker.id = name, number
    return markers


class MarkerSet:
    """Makes arrays that are whole, for a viewer that opens late, and leave nothing stale."""

    def __init__(self, frame_id: str = FIXED_FRAME) -> None:
        self._frame_id = frame_id
        self._most: dict[str, int] = {}

    def array(self, markers: Markers, afresh: bool) -> MarkerArray:
        """`afresh` clears the view first. That is dear, since RViz must make every marker anew."""
        if afresh:
            self._most.clear()
        stale = [Marker(action=Marker.DELETEALL)] if afresh else []
        for name in {*self._most, *markers}:
            count = len(markers.get(name, ()))
            most = self._most[name] = max(count, self._most.get(name, 0))
            stale += [Marker(ns=name, id=i, action=Marker.DELETE) for i in range(count, most)]
        everything = [*stale, *chain.from_iterable(markers.values())]
        for marker in everything:
            marker.header.frame_id = self._frame_id
        return MarkerArray(markers=everything)


def _is_drawable(shape: Shape) -> bool:
    """RViz rejects a whole marker for one coordinate that is not finite, or for blank text."""
    if isinstance(shape, Text):
        return all(map(math.isfinite, shape.place)) and bool(_ascii(shape.text).strip())
    points = shape.corners if isinstance(shape, Area) else shape.points
    return all(map(math.isfinite, chain.from_iterable(points)))


def _layer(shapes: list[Shape], frame: Frame, height: float) -> Iterator[Marker]:
    """All areas go in one marker, and all lines of one look in another."""
    # Colours given for each corner are drawn unlit, and so stay the palette's.
    areas = Marker(
        type=Marker.TRIANGLE_LIST, scale=Vector3(x=1.0, y=1.0, z=1.0), color=_colour(WHITE)
    )
    lines: dict[tuple[str, float], Marker] = {}
    texts = []
    for shape in shapes:
        if isinstance(shape, Area):
            first, *rest = _points(shape.corners, height)
            fan = [corner for pair in pairwise(rest) for corner in (first, *pair)]
            areas.points += fan
            areas.colors += [_colour(shape.colour)] * len(fan)
        elif isinstance(shape, Line):
            if (look := (shape.colour, shape.width)) not in lines:
                width = Vector3(x=shape.width * frame.point)
                lines[look] = Marker(
                    type=Marker.LINE_LIST, scale=width, color=_colour(shape.colour)
                )
            points = _points(shape.points, height + _LAYER_HEIGHT * frame.point / 2)
            lines[look].points.extend(chain.from_iterable(pairwise(points)))
        else:
            texts.append(_text(shape, frame))
    yield from (marker for marker in (areas, *lines.values()) if marker.points)
    yield from texts


def _text(shape: Text, frame: Frame) -> Marker:
    text, em = _ascii(shape.text), shape.size * frame.point
    # RViz always centres text, and makes a space two metres wide unless scale.x says otherwise.
    if "\n" not in text:  # spelt out, it must still fit the box that was made for it
        em *= min(1.0, text_width(shape.text) / (_NARROWING * text_width(text)))
    width = max(map(text_width, text.split("\n"))) / FONT_SIZE * em * _NARROWING
    shift = 0.0 if shape.centred else width / 2
    scale = Vector3(x=_SPACE_WIDTH * em, z=_GLYPH_HEIGHT * em)
    marker = Marker(
        type=Marker.TEXT_VIEW_FACING, text=text, scale=scale, color=_colour(shape.colour)
    )
    above_all = 8 * _LAYER_HEIGHT * frame.point
    (marker.pose.position,) = _points(((shape.place[0] + shift, shape.place[1]),), above_all)
    return marker


def _ascii(text: str) -> str:
    """RViz's font has no other glyphs."""
    plain = unicodedata.normalize("NFKD", text.translate(_ASCII))
    return "".join(
        c if " " <= c <= "~" or c == "\n" else "?" for c in plain if not unicodedata.combining(c)
    )


def _points(places: tuple[tuple[float, float], ...], height: float) -> list[Point]:
    return [Point(x=float(x), y=float(y), z=height) for x, y in places]


def _colour(colour: str) -> ColorRGBA:
    red, green, blue = rgb(colour)
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)
