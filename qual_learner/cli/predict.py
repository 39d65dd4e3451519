"""`qual_learner predict`: which way each sensor of a recording moves next."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.json")
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a table or a bag")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.csv",
        help="a row for each row read, a column for each sensor: 1, -1, 0, or empty if unknown",
    )  # fmt: skip


def main(args: argparse.Namespace) -> int:
    from qual_learner.api import predict
    from qual_learner.storage.model_file import load_model
    from qual_learner.storage.output import prepare_output
    from qual_learner.storage.prediction_file import write_directions

    model = load_model(args.model)
    prepare_output(args.out, ".csv", [args.model, args.recording])
    directions = predict(model, args.recording, progress=True)
    write_directions(directions, args.out)
    answered = directions.notna().to_numpy().mean() if directions.size else 0
    print(
        f"Wrote {len(directions):,} rows to {args.out}, with an answer in {answered:.0%} of cells."
    )
    return 0
