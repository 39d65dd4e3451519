"""The tree learner on robots and recordings that are nothing like the paper's."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from qual_learner.ppade.learner import MOST_SENSORS, learn_tree
from qual_learner.ppade.predict import predict_directions
from qual_learner.ppade.settings import BEST, PAPER
from qual_learner.storage.robot_file import load_robot


def babble(rng, rows):
    return np.resize(np.repeat(rng.uniform(-1, 1, 3000), rng.integers(1, 20, 3000)), rows)


def driven(u):
    """A position with a dead band of ±0.3."""
    speed = u - u.clip(-0.3, 0.3)
    return speed.cumsum() - speed


def leaves(tree, sensor):
    index = tree.sensors.index(sensor)
    return "".join(tree.nodes[leaf].behaviour.directions[index] for leaf in tree.leaf_extents())


def test_the_baby_gets_a_small_tree_with_its_forces_and_walls(record):
    tree = learn_tree(record(load_robot("baby"), "babble", 12_000)).tree
    assert len(tree.leaf_extents()) <= BEST.most_leaves
    assert tree.nodes[0].thresholds == pytest.approx((-300, 300), abs=15)
    walls = [
        edge
        for node in tree.nodes
        if node.attribute and node.attribute.name == "h_x"
        for edge in node.thresholds
    ]
    assert (min(walls), max(walls)) == pytest.approx((-2, 2), abs=0.05)


@pytest.mark.parametrize("seed", range(10))
def test_nothing_is_claimed_of_sensors_that_the_motor_does_not_move(table, seed):
    rng, rows = np.random.default_rng(seed), np.arange(4000)
    u = babble(rng, 4000) if seed % 2 else np.repeat(rng.integers(3, size=200), 20)
    trace = table(
        u,
        white=rng.normal(size=4000),
        walk=rng.normal(size=4000).cumsum(),
        slow=np.interp(rows, rows[::25], rng.normal(size=160)),
        swing=np.sin(rows / 70),
    )
    (root,) = learn_tree(trace).tree.nodes
    assert root.behaviour.directions == "????"


def test_idle_sensors_neither_hide_an_effect_nor_get_a_claim(table):
    rng = np.random.default_rng(0)
    u = babble(rng, 5000)
    idle = {f"idle{i}": rng.normal(size=5000).cumsum() for i in range(99)}
    tree = learn_tree(table(u, **idle, x=driven(u) + rng.normal(0, 0.1, 5000))).tree
    assert len(tree.sensors) == MOST_SENSORS
    assert leaves(tree, "x") == "-0+"
    assert {leaves(tree, name) for name in tree.sensors if name != "x"} == {"???"}


def test_a_sensor_that_is_logged_faster_than_it_is_read_is_not_called_still(table):
    u = np.repeat(np.random.default_rng(0).choice([-1.0, 1.0], 100), 40)
    assert leaves(learn_tree(table(u, x=np.repeat(driven(u)[::5], 5))).tree, "x") == "-+"


def test_memory_is_bounded_on_a_long_trace(table):
    u = babble(np.random.default_rng(0), 3_000_000)
    trace = table(u, x=driven(u))
    tracemalloc.start()
    model = learn_tree(trace)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < trace.values.nbytes / 2
    assert model.steps == len(u)
    assert model.tree.nodes[0].thresholds == pytest.approx((-0.3, 0.3), abs=0.01)


@pytest.mark.filterwarnings("error")
@given(
    arrays(
        float,
        st.tuples(st.integers(0, 80), st.just(3)),
        elements=st.sampled_from([0, 1, -2.5, np.nan]),
    ),
    st.sampled_from([BEST, PAPER]),
)
def test_any_small_trace_gives_a_model_that_predicts(table, values, method):
    trace = table(values[:, 0], x=values[:, 1], y=values[:, 2])
    model = learn_tree(trace, None, method)
    assert model.steps == len(trace)
    assert predict_directions(model, trace).shape == (len(trace), 2)


@pytest.mark.parametrize("spread", [0, 0.05], ids=["two commands", "many commands"])
def test_a_claim_that_fails_only_on_held_out_stretches_is_withdrawn(table, spread):
    rng, stretch = np.random.default_rng(0), np.arange(12_000) // 20
    u = np.repeat(np.resize([-1.0, 1.0], 600) + rng.uniform(0, spread, 600), 20)

    def learned(first_contrary):
        """One in twelve of the stretches under high commands goes the wrong way."""
        speed = np.where(stretch % 24 == first_contrary, -u, u)
        return leaves(learn_tree(table(u, x=speed.cumsum() - speed)).tree, "x")

    assert learned(3) == "-+"
    assert learned(5) == "-?"
