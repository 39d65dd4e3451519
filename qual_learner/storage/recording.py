"""A recording as it was read: each variable on its own clock, before it becomes a trace."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.errors import InputError, suggest
from qual_learner.core.variables import Variable

_BRACKETED_UNIT = re.compile(r"\s*[(\[]\s*([^\d()\[\]][^()\[\]]*|1/\w+)[)\]]$")
_UNIT_WORD = (
    r"[kcmµμun]?([msgnvawjtl]|hz|pa|bar|rad|ohm|Ω|ah|wh|nm)|°[cf]?|%|deg(rees?)? ?[cf]?|[cfkh]"
    r"|rpm|rps|psi|mph|kph|in|ft|lbf?|px|(sec|second|min|radian|rev|rot|rotation|turn|tick|count"
    r"|step|pixel|volt|amp|meter|metre)s?"
)
_UNIT = re.compile(rf"(1/)?(({_UNIT_WORD})(\^?-?\d|[²³])?([/·*. ]| per |$))+", re.IGNORECASE)
_SPELLINGS = {
    " per ": "/", r"[\s^·*.]": "", "²": "2", "μ": "u", "°|degrees?": "deg", "deg(?=[cf]$)": "",
    "radians?": "rad", "sec(ond)?s?": "s", "met(er|re)s?": "m", "volts?": "v", "amps?": "a",
    "pixels?": "px", r"(?<=[a-z]{3})s\b": "",
}  # fmt: skip


@dataclass(frozen=True)
class Selection:
    """The names that the user gave. With no `sensors`, every other variable is one.

    Attributes:
        causal: Read each row with no help from later rows, and so repair nothing.
        optional: Those of the names that the recording may lack.
    """

    motors: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    angles: tuple[str, ...] = ()
    time: str = ""
    causal: bool = False
    optional: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Signal:
    """One variable's samples. Variables that were sampled together share one `times` array."""

    times: Floats
    values: Floats
    unit: str = ""
    period: float | None = None

    def observed(self) -> "Signal":
        """Leave out the empty samples."""
        seen = ~np.isnan(self.values)
        if seen.all():
            return self
        return Signal(self.times[seen], self.values[seen], self.unit, self.period)

    @property
    def varies(self) -> bool:
        values = self.values
        return len(values) > 0 and bool(np.fmin.reduce(values) < np.fmax.reduce(values))


@dataclass(frozen=True, eq=False)
class Recording:
    """The chosen variables of one table or bag, on a time line that never runs backwards.

    Attributes:
        rows: The times of a table's rows; None for a bag.
        breaks: The times at which the recording itself says that a new segment starts.
        overridden: For each row of a run's own trace, whether the guard chose its command.
        notes: What was left out or repaired, for the user.
    """

    name: str
    motors: dict[str, Signal]
    sensors: dict[str, Signal]
    time_unit: str = "s"
    rows: Floats | None = None
    breaks: Floats = field(default_factory=lambda: np.empty(0))
    overridden: Bools | None = None
    notes: list[str] = field(default_factory=list)


@lru_cache(maxsize=2**14)
def fold(name: str) -> str:
    """Reduce a name to what matters in matching: `cmd_vel/Linear.x` is `/cmd_vel/linear/x`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold()).replace(".", "/").strip("/")


def split_unit(name: str) -> tuple[str, str]:
    """Split `speed (m/s)` into the name and its unit."""
    match = _BRACKETED_UNIT.search(name)
    return (name[: match.start()], match[1].strip()) if match else (name, "")


def unit_in(name: str) -> str:
    """The unit in a name's brackets, unless they hold a remark, as in `rate (IMU)`."""
    unit = split_unit(name)[1]
    return unit if _UNIT.fullmatch(unit) else ""


def check_units(recording: Recording, known: Iterable[Variable], whose: str) -> None:
    """Refuse a variable that is in another unit than it was. One with no unit is taken on trust."""
    signals = recording.motors | recording.sensors
    for variable in known:
        if not (variable.unit and (signal := signals.get(variable.name)) and signal.unit):
            continue
        found = _spelled_alike(signal.unit)
        is_renamed = variable.period and found not in ("rad", "deg")  # by `with_period`
        if found != _spelled_alike(variable.unit) and not is_renamed:
            raise InputError(
                f"'{variable.name}' is in {signal.unit}, but in {whose} it is in {variable.unit}. "
                f"Convert it to {variable.unit}, and name the column so."
            )


def _spelled_alike(unit: str) -> str:
    unit = unit.casefold()
    for pattern, plain in _SPELLINGS.items():
        unit = re.sub(pattern, plain, unit)
    return unit


def is_within(name: str, group: str) -> bool:
    """Whether `name` is `group` itself, or a field, an element or a numbered one under it."""
    name, group = fold(name), fold(group)
    return name == group or name.startswith((f"{group}/", f"{group}[", f"{group}_(", f"{group}("))


def find_name(wanted: str, offered: Iterable[str]) -> str | None:
    """Find the one variable that `wanted` names, forgiving case, spacing and a missing unit."""
    offered = list(offered)
    if wanted in offered:
        return wanted
    for simplify in (fold, lambda name: fold(split_unit(name)[0])):
        matches = [name for name in offered if simplify(name) == fold(wanted)]
        if len(matches) > 1:
            raise InputError(f"'{wanted}' could be {' or '.join(matches)}. Write one in full.")
        if matches:
            return matches[0]
    return None


def unknown_name(wanted: str, offered: Sequence[str]) -> InputError:
    return InputError(f"there is no variable '{wanted}'. {suggest(wanted, offered)}")
