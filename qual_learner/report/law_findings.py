"""What the laws found, what they rule out, and where they changed or failed."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from qual_learner.core.law import Exclusion, Law, Parameters, Stretch
from qual_learner.core.model import Piece
from qual_learner.core.rule_model import Rule, RuleModel
from qual_learner.core.wording import Wording, abridged, counted, listing
from qual_learner.report.law_numbers import REFERENCES, Numbers, significant, with_unit
from qual_learner.report.law_wording import law_sentence
from qual_learner.report.sections import Finding

_POOR_FIT = 0.5  # of the error of assuming no motion
_MOST_STRETCHES = 3
_MOST_MOTORS_APART = 2  # a brief list joins what is ruled out of more motors than this
_MOST_PAIRS = 3
_AFTER_DOUBTS = 0.25  # a turn
_PAIRS: dict[tuple[str, ...], str] = {
    ("band_low", "band_high"): "dead band",
    ("drive_min", "drive_max"): "limits",
    ("lower_stop", "upper_stop"): "stops",
}


def law_findings(words: Wording) -> Iterator[Finding]:
    """The laws of the motors, then those that follow from them, then the poor fits.

    Where room is short, those that explain most of their sensor's motion are kept.
    """
    laws = words.rules.laws
    by_merit = sorted(laws, key=lambda law: law.error / law.motion if law.motion else 0.0)
    for law in sorted(laws, key=lambda law: (_is_poor(law), law.is_derived)):
        turn = 1.0 if _is_poor(law) else 0.5 if law.is_derived else -2 + by_merit.index(law) / 6
        yield Finding(claim(words, law), held_out(words, law), turn)


def _is_poor(law: Law) -> bool:
    return law.error > _POOR_FIT * law.motion > 0


def claim(words: Wording, law: Law) -> str:
    """A law's sentence, with when it holds and whether it is in doubt."""
    hedge = max((words.hedge(name, law.sensor) for name in words.schema.motor_names), default="")
    since = ""
    if law.valid and law.valid.first:
        since = f"from {_moment(words, law.valid.first, law.valid.start)} on, "
    return since + hedge + law_sentence(words, law)


def held_out(words: Wording, law: Law) -> str:
    """ "held-out error 0.012 over 2 s, against 1.9 for assuming no change"."""
    if not law.motion:
        return ""
    error, motion = (distance(words, law.sensor, size) for size in (law.error, law.motion))
    verdict = "a poor fit; " * _is_poor(law)
    horizon = words.duration(law.horizon)
    return (
        f"{verdict}held-out error {error} over {horizon}, against {motion} for assuming no change"
    )


def distance(words: Wording, variable: str, size: float) -> str:
    return with_unit(significant(size * words.scale(variable)), words.unit(variable))


def inputs(model: RuleModel, sensor: str) -> set[str]:
    """Every variable that a sensor's law uses, directly or through another law."""
    terms = law.terms if (law := model.law_of(sensor)) else ()
    direct = {name for term in terms for name in (term.source, term.factor, *term.together) if name}
    return direct.union(*(inputs(model, name) for name in direct - {sensor}))


def is_said_by_law(model: RuleModel, rule: Rule) -> bool:
    """Whether a rule names only variables that one law ties together, and no contact."""
    marks = (rule.cause.at, rule.effect.at)
    if any(mark and model.landmark_by_id[mark].kind == "contact" for mark in marks):
        return False
    named = {rule.cause.variable, rule.effect.variable, *rule.context}
    return any(named <= inputs(model, name) | {name} for name in named if model.law_of(name))


