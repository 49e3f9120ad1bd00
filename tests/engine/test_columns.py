"""Catalogue columns keep their names, their numbers and their size across tables."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from astropy.table import Table

from galindex import GalindexError
from tests.engine.support import build, save_table


def passing(index, where):
    return sorted(galaxy.id for galaxy in index.browse(where=where).galaxies)


def test_a_heading_in_another_case_is_the_same_column(index, tmp_path):
    index.ingest(labels=save_table(tmp_path / "t.csv", ("ID", "Redshift"), ("g001", 5)))
    assert (index.galaxy("g001").columns, passing(index, "redshift > 1")) == ({"redshift": 5}, ["g001"])
    assert "Redshift" not in index.info()["columns"]


def test_two_columns_that_only_case_tells_apart_stay_apart(index, tmp_path):
    index.ingest(labels=save_table(tmp_path / "t.csv", ("id", "r", "R"), ("g001", 1, 2)))
    index.ingest(labels=save_table(tmp_path / "t.csv", ("id", "R"), ("g001", 3)))
    assert index.galaxy("g001").columns == {"redshift": 0.01, "r": 1, "R": 3}


@pytest.mark.parametrize(
    ("cell", "kept"), [("?", None), ("#DIV/0!", None), ("unsure", "unsure"), ("<0.1", "<0.1")]
)
@pytest.mark.parametrize("others", [[], [("g002", 0.5), ("g003", 0.6)]], ids=["alone", "among numbers"])
def test_one_word_leaves_a_column_of_numbers_numeric(index, tmp_path, cell, kept, others):
    index.ingest(labels=save_table(tmp_path / "t.csv", ("id", "redshift"), ("g001", cell), *others))
    assert [index.galaxy(name).columns.get("redshift") for name in ("g001", "g002")] == [
        kept,
        0.5 if others else 0.02,
    ]
    assert passing(index, "redshift < 0.015") == passing(index, "2 * redshift in [0, 0.02]") == ["g000"]


def test_a_question_mark_among_words_is_kept(index, tmp_path):
    index.ingest(labels=save_table(tmp_path / "t.csv", ("id", "bar"), ("g001", "?"), ("g002", "yes")))
    assert passing(index, "bar == '?'") == ["g001"]


@pytest.mark.parametrize("name", ["ingest_run", "Cutout_Radius", "cutout_flags", "colour-moments.red_mean"])
def test_a_users_column_never_takes_the_place_of_a_built_in_one(index, tmp_path, name):
    index.export(tmp_path / "before.ecsv")
    index.ingest(labels=save_table(tmp_path / "t.csv", ("id", name), ("g001", 77)))
    index.export(tmp_path / "after.ecsv")
    before, after = (Table.read(tmp_path / f"{when}.ecsv") for when in ("before", "after"))
    assert after[before.colnames].as_array().tolist() == before.as_array().tolist()
    assert after[f"{name}_catalogue"][1] == 77


@pytest.fixture(scope="module")
def wordy(tmp_path_factory):
    notes = ["é" * 20_000, "é" * 19_999 + "!", *["short"] * 19_998]
    table = pa.table({"id": np.arange(20_000), "note": notes})
    return build(
        vectors=np.arange(20_000)[:, None], labels=table, index=tmp_path_factory.mktemp("wordy") / "index"
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet", "vot"])
def test_one_long_cell_does_not_widen_the_others(wordy, tmp_path, suffix):
    tracemalloc.start()
    wordy.export(path := tmp_path / f"out.{suffix}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # padded, the column alone would take 1,600 MB
    if suffix == "parquet":
        assert pyarrow.parquet.read_table(path)["note"][0].as_py() == "é" * 20_000
    else:
        assert "é" * 20_000 in path.read_text()


def test_long_cells_are_filtered_by_their_whole_text_and_refused_by_fits(wordy, tmp_path):
    long = build(
        vectors=np.eye(2),
        labels=pa.table({"id": [0, 1], "note": ["é" * 500 + end for end in "ab"]}),
        index=tmp_path / "i",
    )
    assert passing(long, f"note == '{'é' * 500}b'") == ["1"]
    assert wordy.browse(where="note == 'short'").total == 19_998
    with pytest.raises(GalindexError, match=r"FITS would pad every value of column 'note'.*\.parquet"):
        wordy.export(tmp_path / "out.fits")
