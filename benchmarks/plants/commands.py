"""The ways in which people drive machines. Each gives a command between −1 and 1 for each row.

`pace` is the usual number of rows from one move to the next.
"""

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator

from qual_learner.core.arrays import Floats

_RESTS = 0.2  # the share of moves that go back to rest


def _moves(rng: Generator, rows: int, pace: float) -> tuple[Floats, Floats]:
    """The rows at which moves begin, from 0 to past the end, and where each goes."""
    count = int(rows / (0.4 * pace)) + 3
    starts = np.append(0, rng.uniform(0.4 * pace, 1.6 * pace, count - 1).cumsum())
    return starts, rng.uniform(-1, 1, count) * (rng.random(count) > _RESTS)


def steps(rng: Generator, rows: int, pace: float) -> Floats:
    starts, levels = _moves(rng, rows, pace)
    return levels[np.searchsorted(starts, np.arange(rows), side="right") - 1]


def ramps(rng: Generator, rows: int, pace: float) -> Floats:
    return np.interp(np.arange(rows), *_moves(rng, rows, pace))


def sines(rng: Generator, rows: int, pace: float) -> Floats:
    """A chirp, or the sum of four sines, with periods from about 8 paces to half of one."""
    if rng.random() < 0.5:
        periods = np.geomspace(8 * pace, pace / 2, rows)
        return np.sin(2 * np.pi * (np.cumsum(1 / periods) + rng.random()))
    periods = np.geomspace(8 * pace, pace / 2, 4) * rng.uniform(0.8, 1.25, 4)
    waves = np.sin(2 * np.pi * (np.arange(rows)[:, None] / periods + rng.random(4)))
    total = waves @ [1, 0.8, 0.6, 0.4]
    return total / np.abs(total).max()


def joystick(rng: Generator, rows: int, pace: float) -> Floats:
    """Smooth moves and holds, at times against the stick's own ends, read with eight bits."""
    starts, levels = _moves(rng, rows, pace)
    arrivals = starts[:-1] + np.diff(starts) * rng.uniform(0.15, 0.9, len(starts) - 1)
    times = np.column_stack([starts[:-1], arrivals]).ravel()
    held = np.column_stack([levels[:-1], levels[1:]]).ravel()
    stick = np.clip(1.15 * PchipInterpolator(times, held)(np.arange(rows)), -1, 1)
    return np.round(stick * 127) / 127


def one_sine(rng: Generator, rows: int, pace: float) -> Floats:
    return np.sin(2 * np.pi * np.arange(rows) / (pace * rng.uniform(0.5, 3)))


# Under feedback, the steps are the set point.
PATTERNS = {"steps": steps, "ramps": ramps, "sines": sines, "joystick": joystick, "feedback": steps}
STYLES = tuple(PATTERNS)
PATTERNS["one sine"] = one_sine
