"""What the launch files share: reading their arguments, and turning a graph into actions."""

import atexit
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch_ros.actions import Node

from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import DESCRIPTIONS, RunSettings
from qual_learner.ros.graphs.bag import bag_recorder
from qual_learner.ros.graphs.graph import (
    PACKAGE,
    RECORDER,
    Graph,
    NodeSpec,
    Program,
    claim_namespace,
    obituary,
)
from qual_learner.ros.graphs.params_file import read_params_file
from qual_learner.ros.graphs.processes import RECORDER_GRACE

_DEFAULTS = asdict(RunSettings())
_TRUTH = {"true": True, "1": True, "false": False, "0": False}  # as launch's own conditions


def declare_settings(names: Iterable[str]) -> list[DeclareLaunchArgument]:
    """Offer these run settings as arguments. One that is left empty has its usual value."""
    return [
        DeclareLaunchArgument(name, default_value="", description=_describe(name)) for name in names
    ]


def declare_params_file() -> DeclareLaunchArgument:
    description = "a ROS parameter file for every node; arguments override the settings in it"
    return DeclareLaunchArgument("params_file", default_value="", description=description)


def declare_record() -> DeclareLaunchArgument:
    description = "write a bag of the run's topics, without images, into its folder"
    return DeclareLaunchArgument("record", default_value="false", description=description)


def given_settings(context: LaunchContext, names: Iterable[str]) -> dict[str, Any]:
    """Read those of the declared settings that the user gave, as arguments or in `params_file`."""
    arguments, names = context.launch_configurations, tuple(names)
    if arguments["params_file"]:
        for name, text in read_params_file(_params_file(context), names).items():
            arguments[name] = arguments[name] or text
    return {name: _parse(context, name) for name in names if arguments[name]}


def remove_if_left_empty(folder: str) -> None:
    """A launch that is refused, or that never takes a step, should leave nothing behind."""

    def remove(path: Path) -> None:
        with suppress(OSError):
            path.rmdir()

    atexit.register(remove, Path(folder).absolute())


def is_on(context: LaunchContext, name: str) -> bool:
    text = context.launch_configurations[name]
    if text.casefold() not in _TRUTH:
        raise InputError(f"{name}: expected true or false, found '{text}'.")
    return _TRUTH[text.casefold()]


def launch_run(context: LaunchContext, graph: Graph, viewers: tuple[NodeSpec, ...]) -> list[Action]:
    settings = graph.settings
    if settings.is_complete:
        raise InputError(f"{settings.out} already has {settings.steps} steps. Ask for more.")
    # In launch_ros's parameter file, a folder named 08 or 1e3 would be read as a number.
    settings = replace(settings, out=str(Path(settings.out).absolute()))
    graph = replace(graph, settings=settings)
    bag = (bag_recorder(graph),) if is_on(context, "record") else ()
    actions = launch_actions(context, replace(graph, members=graph.members + viewers + bag))
    return [LogInfo(msg=f"The run's files go to {settings.out}."), *actions]


def launch_actions(context: LaunchContext, graph: Graph) -> list[Action]:
    """Start the graph. When the recorder is done, or an essential member dies, all of it ends."""
    claim = claim_namespace(graph.namespace)
    if claim is None:
        raise InputError(
            f"Another run is using the namespace '/{graph.namespace.strip('/')}'. "
            "Let it end, or give this one another with namespace:=NAME."
        )
    release = RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: claim.close()))
    files = [_params_file(context)] if context.launch_configurations["params_file"] else []
    return [release, *(_start(graph, member, files) for member in graph.members)]


def _params_file(context: LaunchContext) -> Path:
    return Path(context.launch_configurations["params_file"]).expanduser().absolute()


def _start(graph: Graph, member: NodeSpec | Program, files: list[Path]) -> Action:
    options: dict[str, Any] = {"output": "screen"}
    if member.essential:
        options["on_exit"] = partial(_end_run, graph, member.name)
    if member.name == RECORDER:
        options["sigterm_timeout"] = str(RECORDER_GRACE)
    if isinstance(member, Program):
        environment = {**graph.environment, **member.environment}
        return ExecuteProcess(
            cmd=list(member.command), name=member.name, additional_env=environment, **options
        )
    parameters = graph.parameters_of(member)
    if member.package == PACKAGE:  # the graph says which nodes follow /clock
        parameters = {"use_sim_time": False} | parameters
    return Node(
        package=member.package,
        executable=member.name,
        namespace=graph.namespace or None,
        parameters=[*files, *([parameters] if parameters else [])] or None,
        remappings=list(member.remappings.items()),
        arguments=list(member.arguments),
        additional_env=dict(graph.environment),
        **options,
    )


def _end_run(graph: Graph, name: str, event: ProcessExited, context: LaunchContext) -> Any:
    if context.is_shutdown:
        return None
    if event.returncode == 0:
        return Shutdown(reason=f"{name} has ended")
    # Only an exception makes `ros2 launch` exit with a failure. It still shuts down in order.
    raise RuntimeError(obituary(name, event.returncode, graph.settings))


def _describe(name: str) -> str:
    default = _DEFAULTS[name]
    usual = "" if default in ("", None) else f" (usually {str(default).lower()})"
    return DESCRIPTIONS[name] + usual


def _parse(context: LaunchContext, name: str) -> Any:
    text, kind = context.launch_configurations[name], type(_DEFAULTS.get(name, False))
    if kind is bool:
        return is_on(context, name)
    if kind is int:
        try:
            return int(text)
        except ValueError:
            raise InputError(f"{name}: expected a whole number, found '{text}'.") from None
    return text  # RunSettings reads a fraction from text
