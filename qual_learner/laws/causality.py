"""What the commands were like, and so what a log can and can't settle."""

from difflib import SequenceMatcher
from itertools import combinations

import networkx as nx
import numpy as np
from scipy import fft
from scipy.special import bdtrc

from qual_learner.core.arrays import Floats, Ints, spread_evenly
from qual_learner.laws.log import Column, Log
from qual_learner.signals.readings import bridged

_INSEPARABLE = 0.995  # the correlation of two motors that can't be told apart
_ON_TARGET = 0.02  # of a sensor's span
_RECENT = 10  # rows of the past
_CHANCE = 1e-4
_MOST_HELP = 1.0
_BLOCK = 4  # rows
_MOST_ROWS = 4_000
_TELLING = 15.0  # nats beyond chance
_LEAST_HELP = 0.03  # in log error: a command that owes less to a sensor does not follow it
_SHARED = 0.5  # the correlation of the ways in which a command and its reading shake
_PERIODIC = 0.96  # the share of a command's variance that one frequency holds


def correlation(first: Floats, second: Floats) -> float:
    known = ~np.isnan(first + second)
    if not known.any():
        return 0.0
    first, second = (values[known] - values[known].mean() for values in (first, second))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1.0))


def motor_groups(log: Log) -> list[tuple[str, ...]]:
    """The motors that varied, with those that only ever moved together in one group."""
    graph = nx.Graph()
    graph.add_nodes_from(name for name, motor in log.motors.items() if motor.varies)
    for first, second in combinations(list(graph), 2):
        if abs(correlation(log[first].values, log[second].values)) > _INSEPARABLE:
            graph.add_edge(first, second)
    groups = nx.connected_components(graph)
    return [tuple(name for name in log.motors if name in group) for group in groups]


def gap(motor: Column, sensor: Column) -> float:
    return float(np.nanmedian(np.r_[np.abs(motor.values - sensor.values), np.inf]))


def is_target(motor: Column, sensor: Column) -> bool:
    """Whether a sensor mostly reads what the motor was told."""
    return gap(motor, sensor) < _ON_TARGET * sensor.width


def companions(
    motor: str, groups: list[tuple[str, ...]], sensor: Column, log: Log
) -> tuple[str, ...]:
    """The motors that moved with this one, unless the sensor's values single it out."""
    others = (name for group in groups if motor in group for name in group if name != motor)
    reach = 3 * gap(log[motor], sensor) if is_target(log[motor], sensor) else np.inf
    return tuple(name for name in others if gap(log[name], sensor) <= reach)


def spokesman(group: tuple[str, ...], sensor: Column, log: Log) -> str:
    """Of motors that move as one, that which the sensor's units, or else its name, points to."""

    def kinship(name: str) -> tuple[float, float]:
        nearness = -gap(log[name], sensor) if is_target(log[name], sensor) else -np.inf
        return nearness, SequenceMatcher(None, name, sensor.name).ratio()

    return max(group, key=kinship) if len(group) > 1 else group[0]


def influences(log: Log, motor: Column, sensor: Column, lag: int = 0) -> tuple[bool, bool]:
    """Granger's test, both ways: whether the motor leads the sensor, and whether it follows it.

    One leads if its past helps to predict the other, beyond what the other's own past does.
    """
    command, reading = motor.values, bridged(sensor.values, log.clock.runs)
    recent = np.arange(1, _RECENT + 1)
    forward = _help(log, reading, command, np.union1d(recent, max(lag - 3, 0) + recent))
    backward = _help(log, command, reading, recent)
    return forward > backward / 4, backward > _LEAST_HELP


def lags_behind(motor: Column, sensor: Column, log: Log) -> bool:
    """Whether the command is nearly all foretold by the sensor's past."""
    reading = bridged(sensor.values, log.clock.runs)
    return _help(log, motor.values, reading, np.arange(1, _RECENT + 1)) > _MOST_HELP


