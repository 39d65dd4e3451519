"""Reads the robot's variables from each scene."""

from qual_learner.perception.variables import perceive
from qual_learner.ros import topics
from qual_learner.ros.node import GraphNode
from qual_learner.ros.spinning import run_node


class PerceptionNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("perception")
        send = self.sender(topics.OBSERVATION)
        self.listen(topics.SCENE, lambda scene: send(perceive(self.robot, scene)))


def main() -> int:
    return run_node(PerceptionNode)
