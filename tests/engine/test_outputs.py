"""No output replaces an input, an image or a part of the index, and none is later taken for a galaxy."""

import os
import shutil

import faiss
import numpy as np
import pytest

import galindex
from galindex import GalindexError
from tests.engine.support import flux, save, save_fits, save_table


def files_in(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock.mdb"
    }


@pytest.mark.parametrize(
    "command",
    [
        "search query.fits --output query.fits",
        "search query.png --output ./images/../query.png",
        "search --like query.png --output query.png",
        "search --id g001 --output images/g002.png",
        "search --id g001 --output labels.csv",
        "search --id g001 --output link.csv",
        "search --id g001 --output hard.csv",
        "classify images --labels other.csv --output other.csv",
        "outliers --output images/g003.png",
        "export --output labels.csv",
        "export --output index/notes.csv",
        "export --output index/vectors/new.npz",
        "export --output store.npz",
        "evaluate --k 3 --report store.html",
    ],
)
def test_an_output_replaces_nothing_that_matters(index, labels, tmp_path, monkeypatch, cli, command):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "query.png", 100), save_fits(tmp_path / "query.fits", flux(1))
    shutil.copy(labels, "other.csv"), shutil.copy(labels, "index/notes.csv")
    os.symlink(labels, "link.csv"), os.link(labels, "hard.csv")
    for name in ("store.npz", "store.html"):
        os.symlink("index/store/data.mdb", name)
    before = files_in(tmp_path)
    run = cli(*command.split(), "--index", "index")
    assert (run.status, "Cannot write" in run.err, files_in(tmp_path) == before) == (1, True, True)


def test_the_library_guards_the_tables_of_earlier_calls(index, images, tmp_path):
    table = save_table(tmp_path / "t.csv", ["id"], ["g001"])
    results = index.classify(images / "g001.png", labels=table)
    with pytest.raises(GalindexError, match="it is an input"):
        index.save(results, table)


@pytest.mark.parametrize("suffix", ["png", "fits", "csv", "html"])
def test_an_earlier_output_is_replaced(index, tmp_path, suffix):
    written = []
    for name in ("g001", "g002"):
        index.save(index.search(id=name), path := tmp_path / f"out.{suffix}")
        written.append(path.read_bytes())
    assert written[0] != written[1]


def test_a_contact_sheet_among_the_cutouts_is_no_galaxy(index, images):
    index.save(index.search(id="g001"), images / "similar.png")
    [(item, reason)] = index.ingest(images).skipped
    assert (len(index), item, "contact sheet" in reason) == (24, str(images / "similar.png"), True)


def test_with_an_output_the_screen_gets_the_first_rows_and_the_count(images, cli, tmp_path):
    twin = save(tmp_path / "other" / "g000.png", 100)
    done = cli("describe", images, twin, "--output", tmp_path / "all.csv")
    assert (len(done.out.splitlines()), len((tmp_path / "all.csv").read_text().splitlines())) == (21, 26)
    assert "Images share an id, such as 'g000'" in done.err and "Wrote 25 galaxies" in done.err


def test_the_demo_leaves_a_users_folder_alone(tmp_path):
    (tmp_path / "simulated").mkdir()
    save_table(tmp_path / "simulated" / "labels.csv", ["id"], ["mine"])
    before = files_in(tmp_path)
    with pytest.raises(GalindexError, match="is not the demo's"):
        galindex.demo(index=tmp_path)
    assert files_in(tmp_path) == before


def test_the_faiss_export_is_a_flat_index_in_the_order_of_the_npz(index, tmp_path, cli):
    index.remove("g003")
    for name in ("out.faiss", "out.npz"):
        assert cli("export", "--output", tmp_path / name, "--index", index.folder).status == 0
    flat, arrays = faiss.read_index(str(tmp_path / "out.faiss")), np.load(tmp_path / "out.npz")
    assert type(flat) is faiss.IndexFlatL2
    np.testing.assert_array_equal(flat.reconstruct_n(0, flat.ntotal), arrays["vectors"], strict=True)
    theirs = arrays["ids"][flat.search(arrays["vectors"][:1], 6)[1][0, 1:]]
    assert [one.id for one in index.search(id="g000", k=5).neighbours] == theirs.tolist()
