"""Keeping a run's files up to date, and showing how far it has come."""

import math
import time
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import RunSettings
from qual_learner.core.steps import Step
from qual_learner.core.trace import Trace
from qual_learner.storage.model_file import save_model
from qual_learner.storage.runs.folder import MODEL, REPORT, TRACE, locked, refuse_to_overwrite
from qual_learner.storage.runs.trace_writer import TraceWriter

_LEAST_SAVE_GAP = 1.0  # seconds


class Recorder:
    """Writes nothing before the first step, so a run that fails to start leaves no files."""

    def __init__(
        self, settings: RunSettings, robot: Robot, model: Model, earlier: Trace | None
    ) -> None:
        self._folder = Path(settings.out)
        self._model = model
        self._unsaved = True
        self._saved_at = -math.inf
        self._earliest = float(earlier.times[-1]) + robot.step if earlier else -math.inf
        self._writer: TraceWriter | None = None
        self._held = ExitStack()
        self._held.enter_context(locked(self._folder))
        if not settings.resume:
            refuse_to_overwrite(self._folder)
        if earlier:
            self._open_trace()
        self._bar = self._held.enter_context(
            tqdm(
                desc=robot.name,
                total=settings.steps or None,
                initial=settings.start,
                unit=" steps",
                disable=None,
            )
        )

    def record(self, step: Step) -> None:
        (self._writer or self._open_trace()).append(step)
        self._bar.set_postfix_str(step.command.intent, refresh=False)
        self._bar.update()
        self._save_if_due()

    def use_model(self, model: Model) -> None:
        self._model, self._unsaved = model, True
        self._save_if_due()

    def save(self) -> None:
        """Replace the model file. The rows that it was learned from reach the disk first."""
        (self._writer or self._open_trace()).sync()
        save_model(self._model, self._folder / MODEL)
        self._unsaved, self._saved_at = False, time.monotonic()

    def close(self) -> None:
        """Save the newest model, and write its report."""
        with self._held:
            if self._writer:
                self.save()
        if self._writer:
            from qual_learner.report.html import write_report

            write_report(self._model, self._folder / REPORT)

    def _open_trace(self) -> TraceWriter:
        self._writer = TraceWriter(self._folder / TRACE, self._model.schema, self._earliest)
        self._held.callback(self._writer.close)
        return self._writer

    def _save_if_due(self) -> None:
        if self._writer and self._unsaved and time.monotonic() - self._saved_at >= _LEAST_SAVE_GAP:
            self.save()
