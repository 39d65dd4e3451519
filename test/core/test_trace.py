import numpy as np

from qual_learner.core.steps import Command, Observation, Step
from qual_learner.core.trace import TraceBuffer
from qual_learner.core.variables import Schema, Variable

SCHEMA = Schema((Variable("u", "motor"),), (Variable("x", "sensor"),))


def step(tick, segment=0, override="", outdated=()):
    command = Command(tick, (1.0,), outdated=outdated)
    return Step(Observation(tick, tick / 10, (float(tick),)), command, (1.0,), segment, override)


def test_nothing_links_across_a_segment_or_an_override():
    buffer = TraceBuffer(SCHEMA)
    for row in (step(0), step(1), step(2, 1), step(3, 1), step(4, 1, "fence"), step(5, 1)):
        buffer.append(row)
    assert buffer.view().links.tolist() == [True, False, True, False, False, False]
    assert buffer.view().runs.tolist() == [0, 0, 1, 1, 2, 3]


def test_a_view_outlives_growth_and_forgetting():
    buffer = TraceBuffer(SCHEMA)
    buffer.append(step(0))
    first = buffer.view()
    for tick in range(1, 3000):
        buffer.append(step(tick, outdated=("u",) if tick == 5 else ()))
    assert first.values.tolist() == [[1.0, 0.0]]
    assert buffer.view().column("x").tolist() == list(range(3000))
    assert np.flatnonzero(np.isnan(buffer.view().column("u"))).tolist() == [0, 1, 2, 3, 4]
