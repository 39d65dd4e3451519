"""Proposing changes to a law's dynamics: lags, limits, friction, loads and further motors.

Each proposal is simulated at a few trial values, all at once, and the other parameters are then
refitted to first order.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from qual_learner.laws.coordinates import HILLS, STOPS, drive_scale
from qual_learner.laws.equation import OWN, Changes, Equation, Key, own_values
from qual_learner.laws.factors import Options, gated
from qual_learner.laws.fitting import Fit
from qual_learner.laws.motion import drives
from qual_learner.laws.shapes import CURVES, EDGES

_REMOVABLE = (
    ("time_constant",),
    ("inertia",),
    ("friction",),
    ("slack",),
    ("drive_min",),
    ("drive_max",),
    ("slew_limit", "fall_limit"),
    ("fall_limit",),
    ("speed_limit",),
    ("lower_stop",),
    ("upper_stop",),
    ("drag", "load_centre"),
    ("stiffness", *HILLS),
    ("hill_low",),
    ("hill_high",),
    ("gravity_sine", "gravity_cosine", "wavenumber", "load_centre"),
)
_BINS = 50
_TRIAL = 0.03  # of its scale: the trial value of a parameter that the drive is linear in


@dataclass(frozen=True)
class _Trial:
    """One change, at several values. The parameter `scaled` is then fitted by least squares."""

    equations: list[Equation]
    scaled: Key | None = None


def propose_parts(best: Fit, options: Options) -> Iterator[tuple[Equation, float]]:
    """Give the best equation of each kind of change, with the loss expected of it."""
    equation, sample = best.equation, best.sample
    trials = [
        *_removals(equation),
        *_lags(equation, sample.step),
        *_limits(best),
        *_loads(best),
        *_motors(best, options),
        *map(_Trial, gated(best, options)),
    ]
    errors = sample.errors([equation, *(each for trial in trials for each in trial.equations)])
    ends = np.cumsum([1, *(len(trial.equations) for trial in trials)])
    for trial, first, last in zip(trials, ends, ends[1:], strict=False):
        example, left = trial.equations[0], errors[first:last]
        fixed = [key for key in best.keys if key not in example]
        fixed += [
            key
            for key in best.keys
            if key[1] == "delay" and key in example and example[key] != equation[key]
        ]
        free = best.all_but(fixed)
        left = left - best.move_for(left, free) @ best.jacobian
        scales = np.ones(len(left))
        if trial.scaled:
            rest = best.errors - best.move_for(best.errors, free) @ best.jacobian
            effects = rest - left
            scales = (effects * best.weights) @ rest / (effects**2 @ best.weights + 1e-300)
            left = rest - scales[:, None] * effects
        losses = sample.loss(left)
        chosen = trial.equations[losses.argmin()]
        if trial.scaled:
            chosen = chosen.changed({trial.scaled: chosen[trial.scaled] * scales[losses.argmin()]})
        yield chosen, float(losses.min())


def _trial(base: Equation, changes: Iterable[Changes], scaled: Key | None = None) -> _Trial:
    return _Trial([base.changed(change) for change in changes], scaled)


def _removals(equation: Equation) -> Iterator[_Trial]:
    for names in _REMOVABLE:
        if names[0] in equation.own:
            yield _trial(equation, [own_values(**dict.fromkeys(names))])
    banded = all(any((s, edge) in equation for edge in EDGES) for s in equation.sources)
    if equation.form != "level" and "offset" in equation.own and (banded or equation.factors):
        yield _trial(equation, [own_values(offset=None)])
    for key in (key for key in equation if key[1] == "source_lag"):
        delay = key[0], "delay"
        yield _trial(equation, [{key: None, delay: equation[delay] + equation[key]}])
    for source in equation.sources if len(equation.sources) > 1 else ():
        dropped = {(source, name): None for name in equation.parameters[source]}
        yield _trial(equation.with_factor(source, ""), [dropped])


def _lags(equation: Equation, step: float) -> Iterator[_Trial]:
    """Dead time trades against each lag, with a minimum of the loss at every whole row."""
    delays = {(source, "delay"): equation[source, "delay"] for source in equation.sources}
    for key, delay in list(delays.items())[:1]:
        rows = round(delay / step)
        others = {rows - 1, rows + 1, rows // 2, rows + 2 + rows // 2} - {-1, delay / step}
        yield _trial(equation, ({key: other * step} for other in sorted(others)))
    for source in (s for s in equation.sources if (s, "source_lag") not in equation):
        own_lag, key = (source, "source_lag"), (source, "delay")
        if source in equation.factors:
            shared = equation.own.get("time_constant", step)
            yield _trial(equation, [{own_lag: shared, **own_values(time_constant=None)}])
        if source in equation.factors or source != equation.sources[0]:
            times = 2 * step, max(delays[key], 4 * step)
            yield _trial(
                equation, ({own_lag: t, key: max(delays[key] - 0.7 * t, 0.0)} for t in times)
            )
    if lagging := with_another_lag(equation, step):
        yield _Trial(lagging)


def with_another_lag(equation: Equation, step: float) -> list[Equation]:
    """The equation with some of its dead time turned into a lag, if its form has room for one."""
    own = equation.own
    if equation.form != "acceleration" and "time_constant" not in own:
        name, lags = "time_constant", [0.5 * step, step, 2 * step, 4 * step, 7 * step]
    elif equation.form == "level" and "inertia" not in own:
        name, lags = "inertia", [step, 2 * step, 4 * step, max(own["time_constant"] / 4, 6 * step)]
    else:
        return []
    # A stepped lag holds the motion back by this long.
    return [
        equation.changed(own_values(**{name: lag})).delayed(-step / math.expm1(step / lag))
        for lag in lags
    ]


def _limits(best: Fit) -> Iterator[_Trial]:
    """A limit bends the response as a curve does, so each is also tried in a curve's place."""
    equation, sample = best.equation, best.sample
    own, is_level = equation.own, equation.form == "level"
    curves = {key: None for key in equation if key[1] in CURVES}
    bases = [equation, equation.changed(curves)] if curves else [equation]
    ends = np.quantile(sample.target, [0.003, 0.997]) + 2 * sample.sensor.noise * np.array([1, -1])
    span = max(sample.horizon // 10, 1)
    speeds = sample.log.change(sample.sensor.values, span)[sample.ticks] / (span * sample.step)
    speeds = np.nan_to_num(speeds)
    tops = ends if is_level else np.quantile(speeds, [0.02, 0.98])
    if equation.form == "acceleration":
        tops = np.quantile(drives([equation], sample.windows), [0.15, 0.85])
    pairs = [(("drive_min", "drive_max"), tops, STOPS)]
    pairs += [] if sample.sensor.period else [(STOPS, ends, ("drive_min", "drive_max"))]
    for names, values, rivals in pairs:
        new = {name: float(v) for name, v in zip(names, values, strict=True) if name not in own}
        groups = [*({name: value} for name, value in new.items()), *[new] * (len(new) == 2)]
        for base, group in ((base, group) for base in bases for group in groups):
            swapped = {rivals[names.index(name)]: None for name in group if is_level}
            yield _trial(base, [own_values(**group, **swapped)])

    fastest = float(np.quantile(np.abs(speeds), 0.97)) or sample.motion / sample.step
    if not is_level and "speed_limit" not in own:
        yield _trial(equation, [own_values(speed_limit=fastest, drive_min=None, drive_max=None)])
    if "slew_limit" in own:
        if "fall_limit" not in own:
            yield _trial(
                equation, (own_values(fall_limit=own["slew_limit"] * k) for k in (0.7, 1.4))
            )
    elif is_level:
        yield _trial(equation, (own_values(slew_limit=fastest * k) for k in (0.8, 1.2)))
    else:
        yield _trial(
            equation, (own_values(slew_limit=fastest / (k * sample.step)) for k in (2, 5, 12))
        )


def _loads(best: Fit) -> Iterator[_Trial]:
    equation, sample = best.equation, best.sample
    own = equation.own
    if equation.form == "level" and not equation.unsigned:
        if "slack" not in own:
            yield _trial(equation, (own_values(slack=best.error * k) for k in (0.7, 2)))
        if "drag" not in own and "time_constant" in own:
            rests = any(key[1] in EDGES for key in equation)
            centres = [own["offset"]] if rests else [sample.sensor.middle, *sample.sensor.span]
            drags = (
                own_values(drag=_TRIAL / sample.sensor.width, load_centre=at) for at in centres
            )
            yield _trial(equation, drags, (OWN, "drag"))
    if "friction" in own or not equation.sources:
        return
    source = equation.sources[0]
    term, motor = equation.parameters[source], sample.log[source]
    if edges := [term[edge] for edge in EDGES if edge in term]:
        middle = sum(edges) / 2 if len(edges) == 2 else term["centre"]
        friction = abs(term["gain"] * (edges[0] - middle))
        # Friction holds a moving body back too, so a band alone comes out too narrow.
        yield _trial(
            equation,
            (
                {(source, e): middle + wider * (term[e] - middle) for e in EDGES if e in term}
                | dict(own_values(friction=friction * wider * share))
                for wider, share in ((1, 0.15), (1, 0.4), (1, 1), (1.5, 1), (2.5, 1))
            ),
        )
    elif not equation.factors and not equation.unsigned:
        is_level = equation.form == "level"
        is_alone = not equation.has_load and len(equation.sources) == 1
        # A speed sticks at zero, which is the reading that it has most often.
        counts, bins = np.histogram(sample.target, _BINS)
        rest = float(bins[counts.argmax() :][:2].mean()) if is_level else None
        offset = own.get("offset", 0.0) - (rest or 0.0)
        middle = term["centre"] - offset / term["gain"] * is_alone
        changes = (
            {(source, "band_low"): middle - half, (source, "band_high"): middle + half}
            | dict(
                own_values(
                    friction=abs(term["gain"]) * half,
                    offset=rest if is_alone else own.get("offset"),
                )
            )
            for half in (motor.width * np.array([0.02, 0.06, 0.15])).tolist()
        )
        yield _trial(equation, changes)


def _motors(best: Fit, options: Options) -> Iterator[_Trial]:
    equation, sample = best.equation, best.sample
    first_delay = equation[equation.sources[0], "delay"]
    for name, lag in options.motors.items():
        if name in equation.sources or name in equation.factors.values():
            continue
        motor = sample.log[name]
        gain = _TRIAL * drive_scale(equation, sample) / motor.width
        term = {(name, "gain"): gain, (name, "centre"): motor.middle}
        term |= own_values(offset=equation.own.get("offset", 0.0))
        delays = sorted({first_delay, lag * sample.step})
        yield _trial(equation, (term | {(name, "delay"): d} for d in delays), (name, "gain"))
