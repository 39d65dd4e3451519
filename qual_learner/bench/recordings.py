"""True and false findings on public recordings, beside the peers, and on generated logs."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.made.logs import KINDS, score_log
from qual_learner.bench.peers.recordings import available_peers
from qual_learner.bench.truth.recordings import CASES, Case, Findings, Score, findings_of, score
from qual_learner.core.errors import InputError
from qual_learner.core.model import Model
from qual_learner.core.trace import Trace
from qual_learner.rules.learner import learn_rules

_OURS = "qual_learner"
_USUAL_FOLDER = Path("../shared/data")


def run(options: Options) -> Result:
    data = options.data or _USUAL_FOLDER
    if not data.is_dir():
        raise InputError(f"{data}: no such folder. Use: qual_learner bench recordings DIR")
    return _run_public(data, options) + _run_generated(options)


def _run_generated(options: Options) -> Result:
    seeds, rows = options.seed_range(30), []
    for kind in KINDS:
        if options.wants(f"generated {kind}"):
            scores = options.map(partial(score_log, kind), seeds, kind)
            complete = sum(not outcome.missed for outcome in scores)
            rows.append((kind, complete, sum(bool(outcome.false) for outcome in scores)))
    headers = "Kind", "Logs with all found", "Logs with a false claim"
    return Result([Table(f"Generated logs, {len(seeds)} of each kind", headers, rows)] * bool(rows))


def _run_public(data: Path, options: Options) -> Result:
    cases = [case for case in CASES if options.wants(case.name)]
    if not cases:
        return Result()
    peers, note = ({}, "") if options.quick else available_peers()
    methods = {_OURS: _our_findings} | peers
    outcomes = options.map(partial(_compare, data, methods), cases, "recordings")

    rows = [
        [case.name, _count_known(outcome[_OURS][0]), *(_cell([outcome[m]]) for m in methods)]
        for case, outcome in zip(cases, outcomes, strict=True)
    ]
    known = sum(_count_known(outcome[_OURS][0]) for outcome in outcomes)
    rows.append(["all", known, *(_cell([outcome[m] for outcome in outcomes]) for m in methods)])
    title = "True findings / false findings / CPU seconds, from the same cleaned columns"
    targets = [_target(case, o[_OURS][0]) for case, o in zip(cases, outcomes, strict=True)]
    return Result([Table(title, ["Recording", "Known", *methods], rows, note)], targets)


def _our_findings(trace: Trace) -> Findings:
    return findings_of(Model(trace.schema, learn_rules(trace)))


def _compare(
    data: Path, methods: dict[str, Callable[[Trace], Findings]], case: Case
) -> dict[str, tuple[Score, float]]:
    trace = case.read(data).trace
    outcomes = {}
    for name, method in methods.items():
        began = time.process_time()
        findings = method(trace)
        outcomes[name] = score(case, findings), time.process_time() - began
    return outcomes


def _count_known(outcome: Score) -> int:
    return len(outcome.found) + len(outcome.missed)


def _cell(outcomes: list[tuple[Score, float]]) -> str:
    found = sum(len(outcome.found) for outcome, _ in outcomes)
    false = sum(len(outcome.false) for outcome, _ in outcomes)
    return f"{found} / {false} / {sum(seconds for _, seconds in outcomes):.3f}"


def _target(case: Case, outcome: Score) -> Target:
    faults = [f"missed: {fact}" for fact in outcome.missed]
    faults += [f"false: {fact}" for fact in outcome.false]
    wanted = f"all {_count_known(outcome)}, none false"
    return Target(case.name, wanted, "; ".join(faults) or wanted, not faults)
