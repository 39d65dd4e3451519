"""The strata, the tree, the envisionment and the learning curve, on Qt."""

from collections.abc import Callable

from python_qt_binding.QtCore import QPointF, QRectF, Qt
from python_qt_binding.QtGui import (
    QColor,
    QFont,
    QPainter,
    QPainterPath,
    QPen,
    QPolygonF,
    QResizeEvent,
    QTransform,
)
from python_qt_binding.QtWidgets import QGraphicsScene, QGraphicsView

# isort: split
# matplotlib takes whichever Qt has been imported already.
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure

from qual_learner.core.model import Model
from qual_learner.report import figures
from qual_learner.report.diagram import FONT_SIZE, Box, Diagram, Edge, Label
from qual_learner.report.palette import GREY, INK, WHITE, box_colours

_LEAST_ZOOM, _MOST_ZOOM = 1.2, 2.0  # pixels to a point; what does not fit then scrolls
_OVERSAMPLING = 4  # of fonts, whose sizes are whole pixels


class DiagramView(QGraphicsView):
    """Shows a diagram, with one of its boxes lit."""

    def __init__(self, lay_out: Callable[[Model], Diagram]) -> None:
        super().__init__()
        self._lay_out = lay_out
        self._boxes: dict[int, Box] = {}
        self.setScene(QGraphicsScene(self))
        self.setBackgroundBrush(QColor(WHITE))
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.ring = self.scene().addRect(QRectF())

    def show_model(self, model: Model) -> None:
        diagram, scene = self._lay_out(model), self.scene()
        if not diagram.boxes:
            diagram = Diagram(notes=(Label(6, 10, "Nothing learned yet."),))
        self._boxes = {box.key: box for box in diagram.boxes}
        scene.clear()
        for edge in diagram.edges:
            self._add_edge(edge)
        for box in diagram.boxes:
            (fill, border), path = box_colours(box.colour), QPainterPath()
            path.addRoundedRect(_rectangle(box), 3, 3)
            scene.addPath(path, QPen(QColor(border)), QColor(fill))
            for y, line in box.rows:
                self._add_text(Label(box.x, y, line, centred=True), INK)
        for label in diagram.labels:
            self._add_text(label, INK if label.heading else GREY)
        self.ring = scene.addRect(QRectF(), QPen(QColor(INK), 2.5))
        self.ring.hide()
        scene.setSceneRect(0, 0, *diagram.size)
        self._fit()

    def light(self, key: int | None) -> None:
        self.ring.setVisible(key in self._boxes)
        if key in self._boxes:
            self.ring.setRect(_rectangle(self._boxes[key]).adjusted(-2, -2, 2, 2))

    def resizeEvent(self, event: QResizeEvent) -> None:  # noqa: N802
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        room, size = self.maximumViewportSize(), self.sceneRect()
        if not size.isEmpty():
            zoom = 0.98 * min(room.width() / size.width(), room.height() / size.height())
            zoom = min(max(zoom, _LEAST_ZOOM), _MOST_ZOOM)
            self.setTransform(QTransform.fromScale(zoom, zoom))

    def _add_edge(self, edge: Edge) -> None:
        path, pen = QPainterPath(), QPen(QColor(edge.colour))
        path.addPolygon(QPolygonF([QPointF(*point) for point in edge.points]))
        head = QPolygonF([QPointF(*point) for point in edge.head])
        self.scene().addPolygon(head, QPen(Qt.PenStyle.NoPen), QColor(edge.colour))
        pen.setStyle(Qt.PenStyle.DashLine if edge.dashed else Qt.PenStyle.SolidLine)
        self.scene().addPath(path, pen)

    def _add_text(self, label: Label, colour: str) -> None:
        font = QFont(self.font())
        font.setPixelSize(round(FONT_SIZE * _OVERSAMPLING))
        font.setBold(label.heading)
        item = self.scene().addSimpleText(label.text, font)
        item.setBrush(QColor(colour))
        item.setScale(1 / _OVERSAMPLING)
        size = item.sceneBoundingRect()
        item.setPos(label.x - label.centred * size.width() / 2, label.y - size.height() / 2)


class CurveView(FigureCanvasQTAgg):
    def __init__(self) -> None:
        super().__init__(Figure())

    def show_model(self, model: Model) -> None:
        self.figure.clear()
        with figures.house_style():
            sizes, surprises = self.figure.subplots(2, gridspec_kw={"hspace": 0.5, "top": 0.92})
            figures.draw_sizes(sizes, model)
            figures.draw_surprises(surprises, model)
        self.draw_idle()


def _rectangle(box: Box) -> QRectF:
    return QRectF(box.left, box.top, box.width, box.height)
