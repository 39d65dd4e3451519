import csv
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from qual_learner.cli.main import main
from qual_learner.report.export import export, to_latex
from qual_learner.report.tables import Table
from qual_learner.storage.model_file import save_model


@pytest.fixture(scope="module")
def folder(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    save_model(models["hostile"], folder / "model.json")
    assert main(["show", str(folder / "model.json"), "--export", str(folder)]) == 0
    return folder


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on the PATH")


def texts_in(svg):
    return {text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")}


def test_each_figure_is_an_svg_and_a_pdf(folder, hostile_names):
    for name in ("strata", "tree", "envisionment", "curve", "landmark_L1"):
        assert texts_in((folder / f"{name}.svg").read_bytes())
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert texts_in((folder / "strata.svg").read_bytes()) >= set(hostile_names)


@needs("dot")
def test_graphviz_draws_the_graphs_with_their_names_intact(folder, hostile_names):
    drawn = {
        path.stem: subprocess.run(["dot", "-Tsvg", path], capture_output=True, check=True).stdout
        for path in folder.glob("*.dot")
    }
    assert drawn.keys() == {"strata", "tree", "envisionment"}
    assert texts_in(drawn["strata"]) >= set(hostile_names)


def test_a_spreadsheet_finds_numbers_and_no_formula(folder):
    def rows(name):
        return list(csv.reader((folder / name).read_text(encoding="utf-8").splitlines()))

    assert rows("landmarks.csv")[1][3] == "-300.0"
    assert rows("variables.csv")[2][0] == "'=1+1"
    assert rows("tree.csv")[1][2] == "'++--"
    for path in folder.glob("*.csv"):
        assert not any(cell.startswith(("=", "+", "@")) for row in rows(path) for cell in row)


def test_latex_is_given_text_and_no_commands():
    table = to_latex(Table(("Name",), [("a_b%",), ("[\\input{x}",)]))
    assert "a\\_b\\% \\\\\n{[}$\\backslash$input\\{x\\} \\\\\n" in table


@needs("pdflatex")
def test_latex_sets_every_table(folder):
    tables = "\n\n".join(path.read_text(encoding="utf-8") for path in folder.glob("*.tex"))
    document = r"\documentclass{article}\usepackage{booktabs}\DeclareUnicodeCharacter{901F}{?}"
    paper = folder / "paper"
    paper.mkdir()
    (paper / "a.tex").write_text(rf"{document}\begin{{document}}{tables}\end{{document}}", "utf-8")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=batchmode", "a"], cwd=paper, check=True
    )
    assert (paper / "a.pdf").exists()


def test_an_empty_model_exports_only_its_variables(models, tmp_path):
    assert [path.name for path in export(models["empty"], tmp_path)] == [
        "variables.csv",
        "variables.tex",
    ]
