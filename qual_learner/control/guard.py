"""The guard of a robot that runs in real time: arming, faults and deadlines.

It is told the time, and reads no clock itself. A command is good only until `timeout` after
the scene that it answers was due, so silence anywhere upstream ends in a stop. A
short silence is only a pause: the robot carries on if it is then where its commands put it.
"""

import cmath
import math
from collections import deque
from collections.abc import Generator
from dataclasses import replace
from typing import Literal

from qual_learner.control import nudge
from qual_learner.control.clock import RemoteClock
from qual_learner.control.driver import BAD_COMMAND, TESTING, Driver, Motors
from qual_learner.control.motion_watch import CommandLog, MotionWatch, Response
from qual_learner.control.pose_watch import LONGEST_PAUSE, PoseWatch, seen_from
from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.steps import NOT_AS_TOLD, Command, Observation, Pose, Scene, Step
from qual_learner.perception.variables import perceive

State = Literal["disarmed", "nudging", "driving", "fault"]

_LATENCY_MARGIN = 1.5
_MOST_WAITING = 256  # scenes
_RECENTLY = 1.0  # s
_LONGEST_TURNING = 15.0  # s
_MOST_UNCONFIRMED = 200  # rows; a wheel that is told to creep stays in doubt for long
_HARMFUL_DRIFT, _TELLING_DRIFT = 0.02, 0.002  # of the stamps' rate
_PAUSED = "Waiting for fresh poses and commands."


