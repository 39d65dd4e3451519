import numpy as np
import pytest

from qual_learner.perception.freshness import FrameGate

PICTURES = np.random.default_rng(0).integers(0, 255, (60, 10, 10), np.uint8)


def passed(gate, stamps, pictures=PICTURES):
    frames = enumerate(zip(stamps, pictures, strict=False))
    return [i for i, (stamp, image) in frames if gate.is_due(stamp) and gate.is_new(image, stamp)]


@pytest.mark.parametrize(("rate", "every"), [(10, 1), (20, 1), (30, 2), (60, 3)])
def test_frames_pass_evenly_at_about_the_robots_step_despite_jitter(rate, every):
    stamps = 1e9 + (np.arange(60) + np.random.default_rng(1).uniform(-0.03, 0.03, 60)) / rate
    assert passed(FrameGate(0.05), stamps) == list(range(0, 60, every))


def test_a_repeated_stamp_is_stale():
    gate = FrameGate(0.05)
    assert passed(gate, [1.0, 1.1, 1.1, 1.1]) == [0, 1]
    assert "stamps" in gate.trouble


@pytest.mark.parametrize("buffers", [1, 4])
def test_repeated_pictures_are_frozen_unless_the_camera_is_noiseless(buffers):
    gate, pictures = FrameGate(0.05), [*PICTURES[:buffers]] * 3
    assert passed(gate, np.arange(12) / 10, pictures) == list(range(buffers))
    assert "frozen" in gate.trouble
    assert passed(FrameGate(0.05, True), np.arange(12) / 10, pictures) == list(range(3 * buffers))


def test_a_late_frame_is_dropped_but_a_clock_set_back_is_followed():
    assert passed(FrameGate(0.05), [1.0, 1.2, 1.1, 1.3]) == [0, 1, 3]
    gate = FrameGate(0.05)
    assert passed(gate, [50.0, 50.1, 3.0, 3.1]) == [0, 1, 3]
    assert gate.rewound


def test_a_burst_of_old_frames_is_dropped():
    assert passed(FrameGate(0.05), [1.0, 1.4, 1.1, 1.2, 1.3, 1.4, 1.5]) == [0, 1, 6]
