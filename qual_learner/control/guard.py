"""The guard of a robot that runs in real time: arming, faults and deadlines.

It is told the time, and reads no clock itself. A command is good only until `timeout` after
the scene that it answers was due, so silence anywhere upstream ends in a stop.
"""

import cmath
import math
from collections.abc import Generator
from dataclasses import replace
from typing import Literal

from qual_learner.control import nudge
from qual_learner.control.clock import RemoteClock
from qual_learner.control.driver import BAD_COMMAND, Driver, Motors
from qual_learner.control.pose_watch import PoseWatch, seen_from
from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Command, Observation, Pose, Scene, Step
from qual_learner.perception.variables import perceive

State = Literal["disarmed", "nudging", "driving", "fault"]

_LATENCY_MARGIN = 1.5
_MOST_WAITING = 256  # scenes
_RECENTLY = 1.0  # s
_LONGEST_TURNING = 15.0  # s


class Guard:
    """After any call, `driver.output` is what the base must be given.

    Attributes:
        reason: Why the robot is in this state, or what overrides the explorer just now.
        latency: As the last nudge measured it, in seconds.
        dropped: The number of commands that came too late.
    """

    def __init__(self, robot: Robot) -> None:
        self.driver = Driver(robot, real_time=True)
        if robot.world:
            raise InputError(f"{robot.name} has a `world`, so it is simulated: use sim.launch.py.")
        if not (robot.base and robot.guard and robot.guard.fence and self.driver.fence):
            raise InputError(
                f"{robot.name}: a physical robot needs a `base` section and `guard.fence`. "
                "`qual_learner calibrate` measures the fence from a camera view."
            )
        self._robot, self.base, self.limits = robot, robot.base, robot.guard
        self._fence = self.driver.fence
        self._clock = RemoteClock()
        self._watch = self._new_watch()
        self._origin = Pose(0.0, 0.0)
        self._placed = not self.limits.centred
        self._waiting: dict[int, tuple[Scene, Observation, float]] = {}
        self._newest_tick = -1
        self._has_driven = False
        self._scene_due = self._answered_due = self._scene_came = self._armed_at = -math.inf
        self._driving_from = self._free_at = math.inf
        self._nudge: Generator[Motors, nudge.Sample, nudge.Verdict] | None = None
        self._heading_checked = self._checking_heading = False
        self.state: State = "disarmed"
        self.reason = "It has not been armed."
        self.latency = math.nan
        self.dropped = 0

    @property
    def armed(self) -> bool:
        return self.state in ("nudging", "driving")

    def fence_corners(self) -> list[tuple[float, float]]:
        """In the poses' own frame; none while a centred fence has yet to be laid."""
        left, bottom, right, top = self.limits.fence or (0.0,) * 4
        corners = left + 1j * bottom, right + 1j * bottom, right + 1j * top, left + 1j * top
        shift, turn = complex(*self._origin[:2]), cmath.rect(1, self._origin.heading)
        placed = [shift + turn * corner for corner in corners if self._placed]
        return [(corner.real, corner.imag) for corner in placed]

    def problems(self, now: float) -> list[str]:
        """What stands in the way of arming, each with its mend."""
        if now - self._scene_due > self.limits.timeout:
            return [
                "No fresh poses arrive. See the tracker's or the sensors' diagnostics; if those "
                "are well, the computer or the network is overloaded."
            ]
        problems = [
            f"The {name} is unseen. Put it in view, and check objects.{name} in the robot file."
            for name in self._robot.objects
            if now - self._watch.seen_at.get(name, -math.inf) > _RECENTLY
        ]
        if not problems and now - self._answered_due > self.limits.timeout:
            problems.append("No fresh commands arrive. Check that perception and explorer run.")
        if self.limits.centred and self._placed and self._watch.jumped:
            problems.append(
                "The odometry jumped, so the fence is lost. Put the robot in the middle of its "
                "space, and call the service `recentre`."
            )
        elif self._placed and (hazard := self._too_near()):
            problems.append(f"The robot is too near the {hazard}. Move it to open floor.")
        return problems

    def arm(self, now: float) -> list[str]:
        """Start the nudge, which driving follows; or return the problems that forbid it."""
        if self.armed:
            return []
        if problems := self.problems(now):
            return problems
        if not self._placed and (pose := self._watch.pose):
            self._origin, self._placed, self._watch = pose, True, self._new_watch()
            self._watch.pose = Pose(0.0, 0.0)
            if hazard := self._too_near():
                return [f"The robot is too near the {hazard}. Widen guard.fence around it."]
        self._heading_checked &= not self._watch.jumped
        self._watch.jumped = False
        self._checking_heading = not self._within(nudge.DRIVE)
        self._nudge = nudge.nudge(self._robot, self.base, self._checking_heading)
        next(self._nudge)
        self._armed_at = now
        self.state, self.reason = "nudging", "Checking the wheels, the marker and the latency."
        return []

    def recentre(self) -> list[str]:
        """Lay a centred fence anew at the next arming; or return why not."""
        if self.armed or not self.limits.centred:
            return ["Only a disarmed robot whose fence is `centred` can be recentred."]
        self._origin, self._placed, self._watch = Pose(0.0, 0.0), False, self._new_watch()
        return []

    def disarm(self, reason: str) -> None:
        self.driver.stop()
        self.state, self.reason, self._nudge = "disarmed", reason, None

    def fault(self, reason: str) -> None:
        """Stop until armed again. The first reason is kept."""
        if self.state != "fault":
            self.disarm(reason)
            self.state = "fault"

    def watch(self, now: float) -> None:
        """Keep the deadlines. Call this often."""
        timeout = self.limits.timeout
        if not self.armed or now - self._answered_due <= timeout:
            return
        # Answering the service can hold the driver up, and a nudge begins by standing still.
        if now - self._armed_at < nudge.LOOK:
            return
        if self._waiting and now - self._scene_due < timeout - self._robot.step / 2:
            self.fault(f"Commands are stale: the newest answers a scene over {timeout:g} s old.")
        else:
            self.fault(
                f"Poses are stale or frozen: the newest is over {timeout:g} s old. If the camera "
                "is well, the computer is too busy: free it, or raise guard.timeout."
            )

    def see(self, scene: Scene, now: float) -> None:
        self.watch(now)
        if not math.isfinite(scene.time):
            return
        due = self._clock.hear(scene.time, now)
        if not self.armed:
            self._clock.forget()
        elif due <= self._scene_due - self._robot.step:
            self.fault("The poses' clock went backwards.")
        elapsed, self._scene_came, self._scene_due = now - self._scene_came, now, due
        observation = perceive(self._robot, scene)
        scene = seen_from(self._origin, scene)
        pose = scene.poses.get(self.base.object)
        if self.state != "driving":
            self._fence.see(scene)
        elif pose is None:
            self.driver.stop()
            self._driving_from = due  # answers to earlier scenes must not start it again
        self._waiting[scene.tick] = scene, observation, due
        self._newest_tick = scene.tick
        if len(self._waiting) > _MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]

        problem = self._watch.see(scene, due, self._is_under_way())
        if pose and any(self._fence.arena.within(0.0, pose, {})):
            problem = problem or "The robot has crossed the fence."
        if problem and self.armed:
            self.fault(problem)
        if self._nudge and pose:
            self._go_on_nudging(
                self._nudge, nudge.Sample(due, now, pose, self.driver.output), elapsed
            )
        elif self._nudge:
            self.fault("The robot went out of sight during the nudge.")

    def is_early(self, command: Command) -> bool:
        """Whether a command has overtaken its scene."""
        return command.tick > self._newest_tick

    def obey(self, command: Command, now: float) -> Step | None:
        """Drive by a command if the robot may, and return the step if it did."""
        self.watch(now)
        waiting = self._waiting.pop(command.tick, None)
        if waiting is None or waiting[2] < max(now - self.limits.timeout, self._answered_due):
            self.dropped += 1
            return None
        scene, observation, due = waiting
        self._answered_due = due
        if self.state != "driving" or due < self._driving_from:
            return None
        if not self._has_driven:  # the run may have had an earlier driver, before a battery swap
            observation, self._has_driven = replace(observation, reset=True), True
        step = self.driver.drive(scene, observation, command)
        self.reason = step.override
        if step.override not in ("fence", *self._fence.obstacles):
            self._free_at = now
        if step.override == BAD_COMMAND:
            self.fault(f"The command {list(command.motors)} is not two finite numbers.")
        elif now - self._free_at > _LONGEST_TURNING:
            self.fault("The robot is boxed in: no heading leads away. Give it more room.")
        elif command.finished:
            self.disarm("The run has finished.")
        return step

    def _go_on_nudging(
        self,
        moves: Generator[Motors, nudge.Sample, nudge.Verdict],
        sample: nudge.Sample,
        elapsed: float,
    ) -> None:
        try:
            self.driver.nudge(moves.send(sample), elapsed)
        except StopIteration as end:
            verdict: nudge.Verdict = end.value
            if verdict.problem:
                self._heading_checked = False
                self.fault(verdict.problem)
                return
            self._heading_checked |= self._checking_heading
            self.latency = verdict.latency
            self._fence.latency = max(self.limits.latency, _LATENCY_MARGIN * verdict.latency)
            self.state, self.reason, self._nudge = "driving", "", None
            self._driving_from = self._free_at = sample.due

    def _is_under_way(self) -> bool:
        pace = max(map(abs, self.driver.output)) / self._robot.top_command
        return self.state == "driving" and pace >= nudge.PACE

    def _too_near(self) -> str:
        """An unchecked heading needs room for the nudge's drive in every direction."""
        if not self._heading_checked or self._watch.jumped:
            return self._within(nudge.DRIVE)
        pose = self._watch.pose
        return "fence" if pose and any(self._fence.arena.within(0.0, pose, {})) else ""

    def _within(self, distance: float) -> str:
        fence, pose = self._fence, self._watch.pose
        hazards = fence.arena.within(distance + fence.reach, pose, fence.obstacles) if pose else ()
        return next((hazard.name for hazard in hazards), "")

    def _new_watch(self) -> PoseWatch:
        limits = self.limits
        return PoseWatch(self.base.object, self._fence, limits.pose_error, limits.timeout)
