"""The Gazebo ball robot, running freely below real time, driven as if it were hardware."""

import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import yaml

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import RunSettings
from qual_learner.ros.graphs.gazebo import gazebo_graph, gazebo_robot
from qual_learner.ros.graphs.graph import Graph, Program
from qual_learner.ros.graphs.processes import started
from qual_learner.ros.rigs.rehearsal import can_launch, rehearsal
from qual_learner.storage.robot_file import load_robot
from qual_learner.storage.runs.trace_reader import read_trace

_NAME = "Gazebo with use_sim_time"
_TOP_SPEED = 0.8  # of real time
_PATIENCE = 900.0  # s
_CLOCK = {
    "ros_topic_name": "/clock",
    "gz_topic_name": "/clock",
    "ros_type_name": "rosgraph_msgs/msg/Clock",
    "gz_type_name": "gz.msgs.Clock",
    "direction": "GZ_TO_ROS",
}


def measure(options: Options) -> Result:
    try:
        shipped = Path(gazebo_robot("ball"))
    except InputError:
        shipped = None
    if not (shipped and can_launch()):
        return Result(targets=[Target(_NAME, "", "not run: needs Gazebo and `ros2`", False)])
    steps = 100 if options.quick else 600
    with tempfile.TemporaryDirectory() as scratch, rehearsal(Path(scratch)) as operator:
        folder, plain = Path(scratch), yaml.safe_load(shipped.read_bytes())
        del plain["world"]
        robot = folder / "my_robot.yaml"
        robot.write_text(yaml.safe_dump(plain, sort_keys=False))
        settings = RunSettings(str(robot), steps=steps, out=str(folder / "run"))
        with (
            started(_free_world(shipped, folder, operator.namespace, options.first_seed)),
            operator.launching(settings, "use_sim_time:=true"),
        ):
            operator.until(lambda: operator.message("preflight") == "ready")
            operator.call("arm")
            operator.until(lambda: operator.state in ("driving", "fault"), _PATIENCE)
            began = time.monotonic()
            operator.until(lambda: operator.state != "driving", _PATIENCE)
            took, guard = time.monotonic() - began, dict(operator.status["guard"])
            operator.until(lambda: operator.ended or guard["state"] == "fault", _PATIENCE)
        path = folder / "run" / "trace.csv"
        times = read_trace(path, load_robot(robot).schema).times if path.exists() else [0.0]
    row = len(times), (times[-1] - times[0]) / took, guard["pauses"], guard["message"]
    headers = "Steps", "Real-time factor", "Pauses", "The guard says"
    target = Target(_NAME, f"{steps} steps on one arming", str(len(times)), len(times) == steps)
    return Result([Table(_NAME, headers, [row])], [target])


def _free_world(shipped: Path, folder: Path, namespace: str, seed: int) -> Graph:
    """A lock-step run's server and bridge, set running and with /clock."""
    settings = RunSettings(str(shipped), seed=seed, out=str(folder), camera=True)
    graph = gazebo_graph(settings, namespace)
    world, bridged = folder / "world.sdf", folder / "world.bridge.yaml"
    world.write_text(re.sub("(?<=<real_time_factor>)[^<]*", str(_TOP_SPEED), world.read_text()))
    bridged.write_text(yaml.safe_dump([*yaml.safe_load(bridged.read_bytes()), _CLOCK]))
    server, bridge = (member for member in graph.members if isinstance(member, Program))
    members = replace(server, command=(*server.command, "-r")), bridge
    return replace(graph, members=members)
