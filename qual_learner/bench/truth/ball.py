"""What "learned" means for the robot and the ball."""

from dataclasses import dataclass

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.robot import Robot
from qual_learner.core.tree_model import TreeModel
from qual_learner.ppade.lookup import claims, nodes_at

_ANGLES = np.radians(np.arange(-177.5, 180, 5))
_DISTANCES = np.linspace(0.8, 1.6, 5)


@dataclass(frozen=True)
class Score:
    """The share of the grid with both directions right, and that of its worst action × quadrant."""

    accuracy: float
    worst_cell: float

    def passes(self, noisy: bool = False) -> bool:
        least, least_cell = (0.95, 0.75) if noisy else (0.98, 0.90)
        return self.accuracy >= least and self.worst_cell >= least_cell


def grid(robot: Robot) -> dict[str, Floats]:
    """Every action at 72 angles and 5 distances, by the variables' names."""
    action, ba, bd = (
        axis.ravel()
        for axis in np.meshgrid(np.arange(len(robot.actions)), _ANGLES, _DISTANCES, indexing="ij")
    )
    return dict(zip(robot.motors, np.array(robot.actions)[action].T, strict=True)) | {
        "bd": bd,
        "ba": ba,
    }


def true_rates(robot: Robot, columns: dict[str, Floats]) -> Floats:
    """Shape (n, 2): d(bd)/dt = -v·cos ba, and d(ba)/dt = v·sin ba / bd - ω."""
    if robot.base is None:
        raise ValueError(f"{robot.name} has no base.")
    speed, turn_rate = robot.base.twist(*(columns[name] for name in robot.motors))  # type: ignore[arg-type]
    bd, ba = columns["bd"], columns["ba"]
    return np.column_stack((-speed * np.cos(ba), speed * np.sin(ba) / bd - turn_rate))


def score_directions(robot: Robot, directions: Floats) -> Score:
    """Judge the directions of bd and ba that something predicts on the grid."""
    right = (directions == np.sign(true_rates(robot, grid(robot)))).all(axis=1)
    cells = right.reshape(4 * len(robot.actions), -1).mean(axis=1)
    return Score(float(right.mean()), float(cells.min()))


def score(robot: Robot, model: TreeModel) -> Score:
    tree = model.tree
    if not tree.nodes or not {"bd", "ba"} <= set(tree.sensors):
        return Score(0.0, 0.0)
    columns = grid(robot)
    unseen = dict.fromkeys(tree.sensors, np.full_like(columns["bd"], np.nan))
    predicted = claims(tree)[nodes_at(tree, unseen | columns)]
    return score_directions(
        robot, predicted[:, [tree.sensors.index(name) for name in ("bd", "ba")]]
    )
