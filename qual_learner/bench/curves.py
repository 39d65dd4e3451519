"""Drawing learning curves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from qual_learner.bench.framework import Curves

_MOST_COLUMNS = 3


def draw_curves(panels: Sequence[Curves], path: Path) -> None:
    """Draw each method's median over its seeds, in a band between the quartiles."""
    columns = min(len(panels), _MOST_COLUMNS)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(5 * columns, 3.6 * rows), layout="constrained")
    methods = list(dict.fromkeys(method for panel in panels for method in panel.runs))
    for place, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, place)
        for method, runs in panel.runs.items():
            arrays = [np.array(run, dtype=float) for run in runs if len(run)]
            if not arrays:
                continue
            steps = np.unique(np.concatenate([run[:, 0] for run in arrays]))
            scores = [np.interp(steps, run[:, 0], run[:, 1]) for run in arrays]
            low, median, high = np.percentile(scores, [25, 50, 75], axis=0)
            colour = f"C{methods.index(method)}"
            axes.plot(steps, median, color=colour, label=method)
            axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)
        axes.set(title=panel.title, xlabel="robot steps", ylabel=panel.score, xscale="log")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=120)
