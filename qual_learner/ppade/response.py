"""Which sensors answer the motors, and the one lag at which a tree pairs them."""

from dataclasses import dataclass

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats
from qual_learner.core.trace import Trace
from qual_learner.signals.delays import LagSearch

LONGEST_LAG = 40
_SPANS = (1, 3, 8)  # rows over which a speed is taken: short for clean sensors, long for noisy
_LEAST_SCORE = 4.5  # standard deviations


@dataclass(frozen=True, eq=False)
class Response:
    """What changes of command did.

    Attributes:
        lag: Rows between a command and the first step that it affects; 0 if nothing shows.
        scores: Shape (sensors,): how clearly each responded, in standard deviations.
    """

    lag: int
    scores: Floats


def find_response(trace: Trace) -> Response:
    """Treat each change of command as a step test, and find when the sensors' speeds change.

    Comparing changes, rather than speeds with commands, ignores whatever drifts by itself.
    """
    motors = len(trace.schema.motors)
    scores = np.stack([_lagged_scores(trace, motors, span) for span in _SPANS])
    _, lag, _ = np.unravel_index(scores.argmax(), scores.shape)
    return Response(int(lag) if scores.max() >= _LEAST_SCORE else 0, scores.max(axis=(0, 1)))


def _lagged_scores(trace: Trace, motors: int, span: int) -> Floats:
    """Shape (lags, sensors): the strongest correlation with any motor, in standard deviations."""
    scores = np.zeros((LONGEST_LAG + 1, len(trace.schema.sensors)))
    if len(trace) <= 2 * span:
        return scores
    unbroken = trace.runs[2 * span :] == trace.runs[: -2 * span]
    known = np.isfinite(trace.commands.sum(axis=1))
    unbroken &= known[2 * span :] & known[: -2 * span]
    commands = np.nan_to_num(trace.commands - trace.commands[known.argmax()])
    paths = commands.cumsum(axis=0) - commands
    pushes = np.stack([_bend(path, span, None) * unbroken for path in paths.T])
    search = LagSearch(len(unbroken), LONGEST_LAG)
    causes, powers = search.causes(pushes), np.square(pushes).sum(axis=1, keepdims=True)
    peaks = np.square(pushes).max(axis=1, keepdims=True) / np.where(powers, powers, np.inf)
    for index, sensor in enumerate(trace.schema.sensors):
        bend = _bend(trace.values[:, motors + index], span, sensor.period)
        effect = search.effect(np.where(unbroken, bend, np.nan))
        if effect.power:
            # Rare jumps in both signals coincide by chance far more often than a normal law allows.
            chance = span / effect.count + peaks * (effect.largest / 3) ** 2 / effect.power
            scores[:, index] = np.sqrt(search.fit(causes, effect)[1] / chance).max(axis=0)
    return scores


def _bend(values: Floats, span: int, period: float | None) -> Floats:
    """The change over the next `span` rows, less that over the previous `span`."""
    change = wrap(values[span:] - values[:-span], period)
    return change[span:] - change[:-span]
