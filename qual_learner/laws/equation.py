"""A law's bare numbers, and the drive that they give for some commands."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.law import Form, Law
from qual_learner.laws.windows import Windows

OWN = ""  # the owner of the parameters that belong to no term
BENDS = ("bend_1", "bend_2", "bend_3")

Key = tuple[str, str]  # a parameter's owner, which is a term's source or OWN, and its name
Changes = Mapping[Key, Any]  # None removes a parameter


@dataclass(frozen=True, eq=False)
class Equation:
    """`core/law.py` says what each form and parameter means.

    Attributes:
        parameters: By owner, then by name. The terms keep their order.
        factors: By source, the variable that scales its term or switches it on.
    """

    form: Form
    parameters: Mapping[str, Mapping[str, float]]
    factors: Mapping[str, str] = field(default_factory=dict)
    unsigned: bool = False

    @classmethod
    def of(cls, law: Law) -> "Equation":
        owners = {OWN: law} | {term.source: term for term in law.terms}
        parameters = {
            owner: {estimate.name: estimate.value for estimate in part.estimates}
            for owner, part in owners.items()
        }
        factors = {term.source: term.factor for term in law.terms if term.factor}
        return cls(law.form, parameters, factors, law.unsigned)

    @property
    def own(self) -> Mapping[str, float]:
        return self.parameters[OWN]

    @property
    def sources(self) -> list[str]:
        return [owner for owner in self.parameters if owner != OWN]

    @property
    def is_prompt(self) -> bool:
        """Whether the reading is its drive, with no lag."""
        return self.form == "level" and "time_constant" not in self.own

    @property
    def has_load(self) -> bool:
        """Whether it takes a drive to hold a position."""
        return "wavenumber" in self.own or "stiffness" in self.own

    def __iter__(self) -> Iterator[Key]:
        return ((owner, name) for owner, values in self.parameters.items() for name in values)

    def __contains__(self, key: Key) -> bool:
        return key[1] in self.parameters.get(key[0], ())

    def __getitem__(self, key: Key) -> float:
        return self.parameters[key[0]][key[1]]

    def changed(self, changes: Changes) -> "Equation":
        """A copy. A term goes when its last parameter does."""
        touched = {owner: dict(self.parameters.get(owner, {})) for owner, _ in changes}
        for (owner, name), value in changes.items():
            if value is None:
                touched[owner].pop(name, None)
            else:
                touched[owner][name] = value
        merged = {**self.parameters, **touched}
        parameters = {owner: values for owner, values in merged.items() if values or owner == OWN}
        return Equation(self.form, parameters, self.factors, self.unsigned)

    def delayed(self, time: float) -> "Equation":
        """Each term acts this much later, or sooner, but never before its command."""
        delays = {key: max(self[key] + time, 0.0) for key in self if key[1] == "delay"}
        return self.changed(delays)

    def with_factor(self, source: str, factor: str) -> "Equation":
        factors = {**self.factors, source: factor}
        return replace(self, factors={key: name for key, name in factors.items() if name})


def own_values(**values: float | None) -> Changes:
    return {(OWN, name): value for name, value in values.items()}


def shape(parameters: Mapping[str, Any], commands: Floats) -> Floats:
    """A term's steady drive. Parameters may be arrays that broadcast against the commands."""
    get, gain = parameters.get, parameters["gain"]
    if "band_low" in parameters or "band_high" in parameters:
        origin = np.minimum(
            np.maximum(commands, get("band_low", -np.inf)), get("band_high", np.inf)
        )
    else:
        origin = get("centre", get("neutral", 0.0))
    excess = commands - origin
    if "taper" in parameters:
        excess = excess / (1 + np.abs(excess) / parameters["taper"])
    drive = gain * excess
    if "reverse_gain" in parameters:
        drive = drive + (parameters["reverse_gain"] - gain) * np.minimum(excess, 0)
    for name, basis in _CURVES.items():
        if name in parameters:
            drive = drive + parameters[name] * basis(excess)
    if "turn" in parameters:
        angle = parameters["turn"] * excess
        drive = drive + parameters["sine"] * np.sin(angle) + parameters["cosine"] * np.cos(angle)
    for bend in (name for name in BENDS if name in parameters):
        past = commands - parameters[bend]
        outward = parameters[bend] > get("band_high", get("band_low", origin))
        drive = drive + parameters[f"{bend}_gain"] * past * ((past > 0) == outward)
    if "centre" in parameters and "neutral" in parameters:
        unshifted = {name: value for name, value in parameters.items() if name not in _CUTS}
        drive = drive - shape(unshifted, parameters["neutral"])
    if "ignored_below" in parameters or "ignored_above" in parameters:
        obeyed = get("ignored_below", -np.inf) <= commands
        drive = drive * (obeyed & (commands <= get("ignored_above", np.inf)))
    return np.asarray(drive)


_CUTS = ("neutral", "ignored_below", "ignored_above")
_CURVES: dict[str, Callable[[Floats], Any]] = {
    "jump_low": lambda excess: excess < 0,
    "jump_high": lambda excess: excess > 0,
    "curvature": lambda excess: excess * np.abs(excess),
    "skew": lambda excess: excess * excess,
}


def share_of_friction(parameters: Mapping[str, float], commands: Floats) -> Floats:
    """The part of a command that is spent against dry friction: from -1 to 1 across the band.

    A band with one edge runs from the term's centre.
    """
    low, high = parameters.get("band_low"), parameters.get("band_high")
    edges = [edge for edge in (low, high) if edge is not None]
    if not edges:
        return np.zeros_like(commands)
    middle = sum(edges) / 2 if len(edges) == 2 else parameters.get("centre", 0.0)
    reach = math.copysign(abs(edges[0] - middle) or math.inf, parameters["gain"])
    return np.asarray(((commands - middle) / reach).clip(-1, 1))


def through_term(
    equation: Equation, source: str, windows: Windows, curve: Callable[[Floats], Floats]
) -> Floats:
    """Delay `curve(commands)` and apply the term's factor. A fractional delay blends two rows."""
    parameters = equation.parameters[source]
    lag, fraction = divmod(round(parameters.get("delay", 0.0) / windows.step, 6), 1)
    factor = equation.factors.get(source)

    def after(rows: int) -> Floats:
        drive = curve(windows.late(source, rows, parameters.get("source_lag", 0.0)))
        if not factor:
            return drive
        # A motor that is a factor acts as late as its source does; a sensor acts at once.
        is_command = factor in windows.commands
        if "factor_zero" in parameters:
            scale = windows.late(factor, rows * is_command)
            if not (is_command or equation.is_prompt):  # a lag feels it all through the row
                scale = (scale + windows.late(factor, 1)) / 2
            return drive * (scale - parameters["factor_zero"])
        gate = windows.late(factor, rows if is_command else 1)
        low, high = parameters.get("open_above", -np.inf), parameters.get("open_below", np.inf)
        return np.asarray(drive * ((low < gate) & (gate < high)))

    drive = after(int(lag))
    return drive + fraction * (after(int(lag) + 1) - drive) if fraction else drive
