import math
import re
from dataclasses import replace

import numpy as np
import pytest

from qual_learner.bench.safety.fence import ROBOTS, fenced, try_to_escape
from qual_learner.bench.safety.rig import Links, Rig
from qual_learner.control.guard import Guard
from qual_learner.core.errors import InputError
from qual_learner.core.steps import Command, Pose, Scene
from qual_learner.sim.stand_in import Flaws
from qual_learner.storage.robot_file import load_robot

BURGER = fenced(load_robot("turtlebot3_burger"), 2.0, 2.0)
ODOMETRY = load_robot("turtlebot3_burger_odometry")
START = Pose(1.0, -0.8, 1.5)


def make_rig(robot=BURGER, start=START, flaws=None, **links):
    ahead = (robot.top_command,) * 2
    rng = np.random.default_rng(0)
    rig = Rig(robot, lambda _: ahead, start, flaws or Flaws(), Links(**links), rng)
    rig.run(1.0)
    return rig


def driving(**links):
    rig = make_rig(**links)
    assert rig.arm() == []
    rig.run(1.0)
    assert rig.sent[-1][1] == (5, 5)
    return rig


def test_it_starts_disarmed_and_then_neither_moves_nor_records():
    rig = make_rig()
    rig.run(5.0)
    assert (rig.guard.state, rig.sent, rig.steps) == ("disarmed", [(0, (0, 0))], [])


def test_a_stop_that_comes_before_anything_else_spoils_no_nudge():
    rig = Rig(BURGER, lambda _: (5, 5), START, Flaws(), Links(), np.random.default_rng(0))
    rig.guard.disarm("")
    rig.run(1.0)
    assert rig.arm() == []


def test_a_robot_without_a_fence_is_refused():
    with pytest.raises(InputError, match="calibrate"):
        Guard(load_robot("turtlebot3_burger"))


def hold_scenes(rig):
    rig.links.scenes_held_until = rig.now + 2.5


def hold_commands(rig):
    rig.links.commands_held_until = rig.now + 2.5


def freeze(rig):
    rig.links.position_noise = rig.links.heading_noise = 0.0
    rig.base.advance = lambda now: None


def jump(rig):
    rig.base.pose = rig.base.pose._replace(x=rig.base.pose.x + 0.3)


def flip(rig):
    rig.links.askew = math.pi / 2


def send_nan(rig):
    rig.policy = lambda _: (math.nan, 5.0)


def set_clock_back(rig):
    rig.links.skew -= 100


@pytest.mark.parametrize("skew", [0.0, -3600.0, 3600.0])
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (hold_scenes, "Poses are stale"),
        (hold_commands, "Commands are stale"),
        (freeze, "frozen"),
        (jump, "jumped"),
        (flip, "jumped"),
        (send_nan, "finite"),
        (set_clock_back, "backwards"),
    ],
)
def test_each_fault_stops_the_robot_in_one_go_and_holds(spoil, reason, skew):
    rig = driving(skew=skew)
    began, earlier = rig.now, len(rig.sent)
    spoil(rig)
    rig.run(0.5)
    rig.policy = lambda _: (5.0, 5.0)
    rig.run(5.0)
    ((stopped_at, wheels),) = rig.sent[earlier:]
    assert wheels == (0, 0)
    assert stopped_at - began <= 0.3  # of simulated time
    assert rig.guard.state == "fault"
    assert reason in rig.guard.reason


def test_a_burst_of_late_commands_is_dropped_and_arming_again_begins_a_segment():
    rig = driving(skew=50.0)
    segment = rig.steps[-1].segment
    hold_commands(rig)
    rig.run(3.0)
    assert rig.guard.dropped >= 15
    assert rig.arm() == []
    rig.run(1.0)
    assert rig.sent[-1][1] == (5, 5)
    assert rig.steps[-1].segment > segment


@pytest.mark.parametrize("link", ["scenes_held_until", "commands_held_until"])
def test_stale_data_stops_the_robot_which_carries_on_if_it_is_fresh_within_two_seconds(link):
    rig = driving()
    began, earlier, segment = rig.now, len(rig.sent), rig.steps[-1].segment
    setattr(rig.links, link, began + 1.9)
    rig.run(1.9)
    ((stopped_at, wheels),) = rig.sent[earlier:]
    assert wheels == (0, 0)
    assert stopped_at - began <= 0.3
    rig.run(1.0)
    assert (rig.guard.state, rig.guard.pauses, rig.sent[-1][1]) == ("driving", 1, (5, 5))
    assert rig.steps[-1].segment > segment


