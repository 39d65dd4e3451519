"""A short animation of a run: the stage on the left, and what has been learned on the right."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.report.activity import Activity
from qual_learner.report.figures import house_style
from qual_learner.report.findings import findings
from qual_learner.report.palette import BLUE, FAINT, GREY, INK
from qual_learner.report.sections import Section, fit
from qual_learner.report.shapes import SIDE, Area, Frame, Layers, Line
from qual_learner.report.stage import stage

FRAME_TIME = 0.1  # seconds

_WIDTH, _HEIGHT, _DPI = 880.0, 450.0, 80  # points, points, pixels to an inch
_TEXT_LEFT, _ROW = SIDE + 6, 17.5
_ROWS, _COLUMNS = 20, 70
_LAST_FRAME_TIME = 5.0
_COLOURS = 64


def draw_frame(robot: Robot, model: Model, activity: Activity, rows: int) -> Image.Image:
    with house_style():
        figure = Figure((_WIDTH / 72, _HEIGHT / 72), _DPI)
        floor = figure.add_axes((0, 1 - (SIDE + 8) / _HEIGHT, SIDE / _WIDTH, SIDE / _HEIGHT))
        _draw_layers(floor, stage(robot, model, activity), Frame.of(robot))
        page = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(_HEIGHT, 0))
        page.set_axis_off()
        minutes, seconds = divmod(round(rows * robot.step), 60)
        title = f"What it knows after {minutes}:{seconds:02} of play"
        page.text(_TEXT_LEFT, 28, title, size=16, weight="bold")
        _write_findings(page, model)
        page.plot((10, _WIDTH - 10), (SIDE + 10, SIDE + 10), color=FAINT, linewidth=1)
        if activity.step:
            doing = activity.step.command.intent or activity.step.command.strategy
            page.text(10, SIDE + 26, shorten(f"Now: {doing}", 145, placeholder="…"), size=10.5)
        page.text(10, SIDE + 42, _key(robot), color=GREY)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def write_film(frames: Sequence[Image.Image], path: Path) -> None:
    """The last frame is shown first and longest, since some viewers show only one.

    One palette for all frames lets a GIF hold only what changes between them.
    """
    sample = Image.fromarray(np.vstack([np.asarray(each) for each in frames[::-30]]))
    colours = sample.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    *rest, first = (frame.quantize(palette=colours, dither=Image.Dither.NONE) for frame in frames)
    times = [1000 * _LAST_FRAME_TIME] + [1000 * FRAME_TIME] * len(rest)
    first.save(path, "GIF", save_all=True, append_images=rest, duration=times, loop=0)


def _draw_layers(axes: Axes, layers: Layers, frame: Frame) -> None:
    (left, top), (right, bottom) = frame.page(0, 0), frame.page(SIDE, SIDE)
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    for level, shapes in enumerate(layers.values()):
        for shape in shapes:
            if isinstance(shape, Area):
                axes.fill(*np.transpose(shape.corners), color=shape.colour, lw=0, zorder=level)
            elif isinstance(shape, Line):
                xs, ys = np.transpose(shape.points)
                axes.plot(xs, ys, color=shape.colour, lw=shape.width, zorder=level)
            else:
                side = "center" if shape.centred else "left"
                look: dict[str, Any] = {
                    "color": shape.colour,
                    "size": shape.size + 1,
                    "zorder": len(layers),
                }
                axes.text(*shape.place, shape.text, ha=side, va="center", clip_on=True, **look)


def _write_findings(page: Axes, model: Model) -> None:
    claims = [
        Section(section.title, tuple(replace(each, support="") for each in section.findings))
        for section in findings(model)
    ]
    sections = fit(claims, _ROWS, _COLUMNS)
    y = 36.0
    for section in sections:
        y += 1.5 * _ROW
        page.text(_TEXT_LEFT, y, section.title, size=12, weight="bold", color=BLUE)
        for finding in section.findings:
            for line in finding.lines(_COLUMNS):
                y += _ROW
                page.text(_TEXT_LEFT, y, line[2:], size=12, color=INK)
    if not sections:
        names = "Nothing. It has been told only the names of its variables."
        page.text(_TEXT_LEFT, y + 1.5 * _ROW, names, size=12)


def _key(robot: Robot) -> str:
    """What the names mean, for the reader. The learners are never told."""
    meanings: dict[str, list[str]] = defaultdict(list, motors=list(robot.motors))
    for name, sensor in robot.variables.items():
        if sensor.kind not in ("visibility", "reading"):
            origin = f" from {sensor.from_}" if sensor.from_ else ""
            meanings[f"{sensor.kind} of {sensor.of}{origin}"].append(name)
    return "      ".join(f"{', '.join(names)}: {meaning}" for meaning, names in meanings.items())
