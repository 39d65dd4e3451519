"""Finding the separator, the header and the first row of data in the start of a table."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from qual_learner.core.errors import InputError

MOST_COLUMNS = 5000
MOST_LINES_ABOVE_DATA = 150

_SEPARATORS = ("\t", ";", ",", "|", " ")
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+)")
_PLAIN = re.compile(r"[-+\d.,;|eE\s]*")
_COMMENT = re.compile(r"#(?!DIV/0!|VALUE!|NUM!|N/A)")


@dataclass(frozen=True)
class Layout:
    """How a table is written.

    Attributes:
        padded: Spaces follow the separator.
        decimal: The decimal mark, or empty if the first rows do not show it.
        names: One for each column; empty where the header gives none.
        first_line: The number of lines above the first row of data.
    """

    separator: str
    padded: bool
    decimal: str
    names: tuple[str, ...]
    text_columns: frozenset[str]
    first_line: int


def find_layout(lines: list[str]) -> Layout:
    """Work out the layout from a table's first lines."""
    # Enough lines of plain numbers to outweigh all that is above them say as much as the rest.
    wordy = max((i for i, line in enumerate(lines) if not _PLAIN.fullmatch(line)), default=0)
    filled = [i for i, line in enumerate(lines) if i > wordy and line.strip("\t;,| ")]
    rest = "\n".join(lines[wordy + 1 :])
    lines = lines[: filled[wordy + 6] + 1] if len(filled) > wordy + 6 else lines
    present = [sep for sep in _SEPARATORS if any(sep in line for line in lines)] or [","]
    splits = {sep: [split_line(line, sep) for line in lines] for sep in present}
    separator = max(splits, key=lambda sep: _count_orderly_lines(splits[sep]))
    rows = splits[separator]
    data_lines = [
        index
        for index, row in enumerate(rows)
        if any(map(_NUMBER.fullmatch, row)) and not _COMMENT.match(row[0])
    ]
    if not data_lines:
        raise InputError(
            "no rows of numbers were found. Expected a CSV or TSV table: a header, then a row "
            "for each sample."
        )
    first_line = _find_first_data(rows, data_lines)
    data = [rows[index] for index in data_lines if index >= first_line]
    names = _find_header(rows[:first_line], Counter(map(_width, data)).most_common(1)[0][0])
    if len(names) > MOST_COLUMNS:
        raise InputError(f"it has {len(names):,} columns, and the most is {MOST_COLUMNS:,}.")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{count} columns are named '{name}'. Give each its own name.")
    decimal = _find_decimal([cell for row in data for cell in row])
    decimal = decimal or _find_decimal(rest.replace(separator, " ").split())
    text_columns = frozenset(
        name
        for row in data
        for name, cell in zip(names, row, strict=False)
        if not _PLAIN.fullmatch(cell)
    )
    padded = any(f"{separator} " in line for line in lines[first_line:])
    return Layout(separator, padded, decimal, names, text_columns, first_line)


def split_line(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_decimal(cells: list[str]) -> str:
    """Only a mark that can't be grouping thousands, as in 0,5 or 1.25, is evidence."""
    telling = [cell for cell in cells if _NUMBER.fullmatch(cell) and not _GROUPED.fullmatch(cell)]
    marks = {re.sub(r"[^.,]", "", cell)[-1:] for cell in telling}
    return "." if "." in marks else "," if "," in marks else ""


def _width(row: list[str]) -> int:
    return max((place for place, cell in enumerate(row, start=1) if cell), default=0)


def _count_orderly_lines(rows: list[list[str]]) -> tuple[bool, int]:
    """How well a separator fits: whether a header agrees, and how many lines hold numbers."""
    numeric = [row for row in rows if len(row) > 1 and any(map(_NUMBER.fullmatch, row))]
    if not numeric:
        return False, 0
    length = Counter(map(len, numeric)).most_common(1)[0][0]
    headed = any(
        _width(row) > 1 and len(row) >= length - 1 and not any(map(_NUMBER.fullmatch, row))
        for row in rows
    )
    return headed and 4 * len(numeric) > sum(map(any, rows)), len(numeric)


def _find_first_data(rows: list[list[str]], data_lines: list[int]) -> int:
    """Pass over titles and settings, which may hold numbers too: the data follows the header."""
    typical = [rows[index] for index in data_lines[len(data_lines) // 2 :]]
    numeric = {place for row in typical for place, c in enumerate(row) if _NUMBER.fullmatch(c)}

    def count_words(row: list[str]) -> int:
        words = (cell for place, cell in enumerate(row) if place in numeric and cell)
        return sum(not _NUMBER.fullmatch(cell) and cell.casefold() != "nan" for cell in words)

    above = range(min(data_lines[len(data_lines) // 2], MOST_LINES_ABOVE_DATA))
    most = max((count_words(rows[index]) for index in above), default=0)
    if 2 * most < len(numeric):
        return data_lines[0]
    header = next(index for index in above if count_words(rows[index]) == most)
    return next(index for index in data_lines if index > header)


def _find_header(above: list[list[str]], width: int) -> tuple[str, ...]:
    """Take the fullest line above the data, or the names above a line of units."""
    above = [row[1:] if row[:1] == ["#"] else row for row in above]
    counts = [min(len({c for c in row if c and not _NUMBER.fullmatch(c)}), width) for row in above]
    if not above or 2 * max(counts) <= width:
        return tuple(f"column{place}" for place in range(1, width + 1))
    place = max(range(len(above)), key=lambda index: (counts[index], index))
    if place and counts[place - 1] == counts[place] and _are_units(above[place]):
        place -= 1
    names = [" ".join(name.split()) for name in above[place][: max(width, _width(above[place]))]]
    names[0] = names[0].lstrip("# ")
    return (*names, *[""] * (width - len(names)))


def _are_units(row: list[str]) -> bool:
    known = re.compile(r"[(\[].*[)\]]|[mµun]?(s|m|V|A|N)(/.+)?|sec|rad.*|deg.*|rpm|%|-|Nm|")
    return 2 * sum(bool(known.fullmatch(cell)) for cell in row) > len(row)
