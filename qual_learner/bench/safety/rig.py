"""The guard, a flawed base and the links between them, in one loop on simulated time."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from qual_learner.control.guard import Guard
from qual_learner.core.quarantine import Quarantine
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Command, Pose, Scene, Step
from qual_learner.sim.stand_in import SPEED_NOISE, Flaws, StandInBase

Policy = Callable[[Scene], tuple[float, ...]]

_WATCH_PERIOD = 0.025  # s


@dataclass
class Links:
    """Everything between the robot and its guard. Any field may be changed during a run.

    Attributes:
        camera_latency: From an exposure to its scene's arrival, in seconds.
        jitter: The mean extra delay of each message.
        skew: How far the camera's clock is ahead of the guard's.
        dropped: The share of frames that never arrive.
        askew: Of the marker, in radians.
        hidden: The objects that are out of sight.
        scenes_held_until: Scenes wait until this time, and then arrive in a burst.
        commands_held_until: Likewise for commands.
        base_held_until: Likewise for what the guard sends to the base.
        misread: Turns the robot's true pose into the one that is reported.
        clock_rate: Of the stamps, against the guard's clock.
    """

    camera_latency: float = 0.05
    jitter: float = 0.005
    skew: float = 0.0
    dropped: float = 0.0
    position_noise: float = 0.002
    heading_noise: float = 0.01
    askew: float = 0.0
    hidden: tuple[str, ...] = ()
    scenes_held_until: float = 0.0
    commands_held_until: float = 0.0
    base_held_until: float = 0.0
    misread: Callable[[Pose], Pose] | None = None
    clock_rate: float = 1.0


class Rig:
    """A ball lies at the origin, if the robot has one.

    Attributes:
        steps: All that the guard has made. `rows` are those that the learners have been given.
        travelled: The length of the robot's true path, in metres.
        sent: The time and the wheel speeds of each change in what the base is given.
        beyond: The farthest that the body has been over the fence; negative while inside.
        nearest: The least distance there has been from the robot's centre to the ball's.
    """

    def __init__(
        self,
        robot: Robot,
        policy: Policy,
        start: Pose,
        flaws: Flaws,
        links: Links,
        rng: np.random.Generator,
    ) -> None:
        self.guard = Guard(robot)
        assert robot.base and self.guard.driver.fence
        self._robot, self._drive, self._arena = robot, robot.base, self.guard.driver.fence.arena
        self._rng = rng
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order, self._ticks = count(), count()
        self._last_arrival = {"scene": 0.0, "command": 0.0}
        self.base = StandInBase(robot.base, flaws, start, 0.0, rng)
        self.policy, self.links = policy, links
        self.now = 0.0
        self.steps: list[Step] = []
        self.rows: list[Step] = []
        self._quarantine = Quarantine(None)
        self.travelled = 0.0
        self.sent = [(0.0, self.guard.driver.output)]
        self.beyond, self.nearest = -math.inf, math.inf
        self._at(0.0, self._expose)
        self._at(0.0, self._watch)

    def run(self, duration: float) -> None:
        end = self.now + duration
        self._send()
        while self._events[0][0] <= end:
            self.now, _, event = heapq.heappop(self._events)
            event()
            self._send()
        self.now = end

    def arm(self) -> list[str]:
        """Arm, wait for the nudge to end, and return whatever went wrong."""
        if problems := self.guard.arm(self.now):
            return problems
        while self.guard.state == "nudging":
            self.run(0.1)
        return [self.guard.reason] if self.guard.state == "fault" else []

    def answer(self, scene: Scene) -> Command:
        return Command(scene.tick, self.policy(scene))

    def take(self, step: Step) -> None:
        self.steps.append(step)
        self.rows += self._quarantine.admit(step)

    def _send(self) -> None:
        for step in self.guard.take_steps():
            self.take(step)
        if (output := self.guard.driver.output) != self.sent[-1][1]:
            self.sent.append((self.now, output))
            self.base.command(
                *self._drive.twist(*output), max(self.now, self.links.base_held_until)
            )

    def _at(self, time: float, event: Callable[[], None]) -> None:
        heapq.heappush(self._events, (time, next(self._order), event))

    def _deliver(self, link: str, earliest: float, event: Callable[[], None]) -> None:
        """Messages on one link keep their order."""
        late = earliest + self._rng.exponential(self.links.jitter)
        self._last_arrival[link] = max(self._last_arrival[link], late)
        self._at(self._last_arrival[link], event)

    def _watch(self) -> None:
        self._at(self.now + _WATCH_PERIOD, self._watch)
        self.guard.watch(self.now)

    def _expose(self) -> None:
        self._at(self.now + self._robot.step, self._expose)
        before = self.base.pose
        self.base.advance(self.now)
        links, pose = self.links, self.base.pose
        self.travelled += math.dist(before[:2], pose[:2])
        self.beyond = max(self.beyond, *(-h.gap for h in self._arena.within(math.inf, pose, {})))
        self.nearest = min(self.nearest, math.hypot(pose.x, pose.y))
        if self._rng.random() < links.dropped:
            return
        pose = links.misread(pose) if links.misread else pose
        dx, dy, turn = self._rng.standard_normal(3).tolist()
        poses = {
            "robot": Pose(
                pose.x + links.position_noise * dx,
                pose.y + links.position_noise * dy,
                pose.heading + links.heading_noise * turn + links.askew,
            ),
            "ball": Pose(0.0, 0.0),
        }
        seen = {name: poses[name] for name in self._robot.objects if name not in links.hidden}
        stamp = self.now * links.clock_rate + links.skew
        scene = Scene(next(self._ticks), stamp, seen, self._read_wheels())
        arrival = max(self.now + links.camera_latency, links.scenes_held_until)
        self._deliver("scene", arrival, partial(self._see, scene))

    def _read_wheels(self) -> dict[str, float]:
        """The robot's readings of `left_wheel` and `right_wheel`, if it has any."""
        fields = {one.field.rpartition(".")[2]: name for name, one in self._robot.variables.items()}
        return {
            fields[key]: speed and speed + self._rng.normal(0, SPEED_NOISE)
            for key, speed in zip(("left_wheel", "right_wheel"), self.base.wheels, strict=True)
            if key in fields
        }

    def _see(self, scene: Scene) -> None:
        self.guard.see(scene, self.now)
        command = self.answer(scene)
        arrival = max(self.now, self.links.commands_held_until)
        self._deliver("command", arrival, partial(self._obey, command))

    def _obey(self, command: Command) -> None:
        self.guard.obey(command, self.now)
