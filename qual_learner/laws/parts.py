"""Proposing changes to a law's dynamics: lags, limits, friction, further motors and factors.

Each proposal is simulated at a few trial values, all at once, and the other parameters are then
refitted to first order.
"""

import cmath
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.law import Form
from qual_learner.laws.coordinates import FORCES, HILLS, SLOPES, STOPS, drive_scale
from qual_learner.laws.equation import OWN, Changes, Equation, Key, shape
from qual_learner.laws.fitting import Fit
from qual_learner.laws.motion import drives
from qual_learner.laws.shapes import CURVES, EDGES, LIMITS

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
_TRIAL = 0.03  # of its scale: the trial value of a parameter that the drive is linear in
_HINT = 0.15  # the least correlation with the errors for which a factor is tried


@dataclass(frozen=True)
class Options:
    """What a sensor's law may draw on.

    Attributes:
        motors: With the delay, in rows, at which each best matches the sensor.
        factors: For each motor, the variables that do not depend on it.
        curves: Whether the parts that fit nearly any response are allowed.
    """

    motors: Mapping[str, int]
    factors: Mapping[str, Sequence[str]]
    curves: bool = True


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
        *_gates(best, options),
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
    yield from _unscreened(best, options)


def _trial(base: Equation, changes: Iterable[Changes], scaled: Key | None = None) -> _Trial:
    return _Trial([base.changed(change) for change in changes], scaled)


def _own(**values: float | None) -> Changes:
    return {(OWN, name): value for name, value in values.items()}


def _removals(equation: Equation) -> Iterator[_Trial]:
    for names in _REMOVABLE:
        if names[0] in equation.own:
            yield _trial(equation, [_own(**dict.fromkeys(names))])
    banded = all(any((s, edge) in equation for edge in EDGES) for s in equation.sources)
    if equation.form != "level" and "offset" in equation.own and (banded or equation.factors):
        yield _trial(equation, [_own(offset=None)])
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
            yield _trial(equation, [{own_lag: shared, **_own(time_constant=None)}])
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
        name, lags = "time_constant", [0.5 * step, step, 2 * step, 4 * step]
    elif equation.form == "level" and "inertia" not in own:
        name, lags = "inertia", [step, 2 * step, 4 * step, max(own["time_constant"] / 4, 6 * step)]
    else:
        return []
    # A stepped lag holds the motion back by this long.
    return [
        equation.changed(_own(**{name: lag})).delayed(-step / math.expm1(step / lag))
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
            yield _trial(base, [_own(**group, **swapped)])

    fastest = float(np.quantile(np.abs(speeds), 0.97)) or sample.motion / sample.step
    if not is_level and "speed_limit" not in own:
        yield _trial(equation, [_own(speed_limit=fastest, drive_min=None, drive_max=None)])
    if "slew_limit" in own:
        if "fall_limit" not in own:
            yield _trial(equation, (_own(fall_limit=own["slew_limit"] * k) for k in (0.7, 1.4)))
    elif is_level:
        yield _trial(equation, (_own(slew_limit=fastest * k) for k in (0.8, 1.2)))
    else:
        yield _trial(equation, (_own(slew_limit=fastest / (k * sample.step)) for k in (2, 5, 12)))


def _loads(best: Fit) -> Iterator[_Trial]:
    equation, sample = best.equation, best.sample
    own = equation.own
    if equation.form == "level" and not equation.unsigned:
        if "slack" not in own:
            yield _trial(equation, (_own(slack=best.error * k) for k in (0.7, 2)))
        if "drag" not in own and "time_constant" in own:
            rests = any(key[1] in EDGES for key in equation)
            centres = [own["offset"]] if rests else [sample.sensor.middle, *sample.sensor.span]
            drags = (_own(drag=_TRIAL / sample.sensor.width, load_centre=at) for at in centres)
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
                | dict(_own(friction=friction * wider * share))
                for wider, share in ((1, 0.15), (1, 0.4), (1, 1), (1.5, 1), (2.5, 1))
            ),
        )
    elif equation.form != "level" and not equation.factors:
        is_alone = not equation.has_load and len(equation.sources) == 1
        middle = term["centre"] - own.get("offset", 0.0) / term["gain"] * is_alone
        changes = [
            {(source, "band_low"): middle - half, (source, "band_high"): middle + half}
            | dict(
                _own(
                    friction=abs(term["gain"]) * half,
                    offset=None if is_alone else own.get("offset"),
                )
            )
            for half in (motor.width * np.array([0.02, 0.06, 0.15])).tolist()
        ]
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
        term |= _own(offset=equation.own.get("offset", 0.0))
        delays = sorted({first_delay, lag * sample.step})
        yield _trial(equation, (term | {(name, "delay"): d} for d in delays), (name, "gain"))


