"""From a fit to a law: each parameter's range, the held-out error, and what is unexplained."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.law import Estimate, Law, Stretch, Term
from qual_learner.laws.coordinates import LAGS, STOPS
from qual_learner.laws.equation import OWN, Equation, Key, shape
from qual_learner.laws.fitting import COVER, FOLDS, Fit, edge_profile, jumps_of, variable_of
from qual_learner.laws.motion import lead
from qual_learner.laws.objective import Sample
from qual_learner.laws.parts import with_another_lag
from qual_learner.laws.witness import is_pinned

_LEAST_RANGE = 0.001  # of a parameter's scale: no law is so exactly of the family
_PLAUSIBLE_NATS = 3.0  # an edge that is less likely than the best by more is ruled out
_REFUTED = 4.0  # times the error, in the rows that an edge decides
_ASTRAY = 5.0, 0.2  # a row is unexplained past this many errors, and this share of the motion
_LEAST_ASTRAY = 5  # rows
_MOST_STRETCHES = 5
_SIZES = ("delay", *LAGS, "friction", "slack")  # which are never negative


def describe(best: Fit, together: Mapping[str, tuple[str, ...]], whole: Sample) -> Law:
    """Ranges come from a jackknife over whole stretches, or from the curvature if that is wider.

    Pinned delays are set free for this, since they may still be out by part of a row.
    """
    sample, log = best.sample, best.sample.log
    free = Fit.at(best.equation, sample, jumps_of(best.equation))
    moves = free.held_out_moves
    jackknife = (FOLDS - 1) * np.cov(moves, rowvar=False, bias=True).reshape(free.curvature.shape)
    variance = (free.error**2 + (sample.floor / 3) ** 2) * sample.memory(free.errors)
    local = variance * np.linalg.inv(free.curvature) + _LEAST_RANGE**2 / 4 * np.eye(len(moves.T))
    equation = _stated(best.equation, best)
    # A pinned delay, or one more lag, would have moved the other figures.
    centres = [equation, *(_stated(rival, best, equation) for rival in _rivals(free))]
    # Without its one step a log says nothing, so there the jackknife would not either.
    covariances = [local, jackknife][: min(log.trials[equation.sources[0]], 2) or 1]
    reaches = [_reaches(free, covariance, equation) for covariance in covariances]
    ranges = {}
    for key in equation:
        values, reach = [each[key] for each in centres], max(each[key] for each in reaches)
        low = min(values[0] - reach, values[1] - reach, *values)
        ranges[key] = (
            max(low, 0.0) if key[1] in _SIZES else low,
            max(values[0] + reach, values[1] + reach, *values),
        )
    for key in (key for key in equation if key[1] == "delay" and not equation[key]):
        ranges[key] = 0.0, max(ranges[key][1], sample.step / 2)
    for side, key in ((-1, (OWN, STOPS[0])), (1, (OWN, STOPS[1]))):
        if key in equation and is_pinned(equation, side, sample):
            ranges[key] = equation[key] - sample.sensor.blur, equation[key] + sample.sensor.blur
    for key in jumps_of(equation):
        ranges[key] = _edge_range(free, key)

    def estimates(owner: str) -> tuple[Estimate, ...]:
        return tuple(
            Estimate(name, float(value), *map(float, ranges[owner, name]))
            for name, value in equation.parameters[owner].items()
        )

    stated = Fit.at(
        best.equation, sample, [k for k in best.equation if k not in best.keys] + jumps_of(equation)
    )
    errors = sample.untracked.errors(stated.coordinates.equations_at(stated.held_out_moves))
    held_out = errors[free.folds.argmax(axis=0), np.arange(len(sample))]
    terms = (
        Term(estimates(name), name, equation.factors.get(name, ""), together.get(name, ()))
        for name in equation.sources
    )
    return Law(
        estimates(OWN),
        sample.sensor.name,
        equation.form,
        tuple(terms),
        equation.unsigned,
        error=float(np.sqrt(np.mean(held_out**2))),
        motion=sample.motion,
        horizon=sample.horizon * sample.step,
        trials=log.trials[equation.sources[0]],
        unexplained=_unexplained(best, whole),
    )


def with_open_delay(law: Law, reach: float) -> Law:
    """Under one frequency or one sweep, a longer dead time would pass for something else."""
    first, *others = law.terms
    estimates = (
        replace(e, low=0.0, high=e.high + reach) if e.name == "delay" else e
        for e in first.estimates
    )
    return replace(law, terms=(replace(first, estimates=tuple(estimates)), *others))


def _rivals(free: Fit) -> list[Equation]:
    """The best fit with nothing pinned, and then those with another lag that fit as well."""
    sample = free.sample
    equations = [free.equation, *with_another_lag(free.equation, sample.step)]
    errors = np.concatenate([sample.errors([each]) for each in equations])  # each its own filter
    moves = free.move_for(errors)
    losses = sample.loss(errors - moves @ free.jacobian)
    changes = free.coordinates.values_at(moves) - free.coordinates.values
    return [
        equation.changed(
            {key: equation[key] + by for key, by in zip(free.keys, change, strict=True)}
        )
        for equation, change, loss in zip(equations, changes, losses, strict=True)
        if loss <= losses[0] + _margin(free)
    ]


def _margin(best: Fit) -> float:
    return _PLAUSIBLE_NATS * best.sample.memory(best.errors) / len(best.sample)


def _reaches(free: Fit, covariance: Floats, stated: Equation) -> dict[Key, float]:
    """How far from its value each of the stated parameters may lie."""
    variances, axes = np.linalg.eigh(covariance)
    small = 0.05  # of each move, over which the stated parameters change linearly
    moves = small * COVER * (axes * np.sqrt(variances.clip(min=0))).T
    moved = (_stated(e, free, stated) for e in free.coordinates.equations_at(np.r_[moves, -moves]))
    changes = np.abs([[each[key] - stated[key] for key in stated] for each in moved])
    reach = np.linalg.norm(np.maximum(*np.split(changes, 2)), axis=0) / small
    return dict(zip(stated, reach.tolist(), strict=True))


def _stated(equation: Equation, best: Fit, like: Equation | None = None) -> Equation:
    """Give the dead times of continuous motion, which hold whatever the rate of the rows."""
    step = best.sample.step
    equation = equation.delayed(-lead(equation, step))
    if like is None:  # a delay that was pinned has drifted a little with its lag
        rows = {key: equation[key] / step for key in equation if key[1] == "delay"}
        pinned = {key: round(late) * step for key, late in rows.items() if key not in best.keys}
        equation = equation.changed(pinned)
    return _with_neutral(equation, best, like)


def _with_neutral(equation: Equation, best: Fit, like: Equation | None) -> Equation:
    """State a lone motor's effect on a rate by the command that drives nothing, if there is one."""
    source, own = equation.sources[0], equation.own
    term, motor = equation.parameters[source], best.sample.log[source]
    if like is None:
        is_alone = len(equation.sources) == 1 and not equation.has_load
        has_rest = any(name.startswith(("band", "neutral", "ignored", "open")) for name in term)
        if equation.form == "level" or not is_alone or has_rest or "offset" not in own:
            return equation
    elif (OWN, "offset") in like or "offset" not in own:
        return equation
    commands = motor.at(np.linspace(-0.5, 1.5, 401))
    drive = np.sign(term["gain"]) * (own["offset"] + shape(term, commands))
    drive = np.maximum.accumulate(
        np.where(commands < motor.span[0], np.minimum(drive, drive[100]), drive)
    )
    neutral = float(np.interp(0.0, drive, commands))
    if like is None and not motor.at(-0.1) <= neutral <= motor.at(1.1):
        return equation
    changes: dict[Key, Any] = {(OWN, "offset"): None, (source, "neutral"): neutral}
    return equation.changed(changes)


