"""Which way the laws of motion move each sensor, at given commands and readings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.law import Law
from qual_learner.core.rule_model import RuleModel
from qual_learner.laws.equation import Equation, shape
from qual_learner.laws.motion import Start, drives, integrate
from qual_learner.laws.simulation import misfit_in_one_row
from qual_learner.laws.windows import Windows

NEAR = 0.03  # of a variable's span: two estimates of one landmark may differ by this

_ROWS = 4  # two set the state, and two more give a speed and its change
_NUDGE = 1e-6  # of a sensor's span, to take the slope of a copy over
_STILL = 1e-9  # of a sensor's span, in a row


@dataclass(frozen=True, eq=False)
class Expectation:
    """What a law expects at each of some points.

    Attributes:
        changes: From one row to the next, with the sensor's sign. Exactly 0 is rest.
        error: The law's own, in one row. It can't vouch for the sign of a smaller change.
        at_stop: It is heading for an end stop, and so near that it may be either moving or still.
    """

    changes: Floats
    error: float
    at_stop: Bools

    def contradicts(self, claims: Floats) -> Bools:
        """Where `claims`, which are 1, -1, 0 or NaN for none, can't be true as well."""
        opposed = claims * self.changes < -self.error
        moves = (claims == 0) & (np.abs(self.changes) > self.error)
        rests = (np.abs(claims) == 1) & (self.changes == 0)
        return np.asarray(opposed | ((moves | rests) & ~self.at_stop))


def expectation(
    rules: RuleModel, law: Law, points: Mapping[str, Floats], stated: Mapping[str, Bools]
) -> Expectation:
    """Step a law with the commands held at `points`, which has a column for each variable.

    A body sets off from rest, unless a sensor of its speed is `stated` at that point.
    """
    gain, origin = law.terms[0].value("gain"), rules.law_of(law.terms[0].source)
    if law.is_derived and (origin is None or (origin.is_derived and law.form == "derivative")):
        count = len(points[law.sensor])
        return Expectation(np.full(count, np.nan), 0.0, np.zeros(count, dtype=bool))
    if law.form == "copy" and origin:
        copied = expectation(rules, origin, points, stated)
        curve = partial(shape, Equation.of(law).parameters[origin.sensor])
        places, nudge = points[origin.sensor], _NUDGE * rules.sensing_of(origin.sensor).width
        slopes = curve(places + nudge) - curve(places - nudge)
        return replace(copied, changes=np.sign(slopes) * copied.changes)

    body = origin if law.is_derived and origin else law
    speeds = np.zeros(len(points[law.sensor]))
    for other in rules.laws:
        if other.form == "derivative" and other.terms[0].source == body.sensor:
            rate = (points[other.sensor] - other.value("offset")) / other.terms[0].value("gain")
            speeds = np.where(stated[other.sensor] | (other is law), rate, speeds)
    first, second = np.diff(_path(body, points, speeds, rules.step_time), axis=0)
    change = first
    if body is not law:  # a level has no speed of its own to set off with
        turn = second - first if body.form == "level" else first - speeds * rules.step_time
        change = np.sign(gain) * turn
    width = rules.sensing_of(body.sensor).width
    places, reach = points[body.sensor], NEAR * width
    at_stop = (places < body.value("lower_stop", -np.inf) + reach) & (first <= 0)
    at_stop |= (places > body.value("upper_stop", np.inf) - reach) & (first >= 0)
    error = misfit_in_one_row(rules, law) if body is law else 0.0
    return Expectation(change * (np.abs(change) > _STILL * width), error, at_stop)


def _path(law: Law, points: Mapping[str, Floats], speeds: Floats, step: float) -> Floats:
    """Shape (3, points): the reading, and the next two."""
    held = Equation.of(law).changed({(term.source, "source_lag"): None for term in law.terms})
    ticks, places = np.arange(len(speeds)), points[law.sensor]
    windows = Windows(dict(points), (), step, _ROWS, ticks, ticks, ticks + 1)
    start = Start(np.stack([places - speeds * step, places]), 0.0, np.stack([speeds, speeds]))
    return integrate([held], drives([held], windows), start, step, corrected=True)[1:, 0]
