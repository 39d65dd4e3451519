"""Reading beside the bare libraries, and the memory that large recordings take."""

from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.made.recordings import MOTORS, write_bag, write_table
from qual_learner.bench.speed.timing import cost_of_command, least_seconds
from qual_learner.storage.reading import open_recording, read_recordings
from qual_learner.storage.recording import Selection

_MOST_RATIO = 1.5
_MOST_MEGABYTES = 4000
_MEMORY_SLACK = 1.05  # one chunk of the bag is always in memory


def measure(options: Options) -> Result:
    with TemporaryDirectory() as folder:
        return _compare_readers(Path(folder), options) + _measure_memory(Path(folder), options)


def _compare_readers(folder: Path, options: Options) -> Result:
    timings = {}
    for rows in (10_000,) if options.quick else (10_000, 1_000_000):
        table = folder / f"{rows}.csv"
        write_table(table, rows)
        timings[f"table, {rows:,} rows, all 13 columns"] = _time_table(table, Selection(MOTORS))
        few = Selection(("u0",), ("v0", "x0"))
        timings[f"table, {rows:,} rows, 4 of 13 columns"] = _time_table(table, few)
    for rows in ((1000,) if options.quick else (1000, 50_000)) if find_spec("rosbags") else ():
        write_bag(folder / f"bag{rows}", rows)
        timings[f"bag, {2 * rows:,} messages"] = _time_bag(folder / f"bag{rows}")
    headers = ("Input", "Bare library", "Our reading", "Ratio", "With cleaning", "Ratio")
    rows_shown = [
        (name, bare, read, read / bare, clean, clean / bare)
        for name, (bare, read, clean) in timings.items()
    ]
    targets = [
        Target(
            f"reading: {name}",
            f"≤ {_MOST_RATIO} × the library",
            f"{read / bare:.2f} ×",
            read <= _MOST_RATIO * bare,
        )
        for name, (bare, read, _) in timings.items()
    ]
    note = "Cleaning adds spikes, wraps, gaps and one clock, and gives the trace that is learned."
    return Result([Table("Reading, in CPU seconds", headers, rows_shown, note)], targets)


def _time_table(path: Path, selection: Selection) -> list[float]:
    fields = ["time_s", *selection.motors, *selection.sensors] if selection.sensors else None
    return least_seconds(
        lambda: pd.read_csv(path, usecols=fields),
        lambda: open_recording(path, selection),
        lambda: read_recordings([path], selection),
    )


def _time_bag(path: Path) -> list[float]:
    from rosbags.highlevel import AnyReader

    getters = {
        "/cmd_vel": attrgetter("linear.x", "angular.z"),
        "/speed": attrgetter(
            "header.stamp.sec", "header.stamp.nanosec", "twist.linear.x", "twist.angular.z"
        ),
    }

    def read_bare() -> object:
        samples: dict[str, list[tuple[float, ...]]] = {topic: [] for topic in getters}
        with AnyReader([path]) as reader:
            for connection, received, raw in reader.messages():
                message = reader.deserialize(raw, connection.msgtype)
                samples[connection.topic].append((received, *getters[connection.topic](message)))
        return [np.array(rows) for rows in samples.values()]

    selection = Selection(("/cmd_vel",), ("/speed",))
    return least_seconds(
        read_bare,
        lambda: open_recording(path, selection),
        lambda: read_recordings([path], selection),
    )


def _measure_memory(folder: Path, options: Options) -> Result:
    rows = 20_000 if options.quick else 10_000_000
    write_table(folder / "large.csv", rows)
    large = cost_of_command("learn", folder / "large.csv", "--motor", *MOTORS)
    targets = [
        Target(
            f"learn: {rows:,} rows of 12 variables",
            f"< {_MOST_MEGABYTES:,} MB",
            f"{large.megabytes:,.0f} MB, in {large.seconds:.0f} s",
            large.megabytes < _MOST_MEGABYTES,
        )
    ]
    if find_spec("rosbags"):
        samples, image_bytes = 1000 if options.quick else 10_000, 640 * 480 * 3
        write_bag(folder / "plain", samples)
        write_bag(folder / "images", samples, image_bytes)
        plain, images = (
            cost_of_command("learn", folder / name, "--motor", "/cmd_vel").megabytes
            for name in ("plain", "images")
        )
        targets.append(
            Target(
                f"learn: a bag with {samples // 10 * image_bytes / 1e6:.0f} MB of images",
                "the memory of one without",
                f"{images:.0f} MB against {plain:.0f} MB",
                images <= _MEMORY_SLACK * plain,
            )
        )
    return Result(targets=targets)
