"""One LMDB environment per store and process: opening it safely, growing it, and its transactions."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary, finalize

import lmdb

from galindex.errors import DamagedIndexError, GalindexError, UnwritableError
from galindex.images.index_folders import DATA_FILE, NEXT_STORE, STORE_FOLDER, store_files
from galindex.parallel.sharing import SharedLock
from galindex.store import layout
from galindex.store.vector_files import sync_folder

T = TypeVar("T")

FIRST_MAP_SIZE = 64 << 20
LOCK_FILE_BYTES = 8192
CLOSING_SECONDS = 5
NETWORK_FILE_SYSTEMS = (
    *("nfs", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb", "afs", "afpfs", "panfs", "wekafs"),
    *("glusterfs", "fuse.glusterfs", "fuse.ceph", "fuse.sshfs", "fuse.rclone", "fuse.s3fs", "fuse.gcsfuse"),
)
DAMAGE = (lmdb.InvalidError, lmdb.CorruptedError, lmdb.NotFoundError, lmdb.PageNotFoundError)

# LMDB refuses to open a store twice in one process, which re-running a notebook cell would do.
_shared: "WeakValueDictionary[tuple[int, int], Environment]" = WeakValueDictionary()
_sharing = threading.RLock()


def _leave_inherited() -> None:
    """A forked child may not use its parent's environments, nor open the stores before closing them."""
    global _sharing
    _sharing = threading.RLock()
    for environment in list(_shared.values()):
        environment.close()
    _shared.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_inherited)


def network_file_system(folder: Path) -> str | None:
    """Name the network file system that holds `folder`, if one does."""
    import psutil

    real = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    # Of mounts stacked on one point, such as NFS over autofs, the last is the one in force.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest.fstype if nearest and nearest.fstype.startswith(NETWORK_FILE_SYSTEMS) else None


def check_path(folder: Path) -> None:
    """LMDB opens only paths that are valid UTF-8."""
    path = str(folder.absolute())
    if (shown := layout.text_bytes(path).decode()) != path:
        raise GalindexError(f"the path {shown} is not valid UTF-8; keep the index in another folder")


def create_store(folder: Path) -> None:
    """Make an empty store, under another name first so that a crash leaves none or a whole one."""
    staging = folder / f"{STORE_FOLDER}.new"
    staging.mkdir(exist_ok=True)
    (staging / DATA_FILE).unlink(missing_ok=True)
    # LMDB maps this file without allocating it, so a full disk would kill the process with SIGBUS.
    (staging / "lock.mdb").write_bytes(bytes(LOCK_FILE_BYTES))
    # Otherwise an environment variable could select an on-disk format that older releases cannot read.
    with lmdb.open(str(staging), max_dbs=len(_table_names()), mode=0o777, lib_version=0) as env:
        tables = {name: env.open_db(name.encode()) for name in _table_names()}
        with env.begin(write=True) as txn:
            txn.put(layout.FORMAT_KEY, str(layout.FORMAT_VERSION).encode(), db=tables[layout.META_TABLE])
    staging.rename(folder / STORE_FOLDER)


def shared_environment(folder: Path) -> "Environment":
    """Return this process's environment for the index in `folder`. It closes with its last user."""
    deadline = time.monotonic() + CLOSING_SECONDS
    while True:
        file, identity = _located(folder)
        with _sharing:
            if environment := _shared.get(identity):
                return environment
            try:
                environment = Environment(folder, file)
            except (GalindexError, OSError) as error:
                # It leaves `_shared` a moment before LMDB lets it go, in the thread of its last user.
                if "already open in this process" in str(error) and time.monotonic() < deadline:
                    time.sleep(0.001)
                elif _located(folder) == (file, identity):
                    raise
            # A store that was replaced just now may have been opened with the other's lock.
            if environment and _located(folder) == (file, identity):
                return _shared.setdefault(identity, environment)
            if environment:
                environment.close()


def data_file(folder: Path) -> Path:
    """The store's file, wherever it is just now."""
    return _located(folder)[0]


def _located(folder: Path) -> tuple[Path, tuple[int, int]]:
    """The store's file and its identity."""
    files = store_files(folder)
    try:
        for file in files:
            with suppress(FileNotFoundError):
                status = file.stat()
                return file, (status.st_dev, status.st_ino)
        raise FileNotFoundError
    except (FileNotFoundError, NotADirectoryError):
        if (folder / layout.VECTOR_FOLDER).is_dir() and (folder / layout.WRITER_LOCK).exists():
            raise DamagedIndexError(f"{files[0]} is missing; restore it from a copy") from None
        what = "is not a galindex index" if folder.exists() else "does not exist"
        raise GalindexError(f"{folder} {what}; make an index with `build(sources)`") from None
    except OSError as error:
        raise GalindexError(f"cannot open {folder}: {error.strerror}; check its permissions") from error


