"""Consistent snapshots of the published index, for searching while another process writes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import lmdb
import numpy as np
from xxhash import xxh3_64_intdigest

from galindex.errors import DamagedIndexError, GalindexError
from galindex.model.classifier import VOTE
from galindex.model.fitted import Fitted
from galindex.neighbours.exact import Space
from galindex.neighbours.sketches import Sketches
from galindex.store import layout, vector_files
from galindex.store.environment import Environment, shared_environment
from galindex.store.layout import Manifest
from galindex.store.view import View, stored_manifest

T = TypeVar("T")
Cache = OrderedDict[Hashable, Any]

CACHED_VALUES = 32


class Snapshot(View):
    """The published index at one moment, with its vectors and a cache that lasts until it changes."""

    def __init__(self, environment: Environment, txn: lmdb.Transaction, folder: Path, cache: Cache) -> None:
        self.folder = folder
        self._cache = cache
        manifest = self.cached("manifest", lambda: _published(environment, txn, folder))
        super().__init__(environment, txn, manifest)
        self.mapped = self.cached(
            "vectors", lambda: vector_files.mapped(folder, manifest.searched_files, manifest.rows)
        )
        self.vectors = self.mapped.parts["vectors"]

    @property
    def revision(self) -> int:
        """A hash, since a count would repeat in an index that is built again. JavaScript holds 53 bits."""
        return self.cached("revision", lambda: xxh3_64_intdigest(self.manifest.encode()) >> 11)

    @property
    def fitted(self) -> Fitted:
        """The model. The vote stands in for a classifier that was trained on other labels."""

        def load() -> Fitted:
            fitted = self.stored_model()
            return (
                replace(fitted, model=replace(fitted.model, classifier=VOTE))
                if self.is_outdated(fitted)
                else fitted
            )

        return self.cached("fitted", load)

    @property
    def space(self) -> Space:
        """The vectors, removed rows included; `present` tells which count."""
        fitted, parts = self.fitted, self.mapped.parts
        sketches = self.cached(
            "sketches",
            lambda: Sketches(parts["sketches"], parts["rows"][:, 0], fitted.boxes, fitted.geometry.sketch),
        )
        return Space(self.vectors, self.mapped.flat, sketches, self.ids)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, remembered for as long as the index stays unchanged. Do not modify it."""
        try:  # each step is atomic, and another thread may come between any two
            self._cache.move_to_end(key)
            return self._cache[key]
        except KeyError:
            pass
        value = self._cache[key] = compute()
        if len(self._cache) > CACHED_VALUES:
            self._cache.popitem(last=False)
        return value

    def column(self, name: str) -> np.ndarray:
        return self.cached(("column", name), lambda: View.column(self, name))

    def present(self) -> np.ndarray:
        return self.cached("present", super().present)

    def labelled(self) -> np.ndarray:
        return self.cached("labelled", super().labelled)


def _published(environment: Environment, txn: lmdb.Transaction, folder: Path) -> Manifest:
    manifest = stored_manifest(environment, txn, layout.PUBLISHED)
    if manifest is None:
        raise GalindexError(f"no build of {folder} has finished; run the same `build()` to resume it")
    return manifest


class Reader:
    """Hands out snapshots, each of the newest committed state."""

    def __init__(self, folder: Path) -> None:
        self._state: tuple[Environment, int, Cache] = (shared_environment(folder), -1, OrderedDict())
        self.folder = folder.absolute()

    def __reduce__(self) -> tuple[Any, ...]:
        return Reader, (self.folder,)

    def manifest(self) -> Manifest:
        with self.snapshot() as snapshot:
            return snapshot.manifest

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        while True:
            environment = shared_environment(self.folder)  # another index may have taken the folder's place
            with environment.reading() as txn:
                state = self._state
                is_new = state[:2] != (environment, txn.id())
                if is_new:
                    state = self._state = (environment, txn.id(), OrderedDict())
                try:
                    snapshot = Snapshot(environment, txn, self.folder, state[2])
                except DamagedIndexError:
                    if is_new:  # a rebuild may have just replaced the files, so look once more
                        continue
                    raise
                yield snapshot
                return
