"""Findings in sections, and how many of them fit a screen."""

import math
import re
from dataclasses import dataclass
from textwrap import TextWrapper

_INDENT, _HANGING = " " * 2, " " * 6
_NO_BREAK = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True)
class Finding:
    """A claim and the figures behind it. Where room is short, the lowest `turn` goes first.

    One whose turn is infinite is not worth a place in a short list.
    """

    claim: str
    support: str = ""
    turn: float = 0.0

    def __str__(self) -> str:
        return f"{self.claim}: {self.support}." if self.support else f"{self.claim}."

    def lines(self, columns: int) -> list[str]:
        """Indented and wrapped, before the support if possible, and never just after a number."""
        if len(whole := f"{_INDENT}{self}") <= columns:
            return [whole]
        wrapper = TextWrapper(
            columns, _INDENT, _HANGING, break_long_words=False, break_on_hyphens=False
        )
        lines = []
        for text in (f"{self.claim}:", f"{self.support}.") if self.support else (str(self),):
            lines += wrapper.wrap(re.sub(r"(?<=\d) ", _NO_BREAK, text))
            wrapper.initial_indent = _HANGING
        return [line.replace(_NO_BREAK, " ") for line in lines]


@dataclass(frozen=True)
class Section:
    title: str
    findings: tuple[Finding, ...]


def fit(sections: list[Section], rows: int, columns: int) -> list[Section]:
    """Keep as many findings as fit, taking them by turn and leaving them in their order."""
    kept: list[set[int]] = [set() for _ in sections]
    queue = sorted(
        (finding.turn, which, place)
        for which, section in enumerate(sections)
        for place, finding in enumerate(section.findings)
    )
    for turn, which, place in queue:
        needed = len(sections[which].findings[place].lines(columns)) + (0 if kept[which] else 2)
        if needed <= rows and turn < math.inf:
            rows -= needed
            kept[which].add(place)
    return [
        Section(section.title, tuple(section.findings[place] for place in sorted(places)))
        for section, places in zip(sections, kept, strict=True)
        if places
    ]
