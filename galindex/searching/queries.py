"""Turning what the user asks about (an id, an image, a vector) into a query."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from galindex.cutout import Cutout
from galindex.errors import BadImageError, GalindexError
from galindex.progress import log
from galindex.results import Galaxy, Quality, Skipped
from galindex.storage.layout import Manifest, Record
from galindex.storage.view import View

if TYPE_CHECKING:
    from galindex.describing.description import Description
    from galindex.inputs import InputOptions, Inputs

Image = str | os.PathLike[str] | np.ndarray | Cutout

MAX_MAGNITUDE = 1e15  # squared and summed, it stays within float32


@dataclass(frozen=True)
class Query:
    """Stored features and what is known of their galaxy. `indexed` marks a query by id."""

    name: str
    features: np.ndarray
    indexed: bool = False
    label: str | None = None
    content: str = ""
    kind: str = ""
    ra: float | None = None
    dec: float | None = None
    quality: Quality = Quality()  # noqa: RUF009 (frozen)
    preview: bytes = b""


def quality_of(measured: "Record | Description") -> Quality:
    return Quality(measured.radius, measured.snr, tuple(filter(None, measured.flags.split(","))))


def galaxy_at(view: View, row: int) -> Galaxy:
    record = view.record(row)
    return Galaxy(
        record.id,
        record.label,
        record.ra,
        record.dec,
        record.path or None,
        quality_of(record),
        record.columns or {},
        view.preview(row),
    )


def from_row(view: View, row: int) -> Query:
    record = view.record(row)
    return Query(
        record.id,
        view.descriptors([row])[0],
        True,
        record.label,
        record.content,
        record.kind,
        record.ra,
        record.dec,
        quality_of(record),
        view.preview(row),
    )


def from_vector(manifest: Manifest, vector: np.ndarray) -> Query:
    if manifest.families:
        raise GalindexError("this index holds images; search it with an image or an id, not a vector")
    return Query("vector", finite_rows(vector[None], len(manifest.features))[0])


def finite_rows(vectors: np.ndarray, width: int) -> np.ndarray:
    if vectors.ndim != 2 or vectors.shape[1] != width or vectors.dtype.kind not in "fiu":
        raise GalindexError(f"queries need one line of {width} numbers each; got the shape {vectors.shape}")
    sound = (np.abs(vectors, dtype=np.float64) <= MAX_MAGNITUDE).all(axis=1)
    if not sound.all():
        raise GalindexError(
            f"query vector {sound.argmin()} has a value that is not finite or is beyond {MAX_MAGNITUDE:g}"
        )
    return vectors.astype(np.float32, copy=False)


def from_cutout(manifest: Manifest, cutout: Cutout, name: str) -> Query:
    from galindex.describing.describe import describe

    return _from_description(name, describe(cutout, _families(manifest), galaxy=is_galaxy_index(manifest)))


def from_image(manifest: Manifest, image: Image, options: "InputOptions") -> Query:
    """One file, array or cutout. In an index of the user's own vectors, an array is a vector."""
    if isinstance(image, np.ndarray) and image.ndim == 1:
        return from_vector(manifest, image)
    _families(manifest)
    from galindex import reading

    screen = is_galaxy_index(manifest)
    if isinstance(image, Cutout):
        return from_cutout(manifest, image, reading.id_of(image.origin))
    if not isinstance(image, str | os.PathLike):
        return from_cutout(manifest, reading.read_array(image, screen=screen), "array")
    sources = reading.discover(
        [os.path.expanduser(image)], hdu=options.get("hdu"), bands=options.get("bands")
    )
    source = next(sources)
    if next(sources, None) is not None:
        raise GalindexError(f"{image} holds several images; use search_many or classify for it")
    if isinstance(source, BadImageError):
        raise source
    return from_cutout(manifest, reading.read(source, screen=screen), source.id)


def from_inputs(manifest: Manifest, inputs: "Inputs", skipped: list[Skipped]) -> Iterator[Query]:
    """Describe many images. Those that cannot be used are reported and appended to `skipped`."""
    from galindex.describing.workers import Job, Task, describe_all

    job = Job(_families(manifest), is_galaxy_index(manifest))
    join = None
    if inputs.catalogue is not None:
        from galindex.join import Join

        join = Join(inputs.catalogue)
    tasks = []
    for source in inputs.sources():
        if isinstance(source, BadImageError):
            skip(source, skipped)
        else:
            tasks.append(Task(join.identify(source)[0] if join else source))
    labels = {task.source.id: task.source.label for task in tasks}
    if join and tasks:
        join.report()
        if join.catalogue.has_labels:
            labels |= {name: entry.label for name, entry in join.entries([*labels]).items()}
    workers, scheduler = inputs.options.get("workers"), inputs.options.get("scheduler")
    for task, outcome in describe_all(job, tasks, len(tasks), workers=workers, scheduler=scheduler):
        if isinstance(outcome, BadImageError):
            skip(outcome, skipped)
        elif outcome is not None:
            label = labels[task.source.id] if join else task.source.label
            yield _from_description(task.source.id, outcome, label)


def skip(error: BadImageError, skipped: list[Skipped]) -> None:
    log.warning(f"Skipped {error}")
    skipped.append(Skipped(error.item, error.reason))


def is_galaxy_index(manifest: Manifest) -> bool:
    """Whether the checks that assume a galaxy apply."""
    return manifest.recipe["subject"] == "galaxy"


def _families(manifest: Manifest) -> list[str]:
    if not manifest.families:
        raise GalindexError(
            "this index holds your own vectors, so galindex cannot describe an image for it; "
            "search by --id, or with a vector from the same model"
        )
    return manifest.families


def _from_description(name: str, description: "Description", label: str | None = None) -> Query:
    return Query(
        name,
        description.features,
        False,
        label,
        description.content,
        description.kind,
        description.ra,
        description.dec,
        quality_of(description),
        description.preview,
    )
