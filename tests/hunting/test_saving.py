import io
import re

import numpy as np
import pytest
from astropy.table import Table
from PIL import Image

from galindex import GalindexError
from galindex.output import sheets
from galindex.results import Results, Row
from tests.hunting.samples import ids_of, vector_index


@pytest.mark.parametrize("suffix", [".csv", ".ecsv", ".fits", ".vot"])
def test_tables_hold_the_neighbours_and_their_catalogue_values(survey, tmp_path, suffix):
    result = survey.search(id="sim0000", k=5, explain=True)
    survey.save(result, tmp_path / f"out{suffix}")
    for table in (Table.read(tmp_path / f"out{suffix}"), result.to_table()):
        assert list(table["id"]) == ids_of(result.neighbours)
        assert list(table["distance"]) == pytest.approx([one.distance for one in result.neighbours])
        assert list(table["redshift"]) == [one.columns["redshift"] for one in result.neighbours]


def test_a_png_sheet_shows_the_query_and_then_each_neighbour(survey, tmp_path):
    result = survey.search(id="sim0000", k=4)
    survey.save(result, tmp_path / "sheet.png")
    sheet = Image.open(tmp_path / "sheet.png")
    previews = [one.preview for one in (result, *result.neighbours)]
    expected = np.array([Image.open(io.BytesIO(one)).resize((sheets.SIDE,) * 2) for one in previews], float)
    for column in range(5):
        left, top = sheets.GAP + column * (sheets.SIDE + sheets.GAP), sheets.GAP + sheets.HEADING
        tile = np.array(sheet.crop((left, top, left + sheets.SIDE, top + sheets.SIDE)))
        assert np.abs(expected - tile).mean(axis=(1, 2, 3)).argmin() == column


def test_html_sheets_and_notebooks_embed_the_pictures(survey, tmp_path):
    results = survey.search_many(ids=["sim0000", "sim0001"], k=3)
    survey.save(results, tmp_path / "sheet.html")
    assert (tmp_path / "sheet.html").read_text().count("data:image/jpeg") == 8
    assert sheets.data_uri(results[0].neighbours[2].preview) in results[0]._repr_html_()
    assert survey.outliers(kind="odd", count=3)._repr_html_().count("<img") == 3
    assert survey.browse(count=2)._repr_html_().count("<img") == 2


def test_text_stays_text_in_sheets_with_no_previews(tmp_path):
    index = vector_index(tmp_path, [0, 1], ids=["<b>x</b>", "é" * 300], label=["<i>", '"&'])
    result = index.search(id="<b>x</b>")
    index.save(result, tmp_path / "sheet.html")
    index.save(result, tmp_path / "sheet.png")
    page = (tmp_path / "sheet.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert not any(markup in page for markup in ("<b>", "<i>", "<img"))
    assert Image.open(tmp_path / "sheet.png").format == "PNG"


def test_a_long_png_is_cut_short_with_a_note(survey, tmp_path, monkeypatch):
    notes = []
    monkeypatch.setattr(sheets, "MAX_PNG_HEIGHT", 500)
    monkeypatch.setattr(sheets.log, "warning", notes.append)
    survey.save(survey.search(id="sim0000", k=50), tmp_path / "sheet.png")
    assert Image.open(tmp_path / "sheet.png").height <= 500
    assert "first 14 pictures" in notes[0]


def test_predictions_have_no_contact_sheet(survey, tmp_path):
    with pytest.raises(GalindexError, match="no pictures"):
        survey.save(survey.predict(column="redshift"), tmp_path / "values.png")


def test_types_are_pictured_by_class_with_the_most_doubtful_first(survey, tmp_path):
    results = survey.classify(ids=[f"sim{number:04}" for number in range(24)])
    survey.save(results, tmp_path / "types.html")
    page = (tmp_path / "types.html").read_text()
    expected = sorted(results, key=lambda one: (one.type or "no type", one.probability or 0))
    assert re.findall(r'alt="(sim\d+)"', page) == [one.id for one in expected]
    assert page.count("likelier: ") == sum(one.likeliest != one.type for one in results)


def test_a_notebook_shows_the_start_of_a_long_result(survey):
    types = survey.classify(ids=[f"sim{number:04}" for number in range(24)])
    for result, total in ((types, 24), (survey.predict(column="redshift"), 80), (types[:12], 12)):
        shown = result._repr_html_()
        assert (shown.count("<tr>"), "sim0009" in shown, f"{total} in all" in shown) == (11, True, True)
    assert survey.browse(count=9).galaxies[:4]._repr_html_().count("<img") == 4
    assert "<b>" not in Results([Row({"<b>": "<b>"})])._repr_html_()
