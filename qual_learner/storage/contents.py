"""Listing what a recording holds, for a user who has not yet named its motors."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
from tabulate import tabulate

from qual_learner.storage.recording import Recording, fold

_COMMAND_WORDS = re.compile(
    r"cmd|command|control(?!ler)|setpoint|target|goal|(desired|reference)/positions|pwm|duty"
    r"|throttle|steer|thrust|voltage$|input|action|^u(_|$)"
)


def list_contents(recording: Recording, paths: Sequence[str]) -> str:
    """Tabulate a recording that was read with no names given, and suggest a command line."""
    signals = {name: signal.observed() for name, signal in recording.sensors.items()}
    rows = [
        (name, f"{len(s.values):,}", f"{s.values.min():.4g}", f"{s.values.max():.4g}")
        for name, s in signals.items()
    ]
    table = tabulate(
        rows, ("variable", "samples", "least", "greatest"), disable_numparse=bool(rows)
    )
    lines = [f"{recording.name} holds:", "", table, "", *recording.notes]
    varying = [name for name, signal in signals.items() if signal.varies]
    if len(varying) < 2:
        return "\n".join([*lines, "Learning needs a command and a sensor that both vary."])

    motors = [n for n in varying if _COMMAND_WORDS.search(fold(n)) and "batter" not in fold(n)]
    if not 0 < len(motors) < len(varying):  # commands are mostly held, and sensors drift
        changing = {name: np.mean(np.diff(signals[name].values) != 0) for name in varying}
        held = [name for name in varying if changing[name] < max(changing.values()) / 2]
        motors = held[:2] or varying[:1]
    if recording.rows is None:  # the fields of one topic share their times
        fields = [name for name in motors if signals[name].times is signals[motors[0]].times]
        motors = [re.sub(r"/(twist/)?(linear|angular)/[xyz]$", "", name) for name in fields]
    command = ["qual_learner", "learn", *paths, "--motor", *dict.fromkeys(motors)]
    return "\n".join(
        [
            *lines,
            "Name the commands with --motor, such as:",
            f"  {shlex.join(command)} --out model.json",
        ]
    )
