"""The services and the diagnostics that the guard has, in simulation and on hardware alike."""

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_srvs.srv import Trigger

from qual_learner.ros.node import GraphNode

_LEVELS = {
    "driving": DiagnosticStatus.OK,
    "nudging": DiagnosticStatus.OK,
    "disarmed": DiagnosticStatus.WARN,
    "fault": DiagnosticStatus.ERROR,
}
_DONE = {
    "arm": "Armed: the robot may move now.",
    "disarm": "Disarmed.",
    "stop": "Stopped until armed again.",
    "recentre": "The fence will be laid around the robot when it is next armed.",
}


def serve(node: GraphNode, name: str, action: Callable[[], list[str]]) -> None:
    """Offer a Trigger service. `action` returns the problems that made it refuse, if any."""

    def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        problems = action()
        response.success, response.message = not problems, " ".join(problems) or _DONE[name]
        node.publish_diagnostics()
        return response

    node.create_service(Trigger, name, answer)


def find_guard(message: DiagnosticArray, namespace: str) -> DiagnosticStatus | None:
    """The entry of this namespace's guard, if the message has it."""
    for status in message.status:
        node, _, title = status.name.partition(": ")
        if title == "guard" and (node.rpartition("/")[0] or "/") == namespace:
            return status
    return None


def guard_status(node: GraphNode, state: str, reason: str, **values: Any) -> DiagnosticStatus:
    message = f"{state}: {reason}" if reason else state
    armed = state in ("nudging", "driving")
    return node.status(
        "guard", _LEVELS[state], message, armed=armed, state=state, reason=reason, **values
    )
