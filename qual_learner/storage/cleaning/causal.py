"""Reading a recording for prediction: no row owes anything to a later one."""

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.model import Model
from qual_learner.core.trace import Trace
from qual_learner.storage.cleaning.align import mark_starts
from qual_learner.storage.cleaning.clocks import GAP_STEPS, find_gaps_causally
from qual_learner.storage.cleaning.commands import (
    Expiry,
    as_sent,
    find_lost_rows,
    hold,
    latest_rows,
)
from qual_learner.storage.recording import Recording, Signal, find_name


def causal_trace(recording: Recording, model: Model) -> tuple[Trace, Floats]:
    """Make a trace with the model's variables. Also returns the time of each row that was read.

    The trace has a table's own rows, or else one for each sample of the sensor that was the
    clock in learning. Other sensors keep their latest reading until it goes stale.
    """
    given = recording.motors | recording.sensors
    signals = {name: given[find_name(name, given) or name] for name in model.schema.names}
    clock = model.provenance.clock
    if recording.rows is not None and (not clock or recording.overridden is not None):
        clock, times = "", recording.rows
    else:
        clock = clock if clock in signals else model.schema.sensors[0].name
        times = signals[clock].observed().times

    values = np.empty((len(times), len(signals)), order="F")
    for place, variable in enumerate(model.schema.variables):
        signal = signals[variable.name]
        if variable.role == "motor":
            values[:, place] = _command(signal, times, _expiry(model, variable.name))
        elif signal.times is times:
            values[:, place] = signal.values
        else:
            values[:, place] = _latest_fresh(signal.observed(), times)

    starts = mark_starts(times, recording.breaks)
    overridden = recording.overridden
    if overridden is None:
        starts |= find_gaps_causally(times)
        overridden = np.zeros(len(times), dtype=bool)
    trace = Trace(model.schema, times, np.cumsum(starts), overridden, values)
    return trace, times if recording.rows is None else recording.rows


def _expiry(model: Model, motor: str) -> Expiry | None:
    life, rests = model.provenance.command_life, model.provenance.command_rests
    return Expiry(life, rests[model.schema.index(motor)] if rests else 0.0) if life else None


def _command(signal: Signal, times: Floats, expiry: Expiry | None) -> Floats:
    if signal.times is not times:
        return hold(signal.observed() if expiry else as_sent(signal, causal=True), times, expiry)
    # Rows may share a stamp, so a table's own rows are followed by number, not by time.
    rows = latest_rows(signal.values)
    if expiry:
        return np.where(times - times[rows] > expiry.life, expiry.rest, signal.values[rows])
    return np.where(find_lost_rows(signal.values, causal=True), np.nan, signal.values[rows])


def _latest_fresh(signal: Signal, times: Floats) -> Floats:
    intervals = np.diff(signal.times, prepend=np.nan)
    mean_step = np.nancumsum(intervals) / np.maximum(np.arange(len(intervals)), 1)
    stale_after = hold(Signal(signal.times, signal.times + GAP_STEPS * mean_step), times)
    return np.where(times <= stale_after, hold(signal, times), np.nan)
