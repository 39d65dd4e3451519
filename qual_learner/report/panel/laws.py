"""The laws of motion, above the table of their estimates."""

from python_qt_binding.QtWidgets import QVBoxLayout, QWidget

from qual_learner.core.model import Model
from qual_learner.report import tables
from qual_learner.report.panel.rules import TableView


class LawsTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.laws, self.estimates = TableView(0), TableView(5)
        layout = QVBoxLayout(self)
        layout.addWidget(self.laws)
        layout.addWidget(self.estimates)

    def show_model(self, model: Model) -> None:
        """A refit keeps the user's order and place."""
        laws = tables.law_table(model)  # whose sentences begin with their sensors
        contents = {
            self.laws: tables.Table(laws.columns[1:], [row[1:] for row in laws.rows]),
            self.estimates: tables.estimate_table(model),
        }
        for view, table in contents.items():
            scrolled = view.verticalScrollBar().value()
            view.show_table(table)
            view.verticalScrollBar().setValue(scrolled)
