"""kill -9, Ctrl-C, dying workers and full disks."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from functools import partial

import numpy as np
import psutil
import pytest

import galindex
from galindex import GalindexError, IngestReport
from galindex.features import describe as describing
from galindex.features.job import KILLED_ITS_WORKER, Job, Task
from galindex.features.pipeline import Pipeline
from galindex.parallel.processes import LocalPool
from galindex.store.writer import published_manifest, writing
from tests.engine import moments
from tests.engine.faults import DoomedJob, FaultyJob
from tests.engine.support import (
    COLOUR,
    PATIENCE,
    PLAIN,
    ROOT,
    build,
    contents,
    python,
    save,
    save_labels,
    save_many,
    save_table,
    wait_for,
)
from tests.images.samples import discover

MOMENTS = 6  # for each command and signal, one from each equal stretch of its run
COMMANDS = {
    "first-build": ["build", "old", "--config", PLAIN, "--workers", 1],
    "rebuild": ["build", "old", "--labels", "labels.csv", "--workers", 1],
    "new-descriptors": ["build", "--config", PLAIN, "--workers", 1],
    "replace": ["build", "new", "--replace", "--config", PLAIN, "--workers", 1],
    "ingest": ["ingest", "old", "new", "--workers", 1],
    "remove": ["remove", "g001", "g002"],
}


def state(folder):
    if published_manifest(folder) is None:
        return {}
    galindex.open(folder).info(check=True)
    return {name: (record._replace(run=0), *rest) for name, (record, *rest) in contents(folder).items()}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_stopped_at_any_moment_loses_nothing_and_resumes(name, tmp_path, monkeypatch, cli, reads):
    old, start, log = save_many(tmp_path / "old", range(6)), tmp_path / "start", tmp_path / "log"
    start.mkdir() if name == "first-build" else build(old, index=start, config=COLOUR)
    save_many(tmp_path / "new", range(10, 17))
    save_labels(tmp_path / "labels.csv", range(6))
    save(old / "g000.png", 100)
    command = [tmp_path / word if (tmp_path / str(word)).exists() else word for word in COMMANDS[name]]

    before, whole = state(start), shutil.copytree(start, tmp_path / "whole")
    assert moments.run([*command, "--index", whole], log) == 0
    after, count = state(whole), int(log.read_text().split()[-1])
    assert after != before

    rng = np.random.default_rng(0)
    for sent, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)):
        for stretch in np.array_split(np.arange(1, count + 1), MOMENTS):
            moment = int(rng.choice(stretch))
            folder = shutil.copytree(start, tmp_path / f"{sent.name}-{moment}")
            assert moments.run([*command, "--index", folder], log, moment, sent) == status, folder
            assert "Traceback" not in log.read_text(), folder

            found = state(folder)
            if name == "ingest":
                assert found.keys() >= before.keys(), folder
                assert all(kept in (before.get(id), after[id]) for id, kept in found.items()), folder
            else:
                assert found in (before, after), folder
            if name != "remove" or found == before:
                reads.clear()
                assert cli(*command, "--index", folder).status == 0, folder
                assert state(folder) == after, folder
            if name == "ingest":
                assert sorted(reads) == sorted(f"{id}.png" for id in after if found.get(id) != after[id])


@contextmanager
def faulty_command(*arguments):
    program = python("-m", "tests.engine.faults", *arguments)
    try:
        yield program
    finally:
        with suppress(ProcessLookupError):
            os.killpg(program.pid, signal.SIGKILL)
        program.communicate()


def has_workers(program):
    with suppress(psutil.Error):
        return any(
            "popen_loky" in " ".join(child.cmdline()) for child in psutil.Process(program.pid).children()
        )


@pytest.mark.parametrize("when", ["starting", "describing"])
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_no_worker_outlives_a_stopped_ingest(index, tmp_path, reads, when, how):
    tonight = save_many(tmp_path / "tonight", range(30, 36))
    save(tonight / "z-stall.png", 100)
    with faulty_command("ingest", tonight, "--index", index.folder, "--workers", 2) as program:
        if when == "starting":
            wait_for(lambda: has_workers(program))
        else:
            wait_for(lambda: (tonight / "z-stall.pid").exists() and len(index) > 24)
            with pytest.raises(GalindexError, match="another build, ingest or remove is writing"):
                index.remove("g001")
            assert index.search(tonight / "g030.png").neighbours[0].id == "g030"
        os.killpg(program.pid, signal.SIGINT) if how == "ctrl-c" else program.kill()
        # The pipes close only when every process that inherited them has ended.
        printed = program.communicate(timeout=PATIENCE)
    if how == "ctrl-c":
        assert (program.returncode, printed) == (130, ("", ""))
    with writing(index.folder):  # which brings in a commit that was killed at its very end
        stored = len(index) - 24
    index.info(check=True)
    assert index.ingest(tonight, workers=1) == IngestReport(added=7 - stored, unchanged=stored)
    assert len(reads) == 7 - stored


def test_a_file_that_kills_its_workers_is_skipped_alone_every_night(index, tmp_path, monkeypatch):
    monkeypatch.setattr("galindex.features.job.Job", FaultyJob)
    tonight = save_many(tmp_path / "tonight", range(30, 40))
    save(tonight / "g032-crash.png", 100)
    skipped = [(str(save(tonight / "g036-poison.png", 101)), KILLED_ITS_WORKER)]
    assert index.ingest(tonight, workers=2) == IngestReport(added=11, skipped=skipped)

    # One file is too few for a pool, but reading this one in the main process would be fatal.
    with faulty_command("ingest", tonight, "--index", index.folder, "--workers", 1) as program:
        assert program.communicate(timeout=PATIENCE)[0].startswith("11 unchanged, 1 skipped")


def test_a_file_that_killed_a_short_run_is_given_to_a_worker_next_time(index, tmp_path):
    tonight = save_many(tmp_path / "tonight", [30])
    save(tonight / "poison.png", 100)
    with faulty_command("ingest", tonight, "--index", index.folder) as program:
        assert program.wait(PATIENCE) == -signal.SIGKILL
    with faulty_command("ingest", tonight, "--index", index.folder, "--workers", 2) as program:
        assert program.communicate(timeout=PATIENCE)[1].endswith(f"poison.png: {KILLED_ITS_WORKER}\n")
    assert "g030" in index


def test_workers_that_always_die_blame_no_file(index, tmp_path, monkeypatch):
    monkeypatch.setattr("galindex.features.job.Job", DoomedJob)
    with pytest.raises(GalindexError, match="the workers die even with no file"):
        index.ingest(save_many(tmp_path / "tonight", range(30, 36)), workers=2)
    assert index.info()["skipped"] == []


@pytest.mark.parametrize(
    ("error", "reason"), [(MemoryError, "not enough memory"), (IndexError, "IndexError")]
)
def test_an_exception_on_one_file_skips_only_that(index, tmp_path, monkeypatch, error, reason):
    describe = describing.describe_many

    def failing(cutouts, *arguments, **options):
        if any("g031" in cutout.origin for cutout in cutouts):
            raise error
        return describe(cutouts, *arguments, **options)

    monkeypatch.setattr(describing, "describe_many", failing)
    report = index.ingest(save_many(tmp_path / "tonight", range(30, 33)))
    assert (report.added, [reason in skipped.reason for skipped in report.skipped]) == (2, [True])
    together = Job(Pipeline(("colour-moments",)))(
        [Task(source) for source in discover([tmp_path / "tonight"])]
    )
    assert [isinstance(outcome, GalindexError) for outcome in together] == [False, True, False]


@pytest.fixture
def big_ingest(tmp_path, folder):
    """The arguments of an ingest that takes three commits and tens of megabytes."""
    vectors = np.random.default_rng(0).standard_normal((41_000, 64), dtype=np.float32)
    build(vectors=vectors[:50], index=folder)
    np.save(tmp_path / "v.npy", vectors)
    table = save_table(tmp_path / "t.csv", ["id"], *([f"v{row}"] for row in range(len(vectors))))
    return ["ingest", "--vectors", tmp_path / "v.npy", "--labels", table]


def assert_resumes(cli, big_ingest, folder):
    stored = galindex.open(folder).info(check=True)["count"] - 50
    assert 0 < stored < 41_000
    assert cli(*big_ingest, "--index", folder).out.startswith(
        f"{41_000 - stored:,} added, {stored:,} unchanged"
    )
    assert galindex.open(folder).info(check=True)["count"] == 41_050


def test_a_limit_on_file_size_is_reported_and_the_ingest_resumes(big_ingest, folder, cli):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12 << 20, 12 << 20))

    program = python("-m", "galindex", *big_ingest, "--index", folder, preexec_fn=limit)
    err = program.communicate(timeout=PATIENCE)[1]
    assert (program.returncode, err.count("\n")) == (1, 1)
    assert err.startswith(f"Error: cannot write to {folder}: File too large")
    assert_resumes(cli, big_ingest, folder)


@pytest.mark.parametrize("megabytes", [18, 26])  # full while writing the vector files, and the store
def test_a_full_disk_is_reported_and_the_ingest_resumes(big_ingest, folder, tmp_path, cli, megabytes):
    (disk := tmp_path / "disk").mkdir()
    mount = f'mount -t tmpfs -o size={megabytes}m tmpfs "$1"'
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*private, mount, "sh", disk], check=False).returncode:
        pytest.skip("cannot mount a small file system here")
    script = (
        f'{mount}; disk=$1 index=$2; shift 2; cp -r "$index" "$disk/i"; "$@"; cp -r "$disk/i" "$index.full"'
    )
    command = [sys.executable, "-m", "galindex", *big_ingest, "--index", disk / "i"]
    ended = subprocess.run(
        [*private, script, "sh", disk, folder, *command], capture_output=True, text=True, cwd=ROOT, check=True
    )
    assert ended.stderr.count("\n") == 1
    assert "is the disk full?" in ended.stderr
    assert_resumes(cli, big_ingest, folder.with_suffix(".full"))


def test_a_stopped_worker_is_replaced(index, tmp_path, monkeypatch):
    monkeypatch.setattr("galindex.features.job.Job", FaultyJob)
    monkeypatch.setattr("galindex.parallel.processes.POLL_SECONDS", 0.05)
    tonight = save_many(tmp_path / "tonight", range(30, 36))
    save(tonight / "g032-stop.png", 100)
    assert index.ingest(tonight, workers=2) == IngestReport(added=7)
    assert not psutil.pid_exists(int((tonight / "g032-stop.pid").read_text()))


def test_a_worker_that_never_answers_is_given_up():
    with closing(LocalPool(1)) as pool:
        assert pool.result(pool.submit(partial(time.sleep, 10 * PATIENCE)), patience=0.5) is None
        assert pool.result(pool.submit(list)) == []
