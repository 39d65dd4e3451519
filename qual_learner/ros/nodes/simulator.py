"""A built-in or Gymnasium world, which makes each scene once it has the previous step."""

from collections.abc import Callable
from contextlib import ExitStack

from qual_learner.core.steps import Scene, Step
from qual_learner.ros import topics
from qual_learner.ros.lock_step import Pacer
from qual_learner.ros.node import GraphNode
from qual_learner.ros.spinning import run_node
from qual_learner.worlds import camera_generator, open_world


class SimulatorNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        settings = self.settings
        self._held = ExitStack()
        self._world = self._held.enter_context(open_world(settings, self.robot))
        self._show: Callable[[Scene], None]
        if settings.camera:
            from qual_learner.ros.images import CameraPublisher

            rng = camera_generator(settings.seed, settings.start)
            self._show = CameraPublisher(self, self.robot, rng).publish
        else:
            self._show = self.sender(topics.SCENE)
        Pacer(self, self._observe, self._advance)

    def close(self) -> None:
        self._held.close()

    def _observe(self) -> None:
        self._show(self._world.observe())

    def _advance(self, step: Step) -> None:
        self._world.apply(step.motors)
        self._observe()


def main() -> int:
    return run_node(SimulatorNode)
