"""qual_learner run: let a simulated robot experiment, in one loop or through the ROS 2 nodes."""

import argparse
import os
import signal
import sys
from itertools import count
from pathlib import Path

from qual_learner import ros
from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import CAMERA_OPTIONS, DESCRIPTIONS, RunSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("robot", metavar="ROBOT", help=DESCRIPTIONS["robot"])
    parser.add_argument("--out", metavar="DIR", required=True, help=DESCRIPTIONS["out"])
    parser.add_argument("--strategy", metavar="NAME", help=DESCRIPTIONS["strategy"])
    parser.add_argument(
        "--steps",
        metavar="N",
        type=int,
        help="run exactly N steps in all; otherwise stop when nothing is left to learn",
    )
    parser.add_argument("--seed", metavar="N", type=int, help=DESCRIPTIONS["seed"])
    parser.add_argument("--graph", action="store_true", help="run through the ROS 2 nodes")
    parser.add_argument("--resume", action="store_true", help="carry on the run that is in DIR")
    parser.add_argument("--model", metavar="FILE", help=DESCRIPTIONS["model"])
    camera = parser.add_argument_group("camera")
    camera.add_argument("--camera", action="store_true", help=DESCRIPTIONS["camera"])
    for name in CAMERA_OPTIONS:
        camera.add_argument(f"--{name}", metavar="X", type=float, help=DESCRIPTIONS[name])


def main(args: argparse.Namespace) -> int:
    from qual_learner.report.text import summarise
    from qual_learner.running import prepare_simulation, run_in_one_loop
    from qual_learner.storage.model_file import load_model
    from qual_learner.storage.runs.folder import MODEL, REPORT, TRACE

    if args.steps is not None and args.steps < 1:
        raise InputError(f"--steps: expected 1 or more, found {args.steps}.")
    if args.graph and not ros.is_available():
        raise InputError(
            "--graph needs ROS 2 and this package's messages. Source a workspace in which it is "
            "built (`make shell` opens one), or leave --graph out: the result is the same."
        )
    given = {key: value for key, value in vars(args).items() if key in DESCRIPTIONS}
    settings, robot = prepare_simulation({k: v for k, v in given.items() if v is not None})
    folder = Path(settings.out)
    endings = (signal.SIGINT, signal.SIGTERM)
    handlers = {number: signal.signal(number, signal.default_int_handler) for number in endings}
    try:
        if args.graph and not settings.is_complete:
            if failure := _run_through_graph(settings):
                return failure
        else:
            run_in_one_loop(settings, robot)
    except KeyboardInterrupt:
        print("\nInterrupted. Add --resume to the same command to carry on.", file=sys.stderr)
        raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    model = load_model(folder / MODEL)
    print(summarise(model))
    if settings.strategy == "paper" and not (model.rules.rules or model.schema.actions):
        print("\nMugan and Kuipers' method needs many steps to find a rule: they took 405,000.")
    print(f"\nWrote {MODEL}, {TRACE} and {REPORT} in {folder}.")
    return 0


def _run_through_graph(settings: RunSettings) -> int:
    from qual_learner.ros.graphs import graph
    from qual_learner.ros.graphs.processes import run_graph

    namespace, numbers = "sim", count(2)
    while (claim := graph.claim_namespace(namespace)) is None:
        namespace = f"sim_{next(numbers)}"
    domain = os.environ.get("ROS_DOMAIN_ID") or 0
    print(f"The nodes are in /{namespace}, with ROS_DOMAIN_ID={domain}.", file=sys.stderr)
    with claim:
        name, status = run_graph(graph.Graph(settings, graph.simulation_nodes(settings), namespace))
    if (name, status) == (graph.RECORDER, 0):
        return 0
    print(f"qual_learner run: {graph.obituary(name, status, settings)}", file=sys.stderr)
    return graph.BAD_INPUT if status == graph.BAD_INPUT else 1
