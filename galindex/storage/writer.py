"""The one writer of an index: its lock, its transactions, and the step from draft to published."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import filelock
import lmdb

from galindex.errors import GalindexError
from galindex.storage import environment, layout, vector_files
from galindex.storage.edit import Edit
from galindex.storage.layout import Manifest
from galindex.storage.view import View, stored_manifest

T = TypeVar("T")

# The demo keeps its images beside its store.
OWN_NAMES = {
    layout.STORE_FOLDER,
    f"{layout.STORE_FOLDER}.new",
    layout.VECTOR_FOLDER,
    layout.WRITER_LOCK,
    "simulated",
}


class Writer:
    """Changes the published slot, or, after `start_draft`, the spare one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._environment = environment.shared_environment(folder)
        self._target = layout.PUBLISHED

    def manifest(self, name: bytes | None = None) -> Manifest | None:
        with self._environment.reading() as txn:
            return stored_manifest(self._environment, txn, name or self._target)

    @contextmanager
    def view(self, name: bytes | None = None) -> Iterator[View]:
        """Read the slot being written, or the one named. No edit may be made while a view is open."""
        with self._environment.reading() as txn:
            yield View(self._environment, txn, self._required(txn, name or self._target))

    def edit(self, change: Callable[[Edit], T], *, publish: bool = False) -> T:
        """Commit `change` whole or not at all. It may run more than once, so it must touch only the edit."""

        def transact(txn: lmdb.Transaction) -> T:
            edit = Edit(self._environment, txn, self._required(txn, self._target))
            outcome = change(edit)
            edit.finish()
            if publish:  # which makes any other draft obsolete
                self._empty(txn, _other_slot(edit.manifest.slot))
                txn.delete(layout.DRAFT, db=self._environment.tables[layout.META_TABLE])
            self._save(txn, layout.PUBLISHED if publish else self._target, edit.manifest)
            return outcome

        outcome = self._environment.write(transact)
        if publish:
            self._target = layout.PUBLISHED
        return outcome

    def start_draft(self, families: list[str], features: list[str], purpose: str) -> None:
        """Write to the spare slot from now on, keeping what an interrupted build for `purpose` left there."""
        draft, published = self.manifest(layout.DRAFT), self.manifest(layout.PUBLISHED)
        self._target = layout.DRAFT
        if draft and (draft.families, draft.features, draft.purpose) == (families, features, purpose):
            return
        slot = _other_slot(published.slot) if published else layout.SLOTS[0]

        def start(txn: lmdb.Transaction) -> None:
            self._empty(txn, slot)
            self._save(txn, layout.DRAFT, Manifest(slot, families, features, purpose))

        self._environment.write(start)

    def tidy(self) -> None:
        published = self.manifest(layout.PUBLISHED)
        vector_files.delete_others(self.folder, published.vectors if published else None)
        self._environment.trim()

    def _required(self, txn: lmdb.Transaction, name: bytes) -> Manifest:
        manifest = stored_manifest(self._environment, txn, name)
        if manifest is None:
            raise GalindexError(f"no build of {self.folder} has finished; run `galindex build SOURCE`")
        return manifest

    def _save(self, txn: lmdb.Transaction, name: bytes, manifest: Manifest) -> None:
        txn.put(name, manifest.encode(), db=self._environment.tables[layout.META_TABLE])

    def _empty(self, txn: lmdb.Transaction, slot: str) -> None:
        for table in layout.TABLES:
            txn.drop(self._environment.tables[f"{slot}.{table}"], delete=False)


def _other_slot(slot: str) -> str:
    return layout.SLOTS[1 - layout.SLOTS.index(slot)]


@contextmanager
def writing(folder: Path, *, create: bool = False) -> Iterator[Writer]:
    """Hold the index's writer lock, which the system releases if the process dies."""
    if system := environment.network_file_system(folder):
        raise GalindexError(
            f"{folder} is on a network file system ({system}), where writing could corrupt the index. "
            "Build or ingest on a local disk, then copy the finished folder here: searching it here is safe"
        )
    try:
        if create and not environment.data_file(folder).exists():
            folder.mkdir(parents=True, exist_ok=True)
            if any(path.name not in OWN_NAMES and path.name[0] != "." for path in folder.iterdir()):
                raise GalindexError(f"{folder} holds other files and is not an index; choose another --index")
        elif not environment.shared_environment(folder).writable:
            raise GalindexError(f"{folder} is read-only; copy it to a place where you can write")
        with filelock.FileLock(folder / layout.WRITER_LOCK, blocking=False):
            if not (folder / layout.STORE_FOLDER).exists():
                environment.create_store(folder)
            writer = Writer(folder)
            try:
                yield writer
            finally:
                writer.tidy()
    except filelock.Timeout:
        raise GalindexError(
            f"another build, ingest or remove is writing to {folder}; try again when it has finished"
        ) from None
    except (OSError, lmdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        if getattr(error, "errno", None) == errno.ENOSPC or "Input/output" in cause:
            cause += " (is the disk full?)"  # LMDB reports a short write as an input/output error
        raise GalindexError(
            f"cannot write to {folder}: {cause}. What was committed is safe; put that right and run the same "
            "command to resume"
        ) from error
