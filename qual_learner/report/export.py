"""Files for a paper: figures as SVG and PDF, graphs as DOT, tables as CSV and LaTeX."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from qual_learner.core.model import Model
from qual_learner.core.spreadsheets import as_text
from qual_learner.report import figures, tables
from qual_learner.report.diagram import Diagram
from qual_learner.report.notation import words_for
from qual_learner.report.palette import box_colours
from qual_learner.report.strata_layout import strata_diagram
from qual_learner.report.tables import Cell, Number, Table
from qual_learner.report.tree_layout import envisionment_diagram, tree_diagram

_WRAPPED_BEYOND = 30  # characters in a cell of a LaTeX table
_MATHS = {
    "→": r"\rightarrow",
    "⇒": r"\Rightarrow",
    "∞": r"\infty",
    "∅": r"\emptyset",
    "×": r"\times",
    "′": "'",
    "±": r"\pm",
    "²": "^2",
    "³": "^3",
    "°": r"^\circ",
    "\\": r"\backslash",
    "<": "<",
    ">": ">",
    "|": "|",
}
_LATEX = str.maketrans(
    {symbol: f"${command}$" for symbol, command in _MATHS.items()}
    | {symbol: "\\" + symbol for symbol in "&%$#_{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {symbol: f"{{{symbol}}}" for symbol in "-[*"}  # no ligatures, nor arguments to a row's end
)
_DOT = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"})


def export(model: Model, folder: Path) -> list[Path]:
    """Write each part of the model that is not empty, and return the paths."""
    files: dict[str, bytes] = {}
    diagrams = {
        "strata": strata_diagram(model),
        "tree": tree_diagram(model),
        "envisionment": envisionment_diagram(model),
    }
    diagrams = {name: diagram for name, diagram in diagrams.items() if diagram.boxes}
    with figures.house_style():
        for name, figure in _figures(model, diagrams):
            files |= {f"{name}.{kind}": figures.encode(figure, kind) for kind in ("svg", "pdf")}
    files |= {f"{name}.dot": to_dot(diagram).encode() for name, diagram in diagrams.items()}
    for name, table in _tables(model).items():
        if table.rows:
            files |= {
                f"{name}.csv": to_csv(table).encode(),
                f"{name}.tex": to_latex(table).encode(),
            }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def to_dot(diagram: Diagram) -> str:
    """The graph without our layout, for Graphviz to lay out."""
    lines = ["digraph {", "  rankdir=LR;", '  node [shape=box, style="rounded,filled"];']
    for box in diagram.boxes:
        text, (fill, border) = "\n".join(box.lines).translate(_DOT), box_colours(box.colour)
        lines.append(f'  {box.key} [label="{text}", fillcolor="{fill}", color="{border}"];')
    for edge in diagram.edges:
        text = edge.label.text.translate(_DOT) if edge.label else ""
        line = "dashed" if edge.dashed else "solid"
        attributes = f'label="{text}", color="{edge.colour}", style={line}'
        lines.append(f"  {edge.source} -> {edge.target} [{attributes}];")
    return "\n".join([*lines, "}\n"])


def to_csv(table: Table) -> str:
    """Numbers are unrounded. Text that a spreadsheet would run gets a leading apostrophe."""

    def field(cell: Cell) -> float | str:
        return cell.value if isinstance(cell, Number) else as_text(cell)

    text = io.StringIO()
    csv.writer(text).writerows(map(field, row) for row in (table.columns, *table.rows))
    return text.getvalue()


def to_latex(table: Table) -> str:
    """A tabular in the style of the booktabs package."""

    def line(row: tuple[Cell, ...]) -> str:
        return " & ".join(str(cell).translate(_LATEX) for cell in row) + r" \\"

    wraps = [
        max(len(str(cell)) for cell in cells) > _WRAPPED_BEYOND
        for cells in zip(*table.rows, strict=True)
    ]
    columns = (
        "r" if numeric else f"p{{{0.45 / sum(wraps):.2f}\\linewidth}}" if wrapped else "l"
        for numeric, wrapped in zip(table.numeric, wraps, strict=True)
    )
    head = [rf"\begin{{tabular}}{{{''.join(columns)}}}", r"\toprule", line(table.columns)]
    body = [r"\midrule", *map(line, table.rows), r"\bottomrule"]
    return "\n".join([*head, *body, "\\end{tabular}\n"])


def _figures(model: Model, diagrams: dict[str, Diagram]) -> Iterator[tuple[str, Figure]]:
    for name, diagram in diagrams.items():
        yield name, figures.diagram_figure(diagram)
    words = words_for(model)
    for number, (_, _, figure) in enumerate(figures.law_figures(words), 1):
        yield f"law_{number}", figure
    for landmark in model.rules.landmarks:
        if landmark.evidence:
            safe_id = "".join(filter(str.isalnum, landmark.id))
            yield f"landmark_{safe_id}", figures.evidence_figure(words, landmark)
    yield from figures.curve_figures(model).items()


def _tables(model: Model) -> dict[str, Table]:
    words = words_for(model)
    contexts: list[tuple[Cell, ...]] = []
    histories: list[tuple[Cell, ...]] = []
    for number, rule in enumerate(model.rules.rules, 1):
        name = Number(number, f"R{number}")
        contexts += [(name, *row) for row in tables.context_table(words, rule).rows if rule.context]
        histories += [(name, *row) for row in tables.history_table(rule).rows]
    return {
        "variables": tables.variable_table(model),
        "laws": tables.law_table(model),
        "estimates": tables.estimate_table(model),
        "landmarks": tables.landmark_table(model),
        "rules": tables.rule_table(model, in_words=False),
        "sentences": tables.rule_table(model),
        "contexts": Table(("No.", *tables.CONTEXT_COLUMNS), contexts),
        "history": Table(("No.", *tables.HISTORY_COLUMNS), histories),
        "tree": tables.leaf_table(model),
        "envisionment": tables.state_table(model),
        "curve": tables.curve_table(model),
    }
