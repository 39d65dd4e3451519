"""Holding what was learned from a log against its truth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import indent
from typing import Literal

from benchmarks.plants.claims import Claim, Reader, describe_estimate, describe_law
from benchmarks.plants.logs import Log
from benchmarks.plants.truth import STOPS, Mark, Slope
from qual_learner.core.law import Estimate, Law
from qual_learner.core.model import Model
from qual_learner.core.rule_model import Doubt, Rule, RuleModel

Measure = Literal["effect", "landmark", "gain", "time constant", "dead time", "other", "range"]

NEAR = 0.03  # of a variable's span, for a landmark
CLOSE = 0.1  # of the true value, for a gain or a time constant
# A range from a log without noise may have no width, and the generator's ticks are not exact.
_ROUNDING = 1e-3
_A_ROW = 1.001
_NOTICEABLE = 0.05  # of its sensor's span: every true effect is larger
_EXCUSES = ("periodic", "one_ramp", "seen_once")
_LIMITS = ("slew_limit", "fall_limit", "speed_limit")
_IN_MODEL = ("edge", "neutral", *STOPS)  # these must also stand among a model's landmarks


@dataclass(frozen=True)
class Check:
    measure: Measure
    what: str
    passed: bool


@dataclass(frozen=True)
class Verdict:
    """The false claims, and a check for each thing that should have been found."""

    false: tuple[str, ...]
    checks: tuple[Check, ...]
    context: str

    @property
    def missed(self) -> tuple[str, ...]:
        """What was not found, or not closely enough. One range in twenty is meant to miss."""
        failed = (check for check in self.checks if not check.passed)
        return tuple(f"{c.measure}: {c.what}" for c in failed if c.measure != "range")

    def __str__(self) -> str:
        lines = [f"FALSE {claim}" for claim in self.false] + [f"MISSED {m}" for m in self.missed]
        lines += [f"range {c.what}" for c in self.checks if c.measure == "range" and not c.passed]
        return "\n".join([self.context, *(f"  {line}" for line in lines)])


def judge(log: Log, model: Model, near: float = NEAR) -> Verdict:
    """Judge a model's laws, and also its rules and landmarks."""
    return _Judge(log, model.rules, near, qualitative=True).verdict()


def judge_laws(log: Log, laws: Sequence[Law], **more: tuple) -> Verdict:
    """Judge laws alone. `more` may give their `doubts`, `former_laws` and `exclusions`."""
    model = replace(RuleModel(laws=tuple(laws)), **more)  # type: ignore[arg-type]
    return _Judge(log, model, NEAR, qualitative=False).verdict()


