"""`run` in one loop. test/ros/test_graph.py has the same through the nodes."""

import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from qual_learner.cli.main import main
from qual_learner.core.model import Outdated
from qual_learner.core.run_settings import RunSettings
from qual_learner.core.version import VERSION
from qual_learner.storage.model_file import load_model
from qual_learner.storage.robot_file import load_robot
from qual_learner.storage.runs import folder as run_folder
from qual_learner.storage.runs.trace_reader import read_trace


def run(out, *words):
    return main(["run", *map(str, words), "--out", str(out)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    assert run(out, "ball", "--steps", 300, "--seed", 7, "--strategy", "random") == 0
    return out


def test_it_writes_three_files_that_its_recorded_command_repeats(finished, tmp_path, monkeypatch):
    assert set(contents(finished)) == {"model.json", "trace.csv", "report.html"}
    lines = (finished / "trace.csv").read_text().splitlines()
    assert (lines[0], len(lines)) == ("time,segment,override,L,R,bd,ba", 301)
    model = load_model(finished / "model.json")
    assert model.rules.steps == model.tree.steps == model.curve[-1].step == 300

    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(model.provenance.command)[1:]) == 0
    for name in ("model.json", "trace.csv"):
        assert contents(tmp_path / "runs" / "again")[name] == contents(finished)[name]


def test_the_version_is_that_of_the_manifest(pytestconfig):
    assert ElementTree.parse(pytestconfig.rootpath / "package.xml").findtext("version") == VERSION


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ball", "already holds a model.json"),
        ("baby --resume", "columns"),
        ("ball_arena --resume", "this run was of ball"),
        ("ball --resume --steps 100", "already has 300 rows"),
        ("ball --resume --strategy papre", "Did you mean 'paper'"),
    ],
)
def test_an_existing_run_is_never_harmed(finished, capsys, words, message):
    before = contents(finished)
    assert run(finished, *words.split()) == 2
    assert message in capsys.readouterr().err
    assert contents(finished) == before


def test_a_folder_that_is_being_written_is_refused(finished, capsys, monkeypatch):
    monkeypatch.setattr(run_folder, "_LOCK_PATIENCE", 0.0)
    with run_folder.locked(finished):
        assert run(finished, "ball", "--resume") == 2
    assert "another run is writing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("bal", "Did you mean 'ball'"),
        ("ball --steps 0", "expected 1 or more"),
        ("ball --seed -1", "seed: expected"),
        ("ball --blur 1", "camera, which is off"),
        ("ball --resume", "no run here to resume"),
        ("ball --model absent.json", "absent.json: no such file"),
        ("turtlebot3_burger_mocap", "can't be simulated"),
    ],
)
def test_bad_input_leaves_nothing_behind(tmp_path, capsys, words, message):
    assert run(tmp_path / "out", *words.split()) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_carries_on_after_a_signal(tmp_path, ending):
    words = ["baby", "--seed", "5", "--strategy", "babble", "--steps", "10000000"]
    command = [sys.executable, "-m", "qual_learner", "run", *words, "--out", str(tmp_path)]
    model, trace = tmp_path / "model.json", tmp_path / "trace.csv"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (model.exists() and load_model(model).rules.steps):
            time.sleep(0.05)
        process.send_signal(ending)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-ending if ending == signal.SIGKILL else 130)
    assert (tmp_path / "report.html").exists() == (ending != signal.SIGKILL)
    kept, schema = trace.read_bytes(), load_robot("baby").schema
    rows, curve = len(read_trace(trace, schema)), load_model(model).curve
    assert rows >= load_model(model).rules.steps > 0

    assert run(tmp_path, "baby", "--resume", "--steps", rows + 50) == 0
    resumed, whole = load_model(model), read_trace(trace, schema)
    assert trace.read_bytes().startswith(kept[: kept.rfind(b"\n")])
    assert len(whole) == resumed.rules.steps == rows + 50
    assert not whole.links[rows - 1]
    assert np.all(np.diff(whole.times) > 0)
    assert (resumed.provenance.seed, resumed.provenance.strategy) == (5, "babble")
    assert resumed.curve[: len(curve)] == curve


def test_the_camera_sees_nearly_what_is_there(tmp_path):
    words = ("ball_arena", "--steps", 20, "--strategy", "random")
    assert run(tmp_path / "true", *words) == run(tmp_path / "seen", *words, "--camera") == 0
    schema = load_robot("ball_arena").schema
    true, seen = (read_trace(tmp_path / name / "trace.csv", schema) for name in ("true", "seen"))
    assert 0 < np.abs(true.column("bd") - seen.column("bd")).max() < 0.01


def test_a_resumed_run_still_forgets_the_commands_that_a_fault_outdated(finished):
    model = replace(load_model(finished / "model.json"), outdated=(Outdated(("L",), 100),))
    trace = run_folder.earlier_trace(RunSettings("ball", out=str(finished), start=300), model)
    assert np.isnan(trace.column("L")).tolist() == [True] * 100 + [False] * 200
    assert not np.isnan(trace.column("R")).any()


def test_a_short_run_of_the_papers_method_says_why_it_has_no_rule(tmp_path, capsys):
    assert run(tmp_path, "baby", "--strategy", "paper", "--steps", 100) == 0
    assert "they took 405,000" in capsys.readouterr().out
