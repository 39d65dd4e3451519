import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.rules.rows import sustained
from qual_learner.rules.signals import read_experience


@given(
    rows=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 15)), min_size=1, max_size=60),
    before=st.integers(0, 9),
    after=st.integers(0, 9),
)
def test_sustained_agrees_with_a_loop(rows, before, after):
    mask, runs = np.array(rows)[:, 0] > 0, np.cumsum(np.array(rows)[:, 1] == 0)
    expected = [
        all(
            0 <= j < len(rows) and mask[j] and runs[j] == runs[k]
            for j in range(k - before, k + after + 1)
        )
        for k in range(len(rows))
    ]
    assert sustained(mask, before, after, runs).tolist() == expected


def test_the_papers_filter_drops_motion_of_under_three_steps(log):
    position = np.cumsum([0, 1, 1, 0, -1, -1, -1, 1, 0])
    experience = read_experience(log({"u": np.zeros(9)}, {"x": position}), False, persistence=3)
    assert experience.signals["x"].direction[:-1].tolist() == [0, 0, 0, -1, -1, -1, 0, 0]
