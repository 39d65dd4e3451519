"""Following one object from frame to frame, without ever guessing where it is."""

from dataclasses import dataclass
from typing import Protocol

from qual_learner.core.camera import Image
from qual_learner.perception.pixels import Sighting

PATIENCE = 2.0  # seconds out of sight, after which the object may turn up anywhere
_THOROUGH_FIRST, _THOROUGH_EVERY = 4, 64  # frames unseen; the wait doubles from one to the other
_STRIDE = 4  # radii: a move from one frame to the next that needs no explaining


class Finder(Protocol):
    """Finds one kind of thing. If `unique`, as a marker is, a second is not to be expected."""

    unique: bool

    def near(self, image: Image, last: Sighting, shift: complex) -> Sighting | None:
        """Look about `shift` from where it was, which is all that most frames need."""

    def anywhere(self, image: Image, radius: float | None, thorough: bool) -> list[Sighting]:
        """Search the whole picture."""


@dataclass(frozen=True)
class _Seen:
    sighting: Sighting
    image: Image
    time: float
    velocity: complex = 0j  # pixels a frame


class Follower:
    """A look-alike that was once in view together with the object is never taken for it.

    Attributes:
        jumped: The latest sighting is further from the one before than the object could move.
    """

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self.jumped = False
        self._last: _Seen | None = None
        self._rivals: list[Sighting] = []
        self._missed = 0

    def find(self, image: Image, time: float) -> Sighting | None:
        """Look for the object. The picture is kept until the next sighting: don't write to it."""
        last = self._last
        self.jumped = False
        found = self._where_expected(image, last) if last and not self._missed else None
        found = found or self._search(image, time)
        if found is None:
            self._missed += 1
            return None
        moved = found.centre - last.sighting.centre if last else 0j
        self._last = _Seen(found, image, time, 0j if self._missed or self.jumped else moved)
        self._missed = 0
        return found

    def _where_expected(self, image: Image, last: _Seen) -> Sighting | None:
        radius = last.sighting.radius
        expected = last.sighting.centre + last.velocity
        found = self._finder.near(image, last.sighting, last.velocity)
        if found is None or not _alike(found, last.sighting, 1.5):
            return None
        # Another solid thing is a diameter away at least.
        return found if abs(found.centre - expected) < 1.2 * radius else None

    def _search(self, image: Image, time: float) -> Sighting | None:
        last = self._last
        radius = last.sighting.radius if last else None
        thorough = (last is None and not self._missed) or _is_milestone(self._missed)
        candidates = self._finder.anywhere(image, radius, thorough)
        if last is None:
            return max(candidates, key=lambda candidate: candidate.merit, default=None)
        before = last.sighting
        if not self._missed:  # look-alikes matter only now, so only now are they looked for
            earlier = self._finder.anywhere(last.image, radius, False)
            self._rivals = [s for s in earlier if abs(s.centre - before.centre) > before.radius]
        expected = before.centre + (0j if self._missed else last.velocity)
        candidates = self._without_rivals(candidates, expected)
        for candidate in sorted(candidates, key=lambda other: abs(other.centre - expected)):
            reach = _STRIDE * before.radius + abs(last.velocity) * (1 + self._missed)
            within_reach = abs(candidate.centre - before.centre) < reach
            if within_reach and _alike(candidate, before, 1.6):
                return candidate
            if self._may_have_jumped(candidate, last, time):
                self.jumped = not within_reach
                return candidate
        return None

    def _without_rivals(self, candidates: list[Sighting], expected: complex) -> list[Sighting]:
        """Move each rival on to the candidate nearest it, and return those that are left."""
        left = list(candidates)
        for index, rival in enumerate(self._rivals):
            claims = [
                (distance, place)
                for place, other in enumerate(left)
                if (distance := abs(other.centre - rival.centre)) < _STRIDE * rival.radius
                and distance < abs(other.centre - expected)
            ]
            if claims:
                self._rivals[index] = left.pop(min(claims)[1])
        return left

    def _may_have_jumped(self, candidate: Sighting, last: _Seen, time: float) -> bool:
        if self._finder.unique:
            return True
        before = last.sighting
        if time - last.time > PATIENCE:
            return _alike(candidate, before, 2.0)
        height, width = last.image.shape[:2]
        x, y = before.centre.real, before.centre.imag
        left_the_view = min(x, y, width - x, height - y) < before.radius + abs(last.velocity)
        return (left_the_view or not self._missed) and _alike(candidate, before, 1.25)


def _is_milestone(missed: int) -> bool:
    doubled = missed.bit_count() == 1
    return missed >= _THOROUGH_FIRST and (doubled or missed % _THOROUGH_EVERY == 0)


def _alike(one: Sighting, other: Sighting, ratio: float) -> bool:
    return 1 / ratio < one.radius / other.radius < ratio
