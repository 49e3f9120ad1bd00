"""The one writer of an index: its lock, its transactions, and the step from draft to published."""

import dataclasses
import errno
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import filelock
import lmdb

from galindex.errors import GalindexError, UnwritableError
from galindex.features.pipeline import Pipeline
from galindex.images.index_folders import STORE_FOLDER, has_store
from galindex.store import environment, layout, vector_files
from galindex.store.edit import Edit
from galindex.store.layout import Manifest
from galindex.store.view import View, stored_manifest

T = TypeVar("T")

COPIED_ENTRIES = 4000  # in one transaction


class _NeedsDraftError(Exception):
    """Aborts a transaction that must be made on a copy of the published slot."""


class Writer:
    """Changes the published slot, or, once a draft has been started, the spare one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._environment = environment.shared_environment(folder)
        self._environment.recover()
        self._target = layout.PUBLISHED
        self._start_on_change: Callable[[], None] | None = None

    @contextmanager
    def view(self, *, published: bool = False) -> Iterator[View]:
        """Read the slot being written, or the published one. No edit may be made while a view is open."""
        with self._environment.reading() as txn:
            yield View(
                self._environment, txn, self._required(txn, layout.PUBLISHED if published else self._target)
            )

    def manifest(self) -> Manifest:
        with self.view() as view:
            return view.manifest

    def edit(self, change: Callable[[Edit], T], *, publish: bool = False) -> T:
        """Commit `change` whole or not at all. It may run more than once, so it must touch only the edit."""

        def transact(txn: lmdb.Transaction) -> T:
            edit = Edit(self._environment, txn, self._required(txn, self._target))
            outcome = change(edit)
            edit.settle()
            if self._start_on_change and edit.changes_galaxies:
                raise _NeedsDraftError
            if publish:  # which makes any other draft obsolete
                self._discard_draft(_other_slot(edit.manifest.slot), txn)
            self._save(layout.PUBLISHED if publish else self._target, edit.manifest, txn)
            return outcome

        try:
            outcome = self._environment.write(transact)
        except _NeedsDraftError:
            assert self._start_on_change is not None
            self._start_on_change()
            outcome = self._environment.write(transact)
        if publish:
            self._target, self._start_on_change = layout.PUBLISHED, None
        return outcome

    def start_empty(self, pipeline: Pipeline, features: list[str], purpose: str) -> None:
        """Write to an empty draft from now on, or to what an interrupted build for `purpose` left."""
        published = _manifest(self._environment, layout.PUBLISHED)
        slot = _other_slot(published.slot) if published else layout.SLOTS[0]
        if not self._resume(purpose):
            self._start(Manifest(slot, pipeline, features, purpose), [])

    def start_copy(self, purpose: str, describe_as: tuple[Pipeline, list[str]] | None = None) -> None:
        """Write to a copy of the published slot from now on, or to what an interrupted build left of one.

        With `describe_as`, a new pipeline and its features, the copy has no descriptors or previews.
        Without, it is made only when a galaxy changes, which spares the disk when a build has nothing to add.
        """
        self._target = layout.PUBLISHED  # a draft of this run may have been given up
        published = self.manifest()
        state = [published.checksums.get(table) for table in ("records", "descriptors", "blobs")]
        slot, purpose = _other_slot(published.slot), f"{purpose} from {state}"
        if self._resume(purpose):
            return
        tables = [name for name in layout.TABLES if not (describe_as and name in ("descriptors", "previews"))]
        pipeline, features = describe_as or (published.pipeline, published.features)

        def start() -> None:
            latest = self.manifest()
            checksums = {table: latest.checksums.get(table, 0) for table in tables}
            draft = dataclasses.replace(latest, slot=slot, purpose=purpose, checksums=checksums, vectors=None)
            self._start(dataclasses.replace(draft, pipeline=pipeline, features=features), tables)

        if describe_as:
            start()
        else:
            self._start_on_change = start

    def migrate(self) -> None:
        """Bring an older store to today's format, in one transaction. An unfinished build starts again."""
        meta, current = self._environment.tables[layout.META_TABLE], str(layout.FORMAT_VERSION).encode()

        def transact(txn: lmdb.Transaction) -> None:
            txn.put(layout.FORMAT_KEY, current, db=meta)
            txn.delete(layout.DRAFT, db=meta)
            if manifest := stored_manifest(self._environment, txn, layout.PUBLISHED):
                edit = Edit(self._environment, txn, manifest)
                edit.upgrade()
                edit.settle()
                self._save(layout.PUBLISHED, manifest, txn)

        with self._environment.reading() as txn:
            is_older = txn.get(layout.FORMAT_KEY, db=meta) != current
        if is_older:
            self._environment.write(transact)

    def start_as(self, manifest: Manifest) -> None:
        """Give a new store its first manifest."""
        self._environment.write(partial(self._save, layout.PUBLISHED, manifest))

    @property
    def has_draft(self) -> bool:
        return _manifest(self._environment, layout.DRAFT) is not None

    def tidy(self) -> None:
        environment.take_next_store(self.folder)
        self._environment = environment.shared_environment(self.folder)
        self._start_on_change = None  # it refers back to this writer, which would keep the store open
        published = _manifest(self._environment, layout.PUBLISHED)
        vector_files.delete_others(self.folder, published.vectors if published else None)
        self.trim()

    def trim(self) -> None:
        self._environment.trim()

    def _resume(self, purpose: str) -> bool:
        draft = _manifest(self._environment, layout.DRAFT)
        if draft and draft.purpose == purpose:
            self._target = layout.DRAFT
        return self._target == layout.DRAFT

    def _start(self, draft: Manifest, copied: Sequence[str]) -> None:
        """The draft's manifest comes last, so a half-made copy is never resumed."""
        self._environment.write(partial(self._discard_draft, draft.slot))
        for table in copied:
            while self._environment.write(partial(self._copy_more, table, draft.slot)):
                pass
        self._environment.write(partial(self._save, layout.DRAFT, draft))
        self._target, self._start_on_change = layout.DRAFT, None

    def _copy_more(self, table: str, slot: str, txn: lmdb.Transaction) -> bool:
        source = txn.cursor(self._environment.tables[f"{_other_slot(slot)}.{table}"])
        target = txn.cursor(self._environment.tables[f"{slot}.{table}"])
        has_more = source.set_range(bytes(target.key()) + b"\0") if target.last() else source.first()
        if has_more:
            target.putmulti(list(itertools.islice(source, COPIED_ENTRIES)), append=True)
        return has_more

    def _required(self, txn: lmdb.Transaction, name: bytes) -> Manifest:
        manifest = stored_manifest(self._environment, txn, name)
        if manifest is None:
            raise GalindexError(f"no build of {self.folder} has finished; run `build(sources)`")
        return manifest

    def _save(self, name: bytes, manifest: Manifest, txn: lmdb.Transaction) -> None:
        txn.put(name, manifest.encode(), db=self._environment.tables[layout.META_TABLE])

    def _discard_draft(self, slot: str, txn: lmdb.Transaction) -> None:
        txn.delete(layout.DRAFT, db=self._environment.tables[layout.META_TABLE])
        for table in layout.TABLES:
            txn.drop(self._environment.tables[f"{slot}.{table}"], delete=False)


