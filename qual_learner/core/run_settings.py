"""What a run is asked to do. These are its flags, its launch arguments and its parameters."""

import shlex
from dataclasses import dataclass, field, fields
from typing import Any

from qual_learner.core.errors import InputError

GYM_PREFIX = "gym:"
CAMERA_OPTIONS = ("blur", "noise", "tilt")
_LARGEST_WHOLE_NUMBER = 2**63 - 1  # what a ROS parameter holds


def _setting(default: Any, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class RunSettings:
    robot: str = _setting("baby", "a shipped robot's name, a robot's YAML file, or gym:ID")
    strategy: str = _setting("active", "how experiments are chosen; 'paper' is the papers' method")
    seed: int = _setting(0, "the seed of all randomness")
    steps: int = _setting(0, "the length of the run; 0 stops when nothing is left to learn")
    out: str = _setting("", "the folder for model.json, trace.csv and report.html")
    resume: bool = _setting(False, "carry on the run that is in that folder")
    model: str = _setting("", "a saved model.json for the explorer to start from")
    camera: bool = _setting(False, "see the world through the camera and the tracker")
    blur: float | None = _setting(None, "the simulated camera's blur, in pixels")
    noise: float | None = _setting(None, "the simulated camera's noise, in grey levels")
    tilt: float | None = _setting(None, "the simulated camera's tilt, in radians")
    speed: float = _setting(0.0, "a simulation's most speed, in times real time; 0 is no limit")
    patience: float = _setting(30.0, "the seconds of silence from a node that end a lock-step run")
    lock_step: bool = _setting(True, "the world waits for each step; otherwise it sets the pace")
    start: int = _setting(0, "the rows that the trace had when this run began")
    command: str = _setting("", "the command that repeats this run, for the model's provenance")

    def __post_init__(self) -> None:
        for name in ("seed", "steps", "speed", "patience"):
            if not 0 <= (value := getattr(self, name)) <= _LARGEST_WHOLE_NUMBER:
                raise InputError(f"{name}: expected a number from 0 to 2^63 - 1, found {value}.")

    @property
    def is_complete(self) -> bool:
        """Whether a resumed run already has all the steps that are asked for."""
        return 0 < self.steps == self.start

    @property
    def camera_options(self) -> dict[str, float]:
        """The camera's settings that replace those of the robot file."""
        values = {name: getattr(self, name) for name in CAMERA_OPTIONS}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def command_line(self) -> str:
        """The command that repeats the run. It is the same in one loop and through the graph."""
        if self.command:
            return self.command
        words = ["qual_learner", "run", self.robot, "--strategy", self.strategy]
        words += ["--seed", str(self.seed)]
        words += ["--steps", str(self.steps)] * bool(self.steps) + ["--camera"] * self.camera
        words += ["--model", self.model] * bool(self.model)
        for name, value in self.camera_options.items():
            words += [f"--{name}", str(value)]
        return shlex.join([*words, "--out", "runs/again"])

    def launch_line(self, launch_file: str, **arguments: object) -> str:
        """The `ros2 launch` command that repeats the run, given the file's other `arguments`."""
        arguments = {"robot": self.robot, **arguments, "strategy": self.strategy, "seed": self.seed}
        if self.steps:
            arguments["steps"] = self.steps
        if self.lock_step:
            arguments["camera"] = str(self.camera).lower()
        words = [f"{name}:={value}" for name, value in arguments.items()]
        return shlex.join(["ros2", "launch", "qual_learner", launch_file, *words])


DESCRIPTIONS: dict[str, str] = {
    setting.name: setting.metadata["description"] for setting in fields(RunSettings)
}
