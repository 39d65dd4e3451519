"""Show a saved model, with no robot: ros2 launch qual_learner inspect.launch.py model:=FILE"""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction

from qual_learner.core.errors import InputError
from qual_learner.core.model import Model
from qual_learner.core.run_settings import RunSettings
from qual_learner.report.text import summarise
from qual_learner.ros.graphs.graph import Graph
from qual_learner.ros.graphs.launching import (
    declare_params_file,
    given_settings,
    is_on,
    launch_actions,
)
from qual_learner.ros.graphs.viewers import WINDOWS, missing_packages, robot_to_draw, viewer_nodes
from qual_learner.storage.model_file import load_model


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="a saved model.json"),
            DeclareLaunchArgument(
                "robot", default_value="", description="whose floor to draw (usually the model's)"
            ),
            DeclareLaunchArgument(
                "namespace", default_value="inspect", description="of every node"
            ),
            *(
                DeclareLaunchArgument(
                    window,
                    default_value=str(not missing_packages(window)).lower(),
                    description=f"open {window}; true by default where it is installed",
                )
                for window in WINDOWS
            ),
            declare_params_file(),
            OpaqueFunction(function=start),
        ]
    )


def start(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    given_settings(context, ("robot",))
    path, namespace = Path(arguments["model"]).expanduser().resolve(), arguments["namespace"]
    model = load_model(path)
    robot = choose_robot(model, arguments["robot"])
    rviz, rqt = is_on(context, "rviz"), is_on(context, "rqt")
    nodes = viewer_nodes(robot, rviz, rqt, serve=True)
    topics = f"/{namespace.strip('/')}/{{model, rules/model, tree/model, markers}}"
    unseen = "" if rviz or rqt else ", without RViz or rqt,"
    return [
        LogInfo(msg=f"{summarise(model)}\n\nPublishing {topics}{unseen} until Ctrl-C."),
        *launch_actions(context, Graph(RunSettings(robot, model=str(path)), nodes, namespace)),
    ]


def choose_robot(model: Model, given: str) -> str:
    """The model's own robot is only a default: its file may be on another machine."""
    name = given or model.provenance.robot
    try:
        robot = robot_to_draw(name)
        if robot and robot.schema.names != model.schema.names:
            raise InputError(f"robot: {name} has other variables than the model.")
    except InputError:
        if given:
            raise
        return ""
    return name