class _Judge:
    def __init__(self, log: Log, model: RuleModel, near: float, qualitative: bool) -> None:
        self.log, self.truth, self.model = log, log.truth, model
        self.near, self.qualitative = near, qualitative
        self.row = _A_ROW * log.step_time
        # A doubt stands in for what was not found, but excuses no false claim.
        self.excused = self.truth.undecidable and any(d.kind in _EXCUSES for d in model.doubts)
        self.reader = Reader(model.laws, log.frame)
        self.claims = list(self.reader.claims())
        self.slopes = [slope for slope in self.truth.slopes if slope.required]
        self.pairs = list(dict.fromkeys((slope.motor, slope.sensor) for slope in self.slopes))

    def verdict(self) -> Verdict:
        false = [*self._false_effects(), *self._false_landmarks(), *self._false_parts()]
        false += [*self._false_exclusions(), *filter(None, map(self._false_rule, self.model.rules))]
        checks = [*self._effects(), *self._landmarks(), *self._figures()]
        checks += [check for slope in self.slopes for check in self._gain(slope)]
        laws = (*self.model.former_laws, *self.model.laws)
        found = [*map(describe_law, laws), *map(_describe_doubt, self.model.doubts)]
        lines = [f"truth: {self.truth.describe()}", *(found or ["no law"])]
        context = f"{self.log}\n" + indent("\n".join(lines), "    ")
        return Verdict(tuple(dict.fromkeys(false)), () if self.excused else tuple(checks), context)

    def _false_effects(self) -> Iterator[str]:
        for sensor in self.log.sensors:
            for cause in sorted(self.reader.influences(sensor)):
                if not self._connected(cause, sensor):
                    yield f"effect: {cause} moves {sensor}"
        for slope in self.slopes:
            if self._found_gain(slope) * slope.gain < 0:
                yield f"sign: of {slope.motor} on {slope.sensor}"
        for motor, sensor in self.pairs:
            if (delay := self.reader.delay(motor, sensor)) and self._is_late(delay):
                yield f"delay: {motor} to {sensor}, {describe_estimate(delay)}"
            if self.truth.twins and (term := self.reader.term(motor, sensor)) and not term.together:
                yield f"effect: {term.source} alone moves {sensor}"

    def _false_landmarks(self) -> Iterator[str]:
        former = Reader(self.model.former_laws, self.log.frame).claims()
        for claim in (*self.claims, *former, *self._model_claims()):
            if not any(self._fits(claim, mark, by_range=True) for mark in self.truth.marks):
                yield f"{'stop' if claim.kind in STOPS else 'landmark'}: {claim}"

    def _false_parts(self) -> Iterator[str]:
        if self.model.former_laws and not self.truth.changes:
            yield "change: the machine is the same throughout"
        for sensor, law in self.reader.laws.items():
            if self.truth.figure(sensor, "slew_limit") is None:
                limits = filter(None, map(law.get, _LIMITS))
                yield from (f"limit: {sensor} {describe_estimate(limit)}" for limit in limits)
            is_wide = 2 * law.value("slack") > self.near * self.log.span(sensor)
            if is_wide and self.truth.figure(sensor, "slack") is None:
                yield f"slack: {sensor} {law.value('slack'):.4g}"

    def _false_exclusions(self) -> Iterator[str]:
        for exclusion in self.model.exclusions:
            motor, sensor = exclusion.variables
            if exclusion.kind == "effect":
                least = _NOTICEABLE * self.log.span(sensor)
            else:
                name = self.truth.alias(motor)
                edges = [m.value for m in self.truth.marks if m.variable == name and _is_edge(m)]
                edges += [self.log.frame[name].min()] * (len(edges) == 1)  # it goes one way
                width = max(edges, default=0) - min(edges, default=0)
                least = width - self.near * self.log.span(motor)
            if self.truth.signs(motor, sensor) and exclusion.bound < least:
                yield f"ruled out: {exclusion.kind} of {motor} on {sensor}, {exclusion.bound:.4g}"

    def _false_rule(self, rule: Rule) -> str:
        cause, effect = rule.cause.variable, rule.effect.variable
        if effect not in self.log.sensors or cause == effect:
            return ""
        if not self._connected(cause, effect):
            return f"rule: {cause} moves {effect}"
        way = rule.cause.side * (rule.effect.direction or 0)
        if cause in self.log.motors and way and (way > 0) not in self.truth.signs(cause, effect):
            return f"rule: sign of {cause} on {effect}"
        if way and (self.truth.alias(cause), effect) in self.pairs:
            # A rule's delay has no range of its own, so it is given its law's.
            stated = self.reader.delay(cause, effect) or Estimate("", 0, 0, 0)
            low, high = (rule.delay + end - stated.value for end in (stated.low, stated.high))
            if self._is_late(Estimate("delay", rule.delay, low, high)):
                return f"rule: delay of {cause} to {effect}, {rule.delay:.4g}"
        return ""

    def _effects(self) -> Iterator[Check]:
        ruled = {(self.truth.alias(r.cause.variable), r.effect.variable) for r in self.model.rules}
        for motor, sensor in self.pairs:
            name, delay = f"{motor} to {sensor}", self.reader.delay(motor, sensor)
            in_law = motor in map(self.truth.alias, self.reader.influences(sensor))
            in_rule = not self.qualitative or (motor, sensor) in ruled
            yield Check("effect", f"{name}, as a {'rule' if in_law else 'law'}", in_law and in_rule)
            if not math.isnan(true := self.truth.delay):
                is_timely = delay is not None and abs(delay.value - true) <= self.row
                yield Check("dead time", name, is_timely)
                yield from self._range(name, delay, true, self.log.step_time)
        if self.truth.changes:
            yield Check("effect", "the change part-way", bool(self.model.former_laws))

    def _landmarks(self) -> Iterator[Check]:
        zeros = [Claim(name, "neutral", Estimate("given", 0, 0, 0)) for name in self.log.motors]
        landmarks = [*self._model_claims(), *zeros]
        for mark in (mark for mark in self.truth.marks if mark.required):
            name = f"{mark.variable} {mark.kind} {mark.value:.6g}"
            in_law = any(self._fits(claim, mark) for claim in self.claims)
            in_model = any(self._fits(claim, mark) for claim in landmarks)
            in_model |= not self.qualitative or mark.kind not in _IN_MODEL
            yield Check("landmark", name + ", in the model" * in_law, in_law and in_model)
        for claim in self.claims:
            marks = [m for m in self.truth.marks if self._is_like(claim, m)]
            if marks and not any(mark.spread for mark in marks):
                true = min((m.value for m in marks), key=lambda v: abs(v - claim.estimate.value))
                span = self.log.span(claim.variable)
                yield from self._range(claim.variable, claim.estimate, true, span)

    def _gain(self, slope: Slope) -> Iterator[Check]:
        found, true = self._found_gain(slope), slope.gain
        order, lag = (
            self.reader.order(slope.sensor),
            self.truth.figure(slope.sensor, "time_constant"),
        )
        if order == slope.order + 1 and lag:  # a slow lag, taken for an integrator
            found *= lag
        elif order != slope.order:
            found = math.nan
        name = f"{slope.motor} to {slope.sensor}"
        yield Check(
            "gain", f"{name} is {true:.5g}, not {found:.5g}", abs(found / true - 1) <= CLOSE
        )
        term = self.reader.term(slope.motor, slope.sensor)
        if term and not term.factor and order == slope.order and (gain := term.get(slope.stated)):
            if self.reader.laws[slope.sensor].unsigned:
                true = math.copysign(true, gain.value)
            yield from self._range(name, gain, true, abs(true))

    def _figures(self) -> Iterator[Check]:
        for figure in (figure for figure in self.truth.figures if not math.isnan(figure.value)):
            law, true = self.reader.root(figure.sensor), figure.value
            is_lag = figure.name == "time_constant"
            is_brief = is_lag and true < self.log.step_time  # it can only be placed within a row
            found = law.value(figure.name) if law else math.nan
            yield Check(
                "time constant" if is_lag else "other",
                f"{figure.sensor} {figure.name} is {true:.5g}, not {found:.5g}",
                abs(found - true) <= (self.row if is_brief else CLOSE * true),
            )
            if law and law.sensor == figure.sensor and not is_brief:
                yield from self._range(figure.sensor, law.get(figure.name), true, true)

    def _range(self, of: str, stated: Estimate | None, true: float, size: float) -> Iterator[Check]:
        if stated:
            margin = size * (1e-9 if self.log.noisy else _ROUNDING)
            holds = stated.low - margin <= true <= stated.high + margin
            yield Check("range", f"{of} {describe_estimate(stated)} misses {true:.6g}", holds)

    def _found_gain(self, slope: Slope) -> float:
        return self.reader.gain(slope.motor, slope.sensor, slope.start, slope.end)

    def _is_late(self, delay: Estimate) -> bool:
        true = self.truth.delay
        return true < delay.low - self.row or true > delay.high + self.row

    def _connected(self, cause: str, sensor: str) -> bool:
        """A motor must move the sensor. Another sensor must share a motor with it."""
        if cause in self.log.motors:
            return bool(self.truth.signs(cause, sensor))
        return any(
            self.truth.signs(m, cause) and self.truth.signs(m, sensor) for m in self.log.motors
        )

    def _model_claims(self) -> list[Claim]:
        return [
            Claim(mark.variable, mark.kind, Estimate(mark.kind, mark.value, mark.low, mark.high))
            for mark in self.model.landmarks
            if mark.is_learned
        ]

    def _is_like(self, claim: Claim, mark: Mark) -> bool:
        if self.truth.alias(claim.variable) != mark.variable:
            return False
        if claim.kind in STOPS:
            return claim.kind == mark.kind
        vague = mark.kind == "any" or claim.kind in ("threshold", "contact")
        return vague or claim.kind == mark.kind or (claim.kind, mark.kind) == ("bend", "limit")

    def _fits(self, claim: Claim, mark: Mark, by_range: bool = False) -> bool:
        """A claim finds a mark by its value, and is false only if its whole range is far off."""
        estimate, reach = claim.estimate, mark.spread + self.near * self.log.span(mark.variable)
        low, high = (estimate.low, estimate.high) if by_range else (estimate.value,) * 2
        is_named = by_range or mark.kind not in STOPS or claim.kind == mark.kind
        return self._is_like(claim, mark) and is_named and low - reach <= mark.value <= high + reach


def _is_edge(mark: Mark) -> bool:
    return mark.kind == "edge" and mark.required


def _describe_doubt(doubt: Doubt) -> str:
    return f"doubt: {doubt.kind} {' '.join(doubt.variables)}"
