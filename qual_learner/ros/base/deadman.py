"""A second process that stops the base if the driver dies or hangs.

The driver starts it and feeds it through a pipe. The system closes that pipe however the driver
ends, and no network is involved.
"""

import json
import os
import select
import signal
import struct
import subprocess
import sys
import time
from contextlib import suppress

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from qual_learner.core.base import Base
from qual_learner.ros.base.link import BaseLink

NAME = "deadman"

_FEED = struct.Struct("?d")  # whether the base may be moving, and its clock's skew
_LAST_STOPS = 1.0  # s
_POLL = 0.02  # s


class Deadman:
    """The driver's end of the pipe."""

    def __init__(self, namespace: str, topic: str, base: Base, timeout: float) -> None:
        arguments = json.dumps([namespace, topic, base.stamped, base.frame, timeout])
        source, self._pipe = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, arguments],
            stdin=source,
            cwd="/",  # -m imports from the working folder first
            start_new_session=True,  # a signal to the driver's whole group must spare it
        )
        os.close(source)
        os.set_blocking(self._pipe, False)

    def feed(self, moving: bool, skew: float) -> bool:
        """Show that the driver is alive, and tell whether the deadman is."""
        try:
            os.write(self._pipe, _FEED.pack(moving, skew))
        except OSError:
            return False
        return self._process.poll() is None

    def dismiss(self) -> None:
        os.close(self._pipe)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2 * _LAST_STOPS)


def _keep_watch(namespace: str, topic: str, stamped: bool, frame: str, timeout: float) -> None:
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = Node(NAME, namespace=namespace, start_parameter_services=False, enable_rosout=False)
    link = BaseLink(node, topic, stamped, frame)
    moving, fed_at = False, time.monotonic()
    while not signals:
        if select.select([sys.stdin], [], [], _POLL)[0]:
            fed = os.read(sys.stdin.fileno(), 4096 * _FEED.size)
            if not fed:
                break
            (moving, link.skew), fed_at = _FEED.unpack(fed[-_FEED.size :]), time.monotonic()
        elif moving and time.monotonic() - fed_at > timeout:
            link.send(0.0, 0.0)
    if moving:
        link.stop_for(_LAST_STOPS)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    _keep_watch(*json.loads(sys.argv[1]))
