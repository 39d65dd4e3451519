import os
import shutil
import subprocess
from dataclasses import replace

import pytest

pytest.importorskip("qual_learner.msg", reason="needs ROS 2 and the built package")

from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros.graphs.bag import recorded_topics
from qual_learner.ros.graphs.graph import claim_namespace
from qual_learner.ros.graphs.hardware import hardware_graph
from qual_learner.ros.graphs.params_file import read_params_file
from qual_learner.storage.model_file import load_model
from qual_learner.storage.robot_file import load_robot

needs_launch = pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")


def launch(*words):
    command = ["ros2", "launch", "qual_learner", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, cwd="/")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("seed: 3", "ros__parameters"),
        ("explorer: {ros__parameters: {seed: 3}}", r"put it under /\*\*"),
        ("/**: {ros__parameters: {lock_step: false}}", "not a setting"),
        ("{", "params_file"),
    ],
)
def test_a_params_file_that_would_split_the_run_is_refused(tmp_path, text, complaint):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_params_file(tmp_path / "params.yaml", ("seed",))


def test_a_params_file_gives_its_settings_as_typed(tmp_path):
    (tmp_path / "params.yaml").write_text("/**: {ros__parameters: {out: 08, other: 1}}")
    assert read_params_file(tmp_path / "params.yaml", ("out", "seed")) == {"out": "08"}


def test_a_bag_has_the_loop_the_base_and_the_poses_but_no_images():
    def topics(name):
        graph = hardware_graph(RunSettings(name), load_robot(name))
        return set(recorded_topics(replace(graph, namespace="one")))

    assert {"/one/step", "/one/cmd_vel", "/one/odom", "/diagnostics"} < topics("create3")
    assert "/one/image_raw" not in topics("create3")
    assert "/one/mocap/ball/pose" in topics("turtlebot3_burger_mocap")


@needs_launch
def test_arguments_override_the_params_file(tmp_path):
    params, out = tmp_path / "params.yaml", tmp_path / "run"
    params.write_text("/**: {ros__parameters: {robot: ball, seed: 7, steps: 900}}")
    where = f"namespace:=params_{os.getpid()}"
    result = launch("sim.launch.py", f"params_file:={params}", "steps:=40", f"out:={out}", where)
    assert result.returncode == 0, result.stdout
    model = load_model(out / "model.json")
    assert (model.provenance.robot, model.provenance.seed, model.tree.steps) == ("ball", 7, 40)


@needs_launch
def test_a_refused_launch_leaves_no_folder(tmp_path):
    name, robot = f"taken_{os.getpid()}", "robot:=turtlebot3_burger_mocap"
    with claim_namespace(name):
        result = launch("hardware.launch.py", robot, f"namespace:={name}", f"out:={tmp_path}/run")
    assert "Another run" in result.stdout + result.stderr
    assert not list(tmp_path.iterdir())
