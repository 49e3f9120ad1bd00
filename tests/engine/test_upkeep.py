"""An index sorts its ingested rows and gives back the space of removed ones, and no answer changes."""

import os
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import galindex
from galindex.indexing import upkeep
from galindex.store import vector_files
from galindex.store.environment import shared_environment
from galindex.store.reader import Reader
from tests.engine.support import build, contents, save_many

VECTORS = np.random.default_rng(0).normal(size=(12_000, 72)).astype(np.float32)
IDS = np.arange(len(VECTORS)).astype(str)


def table(rows):
    return pa.table({"id": IDS[rows], "z": np.arange(len(IDS))[rows]})


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*"))


def test_ingested_rows_are_sorted_and_no_vector_moves(folder):
    index = build(vectors=VECTORS[:1000], labels=table(slice(1000)), index=folder)
    [file] = (folder / "vectors").glob("*.vectors")
    for first in range(1000, 11_000, 2500):
        index.ingest(vectors=VECTORS[first : first + 2500], labels=table(slice(first, first + 2500)))
    with Reader(folder).snapshot() as snapshot:
        assert snapshot.fitted.boxes.starts[-1] == 11_000
    assert (file.read_bytes()[64:], len([*file.parent.iterdir()])) == (VECTORS[:11_000].tobytes(), 3)
    assert index.nearest(VECTORS[:11_000:50], k=1)[0][:, 0].tolist() == IDS[:11_000:50].tolist()
    index.info(check=True)


def test_removing_gives_the_space_back_beside_an_open_snapshot(folder):
    index = build(vectors=VECTORS, labels=table(slice(None)), index=folder)
    (folder / "store").chmod(0o700)
    before, expected = size(folder), index.nearest(VECTORS[:40], where="z >= 9000")
    with Reader(folder).snapshot() as snapshot:
        index.remove(IDS[:9000])
        assert (snapshot.record(5).id, snapshot.vectors[5].tolist()) == ("5", VECTORS[5].tolist())
    assert size(folder) < 0.5 * before  # each removal is remembered
    assert np.array_equal(index.nearest(VECTORS[:40]), expected)
    assert (folder / "store").stat().st_mode & 0o777 == 0o700
    assert index.ingest(vectors=VECTORS[:5], labels=table(slice(5))).left_out == 5
    index.info(check=True)


def test_everything_about_a_galaxy_outlives_it_without_the_images(index, images, tmp_path, monkeypatch):
    index.ingest(save_many(tmp_path / "tonight", range(30, 34)))
    index.label({"g020": "mine"})
    index.hunt("h").mark("g021")
    shutil.rmtree(images)
    plain = galindex.open(shutil.copytree(index.folder, tmp_path / "plain"))
    plain.remove(gone := [f"g{number:03}" for number in range(10)])
    monkeypatch.setattr(upkeep, "FEWEST_REMOVED", 1)
    index.remove(gone)
    assert Reader(index.folder).manifest().rows == len(index) == len(plain)
    assert contents(index.folder) == contents(plain.folder)
    assert index.info(check=True) | {"index": ""} == plain.info() | {"index": ""}
    assert index.search(id="g021") == plain.search(id="g021")
    assert index.hunt("h").found() == plain.hunt("h").found()


@pytest.fixture(params=range(5))
def killed(folder, tmp_path, monkeypatch, request):
    """The folder of an index of 200 galaxies, left after so many of the renames that reclaim its space."""
    index, rename, copies = (
        build(vectors=VECTORS[:400], labels=table(slice(400)), index=folder),
        Path.rename,
        [],
    )

    def copy_and_rename(source, target):
        copies.append(shutil.copytree(folder, tmp_path / f"at-{len(copies)}"))  # what a kill would leave
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copy_and_rename)
        index.remove(IDS[:200])
    assert [(copy / "store").exists() for copy in copies] == [True, True, True, False]
    return [*copies, folder][request.param]


def test_a_kill_between_any_two_steps_loses_nothing(killed):
    with galindex.open(killed) as left:
        assert (len(left), left.search(VECTORS[300]).neighbours[0].id) == (200, "300")
        left.ingest(vectors=VECTORS[400:401], labels=table(slice(400, 401)))
        assert left.info(check=True)["count"] == Reader(left.folder).manifest().rows == 201
        assert sorted(os.listdir(left.folder)) == ["store", "vectors", "writer.lock"]


def test_what_a_kill_left_can_be_checked_and_refitted(killed):
    assert galindex.open(killed).info(check=True)["count"] == 200
    assert build(index=killed).search(VECTORS[300]).neighbours[0].id == "300"


def test_what_a_kill_left_is_still_known_for_an_index(killed, tmp_path):
    measurements = galindex.describe(save_many(tmp_path / "tonight", [0]))
    with pytest.raises(galindex.GalindexError, match="inside the index"):
        measurements.check_output(killed / "vectors" / "table.csv")
    for passing in ("store.next", ".scrap"):  # the next writer moves or deletes these
        with pytest.raises(galindex.GalindexError, match="inside the index"):
            galindex.open(killed).check_output(killed / passing / "table.csv")


def test_a_walk_for_images_passes_over_what_a_kill_left(killed, tmp_path):
    save_many(tmp_path / "survey", [0])
    save_many(shutil.copytree(killed, tmp_path / "survey" / "index") / "arrays", [1])
    assert [row.id for row in galindex.describe(tmp_path / "survey")] == ["g000"]


def test_a_build_makes_no_file_that_it_does_not_keep(folder, monkeypatch):
    monkeypatch.setattr(vector_files, "delete_others", lambda *_: None)
    build(vectors=VECTORS[:400], labels=table(slice(400)), index=folder)
    assert sorted(path.suffix for path in (folder / "vectors").iterdir()) == [
        ".rows",
        ".sketches",
        ".vectors",
    ]


def test_searches_go_on_through_it(folder):
    index, answers, is_done = (
        build(vectors=VECTORS[:3000], labels=table(slice(3000)), index=folder),
        [],
        threading.Event(),
    )

    def search():
        while not is_done.is_set():
            try:
                answers.append(index.search(VECTORS[2999], k=1).neighbours[0].id)
            except Exception as error:
                answers.append(error)

    (thread := threading.Thread(target=search)).start()
    for first in range(0, 2800, 700):
        index.remove(IDS[first : first + 700])
    is_done.set()
    thread.join()
    assert set(answers) == {"2999"}


def test_a_store_opens_while_another_thread_is_still_letting_it_go(folder):
    """As when a search meets the end of a `remove`, whose writer alone had the smaller store open."""
    build(vectors=VECTORS[:400], labels=table(slice(400)), index=folder).close()
    last_user, counts = shared_environment(folder), []
    with ThreadPoolExecutor(1) as pool:

        def open_meanwhile():
            counts.append(pool.submit(lambda: len(galindex.open(folder))))
            wait(counts, timeout=0.5)

        weakref.finalize(last_user, open_meanwhile)
        del last_user
    assert [count.result() for count in counts] == [400]


def test_two_threads_hold_snapshots_at_once(index):
    reader, meeting = Reader(index.folder), threading.Barrier(2, timeout=60)

    def hold():
        with reader.snapshot():
            meeting.wait()

    (thread := threading.Thread(target=hold)).start()
    hold()
    thread.join()
    assert not meeting.broken
