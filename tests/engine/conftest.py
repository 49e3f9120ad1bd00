import logging
import os
import sys
from typing import NamedTuple

import pytest

from galindex import cli as command_line
from galindex.features import job
from tests.engine.support import build, faiss_threads, save_labels, save_many


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On a loaded machine, threads spend most of their time waiting for each other."""
    with faiss_threads(1):
        yield


@pytest.fixture
def images(tmp_path):
    return save_many(tmp_path / "images", range(24))


@pytest.fixture
def labels(tmp_path):
    return save_labels(tmp_path / "labels.csv", range(24))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def index(images, labels, folder):
    with build(images, labels=labels, index=folder) as built:
        yield built


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that this process decodes."""
    names, read = [], job.read

    def noting(source, *arguments, **options):
        names.append(os.path.basename(source.path))
        return read(source, *arguments, **options)

    monkeypatch.setattr(job, "read", noting)
    return names


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the program's entry point. An exception that would print a traceback fails the test."""
    log = logging.getLogger("galindex")

    def run(*arguments):
        level = log.level
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "argv", ["galindex", *map(str, arguments)])
            patch.setattr(log, "handlers", [])
            patch.setattr(log, "propagate", log.propagate)
            command_line.main()
        log.setLevel(level)
        (out, err), code = capsys.readouterr(), ended.value.code
        return Run(1, out, f"{err}{code}\n") if isinstance(code, str) else Run(code or 0, out, err)

    return run
