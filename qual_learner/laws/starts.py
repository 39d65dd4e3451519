"""Where the search for one sensor's law begins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from qual_learner.core.law import Law
from qual_learner.laws.coordinates import STOPS
from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.factors import Options, with_offset
from qual_learner.laws.fitting import Fit, fit
from qual_learner.laws.loads import loaded_starts
from qual_learner.laws.log import Column, Log
from qual_learner.laws.motion import lead
from qual_learner.laws.objective import Sample
from qual_learner.laws.screening import HINT, Match, Screen
from qual_learner.laws.search import claims_of, reshaped
from qual_learner.laws.stillness import with_still_band
from qual_learner.laws.witness import is_credible

_STATIC = 0.6  # the share that a line through the readings explains, for it to be a start
_PLAIN = 0.8  # likewise for a filter, for curves, products and sums to wait until it has failed
_AS_LIKELY = 0.8  # of the best match's evidence, for another kind to be tried
_PROMPT = 10  # rows of delay


@dataclass(frozen=True, eq=False)
class Starts:
    """One sensor's first guesses, each fitted on request.

    Attributes:
        matches: What the screen found of each motor alone, the strongest first.
    """

    screen: Screen
    log: Log
    sensor: Column
    matches: list[Match]
    options: Options

    @cached_property
    def target(self) -> str:
        """The motor that the sensor follows as a servo does, if any."""
        return self.screen.target_of(self.sensor, self.options.motors)

    @cached_property
    def leads(self) -> list[Match]:
        """The best match of each form, and any other kind that is better."""
        first, static = self.matches[0], self.screen.static(self.sensor, self.options.motors)
        leads = [*{match.form: match for match in reversed(self.matches)}.values()]
        is_alike = first.form == "level" and first.motor == static.motor and first.lag < _PROMPT
        if static.share > _STATIC and not (is_alike and first.share > _PLAIN):
            leads.append(static)
        if first.share < _PLAIN and self._nonlinear:
            least = _AS_LIKELY * self._nonlinear[0].evidence
            leads += [m for m in self._nonlinear if m.evidence > least and _is_better(m, first)]
        return leads

    def resumed(self, previous: Law | None, sample: Sample) -> list[Fit]:
        """The law of an earlier fit, refitted, if it still applies."""
        if previous is None or previous.is_derived:
            return []
        equation = Equation.of(previous)
        known = {*self.options.motors, *self.options.factors.get(equation.sources[0], ())}
        if not known.issuperset((*equation.sources, *equation.factors.values())):
            return []
        equation = with_offset(equation.delayed(lead(equation, sample.step)))
        return list(self._admitted([fit(equation, sample)]))

    def first(self, sample: Sample) -> list[Fit]:
        return [start for match in self.leads for start in self._from(match, sample)]

    def further(self, sample: Sample) -> Iterator[Fit]:
        """Other ways in, for a law that leaves more than noise."""
        first = self.matches[0]
        for match in self._nonlinear:
            if match not in self.leads and match.evidence > _AS_LIKELY * first.evidence:
                yield from self._from(match, sample)
        loaded = loaded_starts(self.log, self.sensor, self.log[first.motor], first.lag)
        yield from self._admitted(fit(equation, sample) for equation in loaded)

    @cached_property
    def _nonlinear(self) -> list[Match]:
        return self.screen.nonlinear(self.sensor, self.options.factors)

    def _from(self, match: Match, sample: Sample) -> Iterator[Fit]:
        sensor, motor, equations = self.sensor, self.log[match.motor], [match.equation]
        if match.form == "rate" and not sensor.period and sensor.dwellings:
            # A body that is often held by its stops looks sluggish without them.
            stops = {(OWN, STOPS[side > 0]): at for side, at in sensor.dwellings.items()}
            equations.append(match.equation.changed(stops))
        if match.form == "level" and not (
            self.log.is_well_tried(motor.name) or match.equation.unsigned
        ):
            prompt = {(OWN, "time_constant"): None, (motor.name, "taper"): motor.width}
            equations += filter(
                None, [with_still_band(match.equation.changed(prompt), motor, sensor, sensor.noise)]
            )
        return self._admitted(
            reshaped(Fit.at(each, sample)) if match.is_bent else fit(each, sample)
            for each in equations
        )

    def _admitted(self, fits: Iterable[Fit]) -> Iterator[Fit]:
        for each in filter(is_credible, fits):
            if self.options.claims or not claims_of(each.equation, each.sample):
                yield each


def _is_better(match: Match, than: Match) -> bool:
    """Two matches' evidence may come from changes over different spans, so shares count too."""
    return match.evidence > than.evidence + HINT or 1 - match.share < 0.7 * (1 - than.share)
