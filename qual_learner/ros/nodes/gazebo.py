"""Gazebo as a lock-step world: it stays paused, and is advanced by one frame for each step.

So a slow machine makes a run slower, and changes nothing else.
"""

from functools import partial
from pathlib import Path

from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped, Twist
from sensor_msgs.msg import Image
from std_msgs.msg import Empty, Float64, Int32

from qual_learner.control.driver import Driver
from qual_learner.core.errors import InputError
from qual_learner.core.steps import Scene
from qual_learner.ros import topics
from qual_learner.ros.conversions import seconds_of
from qual_learner.ros.fields import read_pose
from qual_learner.ros.images import CUE
from qual_learner.ros.lock_step import Pacer
from qual_learner.ros.node import GraphNode
from qual_learner.ros.spinning import run_node
from qual_learner.sim.block_keeper import FALLEN_BELOW, Point, keeper_of
from qual_learner.sim.gazebo_bridge import RECEIPTS, outlets_of
from qual_learner.sim.gazebo_sdf import ADVANCE, ADVANCES_PER_STEP, FIRST_PLACE, HELLO
from qual_learner.storage.runs.pose_log import POSES, PoseLog
from qual_learner.worlds import world_generator

_WARM_UP_PERIOD = 0.25  # seconds
_USUAL_WARM_UP = 30.0
# Gazebo's Sensors system can deadlock if steps are queued while it draws its first picture. So the
# warm-up asks for one frame, and for another only if that one seems to be lost.
_POLLS_PER_FRAME = 40
_MOTOR_PATIENCE = 15.0  # from Gazebo's first answer, by when it is connected to the bridge


class MotorCheck:
    """Commands each motor to rest, until Gazebo has given a receipt for it."""

    def __init__(self, node: GraphNode) -> None:
        self._node = node
        self._unheard = dict(enumerate(outlets_of(node.robot)))
        self._waited = 0.0
        rest = Driver(node.robot).rest
        self._commands = [Twist()] if node.robot.base else [Float64(data=value) for value in rest]
        self._publishers = [
            node.create_publisher(type(command), outlet.topic, 1)
            for command, outlet in zip(self._commands, self._unheard.values(), strict=True)
        ]
        self._receipts = node.create_subscription(
            Int32, RECEIPTS, lambda receipt: self._unheard.pop(receipt.data, None), 10
        )

    def poll(self) -> bool:
        """Say whether all have arrived, and if so leave their topics to the driver."""
        if not self._unheard:
            self._node.destroy_subscription(self._receipts)
            for publisher in self._publishers:
                self._node.destroy_publisher(publisher)
            return True
        if self._waited >= _MOTOR_PATIENCE:
            raise InputError(
                f"Commands for {', '.join(map(str, self._unheard.values()))} did not reach Gazebo "
                f"in {_MOTOR_PATIENCE:g} s, so the run has not begun. The bridge file should take "
                f"{type(self._commands[0]).__name__} from there to "
                f"{next(iter(self._unheard.values())).gz_type}. If it does, Gazebo has missed the "
                "connection: start again."
            )
        self._waited += _WARM_UP_PERIOD
        for index in self._unheard:
            self._publishers[index].publish(self._commands[index])
        return False


