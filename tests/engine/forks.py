"""Programs in processes of their own, each forked from one that has done the slow imports."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from galindex import cli

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "tests.engine.warming"])


def call(function, *arguments):
    """Return the exit status."""
    process = _context.Process(target=function, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def run(program, folder):
    """Return the status, output and errors of Python source, or of a list of arguments to `galindex`."""
    with tempfile.TemporaryDirectory() as scratch:
        out, err = Path(scratch, "out"), Path(scratch, "err")
        return call(_run, program, folder, out, err), out.read_text(), err.read_text()


def _run(program, folder, out, err):
    os.chdir(folder)
    sys.stdout, sys.stderr = out.open("w"), err.open("w")
    if isinstance(program, str):
        exec(program, {"__name__": "__main__"})
    else:
        sys.argv = ["galindex", *program]
        cli.main()
