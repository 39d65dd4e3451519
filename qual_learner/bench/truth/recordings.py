"""What is known of each public recording, as checks on a model.

The answers are the measured facts in each recording's SOURCE.txt.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from qual_learner.core.errors import InputError
from qual_learner.core.model import Model
from qual_learner.plan.inverse import driving_law
from qual_learner.storage.reading import Reading, read_recordings
from qual_learner.storage.recording import Selection

Range = tuple[float, float]


@dataclass(frozen=True)
class Effect:
    """More of `motor` moves `sensor` up (+1) or down (-1).

    Attributes:
        delay: The dead time, if it is known.
        lag: The time constant that follows it, for a method that tells the two apart.
    """

    motor: str
    sensor: str
    sign: int
    delay: float | None = None
    lag: float = 0.0


@dataclass(frozen=True)
class Findings:
    """What a method claims, in a form that every method can be put in.

    Attributes:
        thresholds: The values at which something is said to change, by variable.
        are_splits: Those only serve a regression, so they may find a landmark but are never false.
    """

    effects: tuple[Effect, ...] = ()
    thresholds: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    are_splits: bool = False


@dataclass(frozen=True)
class Case:
    """One recording, the variables that are named, and all that is true of them.

    Attributes:
        effects: The sign of each effect that must be found, by motor and sensor.
        delay: The range in which the dead time of each of those must lie, if it is known.
        is_shift: That range is of the best plain shift instead, which includes the lag.
        landmarks: The variable and the range of each landmark that must be found.
        also_true: Pairs of motor and sensor that are related, but need not be found.
        allowed: Ranges in which a landmark is neither required nor false.
    """

    name: str
    files: str
    selection: Selection
    effects: Mapping[tuple[str, str], int]
    delay: Range | None = None
    is_shift: bool = False
    landmarks: tuple[tuple[str, Range], ...] = ()
    also_true: tuple[tuple[str, str], ...] = ()
    allowed: tuple[tuple[str, Range], ...] = ()

    def read(self, data: Path) -> Reading:
        if not (paths := sorted(data.glob(self.files))):
            raise InputError(f"{data}: it has no {self.files}. Give the public recordings' folder.")
        return read_recordings(paths, self.selection)


@dataclass(frozen=True)
class Score:
    """Each finding in words: the known ones that were `found` or `missed`, and `false` ones."""

    found: tuple[str, ...]
    missed: tuple[str, ...]
    false: tuple[str, ...]


def findings_of(model: Model) -> Findings:
    """Read the motor rules and the learned landmarks as claims."""
    motors = model.schema.motor_names
    effects = []
    for rule in model.rules.rules:
        cause = rule.cause
        if cause.variable in motors and rule.effect.direction and cause.side:
            sign = cause.side * rule.effect.direction
            sensor = rule.effect.variable
            law = driving_law(model.rules, sensor)
            lag = law.value("time_constant") if law else 0.0
            effects.append(Effect(cause.variable, sensor, sign, rule.delay, lag))
    thresholds = {
        name: tuple(mark.value for mark in model.rules.landmarks_of(name) if mark.is_learned)
        for name in model.schema.names
    }
    return Findings(tuple(effects), thresholds)


def score(case: Case, findings: Findings) -> Score:
    verdicts = dict(_judge_known(case, findings))
    false = [
        f"{effect.motor} {_verb(effect.sign)} {effect.sensor}"
        for effect in findings.effects
        if case.effects.get((effect.motor, effect.sensor)) != effect.sign
        and (effect.motor, effect.sensor) not in case.also_true
    ]
    false += [
        f"landmark {variable} = {value:.4g}"
        for variable, values in findings.thresholds.items()
        if not findings.are_splits
        for value in values
        if not any(v == variable and a <= value <= b for v, (a, b) in case.landmarks + case.allowed)
    ]
    return Score(
        tuple(fact for fact, found in verdicts.items() if found),
        tuple(fact for fact, found in verdicts.items() if not found),
        tuple(dict.fromkeys(false)),
    )


def _verb(sign: int) -> str:
    return "raises" if sign > 0 else "lowers"


def _judge_known(case: Case, findings: Findings) -> Iterator[tuple[str, bool]]:
    for (motor, sensor), sign in case.effects.items():
        claims = [
            e for e in findings.effects if (e.motor, e.sensor, e.sign) == (motor, sensor, sign)
        ]
        yield f"{motor} {_verb(sign)} {sensor}", bool(claims)
        if case.delay:
            low, high = case.delay
            timely = [
                e.delay is not None and low <= e.delay + e.lag * case.is_shift <= high
                for e in claims
            ]
            yield f"{sensor} follows after {low:g} to {high:g}", bool(timely) and all(timely)
    for variable, (low, high) in case.landmarks:
        values = findings.thresholds.get(variable, ())
        yield f"landmark {variable} in {low:g}..{high:g}", any(low <= v <= high for v in values)


def _micromouse(file: int, wheel: str, band: Range) -> Case:
    motor, sensor = "motorCommand", f"{wheel}SpeedRpm"
    tolerance = 3 if file == 3 else 5  # 3 PWM, or one step of the sweep
    return Case(
        f"micromouse_pwm {file} {wheel}",
        f"micromouse_pwm/wheelSpeedCalibration{file}.csv",
        Selection((motor,), (sensor,)),
        {(motor, sensor): 1},
        landmarks=tuple((motor, (edge - tolerance, edge + tolerance)) for edge in band),
        allowed=((sensor, (-30, 30)),),  # the reading at rest
    )


def _sysid(sensor: str) -> Case:
    return Case(
        f"frc_sysid {sensor}",
        "frc_sysid/*.csv",
        Selection(("voltage",), (sensor,)),
        {("voltage", sensor): 1},
        landmarks=(("voltage", (-0.85, -0.6)), ("voltage", (0.6, 0.85))),
        allowed=(("velocity", (-1, 1)),),
    )


def _tanks(experiment: str) -> Case:
    pump, level = f"u{experiment}", f"y{experiment}"
    return Case(
        f"cascaded_tanks {experiment}",
        "cascaded_tanks/*.csv",
        Selection((pump,), (level,)),
        {(pump, level): 1},
        delay=(2, 60),
        landmarks=((level, (9.9, 10.1)),),
        allowed=((pump, (2, 4)),),  # inflow balances outflow somewhere in here
    )


def _turtlebot(name: str, twist: str) -> Case:
    forward, turn = f"{twist}/linear/x", f"{twist}/angular/z"
    speed, rate = "/odom/twist/twist/linear/x", "/odom/twist/twist/angular/z"
    yaw = "/odom/pose/pose/orientation/yaw"
    return Case(
        name,
        f"{name}/rosbag2*",
        Selection(("/cmd_vel",), (speed, rate, yaw)),
        {(forward, speed): 1, (turn, rate): 1, (turn, yaw): 1},
        delay=(0.1, 0.25),
        is_shift=True,
        allowed=((speed, (-0.005, 0.005)), (rate, (-0.03, 0.03))),
    )


_DEAD_BANDS = {
    2: {"left": (-40, 70), "right": (-40, 45)},
    3: {"left": (-39, 65), "right": (-39, 44)},
    4: {"left": (-40, 70), "right": (-45, 45)},
    5: {"left": (-40, 65), "right": (-40, 40)},
    6: {"left": (-40, 70), "right": (-40, 40)},
}
_ENCODERS = ("/sensor_state/left_encoder", "/sensor_state/right_encoder")

CASES = (
    *(
        _micromouse(file, wheel, band)
        for file, wheels in _DEAD_BANDS.items()
        for wheel, band in wheels.items()
    ),
    _sysid("position"),
    _sysid("velocity"),
    _tanks("Est"),
    _tanks("Val"),
    _turtlebot("tb3_mcap_odom", "/cmd_vel/twist"),
    _turtlebot("tb3_sqlite_landmarks", "/cmd_vel"),
    Case(
        "tb3_ros1_encoders",
        "tb3_ros1_encoders/*.bag",
        Selection(("/cmd_vel/linear/x", "/cmd_vel/angular/z"), _ENCODERS),
        {("/cmd_vel/linear/x", encoder): 1 for encoder in _ENCODERS},
    ),
    Case(
        "turtlesim_mcap",
        "turtlesim_mcap/subset",
        Selection(("/turtle1/cmd_vel",), ("/turtle1/pose/theta",)),
        {("/turtle1/cmd_vel/angular/z", "/turtle1/pose/theta"): 1},
    ),
    Case(
        "mrclam",
        "mrclam/*.csv",
        Selection(("forward", "turn"), angles=("bearing",)),
        {("forward", "range"): -1, ("turn", "bearing"): -1},
        also_true=(("forward", "bearing"),),  # driving on pushes a landmark to the side
        allowed=(("bearing", (-0.1, 0.1)),),  # and which side changes dead ahead
    ),
)
