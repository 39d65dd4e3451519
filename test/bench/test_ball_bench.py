import math

import numpy as np

from qual_learner.bench import ball
from qual_learner.bench.framework import Options
from qual_learner.bench.speed import tree as speed_tree
from qual_learner.bench.truth.ball import Score, grid, score_directions, true_rates
from qual_learner.storage.robot_file import load_robot


def test_one_bad_quadrant_fails_the_criterion_despite_a_high_accuracy():
    robot = load_robot("ball")
    directions = np.sign(true_rates(robot, grid(robot)))
    assert score_directions(robot, directions) == Score(1.0, 1.0)
    directions[:10, 1] *= -1
    spoiled = score_directions(robot, directions)
    assert spoiled.accuracy > 0.99
    assert (spoiled.passes(), spoiled.passes(noisy=True)) == (False, True)


def test_steps_count_until_the_criterion_keeps_holding():
    good, bad = Score(1, 1), Score(0.9, 0)
    assert ball.steps_to_learn([(10, good), (20, bad), (30, good), (40, good)]) == 30
    assert ball.steps_to_learn([(10, good), (20, bad)]) == math.inf


def test_the_arena_is_learned_beside_the_peers():
    result = ball.run(Options(quick=True, first_seed=2))
    assert [row[0] for row in result.tables[0].rows][:4] == ["active", "biased", "paper", "random"]
    assert all(target.met for target in result.targets if "learned" in target.name)


def test_the_update_is_timed():
    (table,) = speed_tree.measure(Options(quick=True)).tables
    assert all(milliseconds > 0 for _, milliseconds, _ in table.rows)
