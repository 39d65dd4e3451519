"""What the launch files share: reading their arguments, and turning a graph into actions."""

from collections.abc import Iterable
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
from qual_learner.ros.graphs.graph import (
    RECORDER,
    Graph,
    NodeSpec,
    Program,
    claim_namespace,
    obituary,
)
from qual_learner.ros.graphs.processes import RECORDER_GRACE

_DEFAULTS = asdict(RunSettings())
_TRUTH = {"true": True, "1": True, "false": False, "0": False}  # as launch's own conditions


def declare_settings(names: Iterable[str]) -> list[DeclareLaunchArgument]:
    """Offer these run settings as arguments. One that is left empty has its usual value."""
    return [
        DeclareLaunchArgument(name, default_value="", description=_describe(name)) for name in names
    ]


def given_settings(context: LaunchContext, names: Iterable[str]) -> dict[str, Any]:
    """Read those of the declared settings that the user gave."""
    return {name: _parse(context, name) for name in names if context.launch_configurations[name]}


def is_on(context: LaunchContext, name: str) -> bool:
    text = context.launch_configurations[name]
    if text.casefold() not in _TRUTH:
        raise InputError(f"{name}: expected true or false, found '{text}'.")
    return _TRUTH[text.casefold()]


def launch_run(graph: Graph, viewers: tuple[NodeSpec, ...]) -> list[Action]:
    settings = graph.settings
    if settings.is_complete:
        raise InputError(f"{settings.out} already has {settings.steps} steps. Ask for more.")
    # In launch_ros's parameter file, a folder named 08 or 1e3 would be read as a number.
    settings = replace(settings, out=str(Path(settings.out).absolute()))
    actions = launch_actions(replace(graph, settings=settings, members=graph.members + viewers))
    return [LogInfo(msg=f"The run's files go to {settings.out}."), *actions]


def launch_actions(graph: Graph) -> list[Action]:
    """Start the graph. When the recorder is done, or an essential member dies, all of it ends."""
    claim = claim_namespace(graph.namespace)
    if claim is None:
        raise InputError(
            f"Another run is using the namespace '/{graph.namespace.strip('/')}'. "
            "Let it end, or give this one another with namespace:=NAME."
        )
    release = RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: claim.close()))
    return [release, *(_start(graph, member) for member in graph.members)]


def _start(graph: Graph, member: NodeSpec | Program) -> Action:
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
    return Node(
        package=member.package,
        executable=member.name,
        namespace=graph.namespace or None,
        parameters=[parameters] if parameters else None,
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
    text, kind = context.launch_configurations[name], type(_DEFAULTS[name])
    if kind is bool:
        return is_on(context, name)
    if kind is int:
        try:
            return int(text)
        except ValueError:
            raise InputError(f"{name}: expected a whole number, found '{text}'.") from None
    return text  # RunSettings reads a fraction from text
