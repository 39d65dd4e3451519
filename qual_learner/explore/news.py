"""Telling when there is nothing more to learn."""

from collections import defaultdict

from qual_learner.core.rule_model import RuleModel

LONGEST_RUN = 50_000  # steps
_LEAST_QUIET = 4500  # steps
_QUIET_SHARE = 0.6  # of the steps up to the last news
_SAME_PLACE = 0.005  # of the variable's span


class News:
    """A fit is news if it has a rule, or puts a landmark in a place, that no earlier fit did.

    So a rule that comes and goes from fit to fit can't keep a run going.
    """

    def __init__(self, start: int = 0) -> None:
        self._rules: set[tuple[object, ...]] = set()
        self._places: defaultdict[str, list[float]] = defaultdict(list)
        self._start = self._last_news = self._fitted = start

    @property
    def has_dried_up(self) -> bool:
        quiet = self._fitted - self._last_news
        wanted = max(_LEAST_QUIET, _QUIET_SHARE * (self._last_news - self._start))
        return quiet >= wanted or self._fitted - self._start >= LONGEST_RUN

    def read(self, model: RuleModel, rows: int) -> None:
        self._fitted = rows
        rules = {rule.identity for rule in model.rules}
        is_news = not rules <= self._rules
        self._rules |= rules
        for mark in model.landmarks:
            width = model.sensing_of(mark.variable).width
            near = max(_SAME_PLACE * width, (mark.high - mark.low) / 2)
            places = self._places[mark.variable]
            if mark.is_learned and all(abs(mark.value - place) > near for place in places):
                places.append(mark.value)
                is_news = True
        if is_news:
            self._last_news = rows
