"""Reading rosbag2 and ROS 1 bags, one message at a time, with no ROS installed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from qual_learner.core.errors import InputError, suggest
from qual_learner.storage.bags.messages import Collector
from qual_learner.storage.recording import Recording, Selection, Signal, is_within, unknown_name
from qual_learner.storage.selection import choose

BAG_SUFFIXES = (".bag", ".mcap", ".db3")

# Pictures, maps, plans and housekeeping. They are not even decoded unless a field is named.
_BULKY_TYPES = frozenset({
    "Image", "CompressedImage", "CameraInfo", "PointCloud", "PointCloud2", "LaserScan",
    "MultiEchoLaserScan", "OccupancyGrid", "OccupancyGridUpdate", "Costmap", "GridCells", "Path",
    "PoseArray", "ParticleCloud", "Marker", "MarkerArray", "Log", "ParameterEvent", "Clock",
    "DiagnosticArray", "TransitionEvent", "GoalStatusArray", "WriteSplitEvent",
})  # fmt: skip
_TRANSFORMS = ("TFMessage", "tfMessage")


def is_bag(path: Path) -> bool:
    return path.suffix in BAG_SUFFIXES or path.is_dir() or path.name == "metadata.yaml"


def read_bag(path: Path, selection: Selection, progress: bool = False) -> Recording:
    """Read the chosen fields. Sensors keep the spacing of their stamps, on the recorder's clock."""
    names = selection.motors + selection.sensors
    notes: list[str] = []
    with _open(path) as reader:
        collectors = _start_collectors(reader, names, not selection.sensors, notes)
        _collect(reader, collectors, notes, progress)
        signals = _gather(collectors, selection)
        for name in names:
            if not any(is_within(found, name) for found in signals):
                raise _explain_absence(name, reader, notes)
    motors, sensors = choose(selection, list(signals), signals.__getitem__, notes)
    return Recording(str(path), motors, sensors, notes=notes)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise InputError("reading a bag needs: pip install rosbags") from None
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir() and not (path / "metadata.yaml").is_file():
        raise InputError(
            "this folder has no metadata.yaml, so it is no rosbag2. Name the tables or the "
            ".mcap, .db3 or .bag files themselves."
        )
    try:
        # Bags have carried their own message definitions since the release after Humble.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except (InputError, MemoryError):
        raise
    except Exception as error:  # SQLite, the decompressors and the parsers each raise their own
        raise InputError(
            f"the bag is truncated or damaged ({str(error)[:200]}). Try `ros2 bag reindex`, "
            "`mcap recover` or `rosbag reindex`."
        ) from error


def _start_collectors(
    reader: Any, names: Sequence[str], everything: bool, notes: list[str]
) -> dict[str, Collector]:
    types = reader.typestore.fielddefs
    topics = {c.topic: c.msgtype for c in reader.connections if c.msgcount}
    kinds = {topic: msgtype.rpartition("/")[2] for topic, msgtype in topics.items()}
    # Transforms repeat what odometry and joint states say.
    passed_over = _BULKY_TYPES.union(
        _TRANSFORMS if {"Odometry", "JointState"} & set(kinds.values()) else ()
    )
    collectors = {}
    for topic, msgtype in sorted(topics.items()):
        by_default = everything and kinds[topic] not in passed_over
        named = any(is_within(name, topic) for name in names)
        grouped = kinds[topic] not in _BULKY_TYPES and any(is_within(topic, n) for n in names)
        if not (by_default or named or grouped):
            continue
        try:
            prefix = "/" + topic.strip("/")
            collector = Collector(prefix, msgtype, types, None if by_default else names)
        except KeyError:
            notes.append(f"Skipped {topic}: the bag does not define its type, {msgtype}.")
            continue
        if not collector.is_idle:
            collectors[topic] = collector
    return collectors


def _collect(
    reader: Any, collectors: dict[str, Collector], notes: list[str], progress: bool
) -> None:
    from rosbags.highlevel import AnyReaderError

    connections = [c for c in reader.connections if c.topic in collectors]
    if not connections:
        return  # to rosbags, no connections means all of them
    undecoded: dict[str, int] = {}
    start = reader.start_time
    messages = reader.messages(connections)
    if progress:
        total = sum(connection.msgcount for connection in connections)
        messages = tqdm(messages, "reading", total, leave=False, delay=0.5, disable=None)
    for connection, nanoseconds, raw in messages:
        try:
            message = reader.deserialize(raw, connection.msgtype)
            collectors[connection.topic].add(message, (nanoseconds - start) * 1e-9)
        except (AnyReaderError, AssertionError, AttributeError, KeyError, ValueError):
            undecoded[connection.topic] = undecoded.get(connection.topic, 0) + 1
    for topic, count in undecoded.items():
        notes.append(f"Skipped {topic}: {count:,} of its messages do not match their type.")


def _gather(collectors: dict[str, Collector], selection: Selection) -> dict[str, Signal]:
    signals: dict[str, Signal] = {}
    for topic, collector in collectors.items():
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


def _explain_absence(name: str, reader: Any, notes: list[str]) -> InputError:
    topic = next((topic for topic in reader.topics if is_within(name, topic)), None)
    if topic is None:
        return InputError(f"there is no topic for '{name}'. {suggest(name, reader.topics)}")
    for note in notes:
        if note.startswith(f"Skipped {topic}:"):
            return InputError(f"'{name}' can't be read:{note.partition(':')[2]}")
    collectors = _start_collectors(reader, [topic], False, [])
    _collect(reader, collectors, [], progress=False)
    if fields := list(_gather(collectors, Selection())):
        return unknown_name(name, fields)
    return InputError(f"'{name}' can't be read: no message on {topic} holds a number.")
