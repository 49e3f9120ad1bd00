import csv
import io
import json
import subprocess
import sys

import pytest
from astropy.table import Table
from typer.testing import CliRunner

from galindex import GalindexError
from galindex.cli import app
from tests.hunting.samples import ids_of


@pytest.fixture
def run(survey):
    def run(*arguments, lines=None):
        words = [*map(str, arguments), "--index", str(survey.folder)]
        result = CliRunner().invoke(app, words, input=lines, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_search_prints_a_list_with_one_object_per_query(run, survey):
    [printed] = json.loads(run("search", "--id", "sim0000", "--k", 4, "--format", "json"))
    result = survey.search(id="sim0000", k=4)
    expected = {
        "query": "sim0000",
        "type": result.type,
        "confidence": result.confidence,
        "votes": result.votes,
    }
    assert expected.items() <= printed.items()
    assert [(one["id"], one["distance"], one["label"]) for one in printed["neighbours"]] == [
        (one.id, one.distance, one.label) for one in result.neighbours
    ]


def test_classify_prints_and_writes_one_row_per_image(run, survey, images, tmp_path):
    files, output = [images / "sim0000.jpg", images / "sim0001.jpg"], tmp_path / "types.csv"
    printed = json.loads(run("classify", *files, "--workers", 1, "--format", "json", "--output", output))
    expected = [(one.query, one.type, one.confidence) for one in survey.classify(ids=["sim0000", "sim0001"])]
    assert [(one["query"], one["type"], one["confidence"]) for one in printed] == expected
    assert [tuple(row) for row in Table.read(output)["query", "type", "confidence"]] == expected


def test_standard_input_is_answered_in_order_and_bad_lines_are_skipped(run, images, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"not a picture")
    lines = f"sim0002\n{tmp_path / 'broken.jpg'}\nsim0009\n\nnowhere\n{images / 'sim0001.jpg'}\nsim0000\n"
    printed = json.loads(run("search", "--format", "json", lines=lines))
    assert [one["query"] for one in printed] == ["sim0002", "sim0009", "sim0001", "sim0000"]
    with pytest.raises(GalindexError, match="no usable query"):
        run("search", lines="nowhere\n")
    with pytest.raises(GalindexError, match="no query"):
        run("search", lines="")


def test_examples_alone_are_a_query(run, survey, images, tmp_path):
    marks = ["--like", "sim0001", "--like", images / "sim0005.jpg", "--unlike", "sim0002"]
    assert "score" in run("search", *marks, "--where", "redshift < 0.05", "--output", tmp_path / "found.vot")
    expected = survey.search(like=["sim0001", "sim0005"], unlike="sim0002", where="redshift < 0.05")
    assert list(Table.read(tmp_path / "found.vot")["id"]) == ids_of(expected.neighbours)


def test_a_position_and_an_explanation(run, survey):
    galaxy = survey.galaxy("sim0007")
    printed = run("search", "--ra", galaxy.ra, "--dec", galaxy.dec, "--k", 2, "--explain")
    assert printed.startswith("sim0007: ")
    assert str(survey.search(id="sim0007", explain=True).neighbours[0].unlike[0]) in printed


def test_outliers_in_each_format(run, survey):
    odd = ids_of(survey.outliers(count=3).odd)
    printed = json.loads(run("outliers", "--count", 3, "--format", "json"))
    assert list(printed) == ["odd", "duplicate", "mislabelled"]
    assert [one["id"] for one in printed["odd"]] == odd
    rows = csv.DictReader(io.StringIO(run("outliers", "--count", 3, "--kind", "odd", "--format", "csv")))
    assert [(row["kind"], row["id"]) for row in rows] == [("odd", name) for name in odd]
    assert run("outliers").splitlines()[2].startswith(odd[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "missing.jpg", "--output", "out.docx"], "Cannot tell a format.*png"),
        (["search", "missing.jpg", "--output", "no/such/folder.csv"], "there is no folder"),
        (["search", "missing.jpg", "--where", "mass > 1"], "mass"),
        (["predict", "missing.jpg", "--column", "redshift", "--output", "out.png"], "no pictures"),
        (["outliers", "--count", "0", "--output", "out.docx"], "Cannot tell a format"),
    ],
)
def test_a_bad_option_fails_before_the_work(run, arguments, message):
    with pytest.raises(GalindexError, match=message):
        run(*arguments)


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *map(str, arguments)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}


def test_cold_starts_import_little(survey):
    heavy = {"numba", "cv2", "pyarrow", "astropy", "scipy", "sklearn", "rich"}
    assert "numpy" not in imported_by("-m", "galindex", "--help")
    search = ["search", "--id", "sim0000", "--like", "sim0001", "--where", "redshift > 0"]
    assert imported_by("-m", "galindex", *search, "--index", survey.folder) & {*heavy, "faiss"} == {"faiss"}
    # Typer itself parses options with pydantic, so only the library can do without it.
    script = "import galindex, sys; galindex.open(sys.argv[1]).search(id='sim0000')"
    assert not imported_by("-c", script, survey.folder) & {*heavy, "pydantic"}
