"""Reading landmarks off the laws: the corners of each motor's shape, interlocks and end stops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qual_learner.core.law import Estimate, Term
from qual_learner.core.rule_model import Condition, Evidence, Landmark
from qual_learner.rules.influences import Influence
from qual_learner.rules.landmarks import Kind, Spaces, gather_evidence
from qual_learner.rules.signals import Signal

STOPS: dict[int, Kind] = {-1: "lower_stop", 1: "upper_stop"}
EDGES = {-1: "band_low", 1: "band_high"}

_NEAR_ZERO = 0.01  # of a variable's span: a neutral that is nearer to zero is zero
_AGREEMENT = 0.001  # of a variable's span: ranges that are nearer than this agree

Marks = dict[tuple[Term, str], Landmark]  # by a term and the name of one of its parameters


@dataclass(frozen=True, eq=False)
class _Corner:
    """A parameter of a term at which behaviour changes, as a value of `variable`."""

    influence: Influence
    variable: Signal
    estimate: Estimate
    is_zero: bool = False


def read_landmarks(influences: Sequence[Influence], spaces: Spaces) -> tuple[Spaces, Marks]:
    """Add the laws' landmarks. Two laws share one, the better known, if their ranges agree."""
    own = [each for each in influences if each.sensor.name == each.law.sensor]
    own = [each for each in own if not each.is_turned]
    corners = [corner for influence in own for corner in _corners(influence)]
    marks: Marks = {}
    for corner in sorted(corners, key=lambda corner: corner.estimate.high - corner.estimate.low):
        term, name = corner.influence.term, corner.variable.name
        if corner.is_zero:
            low = high = 0.0
            shared = spaces.of_kind(name, "given")
        else:
            low, high = _centred(corner.estimate, corner.variable)
            margin = _AGREEMENT * corner.variable.span
            taken = [mark for (other, _), mark in marks.items() if other == term]
            shared = [
                mark
                for mark in spaces.of_kind(name, "threshold")
                if mark not in taken and max(mark.low - high, low - mark.high) <= margin
            ]
        if shared:
            mark = min(shared, key=lambda mark: abs(mark.value - corner.estimate.value))
        elif corner.is_zero:
            spaces, mark = spaces.inserting(name, low, high, "given", None)
        else:
            spaces, mark = spaces.inserting(name, low, high, "threshold", _evidence(corner))
        marks[term, corner.estimate.name] = mark
    for influence in own:
        for direction in STOPS:
            spaces = _with_limit(influence, direction, spaces)
    return spaces, marks


def _corners(influence: Influence) -> Iterator[_Corner]:
    term, motor = influence.term, influence.motor
    for edge in filter(None, map(term.get, EDGES.values())):
        is_zero = edge.low <= 0 <= edge.high and abs(edge.value) <= _NEAR_ZERO * motor.span
        yield _Corner(influence, motor, edge, is_zero)
    for limit in filter(None, map(term.get, ("ignored_below", "ignored_above"))):
        yield _Corner(influence, motor, limit)
    # Where a load or another motor adds to the drive, the neutral shifts with that.
    is_sole = len(influence.law.terms) == 1 and not influence.has_load
    if (neutral := term.get("neutral")) and (is_sole or _is_zero(neutral, motor)):
        yield _Corner(influence, motor, neutral, _is_zero(neutral, motor))
    if not term.factor:
        return
    factor = influence.experience.signals[term.factor]
    if factor.is_switch:
        return
    for estimate in filter(None, map(term.get, ("open_above", "open_below", "factor_zero"))):
        if estimate.name != "factor_zero":
            yield _Corner(influence, factor, estimate)
        elif len(influence.factor_signs) > 1:
            yield _Corner(influence, factor, estimate, _is_zero(estimate, factor))


def _is_zero(estimate: Estimate, variable: Signal) -> bool:
    return estimate.low <= 0 <= estimate.high or abs(estimate.value) <= _NEAR_ZERO * variable.span


def _centred(estimate: Estimate, variable: Signal) -> tuple[float, float]:
    """Widen a range on one side, since a landmark's value is the middle of its range."""
    reach = min(max(estimate.value - estimate.low, estimate.high - estimate.value), variable.span)
    return estimate.value - reach, estimate.value + reach


def _evidence(corner: _Corner) -> Evidence | None:
    """Bin the rows along the corner's variable, by whether the sensor went the way it is driven."""
    influence = corner.influence
    drive = influence.drive(hindered=False)
    signal = influence.sensor if influence.order else influence.speed
    went = np.roll(signal.direction, influence.order)  # a rate is dated by the start of its step
    known = influence.where_known(np.roll(signal.rate, influence.order))
    side = -1 if corner.estimate.name in ("band_low", "ignored_below") else 1
    if corner.variable is influence.motor:
        values = influence.command
        direction = side if influence.slope(*influence.motor.limits) > 0 else -side
        direction *= influence.factor_signs[-1]
    else:
        values, direction = corner.variable.values, 1 if drive.max() >= -drive.min() else -1
        is_product = corner.estimate.name == "factor_zero"
        push = influence.scale * influence.curve(influence.command) if is_product else drive
        known &= (direction * push > 0) & ~np.isnan(values)
    effect = Condition(signal.name, 1 if influence.law.unsigned else direction)
    return gather_evidence(values[known], went[known] == effect.direction, effect)


def _with_limit(influence: Influence, direction: int, spaces: Spaces) -> Spaces:
    """Mark how far the sensor goes. Saturation, as at a top speed, is no end stop."""
    if not (limit := influence.limit(direction)):
        return spaces
    sensor, drive = influence.sensor, influence.drive()
    kind = STOPS[direction] if limit.name in STOPS.values() else "threshold"
    if kind != "threshold" and spaces.of_kind(sensor.name, kind):  # from the law's other term
        return spaces
    push = drive if influence.order else np.diff(influence.lagged(drive), append=0)
    pressed = influence.where_known(sensor.rate) & (direction * push > 0)
    moved = sensor.direction[pressed] == direction
    evidence = gather_evidence(sensor.values[pressed], moved, Condition(sensor.name, direction))
    return spaces.inserting(sensor.name, *_centred(limit, sensor), kind, evidence)[0]
