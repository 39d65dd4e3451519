"""Identifying one sensor's law: searching from each start, and refining the best."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.law import Law
from qual_learner.laws.derived import is_carried
from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.fitting import Fit, fit
from qual_learner.laws.objective import USUAL_HORIZON, Sample
from qual_learner.laws.plausibility import follows_target
from qual_learner.laws.screening import HINT
from qual_learner.laws.search import advantage, best_of, claims_of, curves_of, improve
from qual_learner.laws.significance import is_complete, is_poor, needs_motors, without_motors
from qual_learner.laws.starts import Starts
from qual_learner.laws.witness import is_credible

_LEAST_ROWS = 20
_SEARCH_WINDOWS, _FINAL_ROWS = 60, 8_000
_NOISY_HORIZON, _LONGEST_HORIZON = 120, 160  # rows
_STRONG = 50.0  # nats of evidence from the screen, for a second search over longer windows
_PROMISING = 0.25  # the share that a match explains, for a search even if a line does not fit
_CLOSE = 0.1  # in loss: a start that is so near the first is searched from in any case
_ROUGH = 0.35  # of a sensor's motion
_ASTRAY = 0.2  # of a servo's span
_NOISY = 2.5  # of the noise: an error that is smaller owes most to it


@dataclass(frozen=True, eq=False)
class Identifier:
    """The search for one sensor's law.

    Attributes:
        rates: The sensor's rate, if another measures it.
        within: The ticks to learn from.
    """

    starts: Starts
    rates: Floats | None = None
    within: Bools | bool = True

    def sample(self, motor: str, horizon: int = USUAL_HORIZON) -> Sample:
        log, sensor = self.starts.log, self.starts.sensor
        whole = Sample.of(log, sensor, log[motor].known & self.within, horizon)
        return replace(whole, rates=self.rates if sensor.noise else None)

    def search(
        self, others: Collection[Fit] = (), previous: Law | None = None, horizon: int = 0
    ) -> Fit | None:
        """Give the best law, or None unless the motors move the sensor."""
        strongest = max(self.starts.leads, key=lambda match: match.evidence)
        is_promising = any(match.share > _PROMISING for match in self.starts.leads)
        whole = self.sample(strongest.motor, horizon or self._first_horizon())
        if len(whole) < _LEAST_ROWS or not (is_promising or strongest.evidence > HINT):
            return None
        sample = whole.thinned(
            min(_SEARCH_WINDOWS * max(whole.horizon, USUAL_HORIZON), _FINAL_ROWS)
        )
        starts = self.starts.resumed(previous, sample)
        if starts and is_complete(starts[0]):
            return improve(starts[0], self.starts.options)
        starts = _distinct(starts + self.starts.first(sample))
        if not starts or is_carried(starts[0], others):
            return None
        null = without_motors(sample)
        is_likely = is_promising or strongest.evidence > _STRONG / 2
        if not is_likely and all(advantage(start, null) < 0 for start in starts):
            return None
        # Coasting foresees a slow level as well as a rough law does, but not for long.
        is_slow = strongest.form == "level" and strongest.evidence > _STRONG and not horizon
        if not (is_slow and starts[0].error > _ROUGH * sample.motion):
            best = self._best_from(starts)
            if needs_motors(best, null) and not (is_slow and is_poor(best)):
                return best
        return self.search(others, None, _LONGEST_HORIZON) if is_slow else None

    def while_obeying(self) -> "Identifier | None":
        """For a servo, the same in the rows where it was near its target, as with its torque on."""
        sensor, target = self.starts.sensor, self.starts.target
        if not target:
            return None
        is_near = ~(np.abs(self.starts.log[target].values - sensor.values) > _ASTRAY * sensor.width)
        return replace(self, within=is_near) if 0.5 < is_near.mean() < 1 else None

    def finished(self, best: Fit) -> Fit | None:
        """Refine a law. If it is then poor, seek it again without bands and limits."""
        best = self.refined(best)
        if not (is_poor(best) and claims_of(best.equation, best.sample)):
            return best
        options = replace(self.starts.options, claims=False)
        modest = replace(self, starts=replace(self.starts, options=options))
        plain = modest.search(horizon=best.sample.horizon)
        return plain and modest.refined(plain)

    def refined(self, best: Fit, anew: bool = False) -> Fit:
        """Go on with more rows, and with windows that are long enough to show a slow lag."""
        equation, before = best.equation, best.sample
        horizon = max(self._horizon(equation, 3), before.horizon)
        noise, source = before.sensor.noise, equation.sources[0]
        # The noise in a window's first state lasts, and a sluggish body's speed magnifies it.
        lag = equation.own.get("time_constant", np.inf if equation.form == "acceleration" else 0.0)
        magnified = 1 + min(lag / before.step, before.horizon) / 8 * (equation.form != "level")
        if best.error < _NOISY * noise * magnified and before.memory(best.errors) > 1.5:
            longer = horizon if equation.form == "level" else max(horizon, _NOISY_HORIZON)
            tracked = replace(self.sample(source, longer).thinned(_FINAL_ROWS), tracked=True)
            if (again := self._again(best, tracked)) is not best and again.error < _NOISY * noise:
                return self._plainest(again)
        sample = self.sample(source, horizon).thinned(_FINAL_ROWS)
        is_alike = len(sample) < 1.1 * len(before) and horizon < 1.5 * before.horizon
        return best if is_alike and not anew else self._again(best, sample)

    def _again(self, best: Fit, sample: Sample) -> Fit:
        again = fit(best.equation, sample)
        return improve(again, self.starts.options) if is_credible(again) else best

    def _plainest(self, best: Fit) -> Fit:
        """Curves may have hidden a limit or a band, so search once more without them."""
        if not (curves := dict.fromkeys(curves_of(best.equation))):
            return best
        loads = {(OWN, "load_centre"): None} if (OWN, "drag") in curves else {}
        straight = fit(best.equation.changed(curves | loads), best.sample)
        plain = improve(straight, replace(self.starts.options, curves=False), best)
        return best_of([best, *filter(is_credible, [plain])])

    def _best_from(self, starts: list[Fit]) -> Fit:
        """A sensor that settles at its command is a servo, and nothing else is tried for it."""
        options = self.starts.options
        servos = list(filter(_settles_at_command, starts)) if self.starts.target else []
        first, *others = servos or starts
        best = improve(first, options)
        for start in others:
            if not is_complete(best) or start.loss < first.loss + _CLOSE:
                best = best_of([best, improve(start, options, best)])
        is_bent = bool(curves_of(best.equation)) and "inertia" in best.equation.own
        if (is_bent or not is_complete(best)) and (is_poor(best) or not servos):
            for start in self.starts.further(best.sample):
                if is_complete(best := best_of([best, improve(start, options, best)])):
                    break
        return self._plainest(best)

    def _first_horizon(self) -> int:
        """Only a command that is held for long needs long windows."""
        log, levels = self.starts.log, (m for m in self.starts.leads if m.form == "level")
        level = max(levels, key=lambda match: match.evidence)
        pace = len(log) // max(log.trials[level.motor], 1)
        return min(self._horizon(level.equation, 1.5), max(pace // 2, USUAL_HORIZON))

    def _horizon(self, equation: Equation, lags: float) -> int:
        lag = equation.own.get("time_constant", 0.0) / self.starts.log.clock.step
        return int(np.clip(lags * lag, USUAL_HORIZON, _LONGEST_HORIZON))


def _distinct(starts: list[Fit]) -> list[Fit]:
    """The best first, without those that came to the same place."""
    places = {(frozenset(s.equation), s.equation.form, round(s.loss, 2)): s for s in starts}
    return sorted(places.values(), key=lambda start: start.loss)


def _settles_at_command(best: Fit) -> bool:
    return follows_target(best.equation, best.equation.sources[0], best.sample)
