"""From a camera frame to the motor command that answers it, while the robot learns."""

import math
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from qual_learner import ros
from qual_learner.bench.framework import Options, Result, Table, Target, needs_ros
from qual_learner.core.run_settings import RunSettings

_NAME = "camera frame to motor command, 99th percentile"
_FRAME = 1000 / 30  # ms


def measure(options: Options) -> Result:
    if not ros.is_available():
        return Result(targets=[needs_ros(_NAME)])
    with tempfile.TemporaryDirectory() as folder:
        delays, fits, stalls = _time_frames(Path(folder), 5.0 if options.quick else 90.0)
    # A frame that was so late as to stop the robot counts as never answered.
    median, tail = np.percentile([*delays, *[math.inf] * stalls], [50, 99], method="higher")
    headers = "Frames", "Models fitted", "Stalls", "Median (ms)", "99th (ms)", "Slowest (ms)"
    note = (
        "From the stand-in publishing a 640×480 frame to an observer getting the step, which the "
        "driver sends after the command."
    )
    row = len(delays), fits, stalls, float(median), float(tail), max(delays)
    return Result(
        [Table("Frame to command", headers, [row], note)],
        [Target(_NAME, f"< {_FRAME:.1f} ms", f"{tail:.1f} ms", bool(tail < _FRAME))],
    )


def _time_frames(folder: Path, duration: float) -> tuple[list[float], int, int]:
    from qual_learner.ros import topics
    from qual_learner.ros.rigs.rehearsal import rehearsal

    answers: list[tuple[float, float]] = []  # a frame's stamp, and when its step came
    fits: list[Any] = []

    def take(step: Any) -> None:
        answers.append((step.observation.time, time.monotonic()))

    with rehearsal(folder) as operator:
        robot, stalls = operator.calibrate("turtlebot3_burger"), 0
        operator.node.create_subscription(topics.STEP.message_type, topics.STEP.name, take, 100)
        for topic in (topics.RULES, topics.TREE):
            operator.node.create_subscription(
                topic.message_type, topic.name, fits.append, 10, raw=True
            )
        with operator.running(operator.graph(RunSettings(robot, steps=10**6, out=f"{folder}/run"))):
            operator.arm()
            end = time.monotonic() + duration
            while time.monotonic() < end:
                operator.wait(0.25)
                stalls += operator.state == "fault"
                operator.arm()
        sent, stamps = np.array(operator.logged("frame"), float).T
    delays = [1000 * (came - sent[np.abs(stamps - stamp).argmin()]) for stamp, came in answers]
    return delays, len(fits), stalls
