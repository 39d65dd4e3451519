"""Generated logs with known answers: the kinds that people bring, and the traps in them.

Each kind draws its rate, noise, delay, scale and style of driving from the seed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from qual_learner.bench.truth.recordings import Case, Range, Score, findings_of, score
from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats
from qual_learner.core.model import Model
from qual_learner.rules.learner import learn_rules
from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection

_ROWS = 6000
_TOLERANCE = 0.06  # 3% of a command's range


class Rig:
    """The parts from which a log is put together. Commands lie within ±1."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.step = float(self.rng.choice([0.01, 0.02, 0.05, 0.1]))
        self.lag = int(self.rng.integers(0, 8))
        self.style = ("steps", "joystick", "sweeps")[seed % 3]
        self.band = -self.rng.uniform(0.1, 0.35), self.rng.uniform(0.1, 0.35)

    def command(self, slower: int = 1) -> Floats:
        hold = int(self.rng.integers(15, 50)) * slower
        levels = self.rng.uniform(-1, 1, _ROWS // hold + 2)
        rows = np.arange(_ROWS)
        if self.style == "steps":
            return levels[rows // hold]
        if self.style == "joystick":
            return np.interp(rows / hold, np.arange(len(levels)), levels)
        phases = np.interp(rows / hold / 10, np.arange(len(levels)), np.cumsum(1 + levels / 2))
        return np.asarray(2 * np.abs(phases % 2 - 1) - 1)

    def late(self, values: Floats, rows: int | None = None) -> Floats:
        return np.pad(values, (self.lag if rows is None else rows, 0))[:_ROWS]

    def lagging(self, values: Floats, rows: float) -> Floats:
        """A first-order response with this time constant."""
        keep = np.exp(-1 / rows)
        return np.asarray(lfilter([1 - keep], [1, -keep], values))

    def past_band(self, command: Floats) -> Floats:
        return self.late(command - np.clip(command, *self.band))

    def noisy(self, values: Floats, most: float = 0.03) -> Floats:
        return values + self.rng.normal(0, most * self.rng.uniform(0.1, 1), _ROWS)

    def walk(self) -> Floats:
        return np.cumsum(self.rng.normal(size=_ROWS))

    @property
    def edges(self) -> tuple[tuple[str, Range], ...]:
        return tuple(("u", (edge - _TOLERANCE, edge + _TOLERANCE)) for edge in self.band)


@dataclass(frozen=True, eq=False)
class Log:
    """Columns, of which `u` and `w` are the motors, with what must be found in them.

    Attributes:
        doubt: The kind of doubt that the model must voice.
    """

    columns: dict[str, Floats]
    effects: dict[tuple[str, str], int]
    landmarks: tuple[tuple[str, Range], ...] = ()
    allowed: tuple[tuple[str, Range], ...] = ()
    doubt: str = ""


def _travel(speed: Floats) -> Floats:
    return np.cumsum(speed) - speed


def _wheel_speed(rig: Rig) -> Log:
    u = rig.command()
    speed = rig.noisy(rig.lagging(rig.past_band(u), rig.rng.uniform(0.2, 3))) * rig.rng.uniform(
        1, 600
    )
    battery = rig.noisy(12 - np.arange(_ROWS) / _ROWS)
    return Log({"u": u, "v": speed, "battery": battery}, {("u", "v"): 1}, rig.edges)


def _encoder(rig: Rig) -> Log:
    u = rig.command()
    ticks = np.floor(-_travel(rig.past_band(u)) * 10 ** rig.rng.uniform(0, 2)) + 1e5
    return Log({"u": u, "x": ticks}, {("u", "x"): -1}, rig.edges)


def _end_stops(rig: Rig) -> Log:
    u = rig.command()
    speed, x = rig.late(u), np.zeros(_ROWS)
    reach = float(np.percentile(np.abs(np.convolve(speed, np.ones(60), "same")), 60))
    for row in range(1, _ROWS):
        x[row] = min(max(x[row - 1] + speed[row - 1] / reach, -0.4), 0.6)
    stops = ("x", (-0.42, -0.38)), ("x", (0.58, 0.62))
    return Log({"u": u, "x": rig.noisy(x, 0.003)}, {("u", "x"): 1}, stops)


def _field_of_view(rig: Rig) -> Log:
    u = rig.command()
    x = rig.noisy(_travel(rig.late(u)), 0.1)
    low, high = np.percentile(x, [15, 85])
    return Log({"u": u, "x": np.where((low < x) & (x < high), x, np.nan)}, {("u", "x"): 1})


def _servo(rig: Rig) -> Log:
    """The sensor's range is only that of its reference, which is clipped."""
    u = np.clip(1.3 * rig.command(slower=2), -1, 1)
    x = rig.noisy(rig.lagging(rig.late(u), rig.rng.uniform(1, 10)), 0.01)
    return Log({"u": u, "x": x}, {("u", "x"): 1})


def _slow_plant(rig: Rig) -> Log:
    u = (rig.command(slower=4) + 1) / 2
    heat = rig.lagging(rig.late(u, int(rig.rng.integers(10, 60))), rig.rng.uniform(30, 120))
    balance = (("u", (0.3, 0.7)),)  # heating balances cooling somewhere in here
    return Log({"u": u, "x": 20 + 5 * rig.noisy(heat, 0.005)}, {("u", "x"): 1}, allowed=balance)


def _two_wheels(rig: Rig) -> Log:
    u, w = rig.command(), rig.command()
    speed, turn = (rig.lagging(rig.late(mix), 2) for mix in (u + w, w - u))
    columns = {"u": u, "w": w, "v": rig.noisy(speed), "yaw": wrap(0.05 * _travel(turn))}
    return Log(columns, {("u", "v"): 1, ("w", "v"): 1, ("u", "yaw"): -1, ("w", "yaw"): 1})


def _commands_together(rig: Rig) -> Log:
    u = rig.command()
    columns = {"u": u, "w": rig.noisy(-2 * u, 0.002), "x": rig.noisy(_travel(rig.late(u)))}
    return Log(columns, {("u", "x"): 1}, doubt="inseparable")


def _command_follows_sensor(rig: Rig) -> Log:
    x = rig.noisy(rig.lagging(rig.command(), 5), 0.01)
    return Log({"u": -2 * rig.late(x, rig.lag + 1), "x": x}, {}, doubt="feedback")


def _disconnected(rig: Rig) -> Log:
    sensors = {"noise": rig.noisy(np.zeros(_ROWS)), "walk": rig.walk(), "ticks": rig.walk() // 10}
    return Log({"u": rig.command(), **sensors, "swell": rig.lagging(rig.command(slower=2), 20)}, {})


KINDS: dict[str, Callable[[Rig], Log]] = {
    "wheel speed": _wheel_speed,
    "encoder": _encoder,
    "end stops": _end_stops,
    "field of view": _field_of_view,
    "servo": _servo,
    "slow plant": _slow_plant,
    "two wheels": _two_wheels,
    "commands together": _commands_together,
    "command follows sensor": _command_follows_sensor,
    "disconnected": _disconnected,
}


def score_log(kind: str, seed: int) -> Score:
    """Make one log, learn from it with only its motors named, and judge the rules."""
    rig = Rig(seed)
    log = KINDS[kind](rig)
    times = (np.arange(_ROWS) + rig.rng.uniform(-0.1, 0.1, _ROWS)) * rig.step
    selection = Selection(tuple(name for name in ("u", "w") if name in log.columns))
    trace = read_recordings([{"time_s": times, **log.columns}], selection).trace
    rules = learn_rules(trace)
    case = Case(kind, "", selection, log.effects, landmarks=log.landmarks, allowed=log.allowed)
    findings = findings_of(Model(trace.schema, rules))
    if log.doubt == "inseparable":  # w is u reversed, so either may stand for the pair
        turned = (
            replace(e, motor="u", sign=-e.sign) if e.motor == "w" else e for e in findings.effects
        )
        findings = replace(findings, effects=tuple(turned))
    outcome = score(case, findings)
    if not log.doubt:
        return outcome
    doubt = (f"the doubt '{log.doubt}'",)
    if any(voiced.kind == log.doubt for voiced in rules.doubts):
        return Score(outcome.found + doubt, outcome.missed, outcome.false)
    return Score(outcome.found, outcome.missed + doubt, outcome.false)
