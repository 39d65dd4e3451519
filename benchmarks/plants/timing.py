"""The computing time of `learn`, on a wide log and on a long one."""

from dataclasses import replace
from functools import partial

import pandas as pd
from threadpoolctl import threadpool_limits

import qual_learner
from benchmarks.plants.logs import make_log
from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.speed import rules
from qual_learner.bench.speed.timing import least_seconds

_ROWS, _QUICK_ROWS, _STEP_TIME = 10_000, 1000, 0.02
_MOST_SECONDS = 5
_AXES = ("rate_sensor",) * 4 + ("copy_sensor",) * 2  # each has one motor and two sensors


def measure(options: Options) -> Result:
    result = _wide(options) if options.wants("timing wide") else Result()
    if options.wants("timing long") and (options.only or not options.quick):
        long = rules.measure(options)
        result += replace(long, targets=[t for t in long.targets if "seven trees" in t.name])
    return result


def _wide(options: Options) -> Result:
    rows = _QUICK_ROWS if options.quick else _ROWS
    logs = [make_log(kind, options.first_seed + i, rows) for i, kind in enumerate(_AXES)]
    parts = [log.frame.drop(columns="time").add_suffix(f"_{i}") for i, log in enumerate(logs)]
    frame = pd.concat(parts, axis=1).assign(time=lambda frame: frame.index * _STEP_TIME)
    motors = [f"{log.motors[0]}_{i}" for i, log in enumerate(logs)]
    learn = partial(qual_learner.learn, frame, motors)
    with threadpool_limits(1):
        laws = len(learn().rules.laws)  # which also keeps imports out of the timing
        (seconds,) = least_seconds(learn, repeats=1 if options.quick else 2)
    sensors = frame.shape[1] - len(motors) - 1
    headers = "Rows", "Motors", "Sensors", "Laws found", "CPU seconds"
    cells = rows, len(motors), sensors, laws, seconds
    table = Table("`learn` with both learners, on one core", headers, [cells])
    wanted, measured = f"≤ {_MOST_SECONDS} s, {sensors} laws", f"{seconds:.1f} s, {laws} laws"
    is_met = seconds <= _MOST_SECONDS and laws == sensors
    return Result([table], [Target(f"`learn` on {rows:,} rows", wanted, measured, is_met)])
