"""List the images in what the user named, without decoding them."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from galindex.errors import BadImageError, GalindexError
from galindex.reading.band_files import gather_bands
from galindex.reading.bands import parse_bands
from galindex.reading.loading import keep_open
from galindex.reading.raster import Stack
from galindex.reading.refusal import MAX_BOX_SIDE, MIN_SIDE, decoding
from galindex.reading.source import Source
from galindex.reading.walking import File, Found, walk


def discover(
    inputs: Sequence[str | os.PathLike[str]],
    *,
    hdu: str | int | None = None,
    bands: str | Sequence[str] | None = None,
    labels_from_folders: bool = False,
    positions: Iterable[tuple[str, float, float]] | None = None,
    detect: bool = False,
    cutout_size: int | None = None,
) -> Iterator[Source | BadImageError]:
    """Yield a source for each image, or the reason why it is skipped, always in the same order.

    Args:
        inputs: Files, folders, glob patterns, and .txt or .lst lists of paths.
        hdu: The name or number of the FITS extension to read.
        bands: Names such as "g,r,z", of files that hold one band each, or of the planes of a cube.
        labels_from_folders: Label each image by its top-level subfolder.
        positions: (id, RA, Dec) in ICRS degrees, at which to cut the inputs as wide fields.
        detect: Cut the inputs as wide fields, at the objects found in them.
        cutout_size: The side of each box in pixels; by default it follows the object's extent.

    Raises:
        GalindexError: At once, if an input is missing or holds no image, or the options disagree.
    """
    _check_cutting(positions is not None, detect, cutout_size)
    names = parse_bands(bands)
    options: dict[str, Any] = {"bands": list(names)} if names else {}
    if hdu is not None:
        options["hdu"] = int(hdu) if str(hdu).isdecimal() else str(hdu).upper()
    files = walk(inputs)
    found: Iterator[Found | list[File]] = gather_bands(files, names) if names else files
    if positions is None and not detect:
        return _images(found, options, labels_from_folders)

    from galindex.reading.fields import cut_at_detections, cut_at_positions

    fields = (
        item if isinstance(item, BadImageError) else _source(item, options, labels_from_folders)
        for item in found
    )
    side = (
        None if cutout_size is None else int(cutout_size)
    )  # it is stored as JSON, which has no NumPy integers
    if positions is None:
        return cut_at_detections(fields, side)
    return cut_at_positions(fields, positions, side)


def _check_cutting(at_positions: bool, detect: bool, size: int | None) -> None:
    if at_positions and detect:
        raise GalindexError("fields are cut at positions or at detected objects, not both; choose one")
    if size is not None and not (at_positions or detect):
        raise GalindexError("--cutout-size applies only to wide fields; add --cut catalogue or --cut detect")
    if size is not None and not MIN_SIDE <= size <= MAX_BOX_SIDE:
        raise GalindexError(f"--cutout-size {size}: expected {MIN_SIDE} to {MAX_BOX_SIDE} pixels")


def _images(
    found: Iterable[Found | list[File]], options: dict[str, Any], labelled: bool
) -> Iterator[Source | BadImageError]:
    for item in found:
        if isinstance(item, BadImageError):
            yield item
        elif isinstance(item, File) and item.format and item.format.may_be_stack:
            yield from _rows(_source(item, options, labelled))
        else:
            yield _source(item, options, labelled)


def _source(item: File | list[File], options: dict[str, Any], labelled: bool) -> Source:
    file, *other_bands = item if isinstance(item, list) else (item,)
    stamp, part = file.stamp, {}
    if options:
        part = {
            name: value for name, value in options.items() if not file.format or name in file.format.options
        }
        if other_bands:
            part["bands"] = options["bands"]
        stamp = " ".join([stamp, *(other.stamp for other in other_bands), *(f"{k}={part[k]}" for k in part)])
        if other_bands:
            part["files"] = [other.path for other in other_bands]
    label = unicodedata.normalize("NFC", file.group) if labelled else None
    return Source(file.id, file.path, stamp, part, label or None)


def _rows(source: Source) -> Iterator[Source | BadImageError]:
    """The rows of a stack, or the source itself if the file holds one image."""
    try:
        with decoding(source):
            images = keep_open(source)
            entries = images.entries() if isinstance(images, Stack) else None
        if entries is None:
            yield source
            return
        row = 0
        while True:
            with decoding(source):
                entry = next(entries, None)
            if entry is None:
                return
            yield replace(
                source,
                id=unicodedata.normalize("NFC", entry.id or f"{source.id}_{row}"),
                part={**source.part, "row": row},
                label=source.label or entry.label,
            )
            row += 1
    except BadImageError as error:
        yield error
