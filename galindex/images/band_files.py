"""Gather the files that hold one band each of the same object: by their paths, or else by their headers."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from galindex.errors import BadImageError
from galindex.images import surveys
from galindex.images.bands import (
    are_unnamed,
    bluest_first,
    find_band,
    names_band,
    spans_in,
    spellings,
    wavelength,
)
from galindex.images.files import archive_at, file_on_disk, open_file
from galindex.images.formats import open_images
from galindex.images.raster import Raster
from galindex.images.reading import Reading
from galindex.images.refusal import decoding
from galindex.images.walking import File, Found, file_at, is_map, walk

Key = tuple[str, str]  # the folder and the name that an object's files share, with GAP where the band stands
GAP = "\0"
SEPARATORS = "-_. "
GENERIC_NAMES = {"cutout", "stamp", *surveys.SCIENCE_FILES}
CUBES_THAT_DECIDE = 8  # if a folder starts with so many files of several bands, no more headers are read
SAME_CENTRE_PIXELS = 3
LENIENCE = 5  # times as far, where a folder has one file of each band


class _Header(NamedTuple):
    file: File
    band: str | None
    centre: np.ndarray | None  # a unit vector
    tolerance: float  # in radians


def gather_bands(stream: Iterable[Found], reading: Reading) -> Iterator[Found | list[File]]:
    """Files of one object become a list in the order of the bands. Others, such as cubes, pass through."""
    bands, files = reading.bands, []
    for found in stream:
        if isinstance(found, BadImageError):
            yield found
        else:
            files.append(found)
    groups: dict[Key, dict[str, list[File]]] = defaultdict(lambda: defaultdict(list))
    for file in files:
        for key, band in dict(_keys(file, bands)).items():
            groups[key][band].append(file)

    whole: dict[Key, list[File]] = {}
    taken: set[str] = set()
    # The groups with most bands choose first, because `deep_r_g.fits` could also be band r of `deep_g`.
    for key, group in sorted(groups.items(), key=lambda item: -len(item[1])):
        if not taken.isdisjoint(file.path for rivals in group.values() for file in rivals):
            continue
        known = next(iter(group))
        for band in set(bands) - group.keys():  # one file may have been named by itself
            group[band] = _sibling(group[known][0], key, band)
        if all(group.values()):
            taken.update(file.path for rivals in group.values() for file in rivals)
            if band := next((band for band in bands if len(group[band]) > 1), ""):
                paths = " and ".join(file.path for file in group[band][:2])
                yield BadImageError(
                    os.path.join(key[0], _name(key)), f"{paths} are both band {band}; keep one"
                )
            else:
                whole[key] = [group[band][0] for band in bands]
    yield from _named(whole)
    objects = {*whole}
    if len(bands) == 1:  # a file that has the band amid its name keeps that name, but has partners too
        objects |= {
            key for file in files if names_band(file.path, bands[0]) for key, _ in _keys(file, bands * 2)
        }
    rest = [file for file in files if file.path not in taken and not _is_unwanted_band(file, objects, bands)]
    yield from _by_header(rest, reading, {file.path for file in files}) if len(bands) > 1 else rest


def bands_in(folder: os.PathLike[str], reading: Reading) -> tuple[str, ...]:
    """The bands of a folder's files, the bluest first: by each header, or else by the last such word."""
    bands: list[str] = []
    for file in (one for one in walk([folder]) if isinstance(one, File)):
        if header := _header(file, reading):
            bands += (
                [header.band]
                if header.band
                else [*filter(wavelength, re.findall("[A-Za-z0-9]+", file.id))][-1:]
            )
    return tuple(dict.fromkeys(bands[place] for place in bluest_first(bands)))


def _keys(file: File, bands: tuple[str, ...]) -> Iterator[tuple[Key, str]]:
    """The objects whose band this file could be. Of two bands for one object, the later is the likelier."""
    folder = os.path.dirname(file.path)
    parent, folder_name = os.path.split(folder)
    for band in sorted(bands, key=lambda band: (band in file.id or band == folder_name, len(band))):
        spans = spans_in(file.id, band)
        if len(bands) == 1:  # with no partner to confirm it, only a last word is taken for the band
            spans = [span for span in spans if span[1] == len(file.id) and names_band(file.id, band)]
        names = [file.id[:start] + GAP + file.id[end:] for start, end in spans]
        if folder_name.lower() == band.lower():
            yield (os.path.join(parent, GAP), next(iter(names), file.id)), band
        else:
            yield from (((folder, name), band) for name in names)


def _sibling(file: File, key: Key, band: str) -> list[File]:
    suffix = os.path.basename(file.path)[len(file.id) :]
    paths = (os.path.join(*key).replace(GAP, spelled) + suffix for spelled in spellings(band))
    return [found for path in dict.fromkeys(paths) if isinstance(found := file_at(path, file.group), File)][
        :1
    ]


def _name(key: Key) -> str:
    """The shared name, less the band and one separator."""
    before, _, after = key[1].partition(GAP)
    if before[-1:] in SEPARATORS and after[:1] in SEPARATORS:
        return before[:-1] + after if before else after[1:]
    return before + after


