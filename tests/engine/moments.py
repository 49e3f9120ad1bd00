"""A command that sends itself a signal at a chosen moment."""

import os
import sys
from pathlib import Path

from galindex import cli
from galindex.indexing import batching
from tests.engine import forks

WATCHED = (
    "writer.py",
    "environment.py",
    "vector_files.py",
    "refit.py",
    "redescribe.py",
    "remove.py",
    "format_1.py",
)


def run(arguments, log, moment=None, signal=None):
    """Return the exit status. The `log` gets what was printed and, last, how many moments there were."""
    return forks.call(_command, [*map(str, arguments)], log, moment, signal)


def _command(arguments, log, moment, signal):
    """A moment is a call or return, of Python or C, in the code that orders the writes."""
    passed = 0

    def watch(frame, *_):
        nonlocal passed
        if frame.f_code.co_filename.endswith(WATCHED) and not frame.f_code.co_name.startswith("<"):
            passed += 1
            if passed == moment:
                os.kill(os.getpid(), signal)

    sys.stdout = sys.stderr = Path(log).open("w", buffering=1)  # noqa: SIM115
    sys.argv, batching.BATCH_ROWS = ["galindex", *arguments], 3
    sys.setprofile(watch)
    try:
        cli.main()
    finally:
        sys.setprofile(None)
        print(passed)
