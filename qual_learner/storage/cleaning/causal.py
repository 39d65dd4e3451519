"""Reading a recording for a model to follow: no row owes anything to a later one."""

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


def causal_trace(recording: Recording, model: Model, times: Floats) -> Trace:
    """Make a trace with the model's variables, at these times. One that is absent is unobserved.

    A sensor that was sampled at other times keeps its latest reading until that goes stale.
    """
    signals = signals_of(recording, model)
    values = np.full((len(times), len(model.schema.names)), np.nan, order="F")
    for name, signal in signals.items():
        place = model.schema.index(name)
        if name in model.schema.motor_names:
            values[:, place] = _command(signal, times, _expiry(model, name))
        elif signal.times is times:
            values[:, place] = signal.values
        else:
            values[:, place] = _latest_fresh(signal.observed(), times)

    starts = mark_starts(times, recording.breaks)
    overridden = recording.overridden
    if overridden is None:
        starts |= find_gaps_causally(times)
        overridden = np.zeros(len(times), dtype=bool)
    return Trace(model.schema, times, np.cumsum(starts), overridden, values)


def signals_of(recording: Recording, model: Model) -> dict[str, Signal]:
    """Those of the model's variables that the recording has, by the model's names."""
    given = recording.motors | recording.sensors
    found = {name: find_name(name, given) for name in model.schema.names}
    return {name: given[spelling] for name, spelling in found.items() if spelling}


def clock_of(recording: Recording, model: Model) -> Signal | None:
    """The sensor whose samples were the rows in learning, or else the first that has any."""
    signals = signals_of(recording, model)
    present = (
        signals[n] for n in (model.provenance.clock, *model.schema.sensor_names) if n in signals
    )
    return next((signal for signal in present if not np.isnan(signal.values).all()), None)


def _expiry(model: Model, motor: str) -> Expiry | None:
    source, place = model.provenance, model.schema.index(motor)
    life = source.command_lives[place] if source.command_lives else source.command_life
    rest = source.command_rests[place] if source.command_rests else 0.0
    return Expiry(life, rest) if life else None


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
