import pytest

from qual_learner.core.errors import InputError
from qual_learner.core.shipped import SHIPPED_ROBOTS
from qual_learner.storage.robot_file import load_robot, robot_path

BALL = (SHIPPED_ROBOTS / "ball.yaml").read_text(encoding="utf-8")
ALIASES = "a0: &a0 [1, 1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


def test_a_robot_is_found_by_name_or_by_path_however_it_was_saved(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(BALL, encoding="utf-8-sig", newline="\r\n")
    assert load_robot(path) == load_robot("ball")
    with pytest.raises(InputError, match="Did you mean 'ball'"):
        robot_path("bal")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (BALL.replace("\nstep:", "\nstepp:"), "stepp: unknown key. Did you mean 'step'"),
        (BALL.replace("step: 0.02", "step: fast"), "step: expected a finite number, found 'fast'"),
        (BALL + "step: 5\n", r"line \d+: 'step' is given twice"),
        (BALL.replace("  L:", "\tL:"), r"line \d+, column 1: .*Indent with spaces"),
        (BALL.replace("  bd:", "  '=bd':"), "=bd"),
        ("name: 2024-13-45", "month"),
        ("\0\1\2", "not a YAML file"),
        ("[" * 50 + "]" * 50, "at most 20 deep"),
        ("a: &a [*a]", "at most 20 deep"),
        (ALIASES, "at most 100,000 items"),
        ("#" * 300_000, "at most 256 kB"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_by_its_place(tmp_path, content, message):
    path = tmp_path / "mine.yaml"
    path.write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        load_robot(path)
