"""What a law does under held commands: where it settles, and how it gets there."""

from dataclasses import dataclass

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.law import Law, Term
from qual_learner.core.rule_model import RuleModel
from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.motion import Start, drives, integrate, lead
from qual_learner.laws.windows import Windows

ORDERS = {"rate": 1, "acceleration": 2}  # the derivative of the reading that the drive sets

_COMMANDS, _MOST_ROWS = 201, 600
_STEPS = 20, 60, 140, 180  # places among those commands
_SETTLING = 5.0  # time constants
_PLACED = ("lower_stop", "upper_stop", "wavenumber", "stiffness")  # they act by where it is


@dataclass(frozen=True, eq=False)
class Curves:
    """A law's reading, or the derivative that its drive sets, under one term's commands.

    Attributes:
        steady: For each of `commands`, once it has settled.
        responses: Shape (times, steps): after a step from `origin` to each of `steps`.
        others: The value at which each other variable of the law is held.
    """

    commands: Floats
    steady: Floats
    origin: float
    steps: Floats
    times: Floats
    responses: Floats
    others: dict[str, float]


def law_curves(rules: RuleModel, law: Law, term: Term) -> Curves:
    """A body is taken to be clear of its stops, of hills and of gravity."""
    order, equation = ORDERS.get(law.form, 0), Equation.of(law)
    if order:
        dropped = (*_PLACED, "speed_limit") if order == 2 else _PLACED
        equation = equation.changed({(OWN, name): None for name in dropped})
    others = {each.source: _resting(rules, each) for each in law.terms}
    others |= {each.factor: _acting(rules, each) for each in law.terms if each.factor}
    others.pop(term.source)
    commands = np.linspace(*rules.sensing_of(term.source).span, _COMMANDS)
    origin, duration = _resting(rules, term), _duration(rules, law, term)
    step = max(rules.step_time, duration / _MOST_ROWS)
    equation = equation.delayed(lead(equation, step))
    rows = round(duration / step) + order + 2

    # Each window rests for as long as it then follows its command.
    held = np.repeat(np.column_stack([np.full(_COMMANDS, origin), commands]), rows)
    columns = {name: np.full(len(held), value) for name, value in others.items()}
    starts = 2 * rows * np.arange(_COMMANDS)
    windows = Windows(
        columns | {term.source: held}, (), step, 2 * rows, starts, starts, starts + 2 * rows
    )
    with np.errstate(all="ignore"):
        start = Start(np.full((1, _COMMANDS), np.nan), 0.0)
        readings = integrate([equation], drives([equation], windows), start, step)[:, 0]
        paths = (np.diff(readings, order, axis=0) / step**order)[rows - order - 1 :]
    paths[~np.isfinite(paths)] = np.nan
    times, steps = step * np.arange(-1, len(paths) - 1, dtype=np.float64), list(_STEPS)
    return Curves(commands, paths[-1], origin, commands[steps], times, paths[:, steps], others)


def _resting(rules: RuleModel, term: Term) -> float:
    """A command that drives nothing, or else one in the middle."""
    low, high = rules.sensing_of(term.source).span
    edges = term.value("band_low", low), term.value("band_high", high)
    if term.get("band_low") or term.get("band_high"):
        return sum(edges) / 2
    usual = 0.0 if low <= 0 <= high else (low + high) / 2
    return float(np.clip(term.value("neutral", usual), low, high))


def _acting(rules: RuleModel, term: Term) -> float:
    """A value of the factor at which the term acts strongly."""
    low, high = rules.sensing_of(term.factor).span
    if zero := term.get("factor_zero"):
        return high if high - zero.value >= (zero.value - low) / 2 else low
    if term.get("open_above") and term.get("open_below"):
        return (term.value("open_above") + term.value("open_below")) / 2
    return high if term.get("open_above") else low


def _duration(rules: RuleModel, law: Law, term: Term) -> float:
    lags = law.value("time_constant") + 2 * law.value("inertia") + term.value("source_lag")
    slewing = 0.0
    if slew := law.get("slew_limit"):
        travel = abs(term.value("gain")) * rules.sensing_of(term.source).width
        slewing = travel / min(slew.value, law.value("fall_limit", slew.value))
    return max(1.5 * term.value("delay") + _SETTLING * lags + slewing, 10 * rules.step_time)
