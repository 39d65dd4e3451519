"""A law of motion as a sentence: its drive, its timing, and then one clause for each part."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from string import Formatter

import numpy as np

from qual_learner.core.law import Estimate, Law, Parameters, Term
from qual_learner.core.wording import Wording, listing
from qual_learner.laws.equation import BENDS, shape
from qual_learner.report.law_curves import law_curves
from qual_learner.report.law_numbers import Numbers, around, scaled, significant, spread, with_unit

_VERBS = {"level": "settles at", "rate": "moves at", "acceleration": "accelerates at"}
_FOLLOWING = 0.1  # a follower's gain is this near 1, and its offset this share of its span
_SHAPE_ORIGINS = ("band_high", "band_low", "centre", "neutral")
_FLAT = 0.05  # of the gain: a slope that is less has levelled off
_NUDGE = 1e-4  # of a command's span, to measure a slope over
_EXACTLY = 0.01  # nearer than this, neither is worth saying
_PLAIN = ("delay", "source_lag", "gain", "centre")
_CURVED = ("curvature", "skew", "taper", "bend_", "drag", "slack")
_BOUNDS = ("lower_stop", "upper_stop", "drive_m")

# A clause is said if the law has each estimate that it names, and no earlier clause named one.
# "a+b" is a pair of them. A prefix keeps a clause to one form of law.
_ORIGINS = (
    " beyond a dead band of {band_low+band_high:to}",
    " above a threshold of {band_high}",
    " below a threshold of {band_low}",
    " from a neutral of {neutral}",
    " (counted from {centre})",
)
_RESPONSE = (
    "with time constants of {time_constant} and {inertia}",
    "with a time constant of {time_constant}",
    "with inertia of {inertia}",
    "level: rising by up to {slew_limit} and falling by up to {fall_limit}",
    "level: changing by up to {slew_limit}",
    "level: falling by up to {fall_limit}",
    "accelerating at up to {slew_limit} upwards and {fall_limit} downwards",
    "accelerating at up to {slew_limit}",
    "accelerating downwards at up to {fall_limit}",
    "with a top speed of {speed_limit}",
)
_LIMITS = (
    "saturating at {drive_min+drive_max}",
    "saturating at {drive_max}",
    "saturating at {drive_min}",
    "between stops at {lower_stop+upper_stop}",
    "with a lower stop at {lower_stop}",
    "with an upper stop at {upper_stop}",
)
_TERM_REMARKS = (
    "{source} acts through a lag of its own, with a time constant of {source_lag}",
    "it starts beyond {source} = {band_low+band_high}",  # dry friction's band: see _term
    "it starts above {source} = {band_high}",
    "it starts below {source} = {band_low}",
    "in reverse it is {reverse_gain} {each} of {source}",
    "it jumps to {jump_low+jump_high} as {source} leaves the band",
    "it jumps to {jump_high} as {source} leaves the band upwards",
    "it jumps to {jump_low} as {source} leaves the band downwards",
    "it ignores {source} outside {ignored_below+ignored_above:to}",
    "it ignores {source} above {ignored_above}",
    "it ignores {source} below {ignored_below}",
    "{source} acts only while {factor} is between {open_above} and {open_below}",
    "{source} acts only while {factor} is above {open_above}",
    "{source} acts only while {factor} is below {open_below}",
)


def law_sentence(words: Wording, law: Law) -> str:
    """ "speed settles at 0.435 for each volt of u beyond a dead band of ±1.10 V, after 0.06 s"."""
    own = _Teller(Numbers(words, law), law)
    terms = [_Teller(Numbers(words, law, term), term) for term in law.terms]
    if _has_friction_band(law):  # the commands that start it say as much
        del own.unsaid["friction"]
    delays = [term.say("{delay}") or "0" for term in terms]
    delays = ["" if delay.split()[0] == "0" else delay for delay in delays]
    if law.is_function:
        return f"{law.sensor} {_sine(own, terms[0])}"
    if opening := _following(own, terms):
        timing = delays[0] and f"{delays[0]} behind"
    elif len(set(delays)) > 1:
        opening, timing = _drive(own, terms, delays), ""
    else:
        opening = _drive(own, terms, [""] * len(terms))
        timing = f"after {delays[0]}" if any(delays) else ""
    remarks = [
        *(remark for term in terms for remark in _term_remarks(term)),
        *_gravity(own),
        *_hills(own),
        own.say("it stops up to {slack} short"),
        _friction(own),
        *_drag(own),
        "the reading has no sign" * law.unsigned,
    ]
    response = *own.say_all(_RESPONSE), _top_speeds(own), *own.say_all(_LIMITS)
    main = ", ".join(filter(None, (f"{law.sensor} {opening}", timing, *response)))
    return "; ".join(filter(None, (main, *remarks)))


def source_of(term: Term) -> str:
    others = (f"{len(term.together)} other motors",) if term.together[1:] else term.together
    return f"{listing((term.source, *others))} as one" if others else term.source


class _Teller:
    """Fills in clauses from a law's or a term's estimates, using each estimate only once."""

    def __init__(self, numbers: Numbers, parameters: Parameters) -> None:
        self.numbers = numbers
        self.unsaid = {estimate.name: estimate for estimate in parameters.estimates}

    def say(self, template: str) -> str:
        numbers, term = self.numbers, self.numbers.term
        names = {"source": term.source, "factor": term.factor, "each": numbers.each(term.source)}
        form, _, clause = template.rpartition(": ")
        pieces = list(Formatter().parse(clause))
        fields = [field for _, field, _, _ in pieces if field and field not in names]
        needed = {name for field in fields for name in field.split("+")}
        if form not in ("", numbers.law.form) or not needed <= self.unsaid.keys():
            return ""
        text = ""
        for literal, field, joiner, _ in pieces:
            if not field or field in names:
                text += literal + names.get(field or "", "")
                continue
            first, *second = map(self.unsaid.pop, field.split("+"))
            pair = numbers.pair(first, second[0], joiner or "and") if second else ""
            text += literal + (pair or numbers.quantity(first))
        return text

    def say_all(self, templates: tuple[str, ...]) -> list[str]:
        return list(filter(None, map(self.say, templates)))


def _following(own: _Teller, terms: list[_Teller]) -> str:
    """ "follows target within 2.6", if the sensor reads about what its one source does."""
    law, words = own.numbers.law, own.numbers.words
    if law.form not in ("level", "copy") or len(terms) != 1 or law.unsigned:
        return ""
    numbers, term = terms[0].numbers, law.terms[0]
    units = {words.unit(name) for name in (law.sensor, term.source)} - {""}
    if not (gain := term.get("gain")) or len(units) > 1:
        return ""
    # A target in degrees may drive a reading in radians; one without a unit is in the reading's.
    ratio = 1 / numbers.scale("gain") if words.unit(term.source) == words.unit(law.sensor) else 1.0
    if not _is_straight(term) or law.get("drag"):
        return _following_loosely(own, terms[0], ratio)
    gain = scaled(gain, 1 / ratio)
    offset = law.get("offset") or around("offset", 0, 0)
    offset = around("offset", offset.value - ratio * term.value("centre"), spread(offset))
    share = abs(offset.value) / (words.rules.sensing_of(law.sensor).width or math.inf)
    if max(abs(gain.value - 1), share) > _FOLLOWING:
        return ""
    text = f"{'copies' if law.is_derived else 'follows'} {term.source}"
    text += own.say(" within {slack}")
    if abs(gain.value - 1) > max(_EXACTLY, spread(gain)):
        bare = replace(gain, name="ratio")
        text += f", with a gain of {numbers.quantity(bare)}"
    if share > _EXACTLY and not numbers.is_zero(offset):
        text += f", offset by {numbers.quantity(offset)}"
    return text


def _following_loosely(own: _Teller, teller: _Teller, ratio: float) -> str:
    """A servo that sags unevenly is told by its widest gap, and not by the curve of that."""
    law, term, words = own.numbers.law, teller.numbers.term, own.numbers.words
    if law.is_derived or term.factor or not _has_only(term, (*_PLAIN, *_CURVED)):
        return ""
    free = tuple(each for each in law.estimates if not each.name.startswith(_BOUNDS))
    curves = law_curves(words.rules, replace(law, estimates=free), term)
    gap = float(np.abs(curves.steady - ratio * curves.commands).max())
    if not gap < _FOLLOWING * words.rules.sensing_of(law.sensor).width:
        return ""
    for told in (own, teller):
        for name in [name for name in told.unsaid if name.startswith(_CURVED)]:
            del told.unsaid[name]
    within = with_unit(significant(gap * words.scale(law.sensor)), words.unit(law.sensor))
    return f"follows {term.source} within {within}"


def _is_straight(term: Term) -> bool:
    """Whether it is just gain × (source − centre), wherever it is obeyed."""
    return _has_only(term, (*_PLAIN, "ignored_", "open_"))


def _has_only(term: Term, prefixes: tuple[str, ...]) -> bool:
    return all(estimate.name.startswith(prefixes) for estimate in term.estimates)


def _drive(own: _Teller, terms: list[_Teller], delays: list[str]) -> str:
    """ "settles at 20.0, plus 1.00 for each unit of heat"."""
    law, words = own.numbers.law, own.numbers.words
    base = law.get("offset") or around("offset", 0, 0)
    parts = []
    for teller, delay in zip(terms, delays, strict=True):
        term = teller.numbers.term
        gain = term.get("gain") or around("gain", 0, 0)
        sensing = words.rules.sensing_of(term.source)
        is_near_zero = abs(centre := term.value("centre")) <= 1.5 * sensing.width
        if _is_straight(term) and not term.factor and is_near_zero:  # so measure it from zero
            uncertain = math.hypot(spread(base), spread(gain) * centre)
            base = around("offset", base.value - gain.value * centre, uncertain)
            teller.unsaid.pop("centre", None)
        parts.append((gain, teller, f" after {delay}" if delay else ""))
    text = "" if own.numbers.is_zero(base) and parts else own.numbers.quantity(base)
    for gain, teller, delay in parts:
        sign = -1 if text and gain.value < 0 else 1
        text += f", {'plus' if sign > 0 else 'minus'} " if text else ""
        text += _term(teller, scaled(gain, sign)) + delay
    return f"{_VERBS.get(law.form, 'is')} {text}"


def _term(teller: _Teller, gain: Estimate) -> str:
    """ "0.435 for each volt of u beyond a dead band of ±1.10 V"."""
    numbers = teller.numbers
    law, term = numbers.law, numbers.term
    if law.is_derived and _is_straight(term) and not term.factor and "centre" not in teller.unsaid:
        size = numbers.number(gain) + numbers.caveat(gain)
        subject = f"the rate of {term.source}" if law.form == "derivative" else term.source
        return (
            subject
            if abs(gain.value * numbers.scale("gain") - 1) <= _EXACTLY
            else f"{size} × {subject}"
        )
    text = numbers.quantity(gain)
    if zero := term.get("factor_zero"):
        shift = f"{'-' if zero.value > 0 else '+'} {numbers.number(zero).lstrip('-')}"
        text += f" × {term.factor}" if numbers.is_zero(zero) else f" × ({term.factor} {shift})"
    text += f" {numbers.each(term.source)} of {source_of(term)}"
    if (neutral := term.get("neutral")) and numbers.is_zero(neutral):
        return text
    if (centre := term.get("centre")) and numbers.number(centre) == "0":
        teller.unsaid.pop("centre", None)
    is_friction = _has_friction_band(law) and term is law.terms[0]
    origin = " past dry friction" if is_friction else ""
    return text + (origin or next(filter(None, map(teller.say, _ORIGINS)), ""))


def _top_speeds(own: _Teller) -> str:
    """A rate's limits, as speeds. One that is on the far side of rest is left as a saturation."""
    law, numbers = own.numbers.law, own.numbers
    ways = ("drive_max", 1, "upwards"), ("drive_min", -1, "downwards")
    speeds = {
        way: scaled(own.unsaid.pop(name), sign)
        for name, sign, way in ways
        if law.form == "rate" and sign * law.value(name) > 0
    }
    if len(speeds) == 2:
        both = numbers.pair(scaled(speeds["downwards"], -1), speeds["upwards"])
        if both.startswith("±"):
            return f"with a top speed of {both[1:]}"
    each = listing(f"{numbers.quantity(speed)} {way}" for way, speed in speeds.items())
    return each and f"with a top speed of {each}"


