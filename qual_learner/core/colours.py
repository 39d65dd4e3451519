"""Colours as robot files write them: a name, or #rrggbb."""

import colorsys
import re
from dataclasses import dataclass

from qual_learner.core.errors import InputError, suggest


@dataclass(frozen=True)
class Colour:
    """A range of hues, and the shade in which it is drawn.

    Attributes:
        hues: The first and last hue, in degrees. Red's range passes through 0.
        least_saturation: Anything paler, from 0 to 1, is not this colour.
    """

    rgb: tuple[int, int, int]
    hues: tuple[float, float]
    least_saturation: float = 0.4


NAMED_COLOURS = {
    "red": Colour((220, 35, 35), (340, 12)),
    "orange": Colour((250, 125, 20), (8, 46), least_saturation=0.5),  # skin and wood are paler
    "yellow": Colour((240, 220, 30), (42, 76)),
    "green": Colour((30, 170, 60), (72, 168)),
    "cyan": Colour((20, 200, 210), (165, 198)),
    "blue": Colour((30, 75, 220), (195, 255)),
    "purple": Colour((135, 45, 200), (255, 300)),
    "magenta": Colour((220, 35, 200), (285, 330)),
    "pink": Colour((250, 90, 160), (305, 350), least_saturation=0.3),
}
_HUE_TOLERANCE = 14
_PALEST = 0.25


def parse_colour(text: str) -> Colour:
    name = text.strip().casefold()
    if name in NAMED_COLOURS:
        return NAMED_COLOURS[name]
    if not re.fullmatch("#[0-9a-f]{6}", name):
        raise InputError(
            f"colour: expected a name or '#rrggbb', found '{text}'. {suggest(name, NAMED_COLOURS)}"
        )
    red, green, blue = bytes.fromhex(name[1:])
    turn, saturation, _ = colorsys.rgb_to_hsv(red, green, blue)
    if saturation < _PALEST:
        raise InputError(f"colour: {text} is too near grey to track; use something more vivid.")
    hues = ((360 * turn - _HUE_TOLERANCE) % 360, (360 * turn + _HUE_TOLERANCE) % 360)
    return Colour((red, green, blue), hues, 0.65 * saturation)
