"""A learner as a node. Fits run in a worker, so the node never stops taking steps."""

import ctypes
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticStatus

from qual_learner.core.model import Model
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Command, Step
from qual_learner.core.tally import Tally, previous_fit
from qual_learner.core.trace import Trace, TraceBuffer
from qual_learner.core.tree_model import TreeModel
from qual_learner.ros import topics
from qual_learner.ros.node import GraphNode
from qual_learner.storage.runs.folder import earlier_trace, starting_model

Part = TypeVar("Part", RuleModel, TreeModel)

_WORKER_NICENESS = 10
_RELEASE_EVERY = 10.0  # seconds


class LearnerNode(GraphNode, Generic[Part]):
    """Requests that come during a fit merge into one. Free-running, a failed fit is survived."""

    def __init__(
        self,
        name: str,
        topic: topics.Topic[Part],
        fit: Callable[[str, Trace, Part], Part],
        part_of: Callable[[Model], Part],
        is_asked: Callable[[Command], bool],
    ) -> None:
        super().__init__(name)
        settings = self.settings
        self._fit: Callable[[str, Trace, Part], Part] = fit
        self._is_asked = is_asked
        self._worker = self._start_worker()
        model = starting_model(settings, self.robot)
        earlier = earlier_trace(settings, model)
        self._tally = Tally(settings.steps or None, earlier)
        self._buffer = TraceBuffer(self.robot.schema, earlier)
        self._model: Part = part_of(previous_fit(model, settings.start))
        self._wanted = False
        self._running: Future[Part] | None = None
        self._began = self._duration = 0.0
        self._failure = ""
        self._send: Callable[[Part], None] = self.sender(topic)
        self.follow_steps(self._take)
        self.create_timer(_RELEASE_EVERY, _release_memory)

    def diagnose(self) -> list[DiagnosticStatus]:
        level = DiagnosticStatus.ERROR if self._failure else DiagnosticStatus.OK
        message = self._failure or ("fitting" if self.busy else "up to date")
        lag = max(len(self._buffer) - self._model.steps, 0)
        return [self.status("fit", level, message, lag=lag, seconds=f"{self._duration:.3f}")]

    def close(self) -> None:
        for child in multiprocessing.active_children():
            child.kill()
        self._worker.shutdown()

    def _take(self, step: Step) -> None:
        if self._tally.ended:
            return
        self._buffer.append(self._tally.count(step))
        self._wanted |= self._is_asked(step.command) or self._tally.ended
        self._fit_if_wanted()

    def _fit_if_wanted(self) -> None:
        if self.busy or not self._wanted:
            return
        self.busy, self._wanted, self._began = True, False, time.monotonic()
        executor: Any = self.executor
        job = (self._fit, self.settings.strategy, self._buffer.view(), self._model)
        try:
            self._running = self._worker.submit(_work, *job)
        except BrokenProcessPool:  # it was killed, perhaps for its memory
            self._worker = self._start_worker()
            self._running = self._worker.submit(_work, *job)
        self._running.add_done_callback(lambda _: executor.create_task(self._collect))

    def _collect(self) -> None:
        if self._running is None or not self._running.done():
            return
        running, self._running = self._running, None
        self.busy, self._duration = False, time.monotonic() - self._began
        error = running.exception()
        if error and not self.settings.lock_step:
            self._failure = f"The fit failed, so the last model is kept: {error!r}"
            self.get_logger().error(self._failure)
        else:
            self._model, self._failure = running.result(), ""
            self._send(self._model)
        self._fit_if_wanted()

    def _start_worker(self) -> Executor:
        if self.settings.lock_step:  # the world waits for the fit, and a thread shares the trace
            return ThreadPoolExecutor(1)
        context = multiprocessing.get_context("spawn")  # DDS's threads don't survive a fork
        return ProcessPoolExecutor(1, context, _become_worker)


def _work(fit: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return fit(*arguments)
    finally:
        _release_memory()


def _release_memory() -> None:
    """glibc would keep what a fit, or the growing trace, has freed: several traces' worth."""
    ctypes.CDLL(None).malloc_trim(0)


def _become_worker() -> None:
    """Give way to the control loop, leave Ctrl-C to the node, and never outlive it."""
    # Each thread has a niceness of its own, and BLAS started its threads when NumPy was imported.
    niceness = os.nice(0) + _WORKER_NICENESS
    for thread in Path("/proc/self/task").iterdir():
        os.setpriority(os.PRIO_PROCESS, int(thread.name), niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
