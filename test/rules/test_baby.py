from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qual_learner.bench.truth import baby as criteria
from qual_learner.rules.learner import learn_rules
from qual_learner.rules.paper.learner import learn_paper_rules
from qual_learner.rules.predict import predict_directions


@pytest.fixture(scope="module")
def model(babble):
    return learn_rules(babble(30_000))


@pytest.fixture(scope="module")
def paper_model(babble):
    return learn_paper_rules(babble(405_000))


@pytest.fixture(scope="module")
def early(babble):
    """Gives the first 12,000 rows, with or without noise and delay, and their model."""

    @cache
    def trace_and_model(noise):
        trace = babble(30_000, **({"position_noise": noise, "delay": 4} if noise else {}))[:12_000]
        return trace, learn_rules(trace)

    return trace_and_model


def rule_moving(model, sensor, direction):
    return next(
        rule
        for rule in model.rules
        if (rule.effect.variable, rule.effect.direction) == (sensor, direction)
    )


def test_the_baby_is_learned_in_causal_order(model, baby):
    assert criteria.shortfalls(model, baby) == []
    assert criteria.in_causal_order(model)


def test_the_criterion_fails_a_model_that_has_seen_too_little(babble, baby):
    assert "push b_x +1" in criteria.shortfalls(learn_rules(babble(30_000)[:100]), baby)


def test_ranges_hold_the_truth(model, baby):
    truth = [true for true in criteria.true_landmarks(baby) if true.variable != "e"]
    assert all(true.judge_range(true.match(model))[0] for true in truth)


def test_a_motor_rule_fails_only_at_its_wall(model):
    rule = rule_moving(model, "h_x", 1)
    failing = [row for row in rule.table if row.probability < 0.5]
    assert [model.landmark_by_id[row.conditions[0].at].kind for row in failing] == ["upper_stop"]
    assert rule.interval[0] <= rule.reliability <= rule.interval[1]
    assert rule.delay == pytest.approx(0.05)
    assert rule.gain == pytest.approx(1 / 50, rel=0.15)  # viscous friction sets the top speed


def test_noise_and_delay_are_estimated(babble, baby):
    model = learn_rules(babble(30_000, position_noise=0.02, delay=4))
    assert criteria.shortfalls(model, baby) == []
    assert rule_moving(model, "h_x", 1).delay == pytest.approx(0.25)
    noise = {sensing.variable: sensing.noise for sensing in model.sensing}
    assert noise["h_x"] == pytest.approx(0.02, rel=0.2)


def test_forces_and_walls_are_found_in_heavy_noise(babble, baby):
    model = learn_rules(babble(30_000, position_noise=0.08))
    assert criteria.missing(model, criteria.true_landmarks(baby)[:8]) == []


def test_the_papers_method_finds_its_tables(paper_model, baby):
    assert criteria.paper_shortfalls(paper_model, baby) == []


def test_the_papers_worked_example_is_in_the_history(paper_model):
    history = rule_moving(paper_model, "h_x", -1).history
    assert [stage.variable for stage in history] == ["", "u_x", "h_x"]
    found, force, wall = (stage.reliability for stage in history)
    assert found < 0.5 < force < wall
    assert wall > 0.88


def test_a_refit_keeps_the_dates_of_what_was_known(babble):
    trace = babble(30_000)
    later = learn_rules(trace[:8000], learn_rules(trace[:2000]))
    assert {mark.found_at for mark in later.landmarks_of("u_x")} == {2000}
    assert rule_moving(later, "h_x", 1).history[0].step == 2000


def test_overridden_rows_are_not_learned_from(babble):
    trace = babble(30_000)[:8000]
    values, overridden = trace.values.copy(), np.arange(8000) >= 3000
    values[overridden, :2] *= -1
    model = learn_rules(replace(trace, values=values, overridden=overridden))
    rule = rule_moving(model, "h_x", 1)
    assert rule.cause.above
    assert rule.reliability > 0.95


@pytest.mark.parametrize("which", ["model", "paper_model"])
def test_predictions_on_an_unseen_trace(request, babble, which):
    trace = babble(10_000, seed=1)
    predicted = predict_directions(request.getfixturevalue(which), trace)
    change = np.diff(trace.values[:, 2:], axis=0, append=np.nan)
    truth = np.where(trace.links[:, None], np.sign(change.round(9)), np.nan)
    for cells in (np.abs(truth) == 1, truth == 0):
        answered = cells & ~np.isnan(predicted)
        assert answered.sum() >= 0.9 * cells.sum()
        assert np.mean(predicted[answered] == truth[answered]) >= 0.95


@given(rows=st.integers(1, 1000))
def test_predictions_never_look_ahead(model, babble, rows):
    trace = babble(10_000, seed=1)[:1000]
    whole = predict_directions(model, trace)
    np.testing.assert_array_equal(predict_directions(model, trace[:rows]), whole[:rows])


@settings(max_examples=10)
@given(
    name=st.sampled_from(["u_x", "h_x", "c_x", "b_y", "e"]),
    scale=st.sampled_from([1e-4, 0.3, 7.0, 1e5]),
    shift=st.sampled_from([-20.0, -0.8, 0.0, 0.1, 3.0]),
    noise=st.sampled_from([0.0, 0.02]),
)
def test_units_change_nothing_but_the_numbers(early, name, scale, shift, noise):
    trace, plain = early(noise)
    span = np.nanmax(trace.column(name)) - np.nanmin(trace.column(name))
    values = trace.values.copy()
    values[:, trace.schema.index(name)] = scale * (trace.column(name) + shift * span)
    converted = learn_rules(replace(trace, values=values))

    def learned(model):
        return [mark.value for mark in model.landmarks_of(name) if mark.kind != "given"]

    def shapes(model):
        return [(r.cause.variable, r.effect, r.context, r.delay) for r in model.rules]

    restored = np.array(learned(converted)) / scale - shift * span
    assert restored == pytest.approx(learned(plain), abs=0.002 * span)
    assert shapes(converted) == shapes(plain)
    assert converted.strata == plain.strata


@given(
    start=st.integers(0, 20_000),
    rows=st.integers(0, 400),
    gaps=st.sampled_from([0.0, 0.3, 1.0]),
    method=st.sampled_from([learn_rules, learn_paper_rules]),
)
def test_any_scrap_of_a_trace_gives_a_whole_model(babble, start, rows, gaps, method):
    trace = babble(30_000)[start : start + rows]
    lost = np.random.default_rng(start).random(trace.values.shape) < gaps
    model = method(replace(trace, values=np.where(lost, np.nan, trace.values)))
    assert model.steps == rows
    assert model.strata[0] == ("u_x", "u_y")
    named = {i for rule in model.rules for i in (rule.cause.at, rule.cause.above, rule.cause.below)}
    assert named - {""} <= model.landmark_by_id.keys()
