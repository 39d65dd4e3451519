"""Boxes of sensor values, and the way from one to another round what must not be touched."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations, product
from typing import NamedTuple

_MOST_LEGS = 3


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    def __and__(self, other: "Range") -> "Range":
        return Range(max(self.low, other.low), min(self.high, other.high))

    @property
    def is_empty(self) -> bool:
        return self.low > self.high

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def end(self, direction: int) -> float:
        return self.high if direction > 0 else self.low

    def nearest(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def side_of(self, value: float) -> int:
        """The direction in which the range lies from `value`; 0 if it holds it."""
        return int(value < self.low) - int(value > self.high)

    def shrunk(self, margin: float) -> "Range":
        """Move both ends inwards, at most to the middle."""
        margin = min(margin, (self.high - self.low) / 2)
        return Range(self.low + margin, max(self.high - margin, self.low + margin))


ANYWHERE = Range()
Box = dict[str, Range]


def beyond(value: float, direction: int) -> Range:
    return Range(low=value) if direction > 0 else Range(high=value)


def hull(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return Range(min(lows), max(highs))


def overlap(*boxes: Box) -> Box | None:
    shared: Box = {}
    for box in boxes:
        for name, extent in box.items():
            shared[name] = shared.get(name, ANYWHERE) & extent
    return None if any(extent.is_empty for extent in shared.values()) else shared


def steps_to(box: Box, place: Mapping[str, float], speeds: Mapping[str, float]) -> float:
    """Each variable has its own motor, so the slowest decides."""
    gaps = (abs(box[name].nearest(place[name]) - place[name]) / speeds[name] for name in box)
    return max(gaps, default=0.0)


def find_route(
    place: Mapping[str, float],
    target: Box,
    sides: Sequence[Sequence[Box]],
    speeds: Mapping[str, float],
) -> list[Box] | None:
    """Give the quickest of the shortest chains of overlapping clear regions, or None.

    `sides` lists, for each obstacle, the half-spaces that are clear of it. A region is clear if
    it is on one side of each. The first of the chain holds `place`; the last meets `target`.
    """
    regions = [box for choice in product(*sides) if (box := overlap(*choice)) is not None]
    gaps = [steps_to(region, place, speeds) for region in regions]
    starts = [region for region, gap in zip(regions, gaps, strict=True) if gap == min(gaps)]
    for later_legs in range(_MOST_LEGS):
        routes = [[first, *rest] for first in starts for rest in permutations(regions, later_legs)]
        costs = [_cost(route, place, target, speeds) for route in routes]
        if min(costs, default=math.inf) < math.inf:
            return routes[costs.index(min(costs))]
    return None


def _cost(
    route: list[Box], place: Mapping[str, float], target: Box, speeds: Mapping[str, float]
) -> float:
    total, place = 0.0, dict(place)
    for region, following in zip(route, [*route[1:], target], strict=True):
        if (door := overlap(region, following)) is None:
            return math.inf
        total += steps_to(door, place, speeds)
        place.update({name: extent.nearest(place[name]) for name, extent in door.items()})
    return total
