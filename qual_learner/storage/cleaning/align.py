"""Bringing a recording's signals onto one clock, for learning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.errors import InputError
from qual_learner.core.wording import listing
from qual_learner.storage.cleaning.clocks import longest_step, space_bursts, thin, typical_step
from qual_learner.storage.cleaning.commands import Expiry, as_sent, hold
from qual_learner.storage.cleaning.expiry import find_expiry
from qual_learner.storage.cleaning.repairs import find_spikes, follow_commands
from qual_learner.storage.recording import Recording, Signal

_HANDY_STEP = 1 / 30  # seconds: it resolves a robot's delays, and most sensors keep up with it


@dataclass(frozen=True, eq=False)
class Rows:
    """A recording on one clock, with a column for each variable.

    Attributes:
        starts: Whether each row starts a segment.
        clock: The sensor whose samples are the rows; empty if they are a table's own.
        expiries: Of each motor, if commands expired.
        origins: The times at which the recording, and each segment that it marks, began.
    """

    times: Floats
    starts: Bools
    overridden: Bools
    columns: dict[str, Floats]
    clock: str = ""
    expiries: dict[str, Expiry] = field(default_factory=dict)
    origins: Floats = field(default_factory=lambda: np.zeros(1))


def align(recording: Recording) -> Rows:
    """Make rows, repairing what would mislead a learner. Repairs are added to the notes."""
    signals = recording.motors | recording.sensors
    if recording.rows is not None and recording.overridden is not None:
        columns = {name: signal.values for name, signal in signals.items()}
        starts = mark_starts(recording.rows, recording.breaks)
        return Rows(recording.rows, starts, recording.overridden, columns)

    motors = {name: signal.observed() for name, signal in recording.motors.items()}
    sensors = {
        name: _despike(name, signal, motors.values(), recording.notes)
        for name, signal in recording.sensors.items()
    }
    if all(np.isnan(signal.values).all() for signal in sensors.values()):
        raise InputError(f"no sensor has a value: {', '.join(sensors)}.")
    if recording.rows is not None and _are_sampled_together(recording):
        clock, stamps = "", recording.rows
        kept = _first_copies(stamps, list(signals.values()))
        commands = {name: recording.motors[name].values[kept] for name in motors}
        readings = {name: signal.values[kept] for name, signal in sensors.items()}
        stamps = stamps[kept]
        times = space_bursts(stamps, readings.values())
        motors = {name: as_sent(Signal(times, values)) for name, values in commands.items()}
    else:
        if recording.rows is not None:
            motors = {name: as_sent(signal) for name, signal in recording.motors.items()}
        # A controller's state holds its targets beside its readings, and they must stay in step.
        logged_with = {n: m for n, m in motors.items() if _shares_times(m, sensors.values())}
        steadied = _steady_own_clocks(sensors | logged_with)
        motors |= {name: steadied.pop(name) for name in logged_with}
        sensors = steadied
        clock = _choose_clock(sensors)
        stamps = times = sensors[clock].times
        readings = {name: _resample(s, times, recording.breaks) for name, s in sensors.items()}

    responses = [Signal(times, readings[name], period=s.period) for name, s in sensors.items()]
    lost = {name: int(np.isnan(signal.values).sum()) for name, signal in motors.items()}
    sent = {name: signal for name, signal in motors.items() if not lost[name]}
    expiries = find_expiry(sent, responses, typical_step(times))
    commands = {
        name: signal.values if signal.times is times else hold(signal, times, expiries.get(name))
        for name, signal in motors.items()
    }
    recording.notes.extend(_command_notes(expiries, lost, recording.time_unit))
    starts = mark_starts(stamps, recording.breaks)
    starts[1:] |= np.diff(times) > longest_step(times)
    # Until every motor has had a command, nothing is known of the cause of a motion.
    first = max(int(np.argmax(~np.isnan(values))) for values in commands.values())
    columns = {name: values[first:] for name, values in (commands | readings).items()}
    for name in commands:
        if np.isnan(columns[name]).all():
            raise InputError(f"'{name}' has no value at any time when the sensors were read.")
    overridden = np.zeros(len(times) - first, dtype=bool)
    origins = np.union1d(0.0 if recording.rows is None else recording.rows[0], recording.breaks)
    return Rows(times[first:], starts[first:], overridden, columns, clock, expiries, origins)


def mark_starts(times: Floats, breaks: Floats) -> Bools:
    """Mark the first row at or after each break."""
    starts = np.zeros(len(times) + 1, dtype=bool)
    starts[np.searchsorted(times, breaks)] = True
    return starts[:-1]


def _command_notes(expiries: dict[str, Expiry], lost: dict[str, int], unit: str) -> list[str]:
    notes = [
        f"{name} is missing in stretches, and is taken as unknown in {count:,} rows."
        for name, count in lost.items()
        if count
    ]
    if expiries:
        lives = [f"{name} lasting {expiry.life:.3g} {unit}" for name, expiry in expiries.items()]
        if len({expiry.life for expiry in expiries.values()}) == 1 and len(expiries) == len(lost):
            lives = [f"each one lasting {next(iter(expiries.values())).life:.3g} {unit}"]
        rests = [f" Then {name} acts as {e.rest:.4g}." for name, e in expiries.items() if e.rest]
        notes.append(f"Commands expire: the sensors show {listing(lives)}.{''.join(rests)}")
    return notes


def _despike(name: str, signal: Signal, motors: Iterable[Signal], notes: list[str]) -> Signal:
    spikes = find_spikes(signal)
    if not len(spikes) or any(follow_commands(signal, spikes, motor) for motor in motors):
        return signal
    worst = max(signal.values[spikes], key=abs)
    plural = "s" if len(spikes) > 1 else ""
    notes.append(f"Ignored {len(spikes):,} spike{plural} in {name}, up to {worst:.4g}.")
    values = signal.values.copy()
    values[spikes] = np.nan
    return replace(signal, values=values)


def _are_sampled_together(recording: Recording) -> bool:
    """Whether a table's rows are samples of everything, and not of one source after another."""
    sensed = [~np.isnan(s.values[:1_000_000]) for s in recording.sensors.values()]
    for seen in sensed:
        if seen.sum() > 5 and np.sum(seen[1:] & seen[:-1]) < 0.5 * seen.sum():
            return False
    anything = np.any(sensed, axis=0)
    commanded = [~np.isnan(s.values[: len(anything)]) for s in recording.motors.values()]
    return any(np.any(seen & anything) for seen in commanded)


