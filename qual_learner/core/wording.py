"""A model's numbers, conditions, rules, landmarks and doubts, as plain phrases."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from qual_learner.core.model import Piece
from qual_learner.core.rule_model import (
    Condition,
    ContextRow,
    Doubt,
    DoubtKind,
    Landmark,
    Relation,
    Rule,
    RuleModel,
)
from qual_learner.core.tree_model import Extent
from qual_learner.core.variables import Schema

_STEPS_IN_SPAN = 200  # numbers are rounded no more coarsely than this
_MOST_EXTRA_DIGITS = 4
_MOST_CASES_LISTED = 2
_MOVING = {1: "is rising", -1: "is falling", 0: "is still"}
_MOVES = {1: "rises", -1: "falls", 0: "stops"}
_LEVEL = {1: "is positive", -1: "is negative", 0: "is at rest"}
_OFFSET_LEVEL = {1: "is above its resting value", -1: "is below its resting value", 0: "is at rest"}
_SIGNS = {"+": "rise", "-": "fall", "0": "stay"}
_MOST_STILL_LISTED = 2
_LOOSE_RELIABILITY = 0.2  # an interval that reaches this far below it is said aloud
# For each kind of doubt, its reason and the experiment that would settle it.
_DOUBTS: dict[DoubtKind, tuple[str, str]] = {
    "constant": ("{all} never varied, so the effect is unknown", "step {each} up and down"),
    "no_effect": (
        "no effect of {any} was seen, but not all are ruled out",
        "step {each} alone, further and more often",
    ),
    "inseparable": (
        "{all} only changed together, so their effects can't be told apart",
        "move one at a time",
    ),
    "unexplained": (
        "no rule says what moves {any}",
        "step each motor alone, and record whatever else acts on {each}",
    ),
    "feedback": (
        "{first} follows {rest}, so cause can't be told from effect",
        "switch the controller off, or add random steps to {first}",
    ),
    "closed_loop": (
        "{first} moves {rest} but also reacts to the readings, so the numbers may be biased",
        "add random steps to {first}",
    ),
    "periodic": (
        "{first} only swung at one frequency, so a delay in {rest} looks like a reversed sign",
        "step {first}, or add a second frequency",
    ),
    "one_ramp": (
        "{first} made only one sweep, so in {rest} a dead band looks like a lag, "
        "and an effect like a drift",
        "step {first} up and down, holding each value",
    ),
    "seen_once": (
        "{rest} moved after the only step of {first}, which may be chance",
        "repeat the step a few times",
    ),
    "band_untried": (
        "{first} was held at too few values to show whether it has a dead band for {rest}",
        "ramp {first} slowly from rest, both ways",
    ),
}


def listing(items: Iterable[str], joiner: str = "and") -> str:
    """Join as "a, b and c"."""
    *most, last = list(items) or [""]
    return f"{', '.join(most)} {joiner} {last}" if most else last


def abridged(names: Sequence[str], most: int | None) -> tuple[str, ...]:
    """The first few names, and how many others there are."""
    if most is None or len(names) <= most + 1:
        return tuple(names)
    return (*names[:most], f"{len(names) - most} others")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def ordinal(number: int) -> str:
    is_teen = number % 100 in (11, 12, 13)
    return f"{number}{'th' if is_teen else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def percent(share: float) -> str:
    """Round to a whole percentage, but never up to a certainty."""
    return "99%" if 0.99 < share < 1 else f"{share:.0%}"


def _filled(template: str, names: Sequence[str]) -> str:
    return template.format(
        all=listing(names),
        any=listing(names, "or"),
        each="each" if names[1:] else names[0],
        first=names[0],
        rest=listing(names[1:]),
    )


def is_favourable(rule: Rule, row: ContextRow) -> bool:
    """Whether the rule holds in this row of its context table."""
    return row.probability >= rule.reliability / 2


@dataclass(frozen=True)
class Wording:
    """Words for one model. Angles are given in degrees, and landmarks by their values."""

    schema: Schema
    rules: RuleModel = RuleModel()
    time_unit: str = "s"
    pieces: tuple[Piece, ...] = ()

    def scale(self, name: str) -> float:
        """What a variable's values are multiplied by, to be shown."""
        return math.degrees(1) if name in self._in_radians else 1.0

    def unit(self, name: str) -> str:
        if name in self._in_radians:
            return "°"
        return self.schema[name].unit if name in self.schema.names else ""

    def number(self, name: str, value: float, more_digits: int = 0) -> str:
        """Write a value, to a precision that suits the variable's span."""
        shown, width = value * self.scale(name), self._widths.get(name)
        if not width:
            return f"{round(shown) if name in self._in_radians else shown + 0.0:.4g}"
        step = width * self.scale(name) / _STEPS_IN_SPAN
        decimals = max(0, math.ceil(-math.log10(step)) + more_digits)
        return f"{shown:.{decimals}f}" if round(shown, decimals) else "0"

    def quantity(self, name: str, value: float, more_digits: int = 0) -> str:
        """Write a value with its unit: "300 N", "90°"."""
        unit = self.unit(name)
        return self.number(name, value, more_digits) + (unit if unit in ("", "°") else f" {unit}")

    def ends(self, name: str, low: float, high: float) -> tuple[str, str]:
        """Write both ends of an interval, with the digits that it takes to tell them apart."""
        for digits in range(_MOST_EXTRA_DIGITS + 1):
            first, last = self.quantity(name, low, digits), self.quantity(name, high, digits)
            if first != last:
                break
        return first, last

    def duration(self, delay: float) -> str:
        return self.timespan(f"{float(f'{delay:.3g}'):g}")

    def timespan(self, number: str) -> str:
        """Add the unit of time: "0.5 s", "1 row", "3 rows"."""
        return f"{number} {self.tick if number == '1' else self.time_unit}".rstrip()

    @property
    def tick(self) -> str:
        """The unit of time, in the singular."""
        return {"rows": "row", "time units": "time unit"}.get(self.time_unit, self.time_unit)

    def condition(self, condition: Condition) -> str:
        """A state of affairs: "u_x is above 300 N", "h_x is rising"."""
        return f"{condition.variable} {self._predicate(condition)}"

    def event(self, condition: Condition) -> str:
        """A condition coming true: "h_x rises", "h_x reaches 2.00 m"."""
        name = condition.variable
        if condition.direction is not None and not condition.level:
            return f"{name} {_MOVES[condition.direction]}"
        if condition.at:
            return f"{name} reaches {self._place(condition.at)}"
        if condition.direction == 0:
            return f"{name} comes to rest"
        verb = "goes" if condition.equals is None else "becomes"
        return f"{name} {verb} {self._predicate(condition).removeprefix('is ')}"

    def rule(self, rule: Rule) -> str:
        """ "h_x rises when u_x is above 300 N, unless h_x is at 2.00 m"."""
        if rule.kind == "functional":
            claim = f"{self.condition(rule.effect)} whenever {self.condition(rule.cause)}"
        else:
            arrives = rule.cause.at and self.schema[rule.cause.variable].role == "sensor"
            cause = self.event(rule.cause) if arrives else self.condition(rule.cause)
            claim = f"{self.event(rule.effect)} when {cause}"
        hedge = self.hedge(rule.cause.variable, rule.effect.variable)
        return hedge + ", ".join(filter(None, (claim, self.context(rule))))

    def hedge(self, motor: str, sensor: str) -> str:
        """What goes before a claim whose very cause or sign is in doubt."""
        return "perhaps " * ((motor, sensor) in self.rules.unsettled)

    def support(self, rule: Rule) -> str:
        """ "99% of 412 occasions, after 0.05 s". A share of few also gives its lower bound."""
        timing = f"after {self.duration(rule.delay)}" if rule.delay else "at once"
        is_loose = self.rules.laws and rule.reliability - rule.interval[0] > _LOOSE_RELIABILITY
        bound = f" (perhaps only {percent(rule.interval[0])})" if is_loose else ""
        return f"{percent(rule.reliability)} of {self.trials(rule.count)}{bound}, {timing}"

    def trials(self, count: int) -> str:
        """Models without laws, such as the paper's, may count one occasion many times."""
        return counted(count, "occasion" if self.rules.laws else "time")

    def sentence(self, rule: Rule) -> str:
        return f"{self.rule(rule)}: {self.support(rule)}."

    def context(self, rule: Rule) -> str:
        """Say where a rule holds, or where it fails, whichever is simpler. Empty if everywhere."""
        holding = [row for row in rule.table if is_favourable(rule, row)]
        failing = [row for row in rule.table if not is_favourable(rule, row)]
        if not holding or not failing:
            return ""
        unless, provided = self._cases(failing, holding), self._cases(holding, failing)
        if (unless.count(" or "), len(failing)) < (provided.count(" or "), len(holding)):
            return f"unless {unless}"
        is_only_at_a_point = len(failing) == 1 and all(each.at for each in failing[0].conditions)
        return f"unless {unless}" if is_only_at_a_point else f"provided {provided}"

    def landmark(self, landmark: Landmark) -> str:
        name, place = landmark.variable, self.quantity(landmark.variable, landmark.value)
        return {
            "given": f"{name} is off at {place}",
            "threshold": f"{name} has a threshold at {place}",
            "lower_stop": f"{name} goes no lower than {place}",
            "upper_stop": f"{name} goes no higher than {place}",
            "contact": f"{name} meets something at {place}",
        }[landmark.kind]

    def doubt(self, doubt: Doubt) -> str:
        """Why the data can't settle something."""
        return _filled(_DOUBTS[doubt.kind][0], doubt.variables)

    def experiment(self, doubt: Doubt) -> str:
        """What would settle it."""
        return _filled(_DOUBTS[doubt.kind][1], doubt.variables)

    def extent(self, extent: Extent) -> str:
        """An interval of a tree's attribute: "-90° < ba < 0°"."""
        name = extent.attribute.name
        low, high = extent.low, extent.high
        if low is None:
            return f"any {name}" if high is None else f"{name} < {self.quantity(name, high)}"
        if high is None:
            return f"{name} > {self.quantity(name, low)}"
        return f" < {name} < ".join(self.ends(name, low, high))

    def behaviour(self, sensors: Sequence[str], directions: str, most: int | None = None) -> str:
        """A tree's prediction: "bd falls and ba rises". Many still sensors go unsaid."""
        groups: dict[str, list[str]] = {}
        for name, sign in zip(sensors, directions, strict=True):
            if sign in _SIGNS:
                groups.setdefault(sign, []).append(name)
        if len(still := groups.get("0", ())) > _MOST_STILL_LISTED:
            if len(groups) == 1:
                return (
                    "nothing moves" if len(still) == len(sensors) else f"{len(still)} sensors stay"
                )
            del groups["0"]
        clauses = [
            f"{listing(abridged(names, most))} {_SIGNS[sign]}{'s' * (len(names) == 1)}"
            for sign, names in groups.items()
        ]
        is_plain = all(len(names) == 1 for names in groups.values())
        return (listing(clauses) if is_plain else ", and ".join(clauses)) or "no claim"

    def relation(self, relation: Relation) -> str:
        """ "c_x = h_x - b_x"."""
        parts = [
            (weight, f"{abs(weight):.2g} {name}".removeprefix("1 "))
            for name, weight in zip(relation.terms, relation.weights, strict=True)
        ]
        if (offset := self.number(relation.variable, abs(relation.offset))) != "0":
            parts.append((relation.offset, offset))
        total = " ".join(f"{'-' if sign < 0 else '+'} {part}" for sign, part in parts)
        return f"{relation.variable} = {total.removeprefix('+ ')}"

    @cached_property
    def _in_radians(self) -> set[str]:
        return {
            variable.name
            for variable in self.schema.variables
            if variable.unit == "rad" or math.isclose(variable.period or 0, math.tau, rel_tol=1e-3)
        }

    @cached_property
    def _widths(self) -> dict[str, float]:
        spans = {sensing.variable: sensing.span for sensing in self.rules.sensing}
        return {
            variable.name: span[1] - span[0]
            for variable in self.schema.variables
            if not variable.values and (span := spans.get(variable.name, variable.bounds))
        }

    @cached_property
    def _never_zero(self) -> set[str]:
        return {each.variable for each in self.rules.sensing if each.span[0] * each.span[1] > 0}

    def _place(self, landmark_id: str) -> str:
        landmark = self.rules.landmark_by_id[landmark_id]
        return self.quantity(landmark.variable, landmark.value)

    def _predicate(self, condition: Condition) -> str:
        if condition.direction is not None:
            levels = _OFFSET_LEVEL if condition.variable in self._never_zero else _LEVEL
            return (levels if condition.level else _MOVING)[condition.direction]
        if condition.equals is not None:
            return f"is {str(condition.equals).lower()}"
        if condition.at:
            return f"is at {self._place(condition.at)}"
        return self._stretch(condition, condition)

    def _stretch(self, first: Condition, last: Condition) -> str:
        """Cover the magnitudes from the bottom of `first` to the top of `last`."""
        low, high = first.at or first.above, last.at or last.below
        if low and high:
            return f"is between {self._place(low)} and {self._place(high)}"
        if low:
            return f"is {'at or ' * bool(first.at)}above {self._place(low)}"
        if high:
            return f"is {'at or ' * bool(last.at)}below {self._place(high)}"
        return "is observed"

    def _cases(self, chosen: list[ContextRow], others: list[ContextRow]) -> str:
        """Describe the chosen rows of a context table, in a way that excludes the others."""
        columns = range(len(chosen[0].conditions))
        used = [{row.conditions[i] for row in chosen} for i in columns]
        seen = [{row.conditions[i] for row in chosen + others} for i in columns]
        if not any(all(row.conditions[i] in used[i] for i in columns) for row in others):
            return " and ".join(self._among(used[i], seen[i]) for i in columns if used[i] < seen[i])
        commonest = sorted(chosen, key=lambda row: -row.count)
        cases = [" and ".join(map(self.condition, row.conditions)) for row in commonest]
        if (rest := len(cases) - _MOST_CASES_LISTED) > 0:
            cases[_MOST_CASES_LISTED:] = [f"in {counted(rest, 'rarer case')}"]
        return ", or ".join(cases)

    def _among(self, chosen: set[Condition], seen: set[Condition]) -> str:
        """Name some of one variable's values, joining neighbouring magnitudes."""
        phrases: list[str] = []
        for wanted, group in groupby(sorted(seen, key=self._order), chosen.__contains__):
            run = list(group)
            if wanted and len(run) > 1 and run[0].direction is None:
                phrases.append(self._stretch(run[0], run[-1]))
            elif wanted:
                phrases.extend(map(self._predicate, run))
        values = listing((phrase.removeprefix("is ") for phrase in phrases), "or")
        return f"{next(iter(seen)).variable} is {values}"

    def _order(self, condition: Condition) -> tuple[float, int]:
        if floor := condition.at or condition.above:
            return self.rules.landmark_by_id[floor].value, bool(condition.above)
        return -math.inf, condition.direction or int(bool(condition.equals))
