"""Running one node as a process, to an orderly end."""

import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from qual_learner.core.errors import InputError
from qual_learner.ros.burst import serve_burst
from qual_learner.ros.graphs.graph import BAD_INPUT, RECORDER
from qual_learner.ros.node import GraphNode

_LONGEST_FAREWELL = 20  # seconds, after which the system ends the process


def run_node(make_node: Callable[[], GraphNode]) -> int:
    """Spin a node until it finishes or is told to stop, and give its exit status.

    A signal is noticed when the node next wakes, which its fastest timer guarantees.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # nohup
            signal.signal(number, lambda number, _: signals.append(number))
    # rclpy's own handler would shut the context down before a last stop command could go out.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        is_recorder = node.get_name() == RECORDER
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while node.exit_status is None and not signals:
                executor.spin_once()
                if node.settings.lock_step:
                    serve_burst(node)
        finally:
            node.close()
            # Fast DDS can spin for ever, holding the GIL, as it takes leave of a killed peer.
            signal.alarm(_LONGEST_FAREWELL)
            executor.shutdown()
            node.destroy_node()
        if node.exit_status is None and signals[0] != signal.SIGINT and is_recorder:
            return 128 + signals[0]  # its success would be taken for the run's
        return node.exit_status or 0
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    finally:
        rclpy.shutdown()
        # Ctrl-C comes from the terminal and again from launch, when Python no longer handles it.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
