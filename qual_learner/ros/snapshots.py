"""A few pictures from a ROS camera, for calibration."""

import os
import time

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CameraInfo

from qual_learner.core.camera import Camera, Image, Lens
from qual_learner.core.errors import InputError
from qual_learner.ros import images

_PATIENCE = 10.0  # seconds
_WAIT_FOR_LENS = 2.0


def take_snapshots(camera: Camera, count: int) -> tuple[list[Image], Lens | None]:
    """Up to `count` pictures from the camera's topic, and its lens if it publishes one."""
    try:
        validate_topic_name(camera.topic)
    except InvalidTopicNameException:
        raise InputError("no such file or device, and this is no topic's name.") from None
    pictures: list[images.ImageMessage] = []
    infos: list[CameraInfo] = []
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(f"calibrate_{os.getpid()}")
        images.CameraSubscriber(node, camera, pictures.append, infos.append)
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline and not (len(pictures) >= count and infos):
            rclpy.spin_once(node, timeout_sec=0.1)
            del pictures[:-count]
            if pictures:
                deadline = min(deadline, time.monotonic() + _WAIT_FOR_LENS)
        offered = [
            name
            for name, kinds in node.get_topic_names_and_types()
            if "Image" in kinds[0] and node.count_publishers(name)
        ]
        node.destroy_node()
    finally:
        rclpy.shutdown()
    if not pictures:
        raise InputError(
            f"no such file, and no image came on this topic in {_PATIENCE:g} s. "
            f"Image topics: {', '.join(offered) or 'none; start the camera driver'}."
        )
    lens = images.lens_from_message(infos[-1], camera.topic) if infos else None
    return [images.image_from_message(picture) for picture in pictures], lens
