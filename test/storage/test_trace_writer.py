import math
from contextlib import closing

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.steps import Command, Observation, Step
from qual_learner.core.variables import Schema, Variable
from qual_learner.storage.runs.trace_reader import read_trace
from qual_learner.storage.runs.trace_writer import TraceWriter

SCHEMA = Schema((Variable("u", "motor"),), (Variable('a, "b"', "sensor"),))


def write(path, rows, **more):
    with closing(TraceWriter(path, SCHEMA, **more)) as writer:
        for tick, (motor, sensor) in enumerate(rows):
            observation = Observation(tick, tick * 0.05, (sensor,))
            writer.append(Step(observation, Command(tick, ()), (motor,), 0))


@given(st.lists(st.tuples(st.floats(-1e9, 1e9), st.floats(allow_infinity=False)), min_size=1))
def test_values_come_back_bit_for_bit(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("trace") / "trace.csv"
    write(path, rows)
    assert np.array_equal(read_trace(path, SCHEMA).values, rows, equal_nan=True)


def test_a_torn_line_is_dropped_and_time_carries_on(tmp_path):
    path = tmp_path / "trace.csv"
    write(path, [(1, 2.0)])
    path.write_text(path.read_text() + "0.05,0,,3.")
    write(path, [(np.float64(4), math.nan), (5, 6)], earliest=0.1)
    rows = ["0.0,0,,1.0,2.0", "0.1,0,,4.0,", "0.15,0,,5.0,6.0"]
    assert path.read_text().splitlines()[1:] == rows
