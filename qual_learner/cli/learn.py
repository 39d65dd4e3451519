"""`qual_learner learn`: a model from recordings."""

import argparse
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from qual_learner.core.errors import InputError

_MOST_NOTES = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add_names(flag: str, summary: str) -> None:
        parser.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="NAME", help=summary
        )

    parser.add_argument(
        "recordings", nargs="+", type=Path, metavar="RECORDING",
        help="CSV or TSV tables, rosbag2 folders, or .mcap, .db3 or .bag files of one robot",
    )  # fmt: skip
    add_names("--motor", "the commands: columns, fields or topics; leave it out to list them")
    add_names("--sensor", "what to explain (default: every other variable that holds numbers)")
    add_names("--angle", "sensors that wrap, such as a heading")
    parser.add_argument("--time", default="", metavar="NAME", help="a table's time column")
    parser.add_argument("--learner", choices=("rules", "tree", "both"), default="both")
    parser.add_argument("--out", type=Path, metavar="MODEL.json", help="where to write the model")


def main(args: argparse.Namespace) -> int:
    from qual_learner.api import fit
    from qual_learner.report.text import summarise
    from qual_learner.storage.contents import list_contents
    from qual_learner.storage.model_file import save_model
    from qual_learner.storage.output import prepare_output
    from qual_learner.storage.reading import open_recording, read_recordings
    from qual_learner.storage.recording import Selection

    if not args.motor:
        recording = open_recording(args.recordings[0], Selection(time=args.time), progress=True)
        print(list_contents(recording, [str(path) for path in args.recordings]))
        if args.out:
            raise InputError(f"{args.out} was not written: name the commands with --motor.")
        return 0
    if args.out:
        prepare_output(args.out, ".json", args.recordings)

    selection = Selection(tuple(args.motor), tuple(args.sensor), tuple(args.angle), args.time)
    reading = read_recordings(args.recordings, selection, progress=True)
    for note in reading.notes[:_MOST_NOTES]:
        print(note, file=sys.stderr)
    if len(reading.notes) > _MOST_NOTES:
        print(f"…and {len(reading.notes) - _MOST_NOTES} more such notes.", file=sys.stderr)
    provenance = replace(reading.provenance, command=_command_line(args))
    model = fit(reading.trace, provenance, args.learner, progress=True)
    if args.out:
        save_model(model, args.out)
    print(summarise(model))
    if args.out:
        print(f"\nFor all of it: qual_learner show {shlex.quote(str(args.out))}")
    else:
        print("\nTo keep this model, add --out model.json")
    return 0


def _command_line(args: argparse.Namespace) -> str:
    words = ["qual_learner", "learn", *map(str, args.recordings)]
    for option in ("motor", "sensor", "angle", "time", "learner", "out"):
        if (value := getattr(args, option)) and (option, value) != ("learner", "both"):
            words += [f"--{option}", *(value if isinstance(value, list) else [str(value)])]
    return shlex.join(words)
