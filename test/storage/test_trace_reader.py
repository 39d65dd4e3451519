import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from qual_learner.core.errors import InputError
from qual_learner.core.variables import Schema, Variable
from qual_learner.storage.runs.trace_reader import read_trace

SCHEMA = Schema((Variable("u", "motor"),), (Variable("x", "sensor"),))
VALUES = np.random.default_rng(0).normal(size=(6, 2))
TEXT = "time,segment,override,u,x\n" + "".join(
    f"{row},{row // 4},{'fence' * (row == 3)},{u!r},{x!r}\n"
    for row, (u, x) in enumerate(VALUES.tolist())
)


@given(st.integers(0, len(TEXT)))
def test_a_file_cut_anywhere_gives_its_whole_lines_bit_for_bit(tmp_path_factory, length):
    path = tmp_path_factory.mktemp("run") / "trace.csv"
    path.write_text(TEXT[:length])
    trace, rows = read_trace(path, SCHEMA), np.arange(max(TEXT[:length].count("\n") - 1, 0))
    assert_array_equal(trace.values, VALUES[rows])
    assert_array_equal(trace.segments, rows // 4)
    assert_array_equal(trace.overridden, rows == 3)


def test_another_robots_trace_is_refused(tmp_path):
    path = tmp_path / "trace.csv"
    path.write_text(TEXT.replace(",x", ",y"))
    with pytest.raises(InputError, match="line 1: expected this robot's columns"):
        read_trace(path, SCHEMA)
