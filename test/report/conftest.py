"""Models typed in by hand, so that the views are tested apart from the learners."""

import math
from dataclasses import replace

import numpy as np
import pytest

from qual_learner.core.law import Estimate, Exclusion, Law, Stretch, Term
from qual_learner.core.model import Model, Progress, Provenance
from qual_learner.core.rule_model import (
    Condition,
    ContextRow,
    Doubt,
    Evidence,
    Landmark,
    Revision,
    Rule,
    RuleModel,
    Sensing,
)
from qual_learner.core.tree_model import (
    Attribute,
    Behaviour,
    Envisionment,
    Extent,
    State,
    Transition,
    Tree,
    TreeModel,
    TreeNode,
)
from qual_learner.core.variables import Schema, Variable
from qual_learner.storage.robot_file import load_robot

HOSTILE_NAMES = ("<script>alert(1)</script>", "=1+1", "a_b%", '$\\frac{"&amp;}$ 速')


def _landmark(name, variable, value, kind, effect):
    centres = tuple(value + abs(value) * step / 20 for step in range(-8, 9))
    shares = tuple(0.97 if abs(centre) > abs(value) else 0.02 for centre in centres)
    evidence = Evidence(effect, 1 if value > 0 else -1, centres, shares, (40,) * len(centres))
    slack = abs(value) / 200
    return Landmark(name, variable, value - slack, value + slack, kind, 1000, evidence)


def _axis(motor, sensor, first):
    """A motor with a dead band, and a sensor that it moves between two walls."""
    back, forth, floor, ceiling = (f"L{first + i}" for i in range(4))
    landmarks = (
        _landmark(back, motor, -300, "threshold", sensor),
        _landmark(forth, motor, 300, "threshold", sensor),
        _landmark(floor, sensor, -2, "lower_stop", sensor),
        _landmark(ceiling, sensor, 2, "upper_stop", sensor),
    )
    places = [
        Condition(sensor, at=floor),
        Condition(sensor, above=floor, below=ceiling),
        Condition(sensor, at=ceiling),
    ]
    history = (
        Revision(500, "found", "", 0.36, 0.94),
        Revision(1000, "landmark", motor, 0.74, 0.58),
        Revision(2000, "context", sensor, 0.99, 0.1),
    )
    rules = tuple(
        Rule(
            "causal",
            cause,
            Condition(sensor, direction),
            (sensor,),
            0.99,
            412,
            0.05,
            (0.97, 1.0),
            table=tuple(ContextRow((place,), 1 if place == wall else 204, 206) for place in places),
            history=history,
        )
        for cause, direction, wall in (
            (Condition(motor, above=forth), 1, places[2]),
            (Condition(motor, below=back), -1, places[0]),
        )
    )
    return landmarks, rules, (Sensing(motor, (-500, 500)), Sensing(sensor, (-2, 2), 0.001))


def _follows(cause, effect, direction, sign=1, reliability=0.9):
    effect = Condition(effect, sign * direction)
    interval = reliability - 0.05, reliability + 0.01
    return Rule("functional", Condition(cause, direction), effect, (), reliability, 90, 0, interval)


def _rule_model(axes, others, strata, doubts=()):
    parts = [_axis(motor, sensor, 1 + 4 * i) for i, (motor, sensor) in enumerate(axes)]
    landmarks, rules, sensing = (sum(column, ()) for column in zip(*parts, strict=True))
    return RuleModel(landmarks, rules + tuple(others), strata, doubts, sensing, 4000, 0.05)


def _tree_model(left, right, distance, bearing):
    """The "almost ideal" tree, and the true envisionment."""
    ratio, angle, quarter = Attribute(left, right), Attribute(bearing), math.pi / 2
    edges = (None, -quarter, 0.0, quarter, None)

    def behaviour(directions):
        return Behaviour(directions, "".join(2 * sign for sign in directions))

    def node(directions="??", attribute=None, thresholds=(), first=0):
        children = tuple(range(first, first + len(thresholds) + 1)) if thresholds else ()
        return TreeNode(behaviour(directions), 300, 0.98, attribute, thresholds, children)

    nodes = (
        node("??", ratio, (0.9, 1.125), 1),
        node("?-", angle, (-quarter, quarter), 4),
        node("??", angle, (-quarter, 0.0, quarter), 7),
        node("?+", angle, (-quarter, quarter), 11),
        *map(node, ("+-", "--", "+-", "+-", "--", "-+", "++", "++", "-+", "++")),
    )
    states = tuple(
        State((Extent(ratio, *ends), Extent(angle, *edges[i : i + 2])), behaviour(directions), 250)
        for ends, classes in (
            ((None, 0.9), "+- -- -- +-"),
            ((0.9, 1.125), "+- -- -+ ++"),
            ((1.125, None), "++ -+ -+ ++"),
        )
        for i, directions in enumerate(classes.split())
    )
    pairs = [(i, (i - 1) % 4) for i in range(4)] + [(5, 4), (6, 7)]
    pairs += [(8 + i, 8 + (i + 1) % 4) for i in range(4)]
    transitions = tuple(Transition(source, target, 3) for source, target in pairs)
    tree = Tree((distance, bearing), (left, right), nodes)
    return TreeModel(tree, Envisionment(states, transitions), 3000)


