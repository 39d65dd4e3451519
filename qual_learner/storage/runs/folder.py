"""A run's folder: claiming it, and reading back what an earlier run left there."""

import fcntl
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from qual_learner.core.errors import InputError
from qual_learner.core.model import Model, Provenance
from qual_learner.core.records import from_plain
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import RunSettings
from qual_learner.core.trace import Trace
from qual_learner.core.variables import Schema
from qual_learner.core.version import VERSION
from qual_learner.storage.model_file import load_model

MODEL, TRACE, REPORT = "model.json", "trace.csv", "report.html"
_LOCK_PATIENCE = 10.0  # seconds: the nodes of a killed run take a moment to notice and leave


def settle(given: Mapping[str, Any]) -> RunSettings:
    """Complete what the user gave. A resumed run keeps its seed and strategy, unless told."""
    settings = from_plain(RunSettings, dict(given))
    name = Path(settings.robot).stem.replace(":", "_")
    folder = Path(settings.out or f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}").expanduser()
    settings = replace(settings, out=str(folder))
    if not (settings.resume and (folder / MODEL).exists()):
        return settings
    earlier = load_model(folder / MODEL).provenance
    kept: dict[str, Any] = {"seed": earlier.seed or 0, "strategy": earlier.strategy or "active"}
    return replace(settings, **{key: value for key, value in kept.items() if key not in given})


def prepare(settings: RunSettings, robot: Robot) -> RunSettings:
    """Make the folder, or check the run in it that is to be resumed and count its rows."""
    folder = Path(settings.out)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file; the output is a folder.")
    if settings.resume and not folder.exists():
        raise InputError(f"{folder}: there is no run here to resume. Check the folder's name.")
    folder.mkdir(parents=True, exist_ok=True)
    if not settings.resume:
        refuse_to_overwrite(folder)
    with locked(folder):
        trace = _read_trace(folder, robot.schema)
        if (folder / MODEL).exists() and trace is None:
            raise InputError(f"{folder}: there is a {MODEL} but no {TRACE} to carry on from.")
        settings = replace(settings, start=len(trace) if trace else 0)
        starting_model(settings, robot)
    if 0 < settings.steps < settings.start:
        raise InputError(
            f"{folder / TRACE} already has {settings.start} rows. The steps are the length of "
            "the whole run, so give at least that many."
        )
    return settings


def refuse_to_overwrite(folder: Path) -> None:
    for name in (MODEL, TRACE, REPORT):
        if (folder / name).exists():
            raise InputError(
                f"{folder} already holds a {name}. Choose another folder, or carry that run on "
                "with --resume (resume:=true in a launch file)."
            )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer. The system lets go of the lock however the process ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    deadline = time.monotonic() + _LOCK_PATIENCE
    try:
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise InputError(f"{folder}: another run is writing here. Let it end first.")
            time.sleep(0.1)
        yield
    finally:
        os.close(descriptor)


def earlier_trace(settings: RunSettings, model: Model) -> Trace | None:
    """The rows that there were when this run began, without the commands that a fault outdated."""
    trace = _read_trace(Path(settings.out), model.schema) if settings.start else None
    if not trace:
        return None
    for outdated in model.outdated:
        trace = trace.forgetting(outdated.motors, outdated.rows)
    return trace[: settings.start]


def starting_model(settings: RunSettings, robot: Robot) -> Model:
    """The resumed model, or else the one that was given, or else an empty one."""
    provenance = Provenance(
        version=VERSION,
        command=settings.command_line,
        robot=robot.name,
        strategy=settings.strategy,
        seed=settings.seed,
    )
    resumed = Path(settings.out) / MODEL
    is_resumed = settings.start > 0 and resumed.exists()
    if not (is_resumed or settings.model):
        return Model(robot.schema, provenance=provenance)
    path = resumed if is_resumed else Path(settings.model).expanduser()
    model = load_model(path)
    if model.schema.names != robot.schema.names:
        raise InputError(
            f"{path}: this model has the variables {', '.join(model.schema.names)}, "
            f"but {robot.name} has {', '.join(robot.schema.names)}."
        )
    if is_resumed and model.provenance.robot not in ("", robot.name):
        raise InputError(f"{path}: this run was of {model.provenance.robot}, not {robot.name}.")
    if is_resumed:
        return replace(model, schema=robot.schema, provenance=provenance)
    return Model(robot.schema, model.rules, model.tree, provenance=provenance)


def _read_trace(folder: Path, schema: Schema) -> Trace | None:
    if not (folder / TRACE).exists():
        return None
    # It needs pandas, which a new run is spared.
    from qual_learner.storage.runs.trace_reader import read_trace

    return read_trace(folder / TRACE, schema)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