def _friction(own: _Teller) -> str:
    size, term = own.say("{friction}"), own.numbers.opposed
    return size and f"dry friction takes {size} off {term.source if term else 'that'}"


def _has_friction_band(law: Law) -> bool:
    edges = (term.get(edge) for term in law.terms[:1] for edge in ("band_low", "band_high"))
    return bool(law.get("friction")) and any(edges)


def _term_remarks(teller: _Teller) -> Iterator[str]:
    numbers, term = teller.numbers, teller.numbers.term
    if (zero := term.get("factor_zero")) and not numbers.is_zero(zero):
        low, high = numbers.words.rules.sensing_of(term.factor).span
        if (low, high) == (0, 1) and low < zero.low and zero.high < high:
            yield f"{term.factor} sets the sign"
        else:
            yield f"{term.source} has no effect at {term.factor} = {numbers.quantity(zero)}"
    yield from teller.say_all(_TERM_REMARKS)
    if any(name.startswith(_CURVED) for name in teller.unsaid):
        yield from _curve(numbers)


def _curve(numbers: Numbers) -> Iterator[str]:
    """The gain beyond each bend, and at the ends of a curve."""
    term, words = numbers.term, numbers.words
    values = {each.name: each.value for each in term.estimates if "ignored" not in each.name}
    sensing = words.rules.sensing_of(term.source)

    def slope(command: float, side: int) -> float:
        nudge = side * _NUDGE * (sensing.width or 1)
        first, second = shape(values, np.array([command + nudge, command + 2 * nudge]))
        return float(second - first) / nudge

    def about(gain: float) -> str:
        return "about " + significant(gain * numbers.scale("gain"))

    origin = next((values[name] for name in _SHAPE_ORIGINS if name in values), 0.0)
    for bend in sorted(filter(None, map(term.get, BENDS)), key=lambda each: each.value):
        side = 1 if bend.value > origin else -1
        gain = slope(bend.value, side)
        is_flat = abs(gain) < _FLAT * abs(term.value("gain"))
        yield (
            f"{'it levels off' if is_flat else f'the gain is {about(gain)}'} "
            f"{'above' if side > 0 else 'below'} {term.source} = {numbers.quantity(bend)}"
        )
    if values.keys() & {"curvature", "skew", "taper"}:
        ends = {end: slope(end, side) for end, side in zip(sensing.span, (1, -1), strict=True)}
        places: dict[str, list[str]] = defaultdict(list)
        for end in filter(ends.get, ends):
            places[about(ends[end])].append(words.quantity(term.source, end))
        gains = (f"{gain} at {term.source} = {listing(at)}" for gain, at in places.items())
        yield f"it curves, to a gain of {listing(gains)}"


