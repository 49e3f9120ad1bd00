"""Reading and describing many files, wherever there are workers."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from galindex.errors import BadImageError, GalindexError, MissingLibraryError
from galindex.features.description import Description, Picture, content_hash
from galindex.features.pipeline import Pipeline
from galindex.images.cutout import Cutout
from galindex.images.files import file_on_disk
from galindex.images.loading import read
from galindex.images.source import Source
from galindex.parallel.dispatch import run_all
from galindex.progress import progress

T = TypeVar("T")

GROUP_FILES, GROUP_BYTES = 16, 16 << 20  # described together
KILLED_ITS_WORKER = "the worker reading it died or hung twice; it may need too much memory"


class Task(NamedTuple):
    """A source to describe, unless its content hash and position are those that the index already has."""

    source: Source
    known_content: str = ""
    known_ra: float | None = None
    known_dec: float | None = None


Outcome = Description | BadImageError | str  # text is the content hash of a source that was not described


@dataclass(frozen=True)
class Job:
    pipeline: Pipeline
    picture: Picture = "preview"
    only_hashes: bool = False

    def __call__(self, tasks: Sequence[Task]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        group: list[tuple[Task, Cutout | Outcome]] = []
        for number, task in enumerate(tasks, 1):
            group.append((task, _guarded(task, partial(self._read, task))))
            held = sum(item.pixels.nbytes for _, item in group if isinstance(item, Cutout))
            if len(group) == GROUP_FILES or held > GROUP_BYTES or number == len(tasks):
                outcomes, group = outcomes + self._describe(group), []
        return outcomes

    def _read(self, task: Task) -> Cutout | str:
        cutout = read(task.source, self.pipeline.reading.usual_bands, screen=self.pipeline.is_galaxy)
        if self.only_hashes:
            return content_hash(cutout)
        is_known = task.known_content and (content_hash(cutout), cutout.ra, cutout.dec) == task[1:]
        return task.known_content if is_known else cutout

    def _describe(self, group: Sequence[tuple[Task, Cutout | Outcome]]) -> list[Outcome]:
        from galindex.features.describe import describe_many

        cutouts = [item for _, item in group if isinstance(item, Cutout)]
        done = _guarded(group[0][0], partial(describe_many, cutouts, self.pipeline, self.picture))
        if isinstance(done, BadImageError):  # one at a time, to see which file it was
            return [done] if len(group) == 1 else [self._describe([member])[0] for member in group]
        return [done.pop(0) if isinstance(item, Cutout) else item for _, item in group]


class UnseenFileError(BadImageError):
    """The process that was to read a file cannot see it, which on a cluster may be no fault of the file."""


def _guarded(task: Task, work: Callable[[], T]) -> T | BadImageError:
    try:
        return work()
    except BadImageError as error:
        reason = error.reason
    except MemoryError:
        reason = "there is not enough memory to describe it; use fewer workers or a smaller image"
    except ImportError as error:
        raise MissingLibraryError(str(error)) from error
    except (GalindexError, OSError):  # the installation's fault, not the file's
        raise
    except Exception as error:  # one odd picture must not stop every night's batch
        reason = f"describing it failed with {error!r}; please report this, with the file"
    return (BadImageError if _is_visible(task) else UnseenFileError)(str(task.source), reason)


def _is_visible(task: Task) -> bool:
    return all(os.access(file_on_disk(path), os.R_OK) for path in task.source.paths)


def describe_all(
    pipeline: Pipeline,
    tasks: Iterable[Task],
    total: int,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    isolate: bool = False,
    picture: Picture = "preview",
    only_hashes: bool = False,
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome, in order. With `isolate`, no file is read in this process."""

    def blamed(task: Task) -> Outcome:
        return BadImageError(str(task.source), KILLED_ITS_WORKER)

    job = Job(pipeline, picture, only_hashes)
    outcomes = run_all(job, tasks, total, blamed, workers=workers, scheduler=scheduler, isolate=isolate)
    with progress("Describing", total) as advance, closing(outcomes):
        for task, outcome in outcomes:
            if scheduler and isinstance(outcome, UnseenFileError) and _is_visible(task):
                raise GalindexError(
                    f"a worker of {scheduler} cannot read {task.source.path}; "
                    "every worker needs the images at the same paths as this machine"
                )
            yield task, outcome
            advance(1)
