import time

import pytest

from qual_learner.bench.learning import watch
from qual_learner.core.model import Model
from qual_learner.running import prepare_simulation
from qual_learner.storage.model_file import save_model
from qual_learner.storage.robot_file import load_robot

rclpy = pytest.importorskip("rclpy")

from action_msgs.msg import GoalStatus  # noqa: E402
from qual_learner.action import Reach  # noqa: E402
from rclpy.action import ActionClient  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402

from qual_learner.ros.graphs import graph  # noqa: E402
from qual_learner.ros.graphs.processes import started  # noqa: E402

PATIENCE = 180


class Caller:
    def __init__(self, context):
        node = rclpy.create_node("caller", namespace="goals", context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(node)
        self.client = ActionClient(node, Reach, "reach")
        self.feedback = []
        assert self.client.wait_for_server(PATIENCE)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            self.executor.spin_once(0.1)

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def send(self, goal):
        self.feedback.clear()
        request = Reach.Goal(goal=goal, steps=10**6)
        sent = self.client.send_goal_async(request, lambda m: self.feedback.append(m.feedback))
        return self.wait(sent)

    def outcome(self, handle):
        response = self.wait(handle.get_result_async())
        return response.status, response.result.reason


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    folder, robot = tmp_path_factory.mktemp("reach"), load_robot("baby")
    save_model(Model(robot.schema, watch(robot, 0, 3000).models[-1]), folder / "loaded.json")
    given = {"strategy": "goals", "model": str(folder / "loaded.json"), "out": str(folder / "run")}
    settings, _ = prepare_simulation({**given, "speed": 0.5, "patience": float(PATIENCE)})
    context = rclpy.Context()
    rclpy.init(context=context)
    with started(graph.Graph(settings, graph.simulation_nodes(settings), "goals")):
        yield Caller(context)
    rclpy.shutdown(context=context)


def test_a_goal_is_reached_with_feedback(caller):
    outcome = caller.outcome(caller.send("h_x<-1.5"))
    assert outcome == (GoalStatus.STATUS_SUCCEEDED, "Reached h_x < -1.5.")
    assert any("when u_x is below" in stage for each in caller.feedback for stage in each.plan)


@pytest.mark.parametrize(("goal", "reason"), [("h_x>3", "landmark"), ("hx>0", "no sensor")])
def test_a_bad_goal_is_aborted_with_its_reason(caller, goal, reason):
    status, text = caller.outcome(caller.send(goal))
    assert status == GoalStatus.STATUS_ABORTED
    assert reason in text


def test_a_goal_can_be_replaced_and_cancelled(caller):
    too_narrow = "1<h_y<1.000000000001"
    first, second = caller.send(too_narrow), caller.send(too_narrow)
    assert caller.outcome(first)[1].startswith("Replaced")
    caller.wait(second.cancel_goal_async())
    assert caller.outcome(second) == (GoalStatus.STATUS_CANCELED, "Cancelled.")
