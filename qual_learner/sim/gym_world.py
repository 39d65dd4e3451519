"""Any Gymnasium environment as a robot and its world."""

import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import GYM_PREFIX
from qual_learner.core.sensors import Sensor
from qual_learner.core.spreadsheets import as_text
from qual_learner.core.steps import Scene
from qual_learner.core.trace import OWN_COLUMNS

try:
    import gymnasium
except ImportError:
    raise InputError("A gym: robot needs Gymnasium: pip install gymnasium") from None

from qual_learner.sim.gym_spaces import flatten, motors_of, unflatten, variable_names

# What Gymnasium raises when an environment is missing, or does not keep to its interface.
_BROKEN_CONTRACT = ImportError, AssertionError, AttributeError, TypeError, ValueError


class GymWorld:
    """The last observation of an episode is shown, and the step after it starts the next."""

    def __init__(self, env: gymnasium.Env[Any, Any], robot: Robot, seed: int) -> None:
        self._env, self._robot = env, robot
        self._spaces = env.action_space, env.observation_space
        self._observation = env.reset(seed=seed)[0]
        self._tick = 0
        self._has_ended = self._was_reset = False

    def observe(self) -> Scene:
        values = flatten(self._spaces[1], self._observation)
        pairs = zip(self._robot.variables, values, strict=True)
        readings = {name: value for name, value in pairs if math.isfinite(value)}
        return Scene(self._tick, self._tick * self._robot.step, {}, readings, self._was_reset)

    def apply(self, motors: Sequence[float]) -> None:
        self._tick += 1
        self._was_reset = self._has_ended
        if self._has_ended:
            self._observation, self._has_ended = self._env.reset()[0], False
            return
        action = unflatten(self._spaces[0], iter(motors))
        self._observation, _, terminated, truncated, _ = self._env.step(action)
        self._has_ended = bool(terminated or truncated)

    def close(self) -> None:
        self._env.close()


def open_gym(name: str, rng: np.random.Generator) -> tuple[Robot, GymWorld]:
    """Make the environment named `gym:ID`, or `gym:module:ID` to import a module first."""
    env_id = name.removeprefix(GYM_PREFIX)
    if ":" in env_id and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as `python -m` would, but after what is installed
    try:
        with ExitStack() as on_failure:
            env = on_failure.enter_context(gymnasium.make(env_id))
            robot = _describe(name, env)
            world = GymWorld(env, robot, seed=int(rng.integers(2**31)))
            on_failure.pop_all()
    except (gymnasium.error.Error, InputError, *_BROKEN_CONTRACT) as error:
        raise InputError(f"{name}: {error}") from None
    return robot, world


def _describe(name: str, env: gymnasium.Env[Any, Any]) -> Robot:
    taken = set(OWN_COLUMNS)

    def distinct(names: list[str], suffix: str) -> list[str]:
        for place in range(len(names)):
            names[place] = as_text(names[place])
            while names[place] in taken:
                names[place] += suffix
            taken.add(names[place])
        return names

    sensors = distinct(variable_names(env.observation_space, "o"), "_observed")
    motors = distinct(variable_names(env.action_space, "a"), "_action")
    # Gymnasium has no standard name for a step's length; its own environments use these two.
    lengths = (getattr(env.unwrapped, key, None) for key in ("dt", "tau"))
    step = next((float(x) for x in lengths if isinstance(x, Real) and float(x) > 0), 1.0)
    return Robot(
        name,
        step,
        dict(zip(motors, motors_of(env.action_space), strict=True)),
        dict.fromkeys(sensors, Sensor("reading")),
    )
