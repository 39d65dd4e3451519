"""What one run adds to a Gazebo world's SDF: stepping, true poses and the seed's places.

It takes only stock systems and one Int32 topic. A TriggeredPublisher turns each request on that
topic into a fixed message or service call.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, tostring
from xml.parsers import expat

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose
from qual_learner.sim.block_keeper import keeper_of
from qual_learner.sim.floor import FloorWorld

HELLO, ADVANCE, FIRST_PLACE = 1, 2, 3  # the requests
ADVANCES_PER_STEP = 5

# A paused server keeps looping at its top speed, and takes that time from the rendering.
_LEAST_LOOP_PERIOD = 2e-4  # seconds
_TOP_SPEED_WITH_CAMERA = 5  # times real time
_SERVICE_TIMEOUT_MS = 10_000


def world_for_run(
    path: Path, robot: Robot, rng: np.random.Generator, camera: bool = True, gui: bool = False
) -> str:
    """Read a world, and give back the SDF to run.

    Args:
        rng: Draws where the base begins, or the block's places.
        gui: Someone is watching, so run no faster than real time.
    """
    root = _read(path)
    world = _find(path, root, "world")
    models = {name: _find(path, world, f"model[@name='{name}']") for name in robot.objects}

    iterations = _iterations_per_advance(path, world, robot.step)
    top_speed = robot.step / ADVANCES_PER_STEP / iterations / _LEAST_LOOP_PERIOD
    if camera:
        top_speed = min(top_speed, _TOP_SPEED_WITH_CAMERA)
    _set(_find(path, world, "physics"), "real_time_factor", 1 if gui else top_speed)
    for system, wanted in (("Sensors", camera), ("SceneBroadcaster", gui)):
        if not wanted:
            for plugin in world.findall(f"plugin[@name='gz::sim::systems::{system}']"):
                world.remove(plugin)
    _refuse_default_plugins(root, world)
    for model in models.values():
        _publish_pose(model, 1 / robot.step)
    for texture in world.iter("albedo_map"):  # the new file will lie elsewhere
        texture.text = str(path.parent / (texture.text or ""))

    if robot.base and robot.world and robot.world.floor:
        _place(models[robot.base.object], FloorWorld(robot, robot.world.floor, rng).pose)
    if keeper := keeper_of(robot, rng):
        _place(models["block"], keeper.places[0])
        _offer_places(world, keeper.places)

    advance = f"pause: true multi_step: {iterations}"
    _call(world, _on_request(world, ADVANCE), "control", "WorldControl", advance)
    SubElement(_on_request(world, HELLO), "output", type="gz.msgs.Empty", topic="/answer")
    return tostring(root, encoding="unicode")


def _read(path: Path) -> Element:
    """Keep prefixes as typed, as Gazebo does: it knows `gz:` by name, declared or not."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(path.read_bytes(), True)
    except (OSError, expat.ExpatError) as error:
        raise InputError(f"{path}: {error}") from None
    return builder.close()


def _refuse_default_plugins(root: Element, world: Element) -> None:
    """Since Ionic they are added to a world's own, and with them a play button."""
    root.set("xmlns:gz", "http://gazebosim.org/schema")
    own = [child for child in world if child.tag == "gz:policies"]
    policies = own[0] if own else SubElement(world, "gz:policies")
    _set(policies, "include_server_config_plugins", "false")
    if world.find("gui/plugin") is not None:
        _set(policies, "include_gui_default_plugins", "false")


def _place(model: Element, pose: Pose) -> None:
    _set(model, "pose", f"{pose.x} {pose.y} 0 0 0 {pose.heading}")


def _offer_places(world: Element, places: Sequence[Pose]) -> None:
    for index, place in enumerate(places):
        where = f"position: {{x: {place.x} y: {place.y}}} orientation: {{w: 1}}"
        trigger = _on_request(world, FIRST_PLACE + index)
        _set(trigger, "delay_ms", 1)  # without a delay, a race can hold the service call back
        _call(world, trigger, "set_pose", "Pose", f'name: "block" {where}')


def _iterations_per_advance(path: Path, world: Element, step: float) -> int:
    size = _find(path, world, "physics/max_step_size").text
    advance = step / ADVANCES_PER_STEP
    try:
        iterations = advance / float(size or "")
    except (ValueError, ZeroDivisionError):
        iterations = 0.0
    if not (iterations >= 1 and math.isclose(iterations, round(iterations))):
        raise InputError(
            f"{path}: max_step_size: expected a whole number of these in {advance:g} s "
            f"(the robot's step over {ADVANCES_PER_STEP}), found {size}."
        )
    return round(iterations)


def _find(path: Path, parent: Element, query: str) -> Element:
    found = parent.find(query)
    if found is None:
        raise InputError(f"{path}: expected {query} in <{parent.tag}>.")
    return found


def _set(parent: Element, tag: str, value: object) -> None:
    child = parent.find(tag)
    (SubElement(parent, tag) if child is None else child).text = str(value)


def _add_system(parent: Element, filename: str, name: str) -> Element:
    return SubElement(
        parent, "plugin", filename=f"gz-sim-{filename}-system", name=f"gz::sim::systems::{name}"
    )


def _publish_pose(model: Element, rate: float) -> None:
    plugin = _add_system(model, "pose-publisher", "PosePublisher")
    _set(plugin, "publish_link_pose", "false")
    _set(plugin, "publish_model_pose", "true")
    _set(plugin, "publish_nested_model_pose", "true")  # early Harmonic needs it for the model's own
    _set(plugin, "update_frequency", rate * (1 + 1e-6))  # so that rounding never skips a step


def _on_request(world: Element, request: int) -> Element:
    plugin = _add_system(world, "triggered-publisher", "TriggeredPublisher")
    source = SubElement(plugin, "input", type="gz.msgs.Int32", topic="/request")
    SubElement(source, "match", field="data").text = str(request)
    return plugin


def _call(world: Element, trigger: Element, service: str, kind: str, message: str) -> None:
    SubElement(
        trigger,
        "service",
        name=f"/world/{world.get('name')}/{service}",
        reqType=f"gz.msgs.{kind}",
        repType="gz.msgs.Boolean",
        timeout=str(_SERVICE_TIMEOUT_MS),
        reqMsg=message,
    )
