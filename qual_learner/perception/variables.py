"""From a scene in world coordinates to the variables that the learners see."""

import math

from qual_learner.core.angles import wrap
from qual_learner.core.robot import Robot
from qual_learner.core.sensors import Sensor
from qual_learner.core.steps import Observation, Scene


def perceive(robot: Robot, scene: Scene) -> Observation:
    """Read each of the robot's variables. One that depends on an unseen object is NaN."""
    sensors = tuple(
        scene.readings.get(name, math.nan)
        if sensor.kind == "reading"
        else _measure(robot, sensor, scene)
        for name, sensor in robot.variables.items()
    )
    return Observation(scene.tick, scene.time, sensors, scene.reset)


def _measure(robot: Robot, sensor: Sensor, scene: Scene) -> float:
    pose = scene.poses.get(sensor.of)
    if sensor.kind == "visibility":
        return float(pose is not None)
    if pose is None:
        return math.nan
    if sensor.kind == "position":
        return pose.x if sensor.axis == "x" else pose.y
    if sensor.kind == "heading":
        return wrap(pose.heading)

    origin = scene.poses.get(sensor.from_)
    if origin is None:
        return math.nan
    dx, dy = pose.x - origin.x, pose.y - origin.y
    distance = math.hypot(dx, dy)
    if sensor.within is not None and distance > sensor.within:
        return math.nan
    if sensor.kind == "offset":
        return dx if sensor.axis == "x" else dy
    if sensor.kind == "bearing":
        return wrap(math.atan2(dy, dx) - origin.heading)
    if sensor.kind == "gap":
        touching = (robot.objects[sensor.of].size + robot.objects[sensor.from_].size) / 2
        return math.hypot(max(abs(dx) - touching, 0.0), max(abs(dy) - touching, 0.0))
    return distance
