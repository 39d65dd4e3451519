"""The world from above, with what was learned drawn where it lies."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby, pairwise

from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.rule_model import Landmark
from qual_learner.core.sensors import Sensor
from qual_learner.core.steps import Pose
from qual_learner.core.tree_model import Attribute
from qual_learner.ppade.lookup import node_at
from qual_learner.report import palette
from qual_learner.report.activity import Activity
from qual_learner.report.notation import words_for
from qual_learner.report.palette import GREEN, GREY, INK, VERMILION, WHITE, tint
from qual_learner.report.shapes import (
    Area,
    Frame,
    Layers,
    Line,
    Shape,
    Text,
    arc,
    outline,
    rectangle,
    square,
    towards,
)
from qual_learner.report.tree_layout import movements

_SECTOR_RADIUS = 64.0  # points
_SMALLEST_RADIUS = 5.0
_NARROWEST_LABELLED = math.radians(35)


def stage(robot: Robot, model: Model, activity: Activity) -> Layers:
    """With no scene yet, the objects are set out for show, so that a saved model has a place."""
    frame = Frame.of(robot)
    poses = activity.scenes[-1].poses if activity.scenes else _set_out(robot, frame)
    poses = {name: pose for name, pose in poses.items() if name in robot.objects}
    actor = robot.base.object if robot.base else next(iter(robot.objects), "")
    guard = robot.guard
    fence = activity.fence or (rectangle(*guard.fence) if guard and guard.fence else ())
    return {
        "sectors": list(_sectors(robot, model, activity, poses, frame)),
        "fence": [outline(fence, GREY, 2)] if fence else [],
        "trails": [
            Line(tuple(pose[:2] for pose in trail), tint(_colour(robot, name), 0.5))
            for name in robot.objects
            for trail in activity.trails(name, frame.half / 5)
        ],
        "objects": [
            shape for name, pose in poses.items() for shape in _object(robot, name, pose, frame)
        ],
        "landmarks": [
            shape
            for landmark in model.rules.landmarks
            if landmark.variable in robot.variables and landmark.is_learned
            for shape in _landmark(robot, model, landmark, poses, frame)
        ],
        "surprises": [
            Line(
                (towards(pose[:2], angle, reach), towards(pose[:2], angle, -reach)), VERMILION, 1.5
            )
            for pose in activity.surprises(actor)
            for angle, reach in ((math.pi / 4, 4 * frame.point), (-math.pi / 4, 4 * frame.point))
        ],
    }


def _set_out(robot: Robot, frame: Frame) -> dict[str, Pose]:
    centre = frame.x, frame.y
    return {
        name: Pose(
            *towards(centre, 0.25 * math.pi * (2 * i - 1), 0.8 * frame.half * bool(i)), math.pi / 2
        )
        for i, name in enumerate(robot.objects)
    }


def _colour(robot: Robot, name: str) -> str:
    return palette.NAMED.get(robot.objects[name].colour, INK)


def _object(robot: Robot, name: str, pose: Pose, frame: Frame) -> Iterator[Shape]:
    thing, colour, centre = robot.objects[name], _colour(robot, name), pose[:2]
    radius = max(thing.size / 2, _SMALLEST_RADIUS * frame.point)
    is_square = thing.shape == "square" and bool(thing.colour)
    corners = square(centre, radius) if is_square else arc(centre, radius)
    yield Area(corners, tint(colour, 0.3 if is_square else 0.85))
    yield outline(corners, colour)
    if not thing.colour:  # only a marker or motion capture gives a heading
        nose = ((0.0, 0.9), (2.4, 0.6), (-2.4, 0.6))
        yield Area(tuple(towards(centre, pose.heading + a, r * radius) for a, r in nose), WHITE)
    if is_square:
        yield Area(arc(centre, 2.5 * frame.point), colour)
    if thing.colour:
        is_roomy = radius > 20 * frame.point  # off centre, where no wall runs through the name
        across, down = (radius / 2, 0.7 * radius) if is_roomy else (0, radius + 8 * frame.point)
        yield Text((pose.x + across, pose.y - down), name)


def _landmark(
    robot: Robot, model: Model, landmark: Landmark, poses: Mapping[str, Pose], frame: Frame
) -> Iterator[Shape]:
    """Draw the line that the centre of the measured object is on, when at the landmark."""
    sensor, value = robot.variables[landmark.variable], landmark.value
    text = f"{landmark.variable} = {words_for(model).quantity(landmark.variable, value)}"
    if sensor.kind == "position":
        yield from _wall(robot, model, sensor, value, text, frame)
    elif origin := poses.get(sensor.from_):
        centre = origin[:2]
        if sensor.kind == "offset":
            side = 0.0 if sensor.axis == "x" else math.pi / 2
            middle, reach = towards(centre, side, value), max(abs(value), frame.half / 5)
            ends = (towards(middle, side + math.pi / 2, way * reach) for way in (1, -1))
            yield Line(tuple(ends), GREEN)
        elif sensor.kind == "gap":
            touching = (robot.objects[sensor.of].size + robot.objects[sensor.from_].size) / 2
            yield outline(square(centre, touching + value), GREEN)
            left, bottom = square(centre, touching + value - 7 * frame.point)[0]
            yield Text((left, bottom), text, GREEN, centred=False)
        elif sensor.kind == "distance":
            yield Line(arc(centre, value), GREEN)
            yield Text((origin.x, origin.y + value + 7 * frame.point), text)
        elif sensor.kind == "bearing":
            end = towards(centre, origin.heading + value, (_SECTOR_RADIUS + 8) * frame.point)
            yield Line((centre, end), GREEN)


def _wall(
    robot: Robot, model: Model, sensor: Sensor, value: float, text: str, frame: Frame
) -> Iterator[Shape]:
    """A wall is drawn as far along as the object has been."""
    middle = frame.y if sensor.axis == "x" else frame.x
    low, high = middle - 0.7 * frame.half, middle + 0.7 * frame.half
    across = replace(sensor, axis="y" if sensor.axis == "x" else "x")
    for sensing in model.rules.sensing:
        if robot.variables.get(sensing.variable) == across:
            low, high = sensing.span
    overrun, gap, colour = 45 * frame.point, 8 * frame.point, _colour(robot, sensor.of)
    if sensor.axis == "x":
        yield Line(((value, low - gap), (value, high + overrun)), colour, 1.5)
        yield Text((value, high + overrun + gap), text, colour)
    else:
        yield Line(((low - 2.2 * overrun, value), (high + gap, value)), colour, 1.5)
        yield Text((low - 2.2 * overrun, value + gap), text, colour, centred=False)


def _sectors(
    robot: Robot, model: Model, activity: Activity, poses: Mapping[str, Pose], frame: Frame
) -> Iterator[Shape]:
    """Around the robot: what the tree expects of this command, were the object at each bearing."""
    tree, colours = model.tree.tree, palette.behaviour_colours(model.tree)
    values = activity.covered(model) if activity.step else _typical_values(model)
    for name, sensor in robot.variables.items():
        if sensor.kind != "bearing" or sensor.from_ not in poses or not (tree.nodes and values):
            continue
        origin, radius = poses[sensor.from_], _SECTOR_RADIUS * frame.point
        tests = (node for node in tree.nodes if node.attribute == Attribute(name))
        edges = sorted({-math.pi, math.pi}.union(*(node.thresholds for node in tests)))
        slices = [
            (
                tree.nodes[node_at(tree, values | {name: (low + high) / 2})].behaviour.directions,
                low,
                high,
            )
            for low, high in pairwise(edges)
        ]
        runs = [(directions, list(run)) for directions, run in groupby(slices, lambda s: s[0])]
        sectors = [(directions, run[0][1], run[-1][2]) for directions, run in runs]
        if len(sectors) > 1 and sectors[0][0] == sectors[-1][0]:  # they meet behind the robot
            sectors[0] = sectors[0][0], sectors.pop()[1] - math.tau, sectors[0][2]
        for directions, low, high in sectors:
            rim = arc(origin[:2], radius, origin.heading + low, origin.heading + high)
            yield Area((origin[:2], *rim), tint(colours[directions], 0.35))
            if high - low > _NARROWEST_LABELLED:
                place = towards(origin[:2], origin.heading + (low + high) / 2, 0.6 * radius)
                yield Text(place, movements(tree.sensors, directions)[0], size=8)


def _typical_values(model: Model) -> dict[str, float]:
    """The middle action and the middle of each range, for when no robot is running."""
    values = dict.fromkeys(model.schema.names, 0.0)
    values |= {each.variable: sum(each.span) / 2 for each in model.rules.sensing}
    if actions := model.schema.actions:
        values |= dict(zip(model.schema.names, actions[len(actions) // 2], strict=False))
    return values
