"""The trial of two machines: a robot and a laptop, each a network namespace, and a link cut."""

import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from ament_index_python.packages import get_package_prefix

from qual_learner.core.run_settings import RunSettings
from qual_learner.ros.graphs.graph import PACKAGE, Graph, Program
from qual_learner.ros.graphs.hardware import DRIVER
from qual_learner.ros.graphs.processes import started
from qual_learner.ros.rigs.rehearsal import Rehearsal, rehearsal
from qual_learner.ros.rigs.trials import Stop, Trial, attempt_fairly

_ISOLATED = ("unshare", "--user", "--map-root-user", "--net")
# Fast DDS would otherwise go round the link, through shared memory.
_ENVIRONMENT = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}


def can_cut_link() -> bool:
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        return False
    probe = [*_ISOLATED, "ip", "link", "add", "laptop", "type", "veth", "peer", "name", "robot"]
    return subprocess.run(probe, capture_output=True).returncode == 0


def cut_link(robot: str, folder: Path, deadline: float = math.inf) -> Stop:
    """Run the trial in a child process, whose networks reach nothing else."""
    script = f"import sys; from {__name__} import _run; _run(*sys.argv[1:3], float(sys.argv[3]))"
    subprocess.run(
        [*_ISOLATED, sys.executable, "-c", script, robot, folder, str(deadline)],
        check=True,
        cwd="/",
    )
    return Stop(**json.loads((folder / "stop.json").read_text()))


def _run(robot: str, folder: str, deadline: float) -> None:
    with _second_machine() as on_robot, rehearsal(Path(folder), _ENVIRONMENT) as operator:
        programs = Path(get_package_prefix(PACKAGE), "lib", PACKAGE)
        arguments = ["--ros-args", "-r", f"__ns:=/{operator.namespace}", "-p", f"robot:={robot}"]
        arguments += ["-p", f"log:={operator.log}"]
        robot_side = tuple(
            Program(name, (*on_robot, sys.executable, str(programs / name), *arguments))
            for name in ("stand_in", DRIVER.name)
        )
        laptop_side = operator.graph(RunSettings(robot, out=f"{folder}/run"), with_driver=False)
        with (
            started(Graph(RunSettings(), robot_side, environment={})),
            operator.running(laptop_side),
        ):
            stop = attempt_fairly(operator, Trial("link cut", _cut, "Poses are stale"), deadline)
            operator.arm()  # the run carries on once the link is back
    Path(folder, "stop.json").write_text(json.dumps(asdict(stop)))


@contextmanager
def _second_machine() -> Iterator[tuple[str, ...]]:
    """Join a new network namespace to ours, and give the prefix that runs a command in it."""
    holding = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout
        os.read(holder.stdout.fileno(), 1)
        there = ("nsenter", "--target", str(holder.pid), "--net")
        _ip(f"link add laptop type veth peer name robot netns {holder.pid}")
        for prefix, end, host in (((), "laptop", 1), (there, "robot", 2)):
            _ip("link set lo up", prefix)
            _ip(f"address add 192.0.2.{host}/24 dev {end}", prefix)
            _ip(f"link set {end} up", prefix)
            _ip(f"route add 224.0.0.0/4 dev {end}", prefix)
        yield there


@contextmanager
def _cut(operator: Rehearsal) -> Iterator[float]:
    began = time.monotonic()
    _ip("link set laptop down")
    yield began
    _ip("link set laptop up")
    _ip("route add 224.0.0.0/4 dev laptop")
    operator.until(lambda: operator.state == "fault")


def _ip(words: str, prefix: tuple[str, ...] = ()) -> None:
    subprocess.run([*prefix, "ip", *words.split()], check=True)
