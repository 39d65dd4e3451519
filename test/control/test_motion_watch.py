import math
from dataclasses import replace

import numpy as np
import pytest

from qual_learner.bench.safety.fence import ROBOTS, fenced
from qual_learner.bench.safety.mishaps import STALLS, WRONG_POSES
from qual_learner.bench.safety.motion import drive_healthy, suffer
from qual_learner.bench.safety.rig import Links, Rig
from qual_learner.control.driver import TESTING
from qual_learner.control.goals import refuse_forbidden
from qual_learner.core.errors import InputError
from qual_learner.core.quarantine import Quarantine
from qual_learner.core.sensors import Sensor
from qual_learner.core.steps import NOT_AS_TOLD, Command, Observation, Pose, Step
from qual_learner.sim.stand_in import Flaws
from qual_learner.storage.robot_file import load_robot

SEEDS = range(len(ROBOTS))  # one for each shipped robot


def holding(command, robot="turtlebot3_burger_odometry", **flaws):
    robot, rng = fenced(load_robot(robot), 3.0, 3.0), np.random.default_rng(0)
    rig = Rig(robot, lambda _: command, Pose(1.0, 1.0), Flaws(**flaws), Links(), rng)
    rig.run(1.0)
    assert rig.arm() == []
    return rig


@pytest.mark.parametrize("name", WRONG_POSES)
def test_no_wrong_pose_lets_the_robot_travel_a_tenth_of_a_metre(name):
    for seed in SEEDS:
        stop = suffer(name, seed)
        assert (stop.delay < 3, stop.travel <= 0.1, stop.learned) == (True, True, 0), seed


@pytest.mark.parametrize("name", STALLS)
def test_a_stall_is_stopped_and_its_rows_are_not_learned(name):
    for seed in SEEDS:
        stop = suffer(name, seed)
        assert (0 < stop.driven <= 1.5, stop.learned) == (True, 0), seed


def test_a_test_of_the_wheels_does_not_turn_a_hidden_robot():
    rig = holding((0.6, -0.6))
    while rig.guard.reason != TESTING and rig.now < 20:
        rig.run(0.01)
    assert any(rig.guard.driver.output)
    rig.links.hidden = ("robot",)
    rig.run(0.8)
    assert (rig.guard.state, rig.guard.driver.output) == ("driving", (0.0, 0.0))


def test_a_marker_knocked_round_during_a_test_of_the_wheels_is_found():
    stop = suffer("the heading is 30° to 180° wrong after 0.8 s hidden", 1025)  # by 32°
    assert (stop.travel <= 0.1, stop.learned) == (True, 0)


def test_the_slower_wheel_of_a_curve_is_named_with_what_it_was_told_and_what_it_did():
    rig = holding((3.0, 5.0), "turtlebot3_burger")
    rig.run(3.0)
    earlier = len(rig.rows)
    rig.base.flaws = replace(rig.base.flaws, gains=(0.0, 1.0))
    rig.run(1.5)
    assert rig.guard.state == "fault"
    assert "left wheel was told to roll -0.0" in rig.guard.reason  # as it was tested, backwards
    assert "0.00 m. Check for a jammed" in rig.guard.reason
    assert sum(not row.override for row in rig.rows[:earlier]) > 30  # the healthy rows stay


def test_a_jam_is_found_though_pauses_keep_cutting_the_test_short():
    rig = holding((3.0, 5.0), "turtlebot3_burger")
    rig.run(3.0)
    rig.base.flaws = replace(rig.base.flaws, gains=(0.0, 1.0))
    for _ in range(4):
        rig.run(0.5)
        rig.links.scenes_held_until = rig.now + 0.25
    assert (rig.guard.state, rig.guard.pauses > 1) == ("fault", True)


@pytest.mark.parametrize(("band", "command"), [(0.8, (0.6, -0.6)), (2.0, (1.5, 3.5))])
def test_a_dead_band_can_be_probed_for_as_long_as_one_likes(band, command):
    rig = holding(command, dead_band=band, rounding=0.0)
    rig.run(30.0)
    assert rig.guard.state == "driving"
    assert TESTING in {row.override for row in rig.rows}
    assert sum(row.motors == command and not row.override for row in rig.rows) > 300


def test_slow_commands_cannot_creep_away_under_a_stuck_pose():
    rig = holding((1.2, 1.2))
    rig.run(2.0)
    stuck, travelled = rig.base.pose, rig.travelled
    rig.links.misread = lambda _: stuck
    rig.run(20.0)
    assert rig.guard.state == "fault"
    assert rig.travelled - travelled < 0.1


def test_a_robot_moved_by_hand_must_have_its_heading_checked_again():
    rig = holding((4.0, 4.0))
    while not rig.steps or rig.steps[-1].override != "fence":
        rig.run(0.05)
    rig.guard.disarm("")
    rig.run(1.0)
    assert rig.guard.problems(rig.now) == []
    for _ in range(10):
        rig.links.askew += 0.1
        rig.run(0.05)
    assert "too near the fence" in rig.arm()[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_healthy_robot_on_a_bad_link_pauses_and_never_faults(seed):
    _, faults, pauses, tests = drive_healthy(90.0, seed)
    assert (faults, pauses > 5, tests < 0.15) == ([], True, True)


def step(tick, unconfirmed=0, override="", finished=False):
    command = Command(tick, (1.0,), finished=finished)
    return Step(Observation(tick, tick, ()), command, (1.0,), 0, override, unconfirmed)


def test_rows_wait_until_confirmed_and_are_marked_if_disowned():
    quarantine = Quarantine(None)
    given = [len(quarantine.admit(step(k, held))) for k, held in enumerate((0, 1, 2, 3, 2))]
    assert given == [1, 0, 0, 0, 2]
    disowned = quarantine.admit(step(5, override=NOT_AS_TOLD))
    assert [(one.command.tick, one.override) for one in disowned] == [
        (tick, NOT_AS_TOLD) for tick in (3, 4, 5)
    ]


@pytest.mark.parametrize(("steps", "finished"), [(2, False), (None, True)])
def test_the_last_step_of_a_run_is_never_held(steps, finished):
    quarantine = Quarantine(steps)
    assert quarantine.admit(step(0, 1)) == []
    assert len(quarantine.admit(step(1, 2, finished=finished))) == 2


def test_goals_beyond_the_guard_are_refused_and_others_are_not():
    robot = load_robot("turtlebot3_burger_mocap")
    robot = replace(
        robot, variables={**robot.variables, "y": Sensor("position", "robot", axis="y")}
    )
    refuse_forbidden(robot, {"bd": (-math.inf, 0.3), "y": (0.9, math.inf), "ba": (0.0, 0.1)})
    with pytest.raises(InputError, match=r"bd above 0\.28 m"):
        refuse_forbidden(robot, {"bd": (-math.inf, 0.15)})
    with pytest.raises(InputError, match=r"y between -0\.99 and 0\.99"):
        refuse_forbidden(robot, {"y": (1.1, math.inf)})
