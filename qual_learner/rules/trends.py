"""What can be said of a sensor that no law describes: which way a motor sends it, and how far."""

from collections.abc import Iterator

import numpy as np

from qual_learner.core.arrays import count_visits, spread_evenly
from qual_learner.core.rule_model import Condition
from qual_learner.rules.correlation import rise_together
from qual_learner.rules.drafts import Draft
from qual_learner.rules.landmarks import Spaces, gather_evidence
from qual_learner.rules.law_landmarks import STOPS
from qual_learner.rules.rows import number_occasions
from qual_learner.rules.signals import Signal
from qual_learner.rules.trials import Claim, Events, Trials

_MOST_ROWS, _BLOCK = 20_000, 500
_LEAST_RELIABILITY = 0.7  # with no law behind it, the sentence itself has to be mostly true
_LEAST_CLIPPED, _LEAST_VISITS = 20, 5  # rows, and separate times
_ONLY_THERE = 0.95  # of the rows that repeat
_SELDOM = 0.2  # of all rows
_IDLE = 0.05  # of a motor's span: a command that is nearer to zero is taken for zero


def find_trends(events: Events, spaces: Spaces, motor: Signal, sensor: Signal) -> Iterator[Draft]:
    """Give a rule for each side of the motor's zero, if the sensor's rate goes with the command."""
    is_idle = np.abs(motor.values) <= _IDLE * motor.span
    if not is_idle.any() or not (sign := _sign_of_effect(events, motor, sensor)):
        return
    zero = spaces.of_kind(motor.name, "given")[0].id
    for cause in (Condition(motor.name, below=zero), Condition(motor.name, above=zero)):
        holds, direction = (cause.side * motor.values > 0) & ~is_idle, sign * cause.side
        rows = np.flatnonzero(holds & ~np.isnan(sensor.rate))
        occasions = number_occasions(~holds, events.experience.runs)[rows]
        trials = Trials(rows, sensor.direction[rows] == direction, occasions)
        shares = trials.shares
        if len(shares) >= events.settings.least_trials and shares.mean() >= _LEAST_RELIABILITY:
            claim = Claim("causal", cause, Condition(sensor.name, direction))
            yield Draft(events, spaces, claim, trials).noting("found", "")


def with_clips(events: Events, spaces: Spaces, sensor: Signal) -> Spaces:
    """Mark each end at which a reading often sticks exactly, if it rests nowhere else."""
    values = sensor.values
    repeats = np.flatnonzero(values[1:] == values[:-1])
    if sensor.wraps or len(repeats) < _LEAST_CLIPPED:
        return spaces
    if len(repeats) > _SELDOM * len(values):  # a magnitude at rest is not clipped
        return spaces
    ends = {-1: np.nanmin(values), 1: np.nanmax(values)}
    if np.isin(values[repeats], list(ends.values())).mean() < _ONLY_THERE:
        return spaces
    if not any(_sign_of_effect(events, m, sensor) for m in events.experience.with_role("motor")):
        return spaces  # a stop is where a sensor goes no further although it is driven
    for side, end in ends.items():
        held, away = repeats[values[repeats] == end], np.abs(values - end) > _IDLE * sensor.span
        is_often = len(held) >= _LEAST_CLIPPED and count_visits(held, away) >= _LEAST_VISITS
        if is_often and not any(
            mark.is_learned and abs(mark.value - end) < _IDLE * sensor.span
            for mark in spaces[sensor.name].landmarks
        ):
            evidence = gather_evidence(
                values[:-1], side * np.diff(values) > 0, Condition(sensor.name, side)
            )
            spaces = spaces.inserting(sensor.name, float(end), float(end), STOPS[side], evidence)[0]
    return spaces


def _sign_of_effect(events: Events, motor: Signal, sensor: Signal) -> int:
    """Of the command on the rate, beyond what the other motors explain; 0 if it may be chance."""
    rivals = [other.values for other in events.experience.with_role("motor") if other is not motor]
    design = np.column_stack([np.ones(len(motor.values)), *rivals])
    rows = np.flatnonzero(~np.isnan(motor.values + sensor.rate + design.sum(axis=1)))
    rows = rows[spread_evenly(len(rows), _MOST_ROWS, _BLOCK)]
    design, command = design[rows], motor.values[rows]
    own = command - design @ np.linalg.lstsq(design, command, rcond=None)[0]
    return next((sign for sign in (1, -1) if rise_together(own, sign * sensor.rate[rows], rows)), 0)
