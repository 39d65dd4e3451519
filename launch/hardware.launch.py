"""Learn on a physical robot: ros2 launch qual_learner hardware.launch.py robot:=my_robot.yaml"""

from dataclasses import replace

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from qual_learner.ros.graphs.hardware import check_hardware, hardware_graph
from qual_learner.ros.graphs.launching import declare_settings, given_settings, is_on, launch_run
from qual_learner.ros.graphs.viewers import viewer_nodes
from qual_learner.running import prepare_run
from qual_learner.storage.robot_file import load_robot

SETTINGS = ("strategy", "seed", "steps", "out", "resume", "model")


def generate_launch_description() -> LaunchDescription:
    def argument(name: str, default: str | None, description: str) -> DeclareLaunchArgument:
        return DeclareLaunchArgument(name, default_value=default, description=description)

    return LaunchDescription(
        [
            argument("robot", None, "the file that `calibrate` wrote, or a robot with no camera"),
            *declare_settings(SETTINGS),
            argument("namespace", "", "of every node, and of the base's and camera's topics"),
            argument("driver", "true", "false if hardware_driver runs on the robot"),
            argument("rviz", "false", "show the world and the model in RViz"),
            argument("rqt", "false", "show the model in rqt, with buttons to arm and stop"),
            OpaqueFunction(function=start),
        ]
    )


def start(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    driver, rviz, rqt = (is_on(context, name) for name in ("driver", "rviz", "rqt"))
    check_hardware(load_robot(arguments["robot"]))
    viewers = viewer_nodes(arguments["robot"], rviz, rqt) if rviz or rqt else ()
    given = given_settings(context, SETTINGS) | {"robot": arguments["robot"], "lock_step": False}
    settings, robot = prepare_run(given)
    # Without its namespace, the recorded command would drive another robot.
    where = {"namespace": arguments["namespace"]} if arguments["namespace"] else {}
    settings = replace(settings, command=settings.launch_line("hardware.launch.py", **where))
    return launch_run(hardware_graph(settings, robot, arguments["namespace"], driver), viewers)
