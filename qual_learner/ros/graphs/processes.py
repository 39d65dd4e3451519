"""Starting a graph's processes and seeing them all out again, where `ros2 launch` is not used."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from qual_learner.ros.graphs.graph import PACKAGE, RECORDER, Graph, NodeSpec, Program

Processes = dict[str, "subprocess.Popen[bytes]"]

GRACE = 5.0  # seconds to end in, once told to
RECORDER_GRACE = 120.0  # it has a report to write
_POLL_PERIOD = 0.05


def run_graph(graph: Graph) -> tuple[str, int]:
    """Run until an essential member ends, and give its name and exit status."""
    with started(graph) as processes:
        while True:
            for member in graph.members:
                if member.essential and (status := processes[member.name].poll()) is not None:
                    return member.name, status
            time.sleep(_POLL_PERIOD)


@contextmanager
def started(graph: Graph) -> Iterator[Processes]:
    """Start every member. On leaving, stop them all, with whatever they started in turn."""
    processes: Processes = {}
    with tempfile.TemporaryDirectory(prefix=f"{PACKAGE}-") as scratch:
        try:
            for member in graph.members:
                if isinstance(member, NodeSpec):
                    member = _as_program(graph, member, Path(scratch))
                processes[member.name] = subprocess.Popen(
                    member.command,
                    env={**os.environ, **graph.environment, **member.environment},
                    stdin=subprocess.DEVNULL,
                    start_new_session=True,  # Ctrl-C reaches only us, and we pass it on
                )
            yield processes
        finally:
            _stop(processes)


def _as_program(graph: Graph, node: NodeSpec, scratch: Path) -> Program:
    from ament_index_python.packages import get_package_prefix

    executable = Path(get_package_prefix(node.package), "lib", node.package, node.name)
    parameters = scratch / f"{node.name}.yaml"
    document = {"/**": {"ros__parameters": graph.parameters_of(node)}}
    parameters.write_text(yaml.dump(document, Dumper=_QuotingDumper), encoding="utf-8")
    command = [sys.executable] * (node.package == PACKAGE) + [str(executable), *node.arguments]
    command += ["--ros-args", "--params-file", str(parameters)]
    for old, new in {"__ns": "/" + graph.namespace.strip("/"), **node.remappings}.items():
        command += ["-r", f"{old}:={new}"]
    return Program(node.name, tuple(command))


class _QuotingDumper(yaml.SafeDumper):
    """rcl reads unquoted text such as `y` or `1e3` as a truth value or a number."""


_QuotingDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)


def _stop(processes: Processes) -> None:
    began = time.monotonic()
    for process in processes.values():
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
    try:
        for name, process in processes.items():
            grace = RECORDER_GRACE if name == RECORDER else GRACE
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(began + grace - time.monotonic(), 0.0))
    finally:
        for process in processes.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
