"""Draws a run, or a saved model, as markers for RViz."""

from pathlib import Path

from visualization_msgs.msg import MarkerArray

from qual_learner.core.model import Model
from qual_learner.report.board import Board
from qual_learner.report.shapes import Frame
from qual_learner.report.stage import stage
from qual_learner.ros import topics
from qual_learner.ros.graphs.viewers import frame_to_draw_in, robot_to_draw
from qual_learner.ros.node import GraphNode
from qual_learner.ros.spinning import run_node
from qual_learner.ros.viewing.feed import POLL_PERIOD, Feed
from qual_learner.ros.viewing.markers import MarkerSet, to_markers
from qual_learner.storage.model_file import load_model


class InspectorNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("inspector")
        serves = self.parameter(
            "serve", False, "publish `model` on the models' topics, with no run"
        )
        self._feed = Feed("inspector_feed", self.get_namespace())
        self._world = robot_to_draw(self.settings.robot)
        self._frame = Frame.of(self._world)
        self._publisher = self.create_publisher(MarkerArray, "markers", topics.LATCHED)
        self._markers = MarkerSet(frame_to_draw_in(self._world))
        self._shown: Model | None = None
        self._watchers = 0
        if serves:
            self._serve(load_model(Path(self.settings.model)))
        elif self._world:
            self._feed.model = Model(self._world.schema)
        self.create_timer(POLL_PERIOD, self._draw)

    def close(self) -> None:
        self._feed.close()

    def _serve(self, model: Model) -> None:
        for topic, part in (
            (topics.MODEL, model),
            (topics.RULES, model.rules),
            (topics.TREE, model.tree),
        ):
            publisher = self.create_publisher(topic.message_type, topic.name, topic.qos())
            publisher.publish(topic.to_message(part, model.schema))  # type: ignore[arg-type]

    def _draw(self) -> None:
        has_news, model, activity = self._feed.poll(), self._feed.model, self._feed.activity
        watchers, before = self._publisher.get_subscription_count(), self._watchers
        self._watchers = watchers
        if model is None or not watchers:
            return
        afresh = model is not self._shown or watchers > before
        if model is not self._shown:
            self._shown, self._board = model, Board(model, self._frame)
            self._fixed = to_markers(self._board.fixed(), self._frame)
        if has_news or afresh:
            world = self._world
            fits = world is not None and world.schema.names == model.schema.names
            layers = stage(world, model, activity) if world and fits else {}
            layers |= self._board.live(activity)
            markers = self._fixed | to_markers(layers, self._frame)
            self._publisher.publish(self._markers.array(markers, afresh))


def main() -> int:
    return run_node(InspectorNode)
