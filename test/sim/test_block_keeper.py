from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.shipped import SHIPPED_WORLDS
from qual_learner.sim.block_keeper import BlockKeeper, keeper_of
from qual_learner.storage.robot_file import load_robot

BABY = load_robot(SHIPPED_WORLDS / "baby.yaml")
HAND, ON_TRAY, ON_GROUND = (0.0, 0.0, 0.0), (3.0, 0.0, 0.0), (5.0, 0.0, -3.0)


def orders(keeper, blocks, hand=HAND):
    return [keeper.watch(hand, block)[1] for block in blocks]


@given(st.integers(0, 10_000), st.floats(-2, 2), st.floats(-2, 2))
def test_a_fallen_block_is_put_on_the_tray_and_clear_of_the_hand(seed, x, y):
    keeper = keeper_of(BABY, np.random.default_rng(seed))
    (index,) = {*orders(keeper, [ON_GROUND] * 5, (x, y, 0.0))} - {None}
    for place, hand in ((keeper.places[0], (0, 0)), (keeper.places[index], (x, y))):
        assert np.abs(np.subtract(place[:2], hand)).max() > 2
        assert np.abs(place[:2]).max() <= 3.5


def test_a_falling_block_is_left_to_land():
    keeper = keeper_of(BABY, np.random.default_rng(0))
    assert set(orders(keeper, [(5.0, 0.0, -z / 10) for z in range(30)])) == {None}


def test_the_reset_is_marked_on_the_step_that_shows_it_however_late():
    keeper = keeper_of(BABY, np.random.default_rng(0))
    given_orders = orders(keeper, [ON_TRAY] * 305)
    assert [step for step, order in enumerate(given_orders) if order is not None] == [299]
    x, y, _ = keeper.places[given_orders[299]]
    nudged, placed = (3.1, 0.0, 0.0), (x, y, 0.0)
    assert [keeper.watch(HAND, at)[0] for at in (nudged, placed, placed)] == [False, True, False]


def test_the_block_is_left_alone_during_a_goal():
    keeper = keeper_of(BABY, np.random.default_rng(0))
    assert {keeper.watch(HAND, ON_GROUND, hands_off=True) for _ in range(400)} == {(False, None)}
    assert keeper.watch(HAND, ON_GROUND)[1] is not None


def test_resets_can_be_off():
    keeper = BlockKeeper(BABY, replace(BABY.world.tray, resets=False), np.random.default_rng(0))
    assert set(orders(keeper, [ON_GROUND] * 400)) == {None}
