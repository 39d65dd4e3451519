"""What a model says, as sections of sentences with the strongest first."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress

from qual_learner.core.model import Model
from qual_learner.core.rule_model import Doubt, DoubtKind, Rule, RuleModel
from qual_learner.core.tree_model import Tree, TreeNode
from qual_learner.core.wording import Wording, abridged, counted, listing
from qual_learner.report.law_findings import (
    departures,
    exclusions,
    inputs,
    is_said_by_law,
    law_findings,
    open_pairs,
)
from qual_learner.report.notation import (
    landmark_range,
    leaves,
    region,
    share_of,
    stratum_of,
    words_for,
)
from qual_learner.report.sections import Finding, Section, fit

SCREEN_ROWS, SCREEN_COLUMNS = 32, 100
_MOST_NAMES = 3
_FEW_TRIALS = 30
_LOOSE_SHARE_OF_SPAN = 0.05
_IMPURE = 0.8
_LIMITS = {"lower_stop": "drive_min", "upper_stop": "drive_max"}
# Doubts are joined if they share this many leading names, or all (None); by default, the motor.
_SHARED_NAMES = {"constant": 0, "no_effect": 0, "unexplained": 0, "inseparable": None}


def headline(model: Model) -> str:
    steps = max(model.rules.steps, model.tree.steps)
    landmarks = sum(landmark.is_learned for landmark in model.rules.landmarks)
    leaf_count = len(leaves(model.tree.tree))
    parts = (
        model.rules.laws and counted(len(model.rules.laws), "law"),
        landmarks and counted(landmarks, "landmark"),
        model.rules.rules and counted(len(model.rules.rules), "rule"),
        leaf_count > 1 and f"a tree of {leaf_count} leaves",
    )
    if learned := listing(part for part in parts if isinstance(part, str)):
        return f"Learned from {counted(steps, 'step')}: {learned}."
    return (
        f"Nothing was learned from {counted(steps, 'step')}." if steps else "Nothing learned yet."
    )


def findings(model: Model) -> list[Section]:
    """What was found, ruled out and left open. Nothing that a law says is said again.

    A robot with a few fixed actions is better told by its tree than by its rules.
    """
    words = words_for(model)
    rules = Section(f"What {'else ' * bool(model.rules.laws)}moves what", tuple(_rules(model)))
    edges = limits(words)
    tree = Section("What the tree predicts", tuple(_leaves(words, model)))
    doubts = Section("What the data can't settle", tuple(_doubts(model, _MOST_NAMES)))
    found = (tree, rules, edges) if model.schema.actions else (rules, edges, tree)
    order = (*laws(words), *found, ruled_out(words, _MOST_NAMES), doubts)
    return [section for section in order if section.findings]


def sentences(model: Model) -> list[str]:
    return [str(finding) for section in findings(model) for finding in section.findings]


def main_findings(model: Model) -> tuple[list[Section], int]:
    """The findings that fit one screen with the headline, and how many others there are."""
    everything = findings(model)
    kept = fit(everything, SCREEN_ROWS - 3, SCREEN_COLUMNS)
    total, shown = (sum(len(part.findings) for part in parts) for parts in (everything, kept))
    return kept, total - shown


def laws(words: Wording) -> tuple[Section, Section]:
    return (
        Section("Laws of motion", tuple(law_findings(words))),
        Section("Changes, and stretches that no law explains", tuple(departures(words))),
    )


def ruled_out(words: Wording, most_names: int | None = None) -> Section:
    return Section("Ruled out", tuple(exclusions(words, most_names)))


def limits(words: Wording) -> Section:
    found = (*_dead_bands(words), *_delays(words), *_stops(words))
    return Section("Dead bands, delays and end stops", found)


def open_questions(model: Model) -> list[Section]:
    """What is still uncertain, and what was never tried."""
    words = words_for(model)
    sections = (
        Section("What the data can't settle", tuple(_doubts(model, None))),
        Section("Thin evidence", tuple(_thin_evidence(words, model))),
        Section("Never tried", tuple(_untried(words, model))),
    )
    return [section for section in sections if section.findings]


def _lawful(model: RuleModel) -> set[str]:
    """The sensors that have laws, and the variables that those use."""
    sensors = {law.sensor for law in model.laws}
    return sensors.union(*(inputs(model, sensor) for sensor in sensors))


def _other_rules(model: RuleModel) -> list[Rule]:
    return [rule for rule in model.rules if not is_said_by_law(model, rule)]


def _motor_rules(words: Wording) -> list[Rule]:
    """The rules by which a motor that is in no law sets something moving, the surest first."""
    motors = set(words.schema.motor_names) - _lawful(words.rules)
    moving = (rule for rule in words.rules.rules if rule.effect.direction)
    return sorted((rule for rule in moving if rule.cause.variable in motors), key=_weakness)


def _weakness(rule: Rule) -> tuple[float, float]:
    return -rule.interval[0], -rule.reliability


def _rules(model: Model) -> Iterator[Finding]:
    """Motors' rules, then the rest. Turns spread a short list over many causes and effects."""
    words = words_for(model)
    motors = words.schema.motor_names
    causes: Counter[str] = Counter()
    effects: Counter[tuple[str, int | None]] = Counter()

    def order(rule: Rule) -> tuple[bool, bool, tuple[float, float]]:
        return rule.effect.direction == 0, rule.cause.variable not in motors, _weakness(rule)

    for rule in sorted(_other_rules(model.rules), key=order):
        stops, indirect, _ = order(rule)
        effect = rule.effect.variable, rule.effect.direction
        turn = 0.25 * causes[rule.cause.variable] + 4 * effects[effect] + indirect + 6 * stops
        is_mirror = effects[effect[0], -(effect[1] or 0)] > 0
        is_sideways = stratum_of(model, rule.cause.variable) == stratum_of(model, effect[0])
        yield Finding(
            words.rule(rule),
            words.support(rule),
            turn + 3 * is_sideways + 2 * (indirect and is_mirror),
        )
        causes[rule.cause.variable] += 1
        effects[effect] += 1


