"""Reading a CSV or TSV file into columns, with each row's line number."""

import csv
import json
import re
import sys
import warnings
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from qual_learner.core.errors import InputError
from qual_learner.storage.tables.layout import Layout, find_layout, split_line

MOST_CELLS = 500_000_000

_HEAD_BYTES = 2**19
_WORTH_A_BAR = 2**27  # bytes
_HEAD_LINES = 300
_SAMPLE_BYTES = 2**14
_NOT_PLAIN_TEXT = re.compile(r"[^ -~\t\r\n]")
_LINE_END = re.compile(r"\r\n?|\n")
_EMPTY_CELLS = ("-", "--", "?", "NAN", "Nan", "na", "none", "Null", "#DIV/0!", "#VALUE!", "#NUM!")


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of numbers or text.

    Attributes:
        frame: Indexed by line number, or for an array by row number.
        decimal: The decimal mark, or empty if it is not known.
        place: What the index counts, for messages.
        unfinished: The last line has all its cells but no ending, so its last number may be cut.
    """

    frame: pd.DataFrame
    decimal: str = ""
    place: str = "line"
    unfinished: bool = False


def read_table(
    path: Path, needed: Callable[[Layout], Collection[str]], progress: bool = False
) -> Table:
    """Read a table, whatever its separator and whatever stands above its header.

    Only the columns that `needed` picks from the layout are converted.
    """
    if not path.is_file():
        raise InputError("this is a pipe or a device. Save the table to a file first.")
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    encoding = json.detect_encoding(head)
    layout = _find_layout(head.decode(encoding, errors="replace"), whole=len(head) == size)
    if size / len(head) * head.count(b"\n") * len(layout.names) > MOST_CELLS:
        raise InputError(f"a table holds at most {MOST_CELLS:,} cells. Split it.")
    with ExitStack() as stack:
        source: Any = path  # pandas reads fastest from a path
        if progress and size > _WORTH_A_BAR and sys.stderr.isatty():
            text = stack.enter_context(path.open(encoding=encoding, errors="replace"))
            source = stack.enter_context(
                tqdm.wrapattr(text, "read", size, desc=path.name, leave=False)
            )
        frame = _read_rows(source, encoding, layout, needed(layout))
    cells = _count_unfinished_cells(path, layout)
    if 0 < cells < len(layout.names):
        return Table(frame.iloc[:-1], layout.decimal)
    return Table(frame, layout.decimal, unfinished=cells > 0)


def _find_layout(head: str, whole: bool) -> Layout:
    start = head[: _SAMPLE_BYTES // 4]
    if not head or head.isspace():
        raise InputError("the file is empty.")
    if len(_NOT_PLAIN_TEXT.findall(start)) > 0.4 * len(start):
        raise InputError(
            "this is a binary file. Expected a CSV or TSV table, a ROS 1 .bag, or a rosbag2 "
            "folder, .mcap or .db3. Unpack an archive first, and save a spreadsheet as CSV."
        )
    lines = _LINE_END.split(head, _HEAD_LINES)[:_HEAD_LINES]
    try:
        return find_layout(lines if whole else lines[:-1])
    except csv.Error as error:
        raise InputError(f"not a CSV or TSV table: {error}.") from None


def _read_rows(source: Any, encoding: str, layout: Layout, needed: Collection[str]) -> pd.DataFrame:
    width = len(layout.names)
    places = {name: place for place, name in enumerate(layout.names) if name and name in needed}
    # Pandas' `usecols` would hide a row that is too long. A spare column catches one, and
    # columns that are cut to one byte cost almost as little.
    unused = dict.fromkeys(set(range(width + 1)) - set(places.values()), "S1")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            cells = pd.read_csv(
                source,
                encoding=encoding,
                encoding_errors="replace",
                compression=None,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal="," if layout.decimal == "," != layout.separator else ".",
                names=range(width + 1),
                dtype=unused,
                skiprows=layout.first_line,
                skipinitialspace=layout.padded,
                skip_blank_lines=False,
                na_values=_EMPTY_CELLS,
            )
    except pd.errors.ParserError as error:
        raise InputError(
            f"{str(error).rpartition('error: ')[2].strip()}. Each row needs the header's "
            f"{width} cells, and each quote its pair."
        ) from None
    spilled = cells[width].to_numpy(dtype="S1").view(np.uint8) > ord(" ")
    if spilled.any() or not isinstance(cells.index, pd.RangeIndex):
        raise InputError(
            f"line {layout.first_line + spilled.argmax() + 1} has more cells than the header's "
            f"{width}. Quote any cell that holds '{layout.separator}', or mend the line."
        )
    cells.index = pd.RangeIndex(layout.first_line + 1, layout.first_line + 1 + len(cells))
    return pd.DataFrame({name: cells[place] for name, place in places.items()}, copy=False)


def _count_unfinished_cells(path: Path, layout: Layout) -> int:
    """The cells in a last line that has no ending, such as a killed writer leaves."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _SAMPLE_BYTES, 0))
        last = file.read().splitlines(keepends=True)[-1]
    if last.endswith((b"\n", b"\r")) or last == b"\0" or len(last) == _SAMPLE_BYTES:
        return 0
    return len(split_line(last.decode(errors="replace").replace("\0", ""), layout.separator))
