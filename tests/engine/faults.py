"""Misbehaviour for real processes. Run as a module, it is the command line with `FaultyJob` in place."""

import os
import signal
import threading
from pathlib import Path

from galindex.features import job
from galindex.features.job import Job
from galindex.indexing import batching


class FaultyJob(Job):
    """Acts on a file's name. It leaves `NAME.pid` beside the file to say which process it struck."""

    def _read(self, task):
        name, mark = task.source.id, Path(task.source.path).with_suffix(".pid")
        if name.endswith("poison") or (name.endswith(("crash", "stall", "stop")) and not mark.exists()):
            mark.with_suffix(".new").write_text(str(os.getpid()))
            mark.with_suffix(".new").replace(mark)
            if name.endswith("stall"):
                threading.Event().wait()
            os.kill(os.getpid(), signal.SIGSTOP if name.endswith("stop") else signal.SIGKILL)
        return super()._read(task)


class DoomedJob(Job):
    def __call__(self, tasks):
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    from galindex.cli import main
    from tests.engine import faults

    job.Job, batching.BATCH_ROWS = faults.FaultyJob, 1
    main()
