"""What release 0.1.0 wrote still serves. Its `run` and `predict` made the folders in format_1."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from qual_learner.cli.main import main
from qual_learner.storage.model_file import FORMAT, load_model, model_to_document

GOALS = {"baby": "h_x>1", "ball_arena": "bd<0.5"}


@pytest.fixture(params=GOALS)
def robot(request, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_1") / request.param, tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    return request.param


def holds(whole, part):
    """Whether every key of `part` is in `whole`, with the same value."""
    if isinstance(part, dict):
        return all(holds(whole.get(key), value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_it_opens_whole(robot):
    written = json.loads(Path("run/model.json").read_text())
    assert written.pop("format") == 1
    assert holds(model_to_document(load_model("run")), written)


def test_it_shows(robot, capsys):
    assert main(["show", "run/model.json", "--html", "report.html"]) == 0
    sentence = {"baby": "h_x falls when u_x is below -282", "ball_arena": "bd falls"}[robot]
    assert sentence in capsys.readouterr().out
    assert sentence.split()[0] in Path("report.html").read_text(encoding="utf-8")


def test_it_predicts_as_it_did(robot):
    assert main(["predict", "run/model.json", "run/trace.csv", "--out", "next.csv"]) == 0
    assert pd.read_csv("next.csv").equals(pd.read_csv("run/next.csv"))


def test_it_plans(robot):
    assert main(["reach", robot, "--model", "run", "--goal", GOALS[robot], "--out", "goal"]) == 0


def test_it_resumes(robot):
    before = Path("run/trace.csv").read_text()
    steps = before.count("\n") - 1 + 200
    assert main(["run", robot, "--resume", "--steps", str(steps), "--out", "run"]) == 0
    assert Path("run/trace.csv").read_text().startswith(before)
    assert json.loads(Path("run/model.json").read_text())["format"] == FORMAT
    model = load_model("run")
    assert model.rules.steps == steps
    assert model.rules.laws if robot == "baby" else len(model.tree.tree.nodes) > 9
