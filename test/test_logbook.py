from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.model import Model, Progress
from qual_learner.core.rule_model import Landmark, RuleModel
from qual_learner.core.steps import Command, Observation, Step
from qual_learner.core.tally import Tally
from qual_learner.core.tree_model import Behaviour, Tree, TreeModel, TreeNode
from qual_learner.core.variables import Schema
from qual_learner.logbook import Logbook


def step(segment=0, reset=False, **command):
    return Step(Observation(0, 0.0, (), reset), Command(0, (), **command), (), segment)


def test_a_number_of_steps_overrules_the_explorer():
    fixed, free = Tally(2), Tally(None)
    for tally in (fixed, free):
        tally.count(step(finished=True))
    assert (fixed.ended, free.ended) == (False, True)
    fixed.count(step())
    assert fixed.ended


@given(st.lists(st.lists(st.booleans(), max_size=5), min_size=1, max_size=4))
def test_segments_keep_rising_when_the_driver_restarts(lives):
    tally, numbered, breaks = Tally(None), [], []
    for life in lives:
        segment = 0
        for row, is_break in enumerate([False, *life]):
            segment += is_break
            numbered.append(tally.count(step(segment, reset=row == 0)).segment)
            breaks.append(is_break or row == 0)
    assert [after - before for before, after in pairwise(numbered)] == breaks[1:]


@given(st.permutations(range(3)))
def test_the_curve_does_not_depend_on_the_order_of_arrival(order):
    found, zero = Landmark("L1", "u", 1, 2), Landmark("L0", "u", 0, 0, "given")
    leaf = TreeNode(Behaviour("+", "+"), 1, 1.0)
    logbook = Logbook(Model(Schema((), ())))
    arrivals = (
        lambda: logbook.use_rules(RuleModel((zero, found), steps=4)),
        lambda: logbook.use_tree(TreeModel(Tree(nodes=(leaf,)), steps=6)),
        lambda: [logbook.record(step(surprised=row in (4, 5)), row) for row in range(1, 7)],
    )
    for index in order:
        arrivals[index]()
    assert logbook.model.curve == (Progress(4, 1, 0, 0, 0.25), Progress(6, 1, 0, 1, 0.5))
