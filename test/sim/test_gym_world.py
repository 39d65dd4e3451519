import json

import numpy as np
import pytest

from qual_learner.cli.main import main
from qual_learner.core.errors import InputError

gymnasium = pytest.importorskip("gymnasium")
open_gym = pytest.importorskip("qual_learner.sim.gym_world").open_gym

LIFT = """
import gymnasium, numpy as np
from gymnasium import spaces

class Lift(gymnasium.Env):
    dt = 0.1
    action_space = spaces.Dict(
        winch=spaces.Box(-2, 3, (1,)), door=spaces.Discrete(3, start=-1), fans=spaces.MultiBinary(2)
    )
    observation_space = spaces.Dict(height=spaces.Box(-99, 99, (1,)), time=spaces.Discrete(9))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height, self.time = np.zeros(1, np.float32), 0
        return {"height": self.height, "time": 0}, {}

    def step(self, action):
        assert action in self.action_space
        self.height, self.time = self.height + action["winch"], self.time + 1
        return {"height": self.height, "time": self.time}, 0.0, self.time == 2, False, {}

gymnasium.register("Lift-v0", Lift)
"""


def test_dict_keys_name_the_variables_and_an_episodes_end_is_a_reset(tmp_path, monkeypatch):
    (tmp_path / "my_lift.py").write_text(LIFT)
    monkeypatch.chdir(tmp_path)
    robot, world = open_gym("gym:my_lift:Lift-v0", np.random.default_rng(0))
    schema = robot.schema
    assert set(schema.names) == {"winch", "door", "fans_0", "fans_1", "height", "time_observed"}
    assert (schema["winch"].bounds, schema["door"].values) == ((-2, 3), (-1, 0, 1))
    seen = []
    for _ in range(5):
        scene = world.observe()
        seen.append((scene.readings["height"], scene.reset))
        world.apply([1.5 if motor.name == "winch" else 1.0 for motor in schema.motors])
    assert seen == [(0, False), (1.5, False), (3, False), (0, True), (1.5, False)]
    assert world.observe().time == pytest.approx(0.5)


def test_plain_spaces_are_numbered_and_the_generator_seeds_them():
    (robot, first), (_, second) = (
        open_gym("gym:CartPole-v1", np.random.default_rng(3)) for _ in range(2)
    )
    assert robot.schema.names == ("a0", "o0", "o1", "o2", "o3")
    assert robot.schema["a0"].values == (0, 1)
    assert first.observe() == second.observe()


@pytest.mark.parametrize(
    ("name", "message"), [("gym:Pendulm-v1", "Pendulum"), ("gym:no_such:Lift-v0", "no_such")]
)
def test_an_unknown_environment_is_bad_input(name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        open_gym(name, np.random.default_rng(0))


def test_the_pendulums_speed_limits_are_found(tmp_path):
    assert main(["run", "gym:Pendulum-v1", "--out", str(tmp_path / "run")]) == 0
    landmarks = json.loads((tmp_path / "run" / "model.json").read_text())["landmarks"]
    for limit in (-8, 8):
        assert any(abs(mark["low"] - limit) < 0.16 for mark in landmarks["o2"])


class Counter(gymnasium.Env):
    dt = 2
    action_space = gymnasium.spaces.Box(0, np.inf, (1,), np.int64)
    observation_space = gymnasium.spaces.Discrete(9)

    def reset(self, *, seed=None, options=None):
        return 0, {}


class FromBeforeGymnasium(Counter):
    def reset(self):
        return 0


def test_whole_numbers_may_be_unbounded_and_may_give_the_step():
    gymnasium.register("Counter-v0", Counter)
    robot, _ = open_gym("gym:Counter-v0", np.random.default_rng(0))
    assert (robot.step, robot.schema["a0"].values) == (2.0, (0, 1))


def test_an_environment_with_the_old_interface_is_bad_input():
    gymnasium.register("Old-v0", FromBeforeGymnasium)
    with pytest.raises(InputError, match=r"gym:Old-v0: .*seed"):
        open_gym("gym:Old-v0", np.random.default_rng(0))