def _other_slot(slot: str) -> str:
    return layout.SLOTS[1 - layout.SLOTS.index(slot)]


def _manifest(store: environment.Environment, name: bytes) -> Manifest | None:
    with store.reading() as txn:
        return stored_manifest(store, txn, name)


def published_manifest(folder: Path) -> Manifest | None:
    """None unless a build has finished in `folder`."""
    if not has_store(folder):
        return None
    return _manifest(environment.shared_environment(folder), layout.PUBLISHED)


def _claim(folder: Path, sources: Sequence[str]) -> None:
    """A new index needs a folder to itself, apart from subfolders that hold its own images."""
    environment.check_path(folder)
    if folder.is_file():
        raise GalindexError(f"{folder} is a file, and an index is a folder; choose another `index=`")
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / layout.WRITER_LOCK).exists():
        return
    for path in {*folder.glob("[!.]*")} - {folder / layout.ARRAY_FOLDER}:
        inside = os.path.abspath(path) + os.sep
        if path.name in (STORE_FOLDER, layout.VECTOR_FOLDER) or not (
            path.is_dir() and any((source + os.sep).startswith(inside) for source in sources)
        ):
            raise GalindexError(f"{folder} holds other files and is not an index; choose another `index=`")


@contextmanager
def writing(folder: Path, *, create_for: Sequence[str] | None = None) -> Iterator[Writer]:
    """Hold the index's writer lock, which the system releases if the process dies.

    With `create_for`, the absolute paths of a build's sources, an index is started if there is none.
    """
    if system := environment.network_file_system(folder):
        raise UnwritableError(
            f"{folder} is on a network file system ({system}), where writing could corrupt the index. "
            "Build or ingest on a local disk, then copy the finished folder here: searching it here is safe"
        )
    try:
        if create_for is not None and not has_store(folder):
            _claim(folder, create_for)
        else:
            environment.check_writable(folder)
        with filelock.FileLock(folder / layout.WRITER_LOCK, blocking=False):
            environment.take_next_store(folder)
            if not (folder / STORE_FOLDER).exists():
                environment.create_store(folder)
            writer = Writer(folder)
            try:
                writer.migrate()
                yield writer
            finally:
                writer.tidy()
    except filelock.Timeout:
        raise UnwritableError(
            f"another build, ingest or remove is writing to {folder}; try again when it has finished"
        ) from None
    except (OSError, lmdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        if getattr(error, "errno", None) == errno.ENOSPC or "Input/output" in cause:
            cause += " (is the disk full?)"  # LMDB reports a short write as an input/output error
        raise UnwritableError(
            f"cannot write to {folder}: {cause}. What was committed is safe; put that right and run the same "
            "command to resume"
        ) from error
