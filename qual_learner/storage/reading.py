"""From files, frames and arrays to one trace."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from qual_learner.core.errors import InputError, naming, suggest
from qual_learner.core.model import Piece, Provenance
from qual_learner.core.trace import Trace
from qual_learner.core.variables import Schema, Variable
from qual_learner.core.wording import ordinal
from qual_learner.storage.cleaning.align import Rows, align
from qual_learner.storage.cleaning.clocks import typical_step
from qual_learner.storage.cleaning.repairs import with_period
from qual_learner.storage.recording import (
    Recording,
    Selection,
    Signal,
    check_units,
    find_name,
    is_within,
)
from qual_learner.storage.tables.file import Table, read_table
from qual_learner.storage.tables.recording import needed_columns, table_to_recording

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Mapping[str, Any]

FEWEST_ROWS = 10

_SECONDS_APART = 1e-4, 0.5  # a clock in milliseconds or in ticks would count at least one a row
_BAG_FILE = re.compile(r"(^metadata\.yaml|\.(bag|mcap|db3)(\.zstd)?)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Reading:
    """A trace, with how it was read and what the user should know of that."""

    trace: Trace
    provenance: Provenance
    notes: tuple[str, ...]


def open_recording(source: Source, selection: Selection, progress: bool = False) -> Recording:
    """Read the chosen variables of a bag, a table, a frame, or arrays by name."""
    if not isinstance(source, str | PathLike):
        with naming("the data"):
            return table_to_recording("the data", _as_table(source), selection)
    path = Path(source)
    with naming(str(path)):
        if not path.exists():
            near = [p.name for p in path.parent.iterdir()] if path.parent.is_dir() else []
            raise InputError(f"no such file or folder. {suggest(path.name, sorted(near))}")
        if path.is_dir() or _BAG_FILE.search(path.name):
            return _read_bag(path, selection, progress)
        table = read_table(path, partial(needed_columns, selection), progress)
        return table_to_recording(str(path), table, selection)


def read_recordings(
    sources: Sequence[Source], selection: Selection, progress: bool = False
) -> Reading:
    """Read recordings of one robot into one clean trace. Each starts a new segment."""
    if not sources or not selection.motors:
        raise InputError("Expected at least one recording, and the name of at least one motor.")
    pieces: list[Rows] = []
    motors: dict[str, Variable] = {}
    sensors: dict[str, Variable] = {}
    notes: list[str] = []
    names, units = [], set()
    for source in sources:
        recording = open_recording(source, selection, progress)
        with naming(recording.name):
            if not recording.sensors:
                raise InputError("it has no sensor: no variable but the motors holds numbers.")
            _adopt_names(recording, [*motors, *sensors])
            check_units(recording, (motors | sensors).values(), "an earlier recording")
            _add_periods(recording, selection, sensors)
            pieces.append(align(recording))
        motors |= _describe(recording.motors, "motor")
        sensors |= _describe(recording.sensors, "sensor")
        prefix = f"{Path(recording.name).name}: " if len(sources) > 1 else ""
        notes += [prefix + note for note in recording.notes]
        names.append(recording.name)
        units.add(recording.time_unit)
        del recording  # its columns are freed one by one as the trace fills

    if len(units) > 1 and "rows" in units:
        raise InputError("Some of the recordings have a time column and some have none.")
    if "time units" in units:
        pieces = _in_one_time_unit(pieces, names, notes)
        if _SECONDS_APART[0] <= (step := typical_step(pieces[0].times)) <= _SECONDS_APART[1]:
            notes.append(f"The times have no unit. At {step:.3g} a row, they are taken as seconds.")
            units = {"s"}
    expiries = next(filter(None, (piece.expiries for piece in pieces)), {})
    rests = tuple(expiries[name].rest if name in expiries else 0.0 for name in motors)
    lives = tuple(expiries[name].life if name in expiries else 0.0 for name in motors)
    provenance = Provenance(
        recordings=tuple(names),
        time_unit=units.pop() if len(units) == 1 else "time units",
        time_column=selection.time,
        clock=pieces[0].clock,
        command_life=next((expiry.life for expiry in expiries.values()), None),
        command_rests=rests if any(rests) else (),
        command_lives=lives if len(set(lives)) > 1 else (),
        pieces=_named_pieces(pieces, names),
    )
    trace = _join(pieces, Schema(tuple(motors.values()), tuple(sensors.values())))
    if len(trace) < FEWEST_ROWS:
        raise InputError(
            f"{names[0]}: it has {len(trace)} usable rows, and learning needs {FEWEST_ROWS}."
        )
    return Reading(trace, provenance, tuple(notes))


def _read_bag(path: Path, selection: Selection, progress: bool) -> Recording:
    if not find_spec("rosbags"):
        raise InputError("reading a bag needs: pip install rosbags")
    from qual_learner.storage.bags.recording import read_bag

    return read_bag(path, selection, progress)


def _as_table(data: pd.DataFrame | Mapping[str, Any]) -> Table:
    try:
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(dict(data), copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"expected named columns of one length ({error}).") from None
    index_name = frame.index.name or ("time" if frame.index.dtype.kind in "Mm" else None)
    if index_name and index_name not in frame.columns:
        frame = frame.reset_index(names=index_name)
    frame = frame.set_axis(pd.RangeIndex(len(frame))).rename(columns=str)
    if frame.empty or frame.columns.has_duplicates:
        raise InputError("expected some rows, and a name of its own for each column.")
    return Table(frame, place="row")


def _adopt_names(recording: Recording, known: list[str]) -> None:
    """Spell each variable as the first recording did."""
    for signals in (recording.motors, recording.sensors):
        for name in list(signals):
            signals[find_name(name, known) or name] = signals.pop(name)


def _add_periods(recording: Recording, selection: Selection, known: dict[str, Variable]) -> None:
    sensors = recording.sensors
    angles = set()
    for angle in selection.angles:
        named = find_name(angle, sensors)
        matches = [named] if named else [name for name in sensors if is_within(name, angle)]
        if not matches:
            raise InputError(f"the angle '{angle}' is not a sensor. {suggest(angle, sensors)}")
        angles.update(matches)
    for name, signal in sensors.items():
        sensors[name] = with_period(name, signal, name in angles)
        if name in known and (known[name].period or 0) > (sensors[name].period or 0):
            sensors[name] = replace(signal, period=known[name].period, unit=known[name].unit)
        if sensors[name].period and not signal.period and name not in angles:
            recording.notes.append(f"{name} wraps, with a period of {sensors[name].period:.6g}.")


def _describe(signals: dict[str, Signal], role: Literal["motor", "sensor"]) -> dict[str, Variable]:
    return {name: Variable(name, role, s.unit, period=s.period) for name, s in signals.items()}


def _in_one_time_unit(pieces: list[Rows], names: list[str], notes: list[str]) -> list[Rows]:
    """Bare time columns whose steps differ about a thousandfold are in different units."""
    steps = np.array([typical_step(piece.times) for piece in pieces])
    scales = 1000 ** np.floor(np.log10(steps / steps.min()) / 3 + 0.2)
    if rescaled := [Path(name).name for name, s in zip(names, scales, strict=True) if s > 1]:
        notes.append(f"Times were taken to be in a finer unit in {', '.join(rescaled)}.")
    scaled = zip(pieces, scales, strict=True)
    return [replace(p, times=p.times / s, origins=p.origins / s) for p, s in scaled]


def _named_pieces(recordings: list[Rows], names: list[str]) -> tuple[Piece, ...]:
    """Clocks restart between files and episodes, so a time alone would not say where to look."""
    pieces, first = [], 0
    for rows, name in zip(recordings, names, strict=True):
        for number, time in enumerate(rows.origins.tolist(), 1):
            parts = [f"the {ordinal(number)} segment"] * (len(rows.origins) > 1)
            parts += [Path(name).name] * (len(names) > 1)
            row = first + int(np.searchsorted(rows.times, time))
            pieces.append(Piece(" of ".join(parts), row, time))
        first += len(rows.times)
    return tuple(pieces) if pieces[1:] else ()


def _join(pieces: list[Rows], schema: Schema) -> Trace:
    ends = np.cumsum([len(piece.times) for piece in pieces])
    values = np.empty((ends[-1], len(schema.variables)), order="F")
    variables = []
    for place, variable in enumerate(schema.variables):
        column = values[:, place]
        # A command's field is absent from a bag only where it never varied, and so stayed 0.
        absent = 0.0 if variable.role == "motor" else np.nan
        for piece, end in zip(pieces, ends, strict=True):
            column[end - len(piece.times) : end] = piece.columns.pop(variable.name, absent)
        low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
        if variable.role == "motor" and low <= high:
            variable = replace(variable, bounds=(low, high))
        elif (low, high) == (0, 1) and not np.any((column > 0) & (column < 1)):
            variable = replace(variable, values=(0.0, 1.0))
        variables.append(variable)
    starts = np.concatenate([piece.starts for piece in pieces])
    starts[ends[:-1]], starts[0] = True, False
    return Trace(
        Schema(tuple(variables[: len(schema.motors)]), tuple(variables[len(schema.motors) :])),
        np.concatenate([piece.times for piece in pieces]),
        np.cumsum(starts),
        np.concatenate([piece.overridden for piece in pieces]),
        values,
    )