_CURVE = (Progress(500, 0, 4, 2, 0.3), Progress(1000, 8, 6, 5, 0.1), Progress(4000, 8, 9, 9, 0.01))


def baby():
    links = [("h_x", "c_x"), ("h_y", "c_y"), ("h_x", "b_x"), ("c_x", "e")]
    others = [_follows(cause, effect, way) for cause, effect in links for way in (1, -1)]
    strata = (("u_x", "u_y"), ("h_x", "h_y"), ("c_x", "c_y", "e"), ("b_x",))
    doubts = (Doubt("unexplained", ("b_y",)), Doubt("unexplained", ("b_a",)))
    rules = _rule_model([("u_x", "h_x"), ("u_y", "h_y")], others, strata, doubts)
    source = Provenance("0.1.0", "qual_learner run baby --seed 3 --out runs/a", "baby", "active", 3)
    return Model(load_robot("baby").schema, rules, curve=_CURVE, provenance=source)


def ball():
    return Model(load_robot("ball").schema, tree=_tree_model("L", "R", "bd", "ba"), curve=_CURVE)


def _schema(motors, sensors):
    return Schema(
        tuple(Variable(name, "motor", bounds=(-500, 500)) for name in motors),
        tuple(Variable(name, "sensor") for name in sensors),
    )


def hostile():
    motors, sensors = HOSTILE_NAMES[:2], HOSTILE_NAMES[2:]
    axes = list(zip(motors, sensors, strict=True))
    rules = _rule_model(axes, (), (motors, sensors), (Doubt("inseparable", motors),))
    source = Provenance(command=HOSTILE_NAMES[0], robot=HOSTILE_NAMES[0])
    return Model(_schema(motors, sensors), rules, _tree_model(*HOSTILE_NAMES), _CURVE, source)


def large():
    """50 variables and 300 rules, with names as long as a bag's."""
    rng = np.random.default_rng(0)
    motors = tuple(f"/arm/command/effort/{i}" for i in range(4))
    sensors = tuple(f"/joint_states/link_{i}/position" for i in range(46))
    strata = (motors, sensors[:4], sensors[4:24], sensors[24:])
    others = []
    for i in range(146):
        effect = sensors[4 + i % 42]
        cause = rng.choice(strata[1] if effect in strata[2] else strata[2])
        sign, reliability = rng.choice([1, -1]), rng.uniform(0.6, 0.95)
        others += [_follows(str(cause), effect, way, int(sign), reliability) for way in (1, -1)]
    doubts = tuple(Doubt("unexplained", (name,)) for name in sensors[30:])
    rules = _rule_model(list(zip(motors, sensors, strict=False)), others, strata, doubts)
    tree = _tree_model(*motors[:2], *sensors[:2])
    return replace(baby(), schema=_schema(motors, sensors), rules=rules, tree=tree)


def _estimates(**values):
    return tuple(
        Estimate(name, value, value - abs(value) / 200, value + abs(value) / 200)
        for name, value in values.items()
    )


def _law(motor, sensor, band=300, **others):
    term = Term(_estimates(delay=0.05, gain=0.01, band_low=-band, band_high=band), motor)
    own = _estimates(time_constant=0.2, lower_stop=-2, upper_stop=2)
    return Law(
        own, sensor, "rate", (term,), error=0.012, motion=0.9, horizon=1, trials=40, **others
    )


def lawful(model=None):
    """Both axes have laws. The first changed half-way, and the second was once blocked."""
    model = model or baby()
    (first, second), (x, y, *_) = model.schema.motor_names, model.schema.sensor_names
    rules = replace(
        model.rules,
        laws=(
            _law(first, x, valid=Stretch(2000, 3999, 100, 199.95)),
            _law(second, y, unexplained=(Stretch(240, 290, 12, 14.5),)),
        ),
        former_laws=(_law(first, x, band=150, valid=Stretch(0, 1999, 0, 99.95)),),
        exclusions=(Exclusion("effect", (first, y), 0.004), Exclusion("effect", (second, x), 0.02)),
    )
    return replace(model, rules=rules)


def hostile_laws():
    return replace(lawful(hostile()), tree=TreeModel(), curve=())


def empty():
    return Model(load_robot("baby").schema)


@pytest.fixture(scope="session")
def models():
    return {
        make.__name__: make() for make in (baby, ball, hostile, large, lawful, hostile_laws, empty)
    }


@pytest.fixture(params=["baby", "ball", "hostile", "large", "hostile_laws", "empty"])
def any_model(request, models):
    return models[request.param]


@pytest.fixture(scope="session")
def hostile_names():
    return HOSTILE_NAMES
