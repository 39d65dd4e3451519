"""The paper's own domain, and a real robot's."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qual_learner.bench.ball import noisy_arena
from qual_learner.bench.truth.ball import score
from qual_learner.core.angles import wrap
from qual_learner.core.steps import Pose, Scene
from qual_learner.core.trace import Trace
from qual_learner.perception.variables import perceive
from qual_learner.ppade.learner import learn_tree
from qual_learner.ppade.lookup import node_at, nodes_at, state_at
from qual_learner.ppade.predict import predict_directions
from qual_learner.ppade.settings import BEST, PAPER
from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection
from qual_learner.storage.robot_file import load_robot

ARENA = load_robot("ball_arena")
LEFT, STRAIGHT, RIGHT = ARENA.actions
QUADRANTS = np.radians([-135, -45, 45, 135])


@pytest.fixture(scope="module")
def dense():
    """Short drives with each action, from all around the ball and beyond the turning radius."""
    rng, rows = np.random.default_rng(0), []
    for drive in range(900):
        action, pose = (
            ARENA.actions[drive % 3],
            Pose(rng.uniform(1, 3), 0, rng.uniform(-np.pi, np.pi)),
        )
        for _ in range(12):
            seen = perceive(ARENA, Scene(0, 0.0, {"robot": pose, "ball": Pose(0, 0)}))
            rows.append(action + seen.sensors)
            pose = pose.advanced(*ARENA.base.twist(*action), ARENA.step)
    index = np.arange(len(rows))
    return Trace(ARENA.schema, index * ARENA.step, index // 12, index < 0, np.array(rows))


@pytest.fixture(scope="module")
def noisy(record):
    return record(noisy_arena(), "random10", 8000)


@pytest.fixture(scope="module")
def long(record):
    return record(ARENA, "random10", 9000)


def row(action, ba):
    return {"L": action[0], "R": action[1], "bd": 2.0, "ba": ba}


@pytest.mark.parametrize("method", [PAPER, BEST])
def test_dense_samples_give_the_almost_ideal_tree(dense, method):
    tree = learn_tree(dense, None, method).tree
    assert tree.nodes[0].attribute.name == "L/R"
    signs = {
        action: [tree.nodes[node_at(tree, row(action, ba))].behaviour.signs for ba in QUADRANTS]
        for action in ARENA.actions
    }
    assert signs == {
        LEFT: ["++--", "----", "----", "++--"],
        STRAIGHT: ["++--", "----", "--++", "++++"],
        RIGHT: ["++++", "--++", "--++", "++++"],
    }
    thresholds = np.degrees([edge for node in tree.nodes[1:] for edge in node.thresholds])
    assert thresholds == pytest.approx([-90, 90, -90, 0, 90, -90, 90], abs=1)


@pytest.mark.parametrize("method", [PAPER, BEST])
def test_dense_samples_give_the_true_envisionment(dense, method):
    envisionment = learn_tree(dense, None, method).envisionment
    left, straight, right = (
        [state_at(envisionment, row(action, ba)) for ba in QUADRANTS] for action in ARENA.actions
    )
    assert sorted(left + straight + right) == list(range(len(envisionment.states)))
    assert {(move.source, move.target) for move in envisionment.transitions} == {
        *((left[i], left[i - 1]) for i in range(4)),
        *((right[i - 1], right[i]) for i in range(4)),
        (straight[1], straight[0]),
        (straight[2], straight[3]),
    }


@pytest.mark.parametrize("method", ["linear", "lwr", "loess"])
def test_each_regression_learns_through_noise_and_latency(noisy, method):
    model = learn_tree(noisy, None, replace(BEST, method=method))
    assert score(ARENA, model).passes(noisy=True)
    assert model.tree.delay == pytest.approx(0.15)
    assert model.tree.noise[0] == pytest.approx(0.005 * 2**0.5, rel=0.2)


def test_plain_differences_do_not(noisy):
    assert score(ARENA, learn_tree(noisy, None, PAPER)).accuracy < 0.5


def test_predictions_on_an_unseen_trace(long, record):
    unseen = record(ARENA, "random10", 3000, seed=1)
    predicted = predict_directions(learn_tree(long), unseen)[unseen.links]
    actual = np.sign(wrap(np.diff(unseen.values[:, 2:], axis=0)))[unseen.links[:-1]]
    answered = np.isfinite(predicted)
    assert answered.mean() >= 0.9
    assert np.mean(predicted[answered] == actual[answered]) >= 0.95


def test_cutting_a_recording_short_changes_no_prediction(noisy):
    model = learn_tree(noisy)
    whole = predict_directions(model, noisy)
    for rows in (0, 1, 2, 777):
        np.testing.assert_array_equal(predict_directions(model, noisy[:rows]), whole[:rows])
    assert np.isnan(whole[np.isnan(noisy.column("bd"))]).all()


def test_one_row_and_many_are_looked_up_alike(noisy):
    tree, columns = (
        learn_tree(noisy).tree,
        dict(zip(ARENA.schema.names, noisy.values[:500].T, strict=True)),
    )
    rows = (dict(zip(columns, values, strict=True)) for values in noisy.values[:500])
    assert [node_at(tree, one) for one in rows] == nodes_at(tree, columns).tolist()


@settings(max_examples=6)
@given(st.floats(1e-3, 1e3), st.floats(-1e3, 1e3), st.floats(1e-2, 1e2), st.floats(0.1, 100))
def test_units_change_nothing_but_the_numbers(noisy, scale, shift, motor_scale, turn):
    trace, (bd, ba) = noisy[:3000], ARENA.schema.sensors
    schema = replace(trace.schema, sensors=(bd, replace(ba, period=ba.period * turn)))
    values = trace.values * [motor_scale, motor_scale, scale, turn] + [0, 0, shift, 0]
    rescaled = replace(trace, schema=schema, values=values, times=trace.times * 1000)
    np.testing.assert_array_equal(
        predict_directions(learn_tree(rescaled), rescaled),
        predict_directions(learn_tree(trace), trace),
    )


def test_rows_that_agree_with_the_tree_are_only_counted(long):
    before = learn_tree(long[:8500])
    after, anew = learn_tree(long, before), learn_tree(long)
    assert (after.grown, after.steps) == (8500, 9000)
    assert after.tree.nodes[0].count == anew.tree.nodes[0].count > before.tree.nodes[0].count
    assert sum(state.count for state in after.envisionment.states) == after.tree.nodes[0].count


def test_rows_that_surprise_the_tree_have_it_grown_anew(long):
    values = long.values.copy()
    values[8500:, :2] = values[8500:, 1::-1]
    assert learn_tree(replace(long, values=values), learn_tree(long[:8500])).grown == 9000


def test_outdated_commands_are_no_evidence(long):
    values = long.values[:, [1, 0, 2, 3]]  # the wheels are swapped
    values[:5500, :2] = np.nan
    tree = learn_tree(replace(long, values=values), learn_tree(long[:6500])).tree
    assert tree.nodes[node_at(tree, row(LEFT, 0.5))].behaviour.directions == "-+"


def test_a_real_robot_closes_the_range_and_turns_the_bearing_the_other_way(shared_data):
    files = sorted((shared_data / "mrclam").glob("*.csv"))
    trace = read_recordings(files, Selection(("forward", "turn"), (), ("bearing",))).trace
    model = learn_tree(trace)
    assert len(model.tree.leaf_extents()) <= 12
    closing, turning = predict_directions(model, trace).T
    forward, turn = trace.column("forward"), trace.column("turn")
    assert np.mean(closing[forward > 0.03] == -1) > 0.8
    assert np.mean(turning[abs(turn) > 0.2] == -np.sign(turn[abs(turn) > 0.2])) > 0.95
