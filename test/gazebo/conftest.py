import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _with_gazebo():
    if not os.environ.get("QUAL_LEARNER_OWN_NETWORK"):
        pytest.skip("`make test-gazebo` runs these, with Gazebo and a network of their own")


@pytest.fixture
def processes(tmp_path, monkeypatch):
    """Lists the living processes that this test started, or that they did, by their command."""
    monkeypatch.setenv("STARTED_BY_TEST", str(tmp_path))

    def living():
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if f"STARTED_BY_TEST={tmp_path}\0".encode() in (folder / "environ").read_bytes():
                    found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
            except OSError:
                continue
        return found

    return living
