"""Ways for poses to keep coming and be wrong, and for wheels to stop obeying, in the rig."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qual_learner.bench.safety.rig import Links, Rig
from qual_learner.sim.stand_in import Flaws

SHIFT = "the position shifts by 0.1 to 0.3 m"

Mishap = Callable[[Rig, np.random.Generator], None]


def _marker_falls(rig: Rig, _: np.random.Generator) -> None:
    fallen = rig.base.pose
    rig.links.misread = lambda _: fallen
    rig.links.position_noise = 0.0005


def _pose_freezes(rig: Rig, rng: np.random.Generator) -> None:
    _marker_falls(rig, rng)
    rig.links.position_noise = rig.links.heading_noise = 0.0


def _heading_turns(rig: Rig, rng: np.random.Generator) -> None:
    rig.links.hidden = ("robot",)
    rig.run(0.8)
    rig.links.askew += rng.choice([-1, 1]) * math.radians(rng.uniform(30, 180))
    rig.links.hidden = ()


def _pose_shifts(rig: Rig, rng: np.random.Generator) -> None:
    angle, far = rng.uniform(0, math.tau), rng.uniform(0.1, 0.3)
    dx, dy = far * math.cos(angle), far * math.sin(angle)
    rig.links.misread = lambda pose: pose._replace(x=pose.x + dx, y=pose.y + dy)


def _wheel_jams(rig: Rig, rng: np.random.Generator) -> None:
    rig.base.flaws = replace(rig.base.flaws, gains=(0.0, 1.0) if rng.random() < 0.5 else (1.0, 0.0))


def _wheels_stall(rig: Rig, _: np.random.Generator) -> None:
    """To a camera, a robot that is held off the floor looks the same."""
    rig.base.flaws = replace(rig.base.flaws, gains=(0.0, 0.0))


WRONG_POSES: dict[str, Mishap] = {
    "the marker falls off": _marker_falls,
    "the pose freezes, with fresh stamps": _pose_freezes,
    "the heading is 30° to 180° wrong after 0.8 s hidden": _heading_turns,
    SHIFT: _pose_shifts,
}
STALLS: dict[str, Mishap] = {
    "one wheel jams": _wheel_jams,
    "both stall, or the robot is lifted": _wheels_stall,
}
MISHAPS = WRONG_POSES | STALLS


def mend(rig: Rig, flaws: Flaws, links: Links) -> None:
    rig.base.flaws, rig.links = flaws, replace(links)
