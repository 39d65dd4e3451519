"""Learn in a simulation: ros2 launch qual_learner sim.launch.py robot:=ball"""

from dataclasses import replace

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros.graphs.gazebo import gazebo_graph, gazebo_robot
from qual_learner.ros.graphs.graph import Graph, simulation_nodes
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
from qual_learner.running import prepare_run, prepare_simulation

SETTINGS = (
    *("robot", "strategy", "seed", "steps", "out", "resume", "model"),
    *("camera", "blur", "noise", "tilt", "speed", "patience"),
)
WATCHABLE_SPEED = 4.0


def generate_launch_description() -> LaunchDescription:
    def switch(name: str, description: str) -> DeclareLaunchArgument:
        return DeclareLaunchArgument(name, default_value="false", description=description)

    return LaunchDescription(
        [
            *declare_settings(SETTINGS),
            DeclareLaunchArgument(
                "world",
                default_value="builtin",
                choices=["builtin", "gazebo"],
                description="the simulator; in Gazebo the camera is usually on.",
            ),
            DeclareLaunchArgument("namespace", default_value="sim", description="of every node"),
            switch("gui", "show Gazebo's window"),
            switch("rviz", "show the world and the model in RViz"),
            switch("rqt", "show the model in rqt"),
            declare_params_file(),
            declare_record(),
            OpaqueFunction(function=start),
        ]
    )


def start(context: LaunchContext) -> list[Action]:
    given = given_settings(context, SETTINGS)
    arguments = context.launch_configurations
    gui, rviz, rqt = (is_on(context, name) for name in ("gui", "rviz", "rqt"))
    if gui or rviz or rqt:
        given.setdefault("speed", WATCHABLE_SPEED)
    robot = given.setdefault("robot", RunSettings.robot)
    in_gazebo = arguments["world"] == "gazebo"
    if in_gazebo:
        given = {"camera": True} | given | {"robot": gazebo_robot(robot)}
    viewers = viewer_nodes(given["robot"], rviz, rqt) if rviz or rqt else ()

    if in_gazebo:
        settings, _ = prepare_run(given)
        remove_if_left_empty(settings.out)
        command = settings.launch_line("sim.launch.py", robot=robot, world="gazebo")
        graph = gazebo_graph(replace(settings, command=command), arguments["namespace"], gui)
    elif gui:
        raise InputError("gui: a built-in world has no window. Add world:=gazebo, or use rviz.")
    else:
        settings, _ = prepare_simulation(given)
        remove_if_left_empty(settings.out)
        graph = Graph(settings, simulation_nodes(settings), arguments["namespace"])

    return launch_run(context, graph, viewers)
