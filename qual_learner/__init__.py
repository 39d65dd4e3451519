"""Learn which command moves what, past which threshold, up to which limit."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line and the robot's own nodes stay light.
_HOMES = {
    "learn": "api",
    "predict": "api",
    "simulate": "api",
    "load_model": "storage.model_file",
    "save_model": "storage.model_file",
    "describe": "report.text",
    "summarise": "report.text",
    "InputError": "core.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qual_learner' has no attribute '{name}'")
    return getattr(import_module(f"qual_learner.{_HOMES[name]}"), name)
