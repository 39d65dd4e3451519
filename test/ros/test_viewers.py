"""The inspector and the rqt panel, beside real node processes."""

import os
import shutil
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

os.environ["QT_QPA_PLATFORM"] = "offscreen"
pytest.importorskip("qual_learner.msg")

import rclpy
from visualization_msgs.msg import Marker, MarkerArray

from qual_learner.cli.main import main
from qual_learner.core.run_settings import RunSettings
from qual_learner.report.shapes import Frame
from qual_learner.ros import topics
from qual_learner.ros.graphs.graph import Graph, simulation_nodes
from qual_learner.ros.graphs.processes import started
from qual_learner.ros.graphs.viewers import FIXED_FRAME, viewer_nodes, write_rviz_config
from qual_learner.running import prepare_simulation
from qual_learner.storage.model_file import load_model
from qual_learner.storage.robot_file import load_robot

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 240  # seconds


@pytest.fixture
def node():
    rclpy.init()
    node = rclpy.create_node("test_viewers")
    yield node
    node.destroy_node()
    rclpy.shutdown()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("saved") / "run"
    assert main(["run", "ball_arena", "--steps", "200", "--out", str(out)]) == 0
    return out / "model.json"


def wait_for(condition, node, *also):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
        rclpy.spin_once(node, timeout_sec=0)
        for action in also:
            action()


def watch_markers(node, namespace):
    """A set that gathers the names of the layers that are drawn."""
    layers = set()

    def take(array):
        layers.update(marker.ns for marker in array.markers if marker.action == Marker.ADD)

    node.create_subscription(MarkerArray, f"/{namespace}/markers", take, topics.LATCHED)
    return layers


def test_the_panel_and_the_inspector_follow_a_live_run(node, saved, tmp_path):
    widgets = pytest.importorskip("python_qt_binding.QtWidgets")
    from qual_learner.report.panel.window import Panel
    from qual_learner.ros.viewing.remote import Remote

    application = widgets.QApplication.instance() or widgets.QApplication([])
    given = {"robot": "ball_arena", "out": str(tmp_path / "run"), "speed": 2.0, "steps": 10**6}
    settings, _ = prepare_simulation(given | {"patience": float(PATIENCE)})
    members = simulation_nodes(settings) + viewer_nodes("ball_arena", rviz=False)
    panel, layers = Panel(), watch_markers(node, "viewed")
    remote = Remote(panel, "test_panel", "/viewed")

    def until(condition):
        wait_for(condition, node, application.processEvents)

    def press(name, answer):
        until(panel.buttons[name].isEnabled)
        panel.buttons[name].click()
        until(lambda: panel.message.text().startswith(answer))

    with started(Graph(settings, members, "viewed")):
        until(lambda: "What the tree predicts" in panel.findings.toPlainText())
        until(lambda: panel.caption.text().startswith("Step "))
        until(lambda: layers >= {"objects", "trails", "sectors", "tree", "current", "experiment"})
        press("stop", "Stopped")
        until(lambda: panel.guard.text().startswith("Guard: fault"))
        press("save", "Saved")
        assert load_model(tmp_path / "run" / "model.json").tree.tree.nodes
        press("arm", "Armed")
        until(lambda: panel.guard.text() == "Guard: driving")

    remote.open(tmp_path / "run" / "trace.csv")
    assert "trace.csv" in panel.message.text()
    remote.open(saved)
    assert "Learned from 200 steps" in panel.findings.toPlainText()
    remote.close()


def test_a_saved_model_is_served_to_viewers_that_come_late(node, saved):
    settings = RunSettings("ball_arena", model=str(saved))
    with started(Graph(settings, viewer_nodes("ball_arena", rviz=False, serve=True), "served")):
        wait_for(lambda: node.count_publishers("/served/tree/model"), node)
        layers, models = watch_markers(node, "served"), []
        node.create_subscription(
            topics.MODEL.message_type, "/served/model", models.append, topics.LATCHED
        )
        wait_for(lambda: models and layers >= {"sectors", "fence", "tree", "findings"}, node)
    assert topics.MODEL.from_message(models[0]) == load_model(saved)


@pytest.mark.skipif(not shutil.which("ros2"), reason="upstream's ros2 command is not installed")
def test_the_launch_file_shows_a_saved_model(node, saved):
    pytest.importorskip("launch_ros")
    arguments = f"model:={saved}", "rviz:=false", "rqt:=false", "namespace:=launched"
    process = subprocess.Popen(["ros2", "launch", "qual_learner", "inspect.launch.py", *arguments])
    try:
        layers = watch_markers(node, "launched")
        wait_for(lambda: "sectors" in layers or process.poll() is not None, node)
    finally:
        process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0
    assert "sectors" in layers


def test_rqt_finds_and_can_import_the_plugin():
    pytest.importorskip("rqt_gui_py")
    listing = [sys.executable, "-m", "rqt_gui.main", "--force-discover", "--list-plugins"]
    found = subprocess.run(listing, capture_output=True, text=True, timeout=PATIENCE).stdout
    name = ElementTree.parse(ROOT / "plugin.xml").find("class").get("type")
    module, _, plugin = name.rpartition(".")
    assert name in found or f"qual_learner/{plugin}" in found
    assert hasattr(import_module(module), plugin)


def test_rvizs_view_takes_in_the_whole_floor():
    frame = Frame.of(load_robot("ball_arena"))
    config = yaml.safe_load(write_rviz_config(frame).read_bytes())
    view = config["Visualization Manager"]["Views"]["Current"]
    assert config["Visualization Manager"]["Global Options"]["Fixed Frame"] == FIXED_FRAME
    for centre, pixels in (("X", "Width"), ("Y", "Height")):
        assert abs(view[centre]) + 1.5 < config["Window Geometry"][pixels] / 2 / view["Scale"]
