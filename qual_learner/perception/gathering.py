"""Scenes out of values that arrive one by one, each at its own rate."""

import math
from collections.abc import Mapping
from typing import Generic, TypeVar

Value = TypeVar("Value")

_PERIODS_KEPT = 2.5  # one missed message is forgiven


class Latest(Generic[Value]):
    """The newest value under each name, for as long as its source can be thought alive.

    Args:
        shortest: The least time for which a value is kept, in seconds.
        longest: The most, however slow its source.
    """

    def __init__(self, shortest: float, longest: float) -> None:
        self._shortest, self._longest = shortest, longest
        self._entries: dict[str, tuple[Value | None, float, float]] = {}  # arrival, expiry

    def put(self, name: str, value: Value | None, now: float) -> None:
        """None says that the source is alive, but can't see the value."""
        period = now - self._entries[name][1] if name in self._entries else math.inf
        life = min(max(_PERIODS_KEPT * period, self._shortest), self._longest)
        self._entries[name] = value, now, now + life

    def is_alive(self, name: str, now: float) -> bool:
        return name in self._entries and now <= self._entries[name][2]

    def values(self, now: float) -> Mapping[str, Value]:
        return {
            name: value
            for name, (value, _, expiry) in self._entries.items()
            if value is not None and now <= expiry
        }
