"""Where the robots and worlds that come with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# An installed package holds these folders; in the source tree they lie beside it.
_HOME = _PACKAGE if (_PACKAGE / "config").is_dir() else _PACKAGE.parent

SHIPPED_ROBOTS = _HOME / "config"
SHIPPED_WORLDS = _HOME / "sim_worlds"
