"""Terms that another variable scales, or switches on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.laws.coordinates import GATES, scaled
from qual_learner.laws.equation import Equation, own_values, shape
from qual_learner.laws.fitting import Fit
from qual_learner.laws.log import Column
from qual_learner.laws.objective import Sample
from qual_learner.laws.shapes import EDGES, LIMITS

_HINT = 0.15  # the least correlation with the errors for which a factor is tried
_CHANGE = 3  # rows


@dataclass(frozen=True)
class Options:
    """What a sensor's law may draw on.

    Attributes:
        motors: With the delay, in rows, at which each best matches the sensor.
        factors: For each motor, the variables that do not depend on it.
        curves: Whether the parts that fit nearly any response are allowed.
        claims: Whether bands, limits and gates are.
    """

    motors: Mapping[str, int]
    factors: Mapping[str, Sequence[str]]
    curves: bool = True
    claims: bool = True


def likeliest_factor(best: Fit, options: Options) -> tuple[str, float]:
    """The variable that the first term's effect varies most with, and whether it grows or falls."""
    source, sample = best.equation.sources[0], best.sample
    effect = best.jacobian[best.keys.index((source, "gain"))]
    pairs = [(effect, best.errors), (_changes(effect, sample), _changes(best.errors, sample))]
    scores = {"": 0.0}
    for name in options.factors.get(source, ()):
        values = sample.log[name].filled[sample.ticks]
        for plain, errors in pairs:
            product = plain * (values - values.mean())
            product -= plain * (plain @ product) / (plain @ plain + 1e-300)
            score = product @ errors / (np.linalg.norm(product) * np.linalg.norm(errors) + 1e-300)
            scores[name] = max(scores.get(name, 0.0), float(score), key=abs)
    name = max(scores, key=lambda name: abs(scores[name]))
    grows = scores[name] * best.equation[source, "gain"]
    return (name, float(np.sign(grows))) if abs(scores[name]) > _HINT else ("", 0.0)


def _changes(values: Floats, sample: Sample) -> Floats:
    is_within = sample.window_of == np.roll(sample.window_of, _CHANGE)
    return np.asarray((values - np.roll(values, _CHANGE)) * is_within)


def gated(best: Fit, options: Options) -> Iterator[list[Equation]]:
    """For each likely factor, the law with its first term shut past each of some thresholds."""
    equation, source = best.equation, best.equation.sources[0]
    sides = dict([likeliest_factor(best, options)])
    if (source, "factor_zero") in equation:
        present = best.sample.log[equation.factors[source]]
        sides[present.name] = float(np.sign(present.mean - equation[source, "factor_zero"]))
    for factor, side in ((best.sample.log[name], side) for name, side in sides.items() if name):
        if not (factor.is_switch or factor.period):
            base, key = _with_factor(best, factor), (source, GATES[side < 0])
            places = factor.at(np.linspace(0.1, 0.9, 9)).tolist()
            shares = {at: max(np.mean(side * (factor.filled - at) > 0), 0.3) for at in places}
            yield [scaled(base, source, 1 / shares[at]).changed({key: at}) for at in places]


def multiplied(best: Fit, options: Options) -> Equation | None:
    """The law with its first term scaled by the likeliest factor, or by its gate's."""
    equation, source = best.equation, best.equation.sources[0]
    name, side = likeliest_factor(best, options)
    if gates := [gate for gate in GATES if (source, gate) in equation]:
        name, side = equation.factors[source], 1 if gates[0] == GATES[0] else -1
    elif not name or name == equation.factors.get(source):
        return None
    factor = best.sample.log[name]
    zero = float(factor.at(0.5 - 0.6 * side))
    product = scaled(_with_factor(best, factor), source, 1 / (factor.mean - zero))
    its_term = {(name, key): None for key in equation.parameters.get(name, ())}
    return product.changed({**its_term, (source, "factor_zero"): zero})


def _with_factor(best: Fit, factor: Column) -> Equation:
    """A factor acts about the command that drives nothing, so the term needs one."""
    equation, source = unfactored(best), best.equation.sources[0]
    if not equation.parameters[source].keys() & {*EDGES, "neutral"}:
        equation = equation.changed({(source, "neutral"): equation[source, "centre"]})
    return equation.with_factor(source, factor.name)


def unfactored(best: Fit) -> Equation:
    """The first term at its factor's mean."""
    equation, source, scale = best.equation, best.equation.sources[0], 1.0
    if (source, "factor_zero") in equation:
        scale = best.sample.log[equation.factors[source]].mean - equation[source, "factor_zero"]
    changes = {(source, name): None for name in ("factor_zero", *GATES)}
    return scaled(equation.with_factor(source, "").changed(changes), source, scale)


def with_offset(equation: Equation) -> Equation:
    """Turn a plain term's neutral into part of the offset, which says the same."""
    source = equation.sources[0]
    term = equation.parameters[source]
    if "neutral" not in term or equation.factors or equation.unsigned or term.keys() & LIMITS:
        return equation
    unshifted = equation.changed({(source, "neutral"): None})
    shift = float(shape(unshifted.parameters[source], np.array(term["neutral"])))
    return unshifted.changed(own_values(offset=equation.own.get("offset", 0.0) - shift))
