"""A model's plots and diagrams, drawn with matplotlib."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from qual_learner.core.law import Law, Term
from qual_learner.core.model import Model
from qual_learner.core.rule_model import Condition, Landmark
from qual_learner.core.shares import wilson_interval
from qual_learner.core.wording import Wording, abridged, listing
from qual_learner.report.diagram import FONT_SIZE, Diagram
from qual_learner.report.law_curves import ORDERS, law_curves
from qual_learner.report.law_numbers import REFERENCES, part
from qual_learner.report.palette import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    ORANGE,
    VERMILION,
    box_colours,
)

_POINTS_PER_INCH = 72
_LONGEST_AXIS_LABEL = 34
_TO_BASELINE = 0.35 * FONT_SIZE
_ROUND_STEPS = (1, 2, 5, 10)
_MARKS = (BLUE, "v"), (GREEN, "s"), (ORANGE, "o"), (VERMILION, "^")
_STYLE = {
    "font.size": FONT_SIZE,
    "text.parse_math": False,  # a variable's name may hold a dollar sign
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.unicode_minus": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "svg.fonttype": "none",
    "svg.hashsalt": "qual_learner",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


@contextmanager
def house_style() -> Iterator[None]:
    """Make and save figures inside this, so that the user's matplotlibrc has no say."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # SVG viewers have more fonts
        yield


def encode(figure: Figure, file_format: str) -> bytes:
    """Save without a date, so that one model always gives the same bytes."""
    buffer = io.BytesIO()
    metadata = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
    figure.savefig(buffer, format=file_format, metadata=metadata[file_format])
    return buffer.getvalue()


def diagram_figure(diagram: Diagram) -> Figure:
    width, height = diagram.size
    figure = Figure((width / _POINTS_PER_INCH, height / _POINTS_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    edges, boxes = diagram.edges, diagram.boxes
    if edges:
        colours = [edge.colour for edge in edges]
        dashes = ["dashed" if edge.dashed else "solid" for edge in edges]
        lines = [edge.points for edge in edges]
        axes.add_collection(LineCollection(lines, colors=colours, linestyles=dashes, linewidths=1))
    if arrows := [edge for edge in edges if edge.directed]:
        heads, colours = [edge.head for edge in arrows], [edge.colour for edge in arrows]
        axes.add_collection(PolyCollection(heads, facecolors=colours, zorder=2))
    outlines = [
        FancyBboxPatch((box.left, box.top), box.width, box.height, "round,pad=0,rounding_size=3")
        for box in boxes
    ]
    fills, borders = zip(*(box_colours(box.colour) for box in boxes), strict=True)
    axes.add_collection(PatchCollection(outlines, facecolors=fills, edgecolors=borders, zorder=2))
    for box in boxes:
        for y, line in box.rows:
            axes.text(box.x, y + _TO_BASELINE, line, ha="center")
    for label in diagram.labels:
        axes.text(
            label.x,
            label.y + _TO_BASELINE,
            label.text,
            ha="center" if label.centred else "left",
            color=INK if label.heading else GREY,
            weight="bold" if label.heading else "normal",
        )
    return figure


def evidence_figure(words: Wording, landmark: Landmark) -> Figure:
    """How often the effect followed, on either side of a landmark, with 95% Wilson intervals."""
    figure = Figure((3.2, 2.05))
    axes = figure.add_axes((0.16, 0.21, 0.79, 0.65))
    name, scale = landmark.variable, words.scale(landmark.variable)
    if (evidence := landmark.evidence) is not None:
        bins = zip(evidence.centres, evidence.shares, evidence.counts, strict=True)
        seen = [(at * scale, share, *wilson_interval(share, n)) for at, share, n in bins if n > 0]
        centres, shares, lows, highs = np.reshape(seen, (-1, 4)).T
        axes.vlines(centres, lows, highs, BLUE, alpha=0.35, linewidth=1.2)
        axes.plot(centres, shares, "o", color=BLUE, markersize=3.2)
        level = evidence.effect in words.rules.speed_sensors
        outcome = Condition(evidence.effect, evidence.direction, level)
        effect = words.condition(outcome) if level else words.event(outcome)
        figure.text(0.02, 0.93, f"How often {_shortened(effect, _LONGEST_AXIS_LABEL)}", va="center")
    axes.axvspan(landmark.low * scale, landmark.high * scale, color=ORANGE, alpha=0.3, linewidth=0)
    axes.axvline(landmark.value * scale, color=VERMILION, linewidth=1, linestyle="dashed", zorder=1)
    axes.set_xlabel(_labelled(_shortened(name, _LONGEST_AXIS_LABEL), words.unit(name)))
    axes.xaxis.set_label_coords(0.5, -0.2)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS))
    axes.set_ylim(-0.06, 1.06)
    axes.set_yticks([0, 0.5, 1], ["0", "50%", "100%"])
    axes.yaxis.set_label_coords(0, 0)  # fixed places spare matplotlib from measuring the ticks
    axes.set_title("", y=1)
    return figure


