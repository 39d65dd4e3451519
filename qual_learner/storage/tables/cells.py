"""Turning a table's columns into numbers and times."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype, is_timedelta64_dtype

from qual_learner.core.arrays import Floats
from qual_learner.core.errors import InputError
from qual_learner.storage.recording import fold, split_unit
from qual_learner.storage.tables.file import Table

_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0", "on": "1", "off": "0"}
_EMPTY = ("", "nan", "-nan", "na", "n/a", "none", "null", "-", "<na>")
_AS_GOOD_AS_INFINITE = 1e37  # instruments write 9.9e37, or the largest float, for no reading
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"
_UNIX_SECONDS = 1.2e9, 2.2e9  # the years 2008 to 2039
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hours"), 3600.0),
}


def is_numeric(column: pd.Series) -> bool:
    """Whether most of a column's filled cells are numbers."""
    if is_numeric_dtype(column):
        return True
    if is_datetime64_any_dtype(column) or is_timedelta64_dtype(column):
        return False
    filled = column.dropna()
    text = _tidy(filled.iloc[:: len(filled) // 200 + 1]).dropna().astype(object)
    if text.empty:
        return True
    return bool(
        pd.to_numeric(text.str.replace(r"[.,]", "", regex=True), "coerce").notna().mean() > 0.5
    )


def read_numbers(table: Table, name: str) -> Floats:
    """Read a column as floats, NaN where a cell is empty or infinite."""
    column = table.frame[name]
    if not is_numeric_dtype(column):
        column = _parse_numbers(table, name)
    values: Floats = column.to_numpy(dtype=float)
    infinite = np.abs(values) >= _AS_GOOD_AS_INFINITE
    return np.where(infinite, np.nan, values) if infinite.any() else values


def read_times(table: Table, name: str) -> tuple[Floats, str]:
    """Read a column of times: in seconds if their unit can be told, or else as they are."""
    column = table.frame[name]
    if is_numeric(column):
        values = read_numbers(table, name)
        scale = seconds_in_unit(name) or _seconds_in_unix_unit(values)
        return (values, "time units") if scale is None else (values * scale, "s")
    if not is_datetime64_any_dtype(column) and not is_timedelta64_dtype(column):
        column = parse_moments(column)
        _refuse_unread(table, name, column.isna() & table.frame[name].notna(), "a time or a date")
    first = column.dropna().iloc[0] if column.notna().any() else column.iloc[0]
    return (column - first).dt.total_seconds().to_numpy(dtype=float), "s"


def seconds_in_unit(name: str) -> float | None:
    """The length of the unit that a name such as `time_ms`, `timeMs` or `t [ms]` gives."""
    bare, unit = split_unit(name)
    words = re.split(r"[_/]", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", bare)))
    return _SECONDS_IN.get(unit.casefold() or words[-1])


def _seconds_in_unix_unit(times: Floats) -> float | None:
    """The unit, from seconds to nanoseconds, in which the first time is a present-day Unix time."""
    first = times[np.isfinite(times).argmax()]
    low, high = _UNIX_SECONDS
    return next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if low < first * unit < high), None)


def parse_moments(column: pd.Series) -> pd.Series:
    """Read dates, or times of day, in whatever spelling fits most of them."""
    text = column.astype("string").str.strip().str.replace(r"(?<=:\d\d),", ".", regex=True)
    if text.dropna().str.fullmatch(r"(\d+:)?\d+:\d\d(\.\d+)?").mean() > 0.5:
        hours = text.mask(text.str.count(":").eq(1).fillna(False), "00:" + text)
        return pd.to_timedelta(hours, errors="coerce")
    readings = []
    for spelling in ("ISO8601", None, "mixed"):
        for day_first in (False, True):
            with warnings.catch_warnings(), suppress(ValueError):
                warnings.simplefilter("ignore")
                readings.append(
                    pd.to_datetime(text, "coerce", day_first, utc=True, format=spelling)
                )
        # Only intervals matter, and the wrong order of day and month stretches them.
        best = min(readings, key=lambda dates: (dates.isna().sum(), dates.max() - dates.min()))
        if best.count() == text.count():
            break
    return best


def _tidy(column: pd.Series) -> pd.Series:
    text = column.astype("string").str.normalize("NFKC").str.casefold().str.replace("−", "-")
    text = text.str.replace(r"[\s'’]", "", regex=True)
    return text.mask(text.isin(_EMPTY)).replace(_WORDS)


def _parse_numbers(table: Table, name: str) -> pd.Series:
    text = _tidy(table.frame[name])
    commas = text[text.str.contains(",", regex=False, na=False)]
    if table.decimal != "," and commas.str.fullmatch(_GROUPED % "," + r"(\.\d*)?").all():
        if len(commas) and not table.decimal and not text.str.contains(r"\.|,.*,").any():
            raise InputError(
                f"{table.place} {commas.index[0]}, column '{name}': in '{commas.iloc[0]}' the "
                "comma may mark thousands or decimals. Save numbers with no thousands separator."
            )
        text = text.str.replace(",", "")
    else:
        grouped = text.str.fullmatch(_GROUPED % r"\." + r"(,\d*)?", na=False)
        grouped &= table.frame[name].map(type).eq(str)  # the rest were read as numbers already
        text = text.mask(grouped, text.str.replace(".", "", regex=False)).str.replace(",", ".")
    numbers = pd.to_numeric(text.astype(object), errors="coerce")
    _refuse_unread(table, name, numbers.isna() & text.notna(), "a number or an empty cell")
    return numbers


def _refuse_unread(table: Table, name: str, unread: pd.Series, expected: str) -> None:
    if unread.any():
        place = unread.idxmax()
        raise InputError(
            f"{table.place} {place}, column '{name}': expected {expected}, "
            f"found '{str(table.frame[name].loc[place])[:60]}'. Mend the cell, or empty it."
        )
