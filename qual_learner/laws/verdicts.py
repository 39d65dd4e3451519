"""Besides what was found: what the data rules out, and what it can't tell."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from qual_learner.core.law import Exclusion
from qual_learner.core.rule_model import Doubt
from qual_learner.laws import causality
from qual_learner.laws.coordinates import LAGS, drive_scale
from qual_learner.laws.equation import Key
from qual_learner.laws.fitting import Fit
from qual_learner.laws.log import Column, Log
from qual_learner.laws.plausibility import NARROWEST_BAND, follows_target
from qual_learner.laws.screening import HINT, Match
from qual_learner.laws.shapes import EDGES
from qual_learner.laws.significance import is_complete
from qual_learner.laws.witness import CLEAR, reach_of, systematic_error

_ENOUGH_TRIALS = 10  # changes of a command, for its having no effect to mean something
_NEGLIGIBLE = 0.3  # of a sensor's motion: a bound that is looser rules nothing out
_WIDEST_BAND = 0.15  # of a motor's span: likewise
_FORETOLD = 0.25  # of a sensor's motion: the error of a law that foretells it
_RELATED = 0.25  # the share of a sensor's changes that a command must match, to be its follower


def doubt_of_cause(log: Log, sensor: Column, best: Fit | None, match: Match) -> Doubt | None:
    """Say if the way in which the command was chosen leaves its effect on a sensor in doubt."""
    motor = log[best.equation.sources[0] if best else match.motor]
    pair = motor.name, sensor.name
    if (
        not best
        and max(match.share, causality.correlation(motor.values, sensor.values) ** 2) < _RELATED
    ):
        return None
    lag = round(best.equation[motor.name, "delay"] / log.clock.step) if best else match.lag
    leads, follows = causality.influences(log, motor, sensor, lag)
    if causality.is_reading_of(motor, sensor):
        # Only a law that leaves the sensor noise of its own shows which of the two came first.
        is_driven = best is not None and is_complete(best) and best.error > best.sample.floor
        follows |= not (is_driven and lag == 0)
        leads = is_driven or (leads and lag > 0)
    # What follows a sensor can't foretell it.
    if best and best.error < _FORETOLD * best.sample.motion and follows and not leads:
        settling = sum(best.equation.own.get(name, 0.0) for name in LAGS)
        leads = lag > 0 or (
            settling > log.clock.step and not causality.lags_behind(motor, sensor, log)
        )
    if follows:
        return Doubt("closed_loop" if leads and best else "feedback", pair)
    if causality.period_of(motor):
        return Doubt("periodic", pair)
    if log.is_swept(motor.name) or (best and log.trials[motor.name] <= 1):
        return Doubt("one_ramp" if log.is_swept(motor.name) else "seen_once", pair)
    return None


def shows_its_start(log: Log, best: Fit) -> bool:
    """Under one frequency, only the way in which a sensor sets off from rest shows a sign."""
    period = causality.period_of(log[best.equation.sources[0]])
    is_prompt = best.equation[best.equation.sources[0], "delay"] < 2 * log.clock.step
    return (
        is_prompt and is_complete(best) and causality.starts_from_rest(best.sample.sensor, period)
    )


def judge(
    log: Log, fits: Mapping[str, Fit], matches: Mapping[str, list[Match]], known: list[Doubt]
) -> tuple[tuple[Doubt, ...], tuple[Exclusion, ...]]:
    """Add to the known doubts, and say what is ruled out."""
    doubts = list(known)
    exclusions: list[Exclusion] = []
    doubted = {
        name
        for doubt in known
        for name in doubt.variables[: 1 if doubt.kind != "inseparable" else None]
    }
    tried = [
        name
        for name, motor in log.motors.items()
        if name not in doubted and log.trials[name] >= _ENOUGH_TRIALS
    ]
    used = {
        n
        for best in fits.values()
        for n in (*best.equation.sources, *best.equation.factors.values())
    }
    for name, best in fits.items():
        exclusions += _unmoved_by(
            best, [motor for motor in tried if not _draws_on(best, motor, fits)]
        )
        pair = best.equation.sources[0], name
        if not any(key[1] in EDGES for key in best.equation) and not any(
            d.variables == pair for d in known
        ):
            width = _hidden_band(best)
            if width < _WIDEST_BAND * log[pair[0]].width:
                exclusions.append(Exclusion("dead_band", pair, width))
            elif not follows_target(best.equation, pair[0], best.sample):
                doubts.append(Doubt("band_untried", pair))
    idle = [name for name in log.motors if name not in used | doubted]
    # A motor that does something which no law describes may do more that the screen can't see.
    stirring = {m.motor for each in matches.values() for m in each if m.evidence > 2 * HINT}
    inert = [motor for motor in idle if motor in tried and motor not in stirring]
    for name in (name for name in matches if name not in fits):
        exclusions += _unmatched(log, log[name], matches[name], inert)
    for motor in idle:
        cleared = {each.variables[1] for each in exclusions if each.variables[0] == motor}
        if motor not in tried or not cleared >= matches.keys():
            doubts.append(Doubt("no_effect", (motor,)))
    return tuple(doubts), tuple(exclusions)


def _draws_on(best: Fit, motor: str, fits: Mapping[str, Fit]) -> bool:
    factors = best.equation.factors.values()
    return motor in (*best.equation.sources, *factors) or any(
        _draws_on(fits[name], motor, fits) for name in factors if name in fits
    )


def _unmoved_by(best: Fit, motors: list[str]) -> Iterator[Exclusion]:
    """Add a faint term for each other motor, and see how large the errors would let it be."""
    equation, sample = best.equation, best.sample
    gain = 0.01 * drive_scale(equation, sample)
    terms: list[dict[Key, Any]] = [
        {
            (name, "gain"): gain / sample.log[name].width,
            (name, "centre"): sample.log[name].middle,
            (name, "delay"): equation[equation.sources[0], "delay"],
        }
        for name in motors
    ]
    effects = best.errors - sample.errors([equation, *map(equation.changed, terms)])[1:]
    news = effects - best.move_for(effects) @ best.jacobian
    spread = math.sqrt(sample.memory(best.errors)) * best.error
    for name, effect, new in zip(motors, effects, news, strict=True):
        power = float(new**2 @ best.weights) or math.nan
        most = abs(new * best.weights @ best.errors) / power + 3 * spread / math.sqrt(power)
        if (bound := float(most * np.ptp(effect))) < _NEGLIGIBLE * sample.motion:
            yield Exclusion("effect", (name, sample.sensor.name), bound)


def _unmatched(
    log: Log, sensor: Column, matches: list[Match], motors: list[str]
) -> Iterator[Exclusion]:
    """For a sensor with no law, the best match of all those tried is itself an upper bound."""
    change = float(np.nanstd(log.change(sensor.values, min(16, len(log) // 2))))
    if any(match.evidence > HINT for match in matches):  # something is there, if no law
        return
    for motor in motors:
        share = max((match.share for match in matches if match.motor == motor), default=1.0)
        if math.sqrt(share) < _NEGLIGIBLE:
            yield Exclusion("effect", (motor, sensor.name), 3 * math.sqrt(share) * change)


def _hidden_band(best: Fit) -> float:
    """The widest dead band that would have gone unnoticed."""
    source = best.equation.sources[0]
    motor, reach = best.sample.log[source], reach_of(best, source) or math.nan
    # A steeper line makes up for all but a seventh of a band, which must then pay for two edges.
    unpaid = 7 * math.sqrt(5 * best.price) * (best.error + best.sample.floor) / reach
    untried = float(np.diff(motor.levels).max())
    return max(
        unpaid, CLEAR * systematic_error(best) / reach, untried, NARROWEST_BAND * motor.width
    )
