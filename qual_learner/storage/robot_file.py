"""Reading a robot's YAML file."""

from pathlib import Path

import yaml

from qual_learner.core.errors import InputError, suggest
from qual_learner.core.records import from_plain
from qual_learner.core.robot import Robot

_PACKAGE = Path(__file__).resolve().parents[1]
# An installed package holds config/; in the source tree it lies beside the package.
SHIPPED_ROBOTS = (
    _PACKAGE / "config" if (_PACKAGE / "config").is_dir() else _PACKAGE.parent / "config"
)


def load_robot(name_or_path: str | Path) -> Robot:
    """Read a shipped robot by its name, or any robot from its file."""
    shipped = {path.stem: path for path in sorted(SHIPPED_ROBOTS.glob("*.yaml"))}
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise InputError(f"{path}: no such robot or file. {suggest(str(path), shipped)}")
    try:
        return from_plain(Robot, yaml.safe_load(path.read_bytes()))
    except (InputError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {error}") from None
