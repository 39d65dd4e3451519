"""From a trace to a law for each sensor that the motors move, and to what can't be told."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from qual_learner.core.law import Exclusion, Law
from qual_learner.core.rule_model import Doubt
from qual_learner.core.trace import Trace
from qual_learner.laws import causality, derived, verdicts
from qual_learner.laws.changes import find_change
from qual_learner.laws.estimates import describe, with_open_delay
from qual_learner.laws.factors import Options
from qual_learner.laws.fitting import Fit
from qual_learner.laws.identification import Identifier
from qual_learner.laws.log import Column, Log
from qual_learner.laws.objective import Sample
from qual_learner.laws.screening import Screen
from qual_learner.laws.search import curves_of, improve, with_whole_delays
from qual_learner.laws.significance import is_complete, is_poor
from qual_learner.laws.starts import Starts
from qual_learner.laws.stillness import with_still_edges

_LEAST_ROWS = 20


@dataclass(frozen=True)
class LawModel:
    laws: tuple[Law, ...] = ()
    former_laws: tuple[Law, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()


def learn_laws(trace: Trace, previous: Sequence[Law] = ()) -> LawModel:
    """Fit the smallest law to each sensor. The `previous` laws only say where to look first."""
    if len(trace) < _LEAST_ROWS:
        return LawModel()
    return _Learner(Log.of(trace), {law.sensor: law for law in previous}).learn()


def _is_plain(best: Fit) -> bool:
    return is_complete(best) and not curves_of(best.equation)


class _Learner:
    """Takes the sensors in turn, the most plainly driven first, so that each can use the last."""

    def __init__(self, log: Log, previous: dict[str, Law]) -> None:
        self._log, self._previous, self._screen = log, previous, Screen(log)
        self._groups = causality.motor_groups(log)
        self._sensors = [s for s in log.sensors.values() if s.varies and not s.is_switch]
        self._matches = {
            sensor.name: self._screen.linear(sensor, self._motors_for(sensor))
            for sensor in self._sensors
        }
        self._fits: dict[str, Fit] = {}
        self._former: dict[str, Fit] = {}
        self._derived: list[Law] = []
        self._doubts = [Doubt("constant", (m.name,)) for m in log.motors.values() if not m.varies]
        self._doubts += [Doubt("inseparable", group) for group in self._groups if len(group) > 1]

    def learn(self) -> LawModel:
        sensors = [sensor for sensor in self._sensors if self._matches[sensor.name]]
        rates = derived.find_rates(self._log, sensors)
        sensors.sort(key=lambda s: (s.name in rates, -self._matches[s.name][0].evidence))
        offered = {}
        for sensor in sensors:
            offered[sensor.name] = self._options(sensor)
            self._explain(sensor, offered[sensor.name], rates)
        for name, best in list(self._fits.items()):  # with what later sensors have to offer
            options = self._options(self._log[name])
            if derived.is_carried(best, self._fits.values()):
                del self._fits[name]
            elif not _is_plain(best) and (function := self._as_function(name)):
                self._derived = [
                    *(law for law in self._derived if law.terms[0].source != name),
                    function,
                ]
                del self._fits[name]
            elif options != offered[name] and not (is_complete(best) or is_poor(best)):
                self._fits[name] = improve(best, options, only_factors=True)

        laws = [self._describe(name, self._fits[name]) for name in self._in_order()]
        laws += [law for law in self._derived if law.terms[0].source in self._fits]
        former = [self._describe(n, best) for n, best in self._former.items() if n in self._fits]
        doubts, exclusions = verdicts.judge(self._log, self._fits, self._matches, self._doubts)
        return LawModel(tuple(laws), tuple(former), doubts, exclusions)

    def _explain(self, sensor: Column, options: Options, rates: dict[str, derived.Rate]) -> None:
        name, matches = sensor.name, self._matches[sensor.name]
        has_target = any(causality.is_target(self._log[m], sensor) for m in options.motors)
        # In a few trials, any two sensors of one machine may look alike.
        is_tried = self._log.is_well_tried(matches[0].motor)
        copy = (
            None
            if has_target or not is_tried
            else derived.as_copy(sensor, self._fits.values()) or self._as_function(name)
        )
        as_rate = self._as_rate(sensor, rates.get(name))
        is_exact = (
            as_rate and is_tried and as_rate.error < 1.3 * sensor.noise + 0.02 * as_rate.motion
        )
        if law := copy or (as_rate if is_exact else None):
            self._derived.append(law)
            return
        speeds = next((r.speeds(self._log) for r in rates.values() if r.position == name), None)
        identifier = Identifier(Starts(self._screen, self._log, sensor, matches, options), speeds)
        best = identifier.search(self._fits.values(), self._previous.get(name))
        obeying = identifier.while_obeying() if not best or is_poor(best) else None
        if obeying and (servo := obeying.search()) and not is_poor(servo):
            identifier, best = obeying, servo
        if as_rate and not (best and (derived.beats(best, as_rate) or not is_tried)):
            self._derived.append(as_rate)
        else:
            self._adopt(best, identifier)

    def _adopt(self, best: Fit | None, identifier: Identifier) -> None:
        """Keep a law, or one for each side of a change, unless its cause is in doubt."""
        sensor = identifier.starts.sensor
        doubt = verdicts.doubt_of_cause(self._log, sensor, best, identifier.starts.matches[0])
        self._doubts += [doubt] if doubt else []
        if best is None or (doubt and doubt.kind == "feedback"):
            return
        if doubt and doubt.kind == "periodic" and not verdicts.shows_its_start(self._log, best):
            return
        if change := find_change(best, identifier):
            self._former[sensor.name], self._fits[sensor.name] = change
        elif finished := identifier.finished(best):
            self._fits[sensor.name] = finished

    def _as_rate(self, sensor: Column, rate: derived.Rate | None) -> Law | None:
        position = self._fits.get(rate.position) if rate else None
        return derived.as_rate(sensor, rate, position) if rate and position else None

    def _as_function(self, name: str) -> Law | None:
        is_factor = any(name in best.equation.factors.values() for best in self._fits.values())
        sources = [] if is_factor else filter(_is_plain, self._fits.values())
        tried = (s for s in sources if self._log.is_well_tried(s.equation.sources[0]))
        return derived.as_function(self._log[name], tried)

    def _describe(self, name: str, best: Fit) -> Law:
        log, sources, whole = self._log, best.equation.sources, best.sample.untracked
        together = {m: causality.companions(m, self._groups, log[name], log) for m in sources}
        if name not in self._former:
            whole = replace(
                Sample.of(log, log[name], log[sources[0]].known, whole.horizon), rates=whole.rates
            )
        law = describe(with_still_edges(with_whole_delays(best)), together, whole)
        if period := causality.period_of(self._log[best.equation.sources[0]]):
            law = with_open_delay(law, period * self._log.clock.step / 4)
        elif log.is_swept(sources[0]):
            law = with_open_delay(law, law.value("time_constant") + 10 * log.clock.step)
        if name not in self._former:
            return law
        ticks = best.sample.windows.earliest.min(), best.sample.windows.ends.max() - 1
        return replace(law, valid=self._log.stretch(*ticks))

    def _motors_for(self, sensor: Column) -> list[str]:
        return [causality.spokesman(group, sensor, self._log) for group in self._groups]

    def _options(self, sensor: Column) -> Options:
        """A factor must owe nothing to the motor or the sensor, or it would give them away."""
        lags = {match.motor: match.lag for match in reversed(self._matches[sensor.name])}
        switches = [name for name, other in self._log.sensors.items() if other.is_switch]
        factors = {}
        for motor in lags:
            own = {motor, sensor.name, *(m for g in self._groups if motor in g for m in g)}
            others = [name for name in self._fits if own.isdisjoint(self._causes(name))]
            flags = [
                s for s in switches if not causality.is_triggered(self._log[s], self._log[motor])
            ]
            # Of a level and a switch, it is the level that has a shape.
            motors = [m for m in lags if self._log[m].is_switch or not self._log[motor].is_switch]
            factors[motor] = [*(other for other in motors if other != motor), *flags, *others]
        return Options(lags, factors)

    def _causes(self, name: str) -> Iterator[str]:
        """All that a variable's law draws on, however indirectly, and then the variable itself."""
        if name in self._fits:
            equation = self._fits[name].equation
            for cause in (*equation.sources, *equation.factors.values()):
                yield from self._causes(cause)
        yield name

    def _in_order(self) -> list[str]:
        names = [name for name in self._log.sensors if name in self._fits]
        return [*dict.fromkeys(c for name in names for c in self._causes(name) if c in self._fits)]
