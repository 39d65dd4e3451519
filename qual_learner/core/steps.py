"""What passes between the stages of the loop, once for each tick.

world → Scene → perception → Observation → explorer → Command → driver → Step
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

FLOOR_FRAME = "qual_learner"  # of poses, unless the robot file or their source names another
NOT_AS_TOLD = "motion not as told"  # an override that also marks the unconfirmed rows before it


class Pose(NamedTuple):
    """A place on the floor in metres, and a heading in radians, anticlockwise from +x."""

    x: float
    y: float
    heading: float = 0.0

    def advanced(self, speed: float, turn_rate: float, duration: float) -> "Pose":
        """Follow the arc of a constant forward speed and turn rate."""
        half_turn = turn_rate * duration / 2
        chord = speed * duration * (math.sin(half_turn) / half_turn if half_turn else 1.0)
        along = self.heading + half_turn
        return Pose(
            self.x + chord * math.cos(along), self.y + chord * math.sin(along), along + half_turn
        )


@dataclass(frozen=True)
class Scene:
    """The world at one instant, in world coordinates.

    Attributes:
        poses: The objects in view, by name. An unseen object is absent.
        readings: Sensor values that are not poses, by the name of their variable.
        reset: Something was moved by hand since the previous scene, or an episode began.
        frame: The TF frame that the poses are in.
    """

    tick: int
    time: float
    poses: Mapping[str, Pose] = field(default_factory=dict)
    readings: Mapping[str, float] = field(default_factory=dict)
    reset: bool = False
    frame: str = FLOOR_FRAME


@dataclass(frozen=True)
class Observation:
    """A scene as the learners see it: one value for each sensor, NaN where unobserved."""

    tick: int
    time: float
    sensors: tuple[float, ...]
    reset: bool = False


@dataclass(frozen=True)
class Command:
    """The explorer's answer to one observation.

    Attributes:
        intent: What is being tried and why, in words.
        surprised: The observation contradicted the model's prediction.
        refit_rules: The explorer wants the rules fitted again, up to and with this step.
        refit_tree: Likewise for the tree.
        finished: There is nothing more to learn, or the goal holds.
        alarm: The rule that the robot no longer obeys, in words, for as long as that lasts.
        outdated: Motors whose behaviour has just changed, so that their past is no evidence.
    """

    tick: int
    motors: tuple[float, ...]
    strategy: str = ""
    intent: str = ""
    surprised: bool = False
    refit_rules: bool = False
    refit_tree: bool = False
    finished: bool = False
    alarm: str = ""
    outdated: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    """One row of the trace: an observation, and what the motors were given from then on.

    Attributes:
        command: What the explorer asked for.
        motors: What was applied.
        segment: Rises after a reset, an override or a gap.
        override: The guard's reason for replacing the command, or empty.
        unconfirmed: How many of the latest rows, with this one, the motion seen has yet to bear
            out. Only a physical robot has any.
    """

    observation: Observation
    command: Command
    motors: tuple[float, ...]
    segment: int
    override: str = ""
    unconfirmed: int = 0
