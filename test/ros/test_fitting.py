"""A learner node when free-running: it merges requests, and outlives a fit that fails."""

import os
import signal
import time
from operator import attrgetter

import pytest

pytest.importorskip("qual_learner.msg", reason="needs ROS 2 and the built package")

import multiprocessing

import rclpy

from qual_learner.core.steps import Command, Observation, Step
from qual_learner.learners import fit_rules
from qual_learner.ros import topics
from qual_learner.ros.fitting import LearnerNode
from qual_learner.ros.node import GraphNode

PARAMETERS = ("robot:=ball", "lock_step:=false", "steps:=100")


@pytest.fixture
def nodes():
    words = [word for parameter in PARAMETERS for word in ("-p", parameter)]
    rclpy.init(args=["--ros-args", "-r", f"__ns:=/fitting_{os.getpid()}", *words])
    asked = attrgetter("refit_rules")
    learner = LearnerNode("learner", topics.RULES, fit_rules, attrgetter("rules"), asked)
    driver = GraphNode("driver")
    executor = rclpy.executors.SingleThreadedExecutor()
    for node in (learner, driver):
        executor.add_node(node)
    yield learner, driver, executor
    learner.close()
    executor.shutdown()
    for node in (learner, driver):
        node.destroy_node()
    rclpy.shutdown()


def test_requests_merge_and_a_killed_worker_is_replaced(nodes):
    learner, driver, executor = nodes
    send, fitted = driver.sender(topics.STEP), []
    driver.listen(topics.RULES, lambda model: fitted.append(model.steps), depth=100)
    others = set(multiprocessing.active_children())

    def spin_until(condition):
        deadline = time.monotonic() + 240
        while not condition():
            assert time.monotonic() < deadline
            executor.spin_once(timeout_sec=0.1)

    def send_steps(ticks):
        for tick in ticks:
            observation = Observation(tick, tick * 0.02, (1 + tick / 100, 0.0))
            send(Step(observation, Command(tick, (4, 5), refit_rules=True), (4, 5), 0))

    spin_until(lambda: learner.is_ready() and driver.count_subscribers("step"))
    send_steps(range(1))
    spin_until(lambda: learner.busy)
    (worker,) = set(multiprocessing.active_children()) - others
    os.kill(worker.pid, signal.SIGKILL)
    spin_until(lambda: not learner.busy)
    assert "the last model is kept" in learner.diagnose()[0].message

    send_steps(range(1, 100))
    spin_until(lambda: 100 in fitted)
    assert fitted[0] == 2
    assert len(fitted) < 10
    assert learner.diagnose()[0].message == "up to date"
