"""The plugin's whole panel: buttons, what the robot is doing, and a tab for each view."""

from html import escape
from pathlib import Path

from python_qt_binding.QtCore import Signal
from python_qt_binding.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QTabWidget,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from qual_learner.core.model import Model
from qual_learner.core.variables import Schema
from qual_learner.report.activity import Activity
from qual_learner.report.findings import findings, headline
from qual_learner.report.palette import VERMILION
from qual_learner.report.panel.laws import LawsTab
from qual_learner.report.panel.number_lines import NumberLines
from qual_learner.report.panel.pictures import CurveView, DiagramView
from qual_learner.report.panel.rules import RulesTab, plain_label
from qual_learner.report.strata_layout import strata_diagram
from qual_learner.report.tree_layout import envisionment_diagram, tree_diagram

_NOTHING = Model(Schema((), ()))
_SERVICES = {
    "arm": "Let the robot move",
    "stop": "Stop the robot until it is armed again",
    "save": "Write the model to the run's folder now",
}


class FindingsView(QTextEdit):
    def show_model(self, model: Model) -> None:
        """All the findings. A refit keeps the user's place."""
        page = [f"<p>{escape(headline(model))}</p>"]
        for section in findings(model):
            items = (f"<li>{escape(str(finding))}</li>" for finding in section.findings)
            page += [f"<h4>{section.title}</h4><ul>", *items, "</ul>"]
        scrolled = self.verticalScrollBar().value()
        self.setHtml("".join(page))
        self.verticalScrollBar().setValue(scrolled)


class Panel(QWidget):
    """Only the tab in view is drawn, so that a new model holds up the buttons only briefly.

    Attributes:
        requested: Emitted with "arm", "stop" or "save".
    """

    requested = Signal(str)

    def __init__(self) -> None:
        super().__init__(objectName="qual_learner", windowTitle="qual_learner")
        self._live, self._activity = _NOTHING, Activity()
        self._saved: tuple[Path, Model] | None = None
        self._drawn: dict[int, Model] = {}
        self.namespaces = QComboBox(minimumContentsLength=12)
        self.buttons = {
            name: QPushButton(name.capitalize(), toolTip=tip) for name, tip in _SERVICES.items()
        }
        self.open, self.back = QPushButton("Open a model…"), QPushButton("Back to the run")
        self.guard, self.caption, self.message = plain_label(), plain_label(), plain_label()
        self.findings, self.rules = FindingsView(readOnly=True), RulesTab()
        self.laws = LawsTab()
        self.lines, self.strata = NumberLines(), DiagramView(strata_diagram)
        self.tree, self.envisionment = DiagramView(tree_diagram), DiagramView(envisionment_diagram)
        self.tabs = QTabWidget()
        self._views = {
            "Findings": self.findings,
            "Laws": self.laws,
            "Rules": self.rules,
            "Variables": self.lines,
            "Strata": self.strata,
            "Tree": self.tree,
            "Envisionment": self.envisionment,
            "Learning curve": CurveView(),
        }
        self._lay_out()
        for name, button in self.buttons.items():
            button.clicked.connect(lambda _=False, name=name: self.requested.emit(name))
        self.back.clicked.connect(lambda: self.show_saved(None))
        self.tabs.currentChanged.connect(self._draw)
        self.show_saved(None)

    def show_run(self, model: Model | None, activity: Activity) -> None:
        self._live, self._activity = model or _NOTHING, activity
        self._draw()

    def show_saved(self, saved: tuple[Path, Model] | None) -> None:
        """Show a model from a file in place of the run's. The buttons still act on the run."""
        self._saved = saved
        self.back.setVisible(saved is not None)
        self._draw()

    def _lay_out(self) -> None:
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(self.lines)
        for title, view in self._views.items():
            self.tabs.addTab(scroller if view is self.lines else view, title)
        self.buttons["stop"].setStyleSheet(
            f"QPushButton:enabled {{ background: {VERMILION}; color: white; font-weight: bold }}"
        )
        bar = QHBoxLayout()
        for widget in (QLabel("Run"), self.namespaces, *self.buttons.values()):
            bar.addWidget(widget)
        bar.addWidget(self.guard, 1)
        bar.addWidget(self.back)
        bar.addWidget(self.open)
        self.caption.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.setMinimumSize(800, 560)
        layout = QVBoxLayout(self)
        layout.addLayout(bar)
        layout.addWidget(self.caption)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self.message)

    def _draw(self) -> None:
        model, activity = (
            (self._saved[1], Activity()) if self._saved else (self._live, self._activity)
        )
        tab = self.tabs.currentIndex()
        view = list(self._views.values())[tab]
        if self._drawn.get(tab) is not model:
            view.show_model(model)
            self._drawn[tab] = model
        if view is self.lines:
            view.show_values(activity.values(model))
        elif view is self.tree:
            view.light(activity.leaf(model))
        elif view is self.envisionment:
            view.light(activity.state(model))
        caption = [f"Showing {self._saved[0]}"] if self._saved else activity.caption(model)
        self.caption.setText("\n".join(caption) or "No step has been seen.")
