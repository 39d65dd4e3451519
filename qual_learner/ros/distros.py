"""What Humble's rclpy 3.3 names differently, or lacks."""

from rclpy.node import Node
from rclpy.subscription import Subscription

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

__all__ = ["PublisherEventCallbacks", "SubscriptionEventCallbacks", "has_publisher"]


def has_publisher(node: Node, subscription: Subscription) -> bool:
    """Humble can't tell whether a publisher is matched, only that there is one."""
    if hasattr(subscription, "get_publisher_count"):
        return bool(subscription.get_publisher_count())
    return bool(node.count_publishers(subscription.topic_name))
