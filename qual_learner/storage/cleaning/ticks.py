"""Bringing a recording onto the step at which a model's laws were fitted, and back again."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.errors import InputError
from qual_learner.core.model import Model
from qual_learner.core.trace import Trace
from qual_learner.storage.cleaning.clocks import typical_step

_MOST_RATIO = 100  # between two steps; a greater one is taken for a mistake of unit
_LONGEST_SILENCE = 10 * _MOST_RATIO  # steps
_MOST_JITTER = 1.5  # steps
_SAME_RATE = 0.02  # the share by which the rates of two logs of one machine may differ
_EARLY = 0.25  # of a step: a row that is this early still falls on the tick


@dataclass(frozen=True, eq=False)
class Ticks:
    """A trace whose rows lie whole steps apart. No row of it owes anything to a later one.

    Attributes:
        owners: For each row of the recording, the latest row of `trace`.
        shares: For each row of the recording, how far it lies from that row towards the next.
    """

    trace: Trace
    owners: Ints
    shares: Floats

    def interpolate(self, values: Floats, period: float | None) -> Floats:
        """From a value for each row of `trace` to one for each row of the recording."""
        changes = np.nan_to_num(wrap(np.diff(values, append=np.nan), period))
        changes[:-1] *= np.diff(self.trace.segments) == 0
        between: Floats = values[self.owners] + self.shares * changes[self.owners]
        return between


def in_model_time(trace: Trace, unit: str, model: Model) -> Trace:
    """Count rows if the recording or the model has no time. Refuse times in another unit."""
    step = model.rules.step_time
    if "rows" in (unit, model.provenance.time_unit):
        return replace(trace, times=np.arange(len(trace), dtype=np.float64) * step)
    ratio = typical_step(trace.times) / step if np.any(np.diff(trace.times)) else 1.0
    are_seconds = unit == model.provenance.time_unit == "s"
    if ratio > _MOST_RATIO or (ratio < 1 / _MOST_RATIO and not are_seconds):
        raise InputError(
            f"its rows are {ratio * step:.3g} {unit} apart, but the model's were {step:.3g} "
            f"{model.provenance.time_unit}. Give its times the unit and about the rate of those."
        )
    return trace


def place_on_ticks(trace: Trace, step: float) -> Ticks:
    """Keep the rows as they are if they come at the model's rate, or else one for each step."""
    strides = np.diff(trace.times, prepend=trace.times[:1]) / step
    starts = (np.diff(trace.segments, prepend=-1) != 0) | (strides > _LONGEST_SILENCE)
    strides[starts] = 1
    trace = replace(trace, segments=np.cumsum(starts))
    rows, whole = np.arange(len(trace)), np.rint(strides).clip(min=1)
    drift = np.abs(np.cumsum(strides - whole))
    keeps_pace = np.logical_and.accumulate(drift <= _MOST_JITTER + _SAME_RATE * rows)
    if keeps_pace.all():
        return Ticks(trace, rows, np.zeros(len(trace)))

    places = np.cumsum(np.where(keeps_pace, whole, strides))
    ticks = np.floor(places + _EARLY)
    is_kept = np.diff(ticks, prepend=0) > 0
    owners, kept_ticks = np.cumsum(is_kept) - 1, ticks[is_kept]
    # A reading in a row that is left out goes to the next one that is kept.
    groups = np.cumsum(np.append(False, is_kept[:-1]) | starts)
    values = pd.DataFrame(trace.values).groupby(groups).ffill().to_numpy()[is_kept]
    segments, overridden = trace.segments[is_kept], trace.overridden[is_kept]
    kept = Trace(trace.schema, kept_ticks * step, segments, overridden, values)
    shares = (places - ticks) / np.diff(kept_ticks, append=np.inf)[owners]
    return Ticks(kept, owners, shares)
