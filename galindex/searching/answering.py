"""From the library's arguments to answers.

A snapshot keeps every other thread waiting, so images are read and described between snapshots.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from galindex.errors import BadImageError, GalindexError
from galindex.inputs import InputOptions, Inputs, Paths, absolute_paths, id_text
from galindex.results import Galaxy, NothingUsableError, SearchResult, Skipped, nothing_usable
from galindex.searching import exact, queries, sky
from galindex.searching.fitted import fitted, searched_space
from galindex.searching.queries import Image, Query
from galindex.searching.search import Inquiry, Request, allowed_rows, check_comparable, inquiries
from galindex.storage.reader import Reader, Snapshot

T = TypeVar("T")
Example = Image | Galaxy
Examples = Example | Iterable[Example]

QUERY_BATCH = 250
COLUMN_ADVANTAGE = 200  # so many ids are read from their column in the time of one from its record


def marks(
    reader: Reader, like: Examples, unlike: Examples, options: InputOptions
) -> tuple[list[Query], list[Query]]:
    liked = [_example(reader, example, options) for example in _listed(like)]
    return liked, [_example(reader, example, options) for example in _listed(unlike)]


def one_query(
    reader: Reader,
    image: Image | None,
    id: str | None,
    ra: float | str | None,
    dec: float | str | None,
    radius: float,
    liked: Sequence[Query],
) -> Query:
    given = (image is not None) + (id is not None) + (ra is not None or dec is not None)
    if not given and liked:
        return liked[0]
    if given != 1:
        raise GalindexError("give one query: an image, an id, ra and dec, or examples to `like`")
    if image is not None:
        return _image(reader, image, {})
    with reader.snapshot() as snapshot:
        row = sky.row_at(snapshot, ra, dec, radius) if id is None else snapshot.row_of(str(id))
        return queries.from_row(snapshot, row)


def answer(reader: Reader, query: Query, request: Request) -> SearchResult:
    with reader.snapshot() as snapshot:
        return next(inquiries(snapshot, [query], request)).result()


def answer_all(
    reader: Reader,
    sources: Paths | None,
    ids: Sequence[str],
    request: Request,
    options: InputOptions,
    reply: Callable[[Inquiry], T],
) -> list[T]:
    """`reply` for each image and then each id; with neither, for the first example."""
    with reader.snapshot() as snapshot:  # a mistyped filter or id fails before any image is read
        allowed_rows(snapshot, request.where)
        indexed = [queries.from_row(snapshot, snapshot.row_of(name)) for name in ids]
    paths, replies = absolute_paths(sources), []
    images = described(reader, paths, options) if paths else ()
    for batch in itertools.chain(images, _batches(indexed if ids or paths else request.like[:1])):
        with reader.snapshot() as snapshot:
            replies += [reply(inquiry) for inquiry in inquiries(snapshot, batch, request)]
    return replies


def described(reader: Reader, sources: Paths, options: InputOptions) -> Iterator[list[Query]]:
    """Batches of the images that can be compared with the index; an error if none can."""
    with reader.snapshot() as snapshot:
        manifest = snapshot.manifest
    skipped: list[Skipped] = []
    inputs, usable = Inputs(absolute_paths(sources), options, manifest.recipe["classes"]), 0
    for batch in _batches(queries.from_inputs(manifest, inputs, skipped)):
        comparable = []
        with reader.snapshot() as snapshot:
            for query in batch:
                try:
                    check_comparable(snapshot, query)
                    comparable.append(query)
                except BadImageError as error:
                    queries.skip(error, skipped)
        usable += len(comparable)
        yield comparable
    if not usable:
        raise NothingUsableError(nothing_usable(skipped))


def nearest_ids(
    snapshot: Snapshot, vectors: np.ndarray, k: int, where: str | None
) -> tuple[np.ndarray, np.ndarray]:
    own = not snapshot.manifest.families
    given = queries.finite_rows(
        vectors, len(snapshot.manifest.features) if own else snapshot.vectors.shape[1]
    )
    searched = fitted(snapshot).model.transform(given) if own else given
    found = exact.nearest(searched_space(snapshot), searched, k, allowed_rows(snapshot, where))
    rows, positions = np.unique(found.rows, return_inverse=True)
    if snapshot.manifest.rows < COLUMN_ADVANTAGE * len(rows):
        ids = [name.decode() for name in snapshot.column("id")[rows].tolist()]
    else:
        ids = snapshot.ids(rows.tolist())
    return np.array(ids, dtype=str)[positions], found.distances


def _listed(examples: Examples) -> list[Example]:
    """An array of numbers is one image or vector, and an array of text is several ids."""
    if isinstance(examples, np.ndarray):
        return examples.tolist() if examples.dtype.kind in "USO" else [examples]
    return [examples] if isinstance(examples, str) or not isinstance(examples, Iterable) else list(examples)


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
    with reader.snapshot() as snapshot:
        manifest = snapshot.manifest
    query = queries.from_image(manifest, image, options)
    with reader.snapshot() as snapshot:
        check_comparable(snapshot, query)
    return query


def _batches(pending: Iterable[Query]) -> Iterator[list[Query]]:
    remaining = iter(pending)
    while batch := list(itertools.islice(remaining, QUERY_BATCH)):
        yield batch