def _named(whole: dict[Key, list[File]]) -> Iterator[list[File]]:
    """Galaxies that each have a folder, and whose files do not tell them apart, take the folder's name."""
    folders, names = Counter(folder for folder, _ in whole), Counter(map(_name, whole))
    for key, (first, *others) in sorted(whole.items()):
        folder, name = os.path.dirname(key[0]) if key[0].endswith(GAP) else key[0], _name(key)
        if not name or (folders[key[0]] == 1 and (names[name] > 1 or name.lower() in GENERIC_NAMES)):
            name = os.path.basename(folder)
        is_in_band_folder = key[0].endswith(GAP) and first.group == os.path.basename(
            os.path.dirname(first.path)
        )
        yield [
            first._replace(id=name, group=os.path.basename(folder) if is_in_band_folder else first.group),
            *others,
        ]


def _is_unwanted_band(file: File, objects: set[Key], bands: tuple[str, ...]) -> bool:
    """Whether this is one more band of an object, like NAME_u.fits when only g, r and z were asked for."""
    words = [
        *re.findall(r"[A-Za-z0-9]+", file.id),
        *re.findall(r"(?<=\d)[A-Za-z]$", file.id),
        os.path.basename(os.path.dirname(file.path)),
    ]
    others = (
        word for word in words if wavelength(word) and not any(find_band(band, [word]) for band in bands)
    )
    return bool(objects) and any(key in objects for word in others for key, _ in _keys(file, (word, word)))


def _by_header(files: list[File], reading: Reading, named: set[str]) -> Iterator[Found | list[File]]:
    """In each folder, one-band files go together if they have one centre, or nothing tells them apart."""
    folders = defaultdict(list)
    for file in files:
        folders[os.path.dirname(file.path)].append(file)
    for folder, members in folders.items():
        singles: list[_Header] = []
        for number, file in enumerate(members):
            if (singles or number < CUBES_THAT_DECIDE) and (header := _header(file, reading)):
                singles.append(header)
            else:
                yield file
        own, groups = {one.file.path for one in singles}, _grouped(singles, reading.bands)
        if singles and not groups:  # one file may have been named by itself
            beside = (_header(file, reading) for file in _files_beside(members[0], named))
            groups = _grouped([*singles, *filter(None, beside)], reading.bands)
        for first, *others in groups:
            if not own.isdisjoint(one.file.path for one in (first, *others)):
                name = os.path.basename(folder) if len(groups) == 1 else first.file.id
                yield [first.file._replace(id=name), *(other.file for other in others)]
        used = {one.file.path for group in groups for one in group}
        wanted = {one.file.path for one in singles if any(_shows(one, band) for band in reading.bands)}
        # The rest are refused when read, with the bands that they do have. Other bands of a galaxy are not.
        yield from (
            one.file
            for one in singles
            if one.file.path not in used and (one.file.path in wanted or not groups or not one.band)
        )


def _shows(one: _Header, band: str) -> bool:
    return bool(find_band(band, [one.band])) if one.band else names_band(one.file.path, band)


def _grouped(singles: list[_Header], bands: tuple[str, ...]) -> list[list[_Header]]:
    by_band = [[one for one in singles if _shows(one, band)] for band in bands]
    if any(len(found) != 1 for found in by_band):
        return _with_one_centre(by_band, 1)
    only = [found[0] for found in by_band]
    if all(one.centre is not None for one in only):
        return _with_one_centre(by_band, LENIENCE)
    # Names that hold the bands have already been found to differ otherwise.
    return [] if all(map(names_band, (one.file.path for one in only), bands)) else [only]


def _files_beside(file: File, named: set[str]) -> Iterator[File]:
    folder = os.path.dirname(file.path)
    names = (
        archive_at(outer).members if (outer := file_on_disk(file.path)) != file.path else os.listdir(folder)
    )
    for path in sorted({os.path.join(folder, name) for name in names} - named):
        found = file_at(path, file.group) if os.path.dirname(path) == folder else None
        if isinstance(found, File) and not found.id.startswith(".") and not is_map(found):
            yield found


def _header(file: File, reading: Reading) -> _Header | None:
    """None unless it is a FITS file of one band."""
    if not file.format or file.format.name != "FITS":
        return None
    from galindex.images.sky import direction

    try:
        with decoding(file.path), open_file(file.path, reading) as stream:
            raster = open_images(stream, replace(reading, bands=(), usual_bands=()))
            if not isinstance(raster, Raster) or len(raster.bands) > 1:
                return None
            band = None if are_unnamed(raster.bands) else raster.bands[0]
            rows, columns = raster.shape
            if not (raster.sky and (centre := raster.sky.position((columns - 1) / 2, (rows - 1) / 2))):
                return _Header(file, band, None, 0)
            return _Header(
                file,
                band,
                direction(*centre),
                SAME_CENTRE_PIXELS * np.radians(np.sqrt(raster.sky.pixel_area)),
            )
    except BadImageError:
        return None


def _with_one_centre(by_band: list[list[_Header]], lenience: float) -> list[list[_Header]]:
    placed = [[one for one in found if one.centre is not None] for found in by_band]
    if not all(placed):
        return []
    from scipy.spatial import KDTree

    groups = [[one] for one in placed[0]]
    for others in placed[1:]:
        gaps, nearest = KDTree([one.centre for one in others]).query([group[0].centre for group in groups])
        for group, gap, number in zip(groups, gaps, nearest, strict=True):
            group += [others[number]] * bool(
                gap <= lenience * max(group[0].tolerance, others[number].tolerance)
            )
    return [group for group in groups if len(group) == len(by_band)]
