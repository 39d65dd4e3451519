"""Stable-Baselines3's SAC with hindsight replay, on pushing. It is run for comparison only."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3 import SAC, HerReplayBuffer

from qual_learner.bench.reach.tasks import WAYS, TrayTask, push_task
from qual_learner.core.arrays import Floats
from qual_learner.core.robot import Robot

_EPISODE = 50  # steps, in training
_SCALE = 4.0  # metres
_NEAR = 0.3  # metres along the push, within which a goal counts as achieved in training

Seen = dict[str, Floats]


class Pushing(gymnasium.Env[Any, Any]):
    """The goal is a point just past the line. Episodes start anew, which our learner is denied."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._force = (robot.schema.motors[0].bounds or (0, 1))[1]
        self.action_space = spaces.Box(-1.0, 1.0, (2,))
        sizes = {"observation": 6, "achieved_goal": 2, "desired_goal": 2}
        self.observation_space = spaces.Dict(
            {name: spaces.Box(-2.0, 2.0, (size,), np.float64) for name, size in sizes.items()}
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Seen, dict[str, Any]]:
        super().reset(seed=seed)
        rng = self.np_random
        task = options["task"] if options else push_task(self._robot, rng, WAYS[rng.integers(4)])
        assert task.push
        (axis, way), (extent,) = task.push, task.goal.ranges.values()
        self.world, self._steps = task.world(self._robot), 0
        self._block = np.array(task.block)
        self._goal = self._block.copy()
        self._goal[axis] = extent[way < 0] + way * _NEAR
        return self._see(), {}

    def step(self, action: Floats) -> tuple[Seen, float, bool, bool, dict[str, Any]]:
        self.world.apply((self._force * action).tolist())
        self._steps += 1
        self._block = np.array(self.world.block or self._block)
        seen = self._see()
        reward = float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], None))
        return seen, reward, False, self._steps >= _EPISODE or self.world.block is None, {}

    def compute_reward(self, achieved: Floats, desired: Floats, _: object) -> Floats:
        return np.where(np.abs(achieved - desired).max(axis=-1) * _SCALE < _NEAR, 0.0, -1.0)

    def _see(self) -> Seen:
        hand, block = np.array(self.world.hand) / _SCALE, self._block / _SCALE
        state = np.concatenate([hand, np.array(self.world.velocity) / _SCALE, hand - block])
        return {"observation": state, "achieved_goal": block, "desired_goal": self._goal / _SCALE}


def successes(
    robot: Robot, tasks: Sequence[TrayTask], seed: int, training_steps: int, most_steps: int
) -> list[bool]:
    """Train with the library's defaults, but a discount that suits short episodes; then test."""
    agent = SAC(
        "MultiInputPolicy",
        Pushing(robot),
        buffer_size=training_steps,
        learning_starts=10 * _EPISODE,
        gamma=0.95,
        replay_buffer_class=HerReplayBuffer,
        seed=seed,
    ).learn(training_steps)

    def succeeds(task: TrayTask) -> bool:
        test = Pushing(robot)
        seen, _ = test.reset(options={"task": task})
        for _ in range(most_steps):
            seen = test.step(agent.predict(seen, deterministic=True)[0])[0]
            if test.world.block is None or task.is_done(robot, test.world):
                break
        return task.is_done(robot, test.world)

    return [succeeds(task) for task in tasks]