def law_figures(words: Wording) -> Iterator[tuple[Law, Term, Figure]]:
    """For each motor of each law: where it settles the sensor, and the responses to four steps."""
    for law in words.rules.laws:
        for term in () if law.is_derived else law.terms:
            if words.rules.sensing_of(term.source).width and words.rules.step_time:
                yield law, term, _law_figure(words, law, term)


def _law_figure(words: Wording, law: Law, term: Term) -> Figure:
    curves, order = law_curves(words.rules, law, term), ORDERS.get(law.form, 0)
    across, up = words.scale(term.source), words.scale(law.sensor)
    figure = Figure((4.9, 2.3))
    steady = figure.add_axes((0.12, 0.2, 0.4, 0.6))
    steps = figure.add_axes((0.57, 0.2, 0.4, 0.6), sharey=steady)
    steady.plot(curves.commands * across, curves.steady * up, color=INK, linewidth=1.4)
    for command, path, (colour, mark) in zip(curves.steps, curves.responses.T, _MARKS, strict=True):
        steady.plot(command * across, path[-1] * up, mark, color=colour, markersize=5)
        steps.plot(curves.times, path * up, color=colour, linewidth=1.2)
        steps.plot(curves.times[-1], path[-1] * up, mark, color=colour, markersize=5)
    for corner in term.estimates:
        if part(corner.name)[1] == "command" and corner.name not in REFERENCES:
            steady.axvline(corner.value * across, color=GREY, linewidth=0.8, linestyle="dashed")
    unit = words.unit(law.sensor) + ("", f"/{words.tick}", f"/{words.tick}²")[order]
    subject = ("", "rate of ", "acceleration of ")[order] + _shortened(
        law.sensor, _LONGEST_AXIS_LABEL
    )
    figure.text(0.01, 0.94, _labelled(subject, unit), va="center")
    others = (f"{_shortened(n, 16)} = {words.quantity(n, v)}" for n, v in curves.others.items())
    if held := listing(abridged(list(others), 1)):
        figure.text(0.01, 0.86, f"at {held}", va="center", color=GREY)
    steady.set_xlabel(_labelled(_shortened(term.source, 24), words.unit(term.source)))
    origin = words.quantity(term.source, curves.origin)
    steps.set_xlabel(f"{words.time_unit} after a step from {origin}")
    steps.tick_params(labelleft=False)
    for axis in (steady.xaxis, steady.yaxis, steps.xaxis):
        axis.set_major_locator(MaxNLocator(4, steps=_ROUND_STEPS))
    steady.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    return figure


def _labelled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit and not name.endswith((f"({unit})", f"[{unit}]")) else name


def curve_figures(model: Model) -> dict[str, Figure]:
    """The size of the model against experience, and how often it was surprised, if ever."""
    drawn = {}
    for name, draw in (("curve", draw_sizes), ("surprise", draw_surprises)):
        if len(model.curve) > 1 and (name == "curve" or any(at.surprise for at in model.curve)):
            drawn[name] = Figure((3.8, 2.3))
            draw(drawn[name].add_axes((0.13, 0.2, 0.8, 0.67)), model)
    return drawn


def draw_sizes(axes: Axes, model: Model) -> None:
    steps = [0, *(point.step for point in model.curve)]
    for name, colour, line in (
        ("rules", BLUE, "solid"),
        ("landmarks", VERMILION, "dashed"),
        ("leaves", GREEN, "dotted"),
    ):
        counts = [0, *(getattr(point, name) for point in model.curve)]
        axes.step(steps, counts, where="post", color=colour, linestyle=line, label=name)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=_ROUND_STEPS))
    axes.legend(loc="lower left", bbox_to_anchor=(-0.02, 0.98), ncols=3, columnspacing=1.2)
    _against_steps(axes)


def draw_surprises(axes: Axes, model: Model) -> None:
    shares = [point.surprise for point in model.curve]
    edges = [0, *(point.step for point in model.curve)]
    axes.stairs(shares, edges, fill=True, facecolor=FAINT, edgecolor=GREY, linewidth=1)
    axes.set_ylim(top=max([0.05, *shares]) * 1.05)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:.0%}"))
    axes.set_title("Steps that contradicted the model", loc="left", fontsize=FONT_SIZE)
    _against_steps(axes)


def _against_steps(axes: Axes) -> None:
    axes.set_xlabel("steps of experience")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=_ROUND_STEPS))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _shortened(name: str, length: int) -> str:
    """Keep the end of a long name, where a topic's field is."""
    return name if len(name) <= length else "…" + name[1 - length :]
