"""The cost of a step as a run grows, the lock-step graph's rate, and a soak of the graph."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from qual_learner import ros
from qual_learner.bench.framework import Options, Result, Table, Target, needs_ros
from qual_learner.ros.graphs.graph import RECORDER, Graph, simulation_nodes
from qual_learner.ros.graphs.processes import started
from qual_learner.running import prepare_simulation
from qual_learner.session import Session
from qual_learner.sim.world import build_world
from qual_learner.storage.robot_file import load_robot
from qual_learner.storage.runs.folder import TRACE
from qual_learner.storage.runs.trace_reader import read_trace
from qual_learner.worlds import world_generator

_ROBOTS = ("baby", "ball")
_SOAK_STEPS = 405_000
_MEMORY_SLACK = 20e6  # bytes: the allocator's, and the messages that ROS keeps


@dataclass(frozen=True)
class _Sample:
    rows: int
    time: float
    memory: dict[str, int]


def measure(options: Options) -> Result:
    result = step_cost(options)
    if not ros.is_available():
        return result + Result(targets=[needs_ros("the node graph's rate, and a soak")])
    return result + graph_rate(options) + soak(options)


def step_cost(options: Options) -> Result:
    """CPU time for each step, fits included, from half of a run's length to half as much again."""
    early, late = (500, 2_000) if options.quick else (10_000, 100_000)
    rows, targets = [], []
    for name in _ROBOTS:
        spent = _time_at_each_step(name, late * 3 // 2, options.first_seed)
        first, last = ((spent[n * 3 // 2 - 1] - spent[n // 2 - 1]) / n for n in (early, late))
        rows.append((name, first * 1e6, last * 1e6, last / first))
        what = f"a step of {name} at {late:,}, against {early:,}"
        targets.append(Target(what, "≤ 1.5 ×", f"{last / first:.2f} ×", last <= 1.5 * first))
    headers = ("Robot", f"µs at {early:,}", f"µs at {late:,}", "Ratio")
    return Result([Table("One step of a run", headers, rows)], targets)


def graph_rate(options: Options) -> Result:
    """Steps a second through seven processes, with the waits for fits, beside a ping-pong."""
    from qual_learner.ros.rigs.ping_pong import round_trips_per_second

    steps = 500 if options.quick else 10_000
    rows, targets = [], []
    for name in _ROBOTS:
        bare = round_trips_per_second(steps)
        samples, _ = _run_graph(name, steps, options.first_seed)
        rate = _rate(samples)
        rows.append((name, rate, bare, rate / bare))
        what = f"the lock-step graph on {name}, against a ping-pong"
        targets.append(Target(what, "≥ 0.2 ×", f"{rate / bare:.2f} ×", rate >= 0.2 * bare))
    headers = ("Robot", "Steps a second", "Ping-pong round trips a second", "Ratio")
    return Result([Table(f"The lock-step graph, over {steps:,} steps", headers, rows)], targets)


def soak(options: Options) -> Result:
    """Every step must reach the trace, and between fits a node may have grown only by that."""
    steps = 1_000 if options.quick else _SOAK_STEPS
    samples, whole = _run_graph("baby", steps, options.first_seed)
    early = [sample for sample in samples if steps // 20 <= sample.rows]
    early = [sample for sample in early if sample.rows <= max(steps // 10, early[0].rows)]
    late = [sample for sample in samples if sample.rows >= min(0.99 * steps, samples[-1].rows)]
    trace_bytes = steps * 8 * (len(load_robot("baby").schema.names) + 2)
    rows, within = [], True
    for name in samples[0].memory:
        before, after = (min(sample.memory[name] for sample in part) for part in (early, late))
        peak = max(sample.memory[name] for sample in samples)
        allowed = _MEMORY_SLACK + name.endswith("learner") * trace_bytes
        rows.append((name, before / 1e6, after / 1e6, allowed / 1e6, peak / 1e6))
        within &= after - before <= allowed
    headers = ("Node", "MB early on", "MB at the end", "Growth allowed", "MB at most, in a fit")
    note = f"The trace is {trace_bytes / 1e6:.0f} MB. {_rate(samples):,.0f} steps a second."
    return Result(
        [Table(f"A soak of {steps:,} steps through the graph", headers, rows, note)],
        [
            Target("steps lost in the soak", "0", str(steps - whole), whole == steps),
            Target("memory in the soak", "grows only by the trace", "see its table", within),
        ],
    )


def _time_at_each_step(name: str, steps: int, seed: int) -> list[float]:
    robot = load_robot(name)
    session = Session(robot, build_world(robot, world_generator(seed)), seed=seed)
    spent: list[float] = []
    session.run(steps, lambda _: spent.append(time.process_time()))
    return spent


def _run_graph(name: str, steps: int, seed: int) -> tuple[list[_Sample], int]:
    """Sample a run from outside, and count the rows that are in their right place."""
    with TemporaryDirectory() as out:
        given = {"robot": name, "steps": steps, "seed": seed, "out": out}
        settings, robot = prepare_simulation(given)
        path = Path(out, TRACE)
        samples: list[_Sample] = []
        graph = Graph(settings, simulation_nodes(settings), f"bench_{os.getpid()}")
        with started(graph) as processes:
            rows, offset = -1, 0  # the header is no row
            while all(process.poll() is None for process in processes.values()):
                if rows < steps and path.exists():
                    with path.open("rb") as file:
                        file.seek(offset)
                        rows, offset = rows + file.read().count(b"\n"), file.tell()
                    memory = {node: _memory(process.pid) for node, process in processes.items()}
                    samples.append(_Sample(rows, time.perf_counter(), memory))
                time.sleep(0.05)
            if processes[RECORDER].poll() != 0:
                raise RuntimeError(f"The graph's run of {name} failed.")
        ticks = np.rint(read_trace(path, robot.schema).times / robot.step)
        return samples, int(np.sum(ticks == np.arange(len(ticks))))


def _rate(samples: list[_Sample]) -> float:
    return (samples[-1].rows - samples[0].rows) / (samples[-1].time - samples[0].time)


def _memory(process: int) -> int:
    """Without the pages of libraries, which the system drops and reads again as it likes."""
    _, resident, shared, *_ = map(int, Path(f"/proc/{process}/statm").read_text().split())
    return (resident - shared) * os.sysconf("SC_PAGESIZE")
