import csv
import io
import subprocess
import sys

import numpy as np
import pyarrow.parquet
import pytest
from astropy.io import fits, votable
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from galindex.catalogues.catalogue import Entry, read_catalogue
from galindex.errors import GalindexError
from galindex.output.atomic import replacing
from galindex.output.tables import check_suffix, to_astropy, write_csv, write_table

SUFFIXES = [".csv", ".tsv", ".ecsv", ".FITS", ".vot", ".xml", ".parquet"]
PROVENANCE = {"creator": "galindex", "index_folder": "/données/" + "long/" * 30}
ROWS = [
    {"id": "007", "label": "spiral", "ra": 1.5, "dec": -2.5, "n": 999999, "mixed": 1, "bar flag": True},
    {"id": "1237648720693755918", "label": None, "ra": None, "mixed": "two", "z": np.float64(0.25)},
]


def csv_cells(rows):
    stream = io.StringIO()
    write_csv(rows, stream)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_is_written_can_be_read(tmp_path, suffix):
    write_table(ROWS, tmp_path / f"out{suffix}", provenance=PROVENANCE)
    assert read_catalogue(tmp_path / f"out{suffix}").entries([0, 1]) == [
        Entry("007", "spiral", 1.5, -2.5, {"n": 999999, "mixed": "1", "bar flag": True}),
        Entry("1237648720693755918", None, None, None, {"mixed": "two", "z": 0.25}),
    ]
    assert [path.name for path in tmp_path.iterdir()] == [f"out{suffix}"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_columns_of_arrays(tmp_path, suffix):
    columns = {"id": np.array(["a", "b"]), "value": np.float32([0.1, np.nan])}
    write_table(columns, tmp_path / f"out{suffix}", provenance={})
    assert [row.columns for row in read_catalogue(tmp_path / f"out{suffix}").entries([0, 1])] == [
        {"value": 0.1},
        {},
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_text_in_any_script(tmp_path, suffix):
    write_table([{"id": "é星", "é": "a"}], tmp_path / f"out{suffix}", provenance={})
    assert read_catalogue(tmp_path / f"out{suffix}").ids == [r"\xe9\u661f" if suffix == ".FITS" else "é星"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("rows", [[], {"id": [], "ra": np.array([])}])
def test_empty_results_still_write(tmp_path, suffix, rows):
    write_table(rows, tmp_path / f"out{suffix}", provenance=PROVENANCE)
    with pytest.raises(GalindexError, match="no rows"):
        read_catalogue(tmp_path / f"out{suffix}")


def test_provenance_units_and_ucds(tmp_path):
    for suffix in SUFFIXES:
        write_table(ROWS, tmp_path / f"out{suffix}", provenance=PROVENANCE)

    header = fits.getheader(tmp_path / "out.FITS", 1)
    assert (header["TUNIT3"], header["TUCD3"]) == ("deg", "pos.eq.ra;meta.main")
    assert header["INDEX_FOLDER"] == PROVENANCE["index_folder"].replace("é", r"\xe9")

    table = votable.parse_single_table(tmp_path / "out.vot")
    assert (table.fields[3].unit, table.fields[3].ucd) == ("deg", "pos.eq.dec;meta.main")
    assert {info.name: info.value for info in table.infos} == PROVENANCE

    table = Table.read((tmp_path / "out.ecsv").read_text("utf-8"), format="ascii.ecsv")
    assert (table.meta, table["ra"].unit) == (PROVENANCE, "deg")

    assert pyarrow.parquet.read_schema(tmp_path / "out.parquet").metadata[b"creator"] == b"galindex"


def test_astropy_columns_take_the_narrowest_type():
    table = to_astropy([{"id": 7, "n": 1, "z": 1, "big": 2**64, "votes": {"a": 1}}, {"id": 8, "z": 0.5}])
    assert [column.dtype.kind for column in table.itercols()] == ["U", "i", "f", "U", "U"]
    assert table["n"].tolist() == [1, None]
    assert table["votes"][0] == '{"a": 1}'


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    values = ["=SUM(A1)", "+x", "@x", "-x", "-1+1", -2.5, "-5", float("nan")]
    assert csv_cells({"=a": values}) == [
        [cell] for cell in ["'=a", "'=SUM(A1)", "'+x", "'@x", "'-x", "'-1+1", "-2.5", "-5", ""]
    ]


@given(st.text('=+@-a,"\t\r\n '))
def test_no_text_becomes_a_formula_or_another_cell(text):
    _, (cell,) = csv_cells([{"note": text}])
    assert not cell.lstrip().startswith(tuple("=+@-"))


def test_csv_needs_no_heavy_import():
    code = "import sys, galindex.output.tables; sys.exit(bool({'pyarrow', 'astropy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_unknown_suffix():
    with pytest.raises(GalindexError, match=r"out\.xlsx.*\.parquet"):
        check_suffix("out.xlsx")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(GalindexError, match=r"out\.csv: No space left"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_missing_folder_is_explained(tmp_path):
    with pytest.raises(GalindexError, match="Check that the folder exists"):
        write_table(ROWS, tmp_path / "absent" / "out.csv", provenance={})


def test_each_column_of_a_votable_has_its_own_id_which_spells_out_a_comparison(tmp_path):
    ids = {
        "T > 3_probability": "T_gt_3_probability",
        "T >= 3_probability": "T_ge_3_probability",
        "T<3_probability": "T_lt_3_probability",
        "T < -3_probability": "T_lt_-3_probability",
        "a b": "a_b_2",
        "a_b": "a_b",
        "a/b": "a_b_3",
        "2mass": "_2mass",
        "traits.ring": "traits.ring",
    }
    write_table([{name: place for place, name in enumerate(ids)}], tmp_path / "a.vot", provenance={})
    written = votable.parse_single_table(tmp_path / "a.vot")
    assert {field.name: field.ID for field in written.fields} == ids
    assert dict(Table.read(tmp_path / "a.vot")[0]) == {id: place for place, id in enumerate(ids.values())}
