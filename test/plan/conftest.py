import pytest

from qual_learner.bench.learning import watch
from qual_learner.core.model import Model
from qual_learner.reaching import without_resets
from qual_learner.storage.robot_file import load_robot


@pytest.fixture(scope="session")
def baby():
    return without_resets(load_robot("baby"))


@pytest.fixture(scope="session")
def baby_model(baby):
    return Model(baby.schema, watch(load_robot("baby"), 0, 6000).models[-1])
