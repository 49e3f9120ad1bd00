"""Turn the files, folders, patterns and lists that the user named into image files."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from galindex.errors import BadImageError, GalindexError
from galindex.images.formats import FORMAT_NAMES, Format, split_name
from galindex.images.refusal import explain, printable
from galindex.images.source import file_signature

LIST_SUFFIXES = (".txt", ".lst")
WILDCARD = re.compile(r"[*?[]")
SIDECAR = re.compile(r"[._-](?:weight|wht|wt|invvar|ivar|rms|mask|msk|seg|segm|psf)(?:-\w)?\Z", re.IGNORECASE)


class File(NamedTuple):
    """`group` is the folder name that would serve as a label."""

    id: str
    path: str
    signature: str
    format: Format | None
    group: str


Found = File | BadImageError


def walk(inputs: Sequence[str | os.PathLike[str]]) -> Iterator[Found]:
    """Each image file once, in the order of the inputs and then by name. Checks every input at once."""
    streams = []
    for named in (os.fspath(item) for item in inputs):
        stream = _expand(named)
        first = next(stream, None)
        if first is None:
            raise GalindexError(f"{printable(named)}: no images there ({FORMAT_NAMES}); check the path")
        streams.append(chain([first], stream))
    return _without_repeats(chain.from_iterable(streams))


def _without_repeats(stream: Iterator[Found]) -> Iterator[Found]:
    # Links to a file keep their own names, and so their own ids; only folders are resolved.
    real_folder = cache(os.path.realpath)
    seen: dict[str, set[str]] = {}
    for found in stream:
        folder, _, name = (found.path if isinstance(found, File) else found.item).rpartition(os.sep)
        names = seen.setdefault(real_folder(folder) if isinstance(found, File) else folder, set())
        if name not in names:
            names.add(name)
            yield found


def _expand(named: str) -> Iterator[Found]:
    path = os.path.abspath(os.path.expanduser(named))
    if named and os.path.exists(path):
        return (
            _listed(path) if path.lower().endswith(LIST_SUFFIXES) and os.path.isfile(path) else _named(path)
        )
    if WILDCARD.search(named):
        return _matching(path)
    raise GalindexError(f"{printable(named)}: no such file or folder; check the path")


def _named(path: str) -> Iterator[Found]:
    if os.path.isdir(path):
        yield from _folder(path, None, set())
    else:
        yield _file(path, *split_name(os.path.basename(path)), _parent_name(path))


def _listed(path: str) -> Iterator[Found]:
    lines = map(str.strip, Path(path).read_text("utf-8-sig", "surrogateescape").splitlines())
    folder = os.path.dirname(path)
    paths = [os.path.normpath(os.path.join(folder, line)) for line in lines if line and line[0] != "#"]
    if paths and not any(map(os.path.exists, paths)):
        raise GalindexError(
            f"{printable(path)}: none of the paths in this list exists (the first is {paths[0][:200]!r}); "
            "give one path a line, absolute or relative to the list"
        )
    return chain.from_iterable(map(_named, paths))


def _matching(pattern: str) -> Iterator[Found]:
    root = next(parent for parent in Path(pattern).parents if os.path.isdir(parent))
    try:
        # Unlike the glob module, pathlib does not follow links round a loop.
        matches = sorted(root.glob(str(Path(pattern).relative_to(root))))
    except ValueError as error:
        raise GalindexError(f"{printable(pattern)}: {error}; correct the pattern") from None
    visited: set[str] = set()
    for match in matches:
        if any(part.startswith(".") for part in match.parts[len(root.parts) :]):
            continue
        path = str(match)
        if os.path.isdir(path):
            yield from _folder(path, None, visited)
        elif found := _if_image(path, match.name, _parent_name(path)):
            yield found


def _folder(path: str, group: str | None, visited: set[str]) -> Iterator[Found]:
    real = os.path.realpath(path)
    if real in visited or os.path.exists(os.path.join(path, "store", "data.mdb")):
        return
    visited.add(real)
    try:
        with os.scandir(path) as listing:
            entries = sorted((entry for entry in listing if entry.name[0] != "."), key=attrgetter("name"))
    except OSError as error:
        yield BadImageError(printable(path), explain(error))
        return
    own_group = group or os.path.basename(path)
    for entry in entries:
        # DirEntry.is_dir raises on a link to itself.
        if os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():
            yield from _folder(entry.path, group or entry.name, visited)
        elif found := _if_image(entry.path, entry.name, own_group):
            yield found


def _if_image(path: str, name: str, group: str) -> Found | None:
    id, format = split_name(name)
    if format is None:
        return None
    if format.name == "FITS" and SIDECAR.search(id):
        reason = "by its name it is a weight map, mask or PSF; if it is an image, name the file itself"
        return BadImageError(printable(path), reason)
    return _file(path, id, format, group)


def _file(path: str, id: str, format: Format | None, group: str) -> Found:
    if not path.isascii() and printable(path) != path:
        return BadImageError(printable(path), "its path is not valid UTF-8; rename it")
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:
        return BadImageError(path, explain(error))
    if not stat.S_ISREG(status.st_mode):
        return BadImageError(path, "it is a pipe or device; save the image to a file")
    return File(id, path, file_signature(status), format, group)


def _parent_name(path: str) -> str:
    return os.path.basename(os.path.dirname(path))
