"""The `world` section of a robot file: a built-in world's truth, which no learner reads."""

from dataclasses import dataclass

from qual_learner.core.errors import InputError
from qual_learner.core.records import require_not_negative, require_positive

_MOST_DAMPING = 10_000  # per second


@dataclass(frozen=True)
class TraySettings:
    """A hand driven by two forces, and a block on a tray. Units are SI.

    Attributes:
        wall: The hand's centre stays within this of the origin, on each axis.
        edge: The block falls when its centre is beyond this, on either axis.
        placed_within: A reset puts the block's centre within this, on each axis.
        patience: The block is also reset after this many steps unmoved.
        resets: If false, the block is never put back.
    """

    mass: float
    coulomb_friction: float
    viscous_friction: float
    wall: float
    edge: float
    placed_within: float
    patience: int
    resets: bool = True

    def __post_init__(self) -> None:
        require_positive(self, "mass", "wall", "edge", "placed_within", "patience")
        require_not_negative(self, "coulomb_friction", "viscous_friction")
        if self.viscous_friction > _MOST_DAMPING * self.mass:
            raise InputError(f"mass: expected at least viscous_friction / {_MOST_DAMPING}.")


@dataclass(frozen=True)
class FloorSettings:
    """A differential drive, with a ball at the origin.

    Attributes:
        start_distance: The least and greatest distance from the ball at the start, in metres.
    """

    start_distance: tuple[float, float]


@dataclass(frozen=True)
class WorldSettings:
    """One kind of world, and what spoils the robot's view of it.

    Attributes:
        position_noise: The standard deviation of each coordinate, in metres.
        heading_noise: Likewise for headings, in radians.
        delay: Steps between a command and its reaching the motors.
        lost_frames: The share of scenes in which nothing is seen.
    """

    tray: TraySettings | None = None
    floor: FloorSettings | None = None
    position_noise: float = 0.0
    heading_noise: float = 0.0
    delay: int = 0
    lost_frames: float = 0.0

    def __post_init__(self) -> None:
        if (self.tray is None) == (self.floor is None):
            raise InputError("tray: expected either this key or floor, and not both.")
        require_not_negative(self, "position_noise", "heading_noise", "delay", "lost_frames")