def _dead_bands(words: Wording) -> Iterator[Finding]:
    """For each motor, the commands that are too weak to move what stronger ones do."""
    landmarks = words.rules.landmark_by_id
    edges: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for rule in _motor_rules(words):
        for side, edge in (("below", rule.cause.below), ("above", rule.cause.above)):
            if edge and not (rule.cause.below and rule.cause.above):
                edges[rule.cause.variable, rule.effect.variable][side].append(landmarks[edge].value)
    moved: dict[tuple[str, float, float], list[str]] = defaultdict(list)
    for (motor, sensor), sides in edges.items():
        if len(sides) == 2 and (low := max(sides["below"])) < (high := min(sides["above"])):
            moved[motor, low, high].append(sensor)
    assumed = {(mark.variable, mark.value) for mark in landmarks.values() if not mark.is_learned}
    told: Counter[str] = Counter()
    for (motor, low, high), sensors in sorted(moved.items(), key=lambda item: item[0][0]):
        band = " to ".join(words.ends(motor, low, high))
        claim = f"{motor} has a dead band from {band}, for {listing(abridged(sensors, 1))}"
        if (motor, 0) in assumed and 0 in (low, high):
            claim += f"; no edge was found {'above' if low else 'below'} 0"
        yield Finding(claim, turn=4 * told[motor])
        told[motor] += 1


def _delays(words: Wording) -> Iterator[Finding]:
    """Each motor's delays, over all that it moves."""
    delays: dict[str, list[float]] = defaultdict(list)
    for rule in _motor_rules(words):
        delays[rule.cause.variable].append(rule.delay)
    motors: dict[str, list[str]] = defaultdict(list)
    for motor, own in sorted(delays.items()):
        least, most = words.duration(min(own)), words.duration(max(own))
        timing = f"after {most}" if least == most else f"after {least.split()[0]} to {most}"
        motors[timing if max(own) else "at once"].append(motor)
    for place, (timing, names) in enumerate(motors.items()):
        verb = "acts" if len(names) == 1 else "act"
        yield Finding(f"{listing(abridged(names, _MOST_NAMES))} {verb} {timing}", turn=place / 2)


def _stops(words: Wording) -> Iterator[Finding]:
    told = 0
    for name in words.schema.names:
        places: dict[str, list[str]] = defaultdict(list)
        law = words.rules.law_of(name)
        for landmark in words.rules.landmarks_of(name):
            if not (law and (law.get(landmark.kind) or law.get(_LIMITS.get(landmark.kind, "")))):
                places[landmark.kind].append(words.quantity(name, landmark.value))
        if ends := places["lower_stop"] + places["upper_stop"]:
            side = "a lower" if places["lower_stop"] else "an upper"
            stops = "end stops" if len(ends) > 1 else f"{side} end stop"
            yield Finding(f"{name} has {stops} at {listing(ends)}", turn=told / 4)
            told += 1
        if places["contact"]:
            yield Finding(f"{name} meets something at {listing(places['contact'])}", turn=3)


