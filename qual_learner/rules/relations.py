"""Finding sensors that are the weighted sum of two others, such as an offset between objects."""

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.rule_model import Relation, RuleModel
from qual_learner.core.trace import Trace

_MOST_ROWS = 2000
_LEAST_ROWS = 50
_MOST_CANDIDATES = 12
_UNEXPLAINED = 0.01  # of the variance, at most, with both terms
_NEEDS_BOTH = 0.05  # of the variance, at least, is left by the first term alone


def find_relations(trace: Trace, model: RuleModel) -> tuple[Relation, ...]:
    """The first term of each is moved by a motor, and the second says what it is measured from.

    Of three variables that are so tied, the relation is the one that is seen least often or,
    failing that, the one that the first term moves most often.
    """
    schema = trace.schema
    names = [s.name for s in schema.sensors if not s.values and not s.period]
    motors = set(schema.motor_names)
    moves = [r for r in model.rules if r.effect.direction and not r.effect.level]
    driven = {r.effect.variable for r in moves if r.cause.variable in motors}
    movers = [name for name in names if name in driven][:_MOST_CANDIDATES]
    if not movers:
        return ()
    sample = trace.values[:: -(-len(trace) // _MOST_ROWS)][:, [schema.index(n) for n in names]]
    seen = dict(zip(names, np.isfinite(sample).mean(axis=0).round(2).tolist(), strict=True))
    moved = {name: sum(r.count for r in moves if r.effect.variable == name) for name in names}
    candidates = sorted(
        (name for name in names if moved[name] or seen[name] < max(seen.values())),
        key=lambda name: (seen[name], name in driven, -moved[name]),
    )
    relations: list[Relation] = []
    for name in candidates[:_MOST_CANDIDATES]:
        used = {term for relation in relations for term in relation.terms}
        free = [m for m in movers if m != name and all(m != r.variable for r in relations)]
        if name not in used and (relation := _best_sum(sample, names, name, free)):
            relations.append(relation)
    return tuple(sorted(relations, key=lambda relation: names.index(relation.variable)))


def _best_sum(sample: Floats, names: list[str], name: str, movers: list[str]) -> Relation | None:
    rows = sample[np.isfinite(sample[:, names.index(name)])]
    if len(rows) < _LEAST_ROWS:
        return None
    usable = np.isfinite(rows).mean(axis=0) > 0.9
    rows = rows[:, usable][np.isfinite(rows[:, usable]).all(axis=1)]
    names = [other for other, keep in zip(names, usable, strict=True) if keep]
    if len(rows) < _LEAST_ROWS:
        return None
    own, centred = names.index(name), rows - rows.mean(axis=0)
    variance = centred[:, own] @ centred[:, own]
    for mover in (names.index(mover) for mover in movers if mover in names):
        first = centred[:, [mover]]
        left = centred - first @ np.linalg.lstsq(first, centred, rcond=None)[0]
        sizes = (left**2).sum(axis=0)
        if sizes[own] <= _NEEDS_BOTH * variance:
            continue
        explained = (left[:, own] @ left) ** 2 / np.where(sizes > 0, sizes, np.inf)
        explained[[own, mover]] = 0
        other = int(explained.argmax())
        if sizes[own] - explained[other] < _UNEXPLAINED * variance:
            terms = [mover, other]
            scales = rows[:, terms].std(axis=0)
            fit = np.linalg.lstsq(centred[:, terms] / scales, centred[:, own], rcond=None)[0]
            weights = fit / scales
            offset = float(rows[:, own].mean() - rows[:, terms].mean(axis=0) @ weights)
            return Relation(name, (names[mover], names[other]), tuple(weights.tolist()), offset)
    return None
