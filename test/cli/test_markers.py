import shutil
import subprocess

import cv2
import numpy as np
import pytest

from qual_learner.cli.main import main
from qual_learner.core.aruco import detect_markers

PIXELS_PER_MM = 100 / 25.4


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs pdftoppm, from poppler-utils")
@pytest.mark.parametrize(("paper", "width"), [("a4", 210), ("Letter", 215.9)])
def test_the_rendered_sheet_holds_upright_markers_of_true_size(tmp_path, paper, width):
    sheet = tmp_path / "sheet.pdf"
    assert main(["markers", "--paper", paper, "--corner-size", "0.1", "--out", str(sheet)]) == 0
    subprocess.run(["pdftoppm", "-r", "100", "-gray", sheet, tmp_path / "page"], check=True)
    pages = sorted(tmp_path.glob("page*"))
    for number, (page, size) in enumerate(zip(pages, [140, 100, 100, 100, 100], strict=True)):
        grey = cv2.imread(str(page), cv2.IMREAD_GRAYSCALE)
        assert grey.shape[1] / PIXELS_PER_MM == pytest.approx(width, abs=0.3)
        ((marker, corners),) = detect_markers(grey, "DICT_4X4_50")
        assert marker == number
        expected = size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        assert (corners - corners[0]) / PIXELS_PER_MM == pytest.approx(expected, abs=0.6)


def test_a_marker_too_large_for_the_paper_is_refused(tmp_path, capsys):
    sheet = tmp_path / "sheet.pdf"
    assert main(["markers", "--corner-size", "0.2", "--out", str(sheet)]) == 2
    assert "room for 158 mm" in capsys.readouterr().err
    assert not sheet.exists()
