"""False claims, and how closely the truth is found, over many logs of each kind."""

import time
from collections.abc import Sequence
from functools import partial

from threadpoolctl import threadpool_limits

import qual_learner
from benchmarks.plants.judge import Measure, Verdict, judge, judge_laws
from benchmarks.plants.kinds import KINDS
from benchmarks.plants.logs import make_log
from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.laws.learner import learn_laws

_SEEDS = 100  # of each kind, as the target for one kind is so many in 100
_MOST_FALSE, _MOST_FALSE_OF_A_KIND = 0.01, 0.03
_COLUMNS: dict[Measure, str] = {
    "effect": "Effects",
    "landmark": "Landmarks",
    "gain": "Gains",
    "time constant": "Time constants",
    "dead time": "Dead times",
    "other": "Limits, slack, inertia",
    "range": "Ranges",
}
_SHARES: tuple[tuple[str, tuple[Measure, ...], float], ...] = (
    ("exercised landmarks, within 3% of the span", ("landmark",), 0.95),
    (
        "gains and time constants within 10%, dead times within a row",
        ("gain", "time constant", "dead time"),
        0.95,
    ),
    ("95% ranges that hold the truth", ("range",), 0.9),
)


def try_log(kind: str, seed: int, laws_only: bool = False) -> Verdict:
    """Make a log, learn from it and judge the result: all of `learn`, or `learn_laws` alone."""
    log = make_log(kind, seed)
    if not laws_only:
        return judge(log, qual_learner.learn(log.frame, log.motors, learner="rules"))
    fit = learn_laws(log.trace)
    return judge_laws(
        log, fit.laws, doubts=fit.doubts, former_laws=fit.former_laws, exclusions=fit.exclusions
    )


def measure(options: Options, laws_only: bool, verbose: int) -> Result:
    kinds = [kind for kind in KINDS if options.wants(f"truth {kind}")]
    kinds, seeds = kinds[:1] if options.quick else kinds, options.seed_range(_SEEDS)
    verdicts, rows = {}, []
    for kind in kinds:
        timed = options.map(partial(_timed, kind, laws_only), seeds, kind)
        verdicts[kind] = [verdict for verdict, _ in timed]
        rows.append([kind, *_cells(verdicts[kind]), sum(cost for _, cost in timed) / len(timed)])
        for verdict in verdicts[kind]:
            if verbose > 1 or (verbose and (verdict.false or verdict.missed)):
                print(verdict, end="\n\n", flush=True)
    if not kinds:
        return Result()
    every = [verdict for kind in kinds for verdict in verdicts[kind]]
    rows.append(["all", *_cells(every), None])
    title = f"Random machines, seeds {seeds[0]} to {seeds[-1]}"
    headers = "Kind", "Logs with a false claim", *_COLUMNS.values(), "CPU s a log"

    worst = max(kinds, key=lambda kind: _count_false(verdicts[kind]))
    targets = [
        _false_target("logs with a false claim", every, _MOST_FALSE),
        _false_target(
            f"the same, of the worst kind ({worst})", verdicts[worst], _MOST_FALSE_OF_A_KIND
        ),
    ]
    for name, measures, least in _SHARES:
        passed, count = _tally(every, measures)
        if count:
            measured = f"{passed / count:.1%} of {count:,}"
            targets.append(Target(name, f"≥ {least:.0%}", measured, passed >= least * count))
    return Result([Table(title, headers, rows)], targets)


def _timed(kind: str, laws_only: bool, seed: int) -> tuple[Verdict, float]:
    began = time.process_time()
    with threadpool_limits(1):
        try:
            return try_log(kind, seed, laws_only), time.process_time() - began
        except Exception as error:
            raise RuntimeError(f"{kind}, seed {seed}: learning or judging failed") from error


def _count_false(verdicts: Sequence[Verdict]) -> int:
    return sum(bool(verdict.false) for verdict in verdicts)


def _tally(verdicts: Sequence[Verdict], measures: Sequence[Measure]) -> tuple[int, int]:
    checks = [c.passed for verdict in verdicts for c in verdict.checks if c.measure in measures]
    return sum(checks), len(checks)


def _cells(verdicts: Sequence[Verdict]) -> list[str]:
    tallies = [(_count_false(verdicts), len(verdicts)), *(_tally(verdicts, [m]) for m in _COLUMNS)]
    return [f"{part}/{whole}" if whole else "" for part, whole in tallies]


def _false_target(name: str, verdicts: Sequence[Verdict], most: float) -> Target:
    false, count = _count_false(verdicts), len(verdicts)
    return Target(name, f"≤ {most:.0%}", f"{false / count:.1%} of {count:,}", false <= most * count)
