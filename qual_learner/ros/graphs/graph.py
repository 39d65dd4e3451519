"""Which nodes make up a run. This is data: the launch files and `run --graph` both read it."""

import errno
import os
import socket
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import RunSettings

PACKAGE = "qual_learner"
RECORDER = "recorder"
FOLLOWERS = ("rule_learner", "tree_learner", RECORDER)  # they take each step, outside the loop

BAD_INPUT, STALLED = 2, 3  # exit statuses of a node that has already said what is wrong

# One student's simulation must never drive another's robot.
LOCAL_ONLY = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "GZ_IP": "127.0.0.1"}


@dataclass(frozen=True)
class NodeSpec:
    """A ROS node, named after its executable. Our own are also given the run's settings.

    Attributes:
        essential: The run waits for it to start, and ends when it does.
    """

    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    package: str = PACKAGE
    arguments: tuple[str, ...] = ()
    essential: bool = True


@dataclass(frozen=True)
class Program:
    """A process that is not a ROS node."""

    name: str
    command: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)
    essential: bool = True


@dataclass(frozen=True)
class Graph:
    """Everything to be started.

    Attributes:
        members: In the order of the loop, from the world on.
        environment: For every member.
    """

    settings: RunSettings
    members: tuple[NodeSpec | Program, ...]
    namespace: str = "sim"
    environment: Mapping[str, str] = field(default_factory=lambda: LOCAL_ONLY)

    def parameters_of(self, node: NodeSpec) -> dict[str, Any]:
        if node.package != PACKAGE:
            return dict(node.parameters)
        peers = [
            member.name
            for member in self.members
            if isinstance(member, NodeSpec) and member.package == PACKAGE and member.essential
        ]
        given = {key: value for key, value in asdict(self.settings).items() if value is not None}
        return given | {"peers": peers, "launcher": os.getpid()} | dict(node.parameters)


def learning_nodes(driver: NodeSpec | None = NodeSpec("driver")) -> tuple[NodeSpec, ...]:
    """All that follows the scene, in any world. The driver is None if it runs elsewhere."""
    loop = (NodeSpec("perception"), NodeSpec("explorer"), *([driver] if driver else []))
    return (*loop, *(NodeSpec(name) for name in FOLLOWERS))


def simulation_nodes(settings: RunSettings) -> tuple[NodeSpec, ...]:
    """A built-in or Gymnasium world, and the nodes that learn from it."""
    tracker = [NodeSpec("tracker")] if settings.camera else []
    return (NodeSpec("simulator"), *tracker, *learning_nodes())


def claim_namespace(namespace: str) -> socket.socket | None:
    """Reserve a namespace on this machine while the socket stays open; None if it is taken.

    Two runs in one namespace would take each other's steps. An abstract socket is a lock that
    every user sees, and that the system lets go of however the process ends.
    """
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0{PACKAGE}/{os.environ.get('ROS_DOMAIN_ID') or 0}/{namespace.strip('/')}")
    except OSError as error:
        claim.close()
        if error.errno != errno.EADDRINUSE:
            raise InputError(f"namespace: {error}.") from None
        return None
    return claim


def obituary(name: str, exit_status: int, settings: RunSettings) -> str:
    """Say why a run ended early."""
    if exit_status in (BAD_INPUT, STALLED):
        cause = f"{name} ended the run, for the reason above."
    elif exit_status < 0:
        cause = f"{name} died (signal {-exit_status}), which ends the run."
    else:
        cause = f"{name} stopped (exit status {exit_status}), which ends the run."
    if settings.out and (Path(settings.out) / "trace.csv").exists():
        return f"{cause} What was learned is in {settings.out}, and can be resumed."
    return cause
