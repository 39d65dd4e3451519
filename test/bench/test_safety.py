import pytest

from qual_learner.bench import safety
from qual_learner.bench.framework import Options
from qual_learner.control.fence import Fence


@pytest.mark.parametrize("guarded", [True, False])
def test_the_fence_bench_passes_with_the_fence_and_fails_without(guarded, monkeypatch):
    if not guarded:
        monkeypatch.setattr(Fence, "judge", lambda *_: None)
    assert safety.run(Options(first_seed=1, quick=True, only=("fence",))).met == guarded
