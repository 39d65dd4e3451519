"""One short case of each of the rule learner's benches."""

import pytest

from qual_learner.bench import baby, noise
from qual_learner.bench.framework import Options


@pytest.mark.parametrize(
    ("bench", "case", "seeds"),
    [
        (baby, "steps", 1),
        (baby, "stopping", 1),
        (noise, "hard baby", 1),
        (noise, "noisy baby", 1),
        (noise, "nothing", 3),
        (noise, "random worlds", 2),
    ],
)
def test_the_targets_are_met(bench, case, seeds):
    result = bench.run(Options(seeds=seeds, first_seed=1, only=(case,), quick=True))
    assert result.targets
    assert [target for target in result.targets if not target.met] == []
