"""Watching a robot against its model, to name the rule that it no longer obeys."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.rule_model import Rule, RuleModel
from qual_learner.core.steps import Step
from qual_learner.core.variables import Schema
from qual_learner.laws.equation import Equation
from qual_learner.plan.inverse import driving_law
from qual_learner.plan.means import Drive, Means

TRUSTED = 0.9  # a less reliable rule or leaf is not watched
_CERTAIN = 0.99
_SIGMAS = 8.0  # of noise, in the motion that must be due before its absence counts
_LEAST_DUE = 0.01  # of the span
_SHORTFALL = 0.2  # of the motion due; less is a failure
_LEAST_STEPS = 4
_LONGEST_TRIAL = 100
_FAILURES = 2
_SETTLED = 2.0  # time constants, before which a sensor's lag may explain a failure


class Fault(NamedTuple):
    """A broken rule in words, and the motors whose past is no longer evidence."""

    message: str
    motors: tuple[str, ...]


class _Trial:
    """Compares the motion of one drive's sensor with what its commands should have brought."""

    def __init__(self, means: Means, drive: Drive) -> None:
        self.drive, self._means = drive, means
        self._name, self._way = drive.rule.effect.variable, drive.rule.effect.direction or 0
        self._least_due = max(
            _SIGMAS * means.sensing[self._name].noise, _LEAST_DUE * means.width(self._name)
        )
        self._efforts: list[float] = []
        self._readings: list[float] = []
        self._failed: list[float] = []
        self._had_room = False

    @property
    def is_open(self) -> bool:
        """The sensor has room to move, and the rule's context holds."""
        return self._had_room

    def interrupt(self) -> None:
        self._efforts, self._readings = [], []

    @property
    def doubted_effort(self) -> float | None:
        """The least effort at which the rule has failed, and not yet been seen to hold since."""
        return min(self._failed, default=None)

    @property
    def is_broken(self) -> bool:
        return len(self._failed) >= _FAILURES

    def watch(self, command: float, place: dict[str, float]) -> None:
        """`command` acts from this reading on."""
        value, effort = place[self._name], self.drive.effort(command)
        self._had_room = self._has_room(place)
        if self._efforts and self._had_room and not math.isnan(value):
            self._readings.append(value)
            self._judge()
        steady = not self._efforts or 0.5 < effort / self._efforts[0] < 2
        if not (steady and self._had_room) or len(self._efforts) >= _LONGEST_TRIAL:
            self.interrupt()
        if effort > 0 and self._had_room and (self._efforts or not math.isnan(value)):
            self._readings = self._readings or [value]
            self._efforts.append(effort)

    def _has_room(self, place: dict[str, float]) -> bool:
        means, name = self._means, self._name
        end = means.sensing[name].span[self._way > 0]
        bounded = not (self.drive.rule.effect.level or means.schema[name].period)
        if bounded and self._way * (end - place[name]) < 3 * means.clearance(name):
            return False
        needs = self.drive.needs.items()
        inner = ((place[need], extent.shrunk(2 * means.clearance(need))) for need, extent in needs)
        return all(extent.low <= value <= extent.high for value, extent in inner)

    def _judge(self) -> None:
        efforts, readings = self._efforts, self._readings
        if self.drive.is_level:
            enough = len(efforts) >= 2 * _LEAST_STEPS
            due, moved = self.drive.speed * float(np.mean(efforts)), readings[-1] - self.drive.rest
        else:
            enough = len(efforts) >= _LEAST_STEPS
            due, moved = self.drive.speed * sum(efforts), readings[-1] - readings[0]
            period = self._means.schema[self._name].period
            moved = float(wrap(np.diff(readings), period).sum()) if period else moved
        if not enough or due < self._least_due:
            return
        effort = float(np.mean(efforts))
        if self._way * moved >= _SHORTFALL * due:
            self._failed = [failed for failed in self._failed if failed < effort / 1.3]
        elif self._is_settled():
            self._failed.append(effort)
        else:
            return
        self.interrupt()

    def _is_settled(self) -> bool:
        """Inertia may still carry a sensor the old way, early in a trial."""
        if len(self._efforts) < _SETTLED * self.drive.settling:
            return False
        if self.drive.is_level or len(self._efforts) >= 3 * _LEAST_STEPS:
            return True
        changes = self._way * np.diff(self._readings)
        half = len(changes) // 2
        quickening = changes[-half:].sum() - changes[:half].sum()
        return bool(half and quickening < _SHORTFALL * self.drive.speed * sum(self._efforts))


def _is_sole_cause(rule: Rule, model: RuleModel) -> bool:
    """Where something else moves the sensor too, as gravity does, a failure proves nothing."""
    motors = {name for stratum in model.strata[:1] for name in stratum} - {rule.cause.variable}
    rivals = {other.effect.variable for other in model.rules if other.cause.variable in motors}
    if rule.effect.variable in rivals or motors.intersection(rule.context):
        return False
    law = driving_law(model, rule.effect.variable)
    if law and (law.form == "acceleration" or Equation.of(law).has_load or law.get("drag")):
        return False  # its speed is not set by the command
    if law and any(term.get("factor_zero") for term in law.terms):
        return False
    if (own := model.law_of(rule.effect.variable)) and own.is_function:
        return False  # its source is watched, and has one gain
    stills = (
        other.reliability
        for other in model.rules
        if other.cause.variable == rule.cause.variable
        and (other.effect.variable, other.effect.direction) == (rule.effect.variable, 0)
    )
    if rule.effect.level or rule.cause.direction or max(stills, default=0.0) >= TRUSTED:
        return rule.reliability >= TRUSTED
    return rule.reliability >= _CERTAIN and set(rule.context) <= {rule.effect.variable}


class RuleWatcher:
    """A motor's rule is broken when it fails twice, with no success at as low a command between."""

    def __init__(self, schema: Schema, model: RuleModel) -> None:
        self._means = Means(schema, model)
        trusted = [d for d in self._means.drives.values() if _is_sole_cause(d.rule, model)]
        self._trials = [_Trial(self._means, drive) for drive in trusted if drive.rule.gain]
        self._recent: deque[Step] = deque(maxlen=2 + max((d.lag for d in trusted), default=0))

    @property
    def retests(self) -> dict[str, float]:
        """The commands that have failed once, by motor. Giving them again settles the matter."""
        doubts = ((trial.drive, trial.doubted_effort) for trial in self._trials if trial.is_open)
        return {drive.motor: drive.command(effort) for drive, effort in doubts if effort}

    def watch(self, step: Step) -> Fault | None:
        recent, means = self._recent, self._means
        recent.appendleft(step)
        place = means.locate(step.observation.sensors)
        unbroken = len(recent) == recent.maxlen and recent[-1].segment == step.segment
        for trial in self._trials:
            drive = trial.drive
            if not unbroken or step.override:
                trial.interrupt()
                continue
            trial.watch(recent[drive.lag].motors[means.schema.index(drive.motor)], place)
            if trial.is_broken:
                command = means.words.quantity(
                    drive.motor, drive.command(trial.doubted_effort or 0)
                )
                rule = means.words.rule(drive.rule)
                return Fault(f"Broken rule: {rule}. It fails at {command}.", (drive.motor,))
        return None
