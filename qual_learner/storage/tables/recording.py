"""From a table's columns to a recording: its time, its segments and its variables."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.errors import InputError
from qual_learner.storage.cleaning.clocks import order_rows, unbroken_time_line
from qual_learner.storage.recording import (
    Recording,
    Selection,
    Signal,
    find_name,
    fold,
    split_unit,
    unit_in,
    unknown_name,
)
from qual_learner.storage.selection import choose
from qual_learner.storage.tables.cells import (
    is_numeric,
    parse_moments,
    read_numbers,
    read_times,
    seconds_in_unit,
)
from qual_learner.storage.tables.file import Table
from qual_learner.storage.tables.layout import Layout

_SURELY_TIME = re.compile(r"[%_]*(time|time_?stamp|date_?time)(_?[mμun]?s(ec(ond)?s?)?)?")
_PERHAPS_TIME = re.compile(r".*(time|stamp|elapsed|date).*|t|t_\w+|m?s|secs?|seconds|millis|micros")
_SEGMENT = re.compile(r"(segment|episode)(_?(index|idx|id|number|num|no))?")


def needed_columns(selection: Selection, layout: Layout) -> Collection[str]:
    """The columns that `table_to_recording` might look at."""
    names = (*selection.motors, *selection.sensors, *filter(None, [selection.time]))
    named = {find_name(name, layout.names) for name in names}
    if not selection.sensors or selection.causal or None in named:
        return layout.names
    return {
        name
        for name in layout.names
        if name in named | layout.text_columns | {layout.names[0]}
        or fold(name) == "override"
        or _SEGMENT.fullmatch(fold(name))
        or _PERHAPS_TIME.fullmatch(fold(split_unit(name)[0]))
    }


def table_to_recording(name: str, table: Table, selection: Selection) -> Recording:
    """Choose a table's variables, and put its rows in order unless the reading is causal."""
    notes: list[str] = []
    table = _drop_wordy_rows(table, notes) if table.frame.size else table
    if table.frame.empty:
        raise InputError("no rows of numbers were found. Is a quote left open?")
    columns = list(table.frame.columns)
    named = {find_name(n, columns) for n in selection.motors + selection.sensors}
    free = [column for column in columns if column not in named]
    is_spared = selection.time in selection.optional and not find_name(selection.time, free)
    time_column = _find_time_column(table, free, "" if is_spared else selection.time)
    segment_columns = [column for column in free if _SEGMENT.fullmatch(fold(column))]
    override_column = find_name("override", free) if segment_columns else None
    if override_column and table.unfinished and not selection.causal:  # a run ends every line
        table = replace(table, frame=table.frame.iloc[:-1])

    times, unit = np.arange(len(table.frame), dtype=float), "rows"
    if time_column:
        times, unit = read_times(table, time_column)
        if not selection.causal and np.isnan(times).mean() > 0.9:
            raise InputError(
                f"the time column '{time_column}' is mostly empty. It needs each row's time."
            )
    starts = _find_segment_starts(table, segment_columns)
    order: Ints | slice = slice(None)
    if not selection.causal and not override_column:
        order = order_rows(times, starts)
    times, breaks = unbroken_time_line(times[order], starts[order])

    def read(column: str) -> Signal:
        return Signal(times, read_numbers(table, column)[order], unit_in(column))

    offered = [c for c in columns if c not in (time_column, override_column, *segment_columns)]
    wordy = [c for c in offered if c not in named and not is_numeric(table.frame[c])]
    if wordy and not selection.sensors:
        notes.append(f"Left out, as not numbers: {', '.join(wordy)}.")
    if override_column and not selection.sensors:  # every column of a run's trace is a variable
        selection = replace(
            selection, sensors=tuple(c for c in offered if c not in named | {*wordy})
        )
    motors, sensors = choose(selection, [c for c in offered if c not in wordy], read, notes)
    recording = Recording(name, motors, sensors, unit, times, breaks, notes=notes)
    if override_column:  # a run's own trace, whose times are seconds
        return replace(recording, overridden=_are_filled(table, override_column), time_unit="s")
    return recording


def _drop_wordy_rows(table: Table, notes: list[str]) -> Table:
    """Leave out empty rows, repeated headers, comments and a last row of totals."""
    frame = table.frame
    first = frame.iloc[:, 0]
    if is_numeric_dtype(first):
        if not first.hasnans:
            return table
        doubtful = frame[frame.select_dtypes("number").isna().all(axis=1)]
    else:
        doubtful = frame[~first.astype("string").str.match(r"\s*[-+−.,]?\d", na=False)]
    if doubtful.empty:
        return table
    numbers = doubtful.apply(lambda cells: cells.astype("string").str.match(r"\s*[-+−.,]?\d"))
    dropped = doubtful.index[~numbers.fillna(False).any(axis=1).to_numpy(dtype=bool)]
    if not is_numeric_dtype(first):
        remark = r"\s*(#|//|(grand )?(total|sum|mean|average)s?\b)"
        remarks = doubtful.iloc[:, 0].astype("string").str.match(remark, case=False, na=False)
        dropped = dropped.union(doubtful.index[remarks.to_numpy(dtype=bool)])
    if len(worded := frame.loc[dropped].dropna(how="all")):
        notes.append(
            f"Skipped {len(worded):,} rows of text, the first at {table.place} {worded.index[0]}."
        )
    return replace(table, frame=frame.drop(dropped)) if len(dropped) else table


def _find_time_column(table: Table, columns: list[str], wanted: str) -> str | None:
    if wanted:
        if found := find_name(wanted, columns):
            return found
        raise unknown_name(wanted, columns)
    for column in columns:
        if _SURELY_TIME.fullmatch(fold(split_unit(column)[0])) and table.frame[column].count():
            return column
    start = replace(table, frame=table.frame.iloc[:200])
    for place, column in enumerate(columns):
        cells = start.frame[column]
        if is_numeric(cells):
            hinted = _PERHAPS_TIME.fullmatch(fold(split_unit(column)[0]))
            if place and split_unit(column)[0] == "T":  # a temperature may rise as steadily
                continue
            if hinted or (place == 0 and split_unit(column)[1] and seconds_in_unit(column)):
                steps = np.diff(read_numbers(start, column))
                if np.sum(steps > 0) > 5 * np.sum(steps < 0) and np.mean(steps > 0) > 0.05:
                    return column
        elif cells.astype("string").str.contains(r"\d:\d\d", na=False).mean() > 0.5 and (
            parse_moments(cells).count() == cells.count()
        ):
            return column
    return None


def _find_segment_starts(table: Table, columns: list[str]) -> Bools:
    starts = np.zeros(len(table.frame), dtype=bool)
    for column in columns:
        labels: Floats = pd.factorize(table.frame[column].ffill())[0]
        starts[1:] |= labels[1:] != labels[:-1]
    return starts


def _are_filled(table: Table, column: str) -> Bools:
    cells = table.frame[column]
    filled: Bools = (cells.notna() & ~cells.isin(["", 0, "0", "false", "False"])).to_numpy()
    return filled
