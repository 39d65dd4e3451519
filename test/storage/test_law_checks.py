"""Laws in model.json: they come back equal, and an edit that has no meaning is refused."""

import json

import pytest

from qual_learner.core.errors import InputError
from qual_learner.core.law import Estimate, Exclusion, Law, Stretch, Term
from qual_learner.core.model import Model
from qual_learner.core.rule_model import RuleModel
from qual_learner.core.variables import Schema, Variable
from qual_learner.storage.model_file import load_model, save_model


def estimates(**values):
    return tuple(Estimate(name, value, value - 1, value + 1) for name, value in values.items())


DRIVE = Term(estimates(gain=2, delay=0.06, band_low=-1, band_high=1), "u")
SPEED = Law(estimates(time_constant=0.3), "v", "level", (DRIVE,), valid=Stretch(9, 99, 0.9, 9.9))
COPY = Law(estimates(offset=1), "w", "copy", (Term(estimates(gain=3), "v"),), unsigned=True)
MODEL = Model(
    Schema((Variable("u", "motor"),), (Variable("v", "sensor"), Variable("w", "sensor"))),
    RuleModel(
        step_time=0.02,
        laws=(SPEED, COPY),
        former_laws=(SPEED,),
        exclusions=(Exclusion("effect", ("u", "w"), 0.1),),
    ),
)
TERM = ["laws", 0, "terms", 0]


@pytest.fixture
def path(tmp_path):
    save_model(MODEL, tmp_path / "model.json")
    return tmp_path / "model.json"


def edit(path, keys, value):
    document = part = json.loads(path.read_text())
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    path.write_text(json.dumps(document))


def test_laws_come_back_equal(path):
    assert load_model(path) == MODEL


def test_a_gain_may_be_edited_beyond_its_range(path):
    edit(path, [*TERM, "estimates", 0, "value"], 20)
    assert load_model(path).rules.laws[0].terms[0].value("gain") == 20


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["step_time"], 0, "step_time: laws need a time between rows"),
        (["laws", 0, "sensor"], "u", r"laws\[0\].sensor: there is no sensor 'u'"),
        (["laws", 1, "sensor"], "v", "'v' has two laws"),
        (["laws", 0, "form"], "jerk", r"laws\[0\].form: expected one of level"),
        (["laws", 0, "terms"], [], "expected at least one"),
        (["laws", 0, "error"], -1, r"laws\[0\].error: expected 0 to"),
        (["laws", 0, "valid", "first"], 100, "first ≤ last"),
        (["laws", 0, "estimates", 0, "name"], "time_const", "Did you mean 'time_constant'"),
        (["laws", 0, "estimates", 0, "name"], "gain", "there is no parameter 'gain'"),
        (["laws", 0, "estimates", 0, "value"], -0.3, "time_constant is 0 or more"),
        (["laws", 0, "estimates", 0, "low"], 9, "low above its high"),
        (["laws", 1, "terms", 0, "source"], "w", "may use 'w' only if it comes after"),
        ([*TERM, "factor"], "w", "may use 'w' only if it comes after"),
        ([*TERM, "source"], "x", r"terms\[0\].source: there is no variable 'x'"),
        ([*TERM, "together"], ["v"], "there is no motor 'v'"),
        ([*TERM, "estimates", 0, "name"], "skew", "a term needs a gain"),
        ([*TERM, "estimates", 0, "value"], 1e300, "gain is beyond"),
        ([*TERM, "estimates", 1, "name"], "gain", "gain is given twice"),
        ([*TERM, "estimates", 1, "name"], "factor_zero", "needs the name of a variable"),
        ([*TERM, "estimates", 1, "value"], 1e9, "a delay is at most"),
        ([*TERM, "estimates", 1, "name"], "turn", "turn needs a sine"),
        ([*TERM, "estimates", 2, "name"], "taper", "taper is above 0"),
        ([*TERM, "estimates", 2, "value"], 2, "band_low is above band_high"),
        (["former_laws", 0, "sensor"], "x", r"former_laws\[0\].sensor"),
        (["exclusions", 0, "variables"], ["w", "u"], "there is no motor 'w'"),
    ],
)
def test_an_edited_law_is_refused_by_its_key(path, keys, value, message):
    edit(path, keys, value)
    with pytest.raises(InputError, match=f"model.json: .*{message}"):
        load_model(path)
