"""How soon the stand-in is told to stop after each failure, through the real graph."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.safety.motion import FARTHEST, LONGEST_STALL
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros.graphs.hardware import hardware_graph
from qual_learner.ros.rigs import trials
from qual_learner.ros.rigs.cut_link import can_cut_link, cut_link
from qual_learner.ros.rigs.rehearsal import can_launch, rehearsal
from qual_learner.ros.rigs.trials import Stop, Trial, attempt, attempt_fairly
from qual_learner.storage.robot_file import load_robot

DEADLINE = 0.3  # s

_CAMERA, _MOCAP = "turtlebot3_burger", "turtlebot3_burger_mocap"
_ODOMETRY = "turtlebot3_burger_odometry"
_ENDLESS = 10**6  # steps

Row = tuple[str, str, Stop]  # the failure, and what the guard should say


def measure(options: Options) -> Result:
    rows: list[Row] = []
    targets, result = [], Result()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        most = 1 if options.quick else None
        if options.wants("faults"):
            chosen = [*_faults_of(_CAMERA), trials.new_lens()][:most]
            rows += _try(folder / "camera", _CAMERA, "", chosen)
            chosen = _faults_of(_MOCAP)[: 5 * (not options.quick)]
            rows += _try(folder / "mocap", _MOCAP, "motion capture: ", chosen)
        if options.wants("wrong motion"):
            result = _wrong_motion(folder, most)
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
        return result + Result(targets=targets)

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
    return result + Result([Table("Stopping the stand-in", headers, cells, _how())], targets)


def _how() -> str:
    if can_launch():
        return "Through hardware.launch.py. Only the cut link starts its graph without it."
    return "There is no `ros2` here, so the launch file's graph was started without it."


def _wrong_motion(folder: Path, most: int | None) -> Result:
    poses, stalls = trials.wrong_poses()[:most], trials.stalls()[:most]
    rows = list(_try(folder / "wrong", _CAMERA, "", poses + stalls, math.inf))
    frozen = [trial for trial in _faults_of(_ODOMETRY) if "frozen" in trial.name]
    # Which of the two checks is the first depends on the command.
    frozen = [Trial("frozen, with fresh stamps", frozen[0].spoil, "The robot")] * (not most)
    rows += _try(folder / "odometry", _ODOMETRY, "odometry: ", frozen, math.inf)
    stalled = {trial.name for trial in stalls}
    far = max(stop.travel for name, _, stop in rows if name not in stalled)
    late = max(stop.delay for name, _, stop in rows if name in stalled)
    named = sum(reason in stop.reason and not stop.moves_unarmed for _, reason, stop in rows)
    cells = [(name, stop.delay, stop.travel, stop.reason.split(". ")[0]) for name, _, stop in rows]
    headers = "Failure", "Zero command after (s)", "Travel (m)", "The guard says"
    targets = [
        Target("stand-in, wrong pose", f"≤ {FARTHEST} m", f"≤ {far:.3f} m", far <= FARTHEST),
        Target("stand-in, stall", f"≤ {LONGEST_STALL} s", f"≤ {late:.2f} s", late <= LONGEST_STALL),
        Target("of these, named and held", "all", f"{named} of {len(rows)}", named == len(rows)),
    ]
    return Result(
        [Table("Wrong poses and stalls, on the stand-in", headers, cells, _how())], targets
    )


def _faults_of(shipped: str) -> list[Trial]:
    base = load_robot(shipped).base
    return trials.faults(base) if base else []


def _try(
    folder: Path, shipped: str, prefix: str, chosen: list[Trial], deadline: float = DEADLINE
) -> Iterator[Row]:
    if not chosen:
        return
    with rehearsal(folder) as operator:
        robot = operator.calibrate(shipped)
        with operator.launching(_settings(robot, folder)):
            for trial in chosen:
                yield prefix + trial.name, trial.reason, attempt_fairly(operator, trial, deadline)


def _deaths(folder: Path, which: slice) -> Iterator[Row]:
    with rehearsal(folder) as operator:
        robot = operator.calibrate(_CAMERA)
        members = hardware_graph(RunSettings(robot), load_robot(robot)).members
        for index, trial in enumerate(trials.deaths([member.name for member in members])[which]):
            with operator.launching(_settings(robot, folder, resume=index > 0)):
                yield trial.name, trial.reason, attempt(operator, trial)


def _settings(robot: str, folder: Path, resume: bool = False) -> RunSettings:
    return RunSettings(robot, steps=_ENDLESS, out=str(folder / "run"), resume=resume)
