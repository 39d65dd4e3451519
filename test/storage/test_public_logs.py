"""Public recordings are read rightly with only their motors named."""

import numpy as np
import pandas as pd
import pytest

from qual_learner.storage.reading import read_recordings
from qual_learner.storage.recording import Selection

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]


@pytest.fixture
def read(shared_data):
    return lambda files, *motors: read_recordings(
        sorted(shared_data.glob(files)), Selection(motors)
    )


@pytest.mark.parametrize(
    ("files", "motors", "sensors", "segments"),
    [
        ("so101_lerobot/so101.csv", ["action"], [f"state.{joint}" for joint in JOINTS], 4),
        ("kingfisher_boat/lake.csv", ["port", "stbd"], ["speed", "heading"], 28),
        ("frc_sysid/*.csv", ["voltage"], ["position", "velocity"], 4),
        ("tclab/one_step.csv", ["Q1"], ["T1", "T2"], 1),
    ],
)
def test_no_reading_is_lost_and_no_index_is_a_sensor(
    read, shared_data, files, motors, sensors, segments
):
    trace = read(files, *motors).trace
    logged = pd.concat(map(pd.read_csv, sorted(shared_data.glob(files))))
    assert list(trace.schema.sensor_names) == sensors
    assert trace.segments[-1] + 1 == segments
    np.testing.assert_allclose(trace.values, logged[list(trace.schema.names)])


def test_a_heading_wraps_and_a_switch_is_boolean(read):
    assert read("kingfisher_boat/lake.csv", "port").trace.schema["heading"].period == 360
    assert read("bam_servo/*.csv", "goal_position").trace.schema["torque_enable"].is_boolean


def test_a_name_stands_for_its_numbered_columns(read):
    motors = read("sts3215_play/*.csv", "target pos").trace.schema.motor_names
    assert motors == ("target pos (5)", "target pos (3)", "target pos (4)")


def test_a_controllers_desired_positions_are_the_motors_and_keep_step_with_the_actual(read):
    pytest.importorskip("rosbags")
    trace = read("kuka_trajectory_bag/*.bag", "/arm_controller/state/desired").trace
    desired = [f"/arm_controller/state/desired/positions[{joint}]" for joint in range(6)]
    assert list(trace.schema.motor_names) == desired
    assert all("/actual/" in name for name in trace.schema.sensor_names)
    for name in desired:
        error = trace.column(name) - trace.column(name.replace("desired", "actual"))
        assert np.abs(error).max() < 0.0006


def test_turtlesims_commands_expire_to_zero(read):
    pytest.importorskip("rosbags")
    provenance = read("turtlesim_mcap/subset", "/turtle1/cmd_vel").provenance
    assert provenance.command_life == pytest.approx(1, abs=0.03)
    assert not provenance.command_rests
