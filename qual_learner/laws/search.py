"""Finding the smallest law: parts are added, swapped and removed while the cost falls."""

from collections.abc import Iterable

import numpy as np

from qual_learner.laws.coordinates import HILLS, LAGS, STOPS, free_keys
from qual_learner.laws.equation import BENDS, Equation, Key
from qual_learner.laws.factors import Options, likeliest_factor
from qual_learner.laws.fitting import Fit, fit
from qual_learner.laws.leaps import propose_leaps
from qual_learner.laws.motion import lead
from qual_learner.laws.objective import NEARLY_WHITE, Sample
from qual_learner.laws.parts import propose_parts
from qual_learner.laws.plausibility import follows_target, is_plausible
from qual_learner.laws.shapes import CURVES, EDGES, JUMPS, propose_shapes
from qual_learner.laws.witness import is_credible, is_pinned, unwitnessed

_MOST_ROUNDS = 14
_MOST_FITS = 4  # in one round
_OPTIMISM = 2.0  # a first-order estimate of a gain may be this many times too small
_UNWITNESSED = 0.3  # the further cost of a band or a limit that the data hardly shows
_USUAL_DELAY = 30  # rows
_PLAIN_STOP = 0.3  # the cost of a stop at which readings pile up; a pinned one earns as much
_SWEPT_LAG = 5.0  # under one sweep, a lag mostly shifts the band
_LANDMARKS = "band", "ignored", "open", "drive", "hill", *STOPS
_SURE = 2.5  # standard errors
# What a parameter costs, if not 1: a claim was picked from more tries, and is worse to get wrong.
_WEIGHTS = {
    **dict.fromkeys(("band_low", "band_high"), 1.25),
    **dict.fromkeys(("ignored_below", "ignored_above", "open_above", "open_below"), 4.0),
    **dict.fromkeys(("curvature", "taper", "drag"), 1.6),
    **dict.fromkeys(BENDS, 2.2),
    **dict.fromkeys(("gravity_sine", "gravity_cosine", "wavenumber", "time_constant"), 0.6),
    **dict.fromkeys(("slack", "slew_limit", "speed_limit"), 2.6),
    **dict.fromkeys((*STOPS, *HILLS), 1.7),
    **dict.fromkeys(JUMPS, 0.4),
    "factor_zero": 4.0,
    "delay": 3.0,
}


def size(equation: Equation, sample: Sample) -> float:
    weights = dict(_WEIGHTS)
    # Without a lag, a level's stop is a limit of its drive, which claims less.
    has_lag = equation.form != "level" or equation.own.get("time_constant", 0.0) > sample.step
    if has_lag:
        for side in sample.sensor.dwellings if equation.sources else ():
            is_seen = STOPS[side > 0] in equation.own and is_pinned(equation, side, sample)
            weights[STOPS[side > 0]] = -_PLAIN_STOP if is_seen else _PLAIN_STOP
    for source in equation.sources[:1]:
        if has_lag and follows_target(equation, source, sample):
            weights |= dict.fromkeys(STOPS, _PLAIN_STOP)  # a joint has stops, not a limited target
        if sample.log.is_swept(source) and all((source, edge) in equation for edge in EDGES):
            weights |= dict.fromkeys(LAGS, _SWEPT_LAG)
    # A long dead time was picked from more tries.
    waits = sum(
        np.log1p(equation[s, "delay"] / sample.step / _USUAL_DELAY) for s in equation.sources
    )
    return float(sum(weights.get(name, 1.0) for _, name in free_keys(equation, sample)) + waits)


def curves_of(equation: Equation) -> list[Key]:
    """The parts that fit nearly any response a little, and so may hide a plainer cause."""
    return [key for key in equation if key[1] in (*CURVES, "drag", "slack")]


def claims_of(equation: Equation, sample: Sample) -> list[Key]:
    """The landmarks and loads that only the fit speaks for."""
    stops = ((side, STOPS[side > 0]) for side in (-1, 1) if STOPS[side > 0] in equation.own)
    seen = [name for side, name in stops if is_pinned(equation, side, sample)]
    return [
        key
        for key in equation
        if key[1].startswith((*_LANDMARKS, "wavenumber")) and key[1] not in seen
    ]


def advantage(new: Fit, old: Fit) -> float:
    """How much less the new fit costs. A larger law must also do better on held-out rows."""
    price = min(new, old, key=lambda each: each.loss).price
    growth = size(new.equation, new.sample) - size(old.equation, old.sample)
    gain = old.loss - new.loss
    if growth * gain > 0 and growth * (old.held_out_loss - new.held_out_loss) < 0:
        return -price * growth  # the larger law is the better only on its own rows
    doubts = len(unwitnessed(new)) - len(unwitnessed(old))
    claims = _claims(new) - _claims(old)
    if claims and claims * doubts <= 0:
        doubts += int(np.sign(claims)) * (not _gains_throughout(*(new, old)[:: np.sign(claims)]))
    return gain - price * growth - _UNWITNESSED * doubts


