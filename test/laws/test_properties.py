"""What is learned owes nothing to a column's units, and more good data takes nothing from it."""

import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import qual_learner
from benchmarks.plants.claims import Reader, describe_law
from benchmarks.plants.judge import judge_laws
from benchmarks.plants.kinds import KINDS
from benchmarks.plants.logs import make_log
from benchmarks.plants.truth import Unit
from qual_learner.laws.learner import learn_laws

ROWS = 1200
NEAR, CLOSE = 0.01, 0.05  # of a span, for a landmark; of itself, for a gain or a time
LAWLESS = ("single_frequency", "disconnected", "command_follows_sensor")
LAWFUL = [kind for kind in KINDS if kind not in LAWLESS]

SEEDS = st.integers(0, 999)
SCALES = [1e-4, 0.37, 1.0, 2048.0, 1e5]
SHIFTS = [-1000.0, -3.3, -0.5, 0.2, 0.5, 41.0]  # spans
CHANGES = st.tuples(*[st.tuples(st.sampled_from(SCALES), st.sampled_from(SHIFTS))] * 6)


def few(examples):
    """Each example is learned twice, so a failing one is not shrunk."""
    return settings(max_examples=examples, phases=[Phase.explicit, Phase.generate])


def in_other_units(log, changes):
    """Scale each column, and shift it by so many of its spans. The first change is the time's."""
    names = ["time", *log.motors, *log.sensors]
    units = {
        name: Unit(scale, scale * spans * log.span(name))
        for name, (scale, spans) in zip(names, changes, strict=False)
    }
    frame = log.frame.apply(lambda column: units[column.name].of(column))
    pace = units["time"].scale
    truth = log.truth.in_units(units, pace)
    return replace(log, frame=frame, truth=truth, step_time=log.step_time * pace)


def structure(model):
    """Everything that is said, but for its numbers."""

    def names(part):
        return sorted(estimate.name for estimate in part.estimates)

    def terms(law):
        return sorted((term.source, term.factor, term.together, names(term)) for term in law.terms)

    laws = [
        (law.sensor, law.form, law.unsigned, names(law), terms(law))
        for law in (*model.laws, *model.former_laws)
    ]
    return sorted(laws), set(model.doubts), {(e.kind, e.variables) for e in model.exclusions}


def figures(log, model):
    """The landmarks as shares of their spans; then the gains and times, in spans and rows."""
    reader = Reader(model.laws, log.frame)
    places = {
        (c.variable, c.estimate.name): (c.estimate.value - log.frame[c.variable].min())
        / log.span(c.variable)
        for c in reader.claims()
    }
    sizes = {law.sensor: 1 + law.value("time_constant") / log.step_time for law in model.laws}
    for place, slope in enumerate(log.truth.slopes):
        if delay := reader.delay(slope.motor, slope.sensor):
            gain = reader.gain(slope.motor, slope.sensor, slope.start, slope.end)
            gain *= log.span(slope.motor) / log.span(slope.sensor)
            sizes[place, "gain"] = gain * log.step_time ** reader.order(slope.sensor)
            sizes[place, "delay"] = 1 + delay.value / log.step_time
    return places, sizes


def assert_alike(log, other):
    first, second = learn_laws(log.trace), learn_laws(other.trace)
    told = "\n".join([str(log), *map(describe_law, (*first.laws, *second.laws))])
    assert first.laws, told
    assert structure(second) == structure(first), told
    (places, sizes), (other_places, other_sizes) = figures(log, first), figures(other, second)
    assert other_places == pytest.approx(places, abs=NEAR), told
    assert other_sizes == pytest.approx(sizes, rel=CLOSE), told


def findings(log, rows):
    """The true effects and landmarks that are found in the log's first rows."""
    verdict = judge_laws(log, learn_laws(log.trace[:rows]).laws)
    return {c.what for c in verdict.checks if c.measure in ("effect", "landmark") and c.passed}


def qualities(log):
    """The rules and landmarks of `learn`, without their names and numbers."""
    model = qual_learner.learn(log.frame, log.motors, learner="rules").rules
    rules = Counter(
        (r.cause.variable, r.cause.side, r.effect.variable, r.effect.direction) for r in model.rules
    )
    return rules, Counter((m.variable, m.kind) for m in model.landmarks if m.is_learned)


@pytest.mark.parametrize("kind", LAWFUL)
def test_each_kind_of_machine_has_the_same_law_in_other_units(kind):
    seed = zlib.crc32(kind.encode()) % 1000
    rng, log = np.random.default_rng(seed), make_log(kind, seed, ROWS)
    changes = zip(rng.choice(SCALES, 6), rng.choice(SHIFTS, 6), strict=True)
    assert_alike(log, in_other_units(log, changes))


@few(6)
@given(st.sampled_from(LAWFUL), SEEDS, CHANGES)
def test_other_units_change_only_the_numbers_of_a_law(kind, seed, changes):
    log = make_log(kind, seed, ROWS)
    assert_alike(log, in_other_units(log, changes))


@pytest.mark.parametrize("spans", [-5, 0.5])
@pytest.mark.parametrize("kind", ["saturation", "servo_with_stops"])
def test_two_limits_are_found_wherever_the_commands_zero_lies(kind, spans):
    log = make_log(kind, 2, ROWS)
    middle = log.frame.u.mean() / log.span("u")
    centred, moved = (
        in_other_units(log, [(1, 0), (1, shift - middle), (3, 7)]) for shift in (0, spans)
    )
    assert_alike(centred, moved)


@few(5)
@given(st.sampled_from(LAWFUL), SEEDS, CHANGES)
def test_other_units_leave_the_same_rules_and_landmarks(kind, seed, changes):
    log = make_log(kind, seed, ROWS)
    rules, landmarks = qualities(log)
    assert rules, log
    assert qualities(in_other_units(log, [(1, 0), *changes])) == (rules, landmarks), log


@few(10)
@given(st.sampled_from([k for k in LAWFUL if k != "changes_part_way"]), SEEDS, st.floats(0.3, 0.8))
def test_more_good_data_never_removes_a_true_finding(kind, seed, share):
    log = make_log(kind, seed, 2 * ROWS)
    assert findings(log, int(share * 2 * ROWS)) <= findings(log, 2 * ROWS) != set(), log
