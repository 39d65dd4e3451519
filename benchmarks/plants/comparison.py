"""Held-out simulation error, over that of the best of four peers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Memory
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.plants.held_out import FOLDS, Trial, split
from benchmarks.plants.kinds import KINDS
from benchmarks.plants.logs import make_log
from benchmarks.plants.peers import peer_errors
from benchmarks.plants.recordings import RECORDINGS
from benchmarks.plants.regressors import PEERS
from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.core.arrays import Floats
from qual_learner.core.rule_model import Sensing
from qual_learner.core.trace import Trace
from qual_learner.laws.learner import learn_laws
from qual_learner.laws.log import Log
from qual_learner.laws.simulation import simulate_laws
from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection

_OURS = "qual_learner"
_USUAL_FOLDER = Path("../shared/data")
_SEEDS = 5  # of each kind: one for each style of command
_MOST_GENERATED, _MOST_REAL, _MOST_OF_ONE = 0.5, 0.7, 1.2
# Without noise an error may be mere rounding, and one such ratio would decide a geometric mean.
_FLOOR = 1e-3
_NO_LAW = ("single_frequency", "disconnected", "command_follows_sensor")
_ONE_MOVE = ("kuka", "tclab_one_step")  # it can't be both learned from and held out
_NOTE = (
    "Each error is over that of assuming that the sensor stays where it is. "
    "Each cell is a geometric mean over sensors and logs."
)


@dataclass(frozen=True)
class Errors:
    """For each method, each sensor's error over that of staying."""

    sensors: tuple[str, ...]
    methods: dict[str, Floats]

    @property
    def ratios(self) -> Floats:
        return self.methods[_OURS] / np.min([self.methods[name] for name in PEERS], axis=0)


def compare(trace: Trace, folds: int, cache: Path | None = None) -> Errors:
    """The peers are tuned on so many `folds` of the training rows."""
    training, held = split(trace)
    trial, names = Trial(held), trace.schema.sensor_names
    with threadpool_limits(1):
        remembered = Memory(cache, verbose=0).cache(_peer_errors, ignore=["trace"])
        peers = remembered(trace, folds, (trace.times, trace.segments, trace.values))
        laws, log = learn_laws(training).laws, Log.of(training)
        sensing = {name: Sensing(name, s.span, s.noise) for name, s in log.sensors.items()}
        ours = simulate_laws(laws, trial.shown, sensing, log.clock.step, trial.restart)
    simulated = np.column_stack([ours.get(name, np.full(len(held), np.nan)) for name in names])
    errors, staying = {_OURS: trial.errors(simulated), **peers}, trial.errors(trial.staying)
    return Errors(names, {name: (e / staying).clip(min=_FLOOR) for name, e in errors.items()})


def measure(options: Options, cache: Path | None, verbose: int) -> Result:
    return _generated(options, cache, verbose) + _real(options, cache, verbose)


def _generated(options: Options, cache: Path | None, verbose: int) -> Result:
    kinds = [k for k in KINDS if k not in _NO_LAW and options.wants(f"peers generated {k}")]
    kinds, seeds = kinds[:1] if options.quick else kinds, options.seed_range(_SEEDS)
    if not kinds:
        return Result()
    outcomes = {k: options.map(partial(_compare_generated, k, cache), seeds, k) for k in kinds}
    title = f"Held-out simulation of generated logs, seeds {seeds[0]} to {seeds[-1]}"
    mean = _mean_ratio([errors for logs in outcomes.values() for errors in logs])
    target = _target("error over the best peer's, generated logs", mean, _MOST_GENERATED)
    return Result([_table(title, outcomes, verbose)], [target])


def _real(options: Options, cache: Path | None, verbose: int) -> Result:
    names = [n for n in RECORDINGS if n not in _ONE_MOVE and options.wants(f"peers real {n}")]
    if not names or (options.quick and not options.only):
        return Result()
    job = partial(_compare_real, options.data or _USUAL_FOLDER, cache)
    outcomes = dict(zip(names, ([e] for e in options.map(job, names, "real")), strict=True))
    ratios = {name: _mean_ratio(logs) for name, logs in outcomes.items()}
    worst = max(names, key=ratios.__getitem__)
    targets = [
        _target("error over the best peer's, real logs", gmean(list(ratios.values())), _MOST_REAL),
        _target(f"the same, of the worst ({worst})", ratios[worst], _MOST_OF_ONE),
    ]
    return Result([_table("Held-out simulation of real logs", outcomes, verbose)], targets)


def _peer_errors(trace: Trace, folds: int, _key: object) -> dict[str, Floats]:
    """A trace can't be its own key in the cache, as its hash changes while it is used."""
    return peer_errors(*split(trace), folds)


def _compare_generated(kind: str, cache: Path | None, seed: int) -> Errors:
    try:
        return compare(make_log(kind, seed).trace, 1, cache)  # its thirds are much alike
    except Exception as error:
        raise RuntimeError(f"{kind}, seed {seed}: the comparison failed") from error


def _compare_real(data: Path, cache: Path | None, name: str) -> Errors:
    recording = RECORDINGS[name]
    selection = Selection(recording.motors, recording.sensors)
    return compare(read_recordings(recording.paths(data), selection).trace, FOLDS, cache)


def _mean_ratio(logs: Sequence[Errors]) -> float:
    return float(gmean([gmean(errors.ratios) for errors in logs]))


def _table(title: str, outcomes: dict[str, list[Errors]], verbose: int) -> Table:
    methods, rows = (_OURS, *PEERS), []
    for name, logs in outcomes.items():
        means = (gmean([gmean(errors.methods[method]) for errors in logs]) for method in methods)
        rows.append([name, *map(float, means), _mean_ratio(logs)])
        for errors in logs if verbose else ():
            cells = np.column_stack([*(errors.methods[m] for m in methods), errors.ratios]).tolist()
            rows += [
                [f"· {sensor}", *row] for sensor, row in zip(errors.sensors, cells, strict=True)
            ]
    return Table(title, ("Log", *methods, "Over the best peer"), rows, _NOTE)


def _target(name: str, ratio: float, most: float) -> Target:
    return Target(name, f"≤ {most} ×", f"{ratio:.2f} ×", bool(ratio <= most))
