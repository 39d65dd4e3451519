"""The public recordings of real machines, and which of their variables are motors."""

from dataclasses import dataclass
from pathlib import Path

from qual_learner.core.errors import InputError

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
KUKA = "/arm_controller/state/{}/positions[{}]"
_ODOMETRY = ("/odom/twist/twist/linear/x", "/odom/twist/twist/angular/z")


@dataclass(frozen=True)
class Recording:
    """Files of one machine.

    Attributes:
        sensors: Those that the motors are known to move.
    """

    files: str
    motors: tuple[str, ...]
    sensors: tuple[str, ...]

    def paths(self, data: Path) -> list[Path]:
        if not (paths := sorted(data.glob(self.files))):
            raise InputError(f"{data}: it has no {self.files}. Give the public recordings' folder.")
        return paths


RECORDINGS = {
    "bam_servo": Recording("bam_servo/*.csv", ("goal_position",), ("position",)),
    "dart_throttle": Recording("dart_car/throttle/*", ("throttle", "steering"), ("vel encoder",)),
    "dart_steering": Recording("dart_car/steering/*", ("throttle", "steering"), ("W (IMU)",)),
    "frc_swerve": Recording(
        "frc_swerve/*.csv", ("volts_l", "volts_r"), ("pos_l", "pos_r", "vel_l", "vel_r")
    ),
    "kingfisher_boat": Recording(
        "kingfisher_boat/lake.csv", ("port", "stbd"), ("speed", "heading")
    ),
    "kuka": Recording(
        "kuka_trajectory_bag/*.bag",
        tuple(KUKA.format("desired", joint) for joint in range(6)),
        tuple(KUKA.format("actual", joint) for joint in range(6)),
    ),
    "so101": Recording(
        "so101_lerobot/so101.csv",
        tuple(f"action.{joint}" for joint in JOINTS),
        tuple(f"state.{joint}" for joint in JOINTS),
    ),
    "sts3215": Recording(
        "sts3215_play/*.csv",
        tuple(f"target pos ({servo})" for servo in (3, 4, 5)),
        tuple(f"pos ({servo})" for servo in (3, 4, 5)),
    ),
    "tclab_one_step": Recording("tclab/one_step.csv", ("Q1",), ("T1", "T2")),
    "tclab_two_heaters": Recording(
        "tclab/two_heaters.txt",
        ("Heater 1 (%)", "Heater 2 (%)"),
        ("Temperature 1 (degC)", "Temperature 2 (degC)"),
    ),
    "frc_sysid": Recording("frc_sysid/*.csv", ("voltage",), ("position", "velocity")),
    "cascaded_tanks": Recording("cascaded_tanks/*.csv", ("uEst",), ("yEst",)),
    "micromouse": Recording(
        "micromouse_pwm/wheelSpeedCalibration[2-6].csv",
        ("motorCommand",),
        ("leftSpeedRpm", "rightSpeedRpm"),
    ),
    "tb3_mcap": Recording(
        "tb3_mcap_odom/rosbag2*", ("/cmd_vel/twist/linear/x", "/cmd_vel/twist/angular/z"), _ODOMETRY
    ),
    "tb3_sqlite": Recording(
        "tb3_sqlite_landmarks/rosbag2*", ("/cmd_vel/linear/x", "/cmd_vel/angular/z"), _ODOMETRY
    ),
    "tb3_encoders": Recording(
        "tb3_ros1_encoders/*.bag",
        ("/cmd_vel/linear/x", "/cmd_vel/angular/z"),
        ("/sensor_state/left_encoder", "/sensor_state/right_encoder"),
    ),
}
