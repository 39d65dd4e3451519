"""What it means to have learned the robot baby, judged from the world's own parameters."""

from dataclasses import dataclass
from itertools import product

from qual_learner.core.robot import Robot
from qual_learner.core.rule_model import Landmark, Rule, RuleModel

_AXES = ("x", "y")
_SIDES = (-1, 1)
_NEAR_GAP = 0.5  # a landmark of e counts anywhere from 0 to here


@dataclass(frozen=True)
class TrueLandmark:
    variable: str
    value: float
    tolerance: float
    span: float

    def match(self, model: RuleModel) -> Landmark | None:
        """Find the model's landmark nearest to this one, if it is near enough."""
        near = [
            landmark
            for landmark in model.landmarks_of(self.variable)
            if landmark.is_learned and abs(landmark.value - self.value) <= self.tolerance
        ]
        return min(near, key=lambda landmark: abs(landmark.value - self.value), default=None)

    def judge_range(self, landmark: Landmark) -> tuple[bool, float]:
        """Say whether a landmark's range holds the truth, and give its share of the span."""
        width = (landmark.high - landmark.low) / self.span
        return landmark.low <= self.value <= landmark.high, width


def true_landmarks(robot: Robot, share: float = 0.02) -> list[TrueLandmark]:
    """The four forces, four walls, three contacts and the gap; then the contact that is optional.

    Each may be off by `share` of its value.
    """
    assert robot.world and robot.world.tray
    tray, bounds = robot.world.tray, robot.schema.motors[0].bounds or (0, 0)
    touching = (robot.objects["hand"].size + robot.objects["block"].size) / 2
    reach = robot.variables["c_x"].within or 2 * touching

    def pairs(stem: str, size: float, span: float) -> list[TrueLandmark]:
        return [
            TrueLandmark(f"{stem}_{axis}", side * size, share * size, span)
            for axis, side in product(_AXES, _SIDES)
        ]

    *contacts, optional = pairs("c", touching, 2 * reach)
    return [
        *pairs("u", tray.coulomb_friction, bounds[1] - bounds[0]),
        *pairs("h", tray.wall, 2 * tray.wall),
        *contacts,
        TrueLandmark("e", _NEAR_GAP / 2, _NEAR_GAP / 2 + 1e-9, reach - touching),
        optional,
    ]


def spurious(model: RuleModel, truth: list[TrueLandmark]) -> list[Landmark]:
    """The landmarks that are neither given nor the best match for a true one."""
    matched = [true.match(model) for true in truth]
    return [mark for mark in model.landmarks if mark.is_learned and mark not in matched]


def missing(model: RuleModel, truth: list[TrueLandmark]) -> list[str]:
    return [f"{true.variable} = {true.value:g}" for true in truth if not true.match(model)]


def shortfalls(model: RuleModel, robot: Robot) -> list[str]:
    """List each line of the criterion that the model fails. None means that it is learned."""
    truth = true_landmarks(robot)
    failed = missing(model, truth[:12])
    checks = {"at most 3 other landmarks": len(spurious(model, truth)) <= 3}
    checks["at most 60 rules"] = len(model.rules) <= 60
    for axis, side in product(_AXES, _SIDES):
        u, h, c, b = (f"{stem}_{axis}" for stem in "uhcb")
        checks[f"{u} moves {h} {side:+}"] = any(
            r.reliability >= 0.9 for r in _find(model, u, h, side)
        )
        checks[f"push {b} {side:+}"] = any(r.reliability >= 0.6 for r in _find(model, "", b, side))
        checks[f"wall stops {h} {side:+}"] = any(
            rule.cause.at and side * model.landmark_by_id[rule.cause.at].value > 0
            for rule in _find(model, h, h, 0)
        )
        checks[f"{h} moves {c} {side:+}"] = any(
            r.kind == "functional" for r in _find(model, h, c, side)
        )
    crossed = {("u_x", "h_y"), ("u_y", "h_x")}
    checks["no motor moves the other axis"] = not any(
        (rule.cause.variable, rule.effect.variable) in crossed for rule in model.rules
    )
    return failed + [name for name, passed in checks.items() if not passed]


def paper_shortfalls(model: RuleModel, robot: Robot) -> list[str]:
    """The same for the paper's own result: its Table I within 10%, and its Table II's kinds."""
    truth = true_landmarks(robot, 0.1)
    checks = {"at most 6 other landmarks": len(spurious(model, truth[:12])) <= 6}
    for axis, side in product(_AXES, _SIDES):
        u, h = f"u_{axis}", f"h_{axis}"
        checks[f"{u} moves {h} {side:+}"] = any(h in r.context for r in _find(model, u, h, side))
    kinds = {
        (rule.kind, rule.cause.variable[0], rule.effect.variable[0], bool(rule.context))
        for rule in model.rules
    }
    checks["a wall stops the hand"] = ("causal", "h", "h", False) in kinds
    checks["the hand moves the offset"] = any(
        kind[:3] == ("functional", "h", "c") for kind in kinds
    )
    checks["the offset moves the gap"] = ("functional", "c", "e", True) in kinds
    checks["closing the gap moves the block"] = ("causal", "e", "b", True) in kinds
    return missing(model, truth[:12]) + [name for name, passed in checks.items() if not passed]


def in_causal_order(model: RuleModel) -> bool:
    """Say whether the strata run: motors, hand, relation, block."""
    stems = [{name[0] for name in stratum} for stratum in model.strata]
    return stems == [{"u"}, {"h"}, {"c", "e"}, {"b"}]


def _find(model: RuleModel, cause: str, effect: str, direction: int) -> list[Rule]:
    return [
        rule
        for rule in model.rules
        if cause in ("", rule.cause.variable)
        and (rule.effect.variable, rule.effect.direction) == (effect, direction)
    ]
