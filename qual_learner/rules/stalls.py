"""Measuring the values at which a sensor stays although it is driven: end stops and contacts."""

import math

import numpy as np

from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.rules.rows import count_visits
from qual_learner.rules.signals import Signal

Range = tuple[float, float]

_GIVE = 0.002  # of the span: how far a real stop yields
_VARIETY = 0.05  # of a motor's span: a stop holds under commands at least this far apart


def find_stop(sensor: Signal, direction: int, driven: Bools, command: Floats) -> Range | None:
    """Find the end stop in one direction, from the rows in which the sensor is driven that way.

    The edge of the data is no stop. The sensor must stay there while driven, and either
    arrive at speed or read the same under different commands; a balance of forces does neither.

    Args:
        command: As a share of the motor's span.
    """
    if sensor.wraps or not driven.any():
        return None
    values = direction * sensor.values
    held = _held_exactly(sensor, values, driven)
    if held is None and sensor.level:
        held = _saturated(sensor, values, driven, command)
    if held is not None and np.ptp(np.quantile(command[held], [0.15, 0.85])) >= _VARIETY:
        return _locate(sensor, sensor.values[held])
    if held is None and not sensor.level:
        held = _stalled(sensor, values, driven)
    if held is not None and _arrives_at_speed(sensor, direction, driven, np.median(values[held])):
        return _locate(sensor, sensor.values[held])
    return None


def find_contact(sensor: Signal, rows: Ints) -> Range | None:
    """Find the one value that the sensor has in most of these rows, on separate occasions."""
    rows = rows[~np.isnan(sensor.values[rows])]
    if len(rows) < 5:
        return None
    reach = 2.5 * sensor.blur + sensor.tiny
    ordered = np.sort(sensor.values[rows])
    neighbours = np.searchsorted(ordered, ordered + 2 * reach, side="right") - np.arange(len(rows))
    first = neighbours.argmax()
    centre = np.median(ordered[first : first + neighbours[first]])
    there = rows[np.abs(sensor.values[rows] - centre) <= reach]
    if len(there) < len(rows) / 2 or reach > sensor.span / 10:
        return None
    if count_visits(there, _away(sensor, sensor.values, centre)) < (3 if sensor.noise else 2):
        return None
    return _locate(sensor, sensor.values[there])


def _away(sensor: Signal, values: Floats, place: float) -> Bools:
    return np.abs(values - place) > max(6 * sensor.blur, 0.02 * sensor.span)


def _held_exactly(sensor: Signal, values: Floats, driven: Bools) -> Ints | None:
    """A sensor that comes back to the very same extreme is clipped there."""
    top = np.nanmax(values)
    there = values >= top - sensor.tiny
    beside = ~there & (values > top - 4 * sensor.noise - _GIVE * sensor.span)
    held = np.flatnonzero(there[:-1] & there[1:] & driven[:-1])
    if len(held) < 3 or np.count_nonzero(there) < 2 * np.count_nonzero(beside):
        return None
    unchanged = np.abs(np.diff(values)) <= sensor.tiny
    if not sensor.level and len(held) < np.count_nonzero(unchanged & driven[:-1]) / 5:
        return None  # it sticks all over the place
    return held if count_visits(np.flatnonzero(there), _away(sensor, values, top)) >= 2 else None


def _stalled(sensor: Signal, values: Floats, driven: Bools) -> Ints | None:
    """A sensor that usually obeys, and never does at its furthest, has met something."""
    still = driven & (sensor.direction == 0)
    if not still.any():
        return None
    reach = 3 * sensor.noise + _GIVE * sensor.span
    place = np.median(values[still & (values >= values[still].max() - 2 * reach)])
    place = np.median(values[still & (np.abs(values - place) <= reach)])
    there = np.abs(values - place) <= reach
    held = np.flatnonzero(still & there)
    beyond = np.count_nonzero(values > place + 2 * reach)
    if len(held) < 5 + sensor.window or beyond > len(held) / 20:
        return None
    known = driven & ~np.isnan(sensor.rate)
    elsewhere = values < place - reach
    disobeys = (np.count_nonzero(still & elsewhere) + 1) / (np.count_nonzero(known & elsewhere) + 2)
    visits = count_visits(held, _away(sensor, values, place))
    # The first visit only says where to look.
    convincing = disobeys ** max(visits - 1, 1) < 0.02
    convincing &= visits > 1 or len(held) >= 15 + sensor.window
    return held if convincing and len(held) >= np.count_nonzero(known & there) / 2 else None


def _saturated(sensor: Signal, values: Floats, driven: Bools, command: Floats) -> Ints | None:
    """A speed that no longer grows with the command has reached its limit."""
    place = np.quantile(values[driven & ~np.isnan(values)], 0.99) - 2 * sensor.noise
    reach = 3 * sensor.noise + _GIVE * sensor.span
    top = np.flatnonzero(driven & (np.abs(values - place) <= reach))
    if len(top) < 30 or reach > sensor.span / 10:
        return None
    weaker, stronger = np.array_split(top[np.argsort(np.abs(command[top]))], 2)
    rise = abs(np.median(values[stronger]) - np.median(values[weaker]))
    apart = abs(np.median(command[stronger]) - np.median(command[weaker]))
    return top if rise <= reach / 6 and apart > max(0.08, 2 * reach / sensor.span) else None


def _arrives_at_speed(sensor: Signal, direction: int, driven: Bools, place: float) -> bool:
    moving = driven & (sensor.direction == direction)
    if sensor.level or not moving.any():
        return False
    speed = np.abs(sensor.rate)
    usual = np.quantile(speed[moving], 0.75)
    last_stretch = max(0.03 * sensor.span, usual * (sensor.window + 1) / 2 + 3 * sensor.noise)
    near = moving & (direction * sensor.values >= place - last_stretch - sensor.tiny)
    return bool(near.any() and np.quantile(speed[near], 0.9) >= 0.35 * usual)


def _locate(sensor: Signal, readings: Floats) -> Range:
    """The median, give or take its error and what choosing the readings may have biased it by."""
    centre = float(np.median(readings))
    deviation = 1.4826 * float(np.median(np.abs(readings - centre)))
    error = deviation * (0.25 + 3 / math.sqrt(len(readings))) + sensor.tiny
    return centre - error, centre + error
