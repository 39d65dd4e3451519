"""Whether a model of the stand-in is right."""

from collections.abc import Callable

from qual_learner.bench.truth.ball import score
from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.sim.stand_in import Flaws

# The base cuts speeds to steps of 0.3 rad/s at the wheel, which smears its dead band by as much.
DEAD_BAND_WITHIN = 0.2  # rad/s
GAIN_WITHIN = 0.1
LAGS = 0.05, 0.25  # s: the base's 0.06, a step or two on the way, and its acceleration

Judge = Callable[[Robot, Model], tuple[bool, str]]


def judge_ball(robot: Robot, model: Model) -> tuple[bool, str]:
    result = score(robot, model.tree)
    found = f"{result.accuracy:.1%} right; worst cell {result.worst_cell:.0%}"
    return result.passes(noisy=True), found


def judge_wheels(robot: Robot, model: Model) -> tuple[bool, str]:
    """Each wheel's speed must follow its own motor, with the true dead band, gain and lag."""
    edge, passes = Flaws().dead_band, True
    words: list[str] = []
    for motor, sensor in zip(robot.motors, robot.variables, strict=True):
        law = next((one for one in model.rules.laws if one.sensor == sensor), None)
        if not (law and law.form == "level" and law.terms[0].source == motor):
            passes, words = False, [*words, f"{sensor}: no law of {motor}"]
            continue
        term = law.terms[0]
        low, high, gain = map(term.value, ("band_low", "band_high", "gain"))
        lag = term.value("delay") + law.value("time_constant")
        passes &= max(abs(low + edge), abs(high - edge)) <= DEAD_BAND_WITHIN
        passes &= abs(gain - 1) <= GAIN_WITHIN and LAGS[0] <= lag <= LAGS[1]
        words.append(f"{sensor}: band {low:.2f} to {high:.2f}, gain {gain:.2f}, lag {lag:.2f} s")
    return passes, "; ".join(words)
