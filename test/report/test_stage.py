import math
from dataclasses import replace

import pytest
from matplotlib.path import Path

from qual_learner.core.steps import Command, Observation, Pose, Scene, Step
from qual_learner.report.activity import Activity
from qual_learner.report.board import Board
from qual_learner.report.palette import behaviour_colours, tint
from qual_learner.report.shapes import Area, Frame, Line, towards
from qual_learner.report.stage import stage
from qual_learner.storage.robot_file import load_robot

ARENA = load_robot("ball_arena")
LEFT, RIGHT = (4.0, 5.0), (5.0, 4.0)


def seen(*moments, motors=LEFT, bearing=0.5, **command):
    activity = Activity()
    for tick, poses in enumerate(moments):
        activity.add_scene(Scene(tick, 0.0, poses))
    observation = Observation(tick, 0.0, (1.0, bearing))
    activity.add_step(Step(observation, Command(tick, motors, **command), motors, 0))
    return activity


def test_walls_are_drawn_where_they_lie(models):
    shapes = stage(load_robot("baby"), models["baby"], Activity())["landmarks"]
    lines = [shape.points for shape in shapes if isinstance(shape, Line)]
    assert sorted(a[0] for a, b in lines if a[0] == b[0]) == pytest.approx([-2, 2])
    assert sorted(a[1] for a, b in lines if a[1] == b[1]) == pytest.approx([-2, 2])


@pytest.mark.parametrize(("motors", "ahead", "behind"), [(LEFT, "--", "+-"), (RIGHT, "-+", "++")])
def test_sectors_turn_with_the_robot_and_follow_the_command(models, motors, ahead, behind):
    model, pose = models["ball"], Pose(0.3, -0.2, 2.0)
    shapes = stage(ARENA, model, seen({"robot": pose}, motors=motors))["sectors"]
    areas = [shape for shape in shapes if isinstance(shape, Area)]
    for bearing, directions in ((0.2, ahead), (-1.4, ahead), (1.7, behind), (math.pi, behind)):
        spot = towards(pose[:2], pose.heading + bearing, 0.3)
        (colour,) = (area.colour for area in areas if Path(area.corners).contains_point(spot))
        assert colour == tint(behaviour_colours(model.tree)[directions], 0.35)


def test_nothing_is_predicted_while_the_guard_steers(models):
    activity = seen({"robot": Pose(0, 0)}, motors=(-5.0, 5.0))
    activity.add_step(replace(activity.step, override="fence"))
    assert not stage(ARENA, models["ball"], activity)["sectors"]
    assert activity.leaf(models["ball"]) is None
    assert "The guard is in control: fence" in activity.caption(models["ball"])


def test_a_trail_breaks_where_the_object_was_unseen_or_jumped():
    xs = (0.0, 0.1, None, 0.2, 0.3, 5.0, 5.1)
    activity = seen(*({} if x is None else {"robot": Pose(x, 0)} for x in xs))
    trails = [[pose.x for pose in trail] for trail in activity.trails("robot", 1.0)]
    assert trails == [[0.0, 0.1], [0.2, 0.3], [5.0, 5.1]]


def test_a_surprise_is_marked_where_it_happened(models):
    activity = seen({"robot": Pose(0, 0)}, {"robot": Pose(1, 0.5)}, surprised=True)
    strokes = stage(ARENA, models["ball"], activity)["surprises"]
    assert [Path(line.points).vertices.mean(0).tolist() for line in strokes] == [
        pytest.approx([1, 0.5])
    ] * 2


def test_the_current_leaf_and_state_are_lit_and_the_intent_is_shown(models):
    model = models["ball"]
    activity = seen({}, motors=RIGHT, bearing=2.0, intent="turning right to see behind")
    assert model.tree.tree.nodes[activity.leaf(model)].behaviour.signs == "++++"
    assert activity.state(model) == 11
    layers = Board(model, Frame.of(ARENA)).live(activity)
    assert len(layers["current"]) == 2
    assert layers["experiment"][0].text.splitlines() == [
        "Step 0: L = 5 rad/s, R = 4 rad/s",
        "turning right to see behind",
    ]
