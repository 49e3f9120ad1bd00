"""From the library's arguments to answers.

An open snapshot keeps a writer from reusing pages, so images are read and described between snapshots.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from galindex.errors import BadImageError, GalindexError
from galindex.inputs.inputs import Inputs
from galindex.inputs.options import InputOptions, SearchOptions, absolute_paths, id_text
from galindex.inputs.skipped import NothingUsableError, Skipped, nothing_usable
from galindex.neighbours import exact
from galindex.progress import log
from galindex.query import queries, sky
from galindex.query.by_trait import ranked_by_traits
from galindex.query.queries import Image, Query
from galindex.query.search import Inquiry, Request, allowed_rows, check_comparable, inquiries
from galindex.results import Galaxy, SearchResult
from galindex.store.layout import Manifest
from galindex.store.reader import Reader, Snapshot

T = TypeVar("T")
Example = Image | Galaxy

QUERY_BATCH = 1000
PLAIN_CODES = 127  # below which a byte is a whole character, and no mark of an abbreviation
COLUMN_ADVANTAGE = 200  # so many ids are read from their column in the time of one from its record


def request(reader: Reader, options: SearchOptions) -> Request:
    reading: Any = {name: options.get(name) for name in ("hdu", "bands", "pixel_scale")}
    like, unlike = (
        [_example(reader, one, reading) for one in _listed(reader, options.get(kind))]
        for kind in ("like", "unlike")
    )
    return Request(options, like, unlike)


def answer(
    reader: Reader, image: Image | None, id: str | None, position: tuple[Any, Any, float], asked: Request
) -> SearchResult:
    given = (image is not None) + (id is not None) + (position[0] is not None or position[1] is not None)
    if asked.is_by_trait:
        return _by_traits(reader, asked, bool(given))
    if given != 1 and (given or not asked.like):
        raise GalindexError("give one query: an image, an id, ra and dec, examples to `like`, or a `trait`")
    query = _image(reader, image, asked.options) if image is not None else None if given else asked.like[0]
    with reader.snapshot() as snapshot:
        if query is None:
            query = queries.from_row(
                snapshot, sky.row_at(snapshot, *position) if id is None else snapshot.row_of(id_text(id))
            )
        return next(inquiries(snapshot, [query], asked)).result()


def search_all(reader: Reader, paths: list[str], ids: Sequence[str], asked: Request) -> list[SearchResult]:
    if asked.is_by_trait:
        return [_by_traits(reader, asked, bool(paths or ids))]
    return answer_all(reader, paths, ids, asked, Inquiry.result)


def answer_all(
    reader: Reader, paths: list[str], ids: Sequence[str], asked: Request, reply: Callable[[Inquiry], T]
) -> list[T]:
    """`reply` for each image and then each id; with neither, for the first example."""
    with reader.snapshot() as snapshot:  # a mistyped filter or id fails before any image is read
        allowed_rows(snapshot, asked.options.get("where"))
        indexed = [queries.from_row(snapshot, snapshot.row_of(name)) for name in ids]
    images, replies = described(reader, paths, asked.options) if paths else (), []
    for batch in itertools.chain(images, _batches(indexed if ids or paths else asked.like[:1])):
        with reader.snapshot() as snapshot:
            replies += [reply(inquiry) for inquiry in inquiries(snapshot, batch, asked)]
    return replies


def described(reader: Reader, paths: list[str], options: InputOptions) -> Iterator[list[Query]]:
    """Batches of the images that can be compared with the index; an error if none can."""
    skipped: list[Skipped] = []

    def skip(error: BadImageError) -> None:
        log.warning(f"Skipped {error}")
        skipped.append(Skipped(error.item, error.reason))

    usable = 0
    for batch in _batches(queries.from_inputs(reader, _inputs(reader.manifest(), paths, options), skip)):
        comparable = []
        with reader.snapshot() as snapshot:
            for query in batch:
                try:
                    check_comparable(snapshot, query)
                    comparable.append(query)
                except BadImageError as error:
                    skip(error)
        usable += len(comparable)
        yield comparable
    if not usable:
        raise NothingUsableError(nothing_usable(skipped))


def of_vectors(reader: Reader, vectors: np.ndarray) -> list[Query]:
    """Their ids are their row numbers."""
    manifest = reader.manifest()
    named = enumerate(queries.from_vector(manifest, row) for row in np.atleast_2d(vectors))
    return [query._replace(record=query.record._replace(id=str(number))) for number, query in named]


def nearest_ids(
    snapshot: Snapshot, vectors: np.ndarray, k: int, where: str | None
) -> tuple[np.ndarray, np.ndarray]:
    own = not snapshot.manifest.pipeline.families
    given = queries.finite_rows(
        vectors, len(snapshot.manifest.features) if own else snapshot.vectors.shape[1]
    )
    searched = snapshot.fitted.model.transform(given) if own else given
    found = exact.nearest(snapshot.space, searched, k, allowed_rows(snapshot, where))
    if snapshot.manifest.rows < COLUMN_ADVANTAGE * found.rows.size:
        codes = snapshot.column("id")[found.rows][..., None].view(np.uint8)
        if codes.max(initial=0) < PLAIN_CODES:
            return codes.astype(np.uint32).view(f"U{codes.shape[-1]}")[..., 0], found.distances
    rows, positions = np.unique(found.rows, return_inverse=True)
    return np.array(snapshot.ids(rows.tolist()), dtype=str)[positions], found.distances


def _by_traits(reader: Reader, asked: Request, has_query: bool) -> SearchResult:
    with reader.snapshot() as snapshot:
        return ranked_by_traits(snapshot, asked, has_query=has_query)


def _inputs(manifest: Manifest, paths: list[str], options: InputOptions) -> Inputs:
    return Inputs(paths, options, manifest, manifest.recipe["classes"])


def _listed(reader: Reader, examples: Any) -> list[Example]:
    """An array holds ids, as text or whole numbers; or else an image, or vectors."""
    if isinstance(examples, np.ndarray):
        with reader.snapshot() as snapshot:
            has_images = bool(snapshot.manifest.pipeline.families)
            is_whole = examples.ndim == 1 and examples.dtype.kind in "iu"
            are_ids = is_whole and (has_images or None not in map(snapshot.find_id, map(str, examples)))
        if are_ids or examples.dtype.kind in "USO":
            return examples.tolist()
        return [examples] if has_images else [*np.atleast_2d(examples)]
    if isinstance(examples, Iterable) and not isinstance(examples, str):
        return list(examples)
    return [] if examples is None else [examples]


def _example(reader: Reader, example: Example, options: InputOptions) -> Query:
    """Text is an id if the index has it, and otherwise a path. A `Galaxy` is never taken for a path."""
    if isinstance(example, Galaxy):
        with reader.snapshot() as snapshot:
            return queries.from_row(snapshot, snapshot.row_of(example.id))
    if isinstance(example, str | bytes | int | np.integer):
        name = id_text(example)
        with reader.snapshot() as snapshot:
            if (row := snapshot.find_id(name)) is not None:
                return queries.from_row(snapshot, row)
        if not os.path.exists(os.path.expanduser(name)):
            raise GalindexError(f"the example {name!r} is neither an id in the index nor a file; check it")
    return _image(reader, example, options)


def _image(reader: Reader, image: Image, options: InputOptions) -> Query:
    paths = absolute_paths(image) if isinstance(image, str | os.PathLike) else []
    manifest = reader.manifest()
    if isinstance(image, np.ndarray) and image.ndim == 1:
        return queries.from_vector(manifest, image)
    query = queries.from_image(reader, image, _inputs(manifest, paths, options))
    with reader.snapshot() as snapshot:
        check_comparable(snapshot, query)
    return query


def _batches(pending: Iterable[Query]) -> Iterator[list[Query]]:
    remaining = iter(pending)
    while batch := list(itertools.islice(remaining, QUERY_BATCH)):
        yield batch
