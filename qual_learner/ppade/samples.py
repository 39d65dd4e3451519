"""From a trace to learning examples: a command, a place, and how each sensor moved."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.noise import rounding_error
from qual_learner.core.trace import Trace
from qual_learner.core.tree_model import Tree
from qual_learner.signals.channels import Channel
from qual_learner.signals.slopes import Method, Slopes, slopes

CLASSES = "+-0"

_MOST_ROWS = 48_000  # of a longer trace, evenly spread pieces are read
_PIECE = 1000
_MOST_SAMPLES = 16_000
_SURE = 3.0  # standard errors, for a whole vote
_LEAST_HEAP, _LEAST_STEEPNESS = 0.11, 0.2  # of all slopes, and of those within two errors of 0
_NEW_COMMAND = 0.1  # of a motor's span: windows reach across smaller changes
_LEAST_STRETCHES = 45  # a command that never jumps is cut up, so that parts can be held out
_SHORTEST_PIECE = 3  # independent slopes
_GAP = 6.0  # usual steps


@dataclass(frozen=True, eq=False)
class Samples:
    """One example for each of some steps of a trace.

    Attributes:
        columns: The command in force, and the smoothed sensors, by name.
        rates: Shape (n, sensors), per second.
        precisions: Shape (n, sensors): the weight of each rate in a mean.
        votes: Shape (n, sensors, 3), for rising, falling and still. A doubtful slope has less
            than a whole vote.
        holds: Shape (n,). Shared by the samples of one unbroken hold of one command.
        stretches: Shape (n,). Shared by those under a command that does not jump, unless it
            lasts for much of the trace. They rise.
        spacings: Shape (sensors,): how many samples apart two slopes are independent.
    """

    columns: dict[str, Floats]
    rates: Floats
    precisions: Floats
    votes: Floats
    holds: Ints
    stretches: Ints
    spacings: Floats

    def __len__(self) -> int:
        return len(self.holds)

    def contradictions(self, directions: str, rows: Ints) -> int:
        """Count those of `rows` in which some sensor clearly did other than is claimed."""
        against = np.array([[d not in ("?", kind) for kind in CLASSES] for d in directions])
        return int(np.count_nonzero((self.votes[rows][:, against] == 1).any(axis=1)))


def excerpt(trace: Trace) -> Trace:
    """Bound the cost of learning, in time and in memory."""
    if len(trace) > _MOST_ROWS:  # outdated commands are blank
        trace = trace[int(np.isfinite(trace.commands).all(axis=1).argmax()) :]
    return trace.excerpt(_MOST_ROWS, _PIECE)


def take_samples(
    trace: Trace,
    tree: Tree,
    channels: Mapping[str, Channel],
    method: Method,
    first: int = 0,
    resting: Collection[str] | None = None,
) -> Samples:
    """Label the steps from row `first` on, with the delay, noise and windows that `tree` states.

    Args:
        resting: The noisy sensors that are known to stand still at times. Found, if not given.
    """
    commands, usable = _commands_in_force(trace, tree.lag, tree.step)
    stretches = _stretches(commands, usable, _NEW_COMMAND)
    every_row = first + np.flatnonzero(usable[first:])
    rows = _thinned(every_row, _MOST_SAMPLES)
    columns = dict(zip(tree.motors, commands[rows].T.copy(), strict=True))
    rates, precisions = np.empty((2, len(rows), len(tree.sensors)))
    votes = np.empty((*rates.shape, len(CLASSES)))
    for i, (name, noise, window) in enumerate(
        zip(tree.sensors, tree.noise, tree.windows, strict=True)
    ):
        values, period = channels[name].values, trace.schema[name].period
        if method == "differences":  # the paper bridges no gaps
            values = trace.column(name)
        line = slopes(trace.times, values, stretches, rows, method, window, period)
        columns[name] = values[rows] if window == 1 else _level(line, values, rows, period)
        rates[:, i], precisions[:, i] = line.rate, np.nan_to_num(line.error**-2)
        rests = None if resting is None else name in resting
        row_noise = noise * np.sqrt(channels[name].spacing)  # bridged rows tell nothing new
        votes[:, i] = _votes(line, row_noise, rounding_error(values), rests)
    spacings = (2 * np.array(tree.windows) - 1) * len(rows) / max(len(every_row), 1)
    holds = _stretches(commands, usable, 0.0)[rows]
    spacings = spacings.clip(min=1)
    longest = int(max(len(rows) / _LEAST_STRETCHES, _SHORTEST_PIECE * spacings.max()))
    pieces = _pieces(stretches[rows], longest)
    return Samples(columns, rates, precisions, votes, holds, pieces, spacings)


def _commands_in_force(trace: Trace, lag: int, step: float) -> tuple[Floats, Bools]:
    """For each row, the command given `lag` rows before, and whether its step may be used."""
    issued = np.arange(len(trace)) - lag
    commands = trace.commands[issued.clip(min=0)]
    elapsed = np.diff(trace.times, append=np.inf)
    usable = trace.links & (issued >= 0) & (trace.runs[issued.clip(min=0)] == trace.runs)
    usable &= (elapsed > 0) & (elapsed <= _GAP * step) & np.isfinite(commands).all(axis=1)
    return commands, usable


def _stretches(commands: Floats, usable: Bools, tolerance: float) -> Ints:
    """Number the usable steps, anew whenever a motor jumps by more than a share of its span."""
    spans = np.ptp(commands[usable], axis=0) if usable.any() else 0.0
    jumps = (np.abs(np.diff(commands, axis=0)) > tolerance * spans).any(axis=1)
    return np.where(usable, np.append(0, (jumps | ~usable[:-1]).cumsum()), -1)


def _pieces(stretches: Ints, longest: int) -> Ints:
    """Number rising stretches anew, with the long ones cut up."""
    age = np.arange(len(stretches)) - np.searchsorted(stretches, stretches)
    return np.cumsum(age % longest == 0)


def _thinned(rows: Ints, most: int) -> Ints:
    """Evenly, but at an irrational stride that no periodic command can keep step with."""
    if len(rows) <= most:
        return rows
    stride = len(rows) / most
    jitter = np.arange(most) * (1 + 5**0.5) / 2 % 1
    return rows[np.unique(((np.arange(most) + jitter) * stride).astype(np.int64))]


def _level(line: Slopes, values: Floats, rows: Ints, period: float | None) -> Floats:
    level = np.where(np.isnan(line.level), values[rows], line.level)
    if period:  # keep to the turn that the readings use
        low = 0.0 if np.fmin.reduce(values, initial=0.0) >= 0 else -period / 2
        inside = (values[rows] >= low) & (values[rows] <= low + period)
        level = np.where(inside, (level - low) % period + low, level)
    return level


def _votes(line: Slopes, noise: float, tiny: float, rests: bool | None) -> Floats:
    """A slope lost in noise means "still" only on a sensor that does rest.

    On any other it is a turning point, and its sign is weak evidence.
    """
    size = np.abs(line.rate) / line.error
    still = size <= tiny
    strength = np.ones_like(size)
    if noise:
        errors = size / noise
        if _rests(errors, line.error) if rests is None else rests:
            still |= errors < _SURE - 0.5
        else:
            strength = np.nan_to_num(errors / _SURE).clip(max=1)
    moving = strength * ~still
    return np.column_stack((moving * (line.rate > 0), moving * (line.rate < 0), still))


def _rests(errors: Floats, error: Floats) -> bool:
    """Whether slopes heap up at zero, as they do not when a sensor merely turns round."""
    known = np.isfinite(errors)
    if not known.any():
        return False
    errors = errors[known & (error <= np.median(error[known]) * 1.001)]
    near, further = np.mean(errors < 1), np.mean((errors >= 1) & (errors < 2))
    # Pure noise gives 0.68 and 0.27. A sensor that seldom rests has a small heap, but as steep.
    least = min(_LEAST_HEAP, _LEAST_STEEPNESS * (near + further))
    return bool(near - further > least + 1 / np.sqrt(len(errors)))
