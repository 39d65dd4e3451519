"""Following the rules from the commands to the direction in which each sensor moves next."""

from collections.abc import Mapping

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.quantities import QuantitySpace
from qual_learner.core.rule_model import Condition, Rule, RuleModel
from qual_learner.core.trace import Trace
from qual_learner.rules.rows import delayed

_SURE = 0.8  # a chance between this and its complement supports no claim


def predict_directions(
    model: RuleModel, trace: Trace, known: Mapping[str, Floats] | None = None
) -> Floats:
    """Give 1, -1, 0 or NaN for each row and sensor, from that row and earlier ones only.

    A sensor that the rules explain is taken to rest when none of them says that it moves.
    Directions that are already `known` are kept, and lead on to the sensors that they move.
    """
    known = known or {}
    chain = _Chain(model, trace, known)
    unknown = np.full(len(trace), np.nan)
    columns = []
    for sensor in trace.schema.sensors:
        if sensor.name in known:
            column = known[sensor.name]
        elif sensor.is_boolean or model.sensing_of(sensor.name).flag:
            column = np.zeros(len(trace)) if model.rules else unknown
        else:
            is_speed = sensor.name in model.speed_sensors
            column = unknown if is_speed else chain.direction(sensor.name)
        columns.append(np.where(np.isnan(trace.column(sensor.name)), np.nan, column))
    return np.column_stack(columns)


class _Chain:
    def __init__(self, model: RuleModel, trace: Trace, known: Mapping[str, Floats]) -> None:
        self._model, self._trace = model, trace
        self._motors = trace.schema.motor_names
        self._runs = np.cumsum(np.diff(trace.segments, prepend=0) != 0)
        self._directions = dict(known)

    def direction(self, name: str) -> Floats:
        if name not in self._directions:
            self._directions[name] = self._infer(name)
        return self._directions[name]

    def _infer(self, name: str) -> Floats:
        rules = [r for r in self._model.rules if r.effect.variable == name and r.effect.direction]
        # Rules within a stratum may lead in a circle, so follow them only one way.
        rules = [r for r in rules if self._order(r.cause.variable) < self._order(name)]
        size = len(self._trace)
        says = {1: np.zeros(size, dtype=bool), -1: np.zeros(size, dtype=bool)}
        unsure = np.full(size, not rules)
        last = self._last_direction(name)
        for rule in rules:
            applies, chance = self._applies(rule), self._chance(rule)
            sure = chance >= min(_SURE, rule.reliability)
            if rule.cause.direction is None and rule.cause.variable not in self._motors:
                # Reaching a place sets off the effect. Staying there leaves it open.
                applies, sure = np.nan_to_num(applies), np.zeros(size, dtype=bool)
            says[rule.effect.direction or 0] |= (applies == 1) & sure
            unsure |= (applies != 0) & ~(chance <= 1 - _SURE)
            if rule.cause.variable in self._motors and rule.cause.direction is None:
                # A body that was moving coasts on, unless the command now opposes it.
                side = 1 if rule.cause.above else -1
                unopposed = side * (self._command(rule) - self._neutral(rule.cause.variable)) > 0
                unsure |= (last == rule.effect.direction) & unopposed & ~(chance <= 1 - _SURE)
        direction = np.where(unsure, np.nan, 0.0)
        direction[says[1]], direction[says[-1]] = 1, -1
        torn = says[1] & says[-1]
        persists = delayed(torn, 1, self._runs, False) & (last != 0)
        direction[torn] = np.where(persists, last, np.nan)[torn]
        return direction

    def _neutral(self, motor: str) -> float:
        """Zero or, for a motor that is never given zero, the middle of its thresholds."""
        low, high = self._model.sensing_of(motor).span
        edges = [mark.value for mark in self._model.landmarks_of(motor) if mark.is_learned]
        return float(np.mean(edges)) if edges and low * high > 0 else 0.0

    def _order(self, name: str) -> int:
        ordered = [variable for stratum in self._model.strata for variable in stratum]
        return ordered.index(name) if name in ordered else len(ordered)

    def _last_direction(self, name: str) -> Floats:
        values = self._trace.column(name)
        change = values - delayed(values, 1, self._runs)
        sensing = self._model.sensing_of(name)
        floor = 4 * sensing.noise + 1e-9 * sensing.width
        return np.asarray(np.sign(change) * (np.abs(change) > floor))

    def _command(self, rule: Rule) -> Floats:
        steps = round(rule.delay / self._model.step_time)
        lag = max(steps - (rule.cause.direction is None and not rule.effect.level), 0)
        return delayed(self._column(rule.cause.variable), lag, self._runs)

    def _applies(self, rule: Rule) -> Floats:
        """For each row, 1 if the cause holds, 0 if it doesn't, and NaN if that is unknown."""
        cause = rule.cause
        if cause.direction is None:
            values = (
                self._command(rule)
                if cause.variable in self._motors
                else self._column(cause.variable)
            )
            return np.where(np.isnan(values), np.nan, self._holds(cause, values))
        if cause.variable in self._motors:
            command = self._command(rule)
            direction = np.sign(delayed(command, -1, self._runs) - command)
            if rule.delay == 0:  # that would need the next row's command
                direction = np.full(len(command), np.nan)
        else:
            direction = self.direction(cause.variable)
        return np.where(np.isnan(direction), np.nan, direction == cause.direction)

    def _chance(self, rule: Rule) -> Floats:
        """Look up each row's context. One that was never seen gives NaN."""
        if not rule.context:
            return np.full(len(self._trace), rule.reliability)
        chance = np.full(len(self._trace), np.nan)
        for row in rule.table:
            held = [self._holds(c, self._column(c.variable)) for c in row.conditions]
            chance[np.logical_and.reduce(held)] = row.probability
        # An effect that mostly fails does so too where its context is unobserved or new.
        if sum(row.successes for row in rule.table) < sum(row.count for row in rule.table) / 2:
            needs_place = all(
                any(condition.at for condition in row.conditions)
                for row in rule.table
                if row.probability > 0.5
            )
            if needs_place:
                chance[np.isnan(chance)] = 0.0
        return chance

    def _holds(self, condition: Condition, values: Floats) -> Bools:
        return QuantitySpace.of(self._model, condition.variable).holds(condition, values)

    def _column(self, name: str) -> Floats:
        present = name in self._trace.schema.names
        return self._trace.column(name) if present else np.full(len(self._trace), np.nan)
