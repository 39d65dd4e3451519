"""Which nodes show a run or a saved model. This is data, for the launch files."""

import atexit
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml
from ament_index_python import get_packages_with_prefixes

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import GYM_PREFIX
from qual_learner.core.shipped import SHIPPED_ROBOTS
from qual_learner.core.steps import FLOOR_FRAME
from qual_learner.report.shapes import PAGE, Frame
from qual_learner.ros.graphs.graph import NodeSpec
from qual_learner.storage.robot_file import load_robot

FIXED_FRAME = FLOOR_FRAME
WINDOWS = {"rviz": ("rviz2", "tf2_ros"), "rqt": ("rqt_gui", "rqt_gui_py")}  # and their packages

_VIEW_PIXELS = 1180  # across RViz's view, in the shipped window
_PRIVATE_TF = {"/tf": "tf", "/tf_static": "tf_static"}  # nothing is added to a robot's own tree


def robot_to_draw(name: str) -> Robot | None:
    """A recording or a Gymnasium environment has no floor to draw."""
    return load_robot(name) if name and not name.startswith(GYM_PREFIX) else None


def frame_to_draw_in(robot: Robot | None) -> str:
    return robot.frame if robot and robot.frame else FIXED_FRAME


def missing_packages(window: str) -> list[str]:
    return [name for name in WINDOWS[window] if name not in get_packages_with_prefixes()]


def viewer_nodes(
    robot: str, rviz: bool, rqt: bool = False, serve: bool = False
) -> tuple[NodeSpec, ...]:
    """The inspector and the windows asked for. Closing one does not end a run."""
    for window, is_wanted in (("rviz", rviz), ("rqt", rqt)):
        if is_wanted and (missing := missing_packages(window)):
            debs = " ".join(f"ros-$ROS_DISTRO-{name.replace('_', '-')}" for name in missing)
            raise InputError(f"{window} is not installed. On Ubuntu: sudo apt install {debs}")
    nodes = [NodeSpec("inspector", {"serve": serve}, essential=serve)]
    world = robot_to_draw(robot) if rviz else None
    if rviz and world and world.frame:  # in the robot's own TF tree, where a map can be added
        config = write_rviz_config(Frame.of(world), world.frame)
        nodes.append(NodeSpec("rviz2", {}, {}, "rviz2", ("-d", str(config)), False))
    elif rviz:
        config = write_rviz_config(Frame.of(world))
        # RViz complains unless its fixed frame is in TF. It depends on tf2_ros, so this is there.
        frames = ("--frame-id", FIXED_FRAME, "--child-frame-id", f"{FIXED_FRAME}_floor")
        nodes += [
            NodeSpec("static_transform_publisher", {}, _PRIVATE_TF, "tf2_ros", frames, False),
            NodeSpec("rviz2", {}, _PRIVATE_TF, "rviz2", ("-d", str(config)), False),
        ]
    if rqt:
        alone = ("--force-discover", "--standalone", "qual_learner")
        nodes.append(NodeSpec("rqt_gui", {}, {}, "rqt_gui", alone, False))
    return tuple(nodes)


def write_rviz_config(frame: Frame, fixed_frame: str = FIXED_FRAME) -> Path:
    """Copy the shipped config, with its view fitted to the floor, until this process ends."""
    config = yaml.safe_load((SHIPPED_ROBOTS / "view.rviz").read_bytes())
    config["Visualization Manager"]["Global Options"]["Fixed Frame"] = fixed_frame
    x, y = frame.page(PAGE[0] / 2, PAGE[1] / 2)
    scale = _VIEW_PIXELS / (PAGE[0] * frame.point)
    config["Visualization Manager"]["Views"]["Current"] |= {"X": x, "Y": y, "Scale": scale}
    with NamedTemporaryFile("w", prefix="qual_learner_", suffix=".rviz", delete=False) as file:
        yaml.safe_dump(config, file)
    path = Path(file.name)
    atexit.register(path.unlink, missing_ok=True)
    return path
