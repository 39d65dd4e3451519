from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.bench.learning import spoiled
from qual_learner.bench.reach import tasks as reach_tasks
from qual_learner.cli.main import main
from qual_learner.core.model import Model
from qual_learner.plan.goal import Goal
from qual_learner.reaching import reach
from qual_learner.sim.imperfect import ImperfectWorld
from qual_learner.storage.model_file import save_model
from qual_learner.storage.runs.trace_reader import read_trace


def tray(baby, hand, block):
    return reach_tasks.TrayTask(hand, block, Goal({})).world(baby)


def test_the_offsets_are_known_from_the_positions(baby_model):
    relations = baby_model.rules.relations
    assert [(r.variable, *r.terms) for r in relations] == [
        ("c_x", "h_x", "b_x"),
        ("c_y", "h_y", "b_y"),
    ]
    assert relations[0].weights == pytest.approx((1, -1))


def test_the_hand_goes_round_the_block_and_then_pushes_it(baby, baby_model):
    world, plans = tray(baby, (1.8, 0.2), (0.5, 2.5)), []
    errand = reach(
        baby, world, baby_model, "b_x>1 and h_y<0", on_step=lambda _, e: plans.append(e.plan)
    )
    assert errand.reached
    assert world.block[0] > 1
    assert world.block[1] == 2.5
    assert world.hand[1] < 0
    assert [stage.split()[0] for stage in plans[0][:3]] == ["go", "line", "push"]
    assert "b_x is rising whenever h_x is rising" in plans[0][2]


def test_the_hand_leaves_the_block_alone_on_its_way(baby, baby_model):
    world = tray(baby, (1.8, -1.4), (1.0, 1.0))
    assert reach(baby, world, baby_model, "h_x<-1.1 and h_y>1.5").reached
    assert world.block == [1.0, 1.0]


@given(st.integers(0, 10**6), st.sampled_from(reach_tasks.WAYS))
def test_any_push_that_the_walls_allow_is_made_without_a_knock(baby, baby_model, seed, way):
    task = reach_tasks.push_task(baby, np.random.default_rng(seed), way)
    world = task.world(baby)
    assert reach(baby, world, baby_model, str(task.goal), 100).reached
    assert world.block[1 - way[0]] == task.block[1 - way[0]]


@pytest.mark.parametrize("goal", ["c_x>-1", "e<0.1", "b_x>2.9 and b_y>2.9", "-1.51<h_x<-1.5"])
def test_other_kinds_of_goal(baby, baby_model, goal):
    assert reach(baby, tray(baby, (-2.0, -2.0), (2.5, 2.5)), baby_model, goal, 200).reached


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        ("h_x>2.5", "h_x goes no higher than 2.00 m (landmark L"),
        ("b_x<0", "h_x goes no higher than 2.00 m (landmark L"),
        ("b_x>5", "b_x was never seen above"),
        ("h_a<0.5", "No rule says what makes h_a fall"),
    ],
)
def test_a_refusal_comes_at_once_with_its_reason(baby, baby_model, goal, reason):
    errand = reach(baby, tray(baby, (0.0, 0.0), (2.5, 0.0)), baby_model, goal)
    assert (errand.reached, errand.steps) == (False, 0)
    assert reason in errand.verdict


def test_a_push_is_not_risked_on_the_width_of_a_stops_range(baby, baby_model):
    marks = (
        replace(mark, low=mark.low - 0.1, high=mark.high + 0.1) if "stop" in mark.kind else mark
        for mark in baby_model.rules.landmarks
    )
    vague = Model(baby.schema, replace(baby_model.rules, landmarks=tuple(marks)))
    errand = reach(baby, tray(baby, (0.0, 2.0), (-0.05, -0.5)), vague, "b_x>2")
    assert (errand.reached, errand.steps) == (False, 0)
    assert reach(baby, tray(baby, (0.0, 0.0), (-2.5, 2.5)), vague, "h_x>1.99").reached


def test_a_missing_rule_is_named(baby, baby_model):
    kept = tuple(rule for rule in baby_model.rules.rules if rule.effect.variable != "b_x")
    model = Model(baby.schema, replace(baby_model.rules, rules=kept))
    errand = reach(baby, tray(baby, (0.0, 0.0), (2.5, 0.0)), model, "b_x>3")
    assert "No rule says what makes b_x rise" in errand.verdict


def test_lost_frames_do_not_end_an_errand(baby, baby_model):
    settings = spoiled(baby, lost_frames=0.3).world
    world = tray(baby, (1.8, 0.2), (0.5, 2.5))
    seen = ImperfectWorld(world, settings, np.random.default_rng(0))
    assert reach(baby, seen, baby_model, "b_x>2").reached


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        (["--goal", "h_x<-1.5"], 0, "h_x falls when u_x is below"),
        (["--goal", "h_x<-1.5", "--steps", "2"], 1, "Gave up after 2 steps"),
        (["--goal", "h_x<-3"], 1, "out of reach"),
        (["--goal", "hx<0"], 2, "Did you mean 'h_x'"),
    ],
)
def test_the_command(baby, baby_model, tmp_path, capsys, options, status, text):
    save_model(baby_model, tmp_path / "model.json")
    arguments = ["reach", "baby", "--model", str(tmp_path / "model.json"), *options]
    assert main([*arguments, "--out", str(tmp_path / "out")]) == status
    assert text in "".join(capsys.readouterr())
    if status == 0:
        assert read_trace(tmp_path / "out" / "trace.csv", baby.schema).column("h_x")[-1] < -1.5
        assert main([*arguments, "--out", str(tmp_path / "out")]) == 2
