"""Reading rosbag2 and ROS 1 bags, one message at a time, with no ROS installed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError
from tqdm import tqdm

from qual_learner.core.errors import InputError, suggest
from qual_learner.storage.bags.bag import Reader, decoder, open_bag, types_of
from qual_learner.storage.bags.messages import Collector
from qual_learner.storage.recording import Recording, Selection, Signal, is_within, unknown_name
from qual_learner.storage.selection import choose

# Pictures, maps, plans and housekeeping. They are not even decoded unless a field is named.
_BULKY_TYPES = frozenset({
    "Image", "CompressedImage", "CameraInfo", "PointCloud", "PointCloud2", "LaserScan",
    "MultiEchoLaserScan", "OccupancyGrid", "OccupancyGridUpdate", "Costmap", "GridCells", "Path",
    "PoseArray", "ParticleCloud", "Marker", "MarkerArray", "Log", "ParameterEvent", "Clock",
    "DiagnosticArray", "TransitionEvent", "GoalStatusArray", "WriteSplitEvent",
})  # fmt: skip
_ZSTD = bytes.fromhex("28b52ffd")  # how its frames begin
_TRANSFORMS = ("TFMessage", "tfMessage")


class _Topic(NamedTuple):
    collector: Collector
    decode: Callable[[bytes, str], Any]


def read_bag(path: Path, selection: Selection, progress: bool = False) -> Recording:
    """Read the chosen fields. Sensors keep the spacing of their stamps, on the recorder's clock."""
    names = selection.motors + selection.sensors
    notes: list[str] = []
    with open_bag(path) as reader:
        topics = _start_topics(reader, names, not selection.sensors, notes)
        _collect(reader, topics, notes, progress)
        signals = _gather(topics, selection)
        for name in names:
            if name not in selection.optional and not any(is_within(n, name) for n in signals):
                raise _explain_absence(name, reader, notes)
    motors, sensors = choose(selection, list(signals), signals.__getitem__, notes)
    return Recording(str(path), motors, sensors, notes=notes)


def _start_topics(
    reader: Reader, names: Sequence[str], everything: bool, notes: list[str]
) -> dict[str, _Topic]:
    connections = {each.topic: each for each in reader.connections if each.msgcount}
    kinds = {topic: each.msgtype.rpartition("/")[2] for topic, each in connections.items()}
    # Transforms repeat what odometry and joint states say.
    passed_over = _BULKY_TYPES.union(
        _TRANSFORMS if {"Odometry", "JointState"} & set(kinds.values()) else ()
    )
    topics = {}
    for topic, connection in sorted(connections.items()):
        by_default = everything and kinds[topic] not in passed_over
        named = any(is_within(name, topic) for name in names)
        grouped = kinds[topic] not in _BULKY_TYPES and any(is_within(topic, n) for n in names)
        if not (by_default or named or grouped):
            continue
        prefix, msgtype = "/" + topic.strip("/"), connection.msgtype
        try:
            types = types_of(connection)
            collector = Collector(prefix, msgtype, types.fielddefs, None if by_default else names)
        except (KeyError, TypesysError):
            notes.append(f"Skipped {topic}: the bag does not define its type, {msgtype}.")
            continue
        if not collector.is_idle:
            topics[topic] = _Topic(collector, decoder(reader, types))
    return topics


def _collect(reader: Reader, topics: dict[str, _Topic], notes: list[str], progress: bool) -> None:
    connections = [each for each in reader.connections if each.topic in topics]
    if not connections:
        return  # to rosbags, no connections means all of them
    undecoded: dict[str, int] = {}
    start = reader.start_time
    messages: Iterable[tuple[Any, int, bytes]] = reader.messages(connections)
    if progress:
        total = sum(connection.msgcount for connection in connections)
        messages = tqdm(messages, "reading", total, leave=False, delay=0.5, disable=None)
    for connection, nanoseconds, raw in messages:
        collector, decode = topics[connection.topic]
        try:
            collector.add(decode(raw, connection.msgtype), (nanoseconds - start) * 1e-9)
        except (SerdeError, AssertionError, AttributeError, KeyError, ValueError):
            if raw[:4] == _ZSTD:
                raise InputError("its messages are compressed. Name the bag's folder.") from None
            undecoded[connection.topic] = undecoded.get(connection.topic, 0) + 1
    for topic, count in undecoded.items():
        notes.append(f"Skipped {topic}: {count:,} of its messages do not match their type.")


def _gather(topics: dict[str, _Topic], selection: Selection) -> dict[str, Signal]:
    signals: dict[str, Signal] = {}
    for topic, (collector, _) in topics.items():
        # A command acts from when it arrives, whatever its stamp says.
        commands = any(is_within(name, topic) for name in selection.motors)
        commands &= not any(is_within(name, topic) for name in selection.sensors)
        for name, signal in collector.signals(use_stamps=not (commands or selection.causal)):
            signals[name] = _merge(signals[name], signal) if name in signals else signal
    return signals


def _merge(first: Signal, second: Signal) -> Signal:
    times = np.concatenate([first.times, second.times])
    order = np.argsort(times, kind="stable")
    return replace(first, times=times[order], values=np.append(first.values, second.values)[order])


def _explain_absence(name: str, reader: Reader, notes: list[str]) -> InputError:
    topic = next((topic for topic in reader.topics if is_within(name, topic)), None)
    if topic is None:
        return InputError(f"there is no topic for '{name}'. {suggest(name, reader.topics)}")
    for note in notes:
        if note.startswith(f"Skipped {topic}:"):
            return InputError(f"'{name}' can't be read:{note.partition(':')[2]}")
    topics = _start_topics(reader, [topic], False, [])
    _collect(reader, topics, [], progress=False)
    if fields := list(_gather(topics, Selection())):
        return unknown_name(name, fields)
    return InputError(f"'{name}' can't be read: no message on {topic} holds a number.")
