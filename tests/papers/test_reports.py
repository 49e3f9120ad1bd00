import csv
import io
import json
import re

import pytest
from typer.testing import CliRunner

import galindex
from galindex.cli import app
from galindex.errors import GalindexError
from tests.papers.samples import blobs

QUICK = ["--folds", "2", "--seeds", "1", "--k", "5", "--workers", "1", "--only", "selectors"]


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stdout


def pictures(page, kind):
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(source.startswith("data:image/") for source in sources)
    return sum(source.startswith(f"data:image/{kind}") for source in sources)


def test_compare_prints_three_formats_writes_a_page_and_leaves_the_index_alone(photographs, tmp_path):
    index, page = photographs / "index", tmp_path / "page.html"
    files = [path for path in index.rglob("*") if path.is_file() and "lock" not in path.name]
    before = [path.read_bytes() for path in files]
    table = run("compare", "--index", index, *QUICK, "--report", page)
    assert re.search(r"BSCA minus PSO +\+0\.0 ± [\d.]+ within noise", table)
    whole = json.loads(run("compare", "--index", index, *QUICK, "--format", "json"))
    assert [outcome["accuracy"] for outcome in whole["tables"]["selectors"]["outcomes"]] == [1] * 5
    rows = list(csv.DictReader(io.StringIO(run("compare", "--index", index, *QUICK, "--format", "csv"))))
    assert [(row["table"], float(row["accuracy"])) for row in rows] == [("selectors", 1)] * 5
    assert pictures(page.read_text("utf-8"), "svg") == 3
    assert [path.read_bytes() for path in files] == before


def test_a_mistake_in_a_test_set_is_shown_with_its_neighbours(photographs, tmp_path):
    labels, page = tmp_path / "labels.csv", tmp_path / "page.html"
    labels.write_text("id,label\nred-0,red\ngreen-0,green\nblue-0,red\n")
    options = ["--queries", photographs / "new", "--labels", labels, "--k", "5", "--format", "json"]
    scores = json.loads(run("evaluate", "--index", photographs / "index", *options, "--report", page))
    assert scores["confusion"] == [[0, 0, 0], [0, 1, 0], [1, 0, 1]]
    html = page.read_text("utf-8")
    assert "Labelled <b>red</b>, typed <b>blue</b>" in html
    assert (pictures(html, "jpeg"), pictures(html, "svg")) == (6, 3)


def test_users_text_is_escaped_and_vectors_need_no_pictures(tmp_path):
    vectors, classes = blobs(40, 3, classes=2, gap=0)
    rows = (f"<i>{number}</i>,{('<script>$', 'a&b')[kind]}\n" for number, kind in enumerate(classes))
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(rows))
    options = {"vectors": vectors, "labels": tmp_path / "labels.csv", "config": "paper"}
    with galindex.build(index=tmp_path / "index", **options) as index:
        index.report(index.evaluate(k=3, folds=2), tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text("utf-8")
    assert [text in html for text in ("<script>", "<i>", "&lt;script&gt;$", "&lt;i&gt;")] == [
        False,
        False,
        True,
        True,
    ]
    assert pictures(html, "jpeg") == 0


@pytest.mark.parametrize("command", ["evaluate", "compare"])
@pytest.mark.parametrize(
    ("name", "reason"), [("absent/page.html", "Cannot write"), ("labels.csv", "ends in .html")]
)
def test_a_bad_report_path_fails_before_anything_else(command, name, reason, tmp_path):
    with pytest.raises(GalindexError, match=reason):
        run(command, "--index", tmp_path / "no index", "--report", tmp_path / name)
    assert list(tmp_path.iterdir()) == []
