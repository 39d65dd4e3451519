"""Markers to print, one to a page, true to size."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from qual_learner.core.aruco import marker_cells
from qual_learner.core.errors import InputError

PAPERS = {"a4": (210, 297), "letter": (215.9, 279.4), "a3": (297, 420)}  # mm, as is all below

_INCH = 25.4
_RULER = 100
_FAINT = "0.45"


@dataclass(frozen=True)
class Page:
    """One marker whose black square is `size` metres wide, and what to do with it."""

    marker: int
    size: float
    title: str
    advice: str
    arrow: bool = False


def marker_sheet(pages: Sequence[Page], dictionary: str, paper: str) -> bytes:
    document = BytesIO()
    with PdfPages(document, metadata={"Title": "qual_learner markers"}) as pdf:
        for page in pages:
            pdf.savefig(_figure(page, dictionary, paper), bbox_inches=None)
    return document.getvalue()


def _figure(page: Page, dictionary: str, paper: str) -> Figure:
    width, height = PAPERS[paper]
    white = marker_cells(page.marker, dictionary)
    side = 1000 * page.size
    cell = side / len(white)
    edge = side / 2 + cell  # of the white rim, without which a marker can't be found
    if 2 * edge > width:
        most = width / (len(white) + 2) * len(white)
        raise InputError(
            f"Marker {page.marker} is {side:g} mm, but {paper} paper has room for {most:.0f} mm "
            "with its white rim. Use larger --paper or a smaller size."
        )
    figure = Figure(figsize=(width / _INCH, height / _INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-width / 2, width / 2))
    axes.set_ylim(-height / 2, height / 2)
    axes.set_axis_off()
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    # One path, so that no hairline shows between cells.
    black = [
        Path((square + np.array([column, -row - 1])) * cell + (-side / 2, side / 2), closed=True)
        for row, column in np.argwhere(~white)
    ]
    axes.add_patch(PathPatch(Path.make_compound_path(*black), facecolor="black", linewidth=0))
    axes.plot(*(square * 2 * edge - edge).T, color="0.75", linewidth=0.4, linestyle="--")
    for sign in (-1, 1):  # these point at the centre, to measure from
        axes.plot([0, 0], [sign * edge, sign * (edge + 4)], color=_FAINT, linewidth=0.6)
        axes.plot([sign * edge, sign * (edge + 4)], [0, 0], color=_FAINT, linewidth=0.6)
    _write(axes, edge + 20, f"{page.title}: marker {page.marker}, {dictionary}, {side:g} mm", 13)
    _write(axes, edge + 11, page.advice, 9)
    if page.arrow:
        axes.arrow(-30, -edge - 9, 54, 0, width=1.0, head_width=4.5, color="black")
        axes.text(33, -edge - 9, "front", va="center", fontsize=11)
    _draw_ruler(axes, -edge - 20)
    return figure


def _draw_ruler(axes: Axes, y: float) -> None:
    marks = np.arange(0, _RULER + 1, 10) - _RULER / 2
    axes.plot(marks[[0, -1]], [y, y], color="black", linewidth=0.6)
    axes.vlines(marks, y, y + 2.5, color="black", linewidth=0.6)
    _write(axes, y - 5, f"Print at actual size, on matt paper: this line must be {_RULER} mm.", 9)


def _write(axes: Axes, y: float, text: str, points: int) -> None:
    axes.text(0, y, text, ha="center", va="center", fontsize=points, parse_math=False)