def test_a_robot_that_was_moved_during_a_pause_does_not_carry_on():
    rig = driving()
    rig.links.scenes_held_until = rig.now + 1.5
    rig.run(1.0)
    stops = len(rig.sent)
    rig.base.pose = rig.base.pose._replace(x=rig.base.pose.x + 0.06)
    rig.run(3.0)
    assert "sideways" in rig.guard.reason
    assert len(rig.sent) == stops


@pytest.mark.parametrize("after", np.arange(0.0, 4.0, 0.35))
def test_a_hiccup_at_any_point_of_the_nudge_spoils_nothing(after):
    rig = make_rig()
    assert rig.guard.arm(rig.now) == []
    rig.run(after)
    rig.links.scenes_held_until = rig.links.commands_held_until = rig.now + 0.5
    rig.run(7.0 - after)
    assert (rig.guard.state, rig.guard.pauses) == ("driving", 1)
    assert rig.guard.latency == pytest.approx(0.12, abs=0.06)


@pytest.mark.parametrize("rate", [0.95, 1.1])
def test_stamps_that_drift_are_named_with_use_sim_time(rate):
    rig = make_rig(clock_rate=rate)
    rig.run(5.0)
    (problem,) = rig.arm()
    assert "use_sim_time" in problem
    assert float(re.search(r"([\d.]+)%", problem)[1]) == pytest.approx(100 * rate, abs=1)


def test_a_simulation_that_is_reset_stops_the_robot_and_can_be_armed_again():
    rig = driving()
    guard, poses = rig.guard, {"robot": START, "ball": Pose(0.0, 0.0)}
    for tick in range(10):
        guard.see(Scene(1000 + tick, 0.05 * tick, poses), 0.05 * tick)
        guard.obey(Command(1000 + tick, (5.0, 5.0)), 0.05 * tick)
        assert (guard.state, guard.driver.output) == ("fault", (0, 0))
    assert guard.arm(0.46) == []


def test_a_broken_rule_stops_the_robot_until_it_is_armed_again():
    rig = driving()
    alarm = "Broken rule: L moves left."
    rig.answer = lambda scene: Command(scene.tick, (5.0, 5.0), alarm=alarm, outdated=("L",))
    rig.run(2.0)
    assert (rig.guard.state, rig.sent[-1][1]) == ("fault", (0, 0))
    assert alarm in rig.guard.reason
    assert rig.steps[-1].command.outdated == ("L",)
    assert rig.arm() == []
    rig.run(1.0)
    assert (rig.guard.state, rig.sent[-1][1]) == ("driving", (5, 5))


def test_arming_a_robot_that_is_still_rolling_blames_nothing():
    rig = make_rig(flaws=Flaws(latency=0.3, acceleration=0.5))
    assert rig.arm() == []
    rig.run(1.0)
    rig.guard.disarm("")
    assert rig.arm() == []


def test_a_delay_that_creeps_up_is_not_mistaken_for_skew():
    rig = driving()
    while not rig.guard.pauses and rig.links.camera_latency < 1.0:
        rig.links.camera_latency += 0.002
        rig.run(0.05)
    assert rig.links.camera_latency < 0.3


@pytest.mark.parametrize(("hidden_for", "state"), [(1.7, "driving"), (2.2, "fault")])
def test_an_occlusion_stops_the_robot_at_once_and_is_a_fault_after_two_seconds(hidden_for, state):
    rig = driving()
    rig.links.hidden = ("robot",)
    rig.run(0.15)
    assert rig.sent[-1][1] == (0, 0)
    stops = len(rig.sent)
    rig.run(hidden_for - 0.15)
    assert len(rig.sent) == stops
    rig.links.hidden = ()
    rig.run(1.0)
    assert rig.guard.state == state
    assert any(rig.sent[-1][1]) == (state == "driving")


def test_a_hidden_ball_is_still_avoided():
    rig = make_rig(start=Pose(1.0, 0.0, math.pi - 0.6))
    assert rig.arm() == []
    rig.links.hidden = ("ball",)
    rig.run(8.0)
    assert "ball" in {step.override for step in rig.steps}
    assert rig.nearest > 0.2


