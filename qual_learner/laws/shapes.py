"""Proposing other shapes for a term: a dead band, a jump, a curve, a limit to what is obeyed.

The law is simulated once for a small bump in the drive at each of some commands. Any shape is
nearly a sum of such bumps, so hundreds of shapes can then be judged by least squares alone.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.laws.coordinates import GATES, SLOPES, drive_scale
from qual_learner.laws.equation import BENDS, OWN, Equation, shape, through_term
from qual_learner.laws.fitting import Fit
from qual_learner.laws.log import Column
from qual_learner.laws.motion import drives
from qual_learner.laws.plausibility import idle_side

EDGES = "band_low", "band_high"
JUMPS = "jump_low", "jump_high"
CURVES = "curvature", "skew", "taper", *BENDS, *(f"{bend}_gain" for bend in BENDS)
LIMITS = "ignored_below", "ignored_above"
_TAPERS = np.array([[0.03], [0.1], [0.3], [1.0]])  # of the span
_KNOTS = 29
_NEAR = np.linspace(-0.04, 0.04, 9)  # of the span
_BUMP = 0.02  # of the drive's scale

Term = dict[str, Any]  # a value may be an array of shape (candidates, 1)


def propose_shapes(best: Fit, source: str) -> Iterator[tuple[Equation, float]]:
    """Give the best equation of each kind of shape, with the loss expected of it."""
    equation, sample, motor = best.equation, best.sample, best.sample.log[source]
    if len(motor.levels) < 3:
        return
    term = dict(equation.parameters[source])
    knots = _knots(motor, [term[edge] for edge in EDGES if edge in term])
    bumps = _bump_responses(best, source, knots)
    # The term's shape, and the offset if it can stand in for that, are taken out and put back.
    is_plain = source not in equation.factors and not equation.unsigned
    takes_offset = is_plain and (OWN, "offset") in equation
    taken = [(source, name) for name in term if name not in ("delay", "source_lag", "factor_zero")]
    free = best.all_but([*taken, *[(OWN, "offset")] * takes_offset])
    old = shape(term, knots) + (equation[OWN, "offset"] if takes_offset else 0.0)
    base = equation[OWN, "offset"] if takes_offset and equation.form == "level" else 0.0
    both = np.vstack([best.errors + (old - base) @ bumps, bumps])
    both -= best.move_for(both, free) @ best.jacobian
    gram = (both * best.weights) @ both.T

    can_saturate = is_plain and len(equation.sources) == 1
    can_saturate &= not {"drive_min", "drive_max"} & equation.own.keys()
    idle = idle_side(equation, source, sample)
    for candidate in _candidates(term, motor, knots, can_saturate, idle):
        is_banded = any(edge in candidate for edge in EDGES)
        # A lone motor's dead band is where a rate is zero.
        is_alone = equation.form != "level" and len(equation.sources) == 1 and is_plain
        has_rest = is_banded or "neutral" in candidate
        needs_offset = not (is_alone and has_rest) and (takes_offset or is_alone)
        solved, drive = _solve(candidate, knots, gram, needs_offset)
        offset = solved.pop("offset", None)
        changes: dict[tuple[str, str], Any] = {(source, name): None for name in term}
        for end, side in (("from", -1), ("to", 1)):  # of the commands that have more effect
            if end in solved:
                top = base + (offset or 0.0) + float(shape(solved, solved.pop(end)))
                changes[OWN, "drive_max" if side * solved["gain"] > 0 else "drive_min"] = top
        changes |= {(source, name): value for name, value in solved.items()}
        if takes_offset or is_alone:
            changes[OWN, "offset"] = None if offset is None else base + offset
        if not is_banded and source == equation.sources[0]:
            changes[OWN, "friction"] = None
        yield equation.changed(changes), float(sample.loss(both[0] - drive @ both[1:]))


def _knots(motor: Column, edges: list[float]) -> Floats:
    """Commands from all over the span, and more of them about the edges of a dead band."""
    if len(motor.levels) <= _KNOTS:
        return motor.levels
    spread = motor.at(np.linspace(0, 1, _KNOTS - 4 * len(edges)))
    near = np.add.outer(edges, motor.width * _NEAR).ravel()
    tried = motor.levels[np.searchsorted(motor.levels, near).clip(max=len(motor.levels) - 1)]
    return np.union1d(spread, tried)


def _bump_responses(best: Fit, source: str, knots: Floats) -> Floats:
    """Shape (knots, errors): the readings' change for a unit of drive about each knot."""
    equation, sample = best.equation, best.sample

    def bumps(commands: Floats) -> Floats:
        places = np.interp(commands, knots, np.arange(len(knots)))
        return np.asarray((1 - np.abs(places - np.arange(len(knots))[:, None, None])).clip(min=0))

    units = np.moveaxis(through_term(equation, source, sample.windows, bumps), 0, 1)
    size = _BUMP * drive_scale(equation, sample) / (np.abs(units).max() or 1.0)
    drive = drives([equation], sample.windows) + size * units
    return np.asarray((best.errors - sample.errors([equation] * len(knots), drive)) / size)


