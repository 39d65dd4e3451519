"""From the names that the user gave to a recording's motors and sensors."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.storage.recording import (
    Selection,
    Signal,
    find_name,
    fold,
    is_within,
    split_unit,
    unknown_name,
)

MOST_VARIABLES = 500

# Fields that describe a message and not the robot, and a quaternion's parts other than yaw.
_BOOKKEEPING = re.compile(
    r"(^|/)(header|layout|uuid|seq|(time_?)?stamp)([/\[]|$)|covariance"
    r"|/(orientation|rotation|quaternion)/(roll|pitch)$"
)
# A trajectory controller's targets and errors, and the points of the trajectories sent to it.
_NOT_MEASURED = re.compile(
    r"/(desired|reference|error|output|points\[\d+\])/(positions|velocities|accelerations|effort)\["
)
_TARGET_RATES = re.compile(r"/(velocities|accelerations)(?=\[\d+\]$)")
_INDEX = re.compile(r"(^|[_/])(index|idx|id)$|^unnamed:")


def choose(
    selection: Selection, offered: Sequence[str], read: Callable[[str], Signal], notes: list[str]
) -> tuple[dict[str, Signal], dict[str, Signal]]:
    """Pick the motors and the sensors from the `offered` names.

    A variable that is named in full is always taken. One that is merely under a named topic, or
    is a sensor by default, is taken unless it is bookkeeping or a field that never varies.
    """
    taken: set[str] = set()

    def take(names: Sequence[str]) -> dict[str, Signal]:
        chosen = {}
        for wanted in names:
            if exact := find_name(wanted, offered):
                if exact in taken:
                    raise InputError(f"'{wanted}' is named twice. Give it one role, once.")
                chosen[exact if exact.startswith("/") else wanted] = read(exact)
                taken.add(exact)
                continue
            if wanted in selection.optional:
                continue
            group = [name for name in offered if is_within(name, wanted) and not selection.causal]
            if not group:
                raise unknown_name(wanted, offered)
            if wanted in selection.motors:
                group = [name for name in group if not _is_rate_of_target(name, group)]
            if not (fields := take_informative(group)):
                raise InputError(f"no field of '{wanted}' varies, so it can teach nothing.")
            chosen |= fields
        return chosen

    def take_informative(names: Sequence[str]) -> dict[str, Signal]:
        names = [n for n in names if n not in taken and not _BOOKKEEPING.search(fold(n))]
        signals = {name: read(name) for name in names}
        counters = [
            name
            for name, signal in signals.items()
            if _is_index(name, signal) or _is_counter(signal)
        ]
        if counters:
            notes.append(f"Left out, as clocks or counters: {', '.join(counters)}.")
        kept = {
            name: signal
            for name, signal in signals.items()
            if name not in counters and (_is_whole_column(name, signal) or signal.varies)
        }
        taken.update(kept)
        return kept

    motors = take(selection.motors)
    measured = [name for name in offered if not (motors and _NOT_MEASURED.search(name))]
    sensors = take(selection.sensors) if selection.sensors else take_informative(measured)
    if len(motors) + len(sensors) > MOST_VARIABLES:
        raise InputError(
            f"{len(motors) + len(sensors)} variables are chosen, and the most is "
            f"{MOST_VARIABLES}. Name fewer with --sensor."
        )
    return motors, sensors


def _is_rate_of_target(name: str, group: Sequence[str]) -> bool:
    """A trajectory's velocities and accelerations say no more than its positions."""
    position, is_rate = _TARGET_RATES.subn("/positions", name)
    return bool(is_rate) and position in group


def _is_whole_column(name: str, signal: Signal) -> bool:
    """A table's own column stays though it is constant: in another file it may vary."""
    return "/" not in split_unit(name)[0] and np.isnan(signal.values).sum() < len(signal.values) - 1


def _is_index(name: str, signal: Signal) -> bool:
    """Whether it is named as one, and numbers things in turn. A hand's index finger does not."""
    if not _INDEX.search(fold(name)):
        return False
    values = signal.observed().values
    steps = np.diff(values)
    return bool(np.all(values % 1 == 0) and np.all((steps >= 0) | (values[1:] == values[:1])))


def _is_counter(signal: Signal) -> bool:
    """Whether it rises at every sample: in proportion to time, or by one with some restarts."""
    head = signal.values[:100]
    if np.sum(head[1:] <= head[:-1]) > len(head) / 10:
        return False
    signal = signal.observed()
    rises, intervals = np.diff(signal.values), np.diff(signal.times)
    if len(rises) < 10:
        return False
    if np.mean(rises == 1) > 0.9 and np.all(signal.values[1:][rises <= 0] == signal.values.min()):
        return True
    elapsed = signal.times - signal.times[0]
    if np.any(rises <= 0) or not elapsed[-1]:
        return False
    scaled = (signal.values - signal.values[0]) * elapsed[-1] / rises.sum()
    return bool(np.percentile(np.abs(scaled - elapsed), 90) < np.mean(intervals) / 2)
