import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from qual_learner import learn
from qual_learner.bench.made.recordings import made_frame
from qual_learner.core.errors import InputError
from qual_learner.storage.model_file import load_model, save_model

FIRST_RELEASE = Path(__file__).with_name("model_format_1.json")


@pytest.fixture(scope="module")
def model():
    return learn(made_frame(2000), "u0", ["x0", "idle0"])


@pytest.fixture
def path(model, tmp_path):
    save_model(model, tmp_path / "model.json")
    return tmp_path / "model.json"


def test_a_model_comes_back_equal_whatever_the_order_of_its_keys(model, path):
    assert model.rules.rules and model.tree.tree.nodes
    assert load_model(path) == model
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True), encoding="utf-16")
    assert load_model(path) == model


def test_the_fixed_fields_are_at_the_top_level(path):
    document = json.loads(path.read_text())
    assert list(document)[:6] == ["format", "landmarks", "rules", "strata", "tree", "envisionment"]
    assert document["format"] == 2
    assert list(document["landmarks"]) == ["u0", "x0", "idle0"]
    assert document["landmarks"]["idle0"] == []
    assert {"low", "high"} <= document["landmarks"]["u0"][0].keys()
    rule = next(rule for rule in document["rules"] if rule["effect"]["direction"] == -1)
    assert (rule["kind"], rule["cause"]["variable"]) == ("causal", "u0")
    assert {"context", "reliability", "count", "delay"} <= rule.keys()


def test_a_file_of_the_first_release_opens_whole():
    model = load_model(FIRST_RELEASE)
    document = json.loads(FIRST_RELEASE.read_text())
    assert len(model.rules.rules) == len(document["rules"]) > 0
    assert len(model.tree.tree.nodes) == len(document["tree"]["nodes"]) > 1


def test_a_failed_save_leaves_the_old_file_and_nothing_else(model, path):
    broken = replace(model, rules=replace(model.rules, step_time=float("nan")))
    with pytest.raises(ValueError, match="JSON"):
        save_model(broken, path)
    assert load_model(path) == model
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["format"], 3, "newer version"),
        (["format"], "one", "format: expected 1"),
        (["doubts"], [{"kind": "constant", "variables": []}], "expected at least one"),
        (["rulez"], [], "Did you mean 'rules'"),
        (["rules", 0, "count"], "many", r"rules\[0\].count: expected a whole number"),
        (["rules", 0, "delay"], float("nan"), r"rules\[0\].delay: expected a finite number"),
        (["rules", 0, "cause", "above"], "L99", r"rules\[0\].cause: there is no landmark 'L99'"),
        (["rules", 0, "effect", "variable"], "x9", "there is no variable 'x9'"),
        (["landmarks", "u0", 0, "low"], 50, "low above its high"),
        (["landmarks", "u9"], [], "landmarks.u9: no such variable"),
        (["tree", "nodes", 0, "children", 0], 0, "used twice"),
    ],
)
def test_an_edited_file_is_refused_by_its_key(path, keys, value, message):
    document = part = json.loads(path.read_text())
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"model.json: .*{message}"):
        load_model(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": 1,\n "rules": [', "line 2, column 12: not valid JSON"),
        (b"[1, 2]", "not a model"),
        (b"\x89PNG\xff\xfe\xfd", "not a model"),
        (b"[" * 100_000, "not a model"),
    ],
    ids=["cut", "other JSON", "binary", "deep"],
)
def test_other_files_are_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_loading_imports_nothing_heavy(path):
    code = "import sys, qual_learner; qual_learner.load_model(sys.argv[1]); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not {"numpy", "pandas", "scipy", "sklearn", "cv2", "rclpy"} & set(imported)


def test_the_example_in_the_manual_opens(path):
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    path.write_text(manual.partition("```json")[2].partition("```")[0])
    assert load_model(path).rules.rules[0].count == 412
