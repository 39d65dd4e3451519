"""Generated tables and bags of any size, for measuring how fast they are read."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qual_learner.core.arrays import Floats

MOTORS = ("u0", "u1", "u2")

_ROWS_AT_ONCE = 200_000
_HOLD = 25  # rows
_DEAD_BAND = 0.2
_STEP = 0.02


def made_frame(rows: int, seed: int = 0, first_row: int = 0) -> pd.DataFrame:
    """Three motors with dead bands; a speed and a position for each, and three idle sensors."""
    rng = np.random.default_rng(seed)
    commands = np.repeat(rng.uniform(-1, 1, (rows // _HOLD + 1, 3)), _HOLD, axis=0)[:rows]
    speeds = commands - np.clip(commands, -_DEAD_BAND, _DEAD_BAND)
    positions = (np.cumsum(speeds, axis=0) - speeds) * _STEP
    sensors = np.hstack([speeds, positions, np.zeros((rows, 3))]) + rng.normal(0, 1e-3, (rows, 9))
    names = [f"{kind}{motor}" for kind in ("u", "v", "x", "idle") for motor in range(3)]
    frame = pd.DataFrame(np.hstack([commands, sensors]).round(5), columns=names)
    frame.insert(0, "time_s", ((first_row + np.arange(rows)) * _STEP).round(2))
    return frame


def write_table(path: Path, rows: int) -> None:
    """Write `made_frame` in spells, with a pause between them."""
    with path.open("w", encoding="utf-8") as file:
        for spell, first in enumerate(range(0, rows, _ROWS_AT_ONCE)):
            frame = made_frame(min(_ROWS_AT_ONCE, rows - first), spell, first + 100 * spell)
            if not spell:
                file.write(",".join(frame.columns) + "\n")
            line = ",".join(["%.2f"] + ["%.5f"] * 12) + "\n"
            file.write(line * len(frame) % tuple(frame.to_numpy().ravel().tolist()))


def write_bag(path: Path, rows: int, image_bytes: int = 0) -> None:
    """Write an MCAP bag of /cmd_vel and /speed, with an image for every tenth sample if asked."""
    frame = made_frame(rows)
    write_messages(path, _drive_messages(frame.to_numpy(), image_bytes))


def write_messages(
    path: Path, messages: Iterable[tuple[str, float, Any]], storage: str = "MCAP"
) -> None:
    """Write (topic, receive time in seconds, message) as a rosbag2."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    connections = {}
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage]) as writer:
        for topic, seconds, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            raw = store.serialize_cdr(message, kind)
            writer.write(connections[topic], round(seconds * 1e9), raw)


def _drive_messages(rows: Floats, image_bytes: int) -> Iterable[tuple[str, float, Any]]:
    from rosbags.typesys.stores import ros2_jazzy as ros

    def twist(forward: float, turn: float) -> Any:
        vector = ros.geometry_msgs__msg__Vector3
        return ros.geometry_msgs__msg__Twist(vector(forward, 0, 0), vector(0, 0, turn))

    pixels = np.zeros(image_bytes, dtype=np.uint8)
    for row, (seconds, forward, turn, _, speed, rate, *_) in enumerate(rows.tolist()):
        stamp = ros.builtin_interfaces__msg__Time(int(seconds), int(seconds % 1 * 1e9))
        header = ros.std_msgs__msg__Header(stamp, "")
        yield "/cmd_vel", seconds, twist(forward, turn)
        yield (
            "/speed",
            seconds + 0.005,
            ros.geometry_msgs__msg__TwistStamped(header, twist(speed, rate)),
        )
        if image_bytes and row % 10 == 0:
            image = ros.sensor_msgs__msg__Image(
                header, 1, image_bytes, "mono8", 0, image_bytes, pixels
            )
            yield "/image", seconds + 0.01, image
