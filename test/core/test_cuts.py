import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from qual_learner.core.cuts import best_cut


def bits(outcomes):
    return len(outcomes) * entropy(np.bincount(outcomes, minlength=2), base=2)


@given(st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=2, max_size=40))
def test_the_gain_is_the_best_of_all_cuts(trials):
    values, outcomes = (np.array(column) for column in zip(*trials, strict=True))
    gains = [
        (bits(outcomes) - bits(outcomes[values < at]) - bits(outcomes[values >= at])) / len(values)
        for at in np.unique(values)[1:]
    ]
    cut = best_cut(values.astype(float), outcomes)
    if gains and len(set(outcomes)) == 2:
        assert cut.gain == pytest.approx(max(gains), abs=1e-9)
        assert cut.low <= cut.value <= cut.high
    else:
        assert cut is None


def test_only_a_real_boundary_is_worth_its_description():
    values, coin = np.random.default_rng(0).random((2, 500))
    assert best_cut(values, values > 0.3).worthwhile
    assert not best_cut(values, coin > 0.3).worthwhile
