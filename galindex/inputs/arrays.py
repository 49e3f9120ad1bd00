"""Arrays of pixels as sources. They are saved as stacks, so that they take the same path as any file."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64

from galindex.errors import GalindexError
from galindex.images.reading import Reading
from galindex.inputs.options import Sources, absolute_paths

STACK_BYTES = 64 << 20


def listed(sources: Sources | None, reading: Reading) -> list[Any]:
    """Absolute paths, and an array for each image."""
    is_one = isinstance(sources, str | bytes | os.PathLike) or not isinstance(sources, Iterable)
    if isinstance(sources, np.ndarray) and sources.dtype.kind not in "USO":
        from galindex.images.arrays import is_stack

        is_one = not is_stack(sources, reading)
    elif getattr(sources, "ndim", 1) == 2:  # a table with one column of paths
        sources = np.ravel(np.asarray(sources))
    items: Any = [] if sources is None else [sources] if is_one else sources
    return [one if isinstance(one, np.ndarray) else absolute_paths([one])[0] for one in items]


def saved(
    items: Sequence[Any], folder: Callable[[], Path], reading: Reading, ids: Sequence[str] | None = None
) -> list[str]:
    """The paths, with files in `folder` in place of the arrays. By default, ids are places in `items`."""
    paths, names = list[str](), iter(ids or map(str, itertools.count()))
    for form, alike in itertools.groupby(
        items, lambda one: None if isinstance(one, str) else (one.shape, one.dtype)
    ):
        members = [*alike]
        own = [*itertools.islice(names, len(members))]
        paths += _stacks(members, own, folder(), reading) if form else members
    return paths


def content_ids(items: Sequence[Any]) -> list[str]:
    """Ids for an index, where a place in a list would be another galaxy's tomorrow."""
    return [
        "" if isinstance(one, str) else f"array_{xxh3_64(one.tobytes()).hexdigest()[:12]}" for one in items
    ]


def _stacks(
    arrays: Sequence[np.ndarray], ids: Sequence[str], folder: Path, reading: Reading
) -> Iterator[str]:
    if arrays[0].ndim not in (2, 3) or arrays[0].dtype.kind not in "fiu":
        raise GalindexError(
            f"array {ids[0]} has the shape {arrays[0].shape} and type {arrays[0].dtype}; "
            "an image has numbers in two or three axes"
        )
    step = max(1, STACK_BYTES // max(1, arrays[0].nbytes))
    for first in range(0, len(arrays), step):
        images = np.array(
            [
                np.ma.filled(one.astype(np.float32), np.nan)
                if isinstance(one, np.ma.MaskedArray) and one.mask.any()
                else one
                for one in arrays[first : first + step]
            ]
        )
        names = np.array(ids[first : first + step])
        dataset = "images" if reading.hdu is None else str(reading.hdu)  # which an index may remember
        content = images.tobytes() + names.tobytes() + repr((dataset, images.shape)).encode()
        file = folder / f"{xxh3_64(content).hexdigest()}.npz"
        if not file.exists():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                with open(draft := file.with_name(f".{file.name}"), "wb") as stream:
                    np.savez(
                        stream,
                        allow_pickle=False,
                        ids=names,
                        **{dataset: images[..., None] if images.ndim == 3 else images},
                    )
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.replace(file)
            except OSError as error:
                raise GalindexError(f"cannot save the arrays in {folder}: {error.strerror}") from error
        yield str(file)
