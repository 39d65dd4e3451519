"""Landmarks, rules and strata, as plain data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from qual_learner.core.law import Exclusion, Law

DoubtKind = Literal[
    "constant",
    "inseparable",
    "feedback",
    "closed_loop",
    "periodic",
    "one_ramp",
    "seen_once",
    "band_untried",
    "unexplained",
    "no_effect",
]


@dataclass(frozen=True)
class Evidence:
    """What changes at a landmark, in bins of the landmark's variable, for plotting.

    In the bin around `centres[i]`, `effect` went in `direction` in `shares[i]` of
    `counts[i]` chances.
    """

    effect: str
    direction: int
    centres: tuple[float, ...]
    shares: tuple[float, ...]
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Landmark:
    """A value at which behaviour changes. It lies between `low` and `high`.

    Attributes:
        id: The name by which rules refer to it, such as "L3".
        kind: "given" is a motor's zero. Behaviour differs on the two sides of a "threshold".
            A variable that is driven to a "lower_stop" or an "upper_stop" goes no further.
            At a "contact" it comes to rest or something else moves, yet it is also seen beyond.
        found_at: How many rows of experience there were when it was first found.
    """

    id: str
    variable: str
    low: float
    high: float
    kind: Literal["given", "threshold", "lower_stop", "upper_stop", "contact"] = "threshold"
    found_at: int = 0
    evidence: Evidence | None = None

    @property
    def value(self) -> float:
        return (self.low + self.high) / 2

    @property
    def is_learned(self) -> bool:
        return self.kind != "given"


@dataclass(frozen=True)
class Condition:
    """A qualitative value of one variable; becoming true, it is an event.

    It is one of: a `direction` of change (1, -1 or 0); a magnitude `at` a landmark;
    a magnitude `above` and/or `below` landmarks; or what a Boolean `equals`.

    Attributes:
        level: The sensor gives a speed, so `direction` is the side of rest that
            its value is on, not the way that its value is changing.
    """

    variable: str
    direction: int | None = None
    level: bool = False
    at: str = ""
    above: str = ""
    below: str = ""
    equals: bool | None = None

    @property
    def side(self) -> int:
        """1 for a rise or a high value, -1 for the opposite, and 0 for neither."""
        return self.direction or bool(self.above) - bool(self.below)


@dataclass(frozen=True)
class ContextRow:
    """How a rule fared when its context variables had these values, one for each."""

    conditions: tuple[Condition, ...]
    successes: int
    count: int

    @property
    def probability(self) -> float:
        return self.successes / self.count


@dataclass(frozen=True)
class Revision:
    """One stage in the learning of a rule, after `step` rows of experience.

    Attributes:
        change: "found"; a "landmark" on `variable`; or `variable` joined the "context".
    """

    step: int
    change: Literal["found", "landmark", "context"]
    variable: str
    reliability: float
    entropy: float


@dataclass(frozen=True)
class Rule:
    """⟨context : cause ⇒ effect⟩. A causal effect follows soon; a functional one, at once.

    Attributes:
        table: One row for each combination of the context's values that was seen.
        reliability: The share of successes where the context is favourable, with each occasion
            counted once, however many steps it lasted.
        interval: The 95% interval of `reliability`.
        count: The occasions behind `reliability`: between any two, the cause lapsed.
        delay: From cause to effect, in seconds.
        entropy: Of success, given the context, in bits.
        gain: For a motor's rule, the effect's speed for each unit of command past the threshold.
    """

    kind: Literal["causal", "functional"]
    cause: Condition
    effect: Condition
    context: tuple[str, ...]
    reliability: float
    count: int
    delay: float
    interval: tuple[float, float] = (0.0, 1.0)
    entropy: float = 0.0
    table: tuple[ContextRow, ...] = ()
    history: tuple[Revision, ...] = ()
    gain: float = 0.0

    @property
    def identity(self) -> tuple[object, ...]:
        """What stays the same from fit to fit, while its landmarks and counts change."""
        cause = self.cause
        shape = cause.direction, bool(cause.at), bool(cause.above), bool(cause.below)
        return self.kind, cause.variable, shape, self.effect


@dataclass(frozen=True)
class Relation:
    """A sensor that is a weighted sum of others, and so is known even while unobserved."""

    variable: str
    terms: tuple[str, ...]
    weights: tuple[float, ...]
    offset: float


@dataclass(frozen=True)
class Doubt:
    """Something that the data can't settle, so that the model makes no claim about it.

    Attributes:
        kind: Of a motor: "constant", it never varied; "no_effect", nothing was seen to follow
            it, but the data is too thin to rule that out. Of motors: "inseparable", they only
            moved together. Of a sensor: "unexplained", no rule says what moves it. Of a motor
            and then a sensor: "feedback", the motor follows the sensor, and no effect shows
            beyond that; "closed_loop", it follows the sensor and also moves it, so the numbers
            may be biased; "periodic", one frequency can't tell a delay from a reversed sign;
            "one_ramp", a single sweep can't tell a dead band from a lag, nor an effect from a
            drift; "seen_once", one step can't prove a cause; "band_untried", too few commands
            were tried to find a dead band or to rule one out.
    """

    kind: DoubtKind
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Sensing:
    """What was measured of a variable itself.

    Attributes:
        span: The least and greatest value seen.
        noise: The standard deviation of one reading.
        window: The number of steps over which its direction is judged.
        flag: It is a sensor that only ever read 0 or 1.
    """

    variable: str
    span: tuple[float, float]
    noise: float = 0.0
    window: int = 1
    flag: bool = False

    @property
    def width(self) -> float:
        return self.span[1] - self.span[0]


@dataclass(frozen=True)
class RuleModel:
    """What the rule learner knows after `steps` rows of experience.

    Attributes:
        landmarks: Sorted by variable, then by value.
        rules: In causal order, the strongest first within a stratum.
        strata: The motors, then what they move, then what that moves.
        step_time: The typical time between rows, in seconds.
        laws: At most one for each sensor, each after those of the sensors that it uses.
        former_laws: What held before a machine changed part-way.
    """

    landmarks: tuple[Landmark, ...] = ()
    rules: tuple[Rule, ...] = ()
    strata: tuple[tuple[str, ...], ...] = ()
    doubts: tuple[Doubt, ...] = ()
    sensing: tuple[Sensing, ...] = ()
    steps: int = 0
    step_time: float = 0.0
    relations: tuple[Relation, ...] = ()
    laws: tuple[Law, ...] = ()
    former_laws: tuple[Law, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()

    def law_of(self, sensor: str) -> Law | None:
        return next((law for law in self.laws if law.sensor == sensor), None)

    @cached_property
    def unsettled(self) -> frozenset[tuple[str, str]]:
        """The motors and sensors between which the cause, or its sign, is in doubt."""
        kinds = "feedback", "periodic", "one_ramp", "seen_once"
        doubted = (doubt.variables for doubt in self.doubts if doubt.kind in kinds)
        pairs = {(names[0], sensor) for names in doubted for sensor in names[1:]}
        for law in (law for law in self.laws if law.is_derived):  # it is no surer than its source
            pairs |= {(motor, law.sensor) for motor, seen in pairs if seen == law.terms[0].source}
        return frozenset(pairs)

    @cached_property
    def landmark_by_id(self) -> dict[str, Landmark]:
        return {landmark.id: landmark for landmark in self.landmarks}

    @cached_property
    def speed_sensors(self) -> frozenset[str]:
        """The sensors whose value, rather than whose change, answers to a command."""
        return frozenset(rule.effect.variable for rule in self.rules if rule.effect.level)

    def sensing_of(self, variable: str) -> Sensing:
        """A variable that was never measured has no span and no noise."""
        return self._sensing_by_variable.get(variable) or Sensing(variable, (0.0, 0.0))

    @cached_property
    def _sensing_by_variable(self) -> dict[str, Sensing]:
        return {sensing.variable: sensing for sensing in self.sensing}

    def landmarks_of(self, variable: str) -> tuple[Landmark, ...]:
        return tuple(landmark for landmark in self.landmarks if landmark.variable == variable)
