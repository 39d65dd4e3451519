"""Measuring the commands between which a sensor stays at rest."""

from dataclasses import dataclass, replace

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints, spread_evenly
from qual_learner.core.cuts import best_cut
from qual_learner.rules.rows import delayed, sustained
from qual_learner.rules.signals import Signal

_MAD_SIGMAS = 3 * 1.4826  # three standard deviations, in median absolute deviations
_RESOLUTION = 1e-3  # of a sensor's greatest speed: less than this is rest
_RESTLESS = 0.2  # of its top speed: a sensor that varies more under a neutral command has no rest
CREEP = 0.025  # of a motor's span: a smaller change between rows is a sweep, not a step
_MOST_ROWS = 60_000
_CANDIDATES = 400
_PLAUSIBLE = 6.6  # chi-squared, for 99%
_JUMP_EVIDENCE = 12.0


@dataclass(frozen=True)
class Edge:
    """Past a command between `low` and `high`, the sensor moves, by `gain` for each unit more.

    Attributes:
        rests: Short of the edge the sensor is at rest. Otherwise the edge is only a balance.
    """

    low: float
    high: float
    gain: float
    rests: bool = True


def has_plateau(command: Floats, speed: Floats) -> bool:
    """Say whether a speed stays at zero over a range of commands, and grows outside it."""
    known = ~np.isnan(command + speed)
    command, speed = command[known], speed[known]
    span, reach = np.ptp(speed), np.ptp(command)
    rest, spread = _rest_near(command, speed, _neutral_of_level(command, speed))
    tolerance = max(spread, 4 * _RESOLUTION * span)
    at_rest, slow = (command[np.abs(speed - rest) <= limit] for limit in (tolerance, 3 * tolerance))
    if len(at_rest) < 3 or abs(rest) > 0.05 * span or tolerance > 0.1 * span:
        return False
    width, wider = (np.ptp(np.quantile(commands, [0.1, 0.9])) for commands in (at_rest, slow))
    return bool(width > max(4 * tolerance / span * reach, 0.52 * wider))


def as_speed(sensor: Signal, command: Floats) -> Signal:
    """Read a sensor's value as a speed: its distance from where a neutral command leaves it."""
    known = ~np.isnan(command + sensor.values)
    command, values = command[known], sensor.values[known]
    rest, spread = _rest_near(command, values, _neutral_of_level(command, values))
    floor = max(min(2 * spread, 3 * sensor.noise), _RESOLUTION * sensor.span)
    low, high = sorted((rest, 0.0))
    between = (values > low + floor) & (values < high - floor)
    if spread > 0 or abs(rest) > 0.05 * sensor.span or between.any():
        low = high = rest
    # Otherwise it is an encoder that keeps its last reading when the wheel stops.
    rate = sensor.values - sensor.values.clip(low, high)
    return replace(sensor, rate=rate, floor=floor, window=1, level=True)


def neutral_command(command: Floats, speed: Floats, leeway: float = 0.01) -> float:
    """Find the command at which a speed that rises with it changes sign; zero, within `leeway`."""
    known = np.flatnonzero(~np.isnan(command + speed))
    known = known[spread_evenly(len(known), _MOST_ROWS)]
    if not len(known):
        return 0.0
    commands, (speeds,) = _sums_by_command(command[known], speed[known])
    running = np.cumsum(speeds)
    depth = max(-running.min(), running[-1] - running.min())
    flat = commands[running <= running.min() + leeway * depth]
    return 0.0 if flat[0] <= 0 <= flat[-1] else float(np.median(flat))


def _sums_by_command(command: Floats, *terms: Floats | Bools) -> tuple[Floats, list[Floats]]:
    """Give the distinct commands, and each term's sum under each. Only the holds are sorted."""
    holds = np.flatnonzero(np.diff(command, prepend=np.nan) != 0)
    commands, index = np.unique(command[holds], return_inverse=True)
    sums = (np.bincount(index, np.add.reduceat(term, holds, dtype=float)) for term in terms)
    return commands, [total.astype(float) for total in sums]


