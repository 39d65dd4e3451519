"""The report: one page that needs no network and runs no script."""

from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from qual_learner.core.model import Model
from qual_learner.core.wording import percent
from qual_learner.report import figures, notation, tables
from qual_learner.report.diagram import Diagram
from qual_learner.report.findings import headline, laws, main_findings, open_questions, ruled_out
from qual_learner.report.strata_layout import STRATA_LEGEND, strata_diagram
from qual_learner.report.tree_layout import envisionment_diagram, tree_diagram

_PIXELS_PER_INCH = 96


class Picture(NamedTuple):
    """An SVG image as a data URI, and its natural size in CSS pixels."""

    source: str
    width: int
    height: int


def write_report(model: Model, path: Path | str) -> None:
    page, path = render_report(model), Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")


def render_report(model: Model) -> str:
    words = notation.words_for(model)
    environment = Environment(
        loader=PackageLoader("qual_learner.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with figures.house_style():
        evidence = [
            (landmark, _picture(figures.evidence_figure(words, landmark)))
            for landmark in model.rules.landmarks
            if landmark.evidence
        ]
        responses = [(law, term, _picture(each)) for law, term, each in figures.law_figures(words)]
        curves = list(map(_picture, figures.curve_figures(model).values()))
        strata = _diagram(strata_diagram(model))
        states, tree, envisionment = envisionment_diagram(model), None, None
        if notation.makes_claims(model.tree.tree):
            tree, envisionment = _diagram(tree_diagram(model)), _diagram(states)
    source = model.provenance
    return environment.get_template("report.html").render(
        model=model,
        subject=source.robot or ", ".join(Path(name).name for name in source.recordings[:3]),
        headline=headline(model),
        findings=main_findings(model)[0],
        laws=laws(words),
        ruled_out=ruled_out(words),
        open_questions=open_questions(model),
        responses=responses,
        evidence=evidence,
        curves=curves,
        strata=strata,
        strata_legend=STRATA_LEGEND,
        tree=tree,
        envisionment=envisionment,
        states_are_only_named=any(box.lines[0].isalnum() for box in states.boxes),
        words=words,
        notation=notation,
        tables=tables,
        percent=percent,
    )


def _diagram(diagram: Diagram) -> Picture | None:
    return _picture(figures.diagram_figure(diagram)) if diagram.boxes else None


def _picture(figure: Figure) -> Picture:
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in figure.get_size_inches())
    data = b64encode(figures.encode(figure, "svg")).decode()
    return Picture(f"data:image/svg+xml;base64,{data}", width, height)
