"""Missing, truncated, altered and too new files."""

import os
import shutil

import lmdb
import numpy as np
import pytest

import galindex
from galindex import DamagedIndexError, GalindexError
from tests.engine.support import PATIENCE, build, contents, nearest, python, save

CUTS = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: os.truncate(path, 0),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "one-byte-short": lambda path: os.truncate(path, path.stat().st_size - 1),
}
CHECKER = """
import sys, galindex
from tests.engine.support import contents
intact = contents(sys.argv[1])
for folder in sys.argv[2:]:
    try:
        galindex.open(folder).info(check=True)
        print("harmless" if contents(folder) == intact else "unnoticed")
    except galindex.GalindexError:
        print("noticed")
"""


@pytest.fixture
def copy(index, tmp_path):
    """A copy that no one has open."""
    return shutil.copytree(index.folder, tmp_path / "copy")


def flip(path, *offsets):
    data = bytearray(path.read_bytes())
    for offset in offsets:
        data[offset] ^= 0x10
    path.write_bytes(data)


def set_entry(folder, table, key, change):
    with lmdb.open(str(folder / "store"), max_dbs=32) as env:
        handle = env.open_db(table, create=False)
        with env.begin(write=True, db=handle) as txn:
            txn.put(key, change(txn.get(key)))


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("part", ["vectors", "sketches", "rows"])
def test_a_cut_vector_file_is_noticed_on_opening_and_rebuilt(index, copy, images, cli, part, cut):
    CUTS[cut](next(copy.glob(f"vectors/*.{part}")))
    for command in (["info"], ["ingest", images], ["remove", "g001"]):
        run = cli(*command, "--index", copy)
        assert (run.status, "run `galindex build` with no source" in run.err) == (1, True)
    shutil.rmtree(images)
    galindex.build(index=copy)
    assert contents(copy) == contents(index.folder)


def test_a_build_with_new_images_repairs_the_vector_files_too(copy, images):
    shutil.rmtree(copy / "vectors")
    new = save(images / "new.png", 100)
    assert nearest(build(images, index=copy), new) == ("new", 0)


def test_an_ingest_does_not_write_over_a_loss(index, tmp_path):
    next(index.folder.glob("vectors/*.vectors")).unlink()
    with pytest.raises(DamagedIndexError, match="missing or truncated"):
        index.ingest(save(tmp_path / "new.png", 100))
    assert len(galindex.build(index=index.folder)) == 24


@pytest.mark.parametrize("part", ["vectors", "sketches", "rows"])
def test_an_altered_vector_file_fails_the_check_even_after_an_ingest(copy, tmp_path, cli, part):
    flip(next(copy.glob(f"vectors/*.{part}")), 70)
    galindex.open(copy).ingest(save(tmp_path / "new.png", 100))
    assert "has been altered" in cli("info", "--check", "--index", copy).err
    assert galindex.build(index=copy).info(check=True)["count"] == 25


@pytest.mark.parametrize("cut", CUTS)
def test_a_cut_store_is_reported_and_never_written(copy, images, cut):
    CUTS[cut](store := copy / "store" / "data.mdb")
    left = store.exists() and store.read_bytes()
    for attempt in (galindex.open, lambda folder: build(images, index=folder)):
        with pytest.raises(DamagedIndexError, match=r"data\.mdb is (missing|truncated)"):
            attempt(copy)
    assert (store.exists() and store.read_bytes()) == left


def test_lock_files_are_not_needed(copy):
    for name in ("writer.lock", "store/lock.mdb"):
        (copy / name).unlink()
    assert galindex.open(copy).remove("g001") == 1


@pytest.mark.parametrize("table", ["records", "descriptors", "previews"])
def test_an_altered_value_fails_the_check_even_after_a_rebuild(copy, images, table):
    set_entry(copy, f"a.{table}".encode(), bytes(5), lambda value: value.replace(value[3:4], b"x", 1))
    save(images / "new.png", 100)
    with pytest.raises(DamagedIndexError, match=f"has been altered, in its {table}"):
        build(images, index=copy).info(check=True)


@pytest.mark.parametrize(("table", "key"), [(b"meta", b"published"), (b"a.blobs", b"model")])
def test_an_altered_manifest_or_model_is_noticed_without_the_check(copy, table, key):
    set_entry(copy, table, key, lambda value: value[:200] + b"?" + value[200:])
    with pytest.raises(DamagedIndexError, match=r"manifest has been altered|model is damaged"):
        galindex.open(copy).search(id="g001")


def test_a_flipped_bit_in_the_store_is_noticed_or_harmless_and_never_a_crash(copy, tmp_path):
    rng, size = np.random.default_rng(0), (copy / "store" / "data.mdb").stat().st_size
    headers = np.arange(0, size, 4096) + rng.integers(0, 40, size // 4096)
    folders = []
    for offset in {*headers, *rng.integers(0, size, 40)}:
        folders.append(shutil.copytree(copy, tmp_path / str(offset)))
        flip(folders[-1] / "store" / "data.mdb", offset)
    out, err = python("-c", CHECKER, copy, *folders).communicate(timeout=PATIENCE)
    assert (len(out.split()), {*out.split()}, err) == (len(folders), {"noticed", "harmless"}, "")


def test_a_newer_format_is_refused_even_by_replace(copy, images):
    set_entry(copy, b"meta", b"format", lambda _: b"99")
    for attempt in (galindex.open, lambda folder: build(images, index=folder, replace=True)):
        with pytest.raises(GalindexError, match=r"has index format 99.*upgrade galindex"):
            attempt(copy)


def test_an_altered_faiss_header_is_noticed_on_opening(copy):
    flip(next(copy.glob("vectors/*.vectors")), 50)
    with pytest.raises(DamagedIndexError, match="has been altered"):
        galindex.open(copy)
    assert len(galindex.build(index=copy)) == 24


def test_the_check_passes_while_another_process_rebuilds(index):
    script = "import sys, galindex\nfor _ in range(25): galindex.build(index=sys.argv[1])"
    builder, counts = python("-c", script, index.folder), []
    while builder.poll() is None:
        counts.append(index.info(check=True)["count"])
    assert (builder.communicate()[1].count("Traceback"), {*counts}) == (0, {24})


def test_the_check_passes_when_a_rebuild_deletes_the_files_that_it_has_mapped(index, monkeypatch):
    def rebuild_elsewhere(folder):
        script = "import sys, galindex; galindex.build(index=sys.argv[1])"
        assert python("-c", script, folder).communicate(timeout=PATIENCE)[1].count("Traceback") == 0

    monkeypatch.setattr("galindex.store.check._broken_page", rebuild_elsewhere)
    assert index.info(check=True)["count"] == 24
