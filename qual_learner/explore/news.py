"""Telling when there is nothing more to learn."""

import math
from collections import defaultdict
from collections.abc import Iterable

from qual_learner.core.law import Law
from qual_learner.core.rule_model import RuleModel

LONGEST_RUN = 50_000  # steps
_LEAST_QUIET = 4500  # steps
_QUIET_SHARE = 0.6  # of the steps up to the last news
_SAME_PLACE = 0.005  # of the variable's span
# A robot whose sensors all just follow its commands has no far places in which to hide a rule.
_LEAST_QUIET_OF_LEVELS, _SAME_PLACE_OF_LEVELS = 1500, 0.05


class News:
    """A fit is news if it has a rule, or puts a landmark in a place, that no earlier fit did.

    So a rule that comes and goes from fit to fit can't keep a run going.
    """

    def __init__(self, sensors: Iterable[str], start: int = 0) -> None:
        self._sensors, self._all_levels = set(sensors), False
        self._rules: set[tuple[object, ...]] = set()
        self._places: defaultdict[str, list[float]] = defaultdict(list)
        self._start = self._last_news = self._fitted = start

    @property
    def has_dried_up(self) -> bool:
        return self._fitted >= self.ends_at

    @property
    def ends_at(self) -> int:
        """The rows after which the next fit ends the run, unless there is news before."""
        least = _LEAST_QUIET_OF_LEVELS if self._all_levels else _LEAST_QUIET
        wanted = max(least, math.ceil(_QUIET_SHARE * (self._last_news - self._start)))
        return min(self._last_news + wanted, self._start + LONGEST_RUN)

    def read(self, model: RuleModel, rows: int) -> None:
        self._fitted = rows
        self._all_levels = self._sensors <= {law.sensor for law in model.laws if _is_level(law)}
        same_place = _SAME_PLACE_OF_LEVELS if self._all_levels else _SAME_PLACE
        rules = {rule.identity for rule in model.rules}
        is_news = not rules <= self._rules
        self._rules |= rules
        for mark in model.landmarks:
            width = model.sensing_of(mark.variable).width
            near = max(same_place * width, (mark.high - mark.low) / 2)
            places = self._places[mark.variable]
            if mark.is_learned and all(abs(mark.value - place) > near for place in places):
                places.append(mark.value)
                is_news = True
        if is_news:
            self._last_news = rows


def _is_level(law: Law) -> bool:
    return law.form == "level" and not any(term.factor for term in law.terms)
