"""qual_learner show MODEL.json [--html FILE] [--export DIR]"""

import argparse
import os
import sys
from pathlib import Path

from qual_learner.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.json")
    detail = parser.add_mutually_exclusive_group()
    detail.add_argument("--summary", action="store_true", help="only the main findings")
    detail.add_argument("--contexts", action="store_true", help="also each rule's context table")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write the report, as one page")
    parser.add_argument(
        "--export",
        type=Path,
        metavar="DIR",
        help="write figures (SVG, PDF), graphs (DOT) and tables (CSV, LaTeX)",
    )


def main(args: argparse.Namespace) -> int:
    from qual_learner.report.text import describe, summarise
    from qual_learner.storage.model_file import load_model

    model = load_model(args.model)
    lines = [summarise(model) if args.summary else describe(model, args.contexts)]
    if args.html:
        from qual_learner.report.html import write_report

        if args.html.exists() and args.html.samefile(args.model):
            raise InputError(f"{args.html} is the model itself. Give --html another name.")
        write_report(model, args.html)
        lines.append(f"Wrote {args.html}.")
    if args.export:
        from qual_learner.report.export import export

        lines.append(f"Wrote {len(export(model, args.export))} files in {args.export}.")
    try:
        print("\n\n".join(lines), flush=True)
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
