"""Writes the run's files, and ends the run once the last step has been learned from."""

import sys
from collections import deque
from pathlib import Path

from std_srvs.srv import Trigger

from qual_learner.core.errors import InputError
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Step
from qual_learner.core.tally import Tally
from qual_learner.core.tree_model import TreeModel
from qual_learner.logbook import Logbook
from qual_learner.report.findings import headline
from qual_learner.ros import topics
from qual_learner.ros.lock_step import Watch
from qual_learner.ros.node import HEARTBEAT_PERIOD, GraphNode
from qual_learner.ros.spinning import run_node
from qual_learner.storage.runs.folder import MODEL, earlier_trace, starting_model
from qual_learner.storage.runs.recorder import Recorder

_NEWS_EVERY = 5.0  # seconds
_LAST_FIT_PATIENCE = 5.0  # seconds with no fit under way: then the last one has failed


class RecorderNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        settings = self.settings
        if not Path(settings.out).is_dir() or not settings.out:
            raise InputError(f"out: expected a folder for the run's files, found '{settings.out}'.")
        model = starting_model(settings, self.robot)
        earlier = earlier_trace(settings, model)
        self._recorder = Recorder(settings, self.robot, model, earlier)
        self._tally = Tally(settings.steps or None, earlier)
        self._logbook = Logbook(model)
        self._early: deque[RuleModel | TreeModel] = deque()  # of steps that are still on their way
        self._is_new = True
        self._idle = 0.0
        self._watch = Watch(self)
        self._send = self.sender(topics.MODEL)
        self._take_unconfirmed = self.follow_steps(self._take_step)
        self.listen(topics.RULES, self._take_part, depth=100)
        self.listen(topics.TREE, self._take_part, depth=100)
        self.create_service(Trigger, "save", self._save)
        self.create_timer(HEARTBEAT_PERIOD, self._keep_up)

    def close(self) -> None:
        self.busy = True  # with the report
        self.beat()
        self._take_unconfirmed()
        self._recorder.use_model(self._logbook.model)
        self._recorder.close()
        if self.count:
            self.get_logger().info(f"Saved {self._tally.rows} steps in {self.settings.out}.")
        else:
            self.get_logger().info("No step was taken, so there is nothing new to save.")

    def _take_step(self, step: Step) -> None:
        if self._tally.ended:
            return
        self._recorder.record(self._tally.count(step))
        self._logbook.record(step, self._tally.rows)
        self._use_parts()

    def _take_part(self, part: RuleModel | TreeModel) -> None:
        self._early.append(part)
        self._use_parts()

    def _use_parts(self) -> None:
        logbook, rows = self._logbook, self._tally.rows
        while self._early and (self._early[0].steps <= rows or not self.settings.lock_step):
            part = self._early.popleft()
            if isinstance(part, RuleModel):
                logbook.use_rules(part)
            else:
                logbook.use_tree(part)
            self._is_new = True
        if self._tally.ended and logbook.is_fitted_to(rows):
            self.finish()

    def _keep_up(self) -> None:
        if self._is_new:
            self._is_new, model = False, self._logbook.model
            self._send(model)
            self._recorder.use_model(model)
            has_news = model.rules.rules or len(model.tree.tree.nodes) > 1
            if has_news and not sys.stderr.isatty():  # under launch, no progress bar shows
                self.get_logger().info(headline(model), throttle_duration_sec=_NEWS_EVERY)
        if self._tally.ended and not self.settings.lock_step:
            is_fitting = any(beat.busy for beat in self._watch.beats.values())
            self._idle = 0.0 if is_fitting else self._idle + HEARTBEAT_PERIOD
            if self._idle > _LAST_FIT_PATIENCE:
                self.finish()

    def _save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._recorder.use_model(self._logbook.model)
        self._recorder.save()
        response.success = True
        response.message = f"Saved {Path(self.settings.out, MODEL).resolve()}"
        return response


def main() -> int:
    return run_node(RecorderNode)
