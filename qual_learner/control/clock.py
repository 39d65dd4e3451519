"""Telling how late a message is, without trusting that two clocks agree."""

import math
from collections import deque
from itertools import pairwise

_WINDOW = 2.0  # s
_RATE_WINDOWS = 5
_DRIFT = 5e-4  # NTP slews a clock by at most 500 parts in a million


class RemoteClock:
    """Maps another machine's stamps to local time, by the quickest message seen.

    The offset is the skew plus the least delay. What a message takes beyond that is lateness.
    """

    def __init__(self) -> None:
        self.offset = math.inf
        self._heard_at = -math.inf
        self._recent: deque[tuple[float, float]] = deque()  # arrival, offset
        self._quickest: deque[tuple[float, float]] = deque(maxlen=_RATE_WINDOWS)  # of each second

    def hear(self, stamp: float, now: float) -> float:
        """Note a message, and return the local time at which it was due."""
        self.offset = min(self.offset + _DRIFT * max(now - self._heard_at, 0.0), now - stamp)
        self._heard_at = now
        self._recent.append((now, now - stamp))
        while self._recent[0][0] < now - _WINDOW:
            self._recent.popleft()
        quickest = self._quickest
        if not quickest or math.floor(now) != math.floor(quickest[-1][0]):
            quickest.append((now, now - stamp))
        elif now - stamp < quickest[-1][1]:
            quickest[-1] = now, now - stamp
        return stamp + self.offset

    @property
    def rate(self) -> float:
        """The stamps' seconds in a local one. It is 1 unless they have drifted steadily of late."""
        whole = list(self._quickest)[:-1]
        drifts = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(whole)]
        if len(whole) < _RATE_WINDOWS - 1 or min(drifts) * max(drifts) <= 0:
            return 1.0
        return 1 - min(drifts, key=abs)

    def forget(self) -> None:
        """Go by recent messages alone, since a clock may have been set back.

        This would also excuse a delay that has grown, so measure the latency again after it.
        """
        self.offset = min((offset for _, offset in self._recent), default=math.inf)
