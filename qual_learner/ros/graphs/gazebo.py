"""A run in Gazebo: finding its files and programs, and the graph that starts them.

A Gazebo robot is three files side by side: NAME.yaml, NAME.sdf and NAME.bridge.yaml.
"""

import shutil
import uuid
from pathlib import Path

from ament_index_python.packages import PackageNotFoundError, get_package_prefix

from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import RunSettings
from qual_learner.core.shipped import SHIPPED_WORLDS
from qual_learner.ros.graphs.graph import LOCAL_ONLY, Graph, NodeSpec, Program, learning_nodes
from qual_learner.sim.gazebo_bridge import bridge_for_run
from qual_learner.sim.gazebo_sdf import GZ_ANSWERS, world_for_run
from qual_learner.storage.robot_file import load_robot
from qual_learner.worlds import world_generator

_SHIPPED = {"baby": "baby", "ball": "ball", "ball_arena": "ball"}
_INSTALL = "sudo apt install ros-$ROS_DISTRO-ros-gz"
# Our own nodes notice when the launcher is killed. These programs must be made to.
_END_WITH_LAUNCHER = ("setpriv", "--pdeathsig", "KILL")
# gz-transport tells a publisher of each subscriber once, by UDP, and sends nothing to those that it
# has not heard of. If the bridge is up first, the world's n subscribers to one topic announce
# themselves n²/2 times at once, which can overflow a socket. So it waits for the world to load.
_ONCE_LOADED = f'until "$0" topic --list | grep -qx {GZ_ANSWERS}; do sleep 0.2; done; exec "$@"'


def gazebo_robot(name: str) -> str:
    """Give the robot file to use in Gazebo, once all that the run needs has been found."""
    path = SHIPPED_WORLDS / f"{_SHIPPED[name]}.yaml" if name in _SHIPPED else Path(name)
    for needed in (path, path.with_suffix(".sdf"), path.with_suffix(".bridge.yaml")):
        if not needed.expanduser().is_file():
            raise InputError(
                f"{needed}: no such file. In Gazebo a robot is {', '.join(_SHIPPED)}, "
                "or a NAME.yaml with NAME.sdf and NAME.bridge.yaml beside it."
            )
    _find_gazebo()
    _find_bridge()
    return str(path.expanduser().resolve())


def gazebo_graph(settings: RunSettings, namespace: str = "sim", gui: bool = False) -> Graph:
    """Write the run's world and bridge file into its folder, and list all that is to be started.

    Args:
        settings: Its robot is one that `gazebo_robot` gave, and its folder exists.
    """
    if settings.camera_options:
        raise InputError(
            f"{next(iter(settings.camera_options))} is an option of the built-in worlds' camera. "
            "Gazebo's is set in the world's SDF."
        )
    path = Path(settings.robot)
    rng = world_generator(settings.seed, settings.start)
    text = world_for_run(path.with_suffix(".sdf"), load_robot(path), rng, settings.camera, gui)
    world = Path(settings.out, "world.sdf").resolve()
    world.write_text(text, encoding="utf-8")
    bridge = world.with_suffix(".bridge.yaml")
    bridge.write_text(bridge_for_run(path.with_suffix(".bridge.yaml")), encoding="utf-8")

    # Gazebo's topics have no namespace, so each run takes a partition of its own.
    environment = {"GZ_PARTITION": f"qual_learner_{uuid.uuid4().hex[:8]}"}
    # Asked for both at once, `gz sim` would fork them into process groups that outlive it.
    gz = (*_END_WITH_LAUNCHER, _find_gazebo(), "sim")
    server = Program("gz_server", (*gz, "-s", "--headless-rendering", str(world)), environment)
    window = Program("gz_gui", (*gz, "-g"), environment, essential=False)
    bridge_command = (
        *(*_END_WITH_LAUNCHER, "sh", "-c", _ONCE_LOADED, _find_gazebo()),
        *(_find_bridge(), "--ros-args", "--log-level", "warn"),
        *("-r", f"__ns:=/{namespace.strip('/')}"),
        *("-p", f'config_file:="{bridge}"'),
    )
    members: tuple[NodeSpec | Program, ...] = (
        server,
        *([window] if gui else []),
        Program("ros_gz_bridge", bridge_command, environment),
        NodeSpec("gazebo"),
        *([NodeSpec("tracker")] if settings.camera else []),
        *learning_nodes(NodeSpec("driver", {"publish_motors": True})),
    )
    return Graph(settings, members, namespace, LOCAL_ONLY)


def _find_gazebo() -> str:
    program = shutil.which("gz")
    if program is None:
        raise InputError(
            f"Gazebo is not installed: there is no `gz` on the PATH. Run `{_INSTALL}`, and source "
            "ROS again. world:=builtin needs no Gazebo."
        )
    return program


def _find_bridge() -> str:
    try:
        prefix = get_package_prefix("ros_gz_bridge")
    except PackageNotFoundError:
        raise InputError(
            f"ros_gz_bridge is not installed. Run `{_INSTALL}`. world:=builtin needs no bridge."
        ) from None
    return str(Path(prefix, "lib", "ros_gz_bridge", "parameter_bridge"))