def _edge_range(best: Fit, key: Key) -> tuple[float, float]:
    """The values that were seen on either side of all the places that fit nearly as well."""
    sample, value = best.sample, best.equation[key]
    column = sample.log[variable_of(best.equation, key)]
    profiles = [edge_profile(best, key, reach) for reach in (0.05, 0.006)]
    places, losses = (np.concatenate([each[i] for each in profiles]) for i in (0, 1))
    rivals = [equation for each in profiles for equation in each[2]]
    errors = sample.errors(rivals)
    # A rough law may yet be exact at rest, where its loss hardly notices a wrong edge.
    differences = np.abs(errors - best.errors)
    differ = differences > differences.max(axis=1, keepdims=True) / 2
    theirs, ours = (np.sum(np.abs(each) * differ, axis=1) for each in (errors, best.errors))
    is_refuted = (theirs > _REFUTED * ours) & (differ.sum(axis=1) >= _LEAST_ASTRAY)
    is_refuted |= [_jumps_back(rival, key) for rival in rivals]
    likely = np.r_[value, places[(losses <= losses.min() + _margin(best)) & ~is_refuted]]
    low = column.levels[column.levels < likely.min()].max(initial=column.span[0])
    high = column.levels[column.levels > likely.max()].min(initial=column.span[1])
    return float(low - column.noise), float(high + column.noise)


def _jumps_back(equation: Equation, edge: Key) -> bool:
    """Whether the drive would start the wrong way, beyond an edge."""
    term, way = equation.parameters[edge[0]], {"band_low": -1, "band_high": 1}.get(edge[1], 0)
    return way * term.get(edge[1].replace("band", "jump"), 0.0) * term["gain"] < 0


def _unexplained(best: Fit, sample: Sample) -> tuple[Stretch, ...]:
    log, errors = sample.log, sample.errors([best.equation])[0]
    astray = np.abs(errors) > max(_ASTRAY[0] * best.error, _ASTRAY[1] * best.sample.motion)
    ticks = sample.ticks[astray]
    # Each window starts afresh from the readings, so a fault shows with gaps.
    apart = (np.diff(ticks) > sample.horizon / 2) | (np.diff(log.clock.runs[ticks]) != 0)
    groups = [g for g in np.split(ticks, np.flatnonzero(apart) + 1) if len(g) >= _LEAST_ASTRAY]
    longest = sorted(groups, key=len, reverse=True)[:_MOST_STRETCHES]
    return tuple(log.stretch(group[0], group[-1]) for group in sorted(longest, key=min))
