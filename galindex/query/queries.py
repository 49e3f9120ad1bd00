"""Turning what the user asks about (an id, an image, a vector) into a query."""

import itertools
import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from galindex.errors import BadImageError, GalindexError
from galindex.features.description import Description
from galindex.features.pipeline import Pipeline
from galindex.images.cutout import Cutout
from galindex.images.formats import id_of, is_fits
from galindex.images.source import Source
from galindex.inputs.inputs import Inputs
from galindex.neighbours.exact import MAX_MAGNITUDE
from galindex.results import Galaxy, Quality
from galindex.store.layout import Manifest, Record
from galindex.store.reader import Reader
from galindex.store.view import View

Image = str | os.PathLike[str] | np.ndarray | Cutout


class Query(NamedTuple):
    """Stored features and what is known of their galaxy. `indexed` marks a query by id."""

    record: Record
    features: np.ndarray
    preview: bytes = b""
    indexed: bool = False


def quality_of(record: Record) -> Quality:
    return Quality(
        record.radius, record.snr, tuple(filter(None, record.flags.split(","))), record.measured or {}
    )


def galaxy_at(view: View, row: int) -> Galaxy:
    record = view.record(row)
    source = record.path if record.location else None
    label_source = view.manifest.label_source(record)
    return Galaxy(
        *record[:4],
        source,
        quality_of(record),
        record.columns or {},
        view.preview(row),
        label_source=label_source,
        traits=record.traits or {},
    )


def from_row(view: View, row: int) -> Query:
    return Query(view.record(row), view.descriptors([row])[0], view.preview(row), True)


def finite_rows(vectors: np.ndarray, width: int) -> np.ndarray:
    if vectors.ndim != 2 or vectors.shape[1] != width or vectors.dtype.kind not in "fiu":
        raise GalindexError(f"queries need one row of {width} numbers each; got the shape {vectors.shape}")
    sound = (np.abs(vectors, dtype=np.float64) <= MAX_MAGNITUDE).all(axis=1)
    if not sound.all():
        raise GalindexError(
            f"query vector {sound.argmin()} has a value that is not finite or is beyond {MAX_MAGNITUDE:g}"
        )
    return vectors.astype(np.float32, copy=False)


def from_vector(manifest: Manifest, vector: np.ndarray) -> Query:
    if manifest.pipeline.families:
        raise GalindexError("this index holds images; search it with an image or an id, not a vector")
    return Query(Record("vector"), finite_rows(vector[None], len(manifest.features))[0])


def from_image(reader: Reader, image: Image, inputs: Inputs) -> Query:
    """One file, array or cutout."""
    pipeline = image_pipeline(reader)
    from galindex.features.describe import describe
    from galindex.images import loading

    if isinstance(image, Cutout):
        name, cutout = id_of(image.origin), image
    elif isinstance(image, str | os.PathLike):
        source, *others = itertools.islice(_sources(reader, inputs), 2)
        if others:
            raise GalindexError(f"{image} holds several images; use search_many or classify for it")
        if isinstance(source, BadImageError):
            raise source
        name, cutout = source.id, loading.read(source, inputs.reading.usual_bands, screen=pipeline.is_galaxy)
    else:
        name, cutout = (
            "array",
            loading.read_array(image, inputs.reading, screen=pipeline.is_galaxy, upwards=_holds_fits(reader)),
        )
    return _described(Record(name), describe(cutout, pipeline))


def from_inputs(reader: Reader, inputs: Inputs, skip: Callable[[BadImageError], None]) -> Iterator[Query]:
    """Describe many images, and `skip` those that cannot be used."""
    from galindex.features.job import Task, describe_all

    pipeline, join, tasks = image_pipeline(reader), inputs.join, []
    for source in _sources(reader, inputs):
        if isinstance(source, BadImageError):
            skip(source)
        else:
            tasks.append(Task(source))
    entries = {}
    if join and tasks:
        join.report()
        if join.catalogue.has_labels or join.catalogue.has_positions:
            entries = join.entries((task.source.id, task.source.path) for task in tasks)
    for (source, *_), outcome in describe_all(pipeline, tasks, len(tasks), **inputs.workers):
        if isinstance(outcome, BadImageError):
            skip(outcome)
        elif isinstance(outcome, Description):
            entry = entries.get((source.id, source.path))
            yield _described(
                Record(source.id, *entry[1:4]) if entry else Record(source.id, source.label), outcome
            )


def image_pipeline(reader: Reader) -> Pipeline:
    if not (pipeline := reader.manifest().pipeline).families:
        raise GalindexError(
            "this index holds your own vectors, so galindex cannot describe an image for it; "
            "search by `id=`, or with a vector from the same model"
        )
    return pipeline


def _sources(reader: Reader, inputs: Inputs) -> Iterator[Source | BadImageError]:
    @lru_cache(maxsize=1)  # reading and aiming both ask, and each answer costs a snapshot
    def stored(location: str) -> Record | None:
        with reader.snapshot() as snapshot:
            return snapshot.record_at(location)

    def cut_of(path: str) -> dict[str, Any] | None:
        with reader.snapshot() as snapshot:
            return snapshot.cut_of(path)

    for source in inputs.sources(cut_of=cut_of):
        if isinstance(source, Source):
            source = inputs.read_as_before(inputs.join.identify(source)[0] if inputs.join else source, stored)
            source = inputs.aimed(source, stored(source.location), is_query=True)
        yield source


def _holds_fits(reader: Reader) -> bool:
    """Then an array of flux is taken as astropy gives it, with the bottom row first."""
    with reader.snapshot() as snapshot:
        return is_fits(next((record.path for _, record in snapshot.records()), ""))


def _described(record: Record, description: Description) -> Query:
    return Query(record.described(description), description.features, description.preview)