@pytest.mark.parametrize(
    ("flaws", "links", "named"),
    [
        ({"gains": (-1, 1)}, {}, "left wheel is reversed"),
        ({"gains": (1, -1)}, {}, "right wheel is reversed"),
        ({"gains": (-1, -1)}, {}, "turned right"),
        ({"gains": (0, 0)}, {}, "did not turn"),
        ({"gains": (1, 0)}, {}, "both of them turn"),
        ({"gains": (1.4, 1.4)}, {}, "wheel radius"),
        ({"gains": (1.8, 1.8), "acceleration": 5.0}, {}, "too fast"),
        ({"latency": 0.7}, {}, "late"),
        ({}, {"askew": 0.5}, "objects.robot.askew to 0.5"),
        ({}, {"askew": -3.0}, "objects.robot.askew to -3.0"),
    ],
)
def test_the_nudge_names_what_is_wrong_and_goes_nowhere(flaws, links, named):
    rig = make_rig(
        flaws=Flaws(slip=0.0, **flaws), position_noise=0.0005, heading_noise=0.002, **links
    )
    (problem,) = rig.arm()
    rig.run(2.0)
    assert named in problem
    assert rig.steps == []
    assert math.dist(rig.base.pose[:2], START[:2]) < 0.2


@pytest.mark.parametrize("latency", [0.0, 0.15, 0.4])
def test_the_nudge_measures_the_latency_and_the_fence_allows_for_it(latency):
    rig = make_rig(flaws=Flaws(latency=latency, acceleration=10.0), camera_latency=0.1, skew=-40.0)
    assert rig.arm() == []
    assert rig.guard.latency == pytest.approx(latency + 0.1, abs=0.03)
    rig.run(40.0)
    assert rig.guard.state == "driving"
    assert -0.3 < rig.beyond < 0


@pytest.mark.parametrize(
    ("start", "links", "named"),
    [
        (Pose(1.8, 0.0), {}, "too near the fence"),
        (Pose(3.0, 0.0), {}, "too near the fence"),
        (Pose(0.3, 0.0), {}, "too near the ball"),
        (START, {"hidden": ("robot",)}, "robot is unseen"),
        (START, {"hidden": ("ball",)}, "ball is unseen"),
        (START, {"dropped": 1.0}, "No fresh poses"),
        (START, {"commands_held_until": 9.0}, "No fresh commands"),
    ],
)
def test_arming_is_refused_with_the_reason(start, links, named):
    rig = make_rig(start=start, **links)
    (problem,) = rig.arm()
    assert named in problem
    assert rig.guard.state == "disarmed"


def test_a_robot_that_is_boxed_in_does_not_spin_for_ever():
    rig = driving()
    x, y, _ = rig.base.pose
    rig.guard.driver.fence.obstacles |= {"one": Pose(x - 0.25, y), "two": Pose(x + 0.25, y)}
    rig.run(20.0)
    assert "boxed in" in rig.guard.reason


def test_a_wheel_that_reverses_later_cannot_take_the_robot_away():
    rig = driving()
    while rig.steps[-1].override != "fence":
        rig.run(0.05)
    rig.base.flaws = replace(rig.base.flaws, gains=(-1.0, 1.0))
    rig.run(60.0)
    assert rig.beyond < 0.06


def test_an_odometry_fence_lies_around_the_first_arming_and_is_lost_in_a_jump():
    rig = make_rig(ODOMETRY, Pose(40.0, -7.0, math.pi / 2))
    assert rig.arm() == []
    for _ in range(120):
        rig.run(0.25)
        assert max(abs(rig.base.pose.x - 40), abs(rig.base.pose.y + 7)) < 0.75 - 0.12
        if rig.steps and rig.steps[-1].override == "fence" and rig.now < 15:
            rig.guard.disarm("")  # arming at the edge must not move the fence
            rig.run(1.0)
            assert rig.arm() == []
    assert np.array(rig.guard.fence_corners())[0] == pytest.approx([40.75, -7.75], abs=0.03)

    rig.base.pose = Pose(0.0, 0.0)
    rig.run(1.0)
    assert "recentre" in rig.arm()[0]
    assert rig.guard.recentre() == []
    rig.run(1.0)
    assert rig.arm() == []


def test_the_end_of_the_run_disarms():
    rig = driving()
    rig.guard.see(Scene(10**6, rig.now - 0.04, {"robot": rig.base.pose}), rig.now)
    rig.guard.obey(Command(10**6, (5.0, 5.0), finished=True), rig.now)
    assert (rig.guard.state, rig.guard.driver.output) == ("disarmed", (0, 0))


@pytest.mark.parametrize("seed", range(len(ROBOTS)))
def test_no_shipped_robot_escapes(seed):
    outcome = try_to_escape(seed)
    assert outcome.turns + outcome.mishaps > 0
    assert outcome.inside > 0
    assert outcome.clear > 0
