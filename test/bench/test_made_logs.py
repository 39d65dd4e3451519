import pytest

from qual_learner.bench.made.logs import KINDS, score_log


@pytest.mark.parametrize("seed", [0, 1], ids=["steps", "joystick"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_generated_log_gives_what_is_true_of_it_and_nothing_else(kind, seed):
    outcome = score_log(kind, seed)
    assert (outcome.missed, outcome.false) == ((), ())
