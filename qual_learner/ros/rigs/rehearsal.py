"""The hardware graph, run against the stand-in and watched from outside, for benches and tests."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from qual_learner.core.run_settings import RunSettings
from qual_learner.ros.graphs.graph import LOCAL_ONLY, PACKAGE, Graph, NodeSpec, Program
from qual_learner.ros.graphs.hardware import DRIVER, hardware_graph
from qual_learner.ros.graphs.processes import Processes, started
from qual_learner.sim.stand_in import ARENA
from qual_learner.storage.robot_file import load_robot
from qual_learner.storage.runs.folder import prepare

PATIENCE = 90.0  # s


class Heard(NamedTuple):
    """A command as the stand-in got it, and where the robot then was."""

    time: float
    speed: float
    turn_rate: float
    x: float
    y: float

    @property
    def moves(self) -> bool:
        return bool(self.speed or self.turn_rate)


class Rehearsal:
    """Plays the operator. It keeps to this machine, in a namespace that nothing else has.

    Attributes:
        status: The newest diagnostics, by title: the message and each value.
        processes: Those of the running graph.
        ended: The first of them to end, if one has.
    """

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._stack = stack
        self.log = folder / "stand_in.csv"
        self._read_to = 0
        self._rows: dict[str, list[list[str]]] = {"command": [], "fault": []}
        self._clients: dict[str, Any] = {}
        self.folder = folder
        self.namespace = f"rehearsal_{uuid.uuid4().hex[:8]}"
        self.status: dict[str, dict[str, str]] = {}
        self.processes: Processes = {}
        self.ended = ""
        context = rclpy.Context()
        context.init([])
        stack.callback(context.shutdown)
        self.node = rclpy.create_node("operator", namespace=self.namespace, context=context)
        stack.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._hear, 50)

    def start_stand_in(self, robot: str, **parameters: Any) -> None:
        member = NodeSpec("stand_in", {"log": str(self.log), **parameters})
        self._stack.enter_context(started(Graph(RunSettings(robot), (member,), self.namespace)))

    def calibrate(self, robot: str, **parameters: Any) -> str:
        """Start the stand-in and, if it has a camera, calibrate as a user would; give the file."""
        self.start_stand_in(robot, **parameters)
        camera, out = load_robot(robot).camera, self.folder / "my_robot.yaml"
        if camera is None:
            return robot
        topic = f"/{self.namespace}/{camera.topic}"
        self.until(lambda: self.node.count_publishers(topic))
        command = [
            "calibrate",
            topic,
            "--robot",
            robot,
            "--out",
            str(out),
            "--arena",
            *map(str, ARENA),
        ]
        subprocess.run(
            [sys.executable, "-m", PACKAGE, *command], check=True, stdout=sys.stderr, cwd="/"
        )
        self.set_stand_in("corners", False)
        return str(out)

    def graph(self, settings: RunSettings, with_driver: bool = True) -> Graph:
        robot = load_robot(settings.robot)
        return hardware_graph(prepare(settings, robot), robot, self.namespace, with_driver)

    def driver_alone(self, robot: str) -> Graph:
        return Graph(RunSettings(robot), (DRIVER,), self.namespace, {})

    @contextmanager
    def running(self, graph: Graph) -> Iterator[Processes]:
        self.ended = ""
        with started(graph) as self.processes:
            yield self.processes
        self.processes = {}
        self.wait(0.2)
        self.status.clear()

    @contextmanager
    def launching(self, settings: RunSettings, *more: str) -> Iterator[Processes]:
        """Run hardware.launch.py, as users do; or, where there is no `ros2`, its graph."""
        if not can_launch():
            graph = self.graph(settings)
        else:
            names = "robot", "seed", "steps", "out", "resume"
            arguments = [f"{name}:={getattr(settings, name)}" for name in names]
            command = "ros2", "launch", PACKAGE, "hardware.launch.py", *arguments, *more
            launch = Program("launch", (*command, f"namespace:={self.namespace}"))
            graph = Graph(RunSettings(), (launch,), environment={})
        with self.running(graph) as processes:
            yield processes

    def process_ids(self) -> dict[str, int]:
        """Of the running nodes, by name."""
        if "launch" not in self.processes:
            return {name: process.pid for name, process in self.processes.items()}
        found = {}
        for child in children_of(self.processes["launch"].pid):
            words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
            found[Path(words[words.index("--ros-args") - 1]).name] = child
        return found

    @property
    def state(self) -> str:
        return self.status.get("guard", {}).get("state", "")

    def message(self, title: str) -> str:
        return self.status.get(title, {}).get("message", "")

    def until(self, condition: Callable[[], object], patience: float = PATIENCE) -> None:
        deadline = time.monotonic() + patience
        while not condition():
            if time.monotonic() > deadline:
                told = {title: self.message(title) for title in self.status if title != "rate"}
                raise TimeoutError(f"Waited {patience:g} s in vain. Diagnostics: {told}")
            self._executor.spin_once(timeout_sec=0.05)
            self._end_with_any_node()

    def wait(self, duration: float) -> None:
        end = time.monotonic() + duration
        self.until(lambda: time.monotonic() >= end, duration + PATIENCE)

    def call(self, service: str) -> Any:
        return self._call(Trigger, service, Trigger.Request())

    def set_stand_in(self, name: str, value: Any) -> None:
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        self._call(SetParameters, "stand_in/set_parameters", request)

    def try_arming(self) -> None:
        """Ask once, and carry the robot to open floor if that is what the guard wants."""
        if "too near" in self.call("arm").message:
            self.set_stand_in("fault", "home")
        self.wait(0.5)

    def arm(self) -> None:
        """Arm and see the nudge through, trying again after a stall of the machine."""

        def is_driving() -> bool:
            if self.ended:
                raise RuntimeError(f"{self.ended} has ended, and the run with it.")
            if self.state in ("disarmed", "fault"):
                self.try_arming()
            return self.state == "driving"

        self.until(is_driving)

    def commands(self, since: float = 0.0) -> list[Heard]:
        heard = (Heard(*map(float, row)) for row in self.logged("command"))
        return [command for command in heard if command.time >= since]

    def logged(self, what: str) -> list[list[str]]:
        """The stand-in's notes of one kind, each with its time on the monotonic clock first."""
        if self.log.exists():
            with self.log.open("rb") as log:
                log.seek(self._read_to)
                whole = log.read().rpartition(b"\n")[0]
            self._read_to += len(whole) + bool(whole)
            for when, kind, *values in csv.reader(whole.decode().splitlines()):
                self._rows[kind].append([when, *values])
        return self._rows[what]

    def _call(self, kind: type, service: str, request: Any) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        client, deadline = self._clients[service], time.monotonic() + PATIENCE
        while time.monotonic() < deadline:  # an answer is lost if the server has yet to find us
            self.until(client.service_is_ready)
            answer = client.call_async(request)
            self._executor.spin_until_future_complete(answer, 5.0)
            if answer.done():
                return answer.result()
        raise TimeoutError(f"The service {service} does not answer.")

    def _hear(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name.startswith(f"/{self.namespace}/"):
                values = {pair.key: pair.value for pair in status.values}
                self.status[status.name.rpartition(": ")[2]] = values | {"message": status.message}

    def _end_with_any_node(self) -> None:
        """Do as the launch file does."""
        for name, process in self.processes.items():
            if not self.ended and process.poll() is not None:
                self.ended = name
                for other in self.processes.values():
                    other.send_signal(signal.SIGINT)


def can_launch() -> bool:
    return bool(shutil.which("ros2"))


def children_of(process: int) -> list[int]:
    lists = Path(f"/proc/{process}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


@contextmanager
def rehearsal(folder: Path, environment: Mapping[str, str] = LOCAL_ONLY) -> Iterator[Rehearsal]:
    os.environ.update(environment)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        yield Rehearsal(folder, stack)