class Guard:
    """After any call, `driver.output` is what the base must be given.

    Attributes:
        reason: Why the robot is in this state, or what overrides the explorer just now.
        latency: As the last nudge measured it, in seconds.
        pauses: How often stale data has stopped the robot.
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
        self._has_driven = self._is_hidden = False
        self._scene_due = self._answered_due = self._scene_came = -math.inf
        self._driving_from = self._free_at = math.inf
        self._nudge: Generator[Motors, nudge.Sample, nudge.Verdict] | None = None
        self._heading_checked = self._checking_heading = False
        self._log = CommandLog()
        self._response = Response(self.limits.latency)
        self._motion = self._new_motion_watch()
        self._unconfirmed: deque[float] = deque(maxlen=_MOST_UNCONFIRMED)  # when each row was given
        self._steps: list[Step] = []
        self._last_step: Step | None = None
        self._now = -math.inf
        self._stale = self._alarm = ""
        self.state: State = "disarmed"
        self.reason = "It has not been armed."
        self.latency = math.nan
        self.dropped = self.pauses = 0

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
        if now - self._scene_came < _RECENTLY and (drift := self._drift(_HARMFUL_DRIFT)):
            return [drift]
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
            self._watch.pose, self._motion = Pose(0.0, 0.0), self._new_motion_watch()
            if hazard := self._too_near():
                return [f"The robot is too near the {hazard}. Widen guard.fence around it."]
        self._heading_checked &= not self._watch.jumped
        self._watch.jumped = False
        self._checking_heading = not self._within(nudge.DRIVE)
        drive_gain = None if self._checking_heading else self._response.drive_gain
        self._nudge = nudge.nudge(self._robot, self.base, drive_gain)
        next(self._nudge)
        self._stale = ""
        self.state, self.reason = "nudging", "Checking the wheels, the marker and the latency."
        return []

    def recentre(self) -> list[str]:
        """Lay a centred fence anew at the next arming; or return why not."""
        if self.armed or not self.limits.centred:
            return ["Only a disarmed robot whose fence is `centred` can be recentred."]
        self._origin, self._placed, self._watch = Pose(0.0, 0.0), False, self._new_watch()
        return []

    def disarm(self, reason: str) -> None:
        self._stop(self._now)
        self.state, self.reason, self._nudge = "disarmed", reason, None

    def fault(self, reason: str) -> None:
        """Stop until armed again. The first reason is kept."""
        if self.state != "fault":
            self.disarm(reason)
            self.state = "fault"

    def take_steps(self) -> list[Step]:
        """The rows of the trace that have been made since this was last called."""
        steps, self._steps = self._steps, []
        return steps

    def watch(self, now: float) -> None:
        """Keep the deadlines. Call this often."""
        timeout, before, self._now = self.limits.timeout, self._now, now
        if now < before:
            self._start_afresh()
        if not self.armed or now - self._answered_due <= timeout:
            return
        if not self._stale:
            self._stale, self.pauses = self._what_is_stale(now), self.pauses + 1
            self._stop(min(now, before + timeout))  # if we were held up, the deadman has done it
            self.reason = self.reason if self._nudge else _PAUSED
        if now - self._answered_due > timeout + LONGEST_PAUSE:
            self.fault(f"{self._stale} {self._drift(_TELLING_DRIFT)}".strip())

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
        if self.state != "driving" or self._stale:
            self._fence.see(scene)
        if self.state == "driving" and pose is None:
            self._stop(now)
            self._driving_from = due  # answers to earlier scenes must not start it again
        self._waiting[scene.tick] = scene, observation, due
        self._newest_tick = scene.tick
        if len(self._waiting) > _MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]

        if (problem := self._judge(scene, observation, due)) and self.armed:
            self.fault(problem)
        if self._nudge and pose:
            sample = nudge.Sample(due, now, pose, self._log.travel(now))
            self._go_on_nudging(self._nudge, sample, elapsed)
        elif self._nudge:
            self.fault("The robot went out of sight during the nudge.")

    def is_early(self, command: Command) -> bool:
        """Whether a command has overtaken its scene."""
        return command.tick > self._newest_tick

    def obey(self, command: Command, now: float) -> None:
        """Drive by a command, and make a step of it, if the robot may."""
        self.watch(now)
        waiting = self._waiting.pop(command.tick, None)
        if waiting is None or waiting[2] < max(now - self.limits.timeout, self._answered_due):
            self.dropped += 1
            return
        scene, observation, due = waiting
        self._answered_due, self._stale = due, ""
        if self.state != "driving" or due < self._driving_from:
            return
        if not self._has_driven:  # the run may have had an earlier driver, before a battery swap
            observation, self._has_driven = replace(observation, reset=True), True
        # The explorer repeats an alarm until it has learned anew. Arming again accepts it.
        is_new_alarm, self._alarm = command.alarm not in ("", self._alarm), command.alarm
        if is_new_alarm:
            self._add(self.driver.hold(observation, command, "broken rule"), now)
            self.fault(f"{command.alarm} Check the robot. Armed again, it learns that anew.")
            return
        step = self.driver.drive(scene, observation, command, self._motion.wants_test)
        self._log_output(now)
        self._add(step, now)
        self.reason = step.override
        if step.override not in ("fence", TESTING, *self._fence.obstacles):
            self._free_at = now
        if step.override == BAD_COMMAND:
            self.fault(f"The command {list(command.motors)} is not two finite numbers.")
        elif now - self._free_at > _LONGEST_TURNING:
            self.fault("The robot is boxed in: no heading leads away. Give it more room.")
        elif command.finished:
            self.disarm("The run has finished.")

    def _judge(self, scene: Scene, observation: Observation, due: float) -> str:
        """Name what is wrong with the robot's pose or its motion, if anything."""
        pose = scene.poses.get(self.base.object)
        was_hidden, self._is_hidden = self._is_hidden, pose is None
        problem = self._watch.see(scene, due, self._is_under_way())
        mismatch = self._motion.see(pose, due, was_hidden) if pose and not self._nudge else ""
        if mismatch or self._watch.is_wrong:
            self._disown(observation)
            self._heading_checked, self._motion = False, self._new_motion_watch()
        is_out = pose and any(self._fence.arena.within(0.0, pose, {}))
        return problem or mismatch or ("The robot has crossed the fence." if is_out else "")

    def _add(self, step: Step, now: float) -> None:
        rows, confirmed_until = self._unconfirmed, self._motion.confirmed_until
        rows.append(now)
        while rows and rows[0] < confirmed_until:
            rows.popleft()
        self._last_step = replace(step, unconfirmed=len(rows))
        self._steps.append(self._last_step)

    def _disown(self, observation: Observation) -> None:
        """End the rows with one that tells the learners to pass over all that is unconfirmed."""
        if self.state == "driving" and self._last_step:
            command = Command(observation.tick, self.driver.rest, self._last_step.command.strategy)
            self._steps.append(self.driver.hold(observation, command, NOT_AS_TOLD))
            self._unconfirmed.clear()

    def _start_afresh(self) -> None:
        """A simulation was reset, so every time that is remembered lies in the future."""
        if self.armed:
            self.fault("The clock went backwards.")
        self._clock, self._log, self._heading_checked = RemoteClock(), CommandLog(), False
        self._motion = self._new_motion_watch()
        self._scene_due = self._answered_due = self._scene_came = -math.inf
        for times in (self._waiting, self._unconfirmed, self._watch.seen_at):
            times.clear()

    def _what_is_stale(self, now: float) -> str:
        timeout = self.limits.timeout
        if self._waiting and now - self._scene_due < timeout - self._robot.step / 2:
            return (
                f"Commands are stale: for {LONGEST_PAUSE:g} s none has come within {timeout:g} s "
                "of its scene. Check that perception and explorer run, and the network."
            )
        return (
            f"Poses are stale or frozen: for {LONGEST_PAUSE:g} s none has been under {timeout:g} s "
            "old. If the camera is well, the computer or the network is too busy."
        )

    def _drift(self, least: float) -> str:
        if abs((rate := self._clock.rate) - 1) < least:
            return ""
        return (
            f"The poses' stamps run at {rate:.1%} of the driver's clock. If the robot is "
            "simulated, launch with use_sim_time:=true; otherwise its poses are queueing up."
        )

    def _stop(self, at: float) -> None:
        self.driver.stop()
        self._log_output(at)

    def _log_output(self, now: float) -> None:
        left, right = self.driver.output
        self._log.record(now, (left * self.base.wheel_radius, right * self.base.wheel_radius))

    def _go_on_nudging(
        self,
        moves: Generator[Motors, nudge.Sample, nudge.Verdict],
        sample: nudge.Sample,
        elapsed: float,
    ) -> None:
        try:
            wheels = moves.send(sample)
            self.driver.nudge(self.driver.rest if self._stale else wheels, elapsed)
            self._log_output(sample.now)
        except StopIteration as end:
            verdict: nudge.Verdict = end.value
            if verdict.problem:
                self._heading_checked = False
                self.fault(verdict.problem)
                return
            self._heading_checked |= self._checking_heading
            self._response, self.latency = verdict.response, verdict.response.latency
            self._fence.latency = max(self.limits.latency, _LATENCY_MARGIN * self.latency)
            self._motion = self._new_motion_watch()
            self._motion.see(sample.pose, sample.due)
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

    def _new_motion_watch(self) -> MotionWatch:
        # The nudge's turn has shown that both wheels roll at this speed.
        sure_speed = 0.99 * nudge.spin_speed(self._robot, self.base) * self.base.wheel_radius
        return MotionWatch(self.base, self._log, self._response, self.limits.pose_error, sure_speed)

    def _new_watch(self) -> PoseWatch:
        limits = self.limits
        return PoseWatch(self.base.object, self._fence, limits.pose_error, limits.timeout)
