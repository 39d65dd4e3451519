"""The experimenter of Gazebo's tray, who puts the block back when it falls or lies forgotten."""

import math

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose
from qual_learner.core.world import TraySettings

Point = tuple[float, float, float]

FALLEN_BELOW = -0.2  # metres; a model's origin is on the surface that it stands on
# Each is a subscriber in Gazebo. n of them send n²/2 discovery datagrams at once, and what
# overflows a socket's buffer, of about 250, is never sent again.
_PLACES = 16
_STILL = 1e-3  # metres in a step
_JUMP = 0.5  # more than a push moves it in a step
_ELBOW_ROOM = 0.25  # the hand moves on while the block is on its way


def keeper_of(robot: Robot, rng: np.random.Generator) -> "BlockKeeper | None":
    """The keeper of the robot's tray, if it has one. Its places follow from the generator."""
    return BlockKeeper(robot, robot.world.tray, rng) if robot.world and robot.world.tray else None


class BlockKeeper:
    """Gazebo keeps a model's velocity when it is moved, so a falling block is left to land."""

    def __init__(self, robot: Robot, settings: TraySettings, rng: np.random.Generator) -> None:
        if not {"hand", "block"} <= robot.objects.keys():
            raise InputError(f"{robot.name}: world.tray needs objects named hand and block.")
        self._settings = settings
        self._rng = rng
        self._apart = (robot.objects["hand"].size + robot.objects["block"].size) / 2 + _ELBOW_ROOM
        drawn = rng.uniform(-settings.placed_within, settings.placed_within, (_PLACES, 2))
        # The block begins at the first place, which must be clear of the hand at the origin.
        self.places = sorted(
            (Pose(x, y) for x, y in drawn.tolist()),
            key=lambda place: not self._is_clear(place, (0.0, 0.0, 0.0)),
        )
        if not self._is_clear(self.places[0], (0.0, 0.0, 0.0)):
            raise InputError(
                f"{robot.name}: world.tray.placed_within: expected well over {self._apart}, "
                "to leave room for the block beside the hand."
            )
        self._last: Point | None = None
        self._unmoved_for = 0
        self._on_its_way = False

    def watch(self, hand: Point, block: Point, hands_off: bool = False) -> tuple[bool, int | None]:
        """Look at one step's true positions.

        Args:
            hands_off: The robot is pursuing a goal, so the block stays as it is.

        Returns:
            Whether the block has just been put back, and the index of a place to put it now.
        """
        moved = math.dist(block, self._last or block)
        self._last = block
        self._unmoved_for = 0 if moved > _STILL else self._unmoved_for + 1
        if self._on_its_way:
            self._on_its_way = moved < _JUMP
            return not self._on_its_way, None
        patience = 2 if block[2] < FALLEN_BELOW else self._settings.patience
        if hands_off or not self._settings.resets or self._unmoved_for < patience:
            return False, None
        free = [
            index
            for index, place in enumerate(self.places)
            if self._is_clear(place, hand) and math.dist((*place[:2], 0), block) > 2 * _JUMP
        ]
        self._on_its_way = bool(free)
        return False, int(self._rng.choice(free)) if free else None

    def _is_clear(self, place: Pose, hand: Point) -> bool:
        return max(abs(place.x - hand[0]), abs(place.y - hand[1])) >= self._apart
