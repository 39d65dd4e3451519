"""The driver of a simulation, which arms itself and answers each command with a step."""

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from std_msgs.msg import Float64

from qual_learner.control.driver import Driver
from qual_learner.core.errors import InputError
from qual_learner.core.steps import Command, Observation, Scene
from qual_learner.ros import topics
from qual_learner.ros.base.link import twist_message
from qual_learner.ros.guard_interface import guard_status, serve
from qual_learner.ros.node import GraphNode
from qual_learner.ros.spinning import run_node


class DriverNode(GraphNode):
    """It never uses the robot file's `base.topic`, which may be a real robot's."""

    def __init__(self) -> None:
        super().__init__("driver")
        if not self.settings.lock_step:
            raise InputError("lock_step: a robot in real time is driven by hardware_driver.")
        self._driver = Driver(self.robot)
        self._scene: Scene | None = None
        self._observation: Observation | None = None
        self._command: Command | None = None
        self._state, self._reason = "driving", ""
        self._motor_publishers = []
        if self.parameter("publish_motors", False, "also publish cmd_vel, or motors/NAME for each"):
            outlets = [(Float64, f"motors/{name}") for name in self.robot.motors]
            self._motor_publishers = [
                self.create_publisher(kind, topic, 10)
                for kind, topic in ([(Twist, "cmd_vel")] if self.robot.base else outlets)
            ]
        self._send = self.sender(topics.STEP)
        if self._driver.fence:
            self.listen(topics.SCENE, lambda scene: self._take(scene=scene), urgent=False)
        self.listen(topics.OBSERVATION, lambda seen: self._take(observation=seen), urgent=False)
        self.listen(topics.COMMAND, lambda command: self._take(command=command))
        serve(self, "arm", lambda: self._switch("driving", ""))
        serve(self, "disarm", lambda: self._switch("disarmed", "disarmed"))
        serve(self, "stop", lambda: self._switch("fault", "emergency stop"))

    def is_ready(self) -> bool:
        heard = all(publisher.get_subscription_count() for publisher in self._motor_publishers)
        return heard and super().is_ready()

    def diagnose(self) -> list[DiagnosticStatus]:
        return [guard_status(self, self._state, self._reason)]

    def close(self) -> None:
        self._publish_motors(self._driver.rest)

    def _switch(self, state: str, reason: str) -> list[str]:
        self._state, self._reason = state, reason
        return []

    def _take(
        self,
        scene: Scene | None = None,
        observation: Observation | None = None,
        command: Command | None = None,
    ) -> None:
        if observation and not self._driver.fence:  # nothing reads a scene, so none is awaited
            scene = Scene(observation.tick, observation.time, {})
        scene = self._scene = scene or self._scene
        observation = self._observation = observation or self._observation
        command = self._command = command or self._command
        if not (scene and observation and command):
            return
        self._scene = self._observation = self._command = None
        if self._state == "driving":
            step = self._driver.drive(scene, observation, command)
            self._reason = step.override
        else:
            step = self._driver.hold(observation, command, self._reason)
        self._publish_motors(self._driver.output)
        self._send(step)

    def _publish_motors(self, motors: tuple[float, ...]) -> None:
        if not self._motor_publishers:
            return
        base = self.robot.base
        messages = (
            [twist_message(*base.twist(*motors))] if base else [Float64(data=m) for m in motors]
        )
        for publisher, message in zip(self._motor_publishers, messages, strict=True):
            publisher.publish(message)


def main() -> int:
    return run_node(DriverNode)
