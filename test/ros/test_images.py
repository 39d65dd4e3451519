import numpy as np
import pytest

pytest.importorskip("qual_learner.msg", reason="needs ROS 2 and the built package")

from sensor_msgs.msg import RegionOfInterest

from qual_learner.core.camera import Lens
from qual_learner.ros import images


def test_a_cropped_picture_has_the_lens_of_its_part_of_the_sensor():
    message = images.lens_to_message(Lens((1280, 720), (700, 700, 640, 360)), 0.0)
    message.roi = RegionOfInterest(x_offset=200, y_offset=100, width=640, height=480)
    assert images.lens_from_message(message) == Lens((640, 480), (700, 700, 440, 260))


@pytest.mark.parametrize(("packed_as", "red"), [("bgr8", 2), ("rgb8", 0)])
def test_a_compressed_picture_says_in_which_order_its_colours_were_packed(packed_as, red):
    packed = np.zeros((16, 16, 3), np.uint8)
    packed[..., red] = 255
    message = images.compressed_to_message(packed, 0.0)
    message.format = f"rgb8; jpeg compressed {packed_as}"
    assert images.image_from_message(message)[8, 8].argmax() == 2