def departures(words: Wording) -> Iterator[Finding]:
    """Where a machine changed part-way, and the stretches that a law does not explain."""
    history = (*words.rules.former_laws, *words.rules.laws)
    for place, former in enumerate(words.rules.former_laws):
        later = next((law for law in history[place + 1 :] if law.sensor == former.sensor), None)
        when = "part-way"
        if later and later.valid and later.valid.first:
            when = f"at {_moment(words, later.valid.first, later.valid.start)}"
        elif former.valid:
            when = f"at {_moment(words, former.valid.last, former.valid.end)}"
        changes = listing(_changes(words, former, later)) if later else ""
        how = changes or f"until then, {law_sentence(words, former)}"
        yield Finding(f"{former.sensor} changed {when}", how, -3 + place / 2)
    failures: dict[str, list[str]] = defaultdict(list)
    for law in words.rules.laws:
        if law.unexplained:
            failures[_stretches(words, law.unexplained)].append(law.sensor)
    for place, (when, sensors) in enumerate(failures.items()):
        subject = f"{sensors[0]} breaks its law"
        if sensors[1:]:
            subject = f"{listing(abridged(sensors, _MOST_STRETCHES))} break their laws"
        hint = "" if place else "look there for a contact, a fault or a drive switched off"
        yield Finding(f"{subject} {when}", hint, -0.5 + place / 2)


def exclusions(words: Wording, most_names: int | None) -> Iterator[Finding]:
    """What is ruled out, for each motor. A brief list joins the motors that move something."""
    driving = {name for law in words.rules.laws for name in inputs(words.rules, law.sensor)}
    for kind, say in (("effect", _no_effect), ("dead_band", _no_band)):
        groups: dict[str, list[Exclusion]] = defaultdict(list)
        for exclusion in words.rules.exclusions:
            if exclusion.kind == kind:
                groups[exclusion.variables[0]].append(exclusion)
        busy = [motor for motor in groups if motor in driving]
        if most_names and len(busy) > _MOST_MOTORS_APART:
            joined = list(chain.from_iterable(map(groups.pop, busy)))
            yield Finding(say(words, joined, most_names), turn=_AFTER_DOUBTS)
        for motor, group in groups.items():
            yield Finding(say(words, group, most_names), turn=_AFTER_DOUBTS * (motor in busy))


def open_pairs(words: Wording) -> Iterator[Finding]:
    """The motors of one law that are neither in another sensor's law nor ruled out of it."""
    rules = words.rules
    used = {law.sensor: inputs(rules, law.sensor) for law in rules.laws if not law.is_derived}
    told = {each.variables for each in rules.exclusions if each.kind == "effect"}
    told |= {(rule.cause.variable, rule.effect.variable) for rule in rules.rules}
    told |= {(each.variables[0], name) for each in rules.doubts for name in each.variables[1:]}
    pairs = [
        (motor, sensor)
        for motor in words.schema.motor_names
        if any(motor in names for names in used.values())
        for sensor, names in used.items()
        if motor not in names and (motor, sensor) not in told
    ]
    if pairs:
        cases = [f"{motor} moves {sensor}" for motor, sensor in pairs[:_MOST_PAIRS]]
        others = len(pairs) - len(cases)
        rest = f", nor {counted(others, 'more such pair')}" * bool(others)
        motors = listing(abridged(list(dict(pairs)), _MOST_PAIRS))
        claim = f"can't tell whether {listing(cases, 'or')}{rest}"
        yield Finding(claim, f"more changes of {motors} would settle it", _AFTER_DOUBTS)


def _names(group: list[Exclusion], place: int, most: int | None) -> tuple[str, ...]:
    return abridged(list(dict.fromkeys(each.variables[place] for each in group)), most)


def _no_effect(words: Wording, group: list[Exclusion], most: int | None) -> str:
    motors, sensors = _names(group, 0, most), _names(group, 1, most)
    bound = f"{_worst_share(words, group)} of each sensor's range"
    if motors[1:]:
        share = _worst_share(words, group)
        return f"{len(group)} other effects of a motor are each under {share} of the sensor's range"
    if not group[1:]:
        bound = distance(words, sensors[0], group[0].bound)
    return f"{motors[0]} does not move {listing(sensors, 'or')} by more than {bound}"


