"""Learn on a physical robot: ros2 launch qual_learner hardware.launch.py robot:=my_robot.yaml"""

from dataclasses import replace

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from qual_learner.core.errors import InputError
from qual_learner.ros.graphs.hardware import check_hardware, hardware_graph
from qual_learner.ros.graphs.launching import (
    declare_params_file,
    declare_record,
    declare_settings,
    given_settings,
    is_on,
    launch_run,
    remove_if_left_empty,
)
from qual_learner.ros.graphs.viewers import viewer_nodes
from qual_learner.running import prepare_run
from qual_learner.storage.robot_file import load_robot

SETTINGS = ("strategy", "seed", "steps", "out", "resume", "model")


def generate_launch_description() -> LaunchDescription:
    def argument(name: str, default: str, description: str) -> DeclareLaunchArgument:
        return DeclareLaunchArgument(name, default_value=default, description=description)

    return LaunchDescription(
        [
            argument("robot", "", "the file that `calibrate` wrote, or a robot with no camera"),
            *declare_settings(SETTINGS),
            argument("namespace", "", "of every node, and of the base's and camera's topics"),
            argument("driver", "true", "false if hardware_driver runs on the robot"),
            argument("use_sim_time", "", "true for a simulated robot, which publishes /clock"),
            argument("rviz", "false", "show the world and the model in RViz"),
            argument("rqt", "false", "show the model in rqt, with buttons to arm and stop"),
            declare_params_file(),
            declare_record(),
            OpaqueFunction(function=start),
        ]
    )


def start(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    driver, rviz, rqt = (is_on(context, name) for name in ("driver", "rviz", "rqt"))
    given = given_settings(context, ("robot", "use_sim_time", *SETTINGS)) | {"lock_step": False}
    use_sim_time, namespace = given.pop("use_sim_time", False), arguments["namespace"]
    if "robot" not in given:
        raise InputError("robot: expected the robot's file, as in robot:=my_robot.yaml.")
    check_hardware(load_robot(given["robot"]))
    viewers = viewer_nodes(given["robot"], rviz, rqt) if rviz or rqt else ()
    settings, robot = prepare_run(given)
    remove_if_left_empty(settings.out)
    # Without its namespace, the recorded command would drive another robot.
    where = {"namespace": namespace, "use_sim_time": "true" * use_sim_time}
    line = settings.launch_line("hardware.launch.py", **{k: v for k, v in where.items() if v})
    graph = hardware_graph(replace(settings, command=line), robot, namespace, driver, use_sim_time)
    return launch_run(context, graph, viewers)
