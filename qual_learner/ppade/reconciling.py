"""One model from both learners, in which the tree never contradicts a law.

A leaf holds on the rows that were seen, but speaks of its whole region. Where a law says otherwise
in that region, the leaf is withdrawn. But a robot with a few actions has measured what each does,
place by place, and a law that those measurements refute is dropped instead.
"""

from dataclasses import replace

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.law import Law
from qual_learner.core.model import Model
from qual_learner.core.rule_model import Doubt, RuleModel
from qual_learner.core.tree_model import Attribute, Extent
from qual_learner.ppade.law_directions import NEAR, expectation
from qual_learner.ppade.lookup import attribute_values, claims, nodes_at
from qual_learner.ppade.withdrawing import withdrawn

_POINTS = 400  # at which each node's region is compared with the laws
_MARGIN = 0.25  # of a region's width: the most that is left out at an edge
_LEAST_REFUTING, _REFUTING_SHARE = 3, 0.02  # of the places that were measured


def reconciled(model: Model) -> Model:
    """Withdraw each claim of the tree that a law contradicts, or that the data can't settle."""
    tree = model.tree.tree
    if not tree.nodes or not (model.rules.laws or model.rules.doubts):
        return model
    with np.errstate(all="ignore"):
        conflicts = _conflicts(model)
        refuted = {
            law.sensor
            for law in model.rules.laws
            if law.sensor in conflicts and _is_refuted(model, law)
        }
    rules = _without_laws(model.rules, refuted)
    is_void = np.zeros((len(tree.nodes), len(tree.sensors)), dtype=bool)
    for column, name in zip(is_void.T, tree.sensors, strict=True):
        if name in conflicts and rules.law_of(name):
            column |= conflicts[name]
        column |= not model.schema.actions and any(name == pair[1] for pair in rules.unsettled)
    return replace(model, rules=rules, tree=withdrawn(model.tree, is_void))


def _conflicts(model: Model) -> dict[str, Bools]:
    """For each sensor whose law the tree contradicts, the nodes that do."""
    tree = model.tree.tree
    laws = [law for law in model.rules.laws if law.sensor in tree.sensors]
    if not laws:
        return {}
    regions, names = tree.extents(), model.schema.names
    drawn = [_draw(model, extents) for extents in regions]
    owners = np.repeat(np.arange(len(drawn)), [len(points) for points in drawn])
    points = dict(zip(names, np.concatenate(drawn).T.copy(), strict=True))
    tested = [{extent.attribute.name for extent in extents} for extents in regions]
    stated = {name: np.array([name in each for each in tested])[owners] for name in names}
    conflicts = {}
    for law in laws:
        claimed = claims(tree)[owners, tree.sensors.index(law.sensor)]
        wrong = expectation(model.rules, law, points, stated).contradicts(claimed)
        if wrong.any():
            conflicts[law.sensor] = np.bincount(owners[wrong], minlength=len(drawn)) > 0
    return conflicts


def _draw(model: Model, extents: tuple[Extent, ...]) -> Floats:
    """Shape (points, variables): values that were in range, and lie well inside a region."""
    schema, rng = model.schema, np.random.default_rng(0)
    bounds = {extent.attribute: extent for extent in extents}
    points = np.empty((_POINTS, len(schema.names)))
    for column, variable in zip(points.T, schema.variables, strict=True):
        sensing = model.rules.sensing_of(variable.name)
        low, high = sensing.span
        if extent := bounds.get(Attribute(variable.name)):
            cuts = np.array([extent.low, extent.high], dtype=float)
            low, high = np.fmax(low, cuts[0]), np.fmin(high, cuts[1])
            margins = min(NEAR * sensing.width, _MARGIN * (high - low)) * ~np.isnan(cuts)
            low, high = low + margins[0], high - margins[1]
        column[:] = low + (high - low) * rng.random(_POINTS)
        if values := variable.values or ((0.0, 1.0) if sensing.flag else ()):
            column[:] = rng.choice(values, _POINTS)
    if actions := schema.actions or sorted({m.action for m in model.tree.envisionment.motions}):
        points[:, : len(schema.motors)] = rng.choice(actions, _POINTS)
    columns, inside = dict(zip(schema.names, points.T, strict=True)), np.ones(_POINTS, dtype=bool)
    for extent in extents:
        values_there = attribute_values(extent.attribute, columns)
        inside &= values_there > (-np.inf if extent.low is None else extent.low)
        inside &= values_there <= (np.inf if extent.high is None else extent.high)
    return points[inside]


def _is_refuted(model: Model, law: Law) -> bool:
    """Whether a law that the tree contradicts is itself wrong, where the robot has been."""
    rules, tree, envisionment = model.rules, model.tree.tree, model.tree.envisionment
    if model.schema.actions:  # it has chosen its experiments to test the tree
        return True
    if not (law.sensor in envisionment.axes and envisionment.motions):
        return False
    motions, names = envisionment.motions, (*tree.motors, *envisionment.axes)
    points = {name: np.full(len(motions), np.nan) for name in model.schema.names}
    points |= dict(zip(names, np.array([m.action + m.place for m in motions]).T, strict=True))
    measured = np.sign([motion.rates[envisionment.axes.index(law.sensor)] for motion in motions])
    nodes = nodes_at(tree, points)
    claimed = claims(tree)[nodes, tree.sensors.index(law.sensor)]
    # A leaf that tests commands alone may only show how far the sensor lags behind them.
    is_placed = [any(e.attribute.name in tree.sensors for e in each) for each in tree.extents()]
    is_shown = (measured == claimed) & np.array(is_placed)[nodes]
    stated = {name: ~np.isnan(column) for name, column in points.items()}
    wrong = expectation(rules, law, points, stated).contradicts(np.where(is_shown, claimed, np.nan))
    return bool(wrong.sum() >= max(_LEAST_REFUTING, _REFUTING_SHARE * len(motions)))


def _without_laws(rules: RuleModel, sensors: set[str]) -> RuleModel:
    """Drop these sensors' laws, the laws that draw on them, and whatever was read off either."""
    if not sensors:
        return rules
    gone = set(sensors)
    for law in rules.laws:  # each comes after those that it draws on
        if any(term.source in gone or term.factor in gone for term in law.terms):
            gone.add(law.sensor)
    kept = [r for r in rules.rules if gone.isdisjoint((r.effect.variable, r.cause.variable))]
    conditions = [c for r in kept for c in (r.cause, r.effect)]
    conditions += [c for r in kept for row in r.table for c in row.conditions]
    cited = {mark for each in conditions for mark in (each.at, each.above, each.below)}
    laws = tuple(law for law in rules.laws if law.sensor not in gone)
    lawful = {name for law in laws for name in (law.sensor, *(term.source for term in law.terms))}
    return replace(
        rules,
        laws=laws,
        former_laws=tuple(law for law in rules.former_laws if law.sensor not in gone),
        rules=tuple(kept),
        landmarks=tuple(
            mark
            for mark in rules.landmarks
            if mark.id in cited or mark.variable in lawful or not mark.is_learned
        ),
        doubts=tuple(_unrelated(rules.doubts, gone)),
        exclusions=tuple(each for each in rules.exclusions if each.variables[1] not in gone),
    )


def _unrelated(doubts: tuple[Doubt, ...], sensors: set[str]) -> list[Doubt]:
    return [doubt for doubt in doubts if sensors.isdisjoint(doubt.variables[1:])]
