"""Both robots in Gazebo, through the camera and the node graph."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from qual_learner import ros
from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.truth import ball as ball_truth
from qual_learner.bench.truth.baby import TrueLandmark, missing
from qual_learner.core.errors import InputError
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.shipped import SHIPPED_WORLDS
from qual_learner.storage.model_file import load_model
from qual_learner.storage.robot_file import load_robot
from qual_learner.storage.runs.folder import MODEL
from qual_learner.storage.runs.pose_log import POSES

MOST_STEPS = {"ball": 4_000, "baby": 20_000}
_LANDMARK_SHARE = 0.05
_MOST_ERROR = 0.5  # pixels, and degrees
_TIPPING_BELOW = -0.002  # metres, from where it stood: it has left the plane that it is tracked in


@dataclass(frozen=True)
class Outcome:
    """One run. `learned_by` is the step of the first saved model that met the criterion."""

    learned_by: int | None
    lacking: list[str]
    errors: pd.DataFrame


def run(options: Options) -> Result:
    if not ros.is_available():
        raise InputError("This bench needs ROS 2 and Gazebo. Run `make bench NAME=gazebo`.")
    result = Result()
    for name, most in MOST_STEPS.items():
        if options.wants(name):
            seeds = options.seed_range(3)
            # One at a time: the runs share a ROS namespace, and each keeps two cores busy.
            outcomes = [learn(name, seed, most) for seed in seeds]
            result += _report(name, seeds, outcomes)
    return result


def learn(name: str, seed: int, most_steps: int) -> Outcome:
    """Run until the criterion is met, or for `most_steps`."""
    robot = load_robot(SHIPPED_WORLDS / f"{name}.yaml")
    judge: Callable[[Model], tuple[int, list[str]]] = (
        _judge_baby if name == "baby" else lambda model: _judge_ball(model, robot)
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, MODEL)
        with running(robot=name, seed=seed, steps=most_steps, out=folder) as process:
            steps, lacking, has_ended = 0, ["a model"], False
            while lacking and not has_ended:
                time.sleep(1)
                has_ended = process.poll() is not None
                if path.exists():
                    steps, lacking = judge(load_model(path))
        if process.returncode:
            raise InputError(f"The Gazebo run of {name} failed, for the reason above.")
        errors = tracking_errors(Path(folder, POSES), robot)
    return Outcome(None if lacking else steps, lacking, errors)


@contextmanager
def running(**settings: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start the Gazebo graph with these run settings. On leaving, end it as Ctrl-C would."""
    command = [sys.executable, "-m", "qual_learner.ros.rigs.gazebo_run", json.dumps(settings)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.send_signal(signal.SIGINT)


def joint_landmarks() -> list[TrueLandmark]:
    """The four forces and four walls, read from the SDF."""
    truth = []
    for joint in ElementTree.parse(SHIPPED_WORLDS / "baby.sdf").iterfind(".//joint[axis]"):
        friction, lower, upper = (
            float(joint.findtext(f".//{tag}", "")) for tag in ("friction", "lower", "upper")
        )
        for stem, ends in (("u", (-friction, friction)), ("h", (lower, upper))):
            variable, span = f"{stem}_{joint.get('name')}", ends[1] - ends[0]
            truth += [TrueLandmark(variable, end, _LANDMARK_SHARE * abs(end), span) for end in ends]
    return truth


def tracking_errors(path: Path, robot: Robot) -> pd.DataFrame:
    """For each frame of each standing object: its error in pixels and degrees, NaN if unseen."""
    camera = robot.camera
    assert camera and camera.height
    poses = pd.read_csv(path)
    poses = poses[poses.z > poses.groupby("object").z.transform("first") + _TIPPING_BELOW]
    objects = poses.object.map(robot.objects)
    scale = camera.ideal_lens.matrix[0] / (camera.height - objects.map(lambda o: o.height))
    turn = np.angle(np.exp(1j * (poses.seen_heading - poses.heading)), deg=True)
    return pd.DataFrame(
        {
            "object": poses.object,
            "pixels": np.hypot(poses.seen_x - poses.x, poses.seen_y - poses.y) * scale,
            "degrees": np.where(objects.map(lambda o: o.marker is not None), turn, np.nan),
        }
    )


def _judge_baby(model: Model) -> tuple[int, list[str]]:
    pushes = any(
        rule.effect.variable in ("b_x", "b_y")
        and rule.effect.direction in (-1, 1)
        and not rule.cause.variable.startswith("b_")
        and rule.reliability >= 0.6
        for rule in model.rules.rules
    )
    lacking = missing(model.rules, joint_landmarks())
    return model.rules.steps, lacking if pushes else [*lacking, "a push rule"]


def _judge_ball(model: Model, robot: Robot) -> tuple[int, list[str]]:
    score = ball_truth.score(robot, model.tree)
    shortfall = f"{score.accuracy:.1%} right, {score.worst_cell:.0%} in the worst cell"
    return model.tree.steps, [] if score.passes(noisy=True) else [shortfall]


def _report(name: str, seeds: range, outcomes: list[Outcome]) -> Result:
    runs = [
        (str(s), o.learned_by, "; ".join(o.lacking)) for s, o in zip(seeds, outcomes, strict=True)
    ]
    learned = sum(outcome.learned_by is not None for outcome in outcomes)
    wanted = f"every seed within {MOST_STEPS[name]:,} steps"
    targets = [
        Target(f"{name} learned", wanted, f"{learned} of {len(seeds)}", learned == len(seeds))
    ]
    accuracy = []
    for thing, errors in pd.concat(outcome.errors for outcome in outcomes).groupby("object"):
        rms = (errors[["pixels", "degrees"]] ** 2).mean() ** 0.5
        degrees = None if np.isnan(rms.degrees) else rms.degrees
        accuracy.append((thing, len(errors), int(errors.pixels.isna().sum()), rms.pixels, degrees))
        for unit in ("pixels", "degrees") if degrees is not None else ("pixels",):
            measured, met = f"{rms[unit]:.2f}", bool(rms[unit] <= _MOST_ERROR)
            targets.append(Target(f"{thing}, RMS {unit}", f"≤ {_MOST_ERROR}", measured, met))
    headers = ("Object", "Frames", "Unseen", "RMS pixels", "RMS degrees")
    return Result(
        [
            Table(f"{name}: learning", ("Seed", "Learned by step", "Lacking"), runs),
            Table(f"{name}: the tracker against true poses", headers, accuracy),
        ],
        targets,
    )