def _solve(term: Term, knots: Floats, gram: Floats, with_offset: bool) -> tuple[Term, Floats]:
    """Fit each candidate's slopes by least squares. Give the best, and its drive at the knots."""
    slopes = [name for name in term if name in SLOPES]
    # A neutral only adds a constant, wherever the commands are obeyed.
    has_neutral, term = "neutral" in term, _without(term, "neutral")
    one_at_a_time = ({name: float(name == chosen) for name in slopes} for chosen in slopes)
    commands = knots.clip(term.get("from"), term.get("to", np.inf))
    bases = [np.atleast_2d(shape(term | unit, commands)) for unit in one_at_a_time]
    if has_neutral:
        obeyed = term.get("ignored_below", -np.inf) <= knots
        bases.append(1.0 * np.atleast_2d(obeyed & (knots <= term.get("ignored_above", np.inf))))
    basis = np.stack(np.broadcast_arrays(*bases, *[np.ones(len(knots))] * with_offset), axis=1)
    normal = basis @ gram[1:, 1:] @ basis.transpose(0, 2, 1)
    sizes = np.einsum("cii->ci", normal)
    sizes += 1e-9 * sizes + 1e-30
    pulls = basis @ gram[0, 1:]
    weights = np.linalg.solve(normal, pulls[..., None])[..., 0]
    chosen = int((weights * pulls).sum(axis=1).argmax())
    picked = {name: float(np.ravel(v)[chosen] if np.ndim(v) else v) for name, v in term.items()}
    names = [*slopes, *["neutral"] * has_neutral, "offset"]
    picked |= dict(zip(names, weights[chosen].tolist(), strict=False))
    if has_neutral:
        picked["neutral"] = picked["centre"] - picked["neutral"] / (picked["gain"] or 1.0)
    return picked, weights[chosen] @ basis[chosen]


def _candidates(
    term: Term, motor: Column, knots: Floats, can_saturate: bool, idle: int
) -> Iterator[Term]:
    """The term with one part added, taken away, or put in the place of the others."""
    plain = _without(term, *EDGES, *JUMPS, *CURVES, *LIMITS, "reverse_gain")
    plain["centre"] = motor.middle
    if term.keys() & {"factor_zero", *GATES}:
        plain["neutral"] = motor.middle
    else:
        plain.pop("neutral", None)
    straight = _without(term, *CURVES)
    unbanded = _without(term, *EDGES, *JUMPS, "reverse_gain") | plain
    bases = [term, straight, plain, unbanded]
    bases = [base for i, base in enumerate(bases) if base not in bases[:i]]
    yield from bases[1:]
    yield from _removals(term)

    inner = knots[1:-1, None]
    between = (knots[1:, None] + knots[:-1, None]) / 2
    for base in bases:
        if any(edge in base for edge in EDGES):
            yield from _band_parts(base)
            if not base.keys() & CURVES:
                yield base | {"taper": motor.width * _TAPERS}
        else:
            yield from _bands(base, motor, knots, term.get("taper"), idle)
            yield base | {"curvature": 0.0, "centre": inner}
        yield base | {"skew": 0.0}
        if can_saturate and len(inner) > 2:
            lows, highs = np.triu_indices(len(inner), 2)
            yield base | {"from": inner[lows], "to": inner[highs]}
            yield base | {"from": inner}
            yield base | {"to": inner}
        for bend in [bend for bend in BENDS if bend not in base][:1]:
            yield base | {bend: inner, f"{bend}_gain": 0.0}
    if "factor_zero" not in term and len(between) > 3:
        lows, highs = np.triu_indices(len(between), 3)
        limits = {"ignored_below": between[lows], "ignored_above": between[highs]}
        plain = plain | {"neutral": motor.middle}
        yield plain | limits
        for base in (plain, straight) if straight.keys() & {*EDGES, *LIMITS} else (plain,):
            yield from (base | {limit: between} for limit in LIMITS)


def _removals(term: Term) -> Iterator[Term]:
    if term.keys() & JUMPS:
        yield _continuous(term)
    singles = [(name,) for name in ("curvature", "skew", "taper", "reverse_gain", *JUMPS)]
    for part in (*singles, LIMITS, *((bend, f"{bend}_gain") for bend in BENDS)):
        if term.keys() & part:
            yield _without(term, *part)


def _continuous(term: Term) -> Term:
    """Move each edge that has a jump to where the line beyond it meets zero."""
    gains = term.get("reverse_gain", term["gain"]), term["gain"]
    edges = {
        edge: term[edge] - term.get(jump, 0.0) / (gain or 1.0)
        for edge, jump, gain in zip(EDGES, JUMPS, gains, strict=True)
        if edge in term
    }
    return _without(term, *JUMPS) | edges


def _bands(
    base: Term, motor: Column, knots: Floats, taper: float | None, idle: int
) -> Iterator[Term]:
    base, is_plain = _without(base, "neutral"), not base.keys() & {*CURVES, "reverse_gain"}
    # Between two knots, an edge that jumps can't be placed any better.
    places = (knots[1:] + knots[:-1]) / 2
    tapers = [{}, {"taper": taper or motor.width / 10}] if is_plain else [{}]
    if len(places) > 1:
        pairs = np.array(list(combinations(places.tolist(), 2)))
        both = base | {"band_low": pairs[:, :1], "band_high": pairs[:, 1:]}
        yield from (both | taper for taper in tapers)
        yield both | {"reverse_gain": 0.0}
        yield from (both | dict.fromkeys(JUMPS, 0.0) | taper for taper in tapers)
    side = idle <= 0
    one = base | {EDGES[side]: places[:, None], "centre": motor.span[not side]}
    yield from (one | taper for taper in tapers)
    yield one | {JUMPS[side]: 0.0}


def _band_parts(base: Term) -> Iterator[Term]:
    jumps = {jump: 0.0 for edge, jump in zip(EDGES, JUMPS, strict=True) if edge in base}
    for part in (jumps, {"curvature": 0.0}, *[{"reverse_gain": 0.0}] * (len(jumps) == 2)):
        if not part.keys() <= base.keys():
            yield base | part


def _without(term: Mapping[str, Any], *names: str) -> Term:
    return {name: value for name, value in term.items() if name not in names}
