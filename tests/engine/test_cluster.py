"""Against a real Dask scheduler and workers, all on the loopback interface."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import galindex
from galindex import GalindexError, IngestReport, __version__
from galindex.features.job import (
    KILLED_ITS_WORKER,
    Task,
    describe_all,
)
from galindex.features.pipeline import Pipeline
from galindex.parallel.cluster import PATIENCE_SETTING, ClusterPool
from galindex.parallel.dispatch import CHUNK_TASKS, CHUNKS_PER_WORKER
from tests.engine.faults import FaultyJob
from tests.engine.support import PATIENCE, build, contents, python, save, save_many, wait_for
from tests.images.samples import discover

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
NO_GALINDEX = "import sys; sys.modules['galindex'] = None"
PIPELINE = Pipeline(("colour-moments",))


class Cluster:
    def __init__(self, folder):
        self.processes = []
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", NO_GALINDEX, "--port", 0, "--scheduler-file", contact)
        wait_for(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        self.address = json.loads(contact.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False, timeout=PATIENCE)

    def start_worker(self, prelude="", threads=1):
        return self._start("worker", prelude, self.address, "--nthreads", threads, "--no-nanny")

    def add_workers(self, count=1, prelude="", threads=1):
        expected = len(self.client.nthreads()) + count
        for _ in range(count):
            self.start_worker(prelude, threads)
        wait_for(lambda: len(self.client.nthreads()) == expected)

    def stop(self, keep=None):
        for process in self.processes:
            if process is not keep:
                process.kill()
                process.wait()

    def _start(self, role, prelude, *arguments):
        code = f"{prelude}\nfrom distributed.cli.dask_{role} import main\nmain()"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.processes.append(python("-c", code, *LOOPBACK, "--no-dashboard", *arguments, **quiet))
        return self.processes[-1]


def running_cluster(folder):
    cluster = Cluster(folder)
    yield cluster
    cluster.client.close()
    cluster.stop()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    yield from running_cluster(tmp_path_factory.mktemp("dask"))


@pytest.fixture
def own_cluster(tmp_path):
    yield from running_cluster(tmp_path)


@pytest.fixture
def cluster(scheduler):
    """The shared scheduler, with no workers yet."""
    yield scheduler
    scheduler.stop(keep=scheduler.scheduler)
    wait_for(lambda: not scheduler.client.nthreads())


@pytest.fixture
def tonight(tmp_path, monkeypatch):
    monkeypatch.setattr("galindex.features.job.Job", FaultyJob)
    return save_many(tmp_path / "tonight", range(30, 50))


def test_the_index_equals_a_local_one_though_a_worker_is_killed(cluster, tonight, tmp_path):
    cluster.add_workers(2)
    save(tonight / "g040-crash.png", 100)
    (tonight / "empty.png").touch()
    remote = build(tonight, index=tmp_path / "remote", scheduler=cluster.address)
    assert len(cluster.client.nthreads()) == 1
    local = build(tonight, index=tmp_path / "local")
    assert int((tonight / "g040-crash.pid").read_text()) in [worker.pid for worker in cluster.processes]
    assert contents(remote.folder) == contents(local.folder)
    assert remote.info()["skipped"] == local.info()["skipped"] != []


def test_the_work_in_flight_follows_the_threads(cluster, images):
    source, drawn = next(discover([images])), []
    cluster.add_workers()
    tasks = (drawn.append(number) or Task(source) for number in range(10**6))
    with closing(describe_all(PIPELINE, tasks, 10**6, scheduler=cluster.address)) as outcomes:
        for done in range(1, 100):
            next(outcomes)
            assert len(drawn) - done < CHUNKS_PER_WORKER * CHUNK_TASKS

    with closing(ClusterPool(cluster.address)) as pool:
        assert (pool.result(pool.submit(list), PATIENCE), pool.size) == ([], 1)
        cluster.add_workers(threads=3)
        assert wait_for(lambda: pool.result(pool.submit(list), PATIENCE) == [] and pool.size == 4)


def test_losing_every_worker_ends_the_run_and_blames_no_file(cluster, index, tonight):
    cluster.add_workers()
    save(tonight / "g040-crash.png", 100)
    with dask.config.set({PATIENCE_SETTING: "2s"}), pytest.raises(GalindexError, match="has had no workers"):
        index.ingest(tonight, scheduler=cluster.address)
    assert index.info()["skipped"] == []
    assert index.ingest(tonight).usable == 21


def test_a_file_that_kills_workers_is_skipped(own_cluster, index, tonight):
    poison = save(tonight / "g040-poison.png", 100)
    # Dask would spend three more workers on each attempt.
    own_cluster.client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    with dask.config.set({PATIENCE_SETTING: PATIENCE}), ThreadPoolExecutor(1) as pool:
        ingest = pool.submit(index.ingest, tonight, scheduler=own_cluster.address)
        while not ingest.done():
            worker = own_cluster.start_worker()
            wait_for(lambda worker=worker: ingest.done() or worker.poll() is not None)
    assert ingest.result() == IngestReport(added=20, skipped=[(str(poison), KILLED_ITS_WORKER)])


@pytest.mark.parametrize(
    ("prelude", "message"),
    [
        ("import galindex; galindex.__version__ = '0.0.1'", f"has galindex 0.0.1; install {__version__}"),
        (NO_GALINDEX, "cannot import galindex"),
    ],
)
def test_a_worker_without_this_galindex_is_named(cluster, index, images, tmp_path, prelude, message):
    cluster.add_workers(prelude=prelude)
    with pytest.raises(GalindexError, match=message):
        index.ingest(save(tmp_path / "new.png", 100), scheduler=cluster.address)


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs a path that differs by process")
def test_a_worker_that_lacks_the_files_is_named(cluster, index, tonight, monkeypatch):
    cluster.add_workers()
    monkeypatch.chdir(tonight)
    with pytest.raises(GalindexError, match=r"cannot read .*g030\.png; every worker needs the images"):
        index.ingest("/proc/self/cwd", scheduler=cluster.address)
    assert index.info()["skipped"] == []


def test_a_lost_scheduler_ends_the_run(own_cluster, index, tonight):
    own_cluster.add_workers()
    own_cluster.client.close()
    mark = save(tonight / "g040-stall.png", 100).with_suffix(".pid")
    with dask.config.set({PATIENCE_SETTING: "2s"}), ThreadPoolExecutor(1) as pool:
        ingest = pool.submit(index.ingest, tonight, scheduler=own_cluster.address)
        wait_for(mark.exists)
        own_cluster.scheduler.send_signal(signal.SIGKILL)
        with pytest.raises(GalindexError, match=r"the cluster at .* failed"):
            ingest.result(PATIENCE)
    assert index.info()["skipped"] == []


@pytest.mark.parametrize("scheme", ["tcp", "pigeon"])
def test_an_unreachable_scheduler_gets_one_message(index, tonight, cli, scheme):
    with socket.socket() as closed, dask.config.set({PATIENCE_SETTING: "0.3s"}):
        closed.bind(("127.0.0.1", 0))  # held, and not listening
        address = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}"
        run = cli("ingest", tonight, "--index", index.folder, "--scheduler", address)
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert f"cannot reach a Dask scheduler at {address}" in run.err


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(GalindexError, match=r"\.\[cluster\]"):
        ClusterPool("tcp://127.0.0.1:1")


def test_describe_gives_the_same_rows_on_a_cluster(cluster, tmp_path):
    folder = save_many(tmp_path / "images", range(12))
    cluster.add_workers(1)
    assert (
        galindex.describe(folder, scheduler=cluster.address).to_rows() == galindex.describe(folder).to_rows()
    )
