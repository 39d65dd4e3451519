from qual_learner.bench.framework import Options
from qual_learner.bench.speed.tracker import measure


def test_both_methods_find_everything_and_the_tracker_is_as_accurate():
    result = measure(Options(quick=True, first_seed=0))
    assert [row[-1] for row in result.tables[0].rows] == [0] * 6
    assert [target.measured.split(", ")[1] for target in result.targets] == ["as accurate"] * 2
