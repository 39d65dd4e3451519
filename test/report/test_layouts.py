from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.tree_model import Envisionment, Transition
from qual_learner.report import figures
from qual_learner.report.palette import BLUE, VERMILION
from qual_learner.report.strata_layout import strata_diagram
from qual_learner.report.tree_layout import envisionment_diagram, tree_diagram


def assert_tidy(diagram):
    width, height = diagram.size
    for box in diagram.boxes:
        assert 0 <= box.left < box.right <= width
        assert 0 <= box.top < box.top + box.height <= height
    for a, b in combinations(diagram.boxes, 2):
        apart = abs(a.x - b.x) / (a.width + b.width), abs(a.y - b.y) / (a.height + b.height)
        assert max(apart) > 0.5, (a.lines, b.lines)


@pytest.mark.parametrize("lay_out", [strata_diagram, tree_diagram, envisionment_diagram])
def test_boxes_lie_apart_and_on_the_page(any_model, lay_out):
    assert_tidy(lay_out(any_model))


@given(data=st.data())
def test_any_envisionment_is_laid_out_whole(models, data):
    ball = models["ball"]
    states = data.draw(
        st.lists(st.sampled_from(ball.tree.envisionment.states), min_size=1, max_size=40)
    )
    keys = st.integers(0, len(states) - 1)
    pairs = {(a, b) for a, b in data.draw(st.sets(st.tuples(keys, keys))) if a != b}
    envisionment = Envisionment(tuple(states), tuple(Transition(*pair, 1) for pair in pairs))
    diagram = envisionment_diagram(
        replace(ball, tree=replace(ball.tree, envisionment=envisionment))
    )
    assert_tidy(diagram)
    assert [box.key for box in diagram.boxes] == list(range(len(states)))
    assert {(edge.source, edge.target) for edge in diagram.edges} == pairs


@pytest.mark.parametrize("name", ["ball", "large"])
def test_text_as_really_drawn_stays_in_its_box(models, name):
    diagram = tree_diagram(models[name])
    with figures.house_style():
        axes = figures.diagram_figure(diagram).axes[0]
        drawn = [
            text.get_window_extent().transformed(axes.transData.inverted()) for text in axes.texts
        ]
    boxes = [box for box in diagram.boxes for _ in box.lines]
    for box, extent in zip(boxes, drawn, strict=False):
        assert box.left < extent.x0 < extent.x1 < box.right
    assert max(extent.x1 for extent in drawn) <= diagram.size[0]


def test_strata_run_left_to_right_with_the_sign_of_each_influence(models):
    model = models["baby"]
    reversed_wire = [
        replace(rule, effect=replace(rule.effect, direction=-rule.effect.direction))
        if rule.cause.variable == "u_y"
        else rule
        for rule in model.rules.rules
    ]
    diagram = strata_diagram(replace(model, rules=replace(model.rules, rules=tuple(reversed_wire))))
    boxes = {box.lines[0]: box for box in diagram.boxes}
    assert boxes["u_x"].x < boxes["h_x"].x < boxes["e"].x < boxes["b_x"].x
    signs = {edge.source: (edge.colour, edge.label.text) for edge in diagram.edges}
    assert signs[boxes["u_x"].key] == (BLUE, "+")
    assert signs[boxes["u_y"].key] == (VERMILION, "−")
