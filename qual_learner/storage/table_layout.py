"""Finding the separator, the header and the first row of data in the start of a table."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from qual_learner.core.errors import InputError

MOST_COLUMNS = 5000
MOST_LINES_ABOVE_DATA = 200

_SEPARATORS = ("\t", ";", ",", "|", " ")
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]*,\d+([eE][-+]?\d+)?")
_DECIMAL_POINT = re.compile(r"[-+−]?[\d,]*\.\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """How a table is written.

    Attributes:
        names: One for each column; empty where the header gives none.
        first_line: The number of lines above the first row of data.
    """

    separator: str
    decimal: str
    names: tuple[str, ...]
    first_line: int


def find_layout(lines: list[str]) -> Layout:
    """Work out the layout from a table's first lines."""
    splits = {sep: [split_line(line, sep) for line in lines] for sep in _SEPARATORS}
    separator = max(splits, key=lambda sep: _count_orderly_lines(splits[sep]))
    rows = splits[separator]
    data_lines = [
        index
        for index, row in enumerate(rows)
        if any(map(_NUMBER.fullmatch, row)) and not row[0].startswith("#")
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
    cells = [cell for row in data for cell in row]
    commas = any(map(_DECIMAL_COMMA.fullmatch, cells))
    points = any(map(_DECIMAL_POINT.fullmatch, cells))
    decimal = "," if separator != "," and commas and not points else "."
    return Layout(separator, decimal, names, first_line)


def split_line(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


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
    return headed and 2 * len(numeric) > sum(map(any, rows)) - MOST_LINES_ABOVE_DATA, len(numeric)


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
    counts = [min(len(set(filter(None, row))), width) for row in above]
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
