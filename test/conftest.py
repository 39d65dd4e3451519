import sys
from pathlib import Path

import pytest
from hypothesis import settings

# For benchmarks/. It goes last, so that the source does not hide the built package.
sys.path.append(str(Path(__file__).resolve().parents[1]))

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The public recordings and photos, which are kept beside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public recordings are not in ../shared/data")
    return folder