def take_next_store(folder: Path) -> None:
    """Finish putting a smaller store in the old one's place, if there is one. Each step can be cut short."""
    store, scrap = folder / STORE_FOLDER, folder / layout.SCRAP_FOLDER
    if (folder / NEXT_STORE).exists():
        if store.exists():
            scrap.mkdir(exist_ok=True)
            store.rename(scrap / "old")
        (folder / NEXT_STORE).rename(store)
        sync_folder(folder)
    shutil.rmtree(scrap, ignore_errors=True)


def check_writable(folder: Path) -> None:
    if not shared_environment(folder).writable:
        raise UnwritableError(f"{folder} is read-only; copy it to a local disk where you can write")


def _table_names() -> list[str]:
    return [layout.META_TABLE, *(f"{slot}.{table}" for slot in layout.SLOTS for table in layout.TABLES)]


class Environment:
    """An open store. Transactions run side by side, but growing the map would invalidate every open one."""

    def __init__(self, folder: Path, file: Path) -> None:
        check_path(folder)
        self._file = file.absolute()
        self._map = SharedLock()
        needed = (self._file.parent, *self._file.parent.glob("*.mdb"))
        self.writable = all(os.access(path, os.W_OK) for path in needed) and not network_file_system(folder)
        damaged = f"{self._file} is truncated or damaged; restore it from a copy, or build in a new folder"
        if not self._file.stat().st_size:  # LMDB would start a new store in it
            raise DamagedIndexError(damaged)
        try:
            self._env = lmdb.open(
                str(self._file.parent),
                map_size=0,
                max_dbs=len(_table_names()),
                max_readers=1024,
                readonly=not self.writable,
                lock=self.writable,
                create=False,
                mode=0o777,
            )
            # Touching a page beyond the end of the file would kill the process with SIGBUS.
            if self._used_bytes() > self._file.stat().st_size:
                raise DamagedIndexError(damaged)
            self.tables = {layout.META_TABLE: self._env.open_db(layout.META_TABLE.encode(), create=False)}
            self._check_format(folder)
            self.tables = {name: self._env.open_db(name.encode(), create=False) for name in _table_names()}
        except DAMAGE as error:
            raise DamagedIndexError(damaged) from error
        except lmdb.Error as error:
            raise GalindexError(f"cannot open {self._file}: {error}") from error
        if self.writable:  # once the folder has been moved, the path may name another index's store
            self._descriptor = os.open(self._file, os.O_RDWR)
            finalize(self, os.close, self._descriptor)

    def _check_format(self, folder: Path) -> None:
        with self.reading() as txn:
            found = bytes(txn.get(layout.FORMAT_KEY, b"none", db=self.tables[layout.META_TABLE]))
        if not (found.isdigit() and 1 <= int(found) <= layout.FORMAT_VERSION):
            raise GalindexError(
                f"{folder} has index format {found.decode(errors='replace')}, and this galindex reads up to "
                f"format {layout.FORMAT_VERSION}; upgrade galindex to open it"
            )

    def _used_bytes(self) -> int:
        return (self._env.info()["last_pgno"] + 1) * self._env.stat()["psize"]

    def _begin(self, *, write: bool) -> lmdb.Transaction:
        while True:
            try:
                return self._env.begin(write=write)
            except lmdb.MapResizedError:  # another process grew the store
                with self._map.alone():
                    self._env.set_mapsize(0)

    @contextmanager
    def reading(self) -> Iterator[lmdb.Transaction]:
        with self._map.shared(), self._begin(write=False) as txn:
            revision = txn.id()
            try:
                yield txn
            except lmdb.Error as error:
                raise DamagedIndexError(f"{self._file} is damaged; restore it from a copy") from error
            finally:
                # Without the lock file, a writer cannot know to spare the pages that were just read.
                if not self.writable and self._env.info()["last_txnid"] != revision:
                    raise GalindexError(f"{self._file.parents[1]} changed while it was read; try again")

    def write(self, change: Callable[[lmdb.Transaction], T]) -> T:
        """Run `change` in one transaction, and again in a larger map if this one fills."""
        with self._map.shared():
            self._env.reader_check()
            while True:
                try:
                    with self._begin(write=True) as txn:
                        # LMDB may count final pages that it never writes, which would look like truncation.
                        self._resize_file(self._env.info()["map_size"])
                        return change(txn)
                except lmdb.MapFullError:
                    with self._map.alone():
                        size = self._env.info()["map_size"]
                        self._env.set_mapsize(max(FIRST_MAP_SIZE, size + min(size, 1 << 30)))

    def recover(self) -> None:
        """A writer killed just after its commit leaves readers one behind, until another takes its lock."""
        with self._map.shared():
            self._begin(write=True).abort()

    def last_commit(self) -> int:
        with self._map.shared():
            return self._env.info()["last_txnid"]

    def close(self) -> None:
        self._env.close()

    def trim(self) -> None:
        """Cut off the file's unused, sparse end. Only the holder of the writer's lock may."""
        with self._map.shared():
            self._resize_file(self._used_bytes())

    def _resize_file(self, size: int) -> None:
        if os.name != "nt":  # Windows keeps the file as long as the map by itself
            os.ftruncate(self._descriptor, size)
