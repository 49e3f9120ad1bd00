"""Files on disk and inside archives. A member's path goes through its archive, as through a folder."""

import io
import os
import re
import tarfile
import threading
import zipfile
from collections.abc import Callable, Hashable
from pathlib import PurePosixPath
from typing import IO, Any, BinaryIO, TypeVar

from galindex.images.reading import Reading
from galindex.images.refusal import MAX_BANDS, MAX_FIELD_BYTES, UnusableError, check_bytes

T = TypeVar("T")

ARCHIVE_SUFFIX = r"\.(?:zip|tar|tgz|tbz2?|tar\.(?:gz|bz2|xz))"
_ARCHIVE = re.compile(rf"{ARCHIVE_SUFFIX}\Z", re.IGNORECASE)
_WITHIN_ARCHIVE = re.compile(rf"{ARCHIVE_SUFFIX}(?={re.escape(os.sep)})", re.IGNORECASE)
MAX_MEMBERS = 2_000_000
KEPT_OPEN = 4

_recent = threading.local()


def is_archive(name: str) -> bool:
    return bool(_ARCHIVE.search(name))


def file_on_disk(path: str) -> str:
    """The archive that holds `path`, or else `path`."""
    archives = (path[: match.end()] for match in _WITHIN_ARCHIVE.finditer(path))
    return next(filter(os.path.isfile, archives), path)


def file_signature(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def signature_of(path: str) -> str:
    if (outer := file_on_disk(path)) == path:
        return file_signature(os.stat(path))
    return archive_at(outer).member(path)[1]


def open_file(path: str, reading: Reading) -> BinaryIO:
    if (outer := file_on_disk(path)) == path:
        return open(path, "rb")
    return io.BytesIO(archive_at(outer).read(path, reading))


def kept_open(key: Hashable, opener: Callable[[], T]) -> T:
    """What this thread opened lately. Another thread, or a forked child, would share the file's position."""
    if getattr(_recent, "process", None) != os.getpid():
        _recent.process, _recent.opened = os.getpid(), {}
    opened = _recent.opened
    opened[key] = opened.pop(key) if key in opened else opener()
    if len(opened) > KEPT_OPEN:
        del opened[next(iter(opened))]
    return opened[key]


def archive_at(path: str) -> "Archive":
    return kept_open((path, file_signature(os.stat(path))), lambda: Archive(path))


class Archive:
    """A zip or tar file. `members` has the entry and signature of each file by its path, in stored order."""

    def __init__(self, path: str) -> None:
        self._path, self._tars = path, list[tarfile.TarFile]()
        self._zip = zipfile.ZipFile(path) if path.lower().endswith(".zip") else None
        self.members: dict[str, tuple[Any, str]] = {}
        if self._zip:
            for entry in self._zip.infolist():
                if not entry.is_dir():
                    self._list(entry.filename, entry, f"{entry.file_size}:{entry.CRC}")
            return
        with tarfile.open(path) as tar:
            for member in tar:
                if member.size > MAX_FIELD_BYTES:  # passing over it would mean unpacking it
                    raise UnusableError(
                        f"{member.name} in it is over {MAX_FIELD_BYTES >> 20} MiB; unpack it first"
                    )
                if member.isfile():
                    self._list(member.name, member, f"{member.size}:{member.mtime}")

    def member(self, path: str) -> tuple[Any, str]:
        if path not in self.members:
            raise FileNotFoundError(path)
        return self.members[path]

    def read(self, path: str, reading: Reading) -> bytes:
        entry, _ = self.member(path)
        size = entry.file_size if self._zip else entry.size
        check_bytes(size, reading)
        stream: IO[bytes] | None = (
            self._zip.open(entry) if self._zip else self._tar_before(entry).extractfile(entry)
        )
        assert stream is not None
        with stream:
            return stream.read(size + 1)

    def __del__(self) -> None:
        for tar in self._tars:
            tar.close()

    def _tar_before(self, entry: tarfile.TarInfo) -> tarfile.TarFile:
        """A compressed stream goes back only by starting again, so there is one for each band's files."""
        before = [tar for tar in self._tars if _position(tar) <= entry.offset_data]
        if not before and len(self._tars) < MAX_BANDS:
            self._tars.append(tarfile.open(self._path))  # noqa: SIM115
        return max(before, key=_position, default=self._tars[-1])

    def _list(self, name: str, entry: Any, signature: str) -> None:
        parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part not in ("/", "..")]
        self.members[os.path.join(self._path, *parts)] = entry, signature
        if len(self.members) > MAX_MEMBERS:
            raise UnusableError(f"it holds over {MAX_MEMBERS:,} files; split it")


def _position(tar: tarfile.TarFile) -> int:
    return tar.fileobj.tell()
