"""Answers each observation with a command."""

import time
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Command, Observation, Step
from qual_learner.core.tally import Tally
from qual_learner.core.tree_model import TreeModel
from qual_learner.ros import topics
from qual_learner.ros.graphs.graph import FOLLOWERS
from qual_learner.ros.guard_interface import find_guard
from qual_learner.ros.lock_step import Watch
from qual_learner.ros.node import GraphNode
from qual_learner.ros.reach_server import ReachServer
from qual_learner.ros.spinning import run_node
from qual_learner.session import start_explorer
from qual_learner.storage.runs.folder import starting_model

# A disarmed driver sends no steps. After this many commands the explorer rests until one comes.
_MOST_WITHOUT_STEP = 20
_SILENT_GUARD = 5.0  # s
_PROGRESS_EVERY = 10.0  # s


class ExplorerNode(GraphNode):
    """In lock-step it waits for the last step, and for the fits that it asked for.

    Free-running it waits for nothing, and uses the newest models.
    """

    def __init__(self) -> None:
        super().__init__("explorer")
        settings = self.settings
        model = starting_model(settings, self.robot)
        self._explorer = start_explorer(model, settings.strategy, settings.seed, settings.start)
        self._tally = Tally(settings.steps - settings.start if settings.steps else None)
        self._observation: Observation | None = None
        self._rules: RuleModel | None = None
        self._tree: TreeModel | None = None
        self._last = Command(0, ())
        self._unanswered = False  # no step has yet come back with the last command's requests
        self._without_step = 0 if settings.lock_step else _MOST_WITHOUT_STEP
        self._watch = None if settings.lock_step else Watch(self)
        self._reach = ReachServer(self, self._explorer, self.robot)
        self._guard_heard_at = time.monotonic()
        if not settings.lock_step:
            self.create_subscription(DiagnosticArray, "/diagnostics", self._hear_guard, 20)
            self.create_timer(_PROGRESS_EVERY, self._log_progress)
        self._send = self.sender(topics.COMMAND)
        self.listen(topics.STEP, self._take_step)
        self.listen(topics.RULES, self._take_rules, urgent=False)
        self.listen(topics.TREE, self._take_tree, urgent=False)
        self.listen(topics.OBSERVATION, self._take_observation)

    def diagnose(self) -> list[DiagnosticStatus]:
        last = self._last
        level = DiagnosticStatus.ERROR if last.alarm else DiagnosticStatus.OK
        return [self.status("model", level, last.alarm or "no rule is broken", intent=last.intent)]

    def _log_progress(self) -> None:
        rows, steps = self.settings.start + self._tally.rows, self.settings.steps
        left = steps - rows if steps else self._explorer.steps_left
        if left is None or self._tally.ended or self._without_step >= _MOST_WITHOUT_STEP:
            return
        seconds = f"{left * self.robot.step:.0f} s of driving"
        if steps:
            news = f"Step {rows:,} of {steps:,}: {seconds} to go."
        elif left:
            news = f"Step {rows:,}: at least {seconds} to go, and more if it finds something new."
        else:
            news = f"Step {rows:,}: nearly done, unless it finds something new."
        self.get_logger().info(news)

    def _hear_guard(self, message: DiagnosticArray) -> None:
        """A goal outlasts a pause, but not a fault."""
        if status := find_guard(message, self.get_namespace()):
            self._guard_heard_at = time.monotonic()
            if status.level != DiagnosticStatus.OK:
                self._reach.end(f"The guard has stopped the robot ({status.message})")
        elif time.monotonic() - self._guard_heard_at > _SILENT_GUARD:
            self._reach.end("The driver is silent: it has ended, or the link to it is cut.")

    def _take_observation(self, observation: Observation) -> None:
        self._observation = observation
        self._decide_if_able()

    def _take_rules(self, rules: RuleModel) -> None:
        self._rules = rules
        self._decide_if_able()

    def _take_tree(self, tree: TreeModel) -> None:
        self._tree = tree
        self._decide_if_able()

    def _take_step(self, step: Step) -> None:
        if not self._tally.ended:
            self._explorer.record(self._tally.count(step))
        self._without_step = 0
        if _requests(step.command) == _requests(self._last):
            self._unanswered = False
        self._decide_if_able()

    def _must_wait(self) -> bool:
        if self._watch:  # steps that nobody records would be robot time wasted
            return not (self.count or self._watch.are_ready(FOLLOWERS))
        return (
            self._unanswered
            or (self._last.refit_rules and self._rules is None)
            or (self._last.refit_tree and self._tree is None)
        )

    def _decide_if_able(self) -> None:
        if self._observation is None or self._must_wait():
            return
        observation, self._observation = self._observation, None
        if self._tally.ended or self._without_step >= _MOST_WITHOUT_STEP:
            if self._tally.ended:
                self._reach.end("The run is over.")
            rest = Command(observation.tick, (0.0,) * len(self.robot.motors), intent="resting")
            self._send(replace(rest, finished=self._tally.ended, alarm=self._last.alarm))
        else:
            self._send(self._decide(observation))

    def _decide(self, observation: Observation) -> Command:
        if self._rules:
            self._explorer.use_rules(self._rules)
        if self._tree:
            self._explorer.use_tree(self._tree)
        command = self._explorer.decide(observation)
        if self.settings.steps and command.finished and not self.settings.lock_step:
            command = replace(command, finished=False)  # or the driver would disarm
        if self._unanswered:  # the driver may drop a late command, so its requests are repeated
            command = replace(
                command,
                refit_rules=command.refit_rules or self._last.refit_rules,
                refit_tree=command.refit_tree or self._last.refit_tree,
                outdated=command.outdated or self._last.outdated,
            )
        self._rules = self._tree = None
        self._without_step += 1
        self._last, self._unanswered = command, True
        return command


def _requests(command: Command) -> tuple[bool, bool, tuple[str, ...]]:
    return command.refit_rules, command.refit_tree, command.outdated


def main() -> int:
    return run_node(ExplorerNode)
