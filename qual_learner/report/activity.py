"""What a robot has lately been doing, for the live views."""

from collections import deque
from textwrap import wrap

from qual_learner.core.model import Model
from qual_learner.core.steps import Pose, Scene, Step
from qual_learner.ppade.lookup import node_at, state_at
from qual_learner.report.notation import words_for

_TRAIL_SCENES = 600
_MOST_SURPRISES = 30


class Activity:
    """Viewers may miss scenes and steps, and get the two in either order.

    Attributes:
        fence: Its corners, if the guard has said where it laid it.
    """

    def __init__(self) -> None:
        self.scenes: deque[Scene] = deque(maxlen=_TRAIL_SCENES)
        self.step: Step | None = None
        self.fence: tuple[tuple[float, float], ...] = ()
        self._surprising_ticks: deque[int] = deque(maxlen=_MOST_SURPRISES)

    def add_scene(self, scene: Scene) -> None:
        if self.scenes and scene.tick <= self.scenes[-1].tick:  # another run has begun
            self.scenes.clear()
            self._surprising_ticks.clear()
        self.scenes.append(scene)

    def add_step(self, step: Step) -> None:
        self.step = step
        if step.command.surprised:
            self._surprising_ticks.append(step.observation.tick)

    def trails(self, name: str, longest_hop: float) -> list[list[Pose]]:
        """An object's recent path since the last reset, broken wherever it was unseen or jumped."""
        trails: list[list[Pose]] = []
        last = None
        for scene in self.scenes:
            pose = scene.poses.get(name)
            if scene.reset:
                trails, last = [], None
            if pose and last and abs(pose.x - last.x) + abs(pose.y - last.y) <= longest_hop:
                if pose[:2] != last[:2]:
                    trails[-1].append(pose)
            elif pose:
                trails.append([pose])
            last = pose
        return [trail for trail in trails if len(trail) > 1]

    def surprises(self, name: str) -> list[Pose]:
        """Where an object was when the model's prediction failed."""
        ticks = set(self._surprising_ticks)
        return [s.poses[name] for s in self.scenes if s.tick in ticks and name in s.poses]

    def values(self, model: Model) -> dict[str, float]:
        """Each variable's latest value. Empty until a step of this model's robot is seen."""
        row = self.step.motors + self.step.observation.sensors if self.step else ()
        names = model.schema.names
        return dict(zip(names, row, strict=True)) if len(row) == len(names) else {}

    def covered(self, model: Model) -> dict[str, float]:
        """The latest values, unless the guard is steering, of which the model knows nothing."""
        return {} if self.step and self.step.override else self.values(model)

    def leaf(self, model: Model) -> int | None:
        values, tree = self.covered(model), model.tree.tree
        return node_at(tree, values) if values and tree.nodes else None

    def state(self, model: Model) -> int | None:
        values = self.covered(model)
        return state_at(model.tree.envisionment, values) if values else None

    def caption(self, model: Model, width: int = 200) -> list[str]:
        """The current command, what it is for, and anything amiss."""
        values, words = self.values(model), words_for(model)
        if not self.step or not values:
            return []
        command = self.step.command
        motors = ", ".join(
            f"{motor.name} = {words.quantity(motor.name, values[motor.name])}"
            for motor in model.schema.motors
        )
        lines = (
            f"Step {self.step.observation.tick:,}: {motors}",
            command.intent or command.strategy,
            self.step.override and f"The guard is in control: {self.step.override}",
            command.alarm and f"Alarm: {command.alarm}",
        )
        return [part for line in lines for part in wrap(line, width, max_lines=3)]
