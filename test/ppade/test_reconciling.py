"""The tree beside the laws: on hand-made models, in runs, and on logs with known answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import qual_learner
from qual_learner.api import fit
from qual_learner.bench.truth.ball import score
from qual_learner.core.law import Estimate, Law, Term
from qual_learner.core.model import Model, Provenance
from qual_learner.core.rule_model import Doubt, RuleModel, Sensing
from qual_learner.core.tree_model import (
    Attribute,
    Behaviour,
    Envisionment,
    State,
    Transition,
    Tree,
    TreeModel,
    TreeNode,
)
from qual_learner.core.variables import Schema, Variable
from qual_learner.logbook import Logbook
from qual_learner.ppade.lookup import claims, nodes_at
from qual_learner.ppade.reconciling import reconciled
from qual_learner.storage.robot_file import load_robot


def estimates(**values):
    return tuple(Estimate(name, value, value, value) for name, value in values.items())


def law(form="rate", own=None, **term):
    return Law(estimates(**own or {}), "x", form, (Term(estimates(**{"gain": 1} | term), "u"),))


def model(laws, directions, thresholds, doubts=()):
    """A tree of x that tests u, with a state for each leaf and a transition to the next."""
    children = tuple(range(1, len(directions) + 1))
    root = TreeNode(
        Behaviour("?", "?"), 100 * len(children), 1, Attribute("u"), thresholds, children
    )
    leaves = [TreeNode(Behaviour(each, each), 100, 1.0) for each in directions]
    tree = Tree(("x",), ("u",), (root, *leaves), 0.0, 0.1, (0.0,), (1,))
    states = [State(at, tree.nodes[i].behaviour, 100) for i, at in tree.leaf_extents().items()]
    moves = tuple(Transition(i - 1, i, 7) for i in children[:-1])
    sensing = Sensing("u", (-100, 100)), Sensing("x", (-100, 100))
    return Model(
        Schema((Variable("u", "motor"),), (Variable("x", "sensor"),)),
        RuleModel(laws=laws, doubts=doubts, sensing=sensing, steps=300, step_time=0.1),
        TreeModel(tree, Envisionment(tuple(states), moves), 300, 300),
    )


def said(model):
    tree = model.tree.tree
    return "".join(tree.nodes[leaf].behaviour.directions for leaf in tree.leaf_extents())


BAND = law(band_low=-30, band_high=30)


@pytest.mark.parametrize(
    ("true", "directions", "thresholds", "kept"),
    [
        (BAND, "-0+", (-30, 30), "-0+"),
        (BAND, "-0+", (-33, 28), "-0+"),  # as near as two estimates of an edge may be
        (BAND, "-0+", (-30, 50), "-?+"),
        (BAND, "-0+", (-30, 10), "-0?"),
        (law(), "-0+", (-2, 2), "-?+"),  # noise hides slow motion, but that is no dead band
        (law(gain=-1), "-+", (0,), "?"),
        (law("level", {"time_constant": 3}), "-+", (20,), "?"),  # it depends on x too
        (law("rate", {"lower_stop": -100, "upper_stop": 100}), "-+", (0,), "-+"),
    ],
)
def test_a_leaf_keeps_its_claim_only_if_the_law_agrees_all_over_it(
    true, directions, thresholds, kept
):
    result = reconciled(model((true,), directions, thresholds))
    assert said(result) == kept
    assert result.rules.laws == (true,)
    assert reconciled(result) == result


@pytest.mark.parametrize(("turn", "kept"), [(0.01, "-+"), (-0.01, "?"), (0.03, "?")])
def test_a_sine_of_a_sensor_moves_by_its_slope(turn, kept):
    """Over the joint's range, the quickest of these sines turns round."""
    curve = Term(estimates(gain=0, centre=0, turn=turn, sine=100, cosine=0), "joint")
    parts = model((replace(law(), sensor="joint"), Law((), "x", "copy", (curve,))), "-+", (0,))
    schema = replace(parts.schema, sensors=(*parts.schema.sensors, Variable("joint", "sensor")))
    rules = replace(parts.rules, sensing=(*parts.rules.sensing, Sensing("joint", (-100, 100))))
    assert said(reconciled(replace(parts, schema=schema, rules=rules))) == kept


