"""What each motor should do to each sensor in each row, according to the laws of motion."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.signal import lfilter

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.law import Estimate, Law, Term
from qual_learner.laws.equation import Equation, shape, through_term
from qual_learner.laws.motion import lead
from qual_learner.laws.simulation import follow
from qual_learner.laws.windows import Windows, held
from qual_learner.rules.rows import delayed
from qual_learner.rules.signals import Experience, Signal

_SIGMAS = 3.0  # of noise: a speed that is nearer than this to its resting value is at rest
_RESOLUTION = 1e-3  # of its span: likewise for a sensor with no noise
_CLEAR_OF_ZERO = 0.1  # of a factor's greatest size
_LEAST_SHARE = 0.02  # of the rows, for a factor to have been seen with one sign
_FAINT = 0.25  # of a row: a command that has acted for less does not show yet
_POINTS = 200  # at which a function is tabulated
_MONOTONE = 0.98  # the least net change of a function, as a share of all its rises and falls
_LIMITS = {-1: ("lower_stop", "drive_min"), 1: ("upper_stop", "drive_max")}


@dataclass(frozen=True, eq=False)
class Influence:
    """One term of a law, as a sensor shows it: the law's own, or a copy or a derivative of that.

    Attributes:
        scale: The sensor's units for each of the law's.
        order: How many times the drive is integrated to give the reading. It is 1 for a position,
            0 for a speed or a servo, and -1 for a servo's speed.
        rest: The reading under no drive, unless the order is 1.
        is_turned: It restates a product from the side of its factor, and so has no landmarks.
    """

    experience: Experience
    law: Law
    term: Term
    sensor: Signal
    scale: float
    order: int
    rest: float
    is_turned: bool = False

    @property
    def motor(self) -> Signal:
        return self.experience.signals[self.term.source]

    @cached_property
    def lag(self) -> int:
        """The rows from a command to the first reading that shows much of it."""
        rows = self._stepped[self.term.source, "delay"] / self.experience.step_time
        return math.floor(rows + _FAINT)

    @cached_property
    def command(self) -> Floats:
        """The command that each row's reading is the first to show; NaN where the law lapses."""
        runs, valid = self.experience.runs, self.law.valid
        command = delayed(self.motor.values, self.lag, runs)
        if valid is None:
            return command
        rows = np.linspace(0, self.experience.steps - 1, len(runs))  # it may be an excerpt
        return np.where((valid.first <= rows) & (rows <= valid.last), command, np.nan)

    @cached_property
    def speed(self) -> Signal:
        """The sensor read as a speed: its distance from rest stands for its rate."""
        sensor = self.sensor
        floor = max(_SIGMAS * sensor.noise, _RESOLUTION * sensor.span)
        return replace(sensor, rate=sensor.values - self.rest, floor=floor, window=1, level=True)

    def drive(self, origin: float | None = None, hindered: bool = True) -> Floats:
        """The term's steady drive in each row, in the sensor's units.

        Args:
            origin: The command whose drive is taken for zero, if not the term's own.
            hindered: If not, no interlock is shut and no command is ignored.
        """
        equation, source, scale = self._stepped, self.term.source, self.scale
        if self.is_gated and not hindered:
            equation, scale = equation.with_factor(source, ""), scale * self._open_factor
        curve = partial(shape, equation.parameters[source]) if hindered else self.curve
        base = 0.0 if origin is None else self.curve(np.array(origin))
        drive = through_term(equation, source, self._whole_trace, lambda u: curve(u) - base)
        return np.asarray(scale * np.nan_to_num(drive[:, 0]))

    def late_commands(self) -> Floats:
        """The commands as the drive has them: a dead time late, and with no gaps."""
        equation = self._stepped.with_factor(self.term.source, "")
        late = through_term(equation, self.term.source, self._whole_trace, np.asarray)[:, 0]
        return np.nan_to_num(late, nan=self.motor.limits[0])

    def curve(self, commands: Floats) -> Floats:
        """The term's shape, as if no command were ignored."""
        estimates = (e for e in self.term.estimates if not e.name.startswith("ignored"))
        return shape({estimate.name: estimate.value for estimate in estimates}, commands)

    def lagged(self, drive: Floats) -> Floats:
        """Pass a drive through the law's lag. A level's inertia makes it ring, but no later."""
        time_constant = self.law.value("time_constant")
        keep = math.exp(-self.experience.step_time / time_constant) if time_constant > 0 else 0.0
        return np.asarray(lfilter([1 - keep], [1, -keep], drive - drive[0]) + drive[0])

    def beyond_slack(self) -> Floats | None:
        """For each step, the way that a servo with slack is pulled; 0 while it is within that."""
        if self.order or len(self.law.terms) > 1 or not (slack := self.law.value("slack")):
            return None
        gap = self.rest + np.roll(self.drive(), -1) - self.sensor.values
        return np.asarray(np.sign(gap) * (np.abs(gap) > abs(self.scale) * slack))

    def slope(self, first: float, last: float) -> float:
        """The mean gain between two commands, with a factor that is large and positive."""
        ends = self.curve(np.array([first, last]))
        size = np.quantile(np.abs(self._factor), 0.9) or np.abs(self._factor).max()
        gain = (ends[1] - ends[0]) / (last - first) if last != first else self.term.value("gain")
        return float(gain * self.scale * size)

    @cached_property
    def factor_signs(self) -> tuple[int, ...]:
        """The signs that the term's factor had; only 1 if it has none, or is an interlock."""
        clear = _CLEAR_OF_ZERO * np.abs(self._factor).max()
        shares = {sign: float(np.mean(sign * self._factor > clear)) for sign in (-1, 1)}
        least = _LEAST_SHARE * max(shares.values())
        return tuple(sign for sign, share in shares.items() if share > least) or (1,)

    @cached_property
    def is_gated(self) -> bool:
        """Whether the term's factor only switches it on and off."""
        if not self.term.get("factor_zero"):
            return bool(self.term.factor)
        return self.experience.signals[self.term.factor].is_switch and len(self.factor_signs) == 1

    def limit(self, direction: int) -> Estimate | None:
        """The nearer of the law's end stop and its saturation, if one motor alone reaches that."""
        law, (stop, saturation) = self.law, _LIMITS[direction]
        saturates = law.form == "level" and len(law.terms) == 1
        limits = filter(None, (law.get(stop), law.get(saturation) if saturates else None))
        nearest = min(limits, key=lambda limit: direction * limit.value, default=None)
        return None if law.unsigned and direction < 0 else nearest

    @property
    def has_load(self) -> bool:
        """Whether a load moves the sensor too, so that no one command holds it still."""
        return self._stepped.has_load

    @property
    def coasts(self) -> bool:
        """Whether the time that it takes to turn round depends on more than a time constant."""
        return self.law.form == "acceleration" or self.law.get("slew_limit") is not None

    def turned(self) -> Iterator["Influence"]:
        """A second motor that only scales this one's term is one that a level follows too."""
        term, zero = self.term, self.term.get("factor_zero")
        if self.order or not zero or self.is_gated or len(self.factor_signs) > 1:
            return
        is_motor = self.experience.signals[term.factor].variable.role == "motor"
        if not is_motor or term.factor in self._stepped.sources:
            return
        commands = np.linspace(*self.motor.limits, _POINTS)
        drives = self.curve(commands)
        gain = (drives[-1] - drives[0]) / self.motor.span
        values = {"gain": gain, "centre": zero.value, "delay": term.value("delay")}
        values["factor_zero"] = commands[np.abs(drives).argmin()]
        estimates = tuple(Estimate(name, *[float(value)] * 3) for name, value in values.items())
        other = Term(estimates, term.factor, term.source)
        yield replace(self, law=replace(self.law, terms=(other,)), term=other, is_turned=True)

    def where_known(self, values: Floats) -> Bools:
        return ~np.isnan(self.command + values)

    @cached_property
    def _stepped(self) -> Equation:
        """The law with the delays under which it is stepped row by row."""
        equation = Equation.of(self.law)
        return equation.delayed(lead(equation, self.experience.step_time))

    @cached_property
    def _factor(self) -> Floats:
        if not (zero := self.term.get("factor_zero")):
            return np.ones(1)
        return np.nan_to_num(self.experience.signals[self.term.factor].values - zero.value)

    @property
    def _open_factor(self) -> float:
        return float(self._factor[np.abs(self._factor).argmax()])

    @cached_property
    def _whole_trace(self) -> Windows:
        signals, rows = self.experience.signals, len(self.experience.runs)
        names = filter(None, (self.term.source, self.term.factor))
        columns = {name: held(signals[name].values) for name in names}
        motors = tuple(signal.name for signal in self.experience.with_role("motor"))
        bounds = np.array([0]), np.array([rows])
        return Windows.tiling(columns, motors, self.experience.step_time, bounds, rows)


