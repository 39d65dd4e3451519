"""`qual_learner simulate`: what a model's laws make of a recording's commands."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.json")
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a table or a bag")
    parser.add_argument(
        "--restart", type=float, metavar="SECONDS",
        help="read the sensors again this often (default: only as each segment starts)",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.csv",
        help="a row for each row read, and a column for each sensor that has a law",
    )  # fmt: skip


def main(args: argparse.Namespace) -> int:
    from qual_learner.api import simulate
    from qual_learner.storage.output import prepare_output
    from qual_learner.storage.prediction_file import write_values

    prepare_output(args.out, ".csv", [args.model, args.recording])
    values = simulate(args.model, args.recording, restart=args.restart, progress=True)
    write_values(values, args.out)
    print(f"Wrote {len(values):,} rows of {', '.join(values)} to {args.out}.")
    return 0
