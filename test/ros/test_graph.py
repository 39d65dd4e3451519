"""The lock-step graph, each node in its own process, as users start it."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("qual_learner.msg", reason="needs ROS 2 and the built package")

from qual_learner.bench.framework import Options
from qual_learner.bench.speed import graph as speed_graph
from qual_learner.cli.main import main
from qual_learner.ros.graphs.graph import STALLED, Graph, claim_namespace, simulation_nodes
from qual_learner.ros.graphs.processes import started
from qual_learner.running import prepare_simulation
from qual_learner.storage.model_file import load_model
from qual_learner.storage.robot_file import load_robot
from qual_learner.storage.runs.trace_reader import read_trace

PATIENCE = 240
ENDLESS = "10000000"
needs_launch = pytest.mark.skipif(not shutil.which("ros2"), reason="needs `ros2 launch`")
LAUNCH = ("ros2", "launch", "qual_learner", "sim.launch.py")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def rows_in(out):
    return (out / "trace.csv").read_bytes().count(b"\n") - 1 if (out / "trace.csv").exists() else 0


def living(out):
    """The processes of the run in this folder, and theirs in turn, by their command."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"RUN_UNDER_TEST={out}\0".encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_text()
    return found


@contextmanager
def under_way(out, *command):
    """Start a run, and wait until it has learned something. It must leave no process behind."""
    environment = os.environ | {"RUN_UNDER_TEST": str(out)}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, start_new_session=True, **output) as process:
        try:
            model = out / "model.json"
            wait_until(lambda: process.poll() or (model.exists() and load_model(model).tree.steps))
            yield process
            wait_until(lambda: not living(out))
        finally:
            for left in living(out):
                os.kill(left, signal.SIGKILL)


def endless_run(out):
    return under_way(
        out, "qual_learner", "run", "ball", "--graph", "--steps", ENDLESS, "--out", out
    )


def endless_launch(out):
    return under_way(out, *LAUNCH, "robot:=ball", f"steps:={ENDLESS}", f"out:={out}")


def kill_node(out, name):
    (node,) = (pid for pid, command in living(out).items() if f"/{name}\0--ros-args" in command)
    os.kill(node, signal.SIGKILL)


def assert_same_files(one, other):
    for name in ("trace.csv", "model.json"):
        assert (one / name).read_text() == (other / name).read_text(), name
    assert (other / "report.html").exists()


@pytest.mark.parametrize(
    "words",
    [
        "baby --steps 1200 --seed 3",
        "ball_arena --steps 300 --camera",
        "gym:Pendulum-v1 --steps 300",
    ],
)
def test_one_seed_gives_the_same_files_in_one_loop_and_through_the_graph(tmp_path, words):
    if "gym:" in words:
        pytest.importorskip("gymnasium")
    command = ["qual_learner", "run", *words.split(), "--out"]
    subprocess.run([*command, tmp_path / "loop"], check=True, timeout=PATIENCE)
    subprocess.run([*command, tmp_path / "graph", "--graph"], check=True, timeout=PATIENCE)
    assert_same_files(tmp_path / "loop", tmp_path / "graph")


def test_after_kill_9_no_node_is_left_and_the_graph_resumes_as_one_loop_does(tmp_path):
    out = tmp_path / "graph"
    with endless_run(out) as process:
        process.kill()
    rows = rows_in(out)
    shutil.copytree(out, tmp_path / "loop")
    command = ["qual_learner", "run", "ball", "--resume", "--steps", str(rows + 300), "--out"]
    subprocess.run([*command, out, "--graph"], check=True, timeout=PATIENCE)
    subprocess.run([*command, tmp_path / "loop"], check=True, timeout=PATIENCE)
    assert_same_files(tmp_path / "loop", out)
    trace = read_trace(out / "trace.csv", load_robot("ball").schema)
    assert len(trace) == rows + 300
    assert np.flatnonzero(np.diff(trace.segments)).tolist() == [rows - 1]


@pytest.mark.parametrize("start", [endless_run, pytest.param(endless_launch, marks=needs_launch)])
def test_ctrl_c_saves_everything(tmp_path, start):
    with start(tmp_path) as process:
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[0]
    assert 0 < load_model(tmp_path / "model.json").tree.steps <= rows_in(tmp_path)
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("start", [endless_run, pytest.param(endless_launch, marks=needs_launch)])
def test_a_node_that_dies_ends_the_run_with_its_name(tmp_path, start):
    with start(tmp_path) as process:
        kill_node(tmp_path, "tree_learner")
        assert "tree_learner died (signal 9)" in process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 1
    assert (tmp_path / "report.html").exists()


def test_a_node_that_freezes_is_named(tmp_path, capfd):
    given = {"robot": "ball", "steps": int(ENDLESS), "out": str(tmp_path), "patience": 6}
    settings, _ = prepare_simulation(given)
    with started(Graph(settings, simulation_nodes(settings), f"frozen_{os.getpid()}")) as nodes:
        wait_until(lambda: rows_in(tmp_path))
        nodes["perception"].send_signal(signal.SIGSTOP)
        assert nodes["recorder"].wait(PATIENCE) == STALLED
    assert "perception has been silent" in capfd.readouterr().err


def test_a_namespace_holds_one_run_at_a_time():
    name = f"claimed_{os.getpid()}"
    with claim_namespace(name):
        assert claim_namespace(f"/{name}") is None
    with claim_namespace(name) as again:
        assert again


@needs_launch
def test_the_launch_file_gives_the_same_files_as_one_loop(tmp_path):
    arguments = ["robot:=ball", "steps:=300", "seed:=2", f"out:={tmp_path / 'a b'}"]
    subprocess.run([*LAUNCH, *arguments], check=True, timeout=PATIENCE)
    main(["run", "ball", "--steps", "300", "--seed", "2", "--out", str(tmp_path / "loop")])
    assert_same_files(tmp_path / "loop", tmp_path / "a b")


def test_the_benchmark_of_the_graph_loses_no_step():
    result = speed_graph.measure(Options(quick=True))
    lost = [target.measured for target in result.targets if "lost" in target.name]
    assert lost == ["0"]
    assert all(row[1] > 0 for table in result.tables for row in table.rows)
