"""Collecting the numbers in ROS messages, under the names that PlotJuggler gives them."""

import math
import re
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.storage.cleaning.clocks import reconcile_clocks
from qual_learner.storage.recording import Signal, is_within

LONGEST_ARRAY = 32  # an element of a longer one is read only if it is named

_QUATERNION = "geometry_msgs/msg/Quaternion"
_TIMES = ("builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration")
_NOT_MEASUREMENTS = re.compile(r"header|layout|uuid|.*covariance")
_BASE, _NESTED = 1, 2  # rosbags' kinds of field; the others are arrays


@dataclass
class _Track:
    """Fields that arrive together. Each sample is a receive time, a stamp, then the values."""

    names: tuple[str, ...]
    samples: "array[float]" = field(default_factory=lambda: array("d"))


class Collector:
    """Gathers the wanted fields of one topic's messages, or of one element of a list in them."""

    def __init__(
        self, prefix: str, msgtype: str, types: Mapping[str, Any], wanted: Sequence[str] | None
    ) -> None:
        """`types` is rosbags' table of field definitions. With `wanted` None, all is wanted."""
        self._prefix, self._types, self._wanted = prefix, types, wanted
        self._is_stamped = ("header", (_NESTED, "std_msgs/msg/Header")) in types[msgtype][1]
        self._is_joint_state = msgtype == "sensor_msgs/msg/JointState"
        self._quaternions: list[str] = []
        self._lists: list[tuple[str, Callable[[Any], Any], str]] = []
        self._arrays: dict[tuple[Any, ...], tuple[_Track, list[int]]] = {}
        self._elements: dict[str, Collector] = {}
        paths = list(self._plan(msgtype, ()))
        self._scalars = _Track(tuple(self._name(path) for path in paths))
        # A last, spare field makes attrgetter give a tuple even for one path.
        self._get = attrgetter(*map(".".join, paths), "__msgtype__")

    @property
    def is_idle(self) -> bool:
        return not self._scalars.names and not self._lists

    def add(self, message: Any, received: float, stamp: float = math.nan) -> None:
        if self._is_stamped:
            stamp = message.header.stamp.sec + message.header.stamp.nanosec * 1e-9
        if self._scalars.names:
            self._scalars.samples.extend((received, stamp, *self._get(message)[:-1]))
        for name, get, element_type in self._lists:
            items = get(message)
            if element_type:
                self._add_elements(name, items, element_type, received, stamp)
            elif len(items):
                joints = tuple(message.name) if self._is_joint_state else ()
                key = name, len(items), joints
                track, places = self._arrays.get(key) or self._start_array(*key)
                if places:
                    track.samples.extend((received, stamp, *items[places].tolist()))

    def signals(self, use_stamps: bool) -> Iterator[tuple[str, Signal]]:
        """Each variable's samples. One whose place in a list changed comes more than once."""
        for track in (self._scalars, *(track for track, _ in self._arrays.values())):
            if not track.samples:
                continue
            samples = np.frombuffer(track.samples).reshape(-1, len(track.names) + 2)
            samples[np.isinf(samples)] = np.nan
            times = samples[:, 0].copy()
            if use_stamps:
                times = reconcile_clocks(times, samples[:, 1])
            if np.any(times[1:] < times[:-1]):
                order = np.argsort(times, kind="stable")
                times, samples = times[order], samples[order]
            columns = dict(zip(track.names, samples[:, 2:].T, strict=True))
            for name in self._quaternions if track is self._scalars else ():
                for axis, angle in _euler(*(columns.pop(f"{name}/{a}") for a in "xyzw")).items():
                    yield f"{name}/{axis}", Signal(times, angle, "rad", math.tau)
            yield from ((name, Signal(times, values)) for name, values in columns.items())
        for element in self._elements.values():
            yield from element.signals(use_stamps)

    def _name(self, path: tuple[str, ...]) -> str:
        return "/".join((self._prefix, *path))

    def _wants(self, name: str) -> bool:
        return self._wanted is None or any(
            is_within(name, wanted) or is_within(wanted, name) for wanted in self._wanted
        )

    def _plan(self, msgtype: str, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        """Yield the paths of the wanted single numbers, and take note of the lists."""
        for field_name, (kind, details) in self._types[msgtype][1]:
            inner = (*path, field_name)
            name = self._name(inner)
            is_list = kind not in (_BASE, _NESTED)
            if _NOT_MEASUREMENTS.fullmatch(field_name) or not (is_list or self._wants(name)):
                continue
            if is_list:
                kind, details = details[0]
            if kind == _BASE and details[0] in ("string", "wstring"):
                continue
            if is_list:
                element_type = details if kind == _NESTED else ""
                self._lists.append((name, attrgetter(".".join(inner)), element_type))
            elif kind == _BASE:
                yield inner
            elif details == _QUATERNION:
                self._quaternions.append(name)
                yield from ((*inner, axis) for axis in "xyzw")
            elif details not in _TIMES:
                yield from self._plan(details, inner)

    def _start_array(
        self, name: str, length: int, joints: tuple[str, ...]
    ) -> tuple[_Track, list[int]]:
        if len(joints) == length:
            quantity = name.rpartition("/")[2]
            names = {i: f"{self._prefix}/{joint}/{quantity}" for i, joint in enumerate(joints)}
        elif length <= LONGEST_ARRAY:
            names = {i: f"{name}[{i}]" for i in range(length)}
        else:
            asked = (re.search(r"\[(\d+)\]$", wanted) for wanted in self._wanted or ())
            names = {int(m[1]): name + m[0] for m in asked if m and is_within(m.string, name)}
        places = [i for i in names if i < length and self._wants(names[i])]
        started = _Track(tuple(names[i] for i in places)), places
        self._arrays[name, length, joints] = started
        return started

    def _add_elements(
        self, name: str, items: Sequence[Any], msgtype: str, received: float, stamp: float
    ) -> None:
        is_transform = msgtype == "geometry_msgs/msg/TransformStamped"
        if len(items) > LONGEST_ARRAY and not is_transform:
            return
        for index, item in enumerate(items):
            prefix = f"{name}[{index}]"
            if is_transform:
                frames = item.header.frame_id.strip("/"), item.child_frame_id.strip("/")
                prefix = "/".join((self._prefix, *frames))
                stamp = item.header.stamp.sec + item.header.stamp.nanosec * 1e-9
                item, msgtype = item.transform, "geometry_msgs/msg/Transform"
            if prefix not in self._elements:
                self._elements[prefix] = Collector(prefix, msgtype, self._types, self._wanted)
            self._elements[prefix].add(item, received, stamp)


def _euler(x: Floats, y: Floats, z: Floats, w: Floats) -> dict[str, Floats]:
    """REP 103's angles. A quaternion of all zeros means that there is no estimate."""
    norm = x * x + y * y + z * z + w * w
    norm[norm == 0] = np.nan
    return {
        "yaw": np.arctan2(2 * (w * z + x * y), norm - 2 * (y * y + z * z)),
        "pitch": np.arcsin(np.clip(2 * (w * y - z * x) / norm, -1, 1)),
        "roll": np.arctan2(2 * (w * x + y * z), norm - 2 * (x * x + y * y)),
    }
