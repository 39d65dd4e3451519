"""`qual_learner markers`: a PDF of the robot's marker and the arena's four."""

import argparse
from pathlib import Path

from qual_learner.core.camera import CORNER_SIZE, Camera, corner_markers
from qual_learner.core.errors import InputError
from qual_learner.storage.robot_file import load_robot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--robot", default="ball_arena", help="a robot's name or file, for its markers and sizes")
    add("--paper", type=str.casefold, choices=("a4", "letter", "a3"), default="a4")
    add(
        "--corner-size",
        type=float,
        default=CORNER_SIZE,
        metavar="METRES",
        help="the side of each corner marker (default: %(default)s)",
    )
    add("--out", type=Path, default=Path("markers.pdf"), metavar="FILE.pdf")


def main(args: argparse.Namespace) -> int:
    from qual_learner.report.marker_sheet import Page, marker_sheet

    if args.out.suffix.casefold() != ".pdf":
        raise InputError(f"--out {args.out}: expected a .pdf, which keeps its size when printed.")
    if not args.corner_size >= 0.01:
        raise InputError(f"--corner-size: expected 0.01 m or more, found {args.corner_size}.")
    robot = load_robot(args.robot)
    pages = []
    for name, thing in robot.objects.items():
        if thing.marker is None:
            continue
        if not thing.size:
            raise InputError(f"{args.robot}: objects.{name}.size: a printed marker needs this.")
        advice = (
            f"Fix it flat, {1000 * thing.height:.0f} mm above the floor, centred between the "
            "wheels.\nIf you trim it, keep to the outside of the dashes."
        )
        pages.append(Page(thing.marker, thing.size, name, advice, arrow=True))
    advice = (
        "Lay the four corners flat on the floor, in any order and any way round,\n"
        "with their centres on a rectangle: its two diagonals must be equal."
    )
    corners = corner_markers(robot.objects)
    pages += [Page(marker, args.corner_size, "Arena corner", advice) for marker in corners]
    document = marker_sheet(pages, (robot.camera or Camera()).dictionary, args.paper)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.write_bytes(document)
    print(f"{args.out}: {len(pages)} pages. Print at actual size, not fitted to the page.")
    return 0
