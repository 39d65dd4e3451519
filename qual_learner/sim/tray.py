"""Mugan & Kuipers' robot baby: a square hand, driven by two forces, and a block on a tray."""

import math
from collections.abc import Sequence

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose, Scene
from qual_learner.core.world import TraySettings

_ROUNDING = 1e-9  # sides that touch do not overlap


class TrayWorld:
    """The block has no momentum: it moves only while the hand presses on it."""

    def __init__(self, robot: Robot, settings: TraySettings, rng: np.random.Generator) -> None:
        if len(robot.motors) != 2 or not {"hand", "block"} <= robot.objects.keys():
            raise InputError(f"{robot.name}: world.tray needs two motors, a hand and a block.")
        self._settings = settings
        self._step = robot.step
        self._touching = (robot.objects["hand"].size + robot.objects["block"].size) / 2
        if settings.placed_within <= self._touching:
            raise InputError(
                f"{robot.name}: world.tray.placed_within: expected more than {self._touching}, "
                "to leave room for the block beside the hand."
            )
        self._rng = rng
        self._tick = 0
        self._unmoved_for = 0
        self._was_reset = False
        self.hand = [0.0, 0.0]
        self.velocity = [0.0, 0.0]
        self.block: list[float] | None = self._free_place()

    def observe(self) -> Scene:
        poses = {"hand": Pose(*self.hand)}
        if self.block is not None:
            poses["block"] = Pose(*self.block)
        return Scene(self._tick, self._tick * self._step, poses, reset=self._was_reset)

    def apply(self, motors: Sequence[float]) -> None:
        self._tick += 1
        self._unmoved_for += 1
        had_fallen = self.block is None
        for axis, force in enumerate(motors):
            self._move_hand(axis, force)
            self._push_block(axis)
        self._was_reset = self._settings.resets and (
            had_fallen or self._unmoved_for >= self._settings.patience
        )
        if self._was_reset:
            self.block = self._free_place()
            self._unmoved_for = 0

    def _move_hand(self, axis: int, force: float) -> None:
        settings, velocity = self._settings, self.velocity[axis]
        # A light hand needs shorter steps, or viscous friction would overshoot and throw it back.
        parts = max(math.ceil(self._step * settings.viscous_friction / settings.mass), 1)
        gain = self._step / parts / settings.mass
        for _ in range(parts):
            velocity += gain * (force - settings.viscous_friction * velocity)
            # Dry friction can bring the hand to rest, but never reverse it.
            slowed = max(abs(velocity) - gain * settings.coulomb_friction, 0)
            velocity = math.copysign(slowed, velocity)
        position = self.hand[axis] + velocity * self._step
        if abs(position) >= settings.wall:
            position, velocity = math.copysign(settings.wall, position), 0.0
        self.hand[axis], self.velocity[axis] = position, velocity

    def _push_block(self, axis: int) -> None:
        if self.block is None or not self._overlaps_hand(self.block):
            return
        side = self.block[axis] - self.hand[axis]
        self.block[axis] = self.hand[axis] + math.copysign(self._touching, side)
        self._unmoved_for = 0
        if abs(self.block[axis]) > self._settings.edge:
            self.block = None

    def _overlaps_hand(self, place: Sequence[float]) -> bool:
        reach = self._touching - _ROUNDING
        return abs(place[0] - self.hand[0]) < reach and abs(place[1] - self.hand[1]) < reach

    def _free_place(self) -> list[float]:
        limit = self._settings.placed_within
        while True:
            place: list[float] = self._rng.uniform(-limit, limit, 2).tolist()
            if not self._overlaps_hand(place):
                return place