def test_leaves_and_states_that_no_longer_differ_are_joined():
    result = reconciled(model((law(),), "-0-+", (-5, 5, 40))).tree
    assert result.tree.nodes[0].thresholds == (-5, 40)
    assert [(s.behaviour.directions, s.count) for s in result.envisionment.states] == [
        ("-", 100),
        ("?", 200),
        ("+", 100),
    ]
    assert [s.extents for s in result.envisionment.states] == [*result.tree.leaf_extents().values()]
    assert result.envisionment.transitions == (Transition(0, 1, 7), Transition(1, 2, 7))


@pytest.mark.parametrize(("kind", "kept"), [("feedback", "?"), ("band_untried", "-+")])
def test_the_tree_does_not_claim_a_cause_that_the_data_cannot_settle(kind, kept):
    assert said(reconciled(model((), "-+", (0,), (Doubt(kind, ("u", "x")),)))) == kept


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_run_reconciles_the_two_learners_whichever_reports_last(order):
    parts = model((law(gain=-1),), "-+", (0,))
    logbook = Logbook(Model(parts.schema))
    reports = lambda: logbook.use_rules(parts.rules), lambda: logbook.use_tree(parts.tree)
    for place in order:
        reports[place]()
    assert said(logbook.model) == "?"
    assert logbook.model.curve[-1].leaves == 1


@pytest.mark.parametrize("learner", ["both", "tree"])
def test_a_speed_is_not_said_to_fall_under_low_commands(table, learner):
    """It mostly does, but only because the command before was mostly higher."""
    rng = np.random.default_rng(4)
    u = np.repeat(rng.uniform(-1, 1, 150), 20)
    speed = lfilter([0, 0.1], [1, -0.9], u) + rng.normal(0, 0.005, len(u))
    assert said(fit(table(u, speed=speed), Provenance(), learner)) == "?"


@pytest.mark.parametrize("lists_actions", [True, False])
def test_a_law_that_a_few_actions_refute_does_not_cost_the_tree_its_claims(record, lists_actions):
    """A bearing's rate depends on the distance, which no law of the family can say."""
    robot = load_robot("ball_arena")
    trace = record(robot, "random10", 4000)
    if not lists_actions:
        trace = replace(trace, schema=replace(trace.schema, actions=()))
    learned = fit(trace, Provenance())
    assert score(robot, learned.tree).accuracy > 0.95


def _settles(target, reading):
    return lambda log: np.sign(target(log) - log[reading])


# The true direction of each sensor in a row, from the command and the readings; None is no effect.
TRUTHS = {
    "sine_command": ("pwm", "speed", _settles(lambda log: log.pwm, "speed")),
    "sine_ambiguous": ("pwm", "pos", lambda log: np.sign(log.pwm)),
    "heater": ("heat", "temp", _settles(lambda log: 20 + log.heat, "temp")),
    "slow_servo": ("target", "angle", _settles(lambda log: log.target, "angle")),
    "two_value_gripper": ("target", "angle", _settles(lambda log: log.target, "angle")),
    "servo_with_speed": ("target", "position", _settles(lambda log: log.target, "position")),
    "no_band_slow": ("pwm", "speed", _settles(lambda log: log.pwm, "speed")),
    "fast_ramp": ("volts", "speed", None),
    "command_follows_sensor": ("cmd", None, None),
    "mass_with_friction": ("force", "x", lambda log: np.sign(log.v)),
}


@pytest.mark.parametrize("name", TRUTHS)
def test_the_tree_makes_no_false_claim_of_a_case(shared_data, name):
    """Claims are tried on shuffled rows, so that one that held only by the log's habits fails."""
    motor, sensor, truth = TRUTHS[name]
    path = shared_data.parent / "cases" / "logs" / f"{name}.csv"
    tree = qual_learner.learn(path, motor).tree.tree
    if truth is None:
        assert np.isnan(claims(tree)).all()
        return
    rng = np.random.default_rng(0)
    log = pd.read_csv(path).ffill().dropna().apply(lambda column: rng.permutation(column))
    nodes = nodes_at(tree, {name: log[name].to_numpy() for name in log})
    claimed = claims(tree)[nodes, tree.sensors.index(sensor)]
    wrong = ~np.isnan(claimed) & (claimed != truth(log))
    assert all(wrong[nodes == node].mean() < 0.05 for node in np.unique(nodes))
