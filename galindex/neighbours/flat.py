"""FAISS's `IndexFlatL2`: over an array or a mapped file.

A thread that has led OpenMP's threads hangs in a forked child, so the caller's thread never leads them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, BinaryIO

import faiss
import numpy as np

from galindex.parallel.apart import has_rival_runtime
from galindex.parallel.threads import on_own_thread

HEADER_BYTES = 64  # so that the vectors behind it are aligned
THREADED_WORK = 1 << 23  # multiplications


def holding(vectors: np.ndarray) -> faiss.IndexFlatL2:
    """An index of a copy of the vectors."""
    flat = faiss.IndexFlatL2(vectors.shape[1])
    flat.add(vectors)
    return flat


@cache
def header(width: int) -> bytes:
    """What must stand before raw vectors for `mapped_over`: FAISS's own header, for the first of them."""
    return _own_header(width).rjust(HEADER_BYTES, b"\0")


def mapped_over(file: np.ndarray, rows: int, width: int) -> faiss.IndexFlatL2:
    """An index that reads the bytes of a `header` and its vectors in place."""
    own = file[HEADER_BYTES - len(_own_header(width)) :]
    reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(own), len(own))  # type: ignore[attr-defined]
    flat: Any = faiss.read_index(reader)
    # The count is not in the header, which would then have to change under readers as the file grows.
    flat.ntotal, flat.referenced_objects = rows, [file]
    return flat


def _own_header(width: int) -> bytes:
    return faiss.serialize_index(holding(np.zeros((1, width), np.float32)))[: -4 * width].tobytes()


def write(vectors: np.ndarray, stream: BinaryIO) -> None:
    """A file for `faiss.read_index`. Given a path, FAISS would not report a full disk."""
    faiss.write_index(holding(vectors), faiss.PyCallbackIOWriter(stream.write))  # type: ignore[attr-defined]


def search(flat: faiss.IndexFlatL2, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Squared distances in float32, and row numbers, with a row of k for each query."""
    if queries.size * flat.ntotal < THREADED_WORK or has_rival_runtime():
        with using_threads(1):
            return flat.search(queries, k)
    threads = faiss.omp_get_max_threads()

    def threaded() -> tuple[np.ndarray, np.ndarray]:
        with using_threads(threads):
            return flat.search(queries, k)

    return on_own_thread(threaded).result()


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """OpenMP keeps this setting for each thread, so no other notices it."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(count)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
