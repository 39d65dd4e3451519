"""What each command and each Python function costs, as users call them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from qual_learner import api
from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.made.recordings import MOTORS, made_frame, write_table
from qual_learner.bench.speed.timing import Cost, cost_of_command, least_seconds
from qual_learner.core.steps import Pose
from qual_learner.report.text import describe
from qual_learner.sim.camera import SimulatedCamera
from qual_learner.sim.stand_in import ARENA
from qual_learner.sim.stand_in_view import HEIGHT, StandInView
from qual_learner.sim.world import build_world
from qual_learner.storage.model_file import load_model, save_model
from qual_learner.storage.robot_file import load_robot

_HEAVY = frozenset({"rclpy", "cv2", "sklearn", "scipy", "pandas"})
_LIGHT_COMMANDS = ("--help", "learn --help", "show")


def measure(options: Options) -> Result:
    scales = (1,) if options.quick else (1, 100)
    with TemporaryDirectory() as name:
        folder = Path(name)
        costs = [entry for scale in scales for entry in _time_commands(folder / str(scale), scale)]
        calls = [entry for scale in scales for entry in _time_functions(folder, 5000 * scale)]
    rows = [(command, size, cost.seconds, cost.megabytes) for command, size, cost in costs]
    heavy = {
        command: sorted(cost.packages & _HEAVY)
        for command, _, cost in costs
        if command in _LIGHT_COMMANDS
    }
    return Result(
        [
            Table("Commands, as whole processes", ("Command", "Input", "CPU seconds", "MB"), rows),
            Table("The Python interface", ("Function", "Rows", "CPU seconds"), calls),
        ],
        [
            Target(f"{command}: heavy imports", "none", ", ".join(found) or "none", not found)
            for command, found in heavy.items()
        ],
    )


def _time_commands(folder: Path, scale: int) -> Iterator[tuple[str, str, Cost]]:
    folder.mkdir()
    if scale == 1:
        yield "--help", "", cost_of_command("--help")
        yield "learn --help", "", cost_of_command("learn", "--help")
        yield "markers", "", cost_of_command("markers", "--out", folder / "markers.pdf")
        yield "calibrate", "a photo", _time_calibration(folder)
        film = "ball", "--steps", 300, "--out", folder / "film.gif"
        yield "film", "ball, 300 steps", cost_of_command("film", *film)

    log, model, rows = folder / "log.csv", folder / "model.json", 5000 * scale
    write_table(log, rows)
    size = f"{rows:,} rows of 12"
    yield "learn", size, cost_of_command("learn", log, "--motor", *MOTORS, "--out", model)
    yield "predict", size, cost_of_command("predict", model, log, "--out", folder / "next.csv")

    steps = 5000 if scale == 1 else 50_000
    for robot in ("ball", "baby"):
        run = cost_of_command("run", robot, "--steps", steps, "--out", folder / robot)
        yield f"run {robot}", f"{steps:,} steps", run
    model, size = folder / "baby" / "model.json", f"baby, {steps:,} steps"
    yield "show", size, cost_of_command("show", model)
    yield "show --html", size, cost_of_command("show", model, "--html", folder / "page.html")
    goal = "--goal", "h_x>1.5", "--out", folder / "reach"
    yield "reach", size, cost_of_command("reach", "baby", "--model", model, *goal)

    video, frames = folder / "view.avi", 10 * scale
    _write_video(video, frames)
    track = "--robot", "ball_arena", "--out", folder / "track.csv"
    yield "track", f"{frames:,} frames", cost_of_command("track", video, *track)


def _time_calibration(folder: Path) -> Cost:
    robot, photo = "turtlebot3_burger", folder / "arena.png"
    view = StandInView(load_robot(robot), np.random.default_rng(0))
    cv2.imwrite(str(photo), view.draw({"robot": Pose(0.6, 0.0), "ball": Pose(0.0, 0.0)}, True))
    measures = "--arena", *ARENA, "--camera-height", HEIGHT
    return cost_of_command(
        "calibrate", photo, "--robot", robot, *measures, "--out", folder / "robot.yaml"
    )


def _write_video(path: Path, frames: int) -> None:
    robot, rng = load_robot("ball_arena"), np.random.default_rng(0)
    world, camera = build_world(robot, rng), SimulatedCamera(robot, rng)
    first = camera.draw(world.observe())
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, first.shape[1::-1])
    for _ in range(frames):
        world.apply(robot.actions[0])
        video.write(camera.draw(world.observe()))
    video.release()


def _time_functions(folder: Path, rows: int) -> Iterator[tuple[str, int, float]]:
    frame, path = made_frame(rows), folder / "model.json"
    model = api.learn(frame, MOTORS)
    calls = {
        "learn, a frame": partial(api.learn, frame, MOTORS),
        "learn, an array": partial(api.learn, frame.to_numpy(), MOTORS, columns=list(frame)),
        "predict": partial(api.predict, model, frame),
        "save_model": partial(save_model, model, path),
        "load_model": partial(load_model, path),
        "describe": partial(describe, model),
    }
    for name, seconds in zip(calls, least_seconds(*calls.values(), repeats=2), strict=True):
        yield name, rows, seconds
