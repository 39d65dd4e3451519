"""The Python interface: `learn` from recordings, and `predict` with what was learned."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from tqdm import tqdm

from qual_learner.core.errors import InputError, suggest
from qual_learner.core.model import Model, Provenance
from qual_learner.core.trace import Trace
from qual_learner.core.version import VERSION
from qual_learner.ppade.learner import learn_tree
from qual_learner.prediction import predict_directions
from qual_learner.rules.learner import learn_rules
from qual_learner.storage.cleaning.causal import causal_trace
from qual_learner.storage.model_file import load_model
from qual_learner.storage.reading import Source, open_recording, read_recordings
from qual_learner.storage.recording import Selection

Data: TypeAlias = Source | np.ndarray
Names = str | Sequence[str]
Learner = Literal["rules", "tree", "both"]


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
    """Run the learners on a trace."""
    learners: dict[str, Any] = {"rules": learn_rules, "tree": learn_tree}
    if learner != "both":
        if learner not in learners:
            raise InputError(f"No learner is '{learner}'. {suggest(learner, [*learners, 'both'])}")
        learners = {learner: learners[learner]}
    stages = tqdm(learners.items(), "learning", leave=False, disable=None if progress else True)
    parts = {name: learn_part(trace) for name, learn_part in stages}
    return Model(trace.schema, provenance=replace(provenance, version=VERSION), **parts)


def predict(
    model: Model | str | Path, data: Data, *, columns: Sequence[str] = (), progress: bool = False
) -> pd.DataFrame:
    """Say which way each sensor moves next: 1, -1 or 0, or NaN where the model can't say.

    The result has a column for each sensor and a row for each row of the data, which depends on
    that row and earlier ones alone. A bag's rows are indexed by their time.
    """
    model = model if isinstance(model, Model) else load_model(model)
    sensors = list(model.schema.sensor_names)
    motors = model.schema.motor_names
    selection = Selection(motors, tuple(sensors), time=model.provenance.time_column, causal=True)
    recording = open_recording(_named(data, columns), selection, progress)
    trace, read = causal_trace(recording, model)
    directions = predict_directions(model, trace)
    if recording.rows is None:
        return pd.DataFrame(directions, pd.Index(read, name="time"), sensors)
    if trace.times is not read:  # only the rows that hold the clock's samples were followed
        sampled = ~np.isnan(recording.sensors[model.provenance.clock].values)
        followed, directions = directions, np.full((len(read), len(sensors)), np.nan)
        directions[sampled] = followed
    return pd.DataFrame(directions, columns=sensors)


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
