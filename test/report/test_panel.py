"""The rqt plugin's widgets, on real Qt, offscreen."""

import math
import os
from dataclasses import replace
from pathlib import Path

import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"
pytest.importorskip("python_qt_binding")

from python_qt_binding.QtCore import Qt
from python_qt_binding.QtWidgets import QApplication, QLabel

from qual_learner.core.steps import Command, Observation, Step
from qual_learner.report.activity import Activity
from qual_learner.report.findings import sentences
from qual_learner.report.palette import BLUE, VERMILION
from qual_learner.report.panel.window import Panel

APPLICATION = QApplication.instance() or QApplication([])


@pytest.fixture
def panel():
    panel = Panel()
    panel.resize(1000, 700)
    panel.show()
    yield panel
    panel.close()


def turn_to(panel, title):
    titles = [panel.tabs.tabText(i) for i in range(panel.tabs.count())]
    panel.tabs.setCurrentIndex(titles.index(title))
    APPLICATION.processEvents()


def doing(motors, sensors, **command):
    activity = Activity()
    activity.add_step(Step(Observation(7, 0.0, sensors), Command(7, motors, **command), motors, 0))
    return activity


def column(view, index):
    return [view.sorted.index(row, index).data() for row in range(view.sorted.rowCount())]


def test_every_tab_draws_every_model(panel, any_model):
    panel.show_run(any_model, Activity())
    for tab in range(panel.tabs.count()):
        turn_to(panel, panel.tabs.tabText(tab))
        picture = panel.tabs.currentWidget().grab().toImage().scaled(200, 140)
        assert len({picture.pixel(x, y) for x in range(200) for y in range(140)}) > 1
    assert panel.rules.rules.sorted.rowCount() == len(any_model.rules.rules)
    assert panel.width() == 1000


def test_rules_sort_by_number_and_keep_their_order_and_choice_through_a_refit(panel, models):
    model, rules = models["baby"], panel.rules
    panel.show_run(model, Activity())
    turn_to(panel, "Rules")
    rules.rules.sortByColumn(5, Qt.SortOrder.AscendingOrder)
    assert column(rules.rules, 5) == ["90"] * 8 + ["412"] * 4
    rules.rules.selectRow(column(rules.rules, 0).index("R2"))
    assert column(rules.context, 3) == ["0%", "99%", "99%"]
    assert column(rules.history, 2) == ["36%", "74%", "99%"]

    refit = replace(model, rules=replace(model.rules, rules=model.rules.rules[::-1]))
    panel.show_run(refit, Activity())
    assert column(rules.rules, 5) == ["90"] * 8 + ["412"] * 4
    assert rules.sentence.text().startswith("h_x falls when u_x is below -300 N")
    rules.filter.setText("u_y")
    assert len(column(rules.rules, 0)) == 2


def test_a_number_line_shows_landmarks_and_the_live_value(panel, models):
    panel.show_run(models["baby"], doing((120.0, 0.0), (1.0, *[math.nan] * 8)))
    turn_to(panel, "Variables")
    picture = panel.lines.grab().toImage()

    def colours_near(name, value):
        spot = panel.lines.place(name, value).toPoint()
        return {picture.pixelColor(spot.x() + dx, spot.y() + 2).name() for dx in (-1, 0, 1)}

    assert BLUE in colours_near("h_x", 1.0) & colours_near("u_x", 120)
    assert VERMILION in colours_near("u_x", -300)
    assert BLUE not in colours_near("h_x", -1.0)


def test_the_current_state_is_lit_and_the_intent_is_shown(panel, models):
    panel.show_run(models["ball"], doing((5.0, 4.0), (1.0, 2.0), intent="looking behind"))
    turn_to(panel, "Envisionment")
    scene, ring = panel.envisionment.scene(), panel.envisionment.ring
    inside = [item.text() for item in scene.items(ring.rect()) if hasattr(item, "text")]
    assert ring.isVisible()
    assert any(text.startswith("Q12:") for text in inside)
    assert "looking behind" in panel.caption.text()


def test_a_saved_model_stays_in_view_until_the_user_goes_back(panel, models):
    panel.show_saved((Path("old.json"), models["ball"]))
    panel.show_run(models["baby"], Activity())
    assert "a tree of 10 leaves" in panel.findings.toPlainText()
    panel.back.click()
    assert "u_x has a dead band" in panel.findings.toPlainText()


def test_the_laws_are_listed_with_their_estimates(panel, models):
    panel.show_run(models["lawful"], Activity())
    turn_to(panel, "Laws")
    assert "between stops at ±2.00 m" in panel.laws.laws.sorted.index(0, 0).data()
    assert panel.laws.estimates.sorted.index(0, 2).data() == "dead time"


def test_buttons_ask_for_their_services(panel):
    asked = []
    panel.requested.connect(asked.append)
    for button in panel.buttons.values():
        button.click()
    assert asked == ["arm", "stop", "save"]


def test_names_stay_text(panel, models, hostile_names):
    panel.show_run(models["hostile"], Activity())
    assert all(name in panel.findings.toPlainText() for name in hostile_names)
    turn_to(panel, "Rules")
    labels = [label for label in panel.findChildren(QLabel) if hostile_names[0] in label.text()]
    assert [label.textFormat() for label in labels] == [Qt.TextFormat.PlainText]


@pytest.mark.parametrize("name", ["lawful", "hostile_laws"])
def test_every_finding_is_shown_as_it_is_written(panel, models, name):
    panel.show_run(models[name], Activity())
    shown = " ".join(panel.findings.toPlainText().split())
    assert all(" ".join(sentence.split()) in shown for sentence in sentences(models[name]))
