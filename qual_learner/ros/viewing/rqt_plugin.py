"""The class that plugin.xml names."""

import argparse
import os
from pathlib import Path
from typing import Any

from rqt_gui_py.plugin import Plugin

from qual_learner.report.panel.window import Panel
from qual_learner.ros.viewing.remote import Remote


class ModelPlugin(Plugin):
    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName("qual_learner")
        parser = argparse.ArgumentParser(
            prog="rqt --standalone qual_learner --args", add_help=False
        )
        self.add_arguments(parser)
        model = parser.parse_args(context.argv()).model
        self._panel = Panel()
        name = f"rqt_qual_learner_{os.getpid()}_{context.serial_number()}"
        self._remote = Remote(self._panel, name, context.node.get_namespace())
        context.add_widget(self._panel)
        if model:
            self._remote.open(model)

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("model", nargs="?", type=Path, help="a saved model.json to open")

    def shutdown_plugin(self) -> None:
        self._remote.close()
