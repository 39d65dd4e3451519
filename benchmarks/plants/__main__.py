"""`make bench NAME=plants`: the learner against random machines, real logs and its peers."""

import argparse
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from benchmarks.plants import accuracy, timing
from qual_learner.bench.framework import FIRST_SEED, Options, format_result
from qual_learner.core.errors import InputError

_PEERS_NEED = ("lightgbm", "pysindy")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.plants", description=__doc__)
    add = parser.add_argument
    add("data", nargs="?", type=Path, metavar="DIR", help="the folder of public recordings")
    add("--seeds", type=int, metavar="N", help="how many seeds (default: as each target says)")
    add("--first-seed", type=int, default=FIRST_SEED, metavar="N", help="(default: %(default)s)")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one for each core)")
    add(
        "--only", nargs="+", default=(), metavar="TEXT", help="just the cases with this in the name"
    )
    add("--quick", action="store_true", help="one short case, to see that the bench works")
    add("--no-peers", action="store_true", help="leave out the comparison with the peers")
    add("--cache", type=Path, metavar="DIR", help="keep the peers' errors here between runs")
    add("--laws-only", action="store_true", help="judge learn_laws, without rules and landmarks")
    add(
        "-v", "--verbose", action="count", default=0, help="print each faulty log; twice, every log"
    )
    args = parser.parse_args(arguments)
    if (args.seeds is not None and args.seeds < 1) or args.jobs == 0 or args.first_seed < 0:
        parser.error("expected --seeds and --jobs of 1 or more, and --first-seed of 0 or more")
    if not args.no_peers and (absent := [name for name in _PEERS_NEED if not find_spec(name)]):
        parser.error(f"the peers need {absent[0]}: install requirements/bench.txt, or --no-peers")

    options = Options(
        args.seeds, args.first_seed, args.jobs, tuple(args.only), args.quick, args.data
    )
    try:
        result = accuracy.measure(options, args.laws_only, args.verbose)
        if not args.no_peers:
            from benchmarks.plants import comparison  # only this needs requirements/bench.txt

            result += comparison.measure(options, args.cache, args.verbose)
        result += timing.measure(options)
    except InputError as error:
        parser.error(str(error))
    if not result.tables:
        parser.error("no case has that in its name; benchmarks/README.md lists them")
    print(format_result(result))
    return 0 if result.met else 1


if __name__ == "__main__":
    sys.exit(main())