def _claims(best: Fit) -> int:
    """The parts that nothing but the fit speaks for."""
    seen = [STOPS[side > 0] for side in best.sample.sensor.dwellings]
    return sum(
        name.startswith((*_LANDMARKS, "factor")) and name not in seen for _, name in best.equation
    )


def _gains_throughout(better: Fit, worse: Fit) -> bool:
    """A law that leaves more than noise can be bent to suit a few stretches. Student's t tells."""
    if better.sample.memory(better.errors) < NEARLY_WHITE or better.error < better.sample.floor:
        return True
    gains = better.folds @ (np.abs(worse.errors) - np.abs(better.errors))
    return bool(gains.mean() > _SURE * gains.std(ddof=1) / np.sqrt(len(gains)))


def best_of(fits: Iterable[Fit]) -> Fit:
    best, *others = fits
    for other in others:
        best = other if advantage(other, best) > 0 else best
    return best


def improve(
    best: Fit, options: Options, rival: Fit | None = None, only_factors: bool = False
) -> Fit:
    """Make the best change, round after round. Give up on catching a `rival` that is far ahead."""
    sample = best.sample
    if only_factors and not likeliest_factor(best, options)[0]:
        return best
    refused: dict[object, float] = {}  # a change is tried again once the law is much better
    for done in range(_MOST_ROUNDS):
        chosen, margin, fits = best, best.price / 5, 0
        for equation, hope in _proposals(best, options):
            change = _change(best.equation, equation)
            if fits == _MOST_FITS or (chosen is not best and hope < margin):
                break
            if refused.get(change, float("inf")) < best.loss + 0.1:
                continue
            trial, fits = fit(equation, sample), fits + 1
            gain = advantage(trial, best)
            if gain > margin and is_credible(trial):
                chosen, margin = trial, gain
            elif chosen is best:
                refused[change] = best.loss
        if chosen is best and fits < _MOST_FITS:
            break
        pace, best = best.loss - chosen.loss, chosen
        if rival and done and best.loss - rival.loss > 0.15 + 4 * pace:
            break
    return best


def _proposals(best: Fit, options: Options) -> list[tuple[Equation, float]]:
    """The changes that might lower the cost, with the most that each is likely to."""
    sample, proposals = best.sample, [*propose_parts(best, options), *propose_leaps(best, options)]
    for source in best.equation.sources:
        proposals += propose_shapes(best, source)
    present, hopeful = size(best.equation, sample), []
    for equation, loss in proposals:
        if (curves_of(equation) and not options.curves) or (
            claims_of(equation, sample) and not options.claims
        ):
            continue
        gain, toll = best.loss - loss, best.price * (size(equation, sample) - present)
        toll -= _UNWITNESSED * sum(key not in equation for key in unwitnessed(best))
        generous = gain * _OPTIMISM if gain > 0 else gain / _OPTIMISM**2
        if generous - toll > best.price / 2 and is_plausible(equation, sample):
            hopeful.append((equation, gain - toll, generous - toll))
    hopeful.sort(key=lambda proposal: -proposal[1])
    return [(equation, hope) for equation, hope, _ in hopeful]


def reshaped(rough: Fit) -> Fit:
    """Choose a shape for the first term before its dynamics can drift to suit a straight line."""
    sample = rough.sample
    shapes = propose_shapes(rough, rough.equation.sources[0])
    costs = {
        e: loss + rough.price * size(e, sample) for e, loss in shapes if is_plausible(e, sample)
    }
    return fit(min(costs, key=costs.__getitem__, default=rough.equation), sample)


def _change(old: Equation, new: Equation) -> object:
    return frozenset(old) ^ frozenset(new), new.form, frozenset(new.factors.items())


def with_whole_delays(best: Fit) -> Fit:
    """Pin each delay to a whole number of rows, unless a fraction pays.

    Where the data can't tell, as on a sweep or a sine, the command is taken to act promptly.
    """
    sample, step = best.sample, best.sample.step
    pinned: list[Key] = []
    for key in [(source, "delay") for source in best.equation.sources]:
        ahead = lead(best.equation, step)
        nearest = max(round((best.equation[key] - ahead) / step), 0)
        prompt = (0, 1) if sample.log.trials[key[0]] < 3 else (1, 0)
        shared = [round((best.equation[other] - ahead) / step) for other in pinned[:1]]
        wholes = [*dict.fromkeys((*shared, *prompt, nearest))]
        equations = [best.equation.changed({key: whole * step + ahead}) for whole in wholes]
        errors = sample.errors(equations)
        hopes = sample.loss(errors - best.move_for(errors, best.all_but([key])) @ best.jacobian)
        for whole, equation, hope in zip(wholes, equations, hopes, strict=True):
            if whole == nearest or hope < best.loss + 2 * best.price:
                trial = fit(equation, sample, [*pinned, key])
                if trial.loss < best.loss + best.price / 2 and is_plausible(trial.equation, sample):
                    best = trial
                    pinned.append(key)
                    break
    return best