def likeliest_factor(best: Fit, options: Options) -> tuple[str, float]:
    """The variable that the first term's effect varies most with, and that correlation."""
    source, sample = best.equation.sources[0], best.sample
    effect = best.jacobian[best.keys.index((source, "gain"))]
    scores = {"": 0.0}
    for name in options.factors.get(source, ()):
        values = sample.log[name].filled[sample.ticks]
        values = values - values.mean()
        for form in (
            lambda x: x,
            lambda x: np.r_[0, 0, 0, x[3:] - x[:-3]] * _within(sample.window_of),
        ):
            plain, errors = form(effect), form(best.errors)
            scaled = plain * values
            scaled -= plain * (plain @ scaled) / (plain @ plain + 1e-300)
            score = float(
                scaled @ errors / (np.linalg.norm(scaled) * np.linalg.norm(errors) + 1e-300)
            )
            scores[name] = max(scores.get(name, 0.0), score, key=abs)
    name = max(scores, key=lambda name: abs(scores[name]))
    grows = scores[name] * best.equation[source, "gain"]
    return (name, float(np.sign(grows))) if abs(scores[name]) > _HINT else ("", 0.0)


def _within(windows: Ints) -> Floats:
    return np.asarray(np.r_[0, 0, 0, windows[3:] == windows[:-3]])


def _unfactored(equation: Equation, best: Fit) -> Equation:
    """The first term at its factor's mean."""
    source = equation.sources[0]
    term, scale = equation.parameters[source], 1.0
    if "factor_zero" in term:
        factor = best.sample.log[equation.factors[source]]
        scale = float(np.nanmean(factor.values)) - term["factor_zero"]
    changes = {(source, name): None for name in ("factor_zero", "open_above", "open_below")}
    return _scaled(equation.with_factor(source, "").changed(changes), source, scale)


def with_offset(equation: Equation) -> Equation:
    """Turn a plain term's neutral into part of the offset, which says the same."""
    source = equation.sources[0]
    term = equation.parameters[source]
    if "neutral" not in term or equation.factors or equation.unsigned or term.keys() & LIMITS:
        return equation
    unshifted = equation.changed({(source, "neutral"): None})
    shift = float(shape(unshifted.parameters[source], np.array(term["neutral"])))
    return unshifted.changed(_own(offset=equation.own.get("offset", 0.0) - shift))


def _scaled(equation: Equation, source: str, scale: float) -> Equation:
    term = equation.parameters[source]
    return equation.changed({(source, n): v * scale for n, v in term.items() if n in SLOPES})


def _gates(best: Fit, options: Options) -> Iterator[_Trial]:
    name, side = likeliest_factor(best, options)
    source = best.equation.sources[0]
    names = [best.equation.factors[source]] if (source, "factor_zero") in best.equation else []
    for factor in (best.sample.log[name] for name in sorted({name, *names} - {""})):
        if factor.is_switch or factor.period:
            continue
        if factor.name in names:
            mean = float(np.nanmean(factor.values))
            side = float(np.sign(mean - best.equation[source, "factor_zero"]))
        base = _unfactored(best.equation, best).with_factor(source, factor.name)
        key = source, "open_above" if side > 0 else "open_below"
        if not any((source, name) in base for name in (*EDGES, "neutral")):
            base = base.changed({(source, "neutral"): base[source, "centre"]})
        places = factor.at(np.linspace(0.1, 0.9, 9)).tolist()
        shares = {at: max(np.mean(side * (factor.filled - at) > 0), 0.3) for at in places}
        yield _Trial([_scaled(base, source, 1 / shares[at]).changed({key: at}) for at in places])


def _as_rate(best: Fit) -> Equation:
    """A level, without the pull that makes it settle, and with straight terms."""
    equation, own = best.equation, best.equation.own
    lag = own["time_constant"]
    kept = {name: own[name] for name in STOPS if name in own}
    kept["offset"] = (own["offset"] - float(best.sample.target.mean())) / lag
    kept["time_constant"] = own.get("inertia", best.sample.step)
    return _converted(equation, "rate", kept, 1 / lag)