def _drag(own: _Teller) -> Iterator[str]:
    """A negative drag is a gain that grows with the reading."""
    if drag := own.unsaid.get("drag"):
        numbers, centre = own.numbers, own.numbers.law.get("load_centre")
        square = "its square"
        if centre and numbers.number(centre) != "0":
            square = f"the square of its distance from {numbers.quantity(centre)}"
        verb = "drag takes off" if drag.value > 0 else "it goes further by"
        yield f"{verb} {numbers.number(scaled(drag, np.sign(drag.value)))} × {square}"


def _gravity(own: _Teller) -> Iterator[str]:
    """a sin θ + b cos θ is A sin(θ + φ), where A = √(a² + b²); it pulls towards θ = −φ."""
    law, numbers = own.numbers.law, own.numbers
    parts = [each for each in map(law.get, ("gravity_sine", "gravity_cosine")) if each]
    sine, cosine = law.value("gravity_sine"), law.value("gravity_cosine")
    if size := math.hypot(sine, cosine):
        wavenumber, uncertain = law.value("wavenumber", 1.0), max(map(spread, parts))
        rest = law.value("load_centre") - math.atan2(cosine, sine) / wavenumber
        place = numbers.quantity(around("load_centre", rest, uncertain / size / abs(wavenumber)))
        pull = numbers.quantity(around("gravity_sine", size, uncertain))
        yield f"gravity pulls it towards {place}, by up to {pull}"


