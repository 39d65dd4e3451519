"""The qualitative tree and the envisionment, as plain data."""

from dataclasses import dataclass

MOST_ACTIONS = 9  # a robot with more is not planned for action by action


@dataclass(frozen=True)
class Attribute:
    """What a tree may test: a variable, or the ratio of two that the chain rule constructs."""

    numerator: str
    denominator: str = ""

    @property
    def name(self) -> str:
        return f"{self.numerator}/{self.denominator}" if self.denominator else self.numerator


@dataclass(frozen=True)
class Extent:
    """An interval of one attribute; None is an open end."""

    attribute: Attribute
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Behaviour:
    """A qualitative class.

    Attributes:
        directions: For each of the tree's sensors: "+", "-", "0", or "?" for no claim.
        signs: The paper's notation, such as "++--": for each sensor in turn, the sign of
            its derivative with respect to each motor's path.
    """

    directions: str
    signs: str


@dataclass(frozen=True)
class TreeNode:
    """A test of one attribute, or a leaf if it has no children.

    Attributes:
        children: Indices into the tree's nodes, one for each interval between `thresholds`.
            A value on a threshold goes to the lower one; an unobserved value stops here.
        purity: The share of its `count` samples that did not contradict `behaviour`.
    """

    behaviour: Behaviour
    count: int
    purity: float
    attribute: Attribute | None = None
    thresholds: tuple[float, ...] = ()
    children: tuple[int, ...] = ()


@dataclass(frozen=True)
class Tree:
    """Predicts how `sensors` change, `delay` seconds after a command. Node 0 is the root.

    Attributes:
        step: The usual time between rows.
        noise: For each sensor, the standard deviation of its noise; 0 if it has none.
        windows: For each sensor, the rows on either side that its slope was taken over.
    """

    sensors: tuple[str, ...] = ()
    motors: tuple[str, ...] = ()
    nodes: tuple[TreeNode, ...] = ()
    delay: float = 0.0
    step: float = 0.0
    noise: tuple[float, ...] = ()
    windows: tuple[int, ...] = ()

    @property
    def lag(self) -> int:
        """The delay, in rows."""
        return round(self.delay / self.step) if self.step else 0

    def extents(self) -> list[tuple[Extent, ...]]:
        """The region of each node, with one extent for each attribute tested on the way to it."""
        regions: list[dict[Attribute, Extent]] = [{} for _ in self.nodes]
        for region, node in zip(regions, self.nodes, strict=True):  # parents come first
            if attribute := node.attribute:
                outer = region.get(attribute, Extent(attribute))
                edges = (outer.low, *node.thresholds, outer.high)
                for i, child in enumerate(node.children):
                    regions[child] |= region | {attribute: Extent(attribute, *edges[i : i + 2])}
        return [tuple(region.values()) for region in regions]

    def leaf_extents(self) -> dict[int, tuple[Extent, ...]]:
        """The region of each leaf, by its index."""
        return {i: region for i, region in enumerate(self.extents()) if not self.nodes[i].attribute}


@dataclass(frozen=True)
class State:
    """A region of commands and sensor values in which the robot behaved in one way."""

    extents: tuple[Extent, ...]
    behaviour: Behaviour
    count: int


@dataclass(frozen=True)
class Transition:
    """With the command held, state `source` led to state `target`, `count` times."""

    source: int
    target: int
    count: int


@dataclass(frozen=True)
class Motion:
    """Under `action`, near `place`, the envisionment's `axes` changed at `rates` per second."""

    action: tuple[float, ...]
    place: tuple[float, ...]
    rates: tuple[float, ...]
    count: int


@dataclass(frozen=True)
class Envisionment:
    """Which qualitative state leads to which.

    Attributes:
        axes: The sensors along which plans are made, on a robot with a few discrete actions.
        motions: How fast the states are crossed, which tells a short plan from a long one.
    """

    states: tuple[State, ...] = ()
    transitions: tuple[Transition, ...] = ()
    axes: tuple[str, ...] = ()
    motions: tuple[Motion, ...] = ()


@dataclass(frozen=True)
class TreeModel:
    """What the tree learner knows after `steps` rows of experience.

    Attributes:
        grown: The rows that there were when the tree last took its shape. Those since then
            agreed with it, and have only been counted.
    """

    tree: Tree = Tree()
    envisionment: Envisionment = Envisionment()
    steps: int = 0
    grown: int = 0