def _shares_times(motor: Signal, sensors: Iterable[Signal]) -> bool:
    is_whole = not np.isnan(motor.values).any()
    return is_whole and any(np.array_equal(motor.times, s.observed().times) for s in sensors)


def _first_copies(times: Floats, signals: list[Signal]) -> Ints | slice:
    """Leave out rows that were logged twice. Rows that share a coarse stamp are not copies."""
    repeats = np.flatnonzero(times[1:] == times[:-1]) + 1
    copies = np.ones(len(repeats), dtype=bool)
    for signal in signals:
        now, before = signal.values[repeats], signal.values[repeats - 1]
        copies &= (now == before) | (np.isnan(now) & np.isnan(before))
    if not len(repeats) or copies.mean() < 0.9:
        return slice(None)
    return np.delete(np.arange(len(times)), repeats[copies])


def _steady_own_clocks(sensors: Mapping[str, Signal]) -> dict[str, Signal]:
    """Drop each sensor's empty and repeated samples, and spread out its bursts."""
    together: dict[int, dict[str, Signal]] = {}
    for name, signal in sensors.items():
        observed = signal.observed()
        together.setdefault(hash(observed.times.tobytes()), {})[name] = observed
    steadied: dict[str, Signal] = {}
    for group in together.values():
        signals = list(group.values())
        kept = _first_copies(signals[0].times, signals)
        times = space_bursts(signals[0].times[kept], (s.values[kept] for s in signals))
        steadied |= {n: replace(s, times=times, values=s.values[kept]) for n, s in group.items()}
    return {name: steadied[name] for name in sensors}


def _choose_clock(sensors: Mapping[str, Signal]) -> str:
    """Of the sensors that cover most of the recording, take the one with the handiest rate."""
    steps = {name: typical_step(signal.times) for name, signal in sensors.items()}
    covered = {name: steps[name] * len(signal.times) for name, signal in sensors.items()}
    varying = [name for name, signal in sensors.items() if signal.varies] or list(sensors)
    most = max(covered[name] for name in varying)
    candidates = [name for name in varying if covered[name] >= 0.6 * most]

    def merit(name: str) -> tuple[float, int]:
        return -round(abs(np.log2(steps[name] / _HANDY_STEP))), len(sensors[name].times)

    return max(candidates, key=merit)


def _resample(signal: Signal, times: Floats, breaks: Floats) -> Floats:
    """Interpolate, so that a slower sensor looks neither still nor stepped; never across a gap."""
    if signal.times is times:
        return signal.values
    own, values = signal.times, signal.values
    if len(own) < 2:
        return np.full(len(times), np.nan)
    after = np.clip(np.searchsorted(own, times), 1, len(own) - 1)
    before = after - 1
    interval = own[after] - own[before]
    share = (times - own[before]) / interval
    change = wrap(values[after] - values[before], signal.period)
    # A reading of nearly the same instant, or one of a few states, is taken as it is.
    tolerance = 0.5 if len(np.unique(thin(values))) <= 2 else 0.05
    nearest = np.where(share > 0.5, after, before)
    coincides = np.abs(times - own[nearest]) <= tolerance * np.minimum(interval, typical_step(own))
    between: Floats = values[before] + share * change
    if signal.period:
        centre = 0 if values.min() < -0.02 * signal.period else signal.period / 2
        outside = np.abs(between - centre) > signal.period / 2
        between[outside] = wrap(between[outside] - centre, signal.period) + centre
    broken = (interval > longest_step(own)) | mark_starts(own, breaks)[after]
    between[broken | (share < 0) | (share > 1)] = np.nan
    return np.where(coincides, values[nearest], between)
