"""The table of rules, with the chosen rule's context table and history."""

from python_qt_binding.QtCore import QSortFilterProxyModel, Qt
from python_qt_binding.QtGui import QStandardItem, QStandardItemModel
from python_qt_binding.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QLabel,
    QLineEdit,
    QTableView,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from qual_learner.core.model import Model
from qual_learner.core.rule_model import Rule
from qual_learner.core.variables import Schema
from qual_learner.report import notation, tables
from qual_learner.report.tables import Number, Table

_SORT_ROLE = Qt.ItemDataRole.UserRole


def plain_label() -> QLabel:
    """A label that never takes a variable's name for HTML."""
    label = QLabel(wordWrap=True)
    label.setTextFormat(Qt.TextFormat.PlainText)
    return label


class TableView(QTableView):
    """Sorts numbers as numbers. The column `wide` takes the spare width."""

    def __init__(self, wide: int) -> None:
        super().__init__()
        self._wide = wide
        self.sorted = QSortFilterProxyModel(self, sortRole=_SORT_ROLE, filterKeyColumn=-1)
        self.setModel(self.sorted)
        self.setSortingEnabled(True)
        self.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setResizeContentsPrecision(50)

    def show_table(self, table: Table) -> None:
        items = QStandardItemModel()
        items.setHorizontalHeaderLabels(table.columns)
        for row in table.rows:
            cells = [QStandardItem(str(cell)) for cell in row]
            for item, cell in zip(cells, row, strict=True):
                item.setData(float(cell.value) if isinstance(cell, Number) else cell, _SORT_ROLE)
                if isinstance(cell, Number):
                    item.setTextAlignment(
                        Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                    )
            items.appendRow(cells)
        self.sorted.setSourceModel(items)
        self._items = items  # the proxy does not keep it alive
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(self._wide, QHeaderView.ResizeMode.Stretch)
        self.sorted.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())


class RulesTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._model = Model(Schema((), ()))
        self._chosen: Rule | None = None
        self.filter = QLineEdit(placeholderText="Filter, such as by a variable's name")
        self.rules, self.context, self.history = TableView(3), TableView(0), TableView(1)
        self.sentence = plain_label()
        self.filter.textChanged.connect(self.rules.sorted.setFilterFixedString)
        self.rules.selectionModel().selectionChanged.connect(self._choose)
        details = QTabWidget()
        details.addTab(self.context, "Context")
        details.addTab(self.history, "How it was learned")
        layout = QVBoxLayout(self)
        layout.addWidget(self.filter)
        layout.addWidget(self.rules, 3)
        layout.addWidget(self.sentence)
        layout.addWidget(details, 2)

    def show_model(self, model: Model) -> None:
        """A refit keeps the user's order, place and choice of rule."""
        chosen, scrolled = self._chosen, self.rules.verticalScrollBar().value()
        self._model = model
        self.rules.show_table(tables.rule_table(model))
        same = (
            row
            for row in range(self.rules.sorted.rowCount())
            if chosen and self._rule_at(row).identity == chosen.identity
        )
        self.rules.selectRow(next(same, 0))
        self.rules.verticalScrollBar().setValue(scrolled)
        self._choose()

    def _rule_at(self, row: int) -> Rule:
        return self._model.rules.rules[int(self.rules.sorted.index(row, 0).data(_SORT_ROLE)) - 1]

    def _choose(self) -> None:
        rows = self.rules.selectionModel().selectedRows()
        if not rows:
            self.sentence.setText("No rule to show.")
            self.context.show_table(Table(tables.CONTEXT_COLUMNS, []))
            self.history.show_table(Table(tables.HISTORY_COLUMNS, []))
            return
        rule = self._chosen = self._rule_at(rows[0].row())
        words = notation.words_for(self._model)
        self.sentence.setText(f"{words.sentence(rule)}\n{notation.formula(words, rule)}")
        self.context.show_table(tables.context_table(words, rule))
        self.history.show_table(tables.history_table(rule))
