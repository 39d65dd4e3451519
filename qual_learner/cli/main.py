"""The entry point. Each command is a module with `add_arguments(parser)` and `main(args)`."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from qual_learner.core.errors import InputError
from qual_learner.core.version import VERSION

_COMMANDS = {
    "run": "let a simulated robot experiment, and learn its model",
    "learn": "learn a model from recordings",
    "show": "print a model, or draw it",
    "predict": "say which way each sensor of a recording moves next",
    "simulate": "run a model's laws on the commands of a recording",
    "reach": "drive a simulated robot to a goal with a learned model",
    "film": "animate a simulated robot learning, as a GIF",
    "track": "find markers and coloured objects in photos and videos",
    "markers": "make a printable sheet of markers",
    "calibrate": "find the floor, the arena and the ball's colour in a camera view",
    "bench": "measure the learners against their targets and their peers",
}
_BAD_INPUT = 2
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="qual_learner",
        description="Learn which command moves what, past which threshold, up to which limit.",
    )
    parser.add_argument("--version", action="version", version=f"qual_learner {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:  # only the chosen command pays for its imports
            module = import_module(f"qual_learner.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the papers' symbols, in an ASCII locale
    args = parser.parse_args(argv)
    try:
        return int(args.main(args))
    except (InputError, OSError) as error:
        print(f"qual_learner {argv[0]}: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
