from dataclasses import replace

import numpy as np
import pytest

from benchmarks.plants.__main__ import main
from benchmarks.plants.held_out import Trial, split
from benchmarks.plants.judge import judge, judge_laws
from benchmarks.plants.kinds import KINDS
from benchmarks.plants.logs import make_log
from benchmarks.plants.physics import TICKS
from qual_learner.core.law import Estimate, Exclusion, Law, Term
from qual_learner.core.model import Model
from qual_learner.core.rule_model import Condition, Doubt, Landmark, Rule, RuleModel

# A load or a stop ends their motion, or no motor moves them.
NEVER_STEADY = {
    "mass_with_friction",
    "pendulum",
    "valley",
    "disconnected",
    "command_follows_sensor",
}


@pytest.fixture(scope="module")
def log():
    return make_log("dead_band", 1)


def law_of(log, own=(), **changes):
    """The log's true law, but for these figures of its own and these changes to its term's."""

    def exactly(values):
        return tuple(Estimate(name, value, value, value) for name, value in values.items())

    truth = log.truth
    low, high = (mark.value for mark in truth.marks if mark.kind == "edge")
    term = {"delay": truth.delay, "gain": truth.slopes[0].gain, "band_low": low, "band_high": high}
    term |= {name: change(term[name]) for name, change in changes.items()}
    own = {"time_constant": truth.figure("speed", "time_constant"), **dict(own)}
    return Law(exactly(own), "speed", "level", (Term(exactly(term), "u"),))


def test_the_true_law_passes_every_check_and_no_law_passes_none(log):
    right, silent = judge_laws(log, [law_of(log)]), judge_laws(log, [])
    assert not right.false and all(check.passed for check in right.checks)
    assert not silent.false and not any(check.passed for check in silent.checks)
    assert len(silent.missed) == 7  # the effect, its dead time and lag, two edges and two gains


def test_each_kind_of_false_claim_is_caught(log):
    wrong = {
        "sign": law_of(log, gain=lambda gain: -gain),
        "delay": law_of(log, delay=lambda delay: delay + 2 * log.step_time),
        "landmark": law_of(log, band_high=lambda edge: edge + 0.04 * log.span("u")),
        "stop": law_of(log, {"upper_stop": log.frame.speed.max()}),
        "limit": law_of(log, {"slew_limit": 1.0}),
    }
    for kind, law in wrong.items():
        assert [claim.split(":")[0] for claim in judge_laws(log, [law]).false] == [kind]
    unconnected = replace(log, truth=replace(log.truth, slopes=()))
    assert judge_laws(unconnected, [law_of(log)]).false == ("effect: u moves speed",)


def test_false_rules_landmarks_and_exclusions_are_caught_and_no_doubt_excuses_them(log):
    def rule(direction, delay=log.truth.delay):
        cause, effect = Condition("u", above="L1"), Condition("speed", direction, level=True)
        return Rule("causal", cause, effect, (), 1.0, 50, delay)

    def false(log, **parts):
        rules = RuleModel(**{"laws": (law_of(log),)} | parts)
        verdict = judge(log, Model(log.trace.schema, rules=rules))
        return [claim.split(":")[0] for claim in verdict.false]

    way, top = int(np.sign(log.truth.slopes[0].gain)), log.frame.u.max()
    assert not false(log, rules=(rule(way),))
    assert false(log, rules=(rule(-way), rule(way, 20 * log.step_time))) == ["rule", "rule"]
    assert false(log, landmarks=(Landmark("L1", "u", top, top),)) == ["landmark"]
    assert false(log, former_laws=(law_of(log),)) == ["change"]
    assert false(log, laws=(law_of(log, {"slack": 0.1 * log.span("speed")}),)) == ["slack"]
    for kind in ("effect", "dead_band"):
        assert false(log, exclusions=(Exclusion(kind, ("u", "speed"), 0.0),)) == ["ruled out"]
    unsettled = replace(log, truth=replace(log.truth, undecidable=True))
    doubts, reversed_law = (Doubt("periodic", ("u", "speed")),), law_of(log, gain=np.negative)
    assert false(unsettled, doubts=doubts, laws=(reversed_law,)) == ["sign"]


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - NEVER_STEADY))
def test_held_commands_give_a_machines_true_gains(kind):
    def steady(point, slope):
        machine = KINDS[kind](np.random.default_rng(0))
        step = machine.later[1] if machine.later else machine.step
        commands = [float(point.get(name, 0)) for name in machine.motors]
        place = list(machine.sensors).index(slope.sensor)
        rows = [step(commands)[place] for _ in range(1000 * TICKS)][::TICKS]
        return np.diff(rows, slope.order)[-1]

    truth = KINDS[kind](np.random.default_rng(0)).truth
    assert truth.slopes
    for slope in truth.slopes:
        short = 2 * (truth.figure(slope.sensor, "slack") or 0)
        rise = steady(slope.end, slope) - steady(slope.start, slope) + short
        run = slope.end[slope.motor] - slope.start[slope.motor]
        assert rise / run == pytest.approx(slope.gain, rel=1e-3)


def test_a_log_has_its_true_dead_time_lag_and_gain_in_its_own_units():
    logs = (make_log("plain_motor", seed) for seed in range(30))
    for log in (log for log in logs if not log.noisy):
        speed, commands = log.frame.speed.to_numpy(), log.frame.u.to_numpy()
        lag, fraction = divmod(round(log.truth.delay / log.step_time, 6), 1)
        rate = log.step_time / max(log.truth.figure("speed", "time_constant"), 1e-12)
        keep, last_part = np.exp(-rate), 1 - np.exp(-rate * (1 - fraction))
        new, old = (np.roll(commands, rows) for rows in (int(lag), int(lag) + 1))
        drive = log.truth.slopes[0].gain * (last_part * new + (1 - keep - last_part) * old)
        assert np.ptp((speed - keep * np.roll(speed, 1) - drive)[10:]) < 1e-9 * log.span("speed")


def test_the_bench_meets_its_targets_on_one_log(capsys):
    options = ["--quick", "--no-peers", "--laws-only", "--jobs", "1", "--first-seed", "1"]
    assert main([*options, "--only", "truth dead_band"]) == 0
    assert "dead_band" in capsys.readouterr().out


def test_a_method_sees_only_the_first_readings_of_rows_that_it_was_not_trained_on(log):
    training, held = split(log.trace)
    trial, readings = Trial(held), held.values[:, 1:]
    assert training.times.max() < held.times.min() and len(training) + len(held) == len(log.frame)
    is_shown = np.arange(len(held)) % 100 < 5
    assert np.array_equal(~np.isnan(trial.shown.column("speed")), is_shown)
    assert np.array_equal(trial.shown.commands, held.commands)
    assert trial.errors(np.where(is_shown[:, None], 0, readings + 3)) == pytest.approx([3])
    assert trial.errors(readings * np.nan) == trial.errors(trial.staying) > 0


def test_the_peers_are_exact_on_a_machine_of_their_own_family():
    pytest.importorskip("lightgbm"), pytest.importorskip("pysindy")
    from benchmarks.plants.peers import peer_errors

    logs = (make_log("mass_on_spring", seed, 1500) for seed in range(15))
    training, held = split(next(g for g in logs if g.style == "steps" and not g.noisy).trace)
    errors, trial = peer_errors(training, held), Trial(held)
    staying = trial.errors(trial.staying)
    assert max(errors[name] for name in ("ARX", "NARX", "PySINDy")) < 0.01 * staying
    assert errors["Boosting"] < 0.5 * staying
