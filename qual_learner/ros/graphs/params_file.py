"""The run's settings in a ROS parameter file. The launch must know them before any node starts."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import DESCRIPTIONS

_EVERY_NODE = "/**"


def read_params_file(path: Path, names: Collection[str]) -> dict[str, str]:
    """The values of `names` for every node, as the text of launch arguments."""
    try:
        document = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"params_file: {error}") from None
    sections = dict(_sections(document, ""))
    if not sections:
        raise InputError(f"{path}: expected `{_EVERY_NODE}:`, and `ros__parameters:` under it.")
    for node, parameters in sections.items():
        for name in parameters.keys() & {*DESCRIPTIONS, *names}:
            if name not in names:
                raise InputError(f"{path}: {name} is not a setting of this launch file.")
            if node != _EVERY_NODE and name in DESCRIPTIONS:
                raise InputError(f"{path}: all nodes share {name}, so put it under {_EVERY_NODE}.")
    return {key: str(value) for key, value in sections.get(_EVERY_NODE, {}).items() if key in names}


def _sections(tree: Any, node: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A node's name may be spread over several levels, one for each part of its namespace."""
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _sections(value, f"{node}/{key.strip('/')}")
        elif isinstance(value, dict):
            yield node, value