def find_influences(laws: Sequence[Law], experience: Experience) -> list[Influence]:
    """List each motor's influence on each sensor. A derived law must come after its source's."""
    influences: list[Influence] = []
    for law in laws:
        influences += list(_influences_on(law, influences, experience))
    return influences


def _influences_on(
    law: Law, earlier: list[Influence], experience: Experience
) -> Iterator[Influence]:
    sensor, offset = experience.signals[law.sensor], law.value("offset")
    for term in law.terms:
        if not law.is_derived:
            is_level = law.form == "level"
            own = Influence(experience, law, term, sensor, 1.0, 1 - is_level, offset * is_level)
            yield from (own, *own.turned())
        if not (law.is_derived and (gain := _mean_slope(law, experience.signals[term.source]))):
            continue
        is_copy = law.form == "copy"
        for source in (other for other in earlier if other.sensor.name == term.source):
            rest = float(follow(law, np.array(source.rest), 1.0)) if is_copy else offset
            order = source.order - (not is_copy)
            yield replace(source, sensor=sensor, scale=gain * source.scale, order=order, rest=rest)


def _mean_slope(law: Law, source: Signal) -> float:
    """A derived law's gain. It is 0 for a function that turns round, since no one sign holds."""
    if not law.is_function:
        return law.terms[0].value("gain")
    rises = np.diff(follow(law, np.linspace(*source.limits, _POINTS), 1.0))
    is_monotone = abs(rises.sum()) > _MONOTONE * np.abs(rises).sum()
    return float(rises.sum() / source.span) if is_monotone else 0.0
