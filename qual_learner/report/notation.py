"""The papers' notation, and the places that rules and leaves have in a model."""

from qual_learner.core.model import Model
from qual_learner.core.rule_model import Condition, Landmark, Revision, Rule
from qual_learner.core.tree_model import Extent, Tree, TreeNode
from qual_learner.core.wording import Wording, percent

LEGEND = "C is causal and F functional. {…} is the context, and x′ the rate of change of x."
_MOST_SIGNS = 6
_DIRECTIONS = {1: "(0, +∞)", -1: "(-∞, 0)", 0: "[0]"}


def words_for(model: Model) -> Wording:
    return Wording(model.schema, model.rules, model.provenance.time_unit, model.provenance.pieces)


def formula(words: Wording, rule: Rule) -> str:
    """Write a rule as Mugan & Kuipers do: {h_x} : u_x → (300, +∞) ⇒ h_x′ → (0, +∞)."""
    context = f"{{{', '.join(rule.context)}}}" if rule.context else "∅"
    return f"{context} : {_event(words, rule.cause)} ⇒ {_event(words, rule.effect)}"


def _event(words: Wording, condition: Condition) -> str:
    name = condition.variable

    def place(landmark_id: str) -> str:
        return words.number(name, words.rules.landmark_by_id[landmark_id].value)

    if condition.direction is not None:
        return f"{name}{'' if condition.level else '′'} → {_DIRECTIONS[condition.direction]}"
    if condition.equals is not None:
        return f"{name} → {str(condition.equals).lower()}"
    if condition.at:
        return f"{name} → [{place(condition.at)}]"
    low = place(condition.above) if condition.above else "-∞"
    return f"{name} → ({low}, {place(condition.below) if condition.below else '+∞'})"


def landmark_range(words: Wording, landmark: Landmark) -> str:
    """How well a landmark is known. One more digit than elsewhere, since ranges are narrow."""
    low, high = (words.number(landmark.variable, end, 1) for end in (landmark.low, landmark.high))
    return low if low == high else f"[{low}, {high}]"


def revision(stage: Revision) -> str:
    return {
        "found": "found",
        "landmark": f"landmark on {stage.variable}",
        "context": f"{stage.variable} in the context",
    }[stage.change]


def learning_record(rule: Rule) -> str:
    return " → ".join(
        f"{revision(stage)} (step {stage.step:,}, {percent(stage.reliability)})"
        for stage in rule.history
    )


def stratum_of(model: Model, variable: str) -> int | None:
    return next((i for i, names in enumerate(model.rules.strata) if variable in names), None)


def rules_by_stratum(model: Model) -> list[tuple[str, list[tuple[int, Rule]]]]:
    """Each stratum's title, and the numbered rules whose cause is in it."""
    strata = model.rules.strata
    groups: dict[int | None, list[tuple[int, Rule]]] = {i: [] for i in range(len(strata))}
    for number, rule in enumerate(model.rules.rules, 1):
        groups.setdefault(stratum_of(model, rule.cause.variable), []).append((number, rule))
    return [
        ("In no stratum" if i is None else f"S{i} = {{{', '.join(strata[i])}}}", numbered)
        for i, numbered in groups.items()
    ]


def branches(node: TreeNode) -> list[tuple[Extent, int]]:
    """Each child of a tree's node, with the interval that leads to it."""
    if node.attribute is None:
        return []
    ends = (None, *node.thresholds, None)
    return [
        (Extent(node.attribute, ends[i], ends[i + 1]), child)
        for i, child in enumerate(node.children)
    ]


def leaves(tree: Tree) -> list[tuple[TreeNode, tuple[Extent, ...]]]:
    """Each leaf from left to right, with the region that it covers."""
    regions = tree.leaf_extents()

    def below(index: int) -> list[int]:
        return [leaf for child in tree.nodes[index].children for leaf in below(child)] or [index]

    return [(tree.nodes[leaf], regions[leaf]) for leaf in below(0)] if tree.nodes else []


def makes_claims(tree: Tree) -> bool:
    return any(node.behaviour.directions.strip("?") for node in tree.nodes)


def region(words: Wording, extents: tuple[Extent, ...]) -> str:
    bounded = (extent for extent in extents if (extent.low, extent.high) != (None, None))
    return " and ".join(map(words.extent, bounded)) or "always"


def share_of(leaf: TreeNode, steps: str) -> str:
    """The share of its steps that bear a leaf out. One that claims nothing has none."""
    if not leaf.behaviour.directions.strip("?"):
        return steps
    return f"{percent(leaf.purity)} of {steps}" if leaf.count else "a guess, never tried"


def has_brief_signs(tree: Tree) -> bool:
    """Whether Žabkar et al.'s classes are short enough to be read at a glance."""
    return len(tree.sensors) * len(tree.motors) <= _MOST_SIGNS


def signs_legend(tree: Tree) -> str:
    """Explain Žabkar et al.'s classes, such as ++--."""
    return (
        f"Signs: for each sensor in turn ({', '.join(tree.sensors)}), how it changes "
        f"with the path of each motor ({', '.join(tree.motors)})."
    )
