"""Dead bands that show in the readings themselves, as a range of commands with one reading.

A wheel at rest is far quieter than any law's error, so this places an edge better than a fit does.
"""

import numpy as np

from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.fitting import Fit, fit
from qual_learner.laws.log import Column
from qual_learner.laws.shapes import EDGES, JUMPS

_STILL = 0.006  # of a sensor's span
_STUCK = 0.03  # likewise: a tachometer may keep its last slow reading
_NEAR = 0.05  # of a motor's span: how far stillness may move a fitted edge
_LEAST_ROWS = 8
_PURE = 0.9  # the least share of the rows in a band that are still


def with_still_band(
    equation: Equation, motor: Column, sensor: Column, noise: float
) -> Equation | None:
    """Put the band about the longest range of commands under which the sensor stays put."""
    known = motor.known & sensor.known
    order = np.argsort(motor.values[known], kind="stable")
    commands, readings = motor.values[known][order], sensor.values[known][order]
    ranked, blur = np.sort(readings), _STILL * sensor.width + 4 * noise
    rest = ranked[np.argmax(np.searchsorted(ranked, ranked + blur) - np.arange(len(ranked)))]
    is_same = np.r_[False, np.abs(np.diff(readings)) < blur / 3 + noise, False]
    is_still = (np.abs(readings - rest) < _STUCK * sensor.width) & (is_same[1:] | is_same[:-1])
    tally = np.r_[0, np.where(is_still, 1, -1).cumsum()]
    end = int(np.argmax(tally - np.minimum.accumulate(tally)))
    start = int(np.argmin(tally[: end + 1]))
    if end - start < _LEAST_ROWS or is_still[start:end].mean() < _PURE:
        return None
    below, above = commands[commands < commands[start]], commands[commands > commands[end - 1]]
    if not (len(below) and len(above)):
        return None
    edges = (below[-1] + commands[start]) / 2, (commands[end - 1] + above[0]) / 2
    parts = dict.fromkeys(JUMPS, 0.0) | dict(equation.parameters[motor.name])
    parts |= dict(zip(EDGES, map(float, edges), strict=True))
    changes = {(motor.name, name): value for name, value in parts.items()}
    return equation.changed(changes | {(OWN, "offset"): float(np.median(readings[start:end]))})


def with_still_edges(best: Fit) -> Fit:
    """Move a rough law's edges to where the sensor was seen to be still, if it has no lag."""
    equation, sample, source = best.equation, best.sample, best.equation.sources[0]
    edges = [(source, edge) for edge in EDGES]
    is_rough = best.error > _STILL * sample.sensor.width / 2
    if is_rough and equation.is_prompt and all(edge in equation for edge in edges):
        still = with_still_band(equation, sample.log[source], sample.sensor, 0.0)
        reach = _NEAR * sample.log[source].width
        if not still or any(abs(still[edge] - equation[edge]) > reach for edge in edges):
            return best
        best = fit(still, sample, edges)
        term = best.equation.parameters[source]
        ways = zip(JUMPS, (-term["gain"], term["gain"]), strict=True)
        if backward := {
            (source, jump): None for jump, way in ways if term.get(jump, way) * way < 0
        }:
            return fit(best.equation.changed(backward), sample, edges)
    return best