def _leaves(words: Wording, model: Model) -> Iterator[Finding]:
    tree, lawful = model.tree.tree, {law.sensor for law in model.rules.laws}
    claims = [
        (leaf, extents)
        for leaf, extents in leaves(tree)
        if extents and (model.schema.actions or _moved(tree, leaf) - lawful) and _moved(tree, leaf)
        if leaf.count and leaf.purity > 0.5
    ]
    leads = bool(model.schema.actions or not (model.rules.rules or lawful))
    # Of a speed, the tree tells only how it changed in this recording; the rules say more.
    of_speeds = not model.rules.speed_sensors.isdisjoint(tree.sensors)
    if not model.schema.actions:
        claims.sort(key=lambda claim: -claim[0].purity * claim[0].count)
    for place, (leaf, extents) in enumerate(claims):
        moves = words.behaviour(tree.sensors, leaf.behaviour.directions, 2)
        claim = f"{moves} when {region(words, extents)}"
        is_clear = len(claim) < SCREEN_COLUMNS and leaf.purity >= _IMPURE and not of_speeds
        aside = 4 + place / 2 if is_clear else math.inf
        support = share_of(leaf, counted(leaf.count, "step"))
        yield Finding(claim, support, place / 16 if leads else aside)


def _moved(tree: Tree, leaf: TreeNode) -> set[str]:
    return set(compress(tree.sensors, (sign in "+-" for sign in leaf.behaviour.directions)))


def _doubts(model: Model, most_names: int | None) -> Iterator[Finding]:
    """Like doubts are joined, each with its experiment. Those that a law or the tree settles go."""
    words, settled = words_for(model), _explained_by(model.tree.tree) | _lawful(model.rules)
    alike: dict[tuple[DoubtKind, tuple[str, ...]], list[str]] = defaultdict(list)
    for doubt in model.rules.doubts:
        if doubt.kind in ("no_effect", "unexplained") and settled.issuperset(doubt.variables):
            continue
        shared = _SHARED_NAMES.get(doubt.kind, 1)
        names = alike[doubt.kind, doubt.variables[:shared]]
        names += doubt.variables[shared:] if shared is not None else ()
    told: Counter[str] = Counter()
    for (kind, subjects), names in alike.items():
        doubt = Doubt(kind, abridged(subjects, most_names) + abridged(names, most_names))
        yield Finding(words.doubt(doubt), f"to tell, {words.experiment(doubt)}", told[kind] - 1)
        told[kind] += 1
    yield from open_pairs(words)


def _explained_by(tree: Tree) -> set[str]:
    """The motors that a tree tests, and the sensors whose direction then differs among leaves."""
    attributes = (node.attribute for node in tree.nodes if node.attribute)
    tested = {name for each in attributes for name in (each.numerator, each.denominator)}
    if not (motors := tested.intersection(tree.motors)):
        return set()
    claims = zip(*(leaf.behaviour.directions for leaf, _ in leaves(tree)), strict=True)
    varied = (len(set(signs) - {"?"}) > 1 for signs in claims)
    return motors.union(compress(tree.sensors, varied))


def _thin_evidence(words: Wording, model: Model) -> Iterator[Finding]:
    for landmark in model.rules.landmarks:
        width = model.rules.sensing_of(landmark.variable).width
        if width and landmark.high - landmark.low > _LOOSE_SHARE_OF_SPAN * width:
            yield Finding(
                words.landmark(landmark), f"anywhere in {landmark_range(words, landmark)}"
            )
    for rule in _other_rules(model.rules):
        if rule.count < _FEW_TRIALS:
            yield Finding(words.rule(rule), f"only {words.trials(rule.count)}")
    for leaf, extents in leaves(model.tree.tree):
        is_thin = leaf.count < _FEW_TRIALS or leaf.purity < _IMPURE
        if extents and is_thin and leaf.behaviour.directions.strip("?"):
            support = share_of(leaf, counted(leaf.count, "step"))
            yield Finding(f"the tree's leaf for {region(words, extents)}", support)


def _untried(words: Wording, model: Model) -> Iterator[Finding]:
    spans = {sensing.variable: sensing.span for sensing in model.rules.sensing}
    for motor in model.schema.motors:
        if motor.bounds and motor.name in spans:
            slack = _LOOSE_SHARE_OF_SPAN * (motor.bounds[1] - motor.bounds[0])
            for side, seen, bound in zip(
                ("below", "above"), spans[motor.name], motor.bounds, strict=True
            ):
                if abs(seen - bound) > slack:
                    yield Finding(f"{motor.name} {side} {words.quantity(motor.name, seen)}")
    for rule in _motor_rules(words):
        columns = zip(*(row.conditions for row in rule.table), strict=True)
        values = [dict.fromkeys(column) for column in columns]
        seen_together = {row.conditions for row in rule.table}
        if len(values) == 2:
            pairs = ((first, second) for first in values[0] for second in values[1])
            if unseen := [pair for pair in pairs if pair not in seen_together]:
                case = " and ".join(map(words.condition, unseen[0]))
                others = f" (nor in {counted(len(unseen) - 1, 'other case')})" * (len(unseen) > 1)
                yield Finding(
                    f"whether {words.event(rule.effect)} when {words.condition(rule.cause)}, "
                    f"if {case}{others}"
                )
