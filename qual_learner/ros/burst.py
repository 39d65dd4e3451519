"""Serving a node's subscriptions while their messages come thick and fast, as in lock-step.

rclpy's executor gathers every timer, service and event anew, twice, for each message, which is
most of a step's cost. This waits on the subscriptions alone, as rclpy's `wait_for_message` does.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

_LONGEST_BURST = 0.02  # seconds, after which timers and services have their turn
_LULL = 10_000_000  # nanoseconds without a message, which end a burst


def serve_burst(node: Node, is_over: Callable[[], bool]) -> None:
    subscriptions = list(node.subscriptions)
    if not subscriptions:
        return
    with ExitStack() as held:  # a callback may destroy a subscription; this puts that off
        for subscription in subscriptions:
            held.enter_context(subscription.handle)
        waiting = rclpy_implementation.WaitSet(
            len(subscriptions), 0, 0, 0, 0, 0, node.context.handle
        )
        deadline = time.monotonic() + _LONGEST_BURST
        while time.monotonic() < deadline and not is_over():
            waiting.clear_entities()
            for subscription in subscriptions:
                waiting.add_subscription(subscription.handle)
            waiting.wait(_LULL)
            ready = waiting.get_ready_entities("subscription")
            if not ready:
                return
            for subscription in subscriptions:
                handle = subscription.handle
                if handle.pointer in ready and (
                    taken := handle.take_message(subscription.msg_type, subscription.raw)
                ):
                    subscription.callback(taken[0])
