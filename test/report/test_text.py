import math
import subprocess
import sys
from dataclasses import replace

from qual_learner.cli.main import main
from qual_learner.core.model import Provenance
from qual_learner.core.rule_model import Condition, Doubt, Sensing
from qual_learner.core.tree_model import TreeModel
from qual_learner.report.findings import SCREEN_COLUMNS, SCREEN_ROWS
from qual_learner.report.text import describe, summarise
from qual_learner.storage.model_file import save_model


def with_rules(model, **changes):
    return replace(model, rules=replace(model.rules, **changes))


def test_the_summary_fits_one_screen(any_model):
    lines = summarise(any_model).splitlines()
    assert sum(max(1, math.ceil(len(line) / SCREEN_COLUMNS)) for line in lines) <= SCREEN_ROWS


def test_the_summary_gives_dead_bands_delays_end_stops_and_doubts(models):
    summary = summarise(models["baby"])
    assert "u_x has a dead band from -300 N to 300 N" in summary
    assert "u_x and u_y act after 0.05 s" in summary
    assert "h_y has end stops at -2.00 m and 2.00 m" in summary
    assert "no rule says what moves b_y or b_a" in summary


def test_a_crowded_summary_still_has_every_motor_and_says_what_it_left_out(models):
    summary = summarise(models["large"])
    for motor in models["large"].schema.motors:
        assert f"when {motor.name} is" in summary
    assert "What the data can't settle" in summary
    assert "more findings" in summary.splitlines()[-1]


def test_the_strongest_rule_comes_first(models):
    *rest, last = models["baby"].rules.rules[:4]
    model = with_rules(models["baby"], rules=(*rest, replace(last, interval=(0.995, 1.0))))
    assert summarise(model).splitlines()[3].startswith("  h_y falls when u_y is below")


def test_one_threshold_for_both_directions_is_no_dead_band(models):
    rises, falls = models["baby"].rules.rules[:2]
    falls = replace(falls, cause=Condition("u_x", below=rises.cause.above))
    assert "dead band from" not in summarise(with_rules(models["baby"], rules=(rises, falls)))


def test_rules_read_like_the_papers_table_with_how_they_were_learned(models):
    text = describe(models["baby"], contexts=True)
    assert "S0 = {u_x, u_y}" in text
    assert "C  {h_x} : u_x → (-∞, -300) ⇒ h_x′ → (-∞, 0)" in text
    assert "found (step 500, 36%) → landmark on u_x (step 1,000, 74%) → h_x in the" in text
    assert "h_x is between -2.00 m and 2.00 m" in text


def test_the_tree_and_the_envisionment_are_in_degrees(models):
    lines = [" ".join(line.split()) for line in describe(models["ball"]).splitlines()]
    assert "│ ├─ -90° < ba < 90° ---- bd and ba fall: 98% of 300 steps" in lines
    assert "Q2 L/R < 0.9 and -90° < ba < 0° bd and ba fall 250 Q1 ×3" in lines


def test_commands_that_were_never_tried_are_named(models):
    model = with_rules(models["baby"], sensing=(Sensing("u_x", (-500, 350)),))
    assert "Never tried\n  u_x above 350 N." in describe(model)


def test_a_doubt_of_the_rules_is_dropped_once_the_tree_settles_it(models):
    doubts = Doubt("no_effect", ("R",)), Doubt("unexplained", ("bd",))
    doubting = with_rules(models["ball"], doubts=doubts)
    assert "can't settle" not in summarise(doubting)
    assert "no effect of R was seen" in summarise(replace(doubting, tree=TreeModel()))


def test_a_name_cannot_steer_the_terminal(models):
    assert "\x1b" not in describe(replace(models["empty"], provenance=Provenance(robot="\x1b[2J")))


def test_show_imports_nothing_heavy(models, tmp_path):
    save_model(models["hostile"], tmp_path / "m.json")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "qual_learner",
        "show",
        tmp_path / "m.json",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "tabulate" in imported
    assert not imported & {"rclpy", "cv2", "scipy", "sklearn", "pandas", "matplotlib", "networkx"}
    assert "a_b% rises when <script>alert(1)</script> is above 300" in result.stdout


def test_show_does_not_write_the_page_over_the_model(models, tmp_path, capsys):
    path = tmp_path / "m.json"
    save_model(models["empty"], path)
    before = path.read_bytes()
    assert main(["show", str(path), "--html", str(path)]) == 2
    assert "is the model itself" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_a_leaf_that_was_never_tried_is_a_guess_and_no_finding(models):
    model = models["ball"]
    nodes = tuple(replace(node, count=0) for node in model.tree.tree.nodes)
    guessed = replace(model, tree=replace(model.tree, tree=replace(model.tree.tree, nodes=nodes)))
    assert "What the tree predicts" in summarise(model)
    assert "What the tree predicts" not in summarise(guessed)
    assert "a guess, never tried" in describe(guessed)
    assert "of 0 steps" not in describe(guessed)
