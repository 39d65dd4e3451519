"""Okabe and Ito's colours, which colour-blind readers can tell apart.

The blue is darker than theirs, to part it from the green in tritanopia.

No view relies on them alone: whatever is coloured also has a label or a line style.
"""

from qual_learner.core.tree_model import TreeModel

BLUE, ORANGE, GREEN, PURPLE = "#0062a3", "#e69f00", "#009e73", "#cc79a7"
SKY, VERMILION, YELLOW = "#56b4e9", "#d55e00", "#f0e442"
INK, GREY, FAINT, WHITE = "#1c2530", "#5b6673", "#d5dae0", "#ffffff"

CATEGORIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW)
# The baby's hand is blue and its block red, in every picture.
NAMED = {"blue": BLUE, "red": VERMILION, "orange": ORANGE, "green": GREEN, "yellow": YELLOW}


def rgb(colour: str) -> tuple[float, float, float]:
    red, green, blue = bytes.fromhex(colour[1:])
    return red / 255, green / 255, blue / 255


def tint(colour: str, strength: float = 0.22) -> str:
    """Mix with white, to lie behind text."""
    return "#" + bytes(round(255 * (1 - strength * (1 - part))) for part in rgb(colour)).hex()


def behaviour_colours(model: TreeModel) -> dict[str, str]:
    """A colour for each class's directions: grey if nothing moves, white once colours run out.

    Classes that differ only in what stays still look alike. With two sensors, the four ways
    in which both can move keep their colours as the tree grows.
    """
    behaviours = (
        *(node.behaviour for node in model.tree.nodes if not node.children),
        *(state.behaviour for state in model.envisionment.states),
        *(node.behaviour for node in model.tree.nodes),
    )
    moves = {each.directions: each.directions.replace("0", "?") for each in behaviours}
    fixed = ("--", "-+", "+-", "++") if len(model.tree.sensors) == 2 else ()
    ranked = dict.fromkeys((*fixed, *(move for move in moves.values() if move.strip("?"))))
    colours = dict(zip(ranked, CATEGORIES, strict=False))
    return {
        directions: colours.get(move, WHITE) if move.strip("?") else GREY
        for directions, move in moves.items()
    }


def box_colours(colour: str) -> tuple[str, str]:
    """The fill and the border of a box of this colour."""
    return (WHITE, GREY) if colour == WHITE else (tint(colour), colour)