class GazeboNode(GraphNode):
    """With the camera it cues the tracker. Without, it makes scenes of the true poses."""

    def __init__(self) -> None:
        super().__init__("gazebo")
        settings = self.settings
        self._keeper = keeper_of(self.robot, world_generator(settings.seed, settings.start))
        self._answered = False
        self._motor_check: MotorCheck | None = MotorCheck(self)
        self._polls = 0
        self._frame = 0  # the frames that Gazebo has been asked for
        self._tick = 0
        self._is_awaited = self._has_goal = False
        self._latest: dict[str, PoseStamped] = {}
        self._requests = self.create_publisher(Int32, "gazebo/request", 100)
        self.create_subscription(Empty, "gazebo/answer", self._take_answer, 10)
        self.create_subscription(
            GoalStatusArray, "reach/_action/status", self._take_goals, topics.LATCHED
        )
        for name in self.robot.objects:
            take = partial(self._take_pose, name)
            self.create_subscription(PoseStamped, f"gazebo/{name}/pose", take, 10)

        self._log: PoseLog | None = None
        self._first_image = None
        if settings.camera and self.robot.camera:
            self._log = PoseLog(Path(settings.out, POSES))
            self.listen(topics.SCENE, self._log.record)
            self._first_image = self.create_subscription(
                Image, self.robot.camera.topic, self._take_first_image, 1, raw=True
            )
        self._show = self.sender(CUE if settings.camera else topics.SCENE)
        self._warming_up = self.create_timer(_WARM_UP_PERIOD, self._warm_up)
        Pacer(self, self._next_scene, lambda _: self._next_scene())

    def is_ready(self) -> bool:
        return super().is_ready() and self._warming_up.is_canceled()

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _warm_up(self) -> None:
        """Wait until requests and commands get through, then run until poses and images return."""
        if not self._answered:
            silent = ["gazebo/answer"]
            self._request(HELLO)
        elif self._motor_check and not self._motor_check.poll():
            return
        else:
            self._motor_check = None
            silent = [f"gazebo/{n}/pose" for n in self.robot.objects if n not in self._latest]
            silent += [self._first_image.topic] if self._first_image else []
            if not silent:
                self._warming_up.cancel()
                self.beat()
                return
            if self._polls % _POLLS_PER_FRAME == 0:
                self._advance()
            self._polls += 1
        self.get_logger().warning(
            f"Nothing has come from Gazebo on {', '.join(silent)}. Check the world's bridge file.",
            skip_first=True,
            throttle_duration_sec=_USUAL_WARM_UP,
        )

    def _take_answer(self, _: Empty) -> None:
        if not self._answered:
            self._answered = True
            # TriggeredPublisher has a race that can hold its latest service call back until the
            # next. So we keep one request ahead, and a command may act a fifth of a step late.
            self._request(ADVANCE)

    def _take_first_image(self, _: bytes) -> None:
        if self._first_image:
            self.destroy_subscription(self._first_image)
            self._first_image = None
            self._warming_up.reset()  # Gazebo has not quite finished with it

    def _take_goals(self, goals: GoalStatusArray) -> None:
        self._has_goal = any(g.status == GoalStatus.STATUS_EXECUTING for g in goals.status_list)

    def _next_scene(self) -> None:
        self._is_awaited = True
        self._advance()

    def _advance(self) -> None:
        self._frame += 1
        for _ in range(ADVANCES_PER_STEP):
            self._request(ADVANCE)

    def _request(self, request: int) -> None:
        self._requests.publish(Int32(data=request))

    def _take_pose(self, name: str, message: PoseStamped) -> None:
        self._latest[name] = message
        frames = {
            round(seconds_of(m.header.stamp) / self.robot.step) for m in self._latest.values()
        }
        if self._is_awaited and frames == {self._frame}:
            self._is_awaited = False
            self._observe(seconds_of(message.header.stamp))

    def _observe(self, time: float) -> None:
        reset = False
        if self._keeper:
            hand, block = _point(self._latest["hand"]), _point(self._latest["block"])
            reset, place = self._keeper.watch(hand, block, hands_off=self._has_goal)
            if place is not None:
                self._request(FIRST_PLACE + place)
        truth = {
            name: (pose, message.pose.position.z)
            for name, message in self._latest.items()
            if (pose := read_pose(message))
        }
        poses = {}
        if self._log:
            self._log.expect(self._tick, truth)
        else:
            poses = {name: pose for name, (pose, z) in truth.items() if z > FALLEN_BELOW}
        self._show(Scene(self._tick, time, poses, reset=reset))
        self._tick += 1


def _point(message: PoseStamped) -> Point:
    position = message.pose.position
    return position.x, position.y, position.z


def main() -> int:
    return run_node(GazeboNode)
