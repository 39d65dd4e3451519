"""The qualitative tree and the envisionment, as plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attribute:
    """What a tree may test: a variable, or the ratio of two that the chain rule constructs."""

    numerator: str
    denominator: str = ""

    @property
    def name(self) -> str:
        return f"{self.numerator}/{self.denominator}" if self.denominator else self.numerator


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
        purity: The share of its `count` samples that showed `behaviour`.
    """

    behaviour: Behaviour
    count: int
    purity: float
    attribute: Attribute | None = None
    thresholds: tuple[float, ...] = ()
    children: tuple[int, ...] = ()


@dataclass(frozen=True)
class Tree:
    """Predicts how `sensors` change, `delay` seconds after a command. Node 0 is the root."""

    sensors: tuple[str, ...] = ()
    motors: tuple[str, ...] = ()
    nodes: tuple[TreeNode, ...] = ()
    delay: float = 0.0


@dataclass(frozen=True)
class Extent:
    """An interval of one attribute; None is an open end."""

    attribute: Attribute
    low: float | None = None
    high: float | None = None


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
class Envisionment:
    states: tuple[State, ...] = ()
    transitions: tuple[Transition, ...] = ()


@dataclass(frozen=True)
class TreeModel:
    """What the tree learner knows after `steps` rows of experience."""

    tree: Tree = Tree()
    envisionment: Envisionment = Envisionment()
    steps: int = 0
