"""Consistent snapshots of the published index, for searching while another process writes."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import lmdb
import numpy as np

from galindex.errors import DamagedIndexError, GalindexError
from galindex.storage import layout, vector_files
from galindex.storage.environment import Environment, shared_environment
from galindex.storage.layout import Manifest
from galindex.storage.view import View, stored_manifest

T = TypeVar("T")

CACHED_VALUES = 32


class Snapshot(View):
    """The published index at one moment, with its vectors and a cache that lasts until it changes."""

    def __init__(
        self, environment: Environment, txn: lmdb.Transaction, folder: Path, cache: dict[Hashable, Any]
    ) -> None:
        self.folder = folder
        self.revision: int = txn.id()
        self._cache = cache
        manifest = self.cached("manifest", lambda: _published(environment, txn, folder))
        super().__init__(environment, txn, manifest)
        self._mapped = self.cached("vectors", self._map_vectors)
        self.vectors: np.ndarray = self._mapped["vectors"]
        self.sketches: np.ndarray = self._mapped["sketches"]
        self.sketched_rows: np.ndarray = self._mapped["rows"][:, 0]

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, remembered for as long as the index stays unchanged. Do not modify it."""
        value = self._cache.pop(key) if key in self._cache else compute()
        self._cache[key] = value
        if len(self._cache) > CACHED_VALUES:
            del self._cache[next(iter(self._cache))]
        return value

    def column(self, name: str) -> np.ndarray:
        return self.cached(("column", name), lambda: View.column(self, name))

    def present(self) -> np.ndarray:
        return self.cached("present", super().present)

    def labelled(self) -> np.ndarray:
        return self.cached("labelled", super().labelled)

    def _map_vectors(self) -> dict[str, np.ndarray]:
        return vector_files.mapped(self.folder, self.manifest.searched_files, self.manifest.rows)


def _published(environment: Environment, txn: lmdb.Transaction, folder: Path) -> Manifest:
    manifest = stored_manifest(environment, txn, layout.PUBLISHED)
    if manifest is None:
        raise GalindexError(f"no build of {folder} has finished; run the same `galindex build` to resume it")
    return manifest


class Reader:
    """Hands out snapshots, each of the newest committed state."""

    def __init__(self, folder: Path) -> None:
        self._state: tuple[Environment, int, dict[Hashable, Any]] = (shared_environment(folder), -1, {})
        self.folder = folder.absolute()

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        while True:
            environment = shared_environment(self.folder)  # another index may have taken the folder's place
            with environment.reading() as txn:
                state = self._state
                is_new = state[:2] != (environment, txn.id())
                if is_new:
                    state = self._state = (environment, txn.id(), {})
                try:
                    snapshot = Snapshot(environment, txn, self.folder, state[2])
                except DamagedIndexError:
                    if is_new:  # a rebuild may have just replaced the files, so look once more
                        continue
                    raise
                yield snapshot
                return
