"""A sensor's law read backwards: the commands under which it settles at a wanted reading."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.law import Law
from qual_learner.core.rule_model import RuleModel
from qual_learner.laws.equation import Equation, shape
from qual_learner.laws.simulation import follow
from qual_learner.plan.routes import Range

_POINTS = 2001  # at which a law is tabulated, so that a command is within 0.05% of its range


@dataclass(frozen=True, eq=False)
class InverseLaw:
    """The steady `readings` as a law's motors go from their lowering to their raising ends."""

    commands: dict[str, Floats]
    readings: Floats

    @classmethod
    def of(cls, model: RuleModel, sensor: str, bounds: Mapping[str, Range]) -> "InverseLaw":
        """`bounds` has the commands that each of the law's motors may be given."""
        commands = {}
        for motor, (low, high) in bounds.items():
            sweep = np.linspace(low, high, _POINTS)
            readings = steady_reading(model, sensor, {motor: sweep})
            commands[motor] = sweep if readings[-1] >= readings[0] else sweep[::-1]
        return cls(commands, steady_reading(model, sensor, commands))

    def commands_for(self, reading: float) -> dict[str, float]:
        nearest = np.abs(self.readings - reading).argmin()
        return {motor: float(sweep[nearest]) for motor, sweep in self.commands.items()}


def steady_reading(model: RuleModel, sensor: str, commands: Mapping[str, Floats]) -> Floats:
    """Where a level settles, with no load and no limit. Motors that are not named add nothing."""
    if not (law := model.law_of(sensor)):
        return np.zeros(1)
    if law.form == "copy":
        return follow(law, steady_reading(model, law.terms[0].source, commands), model.step_time)
    reading, terms = np.full(1, law.value("offset")), Equation.of(law).parameters
    for motor in (term.source for term in law.terms if term.source in commands):
        reading = reading + shape(terms[motor], commands[motor])
    return reading


def driving_law(model: RuleModel, sensor: str) -> Law | None:
    """The law by which motors move a sensor: its own, or that of the one it is derived from."""
    law = model.law_of(sensor)
    return driving_law(model, law.terms[0].source) if law and law.is_derived else law


def settling_steps(model: RuleModel, sensor: str) -> float:
    """The time constants, and the time that a slew limit takes to cross the commands' range."""
    if not (law := driving_law(model, sensor)):
        return 0.0
    reach = sum(abs(t.value("gain")) * model.sensing_of(t.source).width for t in law.terms)
    slewing = reach / law.value("slew_limit", np.inf)
    return (law.value("time_constant") + law.value("inertia") + slewing) / model.step_time
