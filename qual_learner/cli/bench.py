"""`qual_learner bench`: measure against the targets and the peers."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from qual_learner.core.errors import InputError

# Each is a module of qual_learner.bench.
_BENCHES = {
    "baby": "steps needed to learn the hand and the block",
    "ball": "steps needed to learn the robot and the ball",
    "noise": "noise, delay, random worlds, and worlds with nothing to learn",
    "recordings": "true and false findings on public recordings",
    "safety": "the guard, and stopping on every failure",
    "reach": "reaching goals with learned models",
    "speed": "computing time and memory",
    "gazebo": "both robots in Gazebo, through the camera",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    listing = "; ".join(f"{name}: {summary}" for name, summary in _BENCHES.items())
    add = parser.add_argument
    add("name", choices=_BENCHES, metavar="NAME", help=listing)
    add("data", nargs="?", type=Path, metavar="DIR", help="the folder of public recordings")
    add("--seeds", type=int, metavar="N", help="how many seeds (default: as each target says)")
    add("--first-seed", type=int, metavar="N", help="the first of them (default: 1000)")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one for each core)")
    add("--dask", metavar="ADDRESS", help="hand the seeds to this Dask scheduler")
    add(
        "--only", nargs="+", default=(), metavar="TEXT", help="just the cases with this in the name"
    )
    add("--quick", action="store_true", help="one short case, to see that the bench works")
    add("--figure", type=Path, metavar="FILE", help="learning curves (default: bench-NAME.png)")


def main(args: argparse.Namespace) -> int:
    from qual_learner.bench.framework import FIRST_SEED, Options, format_result

    first_seed = FIRST_SEED if args.first_seed is None else args.first_seed
    if (args.seeds is not None and args.seeds < 1) or args.jobs == 0 or first_seed < 0:
        raise InputError("Expected --seeds and --jobs of 1 or more, and --first-seed of 0 or more.")
    figure = args.figure or Path(f"bench-{args.name}.png")
    if not figure.parent.is_dir() or figure.suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"--figure {figure}: expected a .png, .svg or .pdf in an existing folder.")
    jobs = -1 if args.dask else args.jobs  # with one job, joblib would pass the cluster by
    options = Options(args.seeds, first_seed, jobs, tuple(args.only), args.quick, args.data)
    with _cluster(args.dask):
        result = import_module(f"qual_learner.bench.{args.name}").run(options)
    if not result.tables and not result.targets:
        raise InputError(f"No case of {args.name} was run. Leave out --only to see their names.")
    print(format_result(result))
    if result.curves:
        from qual_learner.bench.curves import draw_curves

        draw_curves(result.curves, figure)
        print(f"\nLearning curves: {figure}")
    return 0 if result.met else 1


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to a Dask scheduler, if one is named."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError("--dask needs Dask: pip install distributed") from None
    with Client(address), parallel_config(backend="dask"):
        yield
