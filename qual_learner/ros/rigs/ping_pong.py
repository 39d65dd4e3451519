"""Two bare rclpy nodes that pass a number to and fro: the yardstick for the graph's speed."""

import os
import subprocess
import sys
import time

import rclpy
from std_msgs.msg import Int64

from qual_learner.ros.graphs.graph import LOCAL_ONLY
from qual_learner.ros.topics import LATCHED

_PATIENCE = 600.0  # seconds


def round_trips_per_second(round_trips: int) -> float:
    """Start both nodes, each in its own process, and time them from the first answer on."""
    topic = f"ping_pong_{os.getpid()}"
    ping, pong = (
        [sys.executable, "-m", __name__, role, topic, str(round_trips)] for role in ("ping", "pong")
    )
    environment = os.environ | LOCAL_ONLY
    with subprocess.Popen(pong, env=environment, start_new_session=True) as other:
        try:
            return float(
                subprocess.check_output(
                    ping, env=environment, timeout=_PATIENCE, start_new_session=True
                )
            )
        finally:
            other.kill()


def _play(role: str, topic: str, round_trips: int) -> None:
    rclpy.init()
    node = rclpy.create_node(role)
    publisher = node.create_publisher(Int64, f"{topic}/{role}", LATCHED)
    began = 0.0

    def answer(message: Int64) -> None:
        nonlocal began
        began = began or time.perf_counter()
        if role == "ping" and message.data == round_trips:
            print(round_trips / (time.perf_counter() - began))
            raise SystemExit
        publisher.publish(Int64(data=message.data + (role == "ping")))

    other = "pong" if role == "ping" else "ping"
    node.create_subscription(Int64, f"{topic}/{other}", answer, LATCHED)
    if role == "ping":
        publisher.publish(Int64(data=0))
    rclpy.spin(node)


if __name__ == "__main__":
    _play(sys.argv[1], sys.argv[2], int(sys.argv[3]))
