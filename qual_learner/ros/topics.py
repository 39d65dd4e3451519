"""The graph's topics: their names, types and qualities of service, each said once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from rclpy.qos import DurabilityPolicy, QoSProfile

from qual_learner import msg
from qual_learner.core.model import Model
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Command, Observation, Scene, Step
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema
from qual_learner.ros import conversions

Value = TypeVar("Value")

STEP_DEPTH = 2000
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@dataclass(frozen=True)
class Topic(Generic[Value]):
    """A reliable topic, with a relative name.

    Attributes:
        latched: A subscriber that comes late still gets the last `depth` messages.
    """

    name: str
    message_type: type
    to_message: Callable[[Value, Schema], Any]
    from_message: Callable[[Any], Value]
    depth: int = 10
    latched: bool = False

    def qos(self, lock_step: bool = False) -> QoSProfile:
        """In lock-step all is latched: a message lost to slow discovery would stall the run.

        A real robot must never be sent an old command, so there the loop's topics are not.
        """
        if self.latched or lock_step:
            return QoSProfile(depth=self.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        return QoSProfile(depth=self.depth)


def _model_topic(
    name: str, kind: type[Value], to_message: Callable[[Value, Schema], Any]
) -> Topic[Value]:
    from_message = partial(conversions.record_from_message, kind)
    return Topic(name, getattr(msg, kind.__name__), to_message, from_message, 1, latched=True)


SCENE: Topic[Scene] = Topic(
    "scene",
    msg.Scene,
    lambda scene, _: conversions.scene_to_message(scene),
    conversions.scene_from_message,
)
OBSERVATION: Topic[Observation] = Topic(
    "observation",
    msg.Observation,
    conversions.observation_to_message,
    conversions.observation_from_message,
)
COMMAND: Topic[Command] = Topic(
    "command", msg.Command, conversions.command_to_message, conversions.command_from_message
)
STEP: Topic[Step] = Topic(
    "step", msg.Step, conversions.step_to_message, conversions.step_from_message, STEP_DEPTH
)
RULES = _model_topic("rules/model", RuleModel, conversions.rules_to_message)
TREE = _model_topic("tree/model", TreeModel, conversions.tree_to_message)
MODEL = _model_topic("model", Model, lambda model, _: conversions.record_to_message(model))
