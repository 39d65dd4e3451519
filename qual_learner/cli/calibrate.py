"""`qual_learner calibrate`: one camera view in, a robot file that is ready to drive out."""

import argparse
import math
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from qual_learner import ros
from qual_learner.core.arrays import Floats
from qual_learner.core.camera import CORNER_SIZE, Camera, Image, Lens, corner_markers
from qual_learner.core.colours import parse_colour
from qual_learner.core.errors import InputError, naming
from qual_learner.core.robot import Robot
from qual_learner.storage.output import replacing
from qual_learner.storage.robot_file import load_robot, robot_path
from qual_learner.storage.robot_update import updated_text

_FRAMES = 20  # a camera's exposure has settled by the last of these
_SIZE_WITHIN = 0.08


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a ROS image topic, a device, a photo or a video")
    add("--robot", required=True, help="a shipped robot's name, or a robot's YAML file")
    add("--out", type=Path, required=True, metavar="FILE.yaml", help="the calibrated robot")
    add(
        "--arena",
        nargs=2,
        type=_length,
        metavar=("WIDTH", "DEPTH"),
        help="metres between the corner markers' centres, across the picture and up it "
        "(default: judged from the markers' size)",
    )
    add(
        "--corner-size",
        type=_length,
        default=CORNER_SIZE,
        metavar="METRES",
        help="the side of each corner marker (default: %(default)s)",
    )
    add("--camera-height", type=_length, metavar="METRES", help="needed without CameraInfo")
    add("--marker-height", type=_length, metavar="METRES", help="of the robot's, above the floor")
    add("--ball", metavar="COLOUR", help="roughly the ball's colour, if there are other things")
    add("--resolution", nargs=2, type=int, metavar=("W", "H"), help="to ask of a video device")


def main(args: argparse.Namespace) -> int:
    import cv2

    from qual_learner.perception.annotate import annotate
    from qual_learner.perception.arena import watched_fence
    from qual_learner.perception.calibration import survey_floor
    from qual_learner.perception.tracker import Tracker

    if args.out.suffix.casefold() not in (".yaml", ".yml"):
        raise InputError(f"--out {args.out}: expected a name that ends in .yaml.")
    if args.ball:
        parse_colour(args.ball)
    given = load_robot(args.robot)
    robot = _with_marker_height(given, args.marker_height)
    camera = Tracker(robot).camera
    pictures, lens, topic = _pictures(args, camera)
    with naming(args.source):
        image, quads = _latest_with_corners(pictures, robot, camera)
        resolution = (image.shape[1], image.shape[0])
        survey = survey_floor(
            quads, resolution, args.corner_size, args.arena, lens, args.camera_height
        )
        camera = replace(camera, calibration=survey.calibration)
        fence = watched_fence(survey.arena, camera, resolution, robot.objects.values())
        robot, about_ball = _with_ball(replace(robot, camera=camera), image, fence, args.ball)
    tracker = Tracker(robot)
    tracker.track(image, 0, 0.0)

    changes: dict[str, Any] = {"camera": {"topic": topic, "calibration": survey.calibration}}
    for name, thing in robot.objects.items():
        was = vars(given.objects[name])
        if differences := {key: value for key, value in vars(thing).items() if value != was[key]}:
            changes.setdefault("objects", {})[name] = differences
    if robot.base:
        changes["guard"] = {"fence": fence, "centred": False}
    args.out.parent.mkdir(parents=True, exist_ok=True)
    text = updated_text(_text_of(robot_path(args.robot)), changes)
    with replacing(args.out) as file:
        file.write(text)
    check = args.out.with_name(f"{args.out.stem}_view.png")
    check.write_bytes(cv2.imencode(".png", annotate(image, tracker, fence))[1].tobytes())

    (width, depth), (x, y, z) = survey.arena, survey.calibration.position
    undone = "undone" if lens and any(lens.distortion) else "not known"
    if lens and not survey.calibration.lens:
        undone = "left alone, since the lens in CameraInfo does not fit this view"
    print(f"Arena:   {width:.3f} × {depth:.3f} m; the fence is ±{fence[2]} by ±{fence[3]} m.")
    print(f"Corners: {1000 * survey.corner_size:.0f} mm wide, {survey.corner_pixels:.0f} pixels.")
    print(f"Camera:  {z:.2f} m above ({x:.2f}, {y:.2f}); lens distortion {undone}.")
    print(f"Ball:    {about_ball}")
    for name in (name for name, thing in robot.objects.items() if thing.marker is not None):
        print(f"Marker:  {_about_marker(tracker, name, resolution)}")
    print(f"Saved {args.out}. Check the fence in {check}.")
    return 0


