"""What one run adds to a Gazebo world's SDF: stepping, true poses, receipts and the seed's places.

It takes only stock systems. A TriggeredPublisher turns each request on one Int32 topic into a fixed
message or service call, and each motor command into a receipt.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, tostring
from xml.parsers import expat

import numpy as np

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose
from qual_learner.sim.block_keeper import keeper_of
from qual_learner.sim.floor import FloorWorld
from qual_learner.sim.gazebo_bridge import GZ_RECEIPTS, Outlet, motor_routes

HELLO, ADVANCE, FIRST_PLACE = 1, 2, 3  # the requests
ADVANCES_PER_STEP = 5
GZ_ANSWERS = "/answer"  # advertised last, once every other request has its subscriber

# A paused server keeps looping at its top speed, and takes that time from the rendering.
_LEAST_LOOP_PERIOD = 2e-4  # seconds
_TOP_SPEED_WITH_CAMERA = 5  # times real time
_SERVICE_TIMEOUT_MS = 10_000
_SYSTEMS_WITHOUT_MOTORS = ("Physics", "UserCommands", "SceneBroadcaster", "Sensors")


def world_for_run(
    path: Path, robot: Robot, rng: np.random.Generator, camera: bool = True, gui: bool = False
) -> str:
    """Read a world and the bridge file beside it, and give back the SDF to run.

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
    routes = motor_routes(path.with_suffix(".bridge.yaml"), robot)
    _check_listeners(path, world, routes)
    _give_receipts(world, routes)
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
    SubElement(_on_request(world, HELLO), "output", type="gz.msgs.Empty", topic=GZ_ANSWERS)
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


def _check_listeners(path: Path, world: Element, routes: Mapping[Outlet, str]) -> None:
    """A receipt shows that a command has reached Gazebo, but not that a motor's system takes it."""
    topics = _motor_topics(world)
    for outlet, topic in routes.items():
        if topics is not None and topic not in topics:
            raise InputError(
                f"{path}: the bridge file sends {outlet} to {topic}, where no system listens. "
                f"This world's motors listen on: {', '.join(topics) or 'nothing'}."
            )


def _motor_topics(world: Element) -> list[str] | None:
    """The topics of the world's motors; None if it has a system whose topics we can't tell."""
    if world.find(".//include") is not None:
        return None
    topics = []
    for owner in (element for element in world.iter() if element.tag != "gui"):
        model = f"/model/{owner.get('name')}"
        for plugin in owner.findall("plugin"):
            system = plugin.get("name", "").removeprefix("gz::sim::systems::")
            if system == "ApplyJointForce":
                topics.append(
                    f"{model}/joint/{plugin.findtext('joint_name', '').strip()}/cmd_force"
                )
            elif system == "DiffDrive":
                topics.append(plugin.findtext("topic", "").strip() or f"{model}/cmd_vel")
            elif system not in _SYSTEMS_WITHOUT_MOTORS:
                return None
    return ["/" + topic.strip("/").replace(" ", "_") for topic in topics]  # as Gazebo mends them


def _give_receipts(world: Element, routes: Mapping[Outlet, str]) -> None:
    for index, (outlet, topic) in enumerate(routes.items()):
        plugin = _add_system(world, "triggered-publisher", "TriggeredPublisher")
        SubElement(plugin, "input", type=outlet.gz_type, topic=topic)
        receipt = SubElement(plugin, "output", type="gz.msgs.Int32", topic=GZ_RECEIPTS)
        receipt.text = f"data: {index}"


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
