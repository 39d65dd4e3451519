"""`qual_learner track`: the tracker node's code, on photos and videos."""

import argparse
import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from qual_learner.core.camera import Camera, Image, TrackedObject
from qual_learner.core.errors import InputError, naming
from qual_learner.core.robot import Robot
from qual_learner.core.spreadsheets import as_text
from qual_learner.core.steps import Scene
from qual_learner.storage.output import prepare_output, replacing
from qual_learner.storage.robot_file import load_robot

_THUMBNAIL = (32, 24)
_NEW_VIEW = 0.25  # the share of a thumbnail that has changed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="IMAGE_OR_VIDEO")
    add("--robot", help="a robot's name or file: its objects, and metres if it is calibrated")
    add("--marker", type=int, metavar="ID", help="the robot's marker (default: 0)")
    add("--ball", metavar="COLOUR", help="a name or '#rrggbb' (default: orange)")
    add("--dictionary", metavar="NAME", help="of the marker (default: DICT_4X4_50)")
    add("--out", type=Path, required=True, metavar="FILE.csv", help="one row for each frame")
    add("--picture", type=Path, metavar="FILE.png", help="the last frame, with what was found")


def main(args: argparse.Namespace) -> int:
    import cv2
    from tqdm import tqdm

    from qual_learner.perception.annotate import annotate
    from qual_learner.perception.tracker import Tracker

    _check_paths(args)
    tracker = Tracker(_robot(args))
    columns = _columns(tracker.objects)
    rows: list[list[object]] = []
    seen = dict.fromkeys(tracker.objects, 0)
    frames = tqdm(_frames(args.sources), unit=" frames", leave=False, disable=None)
    for path, time, image, is_cut in frames:
        with naming(path):
            scene = tracker.track(image, len(rows), time, reset=is_cut)
        rows.append([f"{time:.6f}", *_cells(scene, columns, tracker.camera.view is None)])
        for name in scene.poses:
            seen[name] += 1
    with replacing(args.out) as file:
        header = ["time", *(as_text(f"{name}_{part}") for name, part in columns)]
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    if args.picture:
        picture = cv2.imencode(args.picture.suffix, annotate(image, tracker))[1]
        args.picture.write_bytes(picture.tobytes())
    found = ", ".join(f"{name} in {count}" for name, count in seen.items())
    unit = "metres" if tracker.camera.view else "pixels"
    print(f"{args.out}: {len(rows)} frame{'s' * (len(rows) > 1)}, in {unit}. Found {found}.")
    if any(thing.marker is not None and not seen[name] for name, thing in tracker.objects.items()):
        _name_markers(image, tracker.camera.dictionary)
    return 0


def _name_markers(image: Image, dictionary: str) -> None:
    import cv2

    from qual_learner.core.aruco import detect_markers

    markers = detect_markers(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), dictionary)
    if shown := ", ".join(map(str, sorted({number for number, _ in markers}))):
        print(f"The last frame's markers are: {shown}. Choose one with --marker.")
    else:
        print(f"The last frame has no marker of {dictionary}. --dictionary names another set.")


def _check_paths(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after a long video."""
    for source in args.sources:
        if not source.is_file():
            raise InputError(f"{source}: no such file. Expected a photo or a video.")
    prepare_output(args.out, ".csv", args.sources)
    if args.picture and args.picture.suffix.casefold() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"--picture {args.picture}: expected a .png or a .jpg.")
    if args.picture:
        prepare_output(args.picture, args.picture.suffix, args.sources)


def _robot(args: argparse.Namespace) -> Robot:
    robot = load_robot(args.robot or "ball")
    objects, camera = dict(robot.objects), robot.camera or Camera()
    if not args.robot:
        camera = Camera()
        if args.marker is not None or args.ball is not None:  # only what was asked for
            objects = {name: TrackedObject() for name in objects}
    if args.marker is not None:
        name = robot.base.object if robot.base else "robot"
        objects[name] = replace(objects.get(name, TrackedObject()), marker=args.marker, colour="")
    if args.ball is not None:
        ball = objects.get("ball", TrackedObject())
        objects["ball"] = replace(ball, colour=args.ball, marker=None)
    camera = replace(camera, dictionary=args.dictionary or camera.dictionary)
    return replace(robot, objects=objects, camera=camera)


def _columns(objects: dict[str, TrackedObject]) -> list[tuple[str, str]]:
    usual = [("robot", "x"), ("robot", "y"), ("robot", "heading"), ("ball", "x"), ("ball", "y")]
    own = [
        (name, part)
        for name, thing in objects.items()
        for part in (("x", "y") if thing.marker is None else ("x", "y", "heading"))
    ]
    return list(dict.fromkeys(usual + own))


def _cells(scene: Scene, columns: Sequence[tuple[str, str]], in_pixels: bool) -> Iterator[str]:
    for name, part in columns:
        if (pose := scene.poses.get(name)) is None:
            yield ""
        else:  # the tracker has y up, and a picture has it down
            yield f"{-pose.y if in_pixels and part == 'y' else getattr(pose, part):.5f}"


def _frames(sources: Sequence[Path]) -> Iterator[tuple[Path, float, Image, bool]]:
    """Every frame, on one clock, and whether it starts another view.

    Files that show the same view, as a video's numbered frames do, are followed as one.
    """
    import cv2

    from qual_learner.storage.footage import USUAL_FRAME_RATE, read_footage

    def thumbnail(image: Image) -> Image:
        return cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA)

    start, previous = 0.0, None
    for path in sources:
        for time, image in read_footage(path):
            is_cut = False
            if not time and previous is not None:
                changed = cv2.absdiff(thumbnail(image), thumbnail(previous)).max(axis=2) > 16
                is_cut = bool(changed.mean() > _NEW_VIEW)
            yield path, start + time, image, is_cut
            previous = image
        start += time + 1 / USUAL_FRAME_RATE
