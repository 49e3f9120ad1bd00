"""Gather the files that hold one band each of the same object."""

import os
import re
from collections.abc import Iterable, Iterator

from galindex.errors import BadImageError
from galindex.images.bands import wavelength
from galindex.images.walking import File, Found

Key = tuple[str, str]  # The folder and name that an object's files share.


def gather_bands(stream: Iterable[Found], bands: tuple[str, ...]) -> Iterator[Found | list[File]]:
    """Files of one object become a list in the order of `bands`. Other files, such as cubes, pass through."""
    objects: dict[Key, dict[str, list[File]]] = {}
    others = []
    for found in stream:
        if isinstance(found, BadImageError):
            yield found
        elif split := _split(found, bands):
            key, band, file = split
            objects.setdefault(key, {}).setdefault(band, []).append(file)
        else:
            others.append(found)
    for key, files in objects.items():
        yield _complete(key, files, bands)
    yield from (file for file in others if not _is_unwanted_band(file, objects))


def _split(file: File, bands: tuple[str, ...]) -> tuple[Key, str, File] | None:
    """The object and band that a file's path names, and the file under the object's id."""
    folder = os.path.dirname(file.path)
    parent, folder_name = os.path.split(folder)
    # The exact case comes first, since r and R can be different filters.
    for fold in (str, str.lower):
        for band in sorted(bands, key=len, reverse=True):
            in_name = fold(file.id).endswith(tuple(fold(mark + band) for mark in "_-."))
            name = file.id[: -len(band) - 1] if in_name else file.id
            if fold(folder_name) == fold(band):
                group = os.path.basename(parent) if file.group == folder_name else file.group
                return (parent, name), band, file._replace(id=name, group=group)
            if in_name and name:
                return (folder, name), band, file._replace(id=name)
    return None


def _complete(key: Key, files: dict[str, list[File]], bands: tuple[str, ...]) -> list[File] | BadImageError:
    item = os.path.join(*key)
    if missing := [band for band in bands if band not in files]:
        return BadImageError(item, f"no file for band {', '.join(missing)}; add it or change `bands=`")
    for band, rivals in files.items():
        if len(rivals) > 1:
            return BadImageError(
                item, f"{rivals[0].path} and {rivals[1].path} are both band {band}; keep one"
            )
    return [files[band][0] for band in bands]


def _is_unwanted_band(file: File, objects: dict[Key, dict[str, list[File]]]) -> bool:
    """Whether this is one more band of an object, like NAME_u.fits when only g, r and z were asked for."""
    folder = os.path.dirname(file.path)
    last_word = re.split(r"[_.-]", file.id)[-1]
    names = [file.id[: -len(last_word) - 1]] if wavelength(last_word) else []
    keys = [(folder, name) for name in names]
    if wavelength(os.path.basename(folder)):
        keys += [(os.path.dirname(folder), name) for name in [*names, file.id]]
    return any(key in objects for key in keys)