def _hills(own: _Teller) -> Iterator[str]:
    places = "outside {hill_low+hill_high:to}", "below {hill_low}", "above {hill_high}"
    if "stiffness" in own.unsaid and (where := next(filter(None, map(own.say, places)), "")):
        numbers = own.numbers
        each = numbers.each(numbers.law.sensor, "stiffness")
        yield f"{where} a slope or a spring pushes it back, by {own.say('{stiffness}')} {each}"


def _sine(own: _Teller, teller: _Teller) -> str:
    """a sin θ + b cos θ is A cos(θ − φ), where A = √(a² + b²) and tan φ = a / b."""
    numbers, term = teller.numbers, teller.numbers.term
    turn, sine, cosine = term.get("turn"), term.value("sine"), term.value("cosine")
    size = math.hypot(sine, cosine)
    uncertain = max(map(spread, filter(None, map(term.get, ("sine", "cosine")))), default=0.0)
    if not (turn and turn.value and size):
        return f"does not depend on {term.source}"
    period = math.tau / abs(turn.value)
    peak = term.value("centre") + math.atan2(sine, cosine) / turn.value
    middle = own.numbers.law.get("offset") or around("offset", 0, 0)
    figures = (
        numbers.quantity(around("sine", size, uncertain)),
        own.numbers.quantity(middle),
        numbers.quantity(around("taper", period, period * spread(turn) / abs(turn.value))),
        numbers.quantity(around("neutral", peak, uncertain / size / abs(turn.value))),
    )
    return (
        "is a sine of {source}, with an amplitude of {} about {}, a period of {} "
        "and a peak at {source} = {}"
    ).format(*figures, source=term.source)
