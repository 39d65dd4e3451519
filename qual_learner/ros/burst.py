"""Serving a node's subscriptions while their messages come thick and fast, as in lock-step.

rclpy's executor gathers every timer, service and event anew, twice, for each message, which is
most of a step's cost. This uses a bare wait set, as rclpy's `wait_for_message` does. (Its
experimental EventsExecutor is no faster here, and in 7.1.6 its `spin_once` serves nothing.)
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.subscription import Subscription

from qual_learner.ros.node import GraphNode

_LONGEST_BURST = 0.05  # seconds, after which timers and services have their turn
_LULL = 0.01  # seconds without a message, which end a burst
_MOST_AT_ONCE = 100  # messages from one topic


def serve_burst(node: GraphNode) -> None:
    """Waking costs more than a message, so a node that is up to date wakes only for urgent ones."""
    urgent = [each for each in node.subscriptions if each not in node.unhurried]
    everything = [*node.unhurried, *urgent]
    if not everything:
        return
    with ExitStack() as held:  # a callback may destroy a subscription; this puts that off
        for subscription in everything:
            held.enter_context(subscription.handle)
        room = (len(everything), 0, 0, 0, 0, 0)  # for subscriptions, and for nothing else
        wait_set = rclpy_implementation.WaitSet(*room, node.context.handle)
        awaited, deadline = everything, time.monotonic() + _LONGEST_BURST
        while time.monotonic() < deadline and node.exit_status is None:
            _wait(wait_set, awaited)
            count = node.count
            if not sum(map(_serve, everything)):
                return
            awaited = everything if node.count == count else urgent


def _wait(wait_set: Any, subscriptions: Sequence[Subscription]) -> None:
    if not subscriptions:
        time.sleep(_LULL)
        return
    wait_set.clear_entities()
    for subscription in subscriptions:
        wait_set.add_subscription(subscription.handle)
    wait_set.wait(round(_LULL * 1e9))


def _serve(subscription: Subscription) -> int:
    """Take the messages that have come, and count them."""
    for served in range(_MOST_AT_ONCE):
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return served
        subscription.callback(taken[0])
    return _MOST_AT_ONCE
