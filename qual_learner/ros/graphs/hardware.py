"""The nodes that learn on a physical robot."""

import os
from dataclasses import replace

from qual_learner.control.guard import Guard
from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros.graphs.graph import Graph, NodeSpec, learning_nodes

TRACKED = "tracked"  # the tracker's scenes, when there is more to add to them
DRIVER = NodeSpec("hardware_driver")

_TIMED = (DRIVER.name, "sensors")  # the others go by their messages' stamps
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


def hardware_graph(
    settings: RunSettings,
    robot: Robot,
    namespace: str = "",
    with_driver: bool = True,
    use_sim_time: bool = False,
) -> Graph:
    """Leave the driver out when it runs on the robot. Discovery is as the user has set it."""
    nodes = (*_scene_makers(robot), *learning_nodes(DRIVER if with_driver else None))
    if use_sim_time:  # following /clock costs a node up to a third of a core
        timed = {"use_sim_time": True}
        nodes = tuple(
            replace(one, parameters=timed) if one.name in _TIMED else one for one in nodes
        )
    # BLAS's threads spin on every core while they wait, which starves the loop.
    environment = {name: os.environ.get(name, "1") for name in _BLAS_THREADS}
    return Graph(replace(settings, lock_step=False), nodes, namespace, environment)


def check_hardware(robot: Robot) -> None:
    """Refuse, before anything starts, a robot file that a node would refuse."""
    if robot.camera and robot.camera.view is None:
        raise InputError(
            f"{robot.name}: the camera is not calibrated, so there is no fence yet. Run "
            f"`qual_learner calibrate {robot.camera.topic} --robot {robot.name} --arena WIDTH "
            "DEPTH --out my_robot.yaml`, then launch with robot:=my_robot.yaml."
        )
    Guard(robot)
    for name, thing in robot.objects.items():
        by_camera = bool(robot.camera) and (thing.marker is not None or bool(thing.colour))
        if by_camera == (name in robot.poses):
            raise InputError(
                f"{robot.name}: objects.{name}: expected one source of its pose: either a marker "
                f"or a colour, with a `camera`, or else poses.{name}."
            )
    for name, sensor in robot.variables.items():
        if sensor.kind == "reading" and not sensor.topic:
            raise InputError(f"{robot.name}: variables.{name}: expected topic, type and field.")


def _scene_makers(robot: Robot) -> tuple[NodeSpec, ...]:
    if not robot.camera:
        return (NodeSpec("sensors"),)
    if robot.poses or any(sensor.topic for sensor in robot.variables.values()):
        return NodeSpec("tracker", remappings={"scene": TRACKED}), NodeSpec("sensors")
    return (NodeSpec("tracker"),)
