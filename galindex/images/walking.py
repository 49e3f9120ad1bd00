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
from galindex.images.files import (
    archive_at,
    file_on_disk,
    file_signature,
    is_archive,
    open_file,
    signature_of,
)
from galindex.images.formats import FITS, FORMAT_NAMES, Format, open_images, split_name
from galindex.images.index_folders import has_store
from galindex.images.reading import Reading
from galindex.images.refusal import NO_IMAGES, decoding, explain, printable
from galindex.images.sidecars import is_sidecar
from galindex.progress import counted, log

LIST_SUFFIXES = (".txt", ".lst")
WILDCARD = re.compile(r"[*?[]")
_HIDDEN = re.compile(r"[/\\](?:\.|__MACOSX)")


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
    named_files = {os.path.abspath(os.path.expanduser(item)) for item in inputs}
    return _without_sidecars(_without_repeats(chain.from_iterable(streams)), named_files)


def _without_sidecars(stream: Iterator[Found], named: set[str]) -> Iterator[Found]:
    """A map is read only if the user named nothing but maps, each by itself. A shell's `*.fits` does not."""
    maps, has_images = [], False
    for found in stream:
        if isinstance(found, File) and is_map(found):
            maps.append(found)
        else:
            has_images = True
            yield found
    if not has_images and all(file.path in named for file in maps):
        yield from maps
    elif maps:
        count = counted(len(maps), "file is", "files are")
        note = f"{count} left out, being by name a map of errors, weights or the like, such as {maps[0].path}"
        if not has_images:
            raise GalindexError(f"{note}. If they are galaxies, name the files themselves")
        log.warning(f"{note}. To index one, name it alone.")


def is_map(file: File) -> bool:
    return is_sidecar(file.path, file.id, file.format is FITS, _exists)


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
    if named and _exists(path):
        return (
            _listed(path) if path.lower().endswith(LIST_SUFFIXES) and os.path.isfile(path) else _named(path)
        )
    if WILDCARD.search(named):
        return _matching(path)
    raise GalindexError(f"{printable(named)}: no such file or folder; check the path")


def _named(path: str) -> Iterator[Found]:
    if os.path.isdir(path):
        yield from _folder(path, None, set())
    elif is_archive(path):
        yield from _archive(path, None)
    else:
        yield file_at(path, _parent_name(path))


def _listed(path: str) -> Iterator[Found]:
    lines = map(str.strip, Path(path).read_text("utf-8-sig", "surrogateescape").splitlines())
    folder = os.path.dirname(path)
    paths = [os.path.normpath(os.path.join(folder, line)) for line in lines if line and line[0] != "#"]
    if paths and not any(map(_exists, paths)):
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
        else:
            yield from _images_in(path, None)


def _folder(path: str, group: str | None, visited: set[str]) -> Iterator[Found]:
    real = os.path.realpath(path)
    if real in visited or has_store(Path(path)):
        return
    visited.add(real)
    try:
        with os.scandir(path) as listing:
            entries = sorted((entry for entry in listing if entry.name[0] != "."), key=attrgetter("name"))
    except OSError as error:
        yield BadImageError(printable(path), explain(error))
        return
    for entry in entries:
        # DirEntry.is_dir raises on a link to itself.
        if os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():
            yield from _folder(entry.path, group or entry.name, visited)
        else:
            yield from _images_in(entry.path, group)


def _images_in(path: str, group: str | None) -> Iterator[Found]:
    """The file if it is an image by its suffix, or an archive's images."""
    if is_archive(path):
        yield from _archive(path, group)
    elif (format := split_name(os.path.basename(path))[1]) and (not format.may_be_table or _has_images(path)):
        yield file_at(path, group or _parent_name(path))


def _has_images(path: str) -> bool:
    """A catalogue or an export may lie among the cutouts. What cannot be read is reported later."""
    try:
        with decoding(path), open_file(path, Reading()) as file:
            open_images(file, Reading())
    except BadImageError as error:
        return not error.reason.startswith(NO_IMAGES)
    return True


def _archive(path: str, group: str | None) -> Iterator[Found]:
    """Its folders give labels as those on disk do, below any that holds all the rest."""
    try:
        with decoding(path):
            members = [*archive_at(path).members]
    except BadImageError as error:
        yield error
        return
    shown = [name for name in members if not _HIDDEN.search(name, len(path)) and not is_archive(name)]
    root = os.path.commonpath([os.path.dirname(name) for name in shown] or [path])
    for member in shown:
        top, is_folder, _ = member[len(root) + 1 :].partition(os.sep)
        yield from _images_in(member, group or (top if is_folder else None))


def file_at(path: str, group: str) -> Found:
    if not path.isascii() and printable(path) != path:
        return BadImageError(printable(path), "its path is not valid UTF-8; rename it")
    try:
        status = os.stat(outer := file_on_disk(path))
        signature = file_signature(status) if outer == path else signature_of(path)
    except (OSError, ValueError) as error:
        return BadImageError(path, explain(error))
    if not stat.S_ISREG(status.st_mode):
        return BadImageError(path, "it is a pipe or device; save the image to a file")
    id, format = split_name(os.path.basename(path))
    return File(id, path, signature, format, group)


def _exists(path: str) -> bool:
    if (outer := file_on_disk(path)) == path:
        return os.path.exists(path)
    with decoding(outer):
        return path in archive_at(outer).members


def _parent_name(path: str) -> str:
    return os.path.basename(os.path.dirname(path))
