"""Pacing a simulated world by the graph, and naming the node that holds a run up."""

import time
from collections.abc import Callable

from qual_learner.core.steps import Step
from qual_learner.core.tally import Tally
from qual_learner.msg import Heartbeat
from qual_learner.ros import topics
from qual_learner.ros.graphs.graph import FOLLOWERS, STALLED
from qual_learner.ros.node import HEARTBEAT_PERIOD, GraphNode

_START_PATIENCE = 4  # times the usual: a node has much to import, and a world to load
_MOST_LAG = topics.STEP_DEPTH // 2


class Watch:
    """Hears every node's heartbeat. In lock-step, it ends a run that has stalled.

    Time is counted in its own timer's ticks, so a machine that sleeps or swaps blames nobody.
    """

    def __init__(self, node: GraphNode, on_beat: Callable[[], object] = lambda: None) -> None:
        self._node = node
        self._on_beat = on_beat
        names = node.parameter("peers", [""], "the nodes that the run needs, in the loop's order")
        self._peers = [name for name in names if name]
        self.beats: dict[str, Heartbeat] = {}
        self._silence = dict.fromkeys(self._peers, 0.0)
        self._standstill = 0.0
        node.create_subscription(Heartbeat, "heartbeat", self._hear, 100)
        if node.settings.lock_step:
            node.create_timer(HEARTBEAT_PERIOD, self._check)

    def are_ready(self, among: tuple[str, ...] | None = None) -> bool:
        names = [name for name in self._peers if among is None or name in among]
        return all(name in self.beats and self.beats[name].ready for name in names)

    def _hear(self, beat: Heartbeat) -> None:
        before = self.beats.get(beat.node)
        if beat.busy or before is None or (beat.count, beat.ready) != (before.count, before.ready):
            self._standstill = 0.0
        self.beats[beat.node] = beat
        self._silence[beat.node] = 0.0
        self._on_beat()

    def _check(self) -> None:
        self._standstill += HEARTBEAT_PERIOD
        for name in self._silence:
            self._silence[name] += HEARTBEAT_PERIOD
        if self._peers and (trouble := self._trouble()):
            self._node.get_logger().error(f"The run has stalled: {trouble}.")
            self._node.finish(STALLED)

    def _trouble(self) -> str:
        patience = self._node.settings.patience
        to_start = max(patience, 30.0) * _START_PATIENCE
        for name in self._peers:
            if name not in self.beats and self._silence[name] > to_start:
                return f"{name} did not start within {to_start:g} s"
            if name in self.beats:
                allowed = to_start if self.beats[name].busy else patience
                if self._silence[name] > allowed:
                    return f"{name} has been silent for {allowed:g} s"
        beats = [self.beats[name] for name in self._peers if name in self.beats]
        under_way = any(beat.count for beat in beats)
        if self._standstill <= (2 * patience if under_way else to_start) or not beats:
            return ""
        # The first in the loop of those that are furthest behind has the step that all wait for.
        stuck = min(beats, key=lambda beat: (beat.ready, beat.count))
        trouble = f"does not answer step {stuck.count}" if stuck.ready else "lacks a topic"
        return f"{stuck.node} {trouble}"


class Pacer:
    """Calls `start` once all nodes are connected, then `advance` for each step but the last.

    It holds the world back while the recorder or a learner is far behind, so no step is lost.
    """

    def __init__(
        self, node: GraphNode, start: Callable[[], object], advance: Callable[[Step], object]
    ) -> None:
        self._node = node
        self._start: Callable[[], object] | None = start
        self._advance = advance
        settings = node.settings
        self._tally = Tally(settings.steps - settings.start if settings.steps else None)
        self._period = node.robot.step / settings.speed if settings.speed else 0.0
        self._due = 0.0
        self._held: Step | None = None
        self._watch = Watch(node, self._go_on)
        node.listen(topics.STEP, self._take)

    def _take(self, step: Step) -> None:
        self._tally.count(step)
        if not self._tally.ended:
            self._held = step
            self._go_on()

    def _go_on(self) -> None:
        if self._start and self._watch.are_ready():
            start, self._start = self._start, None
            start()
        elif self._held and not self._is_far_ahead():
            step, self._held = self._held, None
            if self._period:
                time.sleep(max(self._due - time.monotonic(), 0.0))
                self._due = time.monotonic() + self._period
            self._advance(step)
        else:
            return
        self._node.count = self._tally.rows + 1

    def _is_far_ahead(self) -> bool:
        beats, least = self._watch.beats, self._tally.rows - _MOST_LAG
        return any(beats[name].count < least for name in FOLLOWERS if name in beats)