def _length(text: str) -> float:
    metres = float(text)
    if not 0.001 <= metres <= 100:
        raise argparse.ArgumentTypeError(f"expected metres, from 0.001 to 100, found {text}")
    return metres


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: save this file as UTF-8.") from None


def _with_marker_height(robot: Robot, height: float | None) -> Robot:
    objects = {
        name: replace(thing, height=height) if height and thing.marker is not None else thing
        for name, thing in robot.objects.items()
    }
    return replace(robot, objects=objects)


def _pictures(args: argparse.Namespace, camera: Camera) -> tuple[list[Image], Lens | None, str]:
    """Some pictures, the lens as far as it is known, and the topic that a run should use."""
    from qual_learner.storage.footage import read_footage

    path = Path(args.source)
    known = camera.calibration.lens if camera.calibration else None
    if path.exists() or path.suffix or args.source.startswith("/dev/"):
        footage = islice(read_footage(path, args.resolution), _FRAMES)
        return [image for _, image in footage], known, camera.topic
    if not ros.is_available():
        raise InputError(f"{path}: no such file. For a topic, source ROS 2 and the workspace.")
    from qual_learner.ros.snapshots import take_snapshots

    with naming(args.source):
        pictures, lens = take_snapshots(replace(camera, topic=args.source), _FRAMES)
    return pictures, lens or known, args.source


def _latest_with_corners(
    pictures: list[Image], robot: Robot, camera: Camera
) -> tuple[Image, Floats]:
    import cv2

    from qual_learner.perception.calibration import find_corners

    troubles = []
    for image in reversed(pictures):
        try:
            quads = find_corners(image, corner_markers(robot.objects), camera.dictionary)
        except InputError as error:
            troubles.append(error)
        else:
            return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), quads
    raise troubles[0]


def _with_ball(
    robot: Robot, image: Image, fence: tuple[float, float, float, float], colour: str | None
) -> tuple[Robot, str]:
    from qual_learner.perception.arena import measure_ball

    names = [n for n, thing in robot.objects.items() if thing.colour and thing.shape == "round"]
    if not names or robot.camera is None:
        return robot, "this robot has none."
    name = "ball" if "ball" in names else names[0]
    ball = replace(robot.objects[name], colour=colour or robot.objects[name].colour)
    measured = measure_ball(image, robot.camera, fence, ball, any_colour=not colour)
    if measured:
        report = f"{measured.colour}, {1000 * measured.size:.0f} mm wide."
    else:
        report = f"NOT SEEN inside the fence and clear of the robot. It stays {ball.colour}."
    return replace(robot, objects={**robot.objects, name: measured or ball}), report


def _about_marker(tracker: Any, name: str, resolution: tuple[int, int]) -> str:
    from qual_learner.core.projection import plane_at
    from qual_learner.perception.pixels import as_places, as_points

    thing, seen = tracker.objects[name], tracker.sightings.get(name)
    if seen is None:
        return f"{name}'s, number {thing.marker}, was NOT SEEN."
    plane = plane_at(thing.height, tracker.camera, resolution)
    a, b, c, d = as_places(plane.from_pixels(as_points(seen.outline)))
    size = (abs(c - a) + abs(d - b)) / math.sqrt(8)
    x, y, heading = seen.pose
    report = f"{name} at ({x:.2f}, {y:.2f}), heading {math.degrees(heading):.0f}°."
    if thing.size and abs(size / thing.size - 1) > _SIZE_WITHIN:
        report += (
            f" It measures {1000 * size:.0f} mm, not {1000 * thing.size:.0f}: "
            f"check objects.{name}.size and height."
        )
    return report
