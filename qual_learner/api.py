"""The Python interface: `learn` from recordings, then `predict` and `simulate` with the model."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from tqdm import tqdm

from qual_learner.core.arrays import Floats
from qual_learner.core.errors import InputError, naming, suggest
from qual_learner.core.model import Model, Provenance
from qual_learner.core.rule_model import RuleModel, Sensing
from qual_learner.core.trace import Trace
from qual_learner.core.version import VERSION
from qual_learner.ppade.learner import learn_tree
from qual_learner.ppade.reconciling import reconciled
from qual_learner.prediction import (
    inputs_of,
    motors_to_predict,
    predict_directions,
    simulate_values,
)
from qual_learner.rules.learner import learn_rules
from qual_learner.storage.cleaning.causal import causal_trace, clock_of
from qual_learner.storage.model_file import as_model
from qual_learner.storage.reading import Source, open_recording, read_recordings
from qual_learner.storage.recording import Recording, Selection, check_units

Data: TypeAlias = Source | np.ndarray
Names = str | Sequence[str]
Learner = Literal["rules", "tree", "both"]

_MOST_NAMED = 10
_MOST_STEPS = 10_000_000
_FAR = 0.25  # of a motor's span in learning, beyond either end of it


def learn(
    data: Data | list[Data],
    motors: Names,
    sensors: Names = (),
    *,
    angles: Names = (),
    time: str = "",
    columns: Sequence[str] = (),
    learner: Learner = "both",
) -> Model:
    """Learn what the motors do to the sensors.

    Args:
        data: A path to a table or a bag, a pandas frame, a dict of arrays, or an array of
            shape (rows, columns); or a list of these, each a separate run of one robot.
        motors: The names of the commands.
        sensors: By default, every other variable that holds numbers.
        angles: Sensors that wrap, such as a heading.
        time: The time column, if its name does not give it away.
        columns: The names of an array's columns.

    Raises:
        InputError: The data or a name is wrong; the message says where.
    """
    selection = Selection(_as_tuple(motors), _as_tuple(sensors), _as_tuple(angles), time)
    sources = [_named(item, columns) for item in (data if isinstance(data, list) else [data])]
    reading = read_recordings(sources, selection)
    return fit(reading.trace, reading.provenance, learner)


def fit(
    trace: Trace, provenance: Provenance, learner: Learner = "both", progress: bool = False
) -> Model:
    """Run the learners on a trace. Even alone, the tree is held to the laws and their doubts."""
    if learner not in (choices := get_args(Learner)):
        raise InputError(f"No learner is '{learner}'. {suggest(learner, choices)}")
    learners: dict[str, Any] = {"rules": learn_rules}
    if learner != "rules":
        learners["tree"] = learn_tree
    stages = tqdm(learners.items(), "learning", leave=False, disable=None if progress else True)
    parts = {name: learn_part(trace) for name, learn_part in stages}
    provenance = replace(provenance, version=VERSION)
    model = reconciled(Model(trace.schema, provenance=provenance, **parts))
    if learner == "tree":
        return replace(model, rules=RuleModel(doubts=model.rules.doubts))
    return model


def predict(
    model: Model | str | Path, data: Data, *, columns: Sequence[str] = (), progress: bool = False
) -> pd.DataFrame:
    """Say which way each sensor moves next: 1, -1 or 0, or NaN where the model can't say.

    The result has a column for each sensor and a row for each row of the data, which depends on
    that row and earlier ones alone. A bag's rows are indexed by their time.
    """
    model = as_model(model)
    sensors = list(model.schema.sensor_names)
    recording = _open_for(model, _named(data, columns), motors_to_predict(model), progress)
    with naming(recording.name):
        if (clock := clock_of(recording, model)) is None and not recording.sensors:
            raise InputError(
                f"it has none of the model's sensors: {', '.join(sensors[:_MOST_NAMED])}. "
                "To follow commands alone, use `simulate`."
            )
        rows = np.empty(0) if recording.rows is None else recording.rows
        if clock and (recording.rows is None or _has_own_clock(model, recording)):
            rows, is_followed = clock.times, ~np.isnan(clock.values)
        else:
            is_followed = np.ones(len(rows), dtype=bool)
        trace = causal_trace(recording, model, rows if is_followed.all() else rows[is_followed])
        directions = np.full((len(rows), len(sensors)), np.nan)
        directions[is_followed] = predict_directions(model, trace, recording.time_unit)
    return _frame(recording, rows, dict(zip(sensors, directions.T, strict=True)))


def simulate(
    model: Model | str | Path,
    data: Data,
    *,
    restart: float | None = None,
    columns: Sequence[str] = (),
    progress: bool = False,
) -> pd.DataFrame:
    """Run the model's laws on the commands in the data.

    The result has a column for each sensor that has a law, and a row for each row of the data.
    A bag's rows are indexed by their time. Sensors are read only in the first five rows of each
    segment, and one that is absent starts from rest.

    Args:
        restart: Read the sensors again after every so many seconds, or units of a bare time column.

    Raises:
        InputError: The model has no laws, or the data lacks a variable that they need.
    """
    if restart is not None and not 0 < restart < math.inf:
        raise InputError(f"restart: expected a time above 0, found {restart}.")
    name, model = "the model" if isinstance(model, Model) else model, as_model(model)
    if not (laws := model.rules.laws):
        raise InputError(f"{name} has no laws of motion to simulate. {_why_lawless(model)}")
    sensors = [law.sensor for law in laws]
    recording = _open_for(model, _named(data, columns), inputs_of(laws), progress, sensors)
    if (rows := recording.rows) is None:
        clock = clock_of(recording, model)
        rows = clock.times if clock else _steps_across(recording, model.rules.step_time)
    with naming(recording.name):
        trace = causal_trace(recording, model, rows)
        values = simulate_values(model, trace, recording.time_unit, restart)
    return _frame(recording, rows, {n: values[n] for n in model.schema.sensor_names if n in values})


def _open_for(
    model: Model, source: Source, needed: set[str], progress: bool, sensors: Sequence[str] = ()
) -> Recording:
    """Read what is needed, and whichever of `sensors` is there; by default, of all variables."""
    schema, provenance = model.schema, model.provenance
    wanted = {*needed, *(sensors or schema.names), provenance.clock, provenance.time_column}
    selection = Selection(
        motors=tuple(name for name in schema.motor_names if name in wanted),
        sensors=tuple(name for name in schema.sensor_names if name in wanted),
        time=provenance.time_column,
        causal=True,
        optional=frozenset(wanted - needed),
    )
    recording = open_recording(source, selection, progress)
    with naming(recording.name):
        check_units(recording, schema.variables, "the model")
    for name in sorted(needed & recording.motors.keys()):
        _note_if_far(model.rules.sensing_of(name), recording.motors[name].observed().values)
    return recording


def _note_if_far(learned: Sensing, commands: Floats) -> None:
    low, high = learned.span
    excess = np.abs(commands - commands.clip(low, high))
    if learned.width and excess.max(initial=0) > _FAR * learned.width:
        logging.getLogger(__name__).warning(
            "%s reaches %.4g, far outside the %.4g to %.4g that the model was learned on. "
            "The result there is a guess.",
            *(learned.variable, commands[excess.argmax()], low, high),
        )


def _has_own_clock(model: Model, recording: Recording) -> bool:
    """Whether only some of a table's rows were followed in learning, unlike a run's trace."""
    return bool(model.provenance.clock) and recording.overridden is None


def _steps_across(recording: Recording, step: float) -> Floats:
    """Times for a bag that holds commands alone, from the first of them to the last."""
    sent = np.concatenate([motor.times for motor in recording.motors.values()])
    if np.ptp(sent) > _MOST_STEPS * step:
        raise InputError(f"{recording.name}: it lasts over {_MOST_STEPS:,} of the model's steps.")
    return np.arange(sent.min(), sent.max() + step / 2, step)


def _why_lawless(model: Model) -> str:
    if (
        model.provenance.version == VERSION
        and model.rules.steps
        and model.provenance.strategy != "paper"
    ):
        return "None was found: `show` says why. Learn again from a recording that settles that."
    return "Learn again with this version, with the default learner and strategy."


def _frame(recording: Recording, times: Floats, columns: dict[str, Floats]) -> pd.DataFrame:
    return pd.DataFrame(columns, pd.Index(times, name="time") if recording.rows is None else None)


def _as_tuple(names: Names) -> tuple[str, ...]:
    """A frame's columns may be numbered, and are then named by their numbers."""
    is_several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(str, names if is_several else [names]))


def _named(data: Data, columns: Sequence[str]) -> Source:
    if not isinstance(data, np.ndarray):
        return data
    if data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if data.ndim != 2 or data.shape[1] != len(columns):
        raise InputError(
            f"An array needs the shape (rows, columns), and a name for each column in `columns`; "
            f"found the shape {data.shape} and {len(columns)} names."
        )
    return pd.DataFrame(data, columns=list(columns), copy=False)
