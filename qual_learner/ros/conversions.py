"""All translation between the package's plain data and its messages.

A model's messages mirror its dataclasses field by field, so one pair of functions serves them
all. A value that may be None travels as a sequence of at most one item.
"""

import re
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from qual_learner import msg
from qual_learner.core.model import Model
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Command, Observation, Pose, Scene, Step
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema

Record = TypeVar("Record")

_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)
_RESERVED_IN_C = frozenset({"unsigned"})


def seconds_of(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def stamp_of(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(max(seconds, 0.0) * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def scene_to_message(scene: Scene) -> msg.Scene:
    return msg.Scene(
        header=Header(
            stamp=stamp_of(scene.time if scene.time < 2**31 else 0), frame_id=scene.frame
        ),
        tick=int(scene.tick),
        time=float(scene.time),
        objects=[
            msg.ObjectPose(name=name, x=float(x), y=float(y), heading=float(heading))
            for name, (x, y, heading) in scene.poses.items()
        ],
        reading_names=list(scene.readings),
        readings=[float(value) for value in scene.readings.values()],
        reset=bool(scene.reset),
    )


def scene_from_message(message: msg.Scene) -> Scene:
    poses = {item.name: Pose(item.x, item.y, item.heading) for item in message.objects}
    readings = dict(zip(message.reading_names, message.readings, strict=True))
    return Scene(
        message.tick, message.time, poses, readings, message.reset, message.header.frame_id
    )


def observation_to_message(observation: Observation, schema: Schema) -> msg.Observation:
    return msg.Observation(
        tick=int(observation.tick),
        time=float(observation.time),
        names=schema.sensor_names,
        sensors=[float(value) for value in observation.sensors],
        reset=bool(observation.reset),
    )


def observation_from_message(message: msg.Observation) -> Observation:
    return Observation(message.tick, message.time, tuple(message.sensors), message.reset)


def command_to_message(command: Command, schema: Schema) -> msg.Command:
    return msg.Command(
        tick=int(command.tick),
        names=schema.motor_names,
        motors=[float(value) for value in command.motors],
        strategy=command.strategy,
        intent=command.intent,
        surprised=bool(command.surprised),
        refit_rules=bool(command.refit_rules),
        refit_tree=bool(command.refit_tree),
        finished=bool(command.finished),
        alarm=command.alarm,
        outdated=command.outdated,
    )


def command_from_message(message: msg.Command) -> Command:
    return Command(
        tick=message.tick,
        motors=tuple(message.motors),
        strategy=message.strategy,
        intent=message.intent,
        surprised=message.surprised,
        refit_rules=message.refit_rules,
        refit_tree=message.refit_tree,
        finished=message.finished,
        alarm=message.alarm,
        outdated=tuple(message.outdated),
    )


def step_to_message(step: Step, schema: Schema) -> msg.Step:
    return msg.Step(
        observation=observation_to_message(step.observation, schema),
        command=command_to_message(step.command, schema),
        motors=[float(value) for value in step.motors],
        segment=int(step.segment),
        override=step.override,
        unconfirmed=step.unconfirmed,
    )


def step_from_message(message: msg.Step) -> Step:
    return Step(
        observation_from_message(message.observation),
        command_from_message(message.command),
        tuple(message.motors),
        message.segment,
        message.override,
        message.unconfirmed,
    )


def message_field(name: str) -> str:
    """What a message calls a dataclass's field. The generated C can't use its own keywords."""
    return f"is_{name}" if name in _RESERVED_IN_C else name


def record_to_message(record: Any) -> Any:
    """Turn a model, or any part of one, into the message of the same name."""
    message_type = getattr(msg, type(record).__name__)
    field_types = message_type.get_fields_and_field_types()
    packed = {}
    for name, hint in _hints(type(record)).items():
        field = message_field(name)
        packed[field] = _pack(getattr(record, name), hint, field_types[field])
    return message_type(**packed)


def rules_to_message(rules: RuleModel, schema: Schema) -> msg.RuleModel:
    return _with_sentences(record_to_message(rules), Model(schema, rules=rules))


def tree_to_message(tree: TreeModel, schema: Schema) -> msg.TreeModel:
    return _with_sentences(record_to_message(tree), Model(schema, tree=tree))


def _with_sentences(message: Any, model: Model) -> Any:
    from qual_learner.report.findings import sentences  # the robot's own computer lacks its needs

    message.sentences = sentences(model)
    return message


def record_from_message(kind: type[Record], message: Any) -> Record:
    """The inverse of `record_to_message`."""
    hints = _hints(kind).items()
    return kind(**{n: _unpack(getattr(message, message_field(n)), hint) for n, hint in hints})


def _pack(value: Any, hint: Any, field_type: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        packed = [] if value is None else _pack(value, arguments[0], field_type)
        return packed if isinstance(packed, list) else [packed]
    if origin is tuple:
        items = [_pack(item, arguments[0], field_type) for item in value]
        if get_origin(arguments[0]) is tuple:  # ROS has no list of lists: a message wraps each
            wrapper = getattr(msg, re.findall(r"/(\w+)", field_type)[0])
            (name,) = wrapper.get_fields_and_field_types()
            return [wrapper(**{name: item}) for item in items]
        return items
    if is_dataclass(hint):
        return record_to_message(value)
    return value if origin is Literal else hint(value)  # a NumPy scalar can abort the process


def _unpack(value: Any, hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        if not len(value):
            return None
        return _unpack(value if get_origin(arguments[0]) is tuple else value[0], arguments[0])
    if origin is tuple:
        if hasattr(value, "get_fields_and_field_types"):
            (name,) = value.get_fields_and_field_types()
            value = getattr(value, name)
        return tuple(_unpack(item, arguments[0]) for item in value)
    if isinstance(hint, type) and is_dataclass(hint):
        return record_from_message(hint, value)
    return value if origin is Literal else hint(value)
