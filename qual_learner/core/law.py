"""Laws of motion, as plain data. `laws/motion.py` steps them, and docs/laws.md has the equations.

    drive = offset + Σ terms,    term = shape(source, `delay` ago) × factor

| Form         | The reading x obeys                                 |
|--------------|-----------------------------------------------------|
| level        | x′ = (drive − x) / time_constant                    |
| rate         | x′ = v,  v′ = (drive − load(x) − v) / time_constant |
| acceleration | x″ = drive − load(x)                                |
| copy         | x = drive, where the one source is a sensor         |
| derivative   | x = offset + gain × the source sensor's rate        |

A part that a law does not have is absent from its estimates. Values are in the recording's units.
"""

from dataclasses import dataclass
from typing import Literal

Form = Literal["level", "rate", "acceleration", "copy", "derivative"]

TERM_PARAMETERS = {
    "delay": "the dead time, from a command to the first reading that shows it",
    "source_lag": "a time constant of the source's own, such as a steering servo's",
    "gain": "the drive for each unit of the source, just beyond any dead band",
    "centre": "the command that the shape is measured from, if it has no band; not a finding",
    "neutral": "the command that drives nothing, if there is no dead band",
    "band_low": "commands between this and band_high start no motion; either may be absent",
    "band_high": "the upper edge of the dead band, or the command that overcomes dry friction",
    "reverse_gain": "the gain below the dead band or the neutral, if it differs",
    "jump_low": "the drive just below band_low, if it starts with a jump",
    "jump_high": "the drive just above band_high, if it starts with a jump",
    "curvature": "adds this × e·|e|, where e is the command's excess over the band or neutral",
    "skew": "adds this × e²",
    "taper": "the slope falls off smoothly: the excess e counts as e / (1 + |e| / this)",
    "sine": "a copy that is a function of its source adds this × sin(turn × (source − centre))",
    "cosine": "and this × cos(turn × (source − centre)); its gain is then 0",
    "turn": "radians for each unit of the source",
    "bend_1": "a command at which the slope changes, further from the neutral",
    "bend_1_gain": "what is added to the slope there",
    "bend_2": "a second bend",
    "bend_2_gain": "what is added to the slope there",
    "bend_3": "a third bend",
    "bend_3_gain": "what is added to the slope there",
    "ignored_below": "commands below this drive nothing",
    "ignored_above": "commands above this drive nothing",
    "factor_zero": "the term is multiplied by (factor − this)",
    "open_above": "the term acts only while the factor is above this",
    "open_below": "the term acts only while the factor is below this",
}
LAW_PARAMETERS = {
    "offset": "the drive while no term adds to it; for a level with a dead band, its resting value",
    "time_constant": "of the lag; absent if the response is complete within a row",
    "inertia": "a level's second time constant: its rate lags by this, and so it may overshoot",
    "friction": "dry friction, as the drive that it cancels; it holds within the first term's band",
    "slack": "a level stops this far short of its drive, as a servo with play does",
    "drive_min": "the drive saturates here: the lowest level, or the top speed downwards",
    "drive_max": "the drive saturates here: the highest level, or the top speed upwards",
    "slew_limit": "the fastest change of a level (a servo's top speed), or of a rate",
    "fall_limit": "the fastest fall, if it differs from slew_limit",
    "speed_limit": "the top speed of a rate or an acceleration law, either way",
    "lower_stop": "an end stop of the reading",
    "upper_stop": "an end stop of the reading",
    "drag": "a level's load grows with its square: this × e·|e|, where e = x − load_centre",
    "gravity_sine": "the load has this × sin(wavenumber × (x − load_centre))",
    "gravity_cosine": "the load has this × cos(wavenumber × (x − load_centre))",
    "wavenumber": "radians for each unit of the reading",
    "hill_low": "below this reading, the load is `stiffness` × (x − this); either may be absent",
    "hill_high": "above this reading, the load is `stiffness` × (x − this)",
    "stiffness": "of the hills or bumpers at the ends of a level floor",
    "load_centre": "the reading that the load is measured from; not a finding",
}


@dataclass(frozen=True)
class Estimate:
    """A parameter's value, and the range that holds the truth 95% of the time."""

    name: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Parameters:
    estimates: tuple[Estimate, ...]

    def get(self, name: str) -> Estimate | None:
        return next((estimate for estimate in self.estimates if estimate.name == name), None)

    def value(self, name: str, default: float = 0.0) -> float:
        return estimate.value if (estimate := self.get(name)) else default


@dataclass(frozen=True)
class Term(Parameters):
    """What one variable adds to a law's drive. Its estimates are among `TERM_PARAMETERS`.

    Attributes:
        factor: Another variable, which scales the term or switches it on.
        together: Motors that only ever moved with `source`. The term is that of them all.
    """

    source: str
    factor: str = ""
    together: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stretch:
    """Rows `first` to `last` of the trace, whose times are `start` and `end`."""

    first: int
    last: int
    start: float
    end: float


@dataclass(frozen=True)
class Law(Parameters):
    """How one sensor moves. Its own estimates are among `LAW_PARAMETERS`.

    Attributes:
        terms: The strongest first.
        unsigned: The sensor reads the size of a level's distance from `offset`, without its sign.
        error: The RMS error of simulating `horizon` ahead, on stretches held out of the fit.
        motion: The RMS error, on the same rows, of assuming that the sensor stays where it is.
        trials: How many separate times the strongest term's source changed by much.
        unexplained: Where the sensor did not obey; the longest few.
        valid: The rows that it describes, if the machine changed part-way; otherwise None.
    """

    sensor: str
    form: Form
    terms: tuple[Term, ...]
    unsigned: bool = False
    error: float = 0.0
    motion: float = 0.0
    horizon: float = 0.0
    trials: int = 0
    unexplained: tuple[Stretch, ...] = ()
    valid: Stretch | None = None

    @property
    def is_function(self) -> bool:
        """Whether it is a copy through a sine, as an arm's tip is of its joint."""
        return self.form == "copy" and self.terms[0].get("turn") is not None

    @property
    def is_derived(self) -> bool:
        """Whether it follows from another sensor's law, and not from the motors directly."""
        return self.form in ("copy", "derivative")


@dataclass(frozen=True)
class Exclusion:
    """Something that the data rules out, of a motor and a sensor, named in that order.

    Attributes:
        kind: "effect": over its range, the motor moves the sensor by less than `bound`.
            "dead_band": any dead band is narrower than `bound`.
    """

    kind: Literal["effect", "dead_band"]
    variables: tuple[str, str]
    bound: float
