"""The `reach` action. Its commands are the explorer's, so they pass through the guard."""

from dataclasses import dataclass

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from qual_learner.action import Reach
from qual_learner.control.goals import refuse_forbidden
from qual_learner.core.errors import InputError
from qual_learner.core.robot import Robot
from qual_learner.explore.explorer import Explorer
from qual_learner.plan.errand import USUAL_STEPS, Errand
from qual_learner.plan.goal import parse_goal

_PERIOD = 0.1  # seconds between feedback messages


@dataclass(frozen=True)
class _Request:
    handle: ServerGoalHandle
    errand: Errand
    ended: Future


class ReachServer:
    """A new goal replaces the present one. A bad one is aborted, as a rejection has no reason."""

    def __init__(self, node: Node, explorer: Explorer, robot: Robot) -> None:
        self._node, self._explorer, self._robot = node, explorer, robot
        self._requests: list[_Request] = []
        self._server = ActionServer(
            node,
            Reach,
            "reach",
            self._execute,
            cancel_callback=self._cancel,
            callback_group=ReentrantCallbackGroup(),
        )
        node.create_timer(_PERIOD, self._report)

    def end(self, verdict: str) -> None:
        """Give up the present goal, if there is one."""
        for request in self._requests:
            request.errand.end(verdict)

    async def _execute(self, handle: ServerGoalHandle) -> Reach.Result:
        try:
            refuse_forbidden(
                self._robot, parse_goal(handle.request.goal, self._robot.schema).ranges
            )
            errand = self._explorer.pursue(handle.request.goal, handle.request.steps or USUAL_STEPS)
        except InputError as error:
            handle.abort()
            return Reach.Result(reason=str(error))
        if handle.is_cancel_requested:
            errand.end("Cancelled.")
        request = _Request(handle, errand, Future(executor=self._node.executor))
        self._requests.append(request)
        await request.ended
        if errand.reached:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        self._node.get_logger().info(errand.verdict)
        return Reach.Result(reached=errand.reached, reason=errand.verdict, steps=errand.steps)

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        for request in self._requests:
            if request.handle is handle:
                request.errand.end("Cancelled.")
        return CancelResponse.ACCEPT

    def _report(self) -> None:
        for request in list(self._requests):
            errand = request.errand
            request.handle.publish_feedback(
                Reach.Feedback(steps=errand.steps, intent=errand.intent, plan=list(errand.plan))
            )
            if errand.verdict:
                self._requests.remove(request)
                request.ended.set_result(True)
