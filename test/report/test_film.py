import numpy as np
from PIL import Image

from qual_learner.cli.main import main


def test_a_film_moves_and_opens_on_what_was_learned(tmp_path):
    path = tmp_path / "ball.gif"
    assert main(["film", "ball_arena", "--steps", "40", "--out", str(path)]) == 0
    with Image.open(path) as film:
        assert film.n_frames > 5
        poster = np.asarray(film.convert("L"))
        film.seek(1)
        start = np.asarray(film.convert("L"))
    words = np.s_[:, poster.shape[1] // 2 :]
    assert (poster[words] < 128).sum() > (start[words] < 128).sum()


def test_a_film_is_a_gif(tmp_path, capsys):
    assert main(["film", "baby", "--out", str(tmp_path / "model.json")]) == 2
    assert ".gif" in capsys.readouterr().err
