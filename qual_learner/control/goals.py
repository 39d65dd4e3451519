"""Goals that lie where the guard does not let the robot go."""

from collections.abc import Mapping

from qual_learner.control.driver import Driver
from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot


def refuse_forbidden(robot: Robot, ranges: Mapping[str, tuple[float, float]]) -> None:
    """`ranges` are a goal's, by sensor. The margin is the least: a nudge may widen it."""
    fence = Driver(robot, real_time=robot.world is None).fence
    if not (fence and robot.base and robot.guard):
        return
    arena, own = fence.arena.shrunk(fence.overrun), robot.base.object
    for name, (low, high) in ranges.items():
        sensor = robot.variables[name]
        if sensor.kind == "distance" and own in (sensor.of, sensor.from_):
            if arena.clearance and high <= arena.clearance:
                raise InputError(
                    f"goal: the guard keeps {name} above {arena.clearance:.2f} m, which is "
                    "guard.clearance and a margin to stop in."
                )
        elif sensor.kind == "position" and sensor.of == own and arena.box:
            least, most = arena.box[sensor.axis == "y" :: 2]
            if not robot.guard.centred and (high <= least or low >= most):
                raise InputError(
                    f"goal: the guard keeps {name} between {least:.2f} and {most:.2f} m, which is "
                    "guard.fence less the body and a margin to stop in."
                )
