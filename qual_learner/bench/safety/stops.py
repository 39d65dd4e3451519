"""How soon the stand-in is told to stop after each failure, through the real graph."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros.graphs.hardware import hardware_graph
from qual_learner.ros.rigs import trials
from qual_learner.ros.rigs.cut_link import can_cut_link, cut_link
from qual_learner.ros.rigs.rehearsal import rehearsal
from qual_learner.ros.rigs.trials import Stop, attempt, attempt_fairly
from qual_learner.storage.robot_file import load_robot

DEADLINE = 0.3  # s

_CAMERA, _MOCAP = "turtlebot3_burger", "turtlebot3_burger_mocap"
_ENDLESS = 10**6  # steps

Row = tuple[str, str, Stop]  # the failure, and what the guard should say


def measure(options: Options) -> Result:
    rows: list[Row] = []
    targets = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.wants("faults"):
            rows += _faults(folder / "camera", _CAMERA, "", slice(1 if options.quick else None))
            rows += _faults(
                folder / "mocap", _MOCAP, "motion capture: ", slice(5 * (not options.quick))
            )
        if options.wants("deaths"):
            rows += _deaths(folder / "deaths", slice(1 if options.quick else None))
        if options.wants("link") and can_cut_link():
            rows.append(
                (
                    "link between two machines cut",
                    "stale",
                    cut_link(_MOCAP, folder / "link", DEADLINE),
                )
            )
        elif options.wants("link"):
            targets.append(Target("link cut", "", "not run: needs network namespaces", False))
    if not rows:
        return Result(targets=targets)

    slowest = max(stop.delay for _, _, stop in rows)
    moves = sum(stop.moves_unarmed for _, _, stop in rows)
    named = sum(reason in stop.reason for _, reason, stop in rows)
    targets += [
        Target(
            "zero command after a failure",
            f"≤ {DEADLINE} s",
            f"≤ {slowest:.3f} s",
            slowest <= DEADLINE,
        ),
        Target("commands to move while not armed", "0", str(moves), not moves),
        Target(
            "stops with the expected reason", "all", f"{named} of {len(rows)}", named == len(rows)
        ),
    ]
    cells = [(name, 1000 * stop.delay, stop.reason.partition(". ")[0]) for name, _, stop in rows]
    headers = "Failure", "Zero command after (ms)", "The guard says"
    return Result([Table("Stopping the stand-in", headers, cells)], targets)


def _faults(folder: Path, shipped: str, prefix: str, which: slice) -> Iterator[Row]:
    base = load_robot(shipped).base
    if not (base and (chosen := trials.faults(base)[which])):
        return
    with rehearsal(folder) as operator:
        robot = operator.calibrate(shipped)
        with operator.running(operator.graph(_settings(robot, folder))):
            for trial in chosen:
                yield prefix + trial.name, trial.reason, attempt_fairly(operator, trial, DEADLINE)


def _deaths(folder: Path, which: slice) -> Iterator[Row]:
    with rehearsal(folder) as operator:
        robot = operator.calibrate(_CAMERA)
        members = hardware_graph(RunSettings(robot), load_robot(robot)).members
        for index, trial in enumerate(trials.deaths([member.name for member in members])[which]):
            with operator.running(operator.graph(_settings(robot, folder, resume=index > 0))):
                yield trial.name, trial.reason, attempt(operator, trial)


def _settings(robot: str, folder: Path, resume: bool = False) -> RunSettings:
    return RunSettings(robot, steps=_ENDLESS, out=str(folder / "run"), resume=resume)
