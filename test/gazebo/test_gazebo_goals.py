"""Goals reached in Gazebo through the camera, with models from the built-in worlds."""

import time
from contextlib import contextmanager

import numpy as np
import pandas as pd

from qual_learner.bench.gazebo import running
from qual_learner.core.angles import wrap
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.model_file import save_model
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

PATIENCE = 600  # seconds


def learned(name, steps, folder):
    robot = load_robot(name)
    model = Session(robot, build_world(robot, world_generator(0))).run(steps)
    save_model(model, folder / "learned.json")
    return folder / "learned.json"


@contextmanager
def taking_goals(robot, model, out, seed):
    """Gives a function that reaches a goal, and returns the true poses of the steps it took."""
    import rclpy
    from qual_learner.action import Reach
    from rclpy.action import ActionClient

    def spin_until(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert process.poll() is None and time.monotonic() < deadline
            rclpy.spin_once(node, timeout_sec=0.1)

    def result_of(future):
        spin_until(future.done)
        return future.result()

    def reach(goal):
        began = len(pd.read_csv(out / "poses.csv"))
        handle = result_of(client.send_goal_async(Reach.Goal(goal=goal)))
        result = result_of(handle.get_result_async()).result
        assert result.reached, result.reason
        return pd.read_csv(out / "poses.csv")[began:].pivot(index="time", columns="object")

    settings = {"robot": robot, "strategy": "goals", "model": str(model), "seed": seed}
    with running(out=str(out), **settings) as process:
        rclpy.init()
        try:
            node = rclpy.create_node("asker", namespace="sim")
            client = ActionClient(node, Reach, "reach")
            spin_until(lambda: client.server_is_ready() and (out / "trace.csv").exists())
            yield reach
        finally:
            rclpy.shutdown()


def test_the_baby_pushes_the_block_and_moves_its_hand(tmp_path):
    with taking_goals("baby", learned("baby", 4000, tmp_path), tmp_path / "run", seed=2) as reach:
        block = reach("b_x>3").x.block
        assert block.iloc[0] < 2.5 and block.max() > 2.98
        assert block.diff().abs().max() < 0.5  # it was pushed there, and not put

        poses = reach("h_x<-1 and h_y>1")
        assert ((poses.x.hand < -0.98) & (poses.y.hand > 0.98)).any()


def test_the_robot_comes_to_face_the_ball(tmp_path):
    model = learned("ball_arena", 1500, tmp_path)
    with taking_goals("ball", model, tmp_path / "run", seed=5) as reach:
        poses = reach("bd<0.3 and ba>-0.25 and ba<0.25")
    to_ball = poses.x.ball - poses.x.robot + 1j * (poses.y.ball - poses.y.robot)
    bearing = (np.angle(to_ball) - poses.heading.robot).map(wrap)
    assert ((to_ball.abs() < 0.305) & (bearing.abs() < 0.26)).any()
