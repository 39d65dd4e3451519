"""Laws typed in by hand, and the words for them."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.law import LAW_PARAMETERS, TERM_PARAMETERS, Estimate, Exclusion, Law, Term
from qual_learner.core.model import Model, Piece, Provenance
from qual_learner.core.rule_model import Doubt, Landmark, RuleModel, Sensing
from qual_learner.core.variables import Schema, Variable
from qual_learner.core.wording import Wording
from qual_learner.report import tables
from qual_learner.report.findings import sentences
from qual_learner.report.law_curves import law_curves
from qual_learner.report.law_findings import exclusions
from qual_learner.report.law_numbers import PARTS, REFERENCES, Numbers
from qual_learner.report.law_wording import law_sentence
from qual_learner.report.text import describe, summarise

MOTORS = {"u": ("V", -12, 12), "pwm": ("", -255, 255), "dir": ("", 0, 1), "aim": ("rad", -1, 1)}
SENSORS = {"y": ("", -5, 5), "x": ("m", -2, 2), "v": ("m/s", -2, 2), "q": ("rad", -1, 1)}
SCHEMA = Schema(
    tuple(Variable(name, "motor", unit) for name, (unit, *_) in MOTORS.items()),
    tuple(Variable(name, "sensor", unit) for name, (unit, *_) in SENSORS.items()),
)
SENSING = tuple(Sensing(name, tuple(span)) for name, (_, *span) in (MOTORS | SENSORS).items())
WORDS = Wording(SCHEMA, RuleModel(sensing=SENSING, step_time=0.02))


def estimates(values):
    """Each is known to 0.1%, unless it is given as (value, low, high)."""
    return tuple(
        Estimate(name, *(v if isinstance(v, tuple) else (v, v - abs(v) / 1e3, v + abs(v) / 1e3)))
        for name, v in values.items()
    )


def term(source, factor="", together=(), **values):
    return Term(estimates(values), source, factor, together)


def law(sensor, form, *terms, unsigned=False, **values):
    return Law(estimates(values), sensor, form, terms, unsigned)


BAND = {"band_low": -1.1, "band_high": 1.1}
SAID = {
    "y settles at 0.435 for each volt of u beyond a dead band of ±1.10 V, after 0.06 s, "
    "with a time constant of 0.29 s": law(
        "y", "level", term("u", gain=0.435, delay=0.06, **BAND), time_constant=0.29
    ),
    "q follows aim within 2.58°, 0.11 s behind, between stops at -28.6° and 45.8°": law(
        "q", "level", term("aim", gain=1.002, centre=0.2, delay=0.11),
        offset=0.2, slack=0.045, lower_stop=-0.5, upper_stop=0.8,
    ),
    "q follows aim, with a gain of 0.950": law("q", "level", term("aim", gain=0.95, centre=0)),
    "y settles at 2.00, plus 0.0100 for each unit of pwm": law(
        "y", "level", term("pwm", gain=0.01, centre=100), offset=3
    ),
    "x accelerates at 0.500 m/s² for each volt of u past dry friction; "
    "it starts beyond u = ±1.10 V": law(
        "x", "acceleration", term("u", gain=0.5, **BAND), friction=0.55
    ),
    "q accelerates at 1.00 rad/s² for each volt of u; gravity pulls it towards -45.0°, "
    "by up to 81.0°/s²": law(
        "q", "acceleration", term("u", gain=1, neutral=0),
        gravity_sine=1, gravity_cosine=1, wavenumber=1,
    ),
    "y settles at 1.00 × v for each radian of aim from a neutral of 2.9°": law(
        "y", "level", term("aim", "v", gain=1, neutral=0.05, factor_zero=0)
    ),
    "y settles at 2.00 × (dir - 0.500) for each unit of pwm above a threshold of 40; "
    "dir sets the sign": law(
        "y", "level", term("pwm", "dir", gain=2, band_high=40, factor_zero=0.5)
    ),
    "x moves at 0.100 m/s for each volt of u after 0.1 s, "
    "minus 0.200 m/s for each unit of pwm": law(
        "x", "rate", term("u", gain=0.1, neutral=0, delay=0.1), term("pwm", gain=-0.2, neutral=0)
    ),
    "y settles at 2.00 for each volt of u and pwm as one; the reading has no sign": law(
        "y", "level", term("u", together=("pwm",), gain=2, neutral=0), unsigned=True
    ),
    "y settles at 2.00 for each volt of u; it levels off above u = 6.00 V": law(
        "y", "level", term("u", gain=2, neutral=0, bend_1=6, bend_1_gain=-2)
    ),
    "y settles at 2.0 (1.4 to 2.6) for each volt of u": law(
        "y", "level", term("u", gain=(2.04, 1.42, 2.57), neutral=0)
    ),
    "y settles at 2.00 for each volt of u; u acts through a lag of its own, "
    "with a time constant of 0.3 s": law("y", "level", term("u", gain=2, source_lag=0.3)),
    "x accelerates at 1.00 m/s² for each volt of u, with a top speed of 0.500 m/s": law(
        "x", "acceleration", term("u", gain=1), speed_limit=0.5
    ),
    "y settles at 2.00 for each volt of u; drag takes off 0.100 × its square": law(
        "y", "level", term("u", gain=2), drag=0.1
    ),
    "y settles at 2.00 for each volt of u; it goes further by 0.00100 × its square": law(
        "y", "level", term("u", gain=2), drag=-0.001
    ),
    # At either end, the curve takes off 0.05 rad and the slack 0.02.
    "q follows aim within 4.0°": law(
        "q", "level", term("aim", gain=1, centre=0, curvature=-0.05), slack=0.02
    ),
    "x is a sine of q, with an amplitude of 0.50 m about 1.00 m, a period of 360° "
    "and a peak at q = 36.9°": law(
        "x", "copy", term("q", gain=0, centre=0, turn=1, sine=0.3, cosine=0.4), offset=1
    ),
    "x accelerates at 1.00 m/s² for each volt of u; outside -1.00 m to 0.50 m a slope or a spring "
    "pushes it back, by 3.00 m/s² for each m": law(
        "x", "acceleration", term("u", gain=1), hill_low=-1, hill_high=0.5, stiffness=3
    ),
    "x accelerates at -0.500 m/s² for each volt of u; dry friction takes 1.10 V off u": law(
        "x", "acceleration", term("u", gain=-0.5), friction=0.55
    ),
    "x moves at 1.00 m/s for each volt of u, with a top speed of 2.48 m/s downwards": law(
        "x", "rate", term("u", gain=1), drive_min=-2.48
    ),
    "x moves at 1.00 m/s for each volt of u, with a top speed of 2.00 m/s": law(
        "x", "rate", term("u", gain=1), drive_min=-2, drive_max=2
    ),
    "y settles at 2.00 for each volt of u; it curves, to a gain of about 4.4 "
    "at u = -12.0 V and 12.0 V": law("y", "level", term("u", gain=2, curvature=0.1)),
    "y is the rate of q": law("y", "derivative", term("q", gain=1)),
    "v is the rate of x": law("v", "derivative", term("x", gain=1)),
    "y is -2.00 × x": law("y", "copy", term("x", gain=-2)),
    "y copies x": law("y", "copy", term("x", gain=1)),
}  # fmt: skip


@pytest.mark.parametrize("sentence", SAID)
def test_a_law_is_a_sentence(sentence):
    assert law_sentence(WORDS, SAID[sentence]) == sentence


def test_every_parameter_has_a_name_and_a_dimension():
    assert PARTS.keys() == TERM_PARAMETERS.keys() | LAW_PARAMETERS.keys()


@pytest.mark.parametrize("name", sorted(PARTS.keys() - set(REFERENCES)))
def test_every_parameter_changes_the_sentence(name):
    def sentence(value):
        values = {"gain": 2, "bend_1": 4, "bend_2": 6, "bend_3": 8, "wavenumber": 1}
        values |= {f"bend_{i}_gain": 1 for i in (1, 2, 3)} | {
            "gravity_cosine": 1,
            "gravity_sine": 1,
        }
        values |= {"hill_low": -1, "hill_high": 1, "stiffness": 1}
        if is_sine := name in ("turn", "sine", "cosine"):
            values = {"gain": 0, "turn": 1, "sine": 1, "cosine": 1}
        values[name] = value
        own = {key: each for key, each in values.items() if key in LAW_PARAMETERS}
        rest = {key: each for key, each in values.items() if key not in own}
        return law_sentence(
            WORDS, law("x", "copy" if is_sine else "rate", term("u", "v", **rest), **own)
        )

    assert sentence(0.3) != sentence(0.7)


@pytest.mark.parametrize(
    ("unit", "expected"),
    [("rows", "2.00 m/row for each volt of u, after 1 row"), ("time units", "after 1 time unit")],
)
def test_time_may_be_in_rows_or_bare_units(unit, expected):
    moving = law("x", "rate", term("u", gain=2, neutral=0, delay=1))
    assert expected in law_sentence(replace(WORDS, time_unit=unit), moving)


def test_a_gain_between_angles_is_the_same_in_degrees():
    curved = law("q", "rate", term("aim", gain=3, curvature=math.degrees(1)))
    numbers = Numbers(WORDS, curved, curved.terms[0])
    assert [numbers.cells(each) for each in curved.terms[0].estimates] == [
        ("3.000", "2.997 to 3.003", "°/s per °"),
        ("1.0000", "0.9990 to 1.0010", "°/s per ° per °"),
    ]


@given(st.floats(1e-9, 1e9), st.floats(1e-6, 2), st.floats(0, 1))
def test_a_rounded_range_holds_the_true_one(value, width, share):
    low = value * (1 - width * share)
    gain = Estimate("gain", value, low, low + value * width)
    numbers = Numbers(WORDS, law("y", "level"), term("u"))
    first, last = map(float, numbers.cells(gain)[1].split(" to "))
    assert first <= gain.low + value * 1e-6
    assert last >= gain.high - value * 1e-6
    assert float(numbers.number(gain)) == pytest.approx(value, abs=value * max(width, 0.01))


def flat(text):
    return " ".join(text.split())


def test_laws_lead_the_summary_and_are_not_repeated(models):
    summary = summarise(models["lawful"])
    assert summary.splitlines()[2] == "Laws of motion"
    assert "held-out error 0.012 m over 1 s, against 0.90 m for assuming no change" in flat(summary)
    for repeat in ("when u_x", "has a dead band", "act after", "end stops"):
        assert repeat in summarise(models["baby"])
        assert repeat not in summary
    assert "c_x is rising whenever h_x is rising: 90% of 90 occasions" in summary


def test_there_are_three_answers(models):
    said = " ".join(sentences(models["lawful"]))
    assert "h_y moves at 0.0100 m/s for each N of u_y" in said
    assert "u_x does not move h_y by more than 0.0040 m" in said
    assert "no rule says what moves b_y or b_a: to tell, step each motor alone" in said


def test_a_change_and_an_unexplained_stretch_are_named(models):
    summary = flat(summarise(models["lawful"]))
    assert "from 100.0 s on, h_x moves at" in summary
    assert "h_x changed at 100.0 s: its dead band went from ±150 N to ±300 N." in summary
    assert "h_y breaks its law from 12.0 to 14.5 s" in summary


def test_doubts_and_laws_do_not_contradict_each_other(models):
    doubts = Doubt("unexplained", ("h_x",)), Doubt("periodic", ("u_y", "h_y"))
    model = replace(models["lawful"], rules=replace(models["lawful"].rules, doubts=doubts))
    assert "no rule says" not in describe(model)
    assert "perhaps h_y moves" in describe(model)
    assert "perhaps h_y rises when u_y" in describe(model)
    assert "perhaps h_x" not in describe(model)


def test_a_stretch_is_placed_in_its_own_file(models):
    pieces = Piece("a.csv", 0, 0.0), Piece("b.csv", 100, 10.0), Piece("c.csv", 9000, 0.0)
    model = replace(models["lawful"], provenance=Provenance(pieces=pieces))
    assert "h_y breaks its law from 2.0 to 4.5 s into b.csv" in flat(summarise(model))


@pytest.mark.parametrize("form", ["level", "rate"])
def test_the_plotted_curves_are_the_law(form):
    motor = term("u", gain=0.4, delay=0.1, **BAND)
    plotted = law("x", form, motor, time_constant=0.3, upper_stop=9 if form == "level" else 0.1)
    curves = law_curves(WORDS.rules, plotted, motor)
    steady = 0.4 * (curves.commands - curves.commands.clip(-1.1, 1.1))
    assert curves.steady == pytest.approx(steady, rel=0.01, abs=1e-9)
    assert not curves.responses[curves.times < 0.09].any()
    # The dead time runs to the first row that moves, so the lag has begun a row earlier. A rate is
    # that of the step before its row, half a row ago.
    reached = np.interp(
        0.1 - 0.02 + 0.3 + 0.01 * (form == "rate"), curves.times, curves.responses[:, -1]
    )
    assert reached == pytest.approx(0.632 * 0.4 * (curves.steps[-1] - 1.1), rel=0.01)


def test_what_is_ruled_out_of_many_motors_takes_one_line():
    pairs = list(zip(MOTORS, SENSORS, strict=True))
    rules = replace(
        WORDS.rules,
        laws=tuple(law(sensor, "level", term(motor, gain=1)) for motor, sensor in pairs),
        exclusions=tuple(
            Exclusion("effect", (motor, sensor), 0.04)
            for motor in MOTORS
            for sensor in SENSORS
            if (motor, sensor) not in pairs
        ),
    )
    (brief,) = exclusions(replace(WORDS, rules=rules), 3)
    assert "12 other effects" in brief.claim
    assert "2.0% of the sensor's range" in brief.claim
    assert len(list(exclusions(replace(WORDS, rules=rules), None))) == len(MOTORS)


def test_every_estimate_is_in_the_table(models):
    model = models["lawful"]
    rows = [tuple(map(str, row)) for row in tables.estimate_table(model).rows]
    assert len(rows) == 3 * 7
    assert ("h_y", "u_y", "gain", "0.01000", "0.00995 to 0.01005", "m/s per N") in rows
    assert "h_x (formerly)" in describe(model)


def model_with(**parts):
    return Model(SCHEMA, replace(WORDS.rules, **parts))


def test_friction_and_a_rates_limit_are_named_for_what_they_are():
    cart = law("x", "rate", term("u", gain=0.5, **BAND), friction=0.55, drive_min=-2.48)
    rows = {row[2]: row for row in tables.estimate_table(model_with(laws=(cart,))).rows}
    friction = rows["dry friction, as u"]
    assert (friction[3].value, friction[-1]) == (pytest.approx(1.1), "V")
    assert rows["lowest velocity"][3].value == -2.48


def test_the_table_of_variables_claims_no_noise_and_no_zero_that_was_not_seen():
    model = model_with(
        sensing=(Sensing("u", (2, 9), 1.5), Sensing("pwm", (-9, 9)), *SENSING[len(MOTORS) :]),
        laws=(replace(law("y", "level", term("u", gain=1)), error=1.0),),
        landmarks=tuple(
            Landmark(id=name, variable=name, kind="given", low=0, high=0) for name in ("u", "pwm")
        ),
    )
    rows = {row[0]: tuple(map(str, row[-2:])) for row in tables.variable_table(model).rows}
    assert (rows["u"], rows["pwm"]) == (("", "()"), ("", "(0)"))
    assert (rows["y"][0], rows["x"][0]) == ("≤ 1.0", "none seen")


def test_a_pair_that_is_neither_found_nor_ruled_out_is_named():
    laws = law("y", "level", term("u", gain=1)), law("x", "rate", term("pwm", gain=1))
    bounds = Exclusion("effect", ("pwm", "y"), 0.1), Exclusion("effect", ("u", "x"), 0.1)
    said = "can't tell whether u moves x: more changes of u would settle it."
    for tell in (summarise, describe):
        assert said in flat(tell(model_with(laws=laws, exclusions=bounds[:1])))
        assert "can't tell" not in tell(model_with(laws=laws, exclusions=bounds))


def test_the_manual_defines_every_parameter():
    manual = (Path(__file__).parents[2] / "docs/laws.md").read_text(encoding="utf-8")
    assert not [name for name in PARTS if f"`{name}`" not in manual and "bend_2" not in name]
