"""Reading a CSV or TSV file into columns, with each row's line number."""

import csv
import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pandas as pd
from tqdm import tqdm

from qual_learner.core.errors import InputError
from qual_learner.storage.table_layout import Layout, find_layout, split_line
from qual_learner.storage.trace_reader import TRACE_COLUMNS

MOST_CELLS = 500_000_000

_HEAD_BYTES = 2**20
_HEAD_LINES = 300
_CELLS_AT_ONCE = 2_000_000
_EMPTY_CELLS = ("-", "--", "?", "NAN", "Nan", "na", "none", "Null", "#DIV/0!", "#VALUE!", "#NUM!")


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of numbers or text.

    Attributes:
        frame: Indexed by line number, or for an array by row number.
        place: What the index counts, for messages.
    """

    frame: pd.DataFrame
    decimal: str = "."
    place: str = "line"


def read_table(path: Path, progress: bool = False) -> Table:
    """Read a table, whatever its separator and whatever stands above its header."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        encoding = json.detect_encoding(head)
        layout = _find_layout(head.decode(encoding, errors="replace"), whole=len(head) == size)
        file.seek(0)
        with tqdm(
            desc=path.name, total=size, unit="B", unit_scale=True, leave=False, delay=0.5,
            disable=None if progress else True,
        ) as bar:  # fmt: skip
            frame = _read_rows(file, encoding, layout, bar)
    if _is_last_line_torn(path, layout):
        frame = frame.iloc[:-1]
    return Table(frame, layout.decimal)


def _find_layout(head: str, whole: bool) -> Layout:
    if not head.strip():
        raise InputError("the file is empty.")
    if "\0" in head.rstrip("\0") or head.count("\ufffd") > len(head) / 10:
        raise InputError(
            "this is a binary file. Expected a CSV or TSV table, a ROS 1 .bag, or a rosbag2 "
            "folder, .mcap or .db3. Unpack an archive first, and save a spreadsheet as CSV."
        )
    lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    try:
        return find_layout((lines if whole else lines[:-1])[:_HEAD_LINES])
    except csv.Error as error:
        raise InputError(f"not a CSV or TSV table: {error}.") from None


def _read_rows(file: BinaryIO, encoding: str, layout: Layout, bar: tqdm) -> pd.DataFrame:
    width = len(layout.names)
    pieces: dict[int, list[pd.Series]] = {i: [] for i, name in enumerate(layout.names) if name}
    rows = 0
    try:
        with (
            warnings.catch_warnings(),
            pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                encoding=encoding,
                encoding_errors="replace",
                names=range(width + 1),  # the spare column catches a row that is too long
                skiprows=layout.first_line,
                skipinitialspace=True,
                skip_blank_lines=False,
                na_values=_EMPTY_CELLS,
                chunksize=_CELLS_AT_ONCE // width,
            ) as chunks,
        ):
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            for chunk in chunks:
                _check_width(chunk, rows, layout)
                for place, column in pieces.items():
                    column.append(chunk[place].copy())
                rows += len(chunk)
                if rows * width > MOST_CELLS:
                    raise InputError(f"a table holds at most {MOST_CELLS:,} cells. Split it.")
                bar.update(file.tell() - bar.n)
    except pd.errors.ParserError as error:
        raise InputError(
            f"{str(error).rpartition('error: ')[2].strip()}. Each row needs the header's "
            f"{width} cells, and each quote its pair."
        ) from None
    columns = {layout.names[place]: pd.concat(pieces.pop(place)) for place in list(pieces)}
    frame = pd.DataFrame(columns, copy=False)
    frame.index = pd.RangeIndex(layout.first_line + 1, layout.first_line + 1 + rows)
    return frame


def _check_width(chunk: pd.DataFrame, rows_before: int, layout: Layout) -> None:
    """Refuse rows that are wider than the header, since their cells would be misplaced."""
    width = len(layout.names)
    spilled = chunk[width].notna().to_numpy()
    if isinstance(chunk.index, pd.RangeIndex) and not spilled.any():
        return
    raise InputError(
        f"line {layout.first_line + rows_before + spilled.argmax() + 1} has more cells than the "
        f"header's {width}. Quote any cell that holds '{layout.separator}', or mend the line."
    )


def _is_last_line_torn(path: Path, layout: Layout) -> bool:
    """A writer that is killed leaves its last line unfinished, perhaps within a number."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2**16, 0))
        last = file.read().splitlines(keepends=True)[-1]
    if last.endswith((b"\n", b"\r")) or last == b"\0":
        return False
    cells = split_line(last.decode(errors="replace").replace("\0", ""), layout.separator)
    return layout.names[:3] == TRACE_COLUMNS or len(cells) < len(layout.names)
