"""The public recordings, with only their variables named."""

import json

import pytest

from qual_learner.bench.peers.recordings import tree_findings
from qual_learner.bench.truth.recordings import CASES, Effect, Findings, findings_of, score
from qual_learner.cli.main import main
from qual_learner.core.model import Model
from qual_learner.rules.learner import learn_rules
from qual_learner.storage.model_file import load_model

BY_NAME = {case.name: case for case in CASES}


@pytest.mark.parametrize("case", CASES, ids=BY_NAME)
def test_all_that_is_known_is_found_and_nothing_false(shared_data, case):
    if case.name.startswith(("tb3", "turtlesim")):
        pytest.importorskip("rosbags")
    trace = case.read(shared_data).trace
    outcome = score(case, findings_of(Model(trace.schema, learn_rules(trace))))
    assert (outcome.missed, outcome.false) == ((), ())


def test_wrong_signs_delays_and_landmarks_are_scored_as_such():
    case = BY_NAME["cascaded_tanks Est"]
    effects = Effect("uEst", "yEst", 1, delay=0), Effect("uEst", "yEst", -1)
    outcome = score(case, Findings(effects, {"yEst": (2.9, 10.0)}))
    assert outcome.found == ("uEst raises yEst", "landmark yEst in 9.9..10.1")
    assert outcome.missed == ("yEst follows after 2 to 60",)
    assert outcome.false == ("uEst lowers yEst", "landmark yEst = 2.9")


def test_the_tree_peer_finds_the_plain_effects_and_its_splits_are_not_false(shared_data):
    case = BY_NAME["mrclam"]
    findings = tree_findings(case.read(shared_data).trace)
    outcome = score(case, findings)
    assert not outcome.missed
    assert any(findings.thresholds.values())
    assert not any(claim.startswith("landmark") for claim in outcome.false)


def test_a_real_robots_range_and_bearing_are_learned_in_a_small_tree(shared_data, tmp_path):
    files, out = map(str, sorted(shared_data.glob("mrclam/*.csv"))), tmp_path / "m.json"
    names = ["--motor", "forward", "turn", "--angle", "bearing"]
    assert main(["learn", *files, *names, "--out", str(out)]) == 0
    model = load_model(out)
    effects = {(e.motor, e.sensor, e.sign) for e in findings_of(model).effects}
    assert {("forward", "range", -1), ("turn", "bearing", -1)} <= effects
    assert 2 <= sum(not node.children for node in model.tree.tree.nodes) <= 12
    assert json.loads(out.read_text())["landmarks"]["bearing"] == []


def test_the_findings_in_an_all_topics_bag_fit_on_one_screen(shared_data, capsys):
    pytest.importorskip("rosbags")
    (bag,) = shared_data.glob("tb3_mcap_odom/rosbag2*")
    assert main(["learn", str(bag), "--motor", "/cmd_vel"]) == 0
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) <= 40
    assert "/cmd_vel/twist/linear/x" in printed and "/cmd_vel/twist/angular/z" in printed


def test_the_bench_sets_us_beside_the_peers(shared_data, capsys):
    assert main(["bench", "recordings", str(shared_data), "--only", "2 left", "--jobs", "1"]) == 0
    assert "scikit-learn tree" in capsys.readouterr().out