def _no_band(words: Wording, group: list[Exclusion], most: int | None) -> str:
    motors, sensors = _names(group, 0, most), _names(group, 1, most)
    if motors[1:]:
        bound = _worst_share(words, group)
        return f"{listing(motors)} have no dead band wider than {bound} of their ranges"
    bound = distance(words, motors[0], max(each.bound for each in group))
    return f"{motors[0]} has no dead band wider than {bound}, for {listing(sensors, 'or')}"


def _worst_share(words: Wording, group: list[Exclusion]) -> str:
    """The loosest bound, as a percentage of the range of the variable that it bounds."""
    shares = (
        each.bound / (words.rules.sensing_of(each.variables[each.kind == "effect"]).width or 1)
        for each in group
    )
    return f"{significant(100 * max(shares))}%"


def _changes(words: Wording, before: Law, after: Law) -> Iterator[str]:
    """Each estimate whose ranges differ, if the two laws are alike enough to be compared."""
    shapes = [
        (law.form, [(term.source, term.factor, term.get("centre")) for term in law.terms])
        for law in (before, after)
    ]
    if shapes[0] != shapes[1]:
        return
    for old, new in zip(before.terms, after.terms, strict=True):
        whose = f" for {new.source}" if after.terms[1:] else ""
        yield from _differences(Numbers(words, after, new), old, new, whose)
    yield from _differences(Numbers(words, after), before, after, "")


def _differences(numbers: Numbers, old: Parameters, new: Parameters, whose: str) -> Iterator[str]:
    def written(parameters: Parameters, names: tuple[str, ...]) -> str:
        found = [each for each in map(parameters.get, names) if each]
        writer = replace(numbers, law=parameters) if isinstance(parameters, Law) else numbers
        if len(found) > 1:
            text = writer.pair(found[0], found[1], "to")
            return text if text.startswith("±") else f"[{text}]"
        return writer.quantity(found[0]) if found else "none"

    def differs(name: str) -> bool:
        first, second = old.get(name), new.get(name)
        if first and second:
            return max(first.low, second.low) > min(first.high, second.high)
        return first != second

    names = dict.fromkeys(each.name for each in (*old.estimates, *new.estimates))
    labels = {
        next((pair for pair in _PAIRS if name in pair), (name,)): numbers.label(name)
        for name in names
        if name not in REFERENCES and differs(name)
    }
    for group, label in labels.items():
        if (was := written(old, group)) != (now := written(new, group)):
            yield f"its {_PAIRS.get(group, label)}{whose} went from {was} to {now}"


def _stretches(words: Wording, stretches: tuple[Stretch, ...]) -> str:
    longest = sorted(stretches, key=lambda each: each.first - each.last)[:_MOST_STRETCHES]
    spans = [
        f"from {_moment(words, each.first, each.start, each.end)}"
        for each in sorted(longest, key=lambda each: each.first)
    ]
    others = len(stretches) - len(spans)
    return listing(
        spans + [f"in {counted(others, 'shorter stretch', 'shorter stretches')}"] * bool(others)
    )


def _moment(words: Wording, row: int, *times: float) -> str:
    """ "12.0 s", "12.0 to 14.5 s into left.csv" or "row 143 to 165", by a row of the trace."""
    place = bisect_right(words.pieces, row, key=lambda piece: piece.row)
    piece = words.pieces[place - 1] if place else Piece("", 0, 0.0)
    decimals = int(words.rules.step_time < 1) + int(words.rules.step_time < 0.01)
    numbers = " to ".join(f"{time - piece.time:.{decimals}f}" for time in times)
    if piece.name and not float(numbers.split()[-1]):
        return f"the start of {piece.name}"
    if words.time_unit == "rows":
        return f"row {numbers}" + f" of {piece.name}" * bool(piece.name)
    return words.timespan(numbers) + f" into {piece.name}" * bool(piece.name)
