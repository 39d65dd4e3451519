"""One short case of the speed bench. Its times are not judged here."""

import pytest

from qual_learner.bench import speed
from qual_learner.bench.framework import Options
from qual_learner.bench.speed.timing import cost_of_command


def test_reading_is_timed_beside_the_bare_libraries():
    pytest.importorskip("rosbags")
    result = speed.run(Options(only=("reading",), quick=True))
    (table,) = result.tables
    assert {row[0].partition(",")[0] for row in table.rows} == {"table", "bag"}
    assert all(target.met for target in result.targets if target.name.startswith("learn"))


@pytest.mark.parametrize("words", [["--help"], ["learn", "--help"], ["bench", "--help"]])
def test_help_imports_nothing_heavy(words):
    assert not cost_of_command(*words).packages & {"numpy", "pandas", "cv2", "rclpy"}
