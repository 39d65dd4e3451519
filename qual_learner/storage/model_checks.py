"""Whether the parts of a model file refer to one another correctly.

A file may have been edited. What passes here can be shown and followed without further checks.
"""

from collections.abc import Collection, Iterable

from qual_learner.core.errors import InputError, suggest
from qual_learner.core.model import Model
from qual_learner.core.rule_model import Condition, RuleModel
from qual_learner.core.tree_model import Attribute, Behaviour, Envisionment, Tree

MOST_TREE_DEPTH = 100


def check_references(model: Model) -> None:
    """Raise an InputError that names the first key that points nowhere."""
    names = dict.fromkeys(model.schema.names)
    if len(names) < len(model.schema.names):
        raise InputError("schema: two variables have the same name.")
    for outdated in model.outdated:
        require_known("outdated", "motor", outdated.motors, model.schema.motor_names)
    for key in ("command_rests", "command_lives"):
        if len(getattr(model.provenance, key)) not in (0, len(model.schema.motors)):
            raise InputError(f"provenance.{key}: expected one for each motor, or none.")
    _check_landmarks(model.rules)
    _check_rules(model.rules, names)
    _check_tree(model.tree.tree, names)
    _check_envisionment(model.tree.envisionment, model.tree.tree, names)


def require_known(where: str, noun: str, used: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first name that is not among the `known`, and suggest one that is."""
    for name in used:
        if name not in known:
            raise InputError(f"{where}: there is no {noun} '{name}'. {suggest(name, known)}")


def _check_landmarks(model: RuleModel) -> None:
    for landmark in model.landmarks:
        where = f"landmarks.{landmark.variable}"
        if landmark.low > landmark.high:
            raise InputError(f"{where}: {landmark.id} has its low above its high.")
        if (evidence := landmark.evidence) and not (
            len(evidence.centres) == len(evidence.shares) == len(evidence.counts)
            and all(0 <= share <= 1 for share in evidence.shares)
        ):
            raise InputError(f"{where}.evidence: expected a count and a share for each centre.")
        if model.landmark_by_id[landmark.id] is not landmark:
            raise InputError(f"{where}: two landmarks have the id {landmark.id}.")


def _check_rules(model: RuleModel, names: Collection[str]) -> None:
    def check(where: str, condition: Condition) -> None:
        require_known(where, "variable", [condition.variable], names)
        ids = filter(None, (condition.at, condition.above, condition.below))
        require_known(where, "landmark", ids, model.landmark_by_id)
        if condition.direction not in (None, -1, 0, 1):
            raise InputError(f"{where}.direction: expected 1, -1 or 0.")

    for index, rule in enumerate(model.rules):
        where = f"rules[{index}]"
        check(f"{where}.cause", rule.cause)
        check(f"{where}.effect", rule.effect)
        require_known(f"{where}.context", "variable", rule.context, names)
        for row in rule.table:
            if not 0 <= row.successes <= row.count or not row.count:
                raise InputError(f"{where}.table: expected a count above 0, and no more successes.")
            for condition in row.conditions:
                check(f"{where}.table", condition)
    require_known("strata", "variable", (name for row in model.strata for name in row), names)
    require_known("sensing", "variable", (item.variable for item in model.sensing), names)
    for relation in model.relations:
        require_known("relations", "variable", (relation.variable, *relation.terms), names)
        if len(relation.terms) != len(relation.weights):
            raise InputError("relations: expected one weight for each term.")
    for index, doubt in enumerate(model.doubts):
        require_known(f"doubts[{index}]", "variable", doubt.variables, names)
        if not doubt.variables:
            raise InputError(f"doubts[{index}].variables: expected at least one.")


def _check_attribute(where: str, attribute: Attribute, names: Collection[str]) -> None:
    used = filter(None, (attribute.numerator, attribute.denominator))
    require_known(where, "variable", used, names)


def _check_behaviour(where: str, behaviour: Behaviour, tree: Tree) -> None:
    if len(behaviour.directions) != len(tree.sensors) or set(behaviour.directions) - set("+-0?"):
        raise InputError(f"{where}.behaviour.directions: expected +, -, 0 or ? for each sensor.")


def _check_tree(tree: Tree, names: Collection[str]) -> None:
    require_known("tree", "variable", tree.sensors + tree.motors, names)
    depths = {0: 0}
    for index, node in enumerate(tree.nodes):
        where = f"tree.nodes[{index}]"
        if index not in depths:
            raise InputError(f"{where}: no earlier node has this one as a child.")
        _check_behaviour(where, node.behaviour, tree)
        if not node.children:
            continue
        if node.attribute is None or len(node.children) != len(node.thresholds) + 1:
            raise InputError(f"{where}: expected an attribute, and one child for each interval.")
        _check_attribute(where, node.attribute, names)
        if depths[index] >= MOST_TREE_DEPTH:
            raise InputError(f"{where}: a tree is at most {MOST_TREE_DEPTH} tests deep.")
        for child in node.children:
            if child in depths or not 0 <= child < len(tree.nodes):
                raise InputError(f"{where}.children: node {child} is absent, or is used twice.")
            depths[child] = depths[index] + 1


def _check_envisionment(envisionment: Envisionment, tree: Tree, names: Collection[str]) -> None:
    for index, state in enumerate(envisionment.states):
        where = f"envisionment.states[{index}]"
        _check_behaviour(where, state.behaviour, tree)
        for extent in state.extents:
            _check_attribute(where, extent.attribute, names)
    require_known("envisionment.axes", "variable", envisionment.axes, names)
    states = range(len(envisionment.states))
    for index, transition in enumerate(envisionment.transitions):
        if transition.source not in states or transition.target not in states:
            raise InputError(f"envisionment.transitions[{index}]: there is no such state.")
