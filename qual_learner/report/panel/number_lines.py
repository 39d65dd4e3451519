"""Each variable's number line, with its landmarks and its live value."""

import math
from collections.abc import Mapping

from python_qt_binding.QtCore import QLineF, QPointF, QRectF
from python_qt_binding.QtGui import QColor, QPainter, QPaintEvent, QPen
from python_qt_binding.QtWidgets import QWidget

from qual_learner.core.model import Model
from qual_learner.core.variables import Schema, Variable
from qual_learner.report.notation import words_for
from qual_learner.report.palette import BLUE, GREY, INK, ORANGE, VERMILION, WHITE, tint

_MARGIN, _VALUE_WIDTH = 16, 110
_LINES_IN_ROW = 3


class NumberLines(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._values: Mapping[str, float] = {}
        self.show_model(Model(Schema((), ())))

    def show_model(self, model: Model) -> None:
        self._model, self._words = model, words_for(model)
        seen = {sensing.variable: sensing.span for sensing in model.rules.sensing}
        self._spans: dict[str, tuple[float, ...]] = {
            variable.name: (
                *(variable.bounds or variable.values),
                *seen.get(variable.name, ()),
                *(
                    mark.value
                    for mark in model.rules.landmarks_of(variable.name)
                    if mark.is_learned
                ),
            )
            for variable in model.schema.variables
        }
        metrics = self.fontMetrics()
        self._row = _LINES_IN_ROW * metrics.height()
        self._name_width = max(map(metrics.horizontalAdvance, model.schema.names), default=0)
        self.setMinimumSize(self._name_width + 4 * _VALUE_WIDTH, self._row * len(self._spans))
        self.update()

    def show_values(self, values: Mapping[str, float]) -> None:
        self._values = values
        for name, value in values.items():
            if math.isfinite(value):
                ends = (*self._spans[name], value)
                self._spans[name] = min(ends), max(ends)
        self.update()

    def place(self, name: str, value: float) -> QPointF:
        """Where a value lies on its variable's line."""
        left, right = self._name_width + 3 * _MARGIN, self.width() - _VALUE_WIDTH - 2 * _MARGIN
        low, high = min(self._spans[name], default=0), max(self._spans[name], default=0)
        share = (value - low) / (high - low) if high > low else 0.5
        row = self._model.schema.index(name)
        return QPointF(left + share * (right - left), (row + 0.5) * self._row)

    def paintEvent(self, event: QPaintEvent) -> None:  # noqa: N802
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(event.rect(), QColor(WHITE))
        first, last = event.rect().top() // self._row, event.rect().bottom() // self._row
        for variable in self._model.schema.variables[first : last + 1]:
            self._paint_line(painter, variable)
            self._paint_value(painter, variable.name)
        painter.end()

    def _paint_line(self, painter: QPainter, variable: Variable) -> None:
        name, span = variable.name, self._spans[variable.name]
        painter.setPen(QColor(INK))
        self._write(painter, QPointF(_MARGIN, self.place(name, 0).y()), name, 0, centred=False)
        if not span:
            return
        painter.setPen(QColor(GREY))
        painter.drawLine(QLineF(self.place(name, min(span)), self.place(name, max(span))))
        for end in (min(span), max(span)):
            self._write(painter, self.place(name, end), self._words.number(name, end), 0.9)
        written = -math.inf
        for mark in self._model.rules.landmarks_of(name):
            if not min(span) <= mark.value <= max(span):
                continue
            at, low, high = (self.place(name, value) for value in (mark.value, mark.low, mark.high))
            reach, is_given = QPointF(0, 6), not mark.is_learned
            painter.fillRect(QRectF(low - reach, high + reach), QColor(tint(ORANGE, 0.5)))
            painter.setPen(QPen(QColor(GREY if is_given else VERMILION), 1 if is_given else 2))
            painter.drawLine(QLineF(at - reach, at + reach))
            text = self._words.number(name, mark.value)
            half = self.fontMetrics().horizontalAdvance(text) / 2 + 2
            if not is_given and at.x() - half > written:
                painter.setPen(QColor(INK))
                self._write(painter, at, text, -0.9)
                written = at.x() + half

    def _paint_value(self, painter: QPainter, name: str) -> None:
        if name not in self._values:
            return
        value, text = self._values[name], "unseen"
        if math.isfinite(value):
            text = self._words.quantity(name, value)
            painter.setPen(QColor(WHITE))
            painter.setBrush(QColor(BLUE))
            painter.drawEllipse(self.place(name, value), 5.5, 5.5)
        painter.setPen(QColor(BLUE if math.isfinite(value) else GREY))
        at = QPointF(self.width() - _VALUE_WIDTH, self.place(name, 0).y())
        self._write(painter, at, text, 0, centred=False)

    def _write(
        self, painter: QPainter, at: QPointF, text: str, lines_down: float, centred: bool = True
    ) -> None:
        metrics = self.fontMetrics()
        across = -metrics.horizontalAdvance(text) / 2 if centred else 0
        down = lines_down * metrics.height() + metrics.capHeight() / 2
        painter.drawText(at + QPointF(across, down), text)