def is_triggered(switch: Column, motor: Column) -> bool:
    """Whether a flag flips soon after the command's steps, as "moving" does, beyond chance."""
    stepped = np.abs(np.diff(motor.filled)) > motor.width / 20
    is_soon = np.convolve(stepped, np.r_[0, np.ones(_RECENT // 2)])[: len(stepped)] > 0
    flips = np.diff(switch.filled) != 0
    return bool(bdtrc(is_soon[flips].sum() - 1, flips.sum(), is_soon.mean()) < _CHANCE)


def _help(log: Log, target: Floats, helper: Floats, lags: Ints) -> float:
    """By how much the helper's past lowers the log error of prediction; 0 if chance could."""
    own, runs = np.arange(1, 2 * _RECENT + 1), log.clock.runs
    rows = np.arange(max(own[-1], lags[-1]), len(log))
    rows = rows[runs[rows] == runs[rows - max(own[-1], lags[-1])]]
    rows = rows[spread_evenly(len(rows), _MOST_ROWS), None]
    table = np.hstack([target[rows - own], helper[rows - lags], target[rows]])
    table = table[~np.isnan(table).any(axis=1)]
    if len(table) < 4 * table.shape[1] or not table[:, -1].std():
        return 0.0
    table = (table - table.mean(axis=0)) / (table.std(axis=0) + 1e-300)
    misses = []
    for design in (table[:, : len(own)], table[:, :-1]):
        normal = design.T @ design + 1e-9 * np.eye(design.shape[1])
        weights = np.linalg.solve(normal, design.T @ table[:, -1])
        misses.append((table[:, -1] - design @ weights) ** 2 + 1e-8)
    gain = float(np.log(misses[0].sum() / misses[1].sum()) / 2)
    # A held command is unforeseen only at its steps, and so has only as many trials as those.
    trials = min(3 * misses[0].sum() ** 2 / (misses[0] ** 2).sum(), len(table))
    return gain if trials > 4 * table.shape[1] and gain * trials > _TELLING + len(lags) else 0.0


def is_reading_of(motor: Column, sensor: Column) -> bool:
    """Whether a command shakes with a sensor, row by row. A chosen one is held, or smooth."""
    shakes, readings = (np.diff(column.values, 2) for column in (motor, sensor))
    is_rough = np.nanmedian(np.abs(shakes)) > 0.3 * np.nanmedian(np.abs(np.diff(motor.values))) > 0
    return bool(is_rough and abs(correlation(np.sign(shakes), np.sign(readings))) > _SHARED)


def foresight(log: Log, sensor: Column, ticks: Ints, drive: Floats) -> float:
    """How surely a drive, given at some ticks, foretells what the sensor's own past does not.

    This is Student's t, with the variance of Newey and West in blocks.
    """
    readings, runs = bridged(sensor.values, log.clock.runs), log.clock.runs
    past = ticks[:, None] - np.arange(1, _RECENT + 1)
    table = np.column_stack([readings[past], np.ones(len(ticks)), drive, readings[ticks]])
    table = table[(past[:, -1] >= 0) & (runs[past[:, -1]] == runs[ticks]) & ~np.isnan(table.sum(1))]
    if len(table) < 5 * _RECENT:
        return 0.0
    table[:, :_RECENT] -= sensor.mean
    table /= np.abs(table).max(axis=0) + 1e-300
    own, pair = table[:, :-2], table[:, -2:]
    news, surprise = (pair - own @ np.linalg.lstsq(own, pair, rcond=None)[0]).T
    scores = np.bincount(np.arange(len(news)) // _BLOCK, news * surprise)
    return float(scores.sum() / (np.linalg.norm(scores) or 1.0))


def strongest_cycle(column: Column) -> tuple[float, float]:
    """The period, in rows, of the sine that fits a variable best, and its share of the variance."""
    values = column.filled - column.filled.mean()
    size = fft.next_fast_len(8 * len(values), real=True)
    shares = 2 * np.abs(fft.rfft(values, size)) ** 2 / (len(values) * (values @ values))
    peak = max(int(shares.argmax()), 1)
    return size / peak, float(shares[peak])


def period_of(motor: Column) -> int:
    """The rows in one cycle of a command that only oscillates at one rate; otherwise 0."""
    period, share = strongest_cycle(motor)
    return round(period) if share > _PERIODIC and len(motor.values) > 2.5 * period else 0


def starts_from_rest(sensor: Column, period: int) -> bool:
    """Whether the first cycle differs from the later ones, and so shows which way it set off."""
    if len(sensor.filled) < 4 * period:
        return False
    cycles = sensor.filled[: 4 * period].reshape(4, period)
    first, _, later = np.diff(cycles, axis=0).std(axis=1)
    return bool(first > 2 * later + 0.01 * cycles.std())
