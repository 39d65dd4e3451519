"""The shipped worlds in real, headless Gazebo, through the whole node graph."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
import yaml

from qual_learner.bench.gazebo import joint_landmarks, running, tracking_errors
from qual_learner.bench.truth import ball as ball_truth
from qual_learner.bench.truth.baby import missing
from qual_learner.core.errors import InputError
from qual_learner.core.shipped import SHIPPED_WORLDS
from qual_learner.storage.model_file import load_model
from qual_learner.storage.robot_file import load_robot

PATIENCE = 600  # seconds


def run_to_the_end(out, **settings):
    with running(out=str(out), **settings) as process:
        assert process.wait(PATIENCE) == 0
    trace = pd.read_csv(out / "trace.csv")
    assert len(trace) == settings["steps"]
    assert np.diff(trace.time) == pytest.approx(0.05)
    return trace, load_model(out / "model.json")


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def rows_in(out):
    return (out / "trace.csv").read_text().count("\n") - 1 if (out / "trace.csv").exists() else 0


def assert_tracked_closely(out, name):
    errors = tracking_errors(out / "poses.csv", load_robot(SHIPPED_WORLDS / f"{name}.yaml"))
    assert errors.pixels.notna().mean() > 0.99
    rms = (errors.set_index("object") ** 2).groupby("object").mean() ** 0.5
    assert not (rms > 0.5).any(axis=None)


def test_the_baby_finds_forces_and_walls_through_the_camera(tmp_path, processes):
    _, model = run_to_the_end(tmp_path, robot="baby", steps=700)
    assert len(missing(model.rules, joint_landmarks())) <= 5  # all eight take a bench's length
    assert_tracked_closely(tmp_path, "baby")
    assert processes() == {}


def test_a_forgotten_block_is_put_back_in_a_new_segment(tmp_path):
    # Forces that change every step get the hand nowhere, and this seed's block is in a corner.
    settings = {"robot": "baby", "strategy": "random", "seed": 0, "camera": False, "steps": 330}
    trace, _ = run_to_the_end(tmp_path, **settings)
    put_back = np.hypot(trace.b_x.diff(), trace.b_y.diff()) > 0.5
    assert put_back.sum() == 1
    assert ((trace.segment.diff() > 0) == put_back).all()


def test_the_ball_robot_learns_through_the_camera_inside_its_fence(tmp_path, processes):
    _, model = run_to_the_end(tmp_path, robot="ball", steps=700)
    assert ball_truth.score(load_robot("ball_arena"), model.tree).accuracy > 0.5
    assert_tracked_closely(tmp_path, "ball")
    poses = pd.read_csv(tmp_path / "poses.csv").set_index("object")[["x", "y"]].abs()
    assert poses.loc["robot"].max(axis=None) < 1.5
    assert poses.loc["ball"].max(axis=None) < 1e-3
    assert processes() == {}


def test_the_bridge_waits_for_a_slow_world_and_both_motors_act(tmp_path, monkeypatch, processes):
    gate, slow_gz = tmp_path / "gate", tmp_path / "gz"
    slow_gz.write_text(
        f'#!/bin/sh\nwhile [ "$1" = sim ] && [ ! -e "{gate}" ]; do sleep 0.1; done\n'
        f'exec "{shutil.which("gz")}" "$@"\n'
    )
    slow_gz.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    out = tmp_path / "run"
    with running(robot="baby", strategy="random", camera=False, steps=30, out=str(out)) as process:
        wait_for(lambda: any("parameter_bridge" in line for line in processes().values()))
        time.sleep(3)
        bridges = [line for line in processes().values() if "config_file" in line]
        assert bridges and all(line.startswith("sh -c") for line in bridges)
        gate.touch()
        assert process.wait(PATIENCE) == 0
    assert (pd.read_csv(out / "trace.csv")[["h_x", "h_y"]].std() > 0.01).all()


@pytest.mark.parametrize(
    ("name", "topic", "motors"), [("baby", "motors/u_y", "u_y"), ("ball", "cmd_vel", "L and R")]
)
def test_no_run_begins_if_a_command_is_lost(tmp_path, capfd, processes, name, topic, motors):
    worlds = shutil.copytree(SHIPPED_WORLDS, tmp_path / "worlds")
    bridge = worlds / f"{name}.bridge.yaml"
    entries = yaml.safe_load(bridge.read_bytes())
    (entry,) = (entry for entry in entries if entry["ros_topic_name"] == topic)
    entry.update(ros_type_name="std_msgs/msg/Int32", gz_type_name="gz.msgs.Int32")
    bridge.write_text(yaml.safe_dump(entries))

    robot, out = str(worlds / f"{name}.yaml"), tmp_path / "run"
    with running(robot=robot, camera=False, steps=30, out=str(out)) as process:
        assert process.wait(PATIENCE) != 0
    assert f"Commands for {motors} (on {topic}) did not reach Gazebo" in capfd.readouterr().err
    assert rows_in(out) == 0
    assert processes() == {}


def test_the_world_waits_for_a_frozen_node_and_ctrl_c_saves(tmp_path, processes):
    with running(robot="ball", camera=False, steps=100_000, out=str(tmp_path)) as process:
        wait_for(lambda: rows_in(tmp_path) > 20 or process.poll() is not None)
        (explorer,) = (pid for pid, line in processes().items() if "/explorer " in line)
        os.kill(explorer, signal.SIGSTOP)
        time.sleep(2)
        rows = rows_in(tmp_path)
        os.kill(explorer, signal.SIGCONT)
        wait_for(lambda: rows_in(tmp_path) > rows + 20 or process.poll() is not None)
    assert process.returncode == 0
    assert processes() == {}
    load_model(tmp_path / "model.json")
    trace = pd.read_csv(tmp_path / "trace.csv")
    assert np.diff(trace.time) == pytest.approx(0.05)
    assert trace.bd.diff().abs().max() < 0.01  # one step at top speed is 8 mm


def test_nothing_outlives_a_killed_launcher(tmp_path, processes):
    with running(robot="baby", camera=False, steps=100_000, out=str(tmp_path)) as process:
        wait_for(lambda: rows_in(tmp_path) > 0 or process.poll() is not None)
        assert any("gz sim" in line for line in processes().values())
        process.kill()
    wait_for(lambda: not processes())


def test_ros2_launch_runs_the_shipped_file(tmp_path, processes):
    if not shutil.which("ros2"):
        pytest.skip("ros2 launch is not installed")
    arguments = ["robot:=baby", "world:=gazebo", "steps:=40", "namespace:=lab", f"out:={tmp_path}"]
    command = ["ros2", "launch", "qual_learner", "sim.launch.py", *arguments]
    subprocess.run(command, check=True, timeout=PATIENCE)
    assert rows_in(tmp_path) == 40
    assert (tmp_path / "report.html").exists()
    assert processes() == {}


@pytest.mark.parametrize(
    ("variable", "message"), [("PATH", "Gazebo"), ("AMENT_PREFIX_PATH", "ros_gz_bridge")]
)
def test_what_is_missing_is_named_with_its_package(tmp_path, monkeypatch, variable, message):
    from qual_learner.ros.graphs.gazebo import gazebo_robot

    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(InputError, match=f"{message} is not installed.*apt install"):
        gazebo_robot("baby")