def _neutral_of_level(command: Floats, values: Floats) -> float:
    """Take zero for neutral, unless the commands are all to one side or the middle is flatter."""
    low, high, margin = command.min(), command.max(), 0.05 * np.ptp(command)
    middle = float(low + high) / 2
    if min(abs(low), abs(high)) <= margin:
        return 0.0
    flatter = _rest_near(command, values, middle)[1] < _rest_near(command, values, 0.0)[1] / 3
    return middle if flatter or low * high > 0 else 0.0


def _rest_near(command: Floats, values: Floats, neutral: float) -> tuple[float, float]:
    """The usual value under the commands nearest to neutral, and three times its deviation."""
    distance = np.abs(command - neutral)
    count = min(max(len(command) // 50, 2), len(command) - 1)
    near = values[distance <= np.partition(distance, count)[count]]
    rest = np.median(near)
    return float(rest), float(_MAD_SIGMAS * np.median(np.abs(near - rest)))


def measure_edge(
    command: Floats, speed: Floats, sensor: Signal, usable: Bools, runs: Ints, shared: bool
) -> Edge | None:
    """Find the command above which `speed` is positive. Negate both for the other side.

    Where rest is exact, the edge is bracketed by the commands that were tried. Where
    noise hides slow motion, it is where the line through the faster motion meets zero.

    Args:
        shared: Other motors move the sensor too, so that only a true rest is to be trusted.
    """
    usable = usable & ~np.isnan(command + speed)
    if np.count_nonzero(usable & (speed > sensor.floor)) < 3:
        return None
    step = np.abs(command - delayed(command, 1, runs))
    calm = step <= CREEP * np.ptp(command[usable])
    settled = _settled(calm, usable, sensor.window, runs)
    neutral = neutral_command(command, np.where(settled, speed, np.nan))
    usual = float(np.quantile(speed[usable & (speed > sensor.floor)], 0.9))
    rest, spread = _rest_near(command[settled], speed[settled], neutral)
    floor = max(abs(rest) + spread, _RESOLUTION * usual * bool(sensor.noise))
    restless = 0.0 if shared else _RESTLESS * usual
    if floor > max(restless, 2 * sensor.floor):  # something else moves it too, such as a leak
        return _find_balance(command[usable], speed[usable], sensor.floor)
    if sensor.window > 1 or floor > 10 * _RESOLUTION * usual:
        rows = np.flatnonzero(settled & (command >= neutral))
        rows = rows[spread_evenly(len(rows), _MOST_ROWS)]
        if len(np.unique(command[rows])) >= 6:
            edge = _extrapolate(command[rows], speed[rows], sensor.window)
            return _witnessed(edge, command[rows], speed[rows], neutral)
    if sensor.window == 1:
        # A sensor that is slowing down, or braking, is still obeying an earlier command.
        before = delayed(speed, 1, runs)
        sweeping = (step > 0) & calm
        sweeping &= delayed(sweeping, 1, runs, False)
        coasting = (before < -floor) | ((before > floor) & (speed < before * (1 - 1e-6)))
        settled = usable & (sweeping | ~coasting)
        if np.count_nonzero(settled & calm) > np.count_nonzero(settled) / 2:
            settled &= calm
    edge = _bracket(command[settled], speed[settled], max(floor, sensor.tiny))
    return _witnessed(edge, command[settled], speed[settled], neutral)


def _settled(calm: Bools, usable: Bools, window: int, runs: Ints) -> Bools:
    """Find the rows whose command was held longest, keeping enough of them to measure with."""
    for wait in (50, 30, 20, 12, 8, 5, 3, 1, 0):
        settled = usable & sustained(calm, wait + window // 2, window // 2, runs)
        if np.count_nonzero(settled) >= np.count_nonzero(usable) / (3 if wait > 3 else 12):
            return settled
    return usable


def _bracket(command: Floats, speed: Floats, floor: float) -> Edge | None:
    moving = speed > floor
    if not moving.any():
        return None
    commands, (moves, rows) = _sums_by_command(command, moving, np.ones(len(command)))
    shares = moves / rows
    # One trial for each command: the rows of one hold say nothing new.
    cut = best_cut(commands, shares > shares.max(initial=0) / 2)
    if cut is None or cut.above <= cut.below:
        return None
    past = moving & (command > cut.value)
    gain = float(np.median(speed[past] / (command[past] - cut.low)))
    return Edge(cut.low - 2 * floor / gain, cut.high, gain)


def _find_balance(command: Floats, speed: Floats, floor: float) -> Edge | None:
    """Give the commands under which the sensor was seen to go either way."""
    forward, backward = command[speed > floor], command[speed < -floor]
    if not len(backward):
        return _bracket(command, speed, floor)
    low, high = sorted((float(np.quantile(forward, 0.1)), float(np.quantile(backward, 0.9))))
    if low == high:  # one of a few commands does both, so the balance lies beside it
        low = float(command[command < high].max(initial=command.min()))
    if np.count_nonzero(backward <= low) < 0.6 * np.count_nonzero(command <= low):
        low = float(command.min())  # no command was seen to drive it back
    gain = float(np.median(speed[speed > floor]) / np.ptp(command))
    return Edge(low, high, gain, rests=False)


def _extrapolate(command: Floats, speed: Floats, window: int) -> Edge | None:
    """Follow the motion down to rest, on ever slower motion if it proves not to be a line."""
    edge, reach = _fit_hinge(command, speed, window), command.max()
    while edge:
        reach = (edge.high + reach) / 2
        near = command <= reach
        enough = len(np.unique(command[near & (command > edge.high)])) >= 6
        nearer = _fit_hinge(command[near], speed[near], window) if enough else None
        if nearer is None or max(edge.low, nearer.low) <= min(edge.high, nearer.high):
            break
        edge = nearer
    return edge


def _witnessed(edge: Edge | None, command: Floats, speed: Floats, neutral: float) -> Edge | None:
    """Claim a dead band only if the sensor was seen to rest in the outer half of it."""
    if edge is None or edge.low <= neutral:
        return edge
    inside = (command > (neutral + edge.low) / 2) & (command < (edge.low + edge.high) / 2)
    unhindered = edge.gain * (command[inside] - neutral)
    if inside.any() and abs(speed[inside].mean()) < unhindered.mean() / 3:
        return edge
    return replace(edge, low=neutral)


def _fit_hinge(command: Floats, speed: Floats, window: int) -> Edge | None:
    """Fit speed = 0 up to an edge and a line past it, which starts from 0 or with a jump."""
    order = np.argsort(command)
    origin, scale = command[order[0]], np.ptp(command)
    x, y = (command[order] - origin) / scale, speed[order]
    edges = np.linspace(-0.05, np.unique(x)[-3], _CANDIDATES, endpoint=False)
    first = np.searchsorted(x, edges, side="right")
    n, sx, sxx, sy, sxy = (
        np.cumsum(term[::-1])[::-1][first] for term in (np.ones_like(x), x, x * x, y, x * y)
    )
    moment = sxy - edges * sy
    gains = moment / (sxx - 2 * edges * sx + edges**2 * n)
    explained = np.where(gains > 0, gains * moment, 0.0)
    slopes = (sxy - sx * sy / n) / (sxx - sx**2 / n)
    jumps = (sy - slopes * (sx - edges * n)) / n
    with_jump = np.where(jumps > 0, sy**2 / n + slopes * (sxy - sx * sy / n), explained)
    # Neighbouring rows share their window, so their errors are not independent.
    residual = max(y @ y - max(with_jump.max(), explained.max()), 1e-9 * (y @ y))
    variance = window * residual / len(y)
    if not explained.max() > 25 * variance:
        return None
    if with_jump.max() - explained.max() > _JUMP_EVIDENCE * variance:
        explained = with_jump
    plausible = edges[explained >= explained.max() - _PLAUSIBLE * variance]
    grain = edges[1] - edges[0]
    return Edge(
        float(origin + scale * (plausible[0] - grain)),
        float(origin + scale * (plausible[-1] + grain)),
        float(gains[explained.argmax()] / scale),
    )
