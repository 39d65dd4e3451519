"""`learn` and `predict`, from Python and from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qual_learner
from qual_learner.bench.made.recordings import made_frame
from qual_learner.cli.main import main
from qual_learner.core.angles import wrap

FRAME = made_frame(3000)[["time_s", "u0", "x0", "idle0"]]


def untidy_frame():
    """Another run, with a gap, repeated stamps, a restarted clock, empty cells and a spike."""
    frame = made_frame(600, seed=1)[FRAME.columns]
    frame.loc[200:, "time_s"] += 9
    frame.loc[300:305, "time_s"] = frame.loc[300, "time_s"]
    frame.loc[400:, "time_s"] -= 15
    frame.loc[frame.index % 25 > 20, "u0"] = np.nan
    frame.loc[[50, 51, 90], ["x0", "time_s"]] = np.nan
    frame.loc[120, "x0"] = 1e4
    return frame


@pytest.fixture(scope="module")
def model():
    return qual_learner.learn(FRAME, "u0")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("log.csv", index=False)
    return tmp_path


def test_frames_arrays_and_files_give_one_model(model, folder):
    edges = [mark.value for mark in model.rules.landmarks_of("u0") if mark.kind == "threshold"]
    assert edges == pytest.approx([-0.2, 0.2], abs=0.03)
    others = [
        qual_learner.learn(FRAME.to_numpy(), "u0", columns=list(FRAME)),
        qual_learner.learn(FRAME.to_records(index=False), "u0"),
        qual_learner.learn({name: FRAME[name].to_numpy() for name in FRAME}, ["u0"]),
        qual_learner.learn(FRAME.set_index("time_s"), "u0"),
        qual_learner.learn("log.csv", "u0"),
    ]
    assert all((other.rules, other.tree) == (model.rules, model.tree) for other in others)


def test_an_array_needs_names_for_its_columns():
    with pytest.raises(qual_learner.InputError, match="a name for each column"):
        qual_learner.learn(FRAME.to_numpy(), "u0")


def test_predictions_hold_on_another_run(model):
    frame = made_frame(2000, seed=2)
    predicted = qual_learner.predict(model, frame)
    truth = np.sign(frame["u0"]) * (frame["u0"].abs() > 0.2)
    assert list(predicted) == ["x0", "idle0"]
    assert np.mean(predicted["x0"] == truth) > 0.95
    assert not predicted["idle0"].abs().sum()


@given(st.integers(1, 600))
def test_cutting_a_recording_short_changes_no_earlier_row(model, rows):
    frame = untidy_frame()
    whole, short = qual_learner.predict(model, frame), qual_learner.predict(model, frame[:rows])
    assert len(whole) == len(frame)
    assert short.equals(whole[:rows])


def test_a_table_of_several_rates_is_predicted_row_for_row():
    frame = FRAME.copy()
    frame.loc[frame.index % 2 == 1, "u0"] = np.nan
    frame.loc[frame.index % 2 == 0, ["x0", "idle0"]] = np.nan
    predicted = qual_learner.predict(qual_learner.learn(frame, "u0"), frame)["x0"]
    assert predicted[::2].isna().all()
    assert predicted[1::2].notna().mean() > 0.9


def test_the_commands_learn_print_and_predict(model, folder, capsys):
    assert main(["learn", "log.csv", "--motor", "u0", "--out", "new/model.json"]) == 0
    assert qual_learner.summarise(model).splitlines()[-1] in capsys.readouterr().out
    assert main(["predict", "new/model.json", "log.csv", "--out", "next.csv"]) == 0
    written = pd.read_csv("next.csv", dtype=float)
    assert written.equals(qual_learner.predict(model, FRAME))
    assert set(folder.joinpath("next.csv").read_text().split()[1].split(",")) <= {
        "1",
        "-1",
        "0",
        "",
    }


@pytest.mark.parametrize("learner", ["rules", "tree"])
def test_either_learner_predicts_alone(learner):
    model = qual_learner.learn(FRAME, "u0", learner=learner)
    assert (bool(model.rules.rules), bool(model.tree.tree.nodes)) == (
        learner == "rules",
        learner == "tree",
    )
    assert qual_learner.predict(model, FRAME)["x0"].notna().mean() > 0.8


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn lgo.csv --motor u0", "Did you mean 'log.csv'"),
        ("learn log.csv --motor uo", "Choices: u0"),
        ("learn log.csv --motor u0 --sensor u0", "named twice"),
        ("learn log.csv --motor u0 --angle x", "the angle 'x' is not a sensor"),
        ("learn log.csv --motor u0 --time clock", "no variable 'clock'"),
        ("learn log.csv --motor u0 --out log.csv", "one of the inputs"),
        ("learn log.csv --motor u0 --out .", "this is a folder"),
        ("learn . --motor u0", "no metadata.yaml"),
        ("learn log.csv --out model.json", "name the commands with --motor"),
        ("predict log.csv log.csv --out next.csv", "not valid JSON"),
    ],
)
def test_bad_input_exits_2_and_loses_nothing(folder, capsys, line, message):
    before = (folder / "log.csv").read_bytes()
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err
    assert [path.read_bytes() for path in folder.iterdir()] == [before]


def test_the_example_in_the_manual_finds_its_dead_band(folder):
    manual = (Path(__file__).parents[1] / "docs" / "recordings.md").read_text(encoding="utf-8")
    exec(manual.partition("```python")[2].partition("```")[0], {})
    marks = qual_learner.load_model("model.json").rules.landmarks_of("pwm")
    assert [m.value for m in marks if m.kind != "given"] == pytest.approx([-40, 65], abs=5)


@pytest.mark.parametrize(("robot", "steps"), [("ball", 4000), ("baby", 8000)])
def test_an_unseen_trace_of_each_world_is_predicted(folder, robot, steps):
    for seed in "01":
        assert main(["run", robot, "--steps", str(steps), "--seed", seed, "--out", seed]) == 0
    assert main(["predict", "0/model.json", "1/trace.csv", "--out", "next.csv"]) == 0
    predicted, trace = pd.read_csv("next.csv"), pd.read_csv("1/trace.csv")
    change = -trace.groupby("segment")[list(predicted)].diff(-1)
    if "ba" in change:
        change["ba"] = wrap(change["ba"])
    truth, said = np.sign(change.round(9)).to_numpy(), predicted.to_numpy()
    for rows in (np.abs(truth) == 1, truth == 0):
        answered = rows & ~np.isnan(said)
        assert answered.sum() >= 0.9 * rows.sum()
        assert (said == truth)[answered].sum() >= 0.95 * answered.sum()


def test_a_model_may_be_given_by_its_path_and_columns_by_their_numbers(model, folder):
    qual_learner.save_model(model, "model.json")
    assert qual_learner.predict("model.json", FRAME).equals(qual_learner.predict(model, FRAME))
    numbered = qual_learner.learn(pd.DataFrame(FRAME[["u0", "x0"]].to_numpy()), 0)
    assert numbered.schema.names == ("0", "1")
    with pytest.raises(qual_learner.InputError, match="this is a folder"):
        qual_learner.save_model(model, folder)
