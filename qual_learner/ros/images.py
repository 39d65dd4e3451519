"""Pictures and lenses as ROS messages, and the two ends of an image topic."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import cv2
import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.subscription import Subscription
from sensor_msgs import msg
from std_msgs.msg import Header

from qual_learner.core.camera import Camera, Image, Lens
from qual_learner.core.errors import InputError
from qual_learner.core.records import from_plain
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Scene
from qual_learner.perception.encodings import decode_compressed, decode_raw, encode_raw
from qual_learner.ros import topics
from qual_learner.ros.conversions import stamp_of
from qual_learner.ros.distros import has_publisher
from qual_learner.sim.camera import SimulatedCamera

# A scene without poses, which gives the image of the same time its tick and its reset flag.
CUE = replace(topics.SCENE, name="cue")

ImageMessage: TypeAlias = msg.Image | msg.CompressedImage

_TYPES = {
    "sensor_msgs/msg/Image": msg.Image,
    "sensor_msgs/msg/CompressedImage": msg.CompressedImage,
}
_LATCHING = DurabilityPolicy.TRANSIENT_LOCAL
_LOOK_EVERY = 0.2  # seconds
_LOOKS_IN_VAIN = 10


def image_from_message(message: ImageMessage) -> Image:
    data = memoryview(message.data)
    if isinstance(message, msg.CompressedImage):
        image = decode_compressed(data)
        # image_transport's name for a file whose red and blue were swapped before it was packed
        is_swapped = "compressed rgb" in message.format
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if is_swapped else image
    return decode_raw(data, message.encoding, message.width, message.height, message.step)


def image_to_message(image: Image, stamp: float, encoding: str = "bgr8") -> msg.Image:
    rows = np.ascontiguousarray(encode_raw(image, encoding))
    height, width = image.shape[:2]
    message = msg.Image(
        header=_header(stamp), height=height, width=width, encoding=encoding, step=rows.shape[1]
    )
    message.data.frombytes(rows.data.cast("B"))  # assigning it checks each byte, in Python
    return message


def compressed_to_message(image: Image, stamp: float) -> msg.CompressedImage:
    message = msg.CompressedImage(header=_header(stamp), format="bgr8; jpeg compressed bgr8")
    message.data.frombytes(cv2.imencode(".jpg", image)[1].tobytes())
    return message


def lens_to_message(lens: Lens, stamp: float) -> msg.CameraInfo:
    return msg.CameraInfo(
        header=_header(stamp),
        width=lens.resolution[0],
        height=lens.resolution[1],
        distortion_model=lens.model,
        d=[float(value) for value in lens.distortion or (0,) * 5],
        k=lens.intrinsics.ravel().tolist(),
        r=np.eye(3).ravel().tolist(),
        p=np.column_stack([lens.intrinsics, np.zeros(3)]).ravel().tolist(),
    )


def lens_from_message(message: msg.CameraInfo, topic: str = "") -> Lens | None:
    """The lens of the images on `topic`, or None if the camera says that it is uncalibrated."""
    if not message.k[0]:
        return None
    # By image_proc's convention, image_rect and the like are undistorted already, to P.
    rectified = "_rect" in topic
    matrix = message.p[[0, 5, 2, 6]] if rectified else message.k[[0, 4, 2, 5]]
    roi = message.roi  # the part of the sensor that is sent; all zero means the whole
    described = {
        "resolution": [roi.width or message.width, roi.height or message.height],
        "matrix": (matrix - [0, 0, roi.x_offset, roi.y_offset]).tolist(),
    }
    if any(message.d) and not rectified:
        described |= {"distortion": list(message.d), "model": message.distortion_model}
    return from_plain(Lens, described, "CameraInfo")


def _header(stamp: float) -> Header:
    return Header(stamp=stamp_of(stamp), frame_id="camera")


class CameraSubscriber:
    """Takes a camera's images in whatever type and quality of service they are published.

    A reliable subscriber gets nothing from a best-effort publisher, and a best-effort one loses
    many large pictures, so it looks to see which there is. Only with `replay` is it sent a picture
    from before it subscribed.
    """

    def __init__(
        self,
        node: Node,
        camera: Camera,
        on_image: Callable[[ImageMessage], object],
        on_info: Callable[[msg.CameraInfo], object],
        replay: bool = False,
    ) -> None:
        self._node = node
        self._replay = replay
        self._on_image = on_image
        self.topic = node.resolve_topic_name(camera.topic)
        self._subscription: Subscription | None = None
        self._terms: tuple[Any, ...] = ()
        info_topic = replace(camera, topic=self.topic).camera_info_topic
        node.create_subscription(msg.CameraInfo, info_topic, on_info, qos_profile_sensor_data)
        self._likely = "sensor_msgs/msg/" + ("CompressedImage" if camera.compressed else "Image")
        self._looks = 0
        node.create_timer(_LOOK_EVERY, self._match_publisher)

    @property
    def connected(self) -> bool:
        return bool(self._subscription and has_publisher(self._node, self._subscription))

    def _match_publisher(self) -> None:
        offers = self._node.get_publishers_info_by_topic(self.topic)
        self._looks += 1
        if not offers:
            # A Discovery Server tells its clients only of the topics that they subscribe to.
            if not (self._terms or self._replay) and self._looks > _LOOKS_IN_VAIN:
                self._subscribe(self._likely, False, False)
            return
        kind = offers[0].topic_type
        if kind not in _TYPES:
            raise InputError(f"{self.topic} carries {kind}; expected {' or '.join(_TYPES)}.")
        reliable = all(o.qos_profile.reliability == ReliabilityPolicy.RELIABLE for o in offers)
        latched = self._replay and all(o.qos_profile.durability == _LATCHING for o in offers)
        if (kind, reliable, latched) != self._terms:
            self._subscribe(kind, reliable, latched)

    def _subscribe(self, kind: str, reliable: bool, latched: bool) -> None:
        self._terms = (kind, reliable, latched)
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        qos = QoSProfile(
            depth=1,  # only the newest picture matters
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=_LATCHING if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.create_subscription(
            _TYPES[kind], self.topic, self._on_image, qos
        )


class CameraPublisher:
    """Shows a built-in world's scenes to the tracker, as pictures."""

    def __init__(self, node: Node, robot: Robot, rng: np.random.Generator) -> None:
        self._drawing = SimulatedCamera(robot, rng)
        self._camera = camera = robot.camera or Camera()
        self._schema = robot.schema
        kind = msg.CompressedImage if camera.compressed else msg.Image
        self._images = node.create_publisher(kind, camera.topic, topics.LATCHED)
        self._cues = node.create_publisher(CUE.message_type, CUE.name, CUE.qos(lock_step=True))

    def publish(self, scene: Scene) -> None:
        pack = compressed_to_message if self._camera.compressed else image_to_message
        self._images.publish(pack(self._drawing.draw(scene), scene.time))
        self._cues.publish(CUE.to_message(replace(scene, poses={}), self._schema))
