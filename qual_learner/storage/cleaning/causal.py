"""Reading a recording for prediction: no row owes anything to a later one."""

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.model import Model
from qual_learner.core.trace import Trace
from qual_learner.storage.cleaning.align import mark_starts
from qual_learner.storage.cleaning.clocks import GAP_STEPS, find_gaps_causally
from qual_learner.storage.cleaning.commands import hold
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
            values[:, place] = _command(signal, times, model.provenance.command_life)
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


def _command(signal: Signal, times: Floats, life: float | None) -> Floats:
    if signal.times is not times:
        return hold(signal.observed(), times, life)
    # Rows may share a stamp, so a table's own rows are followed by number, not by time.
    rows = np.maximum.accumulate(np.where(np.isnan(signal.values), 0, np.arange(len(times))))
    expired = times - times[rows] > (np.inf if life is None else life)
    return np.where(expired, 0, signal.values[rows])


def _latest_fresh(signal: Signal, times: Floats) -> Floats:
    intervals = np.diff(signal.times, prepend=np.nan)
    mean_step = np.nancumsum(intervals) / np.maximum(np.arange(len(intervals)), 1)
    stale_after = hold(Signal(signal.times, signal.times + GAP_STEPS * mean_step), times)
    return np.where(times <= stale_after, hold(signal, times), np.nan)
