"""What joins the rqt panel to a run: its topics, its guard's state and its services."""

from pathlib import Path

from python_qt_binding.QtCore import QTimer
from python_qt_binding.QtWidgets import QFileDialog
from rclpy.task import Future
from std_srvs.srv import Trigger

from qual_learner.core.errors import InputError
from qual_learner.report.panel.window import Panel
from qual_learner.ros import topics
from qual_learner.ros.viewing.feed import POLL_PERIOD, Feed
from qual_learner.storage.model_file import load_model


class Remote:
    """All runs on Qt's thread, and nothing waits for an answer."""

    def __init__(self, panel: Panel, name: str, namespace: str) -> None:
        """In the root namespace, it joins a run by itself if there is just one."""
        self._panel, self._name = panel, name
        self._is_chosen = namespace != "/"
        self._join(namespace)
        panel.namespaces.textActivated.connect(self._choose)
        panel.requested.connect(self._request)
        panel.open.clicked.connect(self._browse)
        self._timer = QTimer(panel)
        self._timer.timeout.connect(self.poll)
        self._timer.start(round(1000 * POLL_PERIOD))

    def poll(self) -> None:
        try:
            self._refresh()
        except Exception:
            # On a signal, rqt shuts the plugin and ROS down from within whatever Python was doing.
            if self._timer.isActive() and self._feed.node.context.ok():
                raise

    def open(self, path: Path) -> None:
        try:
            self._panel.show_saved((path, load_model(path)))
            self._panel.message.clear()
        except (InputError, OSError) as error:
            self._panel.message.setText(str(error))

    def close(self) -> None:
        self._timer.stop()
        self._feed.close()

    def _refresh(self) -> None:
        panel = self._panel
        self._list_runs()
        if self._feed.poll():
            panel.show_run(self._feed.model, self._feed.activity)
        for name, client in self._clients.items():
            panel.buttons[name].setEnabled(client.service_is_ready())
        guard = self._feed.guard
        panel.guard.setText(f"Guard: {guard}" if guard else "No word from a driver")

    def _join(self, namespace: str) -> None:
        self._feed = Feed(self._name, namespace)
        node, panel = self._feed.node, self._panel
        self._clients = {name: node.create_client(Trigger, name) for name in panel.buttons}
        if panel.namespaces.findText(namespace) < 0:
            panel.namespaces.addItem(namespace)
        panel.namespaces.setCurrentText(namespace)
        panel.show_run(None, self._feed.activity)

    def _choose(self, namespace: str) -> None:
        self._is_chosen = True
        self._feed.close()
        self._join(namespace)

    def _list_runs(self) -> None:
        runs = [
            name.removesuffix(f"/{topics.MODEL.name}") or "/"
            for name, types in self._feed.node.get_topic_names_and_types()
            if "qual_learner/msg/Model" in types and self._feed.node.count_publishers(name)
        ]
        for namespace in runs:
            if self._panel.namespaces.findText(namespace) < 0:
                self._panel.namespaces.addItem(namespace)
        if len(runs) == 1 and not self._is_chosen:
            self._choose(runs[0])

    def _request(self, name: str) -> None:
        def report(future: Future) -> None:
            answer = future.result()
            refusal = "" if answer.success else f"{name.capitalize()}: refused. "
            self._panel.message.setText(refusal + answer.message)

        self._clients[name].call_async(Trigger.Request()).add_done_callback(report)
        self._panel.message.setText(f"{name.capitalize()}: asked, with no answer yet.")

    def _browse(self) -> None:
        # Not modal: the stop button must stay within reach.
        dialog = QFileDialog(self._panel, "Open a model", "", "Models (*.json)")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(lambda name: self.open(Path(name)))
        dialog.show()