def _as_spring(best: Fit) -> Equation | None:
    """A pendulum, with its load made straight where it swings."""
    equation, own, centre = best.equation, best.equation.own, float(best.sample.target.mean())
    turn = cmath.exp(1j * own["wavenumber"] * (centre - own["load_centre"]))
    load = turn * complex(own["gravity_sine"], own["gravity_cosine"])
    if (stiffness := own["wavenumber"] * load.real) <= 0 or "time_constant" not in own:
        return None
    kept = {name: own[name] for name in STOPS if name in own}
    kept["offset"] = centre + (own.get("offset", 0.0) - load.imag) / stiffness
    kept |= {"time_constant": 1 / stiffness, "inertia": own["time_constant"]}
    return _converted(equation, "level", kept, 1 / stiffness)


def _converted(equation: Equation, form: Form, own: dict[str, float], scale: float) -> Equation:
    converted = replace(equation, form=form, parameters={**equation.parameters, OWN: own})
    for source in equation.sources:
        converted = _scaled(converted, source, scale)
    return converted.changed({key: None for key in converted if key[1] in CURVES})


def _unscreened(best: Fit, options: Options) -> Iterator[tuple[Equation, float]]:
    """Changes that are too far from the present law to judge without fitting them."""
    equation, sample = best.equation, best.sample
    own, source = equation.own, equation.sources[0]
    hopeful = best.loss - 8 * best.price
    horizon = sample.horizon * sample.step
    if equation.form == "rate" and own.get("time_constant", 0.0) > horizon:
        forces = [key for key in equation if key[1] in (*SLOPES, *FORCES, "stiffness")]
        changes: dict[Key, float | None] = {
            key: equation[key] / own["time_constant"] for key in forces
        }
        undamped = equation.changed({**changes, **_own(time_constant=None)})
        yield replace(undamped, form="acceleration"), best.loss
    if source in equation.factors:
        yield with_offset(_unfactored(equation, best)), best.loss
    if "inertia" in own and "friction" not in own and (source, "band_high") in equation:
        # A body that coasts to rest at a steady rate looks like one that swings.
        friction = abs(equation[source, "gain"]) * sample.log[source].width / 25
        coasting = equation.changed(_own(friction=friction, inertia=None))
        yield coasting.delayed(own["inertia"] / 2), best.loss - 2 * best.price
    if equation.form == "rate" and "wavenumber" in own and (spring := _as_spring(best)):
        yield spring, best.loss
    if equation.form == "level" and "time_constant" in own and not equation.unsigned:
        if own["time_constant"] > 4 * horizon:
            yield _as_rate(best), best.loss
        is_bent = "drag" in own or any(key[1] in CURVES for key in equation)
        if is_bent and own.get("inertia", 0.0) > own["time_constant"] / 4:
            wavenumber = 2 / sample.sensor.width  # a swing of a radian each way
            weight = 1 / (wavenumber * own["time_constant"])
            gravity = _own(wavenumber=wavenumber, gravity_sine=weight, gravity_cosine=0.0)
            swinging = _as_rate(best).changed(
                {**gravity, **_own(load_centre=float(sample.target.mean()))}
            )
            yield swinging, best.loss - best.price
    if equation.form == "level" and "slew_limit" not in own and "time_constant" in own:
        # A lag stands in for a top speed so well that the limit alone changes little.
        speeds = sample.log.change(sample.sensor.values, 3)[sample.ticks] / (3 * sample.step)
        fastest = float(np.nanquantile(np.abs(speeds), 0.9))
        limited = _own(slew_limit=fastest, time_constant=sample.step, inertia=None)
        if fastest > 0 and best.error > 1.2 * sample.sensor.noise + sample.floor:
            yield equation.changed(limited), best.loss - 2 * best.price
    name, side = likeliest_factor(best, options)
    if (source, "open_above") in equation or (source, "open_below") in equation:
        name, side = equation.factors[source], 1 if (source, "open_above") in equation else -1
    elif name == equation.factors.get(source):
        return
    if name:
        factor, term = sample.log[name], equation.parameters[source]
        zero = float(factor.at(0.5 - 0.6 * side))
        product = _unfactored(equation, best).with_factor(source, name)
        product = _scaled(product, source, 1 / (float(np.nanmean(factor.values)) - zero))
        changes = {(source, "factor_zero"): zero} | dict.fromkeys(
            (name, key) for key in equation.parameters.get(name, ())
        )
        if not any(edge in term for edge in EDGES):
            changes[source, "neutral"] = term.get("neutral", term["centre"])
        yield product.changed(changes), hopeful
