from functools import partial

from qual_learner.bench import reach
from qual_learner.bench.framework import Options
from qual_learner.bench.reach.faults import FAULTS, time_to_name
from qual_learner.learners import Learners, fit_tree
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator


def test_goals_are_reached_on_the_tray_and_behind_an_interlock():
    result = reach.run(Options(quick=True, first_seed=2, only=("push", "random")))
    assert len(result.tables[0].rows) == 4
    assert [target.name for target in result.targets if not target.met] == []


def test_a_reversed_wheel_is_named_within_five_seconds():
    robot, learners = load_robot("ball_arena"), Learners(tree=partial(fit_tree, "active"))
    model = Session(robot, build_world(robot, world_generator(0)), learners=learners).run(1500)
    assert 0 < time_to_name(robot, model, FAULTS["a wheel reversed"][1], 0) <= 5
