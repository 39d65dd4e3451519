"""Following a model along a trace: each sensor's next direction, or its simulated values."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.law import Law
from qual_learner.core.model import Model
from qual_learner.core.rule_model import RuleModel, Sensing
from qual_learner.core.trace import Trace
from qual_learner.core.variables import Variable
from qual_learner.laws.simulation import expected_changes, misfit, misfit_in_one_row, simulate_laws
from qual_learner.ppade.predict import predict_directions as predict_by_tree
from qual_learner.rules.predict import predict_directions as predict_by_rules
from qual_learner.storage.cleaning.clocks import typical_step
from qual_learner.storage.cleaning.ticks import in_model_time, place_on_ticks

_MOST_DISAGREEMENT = 0.1
_NOISE_MARGIN = 2.5  # standard deviations, which noise passes in one row of a hundred
_PRECISE = 0.1  # a law's error over its sensor's motion, below which a small change is none
_ROUNDING = 1e-9  # of a sensor's range


def inputs_of(laws: Sequence[Law]) -> set[str]:
    """The variables that drive these laws, and that none of them gives."""
    used = {name for law in laws for term in law.terms for name in (term.source, term.factor)}
    return used - {"", *(law.sensor for law in laws)}


def motors_to_predict(model: Model) -> set[str]:
    """The motors that the laws and the rules use, or else those that the tree tests."""
    rules, motors = model.rules, set(model.schema.motor_names)
    causes = {rule.cause.variable for rule in rules.rules if not rules.law_of(rule.effect.variable)}
    attributes = filter(None, (node.attribute for node in model.tree.tree.nodes))
    tested = {name for each in attributes for name in (each.numerator, each.denominator)}
    return motors & (inputs_of(rules.laws) | causes) or motors & tested


def simulate_values(
    model: Model, trace: Trace, time_unit: str, restart: float | None
) -> dict[str, Floats]:
    """A value in each row for each sensor that has a law. `time_unit` is that of the trace."""
    rules, step = model.rules, model.rules.step_time
    if restart and model.provenance.time_unit == "rows":
        restart *= step / typical_step(trace.times)
    ticks = place_on_ticks(in_model_time(trace, time_unit, model), step)
    with np.errstate(all="ignore"):  # an edited law may run away
        values = simulate_laws(rules.laws, ticks.trace, _sensing(rules), step, restart)
    for name, column in values.items():
        column[np.isinf(column)] = np.nan
        values[name] = ticks.interpolate(column, model.schema[name].period)
    return _where_commanded(rules.laws, trace, values)


def predict_directions(model: Model, trace: Trace, time_unit: str = "s") -> Floats:
    """Shape (rows, sensors): 1, -1, 0 or NaN, from each row and earlier ones alone.

    A sensor's law answers for it. Of the others, rules suit some and the tree the rest, so the
    one that has been right more often so far leads. The other fills its silences, as long as the
    two seldom disagree.
    """
    by_law = _predict_by_laws(model, trace, time_unit) if model.rules.laws else {}
    directions = predict_by_rules(model.rules, trace, by_law)
    lawless = {i: s for i, s in enumerate(trace.schema.sensors) if s.name not in by_law}
    by_tree = predict_by_tree(model.tree, trace) if lawless else directions
    for place, sensor in lawless.items():
        rules, tree = directions[:, place], by_tree[:, place]
        both = ~np.isnan(rules) & ~np.isnan(tree)
        outcome, window = _outcomes(model, trace, sensor)
        tree_hits, rule_hits = (_so_far(both & (said == outcome), window) for said in (tree, rules))
        tree_leads = tree_hits > rule_hits
        leader, other = np.where(tree_leads, tree, rules), np.where(tree_leads, rules, tree)
        in_accord = _so_far(both & (rules != tree)) <= _MOST_DISAGREEMENT * _so_far(both)
        directions[:, place] = np.where(np.isnan(leader) & in_accord, other, leader)
    return directions


def _predict_by_laws(model: Model, trace: Trace, time_unit: str) -> dict[str, Floats]:
    """The sign of each expected change, where that stands out from the noise and the law's error.

    A smaller change is 0 if noise alone could give it, or if the law is precise; otherwise NaN.
    """
    rules = model.rules
    ticks = place_on_ticks(in_model_time(trace, time_unit, model), rules.step_time)
    with np.errstate(all="ignore"):
        changes = expected_changes(rules.laws, ticks.trace, _sensing(rules), rules.step_time)
        jitters = _jitters(rules, ticks.trace, changes)
    directions = {}
    for law in rules.laws:
        change, sensing = changes[law.sensor], rules.sensing_of(law.sensor)
        floor = _NOISE_MARGIN * jitters[law.sensor] + _ROUNDING * sensing.width
        is_moving = np.abs(change) > floor + misfit_in_one_row(rules, law)
        is_still = np.abs(change) <= (
            np.inf if misfit(rules, law) < _PRECISE * law.motion else floor
        )
        direction = np.select([is_moving, is_still], [np.sign(change), 0.0], np.nan)
        directions[law.sensor] = direction[ticks.owners]
    return _where_commanded(rules.laws, trace, directions)


def _where_commanded(
    laws: Sequence[Law], trace: Trace, columns: dict[str, Floats]
) -> dict[str, Floats]:
    """Empty each law's column in the rows where a command that it rests on is unknown."""
    is_lost = {name: np.isnan(trace.column(name)) for name in trace.schema.motor_names}
    for law in laws:
        is_lost[law.sensor] = np.zeros(len(trace), dtype=bool)
        for name in inputs_of([law]) & is_lost.keys():
            is_lost[law.sensor] |= is_lost[name]
    return {name: np.where(is_lost[name], np.nan, column) for name, column in columns.items()}


def _jitters(rules: RuleModel, trace: Trace, changes: dict[str, Floats]) -> dict[str, Floats]:
    """How far noise moves each expected change: the RMS so far, when as much again is added."""
    noises = [rules.sensing_of(name).noise for name in trace.schema.sensor_names]
    if not any(noises):
        return {name: np.zeros(len(trace)) for name in changes}
    values = trace.values.copy()
    draws = np.random.default_rng(0).standard_normal((len(trace), len(noises)))
    values[:, len(trace.schema.motors) :] += noises * draws
    noisier = replace(trace, values=values)
    jitters = {}
    for name, change in expected_changes(
        rules.laws, noisier, _sensing(rules), rules.step_time
    ).items():
        squares = (change - changes[name]) ** 2
        jitters[name] = np.sqrt(np.nancumsum(squares) / np.cumsum(~np.isnan(squares)))
    return jitters


def _sensing(rules: RuleModel) -> dict[str, Sensing]:
    return {sensing.variable: sensing for sensing in rules.sensing}


def _outcomes(model: Model, trace: Trace, sensor: Variable) -> tuple[Floats, int]:
    """The way that the sensor went after each row, and how many rows later that was known."""
    sensing = model.rules.sensing_of(sensor.name)
    noise, window = sensing.noise, max(sensing.window, 1)
    values, change = trace.column(sensor.name), np.full(len(trace), np.nan)
    linked = trace.runs[window:] == trace.runs[:-window]
    change[:-window] = np.where(linked, values[window:] - values[:-window], np.nan)
    change = wrap(change, sensor.period)
    return np.sign(change) * (np.abs(change) > 2 * math.sqrt(2) * noise), window


def _so_far(events: Bools, lateness: int = 0) -> Ints:
    """For each row, count the events that are at least `lateness` rows old."""
    return np.cumsum(np.pad(events, (lateness, 0))[: len(events)])
