"""Whether a law shows that the motors move a sensor at all, and whether it leaves only noise."""

import math

import numpy as np

from qual_learner.laws.causality import foresight, period_of, strongest_cycle
from qual_learner.laws.equation import OWN, Equation
from qual_learner.laws.fitting import Fit, fit
from qual_learner.laws.motion import drives
from qual_learner.laws.objective import Sample
from qual_learner.laws.plausibility import follows_target
from qual_learner.laws.search import best_of

_SWINGING = 0.9  # the share of a sensor's variance in one frequency
_CLEAR_GAIN = 0.15  # over a law without motors, where errors last; white ones need less
_DECISIVE = 1.2  # a gain that chance does not give, however few the errors
_NATS, _FEWER_NATS = 18.0, 8.0  # of evidence; the fewer will do for a law with foresight
_FORESIGHT, _SURE = 4.2, 6.5  # standard errors
_POOR = 0.25  # of a sensor's motion
_ONE_STEP = 0.6  # the gain for the response to one change, which is given with its doubt
_SETBACKS = 0.25  # of its gains: what a law may lose in other stretches
_ONE_STRETCH = 0.65  # likewise, what it may owe to one stretch


def needs_motors(best: Fit, null: Fit) -> bool:
    """Compare a law with the best one that has no motors."""
    equation, sample, source = best.equation, best.sample, best.equation.sources[0]
    drive = sample.scored(drives([equation], sample.windows))[0]
    sureness = foresight(sample.log, sample.sensor, sample.ticks, drive)
    foresees = sureness > _FORESIGHT
    period, share = strongest_cycle(sample.sensor)
    if share > _SWINGING and not foresees and not period_of(sample.log[source]):
        null = best_of([null, _swinging(sample, period)])
    # A body that mostly rests suits the robust loss with no law, so squared errors count too.
    squares = [np.mean(each.errors**2) + sample.floor**2 for each in (null, best)]
    gain = max(null.loss - best.loss, float(np.log(squares[0] / squares[1])) / 2)
    if gain < _CLEAR_GAIN * min(sample.memory(best.errors) / 10, 1):
        return False
    if follows_target(equation, source, sample) and best.error < _POOR * sample.motion:
        return True
    gains = best.folds @ (np.abs(null.errors) - np.abs(best.errors))
    total = gains.clip(min=0).sum()
    is_patchy = total - gains.sum() > _SETBACKS * total or gains.max() > _ONE_STRETCH * total
    if is_patchy and sample.log.is_well_tried(source):
        return False
    if sample.log.trials[source] == 1 and best.error < _POOR * sample.motion and gain > _ONE_STEP:
        return True
    nats = gain * sample.independent_errors(null.errors)
    return gain > _DECISIVE or sureness > _SURE or nats > (_FEWER_NATS if foresees else _NATS)


def without_motors(sample: Sample) -> Fit:
    """The better of settling to a constant, and of coasting with a drift."""
    level = {"offset": float(sample.target.mean()), "time_constant": 10 * sample.step}
    rate = {"offset": 0.0, "time_constant": 3 * sample.step}
    equations = Equation("level", {OWN: level}), Equation("rate", {OWN: rate})
    return best_of(fit(equation, sample) for equation in equations)


def _swinging(sample: Sample, period: float) -> Fit:
    """A sensor that swings by itself, at its strongest frequency, matches any command somewhere."""
    time = period * sample.step / math.tau
    own = {"offset": sample.sensor.mean, "time_constant": time / 20, "inertia": 20 * time}
    return fit(Equation("level", {OWN: own}), sample)


def is_poor(best: Fit) -> bool:
    """Whether it misses so much that a band or a limit in it may only stand for what is missing."""
    sample = best.sample
    excess = np.mean(best.errors**2) - 2 * sample.sensor.noise**2
    # A few rows that no law explains, as in a contact, do not make the rest poor.
    return bool(excess > (_POOR * sample.motion) ** 2 and best.error > _POOR / 5 * sample.motion)


def is_complete(best: Fit) -> bool:
    """Whether nothing is left but noise, but for a few rows."""
    sample = best.sample
    if np.sqrt(np.mean(best.errors**2)) > 1.5 * (best.error + 2 * sample.floor):
        return False
    is_small = best.error < 1.2 * sample.sensor.noise + sample.floor
    return best.error < 2 * sample.floor or sample.memory(best.errors) < (4 if is_small else 1.5)
