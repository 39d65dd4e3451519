"""One attempt at a goal, from its first plan to its verdict."""

import math

from qual_learner.core.model import Model
from qual_learner.core.steps import Observation, Step
from qual_learner.plan.chaining import Plan
from qual_learner.plan.goal import Goal, Move, NoWay
from qual_learner.plan.means import Means
from qual_learner.plan.routes import Box, Range, overlap
from qual_learner.plan.servo import Servo
from qual_learner.plan.tree_pilot import TreePilot

USUAL_STEPS = 2000
_SURE = 2.0  # standard deviations inside the goal, before a noisy reading is believed
_BLIND_STEPS = 10  # at the start, to see the goal's sensors in


def resting(model: Model) -> tuple[float, ...]:
    """The command that holds the robot still. Zero stops a base, even if it is no action of its."""
    means = Means(model.schema, model.rules)
    return tuple(
        0.0 if motor.values else motor.nearest_allowed(means.idle[motor.name])
        for motor in model.schema.motors
    )


class RulePilot:
    """Steers by rules. It has the same three methods as `TreePilot`."""

    def __init__(self, means: Means, goal: Box) -> None:
        self._means, self._goal = means, goal
        self._servo = Servo(means)
        self._stages: tuple[str, ...] = ()

    def decide(self, observation: Observation) -> Move:
        place = self._servo.look(observation)
        plan = Plan(self._means, self._goal, place)
        if not plan.stages:
            self._look_closer(observation)
        self._stages = tuple(plan.stages) or ("wait for the last commands to act",)
        return Move(self._servo.motors(self._servo.steer(plan.targets, place)), self._stages[0])

    def explain(self, observation: Observation) -> tuple[str, ...]:
        """The plan behind the last decision."""
        return self._stages

    def record(self, step: Step) -> None:
        self._servo.record(step)

    def _look_closer(self, observation: Observation) -> None:
        """A relation that should be in range is out of sight, so bring all nearer their middles."""
        means = self._means
        readings = zip(means.schema.sensors, observation.sensors, strict=True)
        unseen = {sensor.name for sensor, value in readings if math.isnan(value)}
        if unseen.isdisjoint(means.driven) and unseen & means.relations.keys() & self._goal.keys():
            for name in filter(means.mover_of, means.relations):
                near = Range(*means.sensing[name].span).shrunk(means.width(name) / 5)
                self._goal = overlap(self._goal, {name: near}) or self._goal


class Errand:
    """Pursues a goal with the model alone, for at most `most_steps` steps.

    Attributes:
        plan: The stages still to come, in the model's words.
        verdict: Why it ended; empty until then.
    """

    def __init__(self, model: Model, goal: Goal, most_steps: int = USUAL_STEPS) -> None:
        self.goal, self.steps = goal, 0
        self.plan: tuple[str, ...] = ()
        self.intent = self.verdict = ""
        self.reached = False
        self._model, self._most_steps = model, most_steps
        self._pilot: RulePilot | TreePilot | None = None
        self._rest = resting(model)
        noise = {sensing.variable: sensing.noise for sensing in model.rules.sensing}
        noise.update(zip(model.tree.tree.sensors, model.tree.tree.noise, strict=False))
        self._sure = Goal(
            {
                name: Range(low, high).shrunk(min(_SURE * noise.get(name, 0.0), (high - low) / 4))
                for name, (low, high) in goal.ranges.items()
            }
        )

    def decide(self, observation: Observation) -> Move:
        """Once there is a verdict, the motors rest."""
        if not self.verdict:
            try:
                move = self._pursue(observation)
            except NoWay as no_way:
                self.reached = self.goal.holds(self._model.schema, observation.sensors)
                self.end(f"Reached {self.goal}." if self.reached else str(no_way))
            else:
                self.steps += not self.verdict
                self.intent = move.intent
        return Move(self._rest, self.verdict) if self.verdict else move

    def record(self, step: Step) -> None:
        if self._pilot:
            self._pilot.record(step)

    def end(self, verdict: str) -> None:
        self.verdict = self.verdict or verdict

    def _pursue(self, observation: Observation) -> Move:
        if self._sure.holds(self._model.schema, observation.sensors):
            self.reached = True
            self.end(f"Reached {self.goal}.")
            return Move(self._rest, self.verdict)
        if self.steps >= self._most_steps:
            raise NoWay(f"Gave up after {self.steps:,} steps, while trying to {self.intent}.")
        self._pilot = self._pilot or self._choose_pilot()
        if self.steps < _BLIND_STEPS and all(map(math.isnan, self._measures(observation))):
            return Move(self._rest, "wait for a reading")
        move = self._pilot.decide(observation)
        if move.intent != self.intent:
            self.plan = self._pilot.explain(observation)
        return move

    def _measures(self, observation: Observation) -> list[float]:
        sensors = zip(self._model.schema.sensors, observation.sensors, strict=True)
        return [value for sensor, value in sensors if not sensor.is_boolean]

    def _choose_pilot(self) -> RulePilot | TreePilot:
        model = self._model
        if model.schema.actions or model.tree.envisionment.axes:
            return TreePilot(model.schema, model.tree, self._sure)
        goal = {name: Range(*ends) for name, ends in self._sure.ranges.items()}
        return RulePilot(Means(model.schema, model.rules), goal)
