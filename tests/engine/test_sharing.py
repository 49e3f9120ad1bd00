"""One index in several hands: threads, processes, other users and other file systems."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pyarrow as pa
import pytest

import galindex
from galindex import GalindexError
from tests.engine.support import PATIENCE, PLAIN, build, contents, nearest, python, save, save_many, wait_for

GROWING_WRITER = """
import sys, numpy as np, pyarrow as pa, galindex
index = galindex.open(sys.argv[1])
for step in (1, 2):
    rows = np.arange(step * 4000, (step + 1) * 4000)
    vectors = np.pad(rows[:, None], [(0, 0), (0, 255)])
    sys.stdin.readline()
    index.ingest(vectors=vectors, labels=pa.table({"id": rows}))
    galindex.build(index=sys.argv[1], labels=pa.table({"id": ["0"], "step": [step]}))
"""
READ_ONLY_USER = """
import os, sys, galindex
def attempt(folder):
    with galindex.open(folder) as index:
        found = index.search(id="g001", k=3).neighbours, index.info(check=True)["count"]
        try:
            return found, index.remove("g002")
        except galindex.GalindexError as error:
            return found, error
expected = attempt(sys.argv[1])[0]  # this also imports everything, from wherever Python is installed
if os.getuid() == 0:
    os.setgid(65534), os.setuid(65534)
found, refusal = attempt(sys.argv[2])
print(found == expected, refusal)
"""


def open_files(folder):
    return [file.path for file in psutil.Process().open_files() if file.path.startswith(str(folder))]


def test_an_index_opens_twice_and_each_closes_alone(index, tmp_path):
    (tmp_path / "link").symlink_to(index.folder)
    with galindex.open(tmp_path / "link") as second:
        second.remove("g001")
    assert len(index) == 23
    with pytest.raises(GalindexError, match="has been closed"):
        second.search(id="g002")


def test_closing_releases_every_file(images, labels, folder):
    for _ in range(2):
        build(images, index=folder).close()
        with build(images, labels=labels, index=folder) as index:
            index.search(images / "g001.png", where="redshift > 0.1")
            index.ingest(images)
            assert open_files(folder)
        assert open_files(folder) == []
        shutil.rmtree(folder)


def test_an_open_index_follows_a_folder_that_is_built_anew(index, tmp_path):
    shutil.rmtree(index.folder)
    build(save_many(tmp_path / "other", range(30, 33)), index=index.folder)
    assert sorted(one.id for one in index.search(id="g030").neighbours) == ["g031", "g032"]


def test_a_moved_folder_works_and_leaves_its_successor_alone(index, images, tmp_path):
    before, moved = contents(index.folder), index.folder.rename(tmp_path / "déplacé")
    successor = build(vectors=np.ones((5000, 8)), index=index.folder)
    shutil.rmtree(images)
    with galindex.open(moved) as opened:
        assert contents(moved) == before
        assert opened.ingest(save(tmp_path / "new.png", 100)).added == 1
    assert successor.info(check=True)["count"] == 5000


def test_an_index_path_that_is_not_utf8_is_refused(index, images, tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    with pytest.raises(GalindexError, match="not valid UTF-8"):
        build(images, index=odd)
    with pytest.raises(GalindexError, match="not valid UTF-8"):
        galindex.open(shutil.copytree(index.folder, odd))


def test_searches_see_whole_states_while_another_process_grows_and_rebuilds(folder):
    def point(number):
        return np.pad([number], (0, 255))

    index = build(vectors=np.array([point(row) for row in range(4000)]), index=folder, config=PLAIN)
    writer, seen = python("-c", GROWING_WRITER, folder, stdin=subprocess.PIPE), [0]

    def search_until_the_writer_ends():
        has_ended = writer.poll() is not None
        last = [int(one.id) for one in index.search(point(10**5), k=3).neighbours]
        count = last[0] + 1
        assert last == [count - 1, count - 2, count - 3]
        if count != seen[-1]:
            seen.append(count)
            if count < 12_000:  # the writer waits for this, so that every size is searched
                print(file=writer.stdin, flush=True)
        return has_ended

    wait_for(search_until_the_writer_ends)
    assert (writer.communicate()[1].count("Traceback"), writer.returncode) == (0, 0)
    assert seen == [0, 4000, 8000, 12_000]
    assert index.galaxy("0").columns == {"step": 2}


def test_threads_search_while_one_of_them_grows_the_store(folder):
    index = build(vectors=np.eye(256), index=folder)
    table, found = pa.table({"id": np.arange(1000, 13_000)}), set()
    with ThreadPoolExecutor(1) as pool:
        ingest = pool.submit(index.ingest, vectors=np.full((12_000, 256), 9), labels=table)
        wait_for(lambda: found.add(nearest(index, np.eye(256)[7])) or ingest.done())
    assert (ingest.result().added, found) == (12_000, {("7", 0)})


def test_a_read_only_folder_is_searched_and_not_written(index):
    with tempfile.TemporaryDirectory() as public:
        folder = shutil.copytree(index.folder, Path(public) / "index")
        (folder / "store" / "lock.mdb").unlink()
        for path in (Path(public), folder, *folder.rglob("*")):
            path.chmod(0o555)
        out, err = python("-c", READ_ONLY_USER, index.folder, folder).communicate(timeout=PATIENCE)
    assert (out.startswith(f"True {folder} is read-only"), err) == (True, "")


@pytest.mark.parametrize("system", ["nfs4", "lustre", "fuse.sshfs"])
def test_a_network_file_system_is_searched_and_not_written(index, images, tmp_path, monkeypatch, system):
    shared = shutil.copytree(index.folder, tmp_path / "net" / "index")
    table = [
        ("/", "ext4"),
        (shared.parent, "autofs"),
        (shared.parent, system),
        (tmp_path / "net/local", "xfs"),
    ]
    mounts = [SimpleNamespace(mountpoint=os.path.realpath(point), fstype=kind) for point, kind in table]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    files = {path: path.read_bytes() for path in shared.rglob("*.*")}

    with galindex.open(shared) as opened:
        assert nearest(opened, images / "g001.png") == ("g001", 0)
        for write in (
            lambda: opened.ingest(images),
            lambda: opened.remove("g001"),
            lambda: build(index=shared),
            lambda: build(images, index=shared.parent / "new"),
        ):
            with pytest.raises(GalindexError, match=rf"network file system \({system}\).*local disk"):
                write()

    assert {path: path.read_bytes() for path in shared.parent.rglob("*.*")} == files
    assert len(build(images, index=tmp_path / "net" / "local" / "index")) == 24
    assert len(build(images, index=tmp_path / "network")) == 24
