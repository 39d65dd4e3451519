"""Stands where ros_gz_bridge's parameter_bridge stands, on machines that can't install it.

It takes the same `config_file` parameter, and knows only the types that our worlds bridge.
"""

import os
import signal
from pathlib import Path

# isort: off
# First, so that the process gets conda-forge's C++ library, which is the newer.
import gz.transport14 as transport
from gz.msgs11 import camera_info_pb2, double_pb2, empty_pb2, image_pb2, int32_pb2, pose_pb2
from gz.msgs11 import clock_pb2, twist_pb2

# isort: on
import rclpy
import yaml
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Empty, Float64, Int32


def stamped(message, source):
    message.header.stamp.sec = source.header.stamp.sec
    message.header.stamp.nanosec = source.header.stamp.nsec
    return message


def image(source):
    assert source.pixel_format_type == image_pb2.RGB_INT8
    message = Image(width=source.width, height=source.height, step=source.step, encoding="rgb8")
    message.data.frombytes(source.data)
    return stamped(message, source)


def camera_info(source):
    message = CameraInfo(width=source.width, height=source.height, distortion_model="plumb_bob")
    message.d = list(source.distortion.k)
    message.k = list(source.intrinsics.k)
    message.r = list(source.rectification_matrix)
    message.p = list(source.projection.p)
    return stamped(message, source)


def pose(source):
    message = PoseStamped()
    for part, axes in (("position", "xyz"), ("orientation", "xyzw")):
        for axis in axes:
            setattr(getattr(message.pose, part), axis, getattr(getattr(source, part), axis))
    return stamped(message, source)


def clock(source):
    message = Clock()
    message.clock.sec, message.clock.nanosec = source.sim.sec, source.sim.nsec
    return message


def twist(source):
    linear, angular = ({a: getattr(v, a) for a in "xyz"} for v in (source.linear, source.angular))
    return twist_pb2.Twist(linear=linear, angular=angular)


PAIRS = {
    (direction, f"{ros.__module__.split('.')[0]}/msg/{ros.__name__}", gz.DESCRIPTOR.full_name): (
        (ros, gz, convert)
    )
    for direction, ros, gz, convert in [
        ("GZ_TO_ROS", Image, image_pb2.Image, image),
        ("GZ_TO_ROS", CameraInfo, camera_info_pb2.CameraInfo, camera_info),
        ("GZ_TO_ROS", PoseStamped, pose_pb2.Pose, pose),
        ("GZ_TO_ROS", Clock, clock_pb2.Clock, clock),
        ("GZ_TO_ROS", Empty, empty_pb2.Empty, lambda _: Empty()),
        ("GZ_TO_ROS", Int32, int32_pb2.Int32, lambda m: Int32(data=m.data)),
        ("ROS_TO_GZ", Twist, twist_pb2.Twist, twist),
        ("ROS_TO_GZ", Float64, double_pb2.Double, lambda m: double_pb2.Double(data=m.data)),
        ("ROS_TO_GZ", Int32, int32_pb2.Int32, lambda m: int32_pb2.Int32(data=m.data)),
    ]
}


def bridge(ros_node, gz_node, *, ros_topic_name, gz_topic_name, subscriber_queue=10, **pair):
    direction = pair.pop("direction")
    ros, gz, convert = PAIRS[direction, pair.pop("ros_type_name"), pair.pop("gz_type_name")]
    assert not pair, f"unknown keys: {pair}"
    if direction == "GZ_TO_ROS":
        publisher = ros_node.create_publisher(ros, ros_topic_name, 10)
        gz_node.subscribe(gz, gz_topic_name, lambda m: publisher.publish(convert(m)))
    else:
        publisher = gz_node.advertise(gz_topic_name, gz)
        ros_node.create_subscription(
            ros, ros_topic_name, lambda m: publisher.publish(convert(m)), subscriber_queue
        )


def main():
    # Gazebo's Python binding can crash while the interpreter shuts down.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    ros_node, gz_node = rclpy.create_node("ros_gz_bridge"), transport.Node()
    config = Path(ros_node.declare_parameter("config_file", "").value)
    for entry in yaml.safe_load(config.read_bytes()):
        bridge(ros_node, gz_node, **entry)
    ros_node.create_timer(0.2, lambda: None)  # Python sees a signal only when it wakes
    rclpy.spin(ros_node)


if __name__ == "__main__":
    main()
