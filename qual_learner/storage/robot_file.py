"""Reading a robot's YAML file."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from qual_learner.core.errors import InputError, suggest
from qual_learner.core.records import from_plain
from qual_learner.core.robot import Robot
from qual_learner.core.shipped import SHIPPED_ROBOTS

MOST_BYTES = 2**18
MOST_DEPTH = 20
MOST_ITEMS = 100_000  # with every alias written out


def robot_path(name_or_path: str | Path) -> Path:
    """Find the file of a shipped robot by its name, or check that a path is a file."""
    shipped = {path.stem: path for path in sorted(SHIPPED_ROBOTS.glob("*.yaml"))}
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise InputError(f"{path}: no such robot or file. {suggest(str(path), shipped)}")
    return path


def load_robot(name_or_path: str | Path) -> Robot:
    """Read a shipped robot by its name, or any robot from its file."""
    path = robot_path(name_or_path)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"a robot file is at most {MOST_BYTES // 1024} kB.")
        return from_plain(Robot, _parse(path.read_bytes()))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        mend = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{path}: {place}not valid YAML: {error.problem}.{mend}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not a YAML file in UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path}: keys and lists nest at most {MOST_DEPTH} deep.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(content: bytes) -> Any:
    loader = yaml.SafeLoader(content)
    root = loader.get_single_node()
    if root is None:
        raise InputError("the file is empty.")
    _count_items(root, depth=0, counts={})
    return loader.construct_document(root)


def _count_items(node: yaml.Node, depth: int, counts: dict[int, int]) -> int:
    """Refuse a repeated key, which YAML would let override a limit unseen, and runaway aliases."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if depth > MOST_DEPTH:
        raise InputError(f"keys and lists nest at most {MOST_DEPTH} deep.")
    if id(node) not in counts:
        children = node.value
        if isinstance(node, yaml.MappingNode):
            children = [part for pair in node.value for part in pair]
            _refuse_repeats([key for key, _ in node.value])
        counts[id(node)] = 1 + sum(_count_items(child, depth + 1, counts) for child in children)
    if counts[id(node)] > MOST_ITEMS:
        raise InputError(f"a robot file holds at most {MOST_ITEMS:,} items.")
    return counts[id(node)]


def _refuse_repeats(keys: list[yaml.Node]) -> None:
    seen = set()
    for key in keys:
        if isinstance(key.value, Hashable):
            if key.value in seen:
                line = key.start_mark.line + 1
                raise InputError(f"line {line}: '{key.value}' is given twice. Keep one.")
            seen.add(key.value)
