"""Identifying one sensor's law: where the search starts, and how it is finished."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.law import Law
from qual_learner.laws.coordinates import STOPS
from qual_learner.laws.derived import is_carried
from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.factors import Options, with_offset
from qual_learner.laws.fitting import Fit, fit
from qual_learner.laws.loads import loaded_starts
from qual_learner.laws.log import Column, Log
from qual_learner.laws.motion import lead
from qual_learner.laws.objective import USUAL_HORIZON, Sample
from qual_learner.laws.plausibility import follows_target
from qual_learner.laws.screening import Match, Screen
from qual_learner.laws.search import advantage, best_of, curves_of, improve, reshaped
from qual_learner.laws.significance import is_complete, needs_motors, without_motors
from qual_learner.laws.stillness import with_still_band
from qual_learner.laws.witness import is_credible

_LEAST_ROWS = 20
_SEARCH_ROWS, _FINAL_ROWS = 2_400, 8_000
_NOISY_HORIZON, _LONGEST_HORIZON = 120, 160  # rows
_HINT = 5.0  # nats of evidence from the screen, without which a weak match is not followed up
_STRONG = 50.0  # likewise, for a second search over longer windows
_PROMISING = 0.25  # the share that a match explains, for a search even if a line does not fit
_WELL_MATCHED = 0.6  # likewise, for a line through the readings to be a start
_AS_LIKELY = 0.8  # of the best straight match's evidence, for another kind to be tried
_PROMPT = 10  # rows of delay
_PLAIN = 0.8  # likewise, for curves, products and sums to wait until a line has failed
_NOISY = 2.5  # of the noise: an error that is smaller owes most to it


@dataclass(frozen=True, eq=False)
class Identifier:
    """One sensor, with what the screen found of it.

    Attributes:
        rates: The sensor's rate, if another measures it.
        within: The ticks to learn from.
    """

    screen: Screen
    log: Log
    sensor: Column
    matches: list[Match]
    options: Options
    rates: Floats | None = None
    within: Bools | bool = True

    def sample(self, motor: str, horizon: int = USUAL_HORIZON) -> Sample:
        whole = Sample.of(self.log, self.sensor, self.log[motor].known & self.within, horizon)
        return replace(whole, rates=self.rates if self.sensor.noise else None)

    def search(
        self, others: Collection[Fit] = (), previous: Law | None = None, horizon: int = 0
    ) -> Fit | None:
        """Search from the best match of each form. Give None unless the motors move the sensor."""
        leads = self._leads()
        strongest = max(leads, key=lambda match: match.evidence)
        is_promising = any(match.share > _PROMISING for match in leads)
        whole = self.sample(strongest.motor, horizon or self._first_horizon(leads))
        if len(whole) < _LEAST_ROWS or not (is_promising or strongest.evidence > _HINT):
            return None
        sample = whole.thinned(_SEARCH_ROWS)
        starts = self._resumed(previous, sample) if previous else []
        if starts and is_complete(starts[0]):
            return improve(starts[0], self.options)
        starts = _distinct(starts + [each for m in leads for each in self._starts(m, sample)])
        if not starts or is_carried(starts[0], others):
            return None
        null = without_motors(sample)
        if not is_promising and all(advantage(start, null) < 0 for start in starts):
            return None
        best = self._best_from(starts, leads)
        if needs_motors(best, null):
            return best
        # Coasting foresees a slow level as well as a rough law does, but not for long.
        is_slow = strongest.form == "level" and strongest.evidence > _STRONG
        return self.search(others, None, _LONGEST_HORIZON) if is_slow and not horizon else None

    def _first_horizon(self, leads: list[Match]) -> int:
        """Only a command that is held for long needs long windows."""
        level = max((m for m in leads if m.form == "level"), key=lambda match: match.evidence)
        pace = len(self.log) // max(self.log.trials[level.motor], 1)
        return min(self._horizon(level.equation, 1.5), max(pace // 2, USUAL_HORIZON))

    def _horizon(self, equation: Equation, lags: float) -> int:
        """Over a short window, a slow sensor is foreseen as well by its coasting."""
        lag = equation.own.get("time_constant", 0.0) / self.log.clock.step
        return int(np.clip(lags * lag, USUAL_HORIZON, _LONGEST_HORIZON))

    def _leads(self) -> list[Match]:
        first, static = self.matches[0], self.screen.static(self.sensor, self.options.motors)
        leads = [*{match.form: match for match in reversed(self.matches)}.values()]
        is_alike = first.form == "level" and first.motor == static.motor and first.lag < _PROMPT
        if static.share > _WELL_MATCHED and not (is_alike and first.share > _PLAIN):
            leads.append(static)
        if first.share < _PLAIN and self._nonlinear:
            least = _AS_LIKELY * self._nonlinear[0].evidence
            leads += [m for m in self._nonlinear if m.evidence > least and _is_better(m, first)]
        return leads

    def _best_from(self, starts: list[Fit], leads: list[Match]) -> Fit:
        """A sensor that settles at its command is a servo, and nothing else is tried for it."""
        starts = list(filter(_is_servo, starts)) or starts
        best = improve(starts[0], self.options)
        for start in starts[1:]:
            if not is_complete(best) or start.loss < starts[0].loss + 0.1:
                best = best_of([best, improve(start, self.options, best)])
        is_bent = bool(curves_of(best.equation)) and "inertia" in best.equation.own
        is_settled = (is_complete(best) and not is_bent) or (
            _is_servo(best) and best.error < 0.2 * best.sample.motion
        )
        for start in () if is_settled else self._further_starts(best.sample, leads):
            if is_complete(best := best_of([best, improve(start, self.options, best)])):
                break
        if curves_of(best.equation):
            plain = improve(self._skeleton(best), replace(self.options, curves=False), best)
            best = best_of([best, *filter(is_credible, [plain])])
        return best

    def refined(self, best: Fit, anew: bool = False) -> Fit:
        """Go on with more rows, and with windows that are long enough to show a slow lag."""
        equation = best.equation
        horizon = max(self._horizon(equation, 3), best.sample.horizon)
        is_noisy = best.error < _NOISY * self.sensor.noise and best.sample.memory(best.errors) > 1.5
        if is_noisy and equation.form != "level":  # a position's signal grows, and its noise not
            horizon = max(horizon, _NOISY_HORIZON)
        sample = self.sample(equation.sources[0], horizon).thinned(_FINAL_ROWS)
        is_alike = len(sample) < 1.1 * len(best.sample) and horizon < 1.5 * best.sample.horizon
        if is_alike and not is_noisy and not anew:
            return best
        sample = replace(sample, tracked=is_noisy)
        again = fit(equation, sample)
        return improve(again, self.options) if is_credible(again) else best

    @cached_property
    def _nonlinear(self) -> list[Match]:
        return self.screen.nonlinear(self.sensor, self.options.factors)

    def _starts(self, match: Match, sample: Sample) -> list[Fit]:
        """A body that is often held by its stops looks sluggish without them."""
        equations = [match.equation]
        if match.form == "rate" and not self.sensor.period and self.sensor.dwellings:
            stops = {(OWN, STOPS[side > 0]): at for side, at in self.sensor.dwellings.items()}
            equations.append(match.equation.changed(stops))
        if match.form == "level" and self.log.is_swept(match.motor) and not match.equation.unsigned:
            motor = self.log[match.motor]
            prompt = match.equation.changed(
                {(OWN, "time_constant"): None, (motor.name, "taper"): motor.width}
            )
            equations += filter(None, [with_still_band(prompt, motor, self.sensor)])
        fits = (reshaped(Fit.at(e, sample)) if match.is_bent else fit(e, sample) for e in equations)
        return [start for start in fits if is_credible(start)]

    def _skeleton(self, best: Fit) -> Fit:
        """The law without its curves, which may have hidden a limit or a band."""
        curves = dict.fromkeys(curves_of(best.equation))
        loads = {(OWN, "load_centre"): None} if (OWN, "drag") in curves else {}
        return fit(best.equation.changed(curves | loads), best.sample)

    def _further_starts(self, sample: Sample, tried: list[Match]) -> Iterator[Fit]:
        """Other ways in, for a law that leaves more than noise."""
        first = self.matches[0]
        for match in self._nonlinear:
            if match not in tried and match.evidence > _AS_LIKELY * first.evidence:
                yield from self._starts(match, sample)
        loaded = loaded_starts(self.log, self.sensor, self.log[first.motor], first.lag)
        yield from filter(is_credible, (fit(equation, sample) for equation in loaded))

    def _resumed(self, previous: Law, sample: Sample) -> list[Fit]:
        """The law of an earlier fit, refitted, if it still applies."""
        equation = Equation.of(previous)
        equation = equation.delayed(lead(equation, sample.step))
        known = {*self.options.motors, *self.options.factors.get(previous.terms[0].source, ())}
        if previous.is_derived or not known.issuperset(
            (*equation.sources, *equation.factors.values())
        ):
            return []
        return list(filter(is_credible, [fit(with_offset(equation), sample)]))


def _is_better(match: Match, than: Match) -> bool:
    return match.evidence > than.evidence + _HINT or 1 - match.share < 0.7 * (1 - than.share)


def _distinct(starts: list[Fit]) -> list[Fit]:
    """The best first, without those that came to the same place."""
    places = {(frozenset(s.equation), s.equation.form, round(s.loss, 2)): s for s in starts}
    return sorted(places.values(), key=lambda start: start.loss)


def _is_servo(best: Fit) -> bool:
    return follows_target(best.equation, best.equation.sources[0], best.sample)
