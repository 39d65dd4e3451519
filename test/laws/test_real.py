"""With only the motors named, `learn` gives the measured facts in each SOURCE.txt."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import pandas as pd
import pytest

import qual_learner
from benchmarks.plants.claims import Reader, describe_law
from benchmarks.plants.recordings import JOINTS, KUKA, RECORDINGS
from benchmarks.plants.truth import STOPS
from qual_learner.core.model import Model
from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection

UP, DOWN, NEAR_ONE = (1e-9, 1e9), (-1e9, -1e-9), (0.9, 1.1)
HEATERS, THERMOMETERS = (getattr(RECORDINGS["tclab_two_heaters"], n) for n in ("motors", "sensors"))

# The recording, a motor and a sensor; two commands, and the gain between them; and the dead time
# plus the time constant, which is the best plain shift give or take a row.
SERVOS = [
    ("bam_servo", "goal_position", "position", (-1, 1), NEAR_ONE, (0.0, 0.06)),
    *(
        (
            "kuka",
            KUKA.format("desired", i),
            KUKA.format("actual", i),
            (0, 1),
            (0.99, 1.01),
            (0, 0.04),
        )
        for i in range(6)
    ),
    *(
        ("so101", f"action.{joint}", f"state.{joint}", between, NEAR_ONE, (0.1, 0.2))
        for joint, between in zip(
            JOINTS, [(-30, -5), (-80, 0), (30, 90), (35, 70), (-70, -48), (12, 35)], strict=True
        )
    ),
    *(
        ("sts3215", f"target pos ({n})", f"pos ({n})", between, (0.85, 1.1), (0.2, 0.5))
        for n, between in [(3, (1747, 2147)), (4, (1947, 2347)), (5, (1947, 2147))]
    ),
]
EFFECTS = [
    *SERVOS,
    # At 0.22 and 0.28 it settles at 0.4 and 1.4 m/s.
    ("dart_throttle", "throttle", "vel encoder", (0.22, 0.28), (10, 25), None),
    ("dart_steering", "steering", "W (IMU)", (-0.8, 0.8), UP, (0.1, 0.3)),
    # A straight line through the ramps, while moving, has a slope of 1.5.
    *(
        ("frc_swerve", "volts_l", sensor, (0.5, 1.8), (1.35, 1.65), None)
        for sensor in RECORDINGS["frc_swerve"].sensors
    ),
    ("kingfisher_boat", "stbd", "heading", (-0.7, 0.7), UP, None),
    ("kingfisher_boat", "port", "heading", (-0.7, 0.7), DOWN, None),
    ("kingfisher_boat", "stbd", "speed", (0.3, 0.8), UP, None),
    ("kingfisher_boat", "port", "speed", (0.3, 0.8), UP, None),
    ("tclab_one_step", "Q1", "T1", (0, 50), (0.6, 0.78), None),
    ("tclab_one_step", "Q1", "T2", (0, 50), (0.16, 0.25), None),
    ("tclab_two_heaters", HEATERS[0], THERMOMETERS[0], (5, 100), UP, None),
    ("tclab_two_heaters", HEATERS[1], THERMOMETERS[1], (10, 80), UP, None),
]
# Where a stop, or the edge of a motor's dead band, may lie. Any other is false.
ALLOWED = {
    "bam_servo": {},
    "dart_throttle": {"throttle": (0, 0.23)},
    "dart_steering": {"throttle": (0, 0.23)},
    "frc_swerve": {"volts_l": (-0.35, 0.35), "volts_r": (-0.35, 0.35)},
    "kingfisher_boat": {"port": (-0.3, 0.3), "stbd": (-0.3, 0.3)},
    "kuka": {},
    "so101": {"state.gripper": (1, 3)},
    "sts3215": {},
    "tclab_one_step": {},
    "tclab_two_heaters": {},
}


@dataclass
class Learned:
    model: Model
    frame: pd.DataFrame

    def __post_init__(self):
        self.rules, self.reader = self.model.rules, Reader(self.model.rules.laws, self.frame)

    def law(self, sensor):
        assert sensor in self.reader.laws, f"{sensor} has no law"
        return self.reader.laws[sensor]

    def group(self, motor, sensor):
        """The motor, and those that only ever moved with it. They are taken as one."""
        self.law(sensor)
        term = self.reader.term(motor, self.reader.root(sensor).sensor)
        return (term.source, *term.together) if term else (motor,)

    def gain(self, motor, sensor, between):
        moved = self.group(motor, sensor)
        return self.reader.gain(motor, sensor, *(dict.fromkeys(moved, end) for end in between))

    def causes(self, sensor):
        """The motors that a law or a rule says move it."""
        ruled = {rule.cause.variable for rule in self.rules.rules if rule.effect.variable == sensor}
        return (ruled | self.reader.influences(sensor)) & set(self.model.schema.motor_names)

    def landmarks(self, variable):
        return [mark.value for mark in self.rules.landmarks_of(variable) if mark.is_learned]

    def doubts(self):
        return {doubt.kind for doubt in self.rules.doubts}

    def __repr__(self):
        return "\n".join(map(describe_law, self.rules.laws))


@pytest.fixture(scope="module")
def learned(shared_data):
    """Gives what is learned from a recording, or from its first `files`, once."""

    @cache
    def learn(name, files=None):
        paths, motors = RECORDINGS[name].paths(shared_data)[:files], RECORDINGS[name].motors
        trace = read_recordings(paths, Selection(motors)).trace
        frame = pd.DataFrame(trace.values, columns=trace.schema.names)
        return Learned(qual_learner.learn(paths, motors, learner="rules"), frame)

    return learn


@pytest.mark.parametrize(("name", "motor", "sensor", "between", "gain", "lag"), EFFECTS)
def test_a_measured_effect_is_found(learned, name, motor, sensor, between, gain, lag):
    found = learned(name)
    assert gain[0] <= found.gain(motor, sensor, between) <= gain[1], found
    if lag:
        settling = found.reader.root(sensor).value("time_constant")
        settling += found.reader.term(motor, found.reader.root(sensor).sensor).value("source_lag")
        assert lag[0] <= found.reader.delay(motor, sensor).value + settling <= lag[1], found


@pytest.mark.parametrize(("name", "motor", "sensor", "gain"), [(*e[:3], e[4]) for e in EFFECTS])
def test_a_measured_effect_has_a_rule_of_its_sign(learned, name, motor, sensor, gain):
    found = learned(name)
    ways = {
        rule.cause.side * (rule.effect.direction or 0)
        for rule in found.rules.rules
        if rule.cause.variable in found.group(motor, sensor) and rule.effect.variable == sensor
    }
    right = 1 if gain[0] > 0 else -1
    assert right in ways
    assert -right not in ways or (name, sensor) == ("kingfisher_boat", "speed")  # a magnitude


@pytest.mark.parametrize(("name", "motor", "sensor"), [servo[:3] for servo in SERVOS])
def test_a_joint_follows_its_own_target_and_no_other(learned, name, motor, sensor):
    found = learned(name)
    assert found.law(sensor).form == "level", found
    assert found.causes(sensor) == {motor} or sensor == "pos (5)", found  # the others pull on it


@pytest.mark.parametrize("name", ALLOWED)
def test_no_false_stop_or_dead_band(learned, name):
    found, recording = learned(name), RECORDINGS[name]
    reader = Reader([found.law(sensor) for sensor in recording.sensors], found.frame)
    claims = [(c.variable, c.estimate.value) for c in reader.claims() if c.kind == "edge"]
    claims += [(c.variable, c.estimate.value) for c in found.reader.claims() if c.kind in STOPS]
    claims += [(mark.variable, mark.value) for mark in found.rules.landmarks if mark.kind in STOPS]
    for variable, value in claims:
        low, high = ALLOWED[name].get(variable, (1, 0))
        assert low <= value <= high, f"{variable} at {value}\n{found}"


@pytest.mark.parametrize(
    "name", ["bam_servo", "kuka", "sts3215", "tclab_one_step", "tclab_two_heaters"]
)
def test_a_target_or_a_heater_has_no_threshold(learned, name):
    assert not [
        mark for motor in RECORDINGS[name].motors for mark in learned(name).landmarks(motor)
    ]


def test_bam_servo_falls_while_its_torque_is_off(learned):
    found = learned("bam_servo")
    law, is_off = found.law("position"), found.frame.torque_enable == 0
    named = sum(is_off[stretch.first : stretch.last + 1].sum() for stretch in law.unexplained)
    assert "torque_enable" in found.reader.influences("position") or named > is_off.sum() / 2, found
    assert not found.causes("temp")


def test_dart_car_starts_at_once_and_coasts_at_a_steady_rate_with_no_top_speed(learned):
    found = learned("dart_throttle")
    law = found.law("vel encoder")
    assert found.reader.delay("throttle", "vel encoder").value <= 0.25, found
    assert 0.3 <= law.value("time_constant") <= 2, found
    assert law.get("friction") or law.get("fall_limit"), found
    assert law.value("drive_max", 10) > 5, found


def test_dart_car_tells_one_story_as_its_files_come_in(learned):
    edges = []
    for files in (5, 10, 25, None):
        found = learned("dart_throttle", files) if files else learned("dart_throttle")
        assert found.gain("throttle", "vel encoder", (0.22, 0.24)) > 0, found
        assert any(0.17 <= value <= 0.225 for value in found.landmarks("throttle")), found
        assert not [mark for mark in found.rules.landmarks if mark.kind in STOPS], found
        edges.append(found.reader.term("throttle", "vel encoder").get("band_high"))
    assert all(a.low <= b.high and b.low <= a.high for a, b in combinations(edges, 2)), edges
    assert edges[-1].high - edges[-1].low <= edges[0].high - edges[0].low, edges


def test_swerve_sides_act_as_one_with_a_threshold(learned):
    found = learned("frc_swerve")
    assert found.causes("vel_l") == found.causes("vel_r") == {"volts_l", "volts_r"}
    edges = found.landmarks("volts_l") + found.landmarks("volts_r")
    assert any(-0.35 <= edge <= -0.15 for edge in edges), found
    assert any(0.15 <= edge <= 0.35 for edge in edges), found


def test_boat_thrusters_set_the_rate_of_its_heading(learned):
    found = learned("kingfisher_boat")
    assert found.reader.order("heading") >= 1, found
    for motor in ("port", "stbd"):  # the best plain shift is 1.6 s, under closed-loop control
        lag = found.reader.delay(motor, "heading").value + found.law("heading").value(
            "time_constant"
        )
        assert 0.8 <= lag <= 3.2, found


def test_a_thrust_curve_without_time_gets_no_wide_band_and_no_stop(shared_data):
    path, motor = shared_data / "kingfisher_boat" / "thrust_curve.csv", "Thrust Command"
    rules = qual_learner.learn(path, motor, learner="rules").rules
    edges = [
        c.estimate.value for c in Reader(rules.laws, pd.read_csv(path)).claims() if c.kind == "edge"
    ]
    assert all(abs(edge) <= 0.3 for edge in edges)
    assert not [mark for mark in rules.landmarks if mark.kind in STOPS]
    assert all(rule.cause.side * (rule.effect.direction or 0) >= 0 for rule in rules.rules)


@pytest.mark.parametrize("joint", range(6))
def test_kuka_joints_settle_on_their_targets(learned, joint):
    found = learned("kuka")
    motor, sensor = (KUKA.format(side, joint) for side in ("desired", "actual"))
    for target in found.frame[motor].quantile([0, 1]):
        assert found.reader.response(sensor, {motor: target}) == pytest.approx(target, abs=0.0006)


def test_kuka_time_from_start_moves_nothing(learned):
    found = learned("kuka")
    causes = {rule.cause.variable for rule in found.rules.rules}
    causes = causes.union(*map(found.reader.influences, found.reader.laws))
    assert not [name for name in causes if "time_from_start" in name]


@pytest.mark.parametrize(
    ("joint", "within"),
    [("shoulder_pan", 1), ("wrist_roll", 1), ("shoulder_lift", 4.5), ("elbow_flex", 4.5)],
)
def test_so101_joints_settle_close_to_their_targets(learned, joint, within):
    found, motor, sensor = learned("so101"), f"action.{joint}", f"state.{joint}"
    target = found.frame[motor].mean()
    gap = abs(found.reader.response(sensor, {motor: target}) - target)
    assert max(gap, found.law(sensor).value("slack")) <= within, found


def test_so101_gripper_is_held_by_an_object_and_episodes_are_no_sensor(learned):
    found = learned("so101")
    is_held = (found.frame["state.gripper"] > 8) & (found.frame["action.gripper"] < 4)
    stretches = found.law("state.gripper").unexplained
    assert any(is_held[stretch.first : stretch.last + 1].any() for stretch in stretches), found
    assert "episode_index" not in found.model.schema.names


@pytest.mark.parametrize("servo", [3, 4, 5])
def test_sts3215_first_moves_after_two_rows(learned, servo):
    delay = learned("sts3215").reader.delay(f"target pos ({servo})", f"pos ({servo})")
    assert delay and delay.value == pytest.approx(0.2, abs=0.105)


def test_sts3215_servo_5_rests_near_its_target_however_the_others_pull(learned):
    found = learned("sts3215")
    rest = found.reader.response("pos (5)", {"target pos (5)": 2047})
    assert 2039 <= rest <= 2056, found
    assert found.law("pos (5)").value("slack") <= 2056 - 2039, found


def test_one_step_gives_its_response_and_is_said_to_be_seen_once(learned):
    found = learned("tclab_one_step")
    for sensor, end in ("T1", 55), ("T2", 31):
        assert found.reader.response(sensor, {"Q1": 50}) == pytest.approx(end, abs=2.5), found
    assert "seen_once" in found.doubts()


def test_each_heater_warms_its_own_thermometer_most(learned):
    found = learned("tclab_two_heaters")
    for heater, (own, other) in zip(HEATERS, (THERMOMETERS, THERMOMETERS[::-1]), strict=True):
        assert found.gain(heater, own, (10, 80)) > found.gain(heater, other, (10, 80)) >= 0, found
    assert found.reader.response(THERMOMETERS[0], {HEATERS[0]: 5}) < 38, found  # so it falls
    assert not [
        rule for rule in found.rules.rules if rule.cause.variable in HEATERS and rule.cause.above
    ]
