"""List the images in what the user named, without decoding them."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from galindex.errors import BadImageError
from galindex.images.band_files import gather_bands
from galindex.images.loading import PLAIN, keep_open
from galindex.images.raster import Stack
from galindex.images.reading import Reading
from galindex.images.refusal import decoding
from galindex.images.source import Source
from galindex.images.walking import File, Found, walk


def discover(
    inputs: Sequence[str | os.PathLike[str]],
    reading: Reading = PLAIN,
    positions: Callable[[], Iterable[tuple[str, float, float]]] = tuple,
    reading_of: Callable[[str], Reading] | None = None,
) -> Iterator[Source | BadImageError]:
    """Yield a source for each image, or the reason why it is skipped, always in the same order.

    Args:
        inputs: Files, folders, glob patterns, and .txt or .lst lists of paths.
        positions: Gives the id, RA and Dec, in ICRS degrees, of each box that a catalogue asks for.
        reading_of: Gives the reading for a path, where some are cut otherwise than the rest.

    Raises:
        GalindexError: At once, if an input is missing or holds no image.
    """
    files = walk(inputs)
    found = gather_bands(files, reading) if reading.bands else files
    return _sources(found, reading_of or (lambda _: reading), positions)


def _sources(
    found: Iterable[Found | list[File]],
    reading_of: Callable[[str], Reading],
    positions: Callable[[], Iterable[tuple[str, float, float]]],
) -> Iterator[Source | BadImageError]:
    by_size = defaultdict[int | None, list[Source]](list)  # fields that wait for the catalogue
    for item in found:
        if isinstance(item, BadImageError):
            yield item
            continue
        files = [item] if isinstance(item, File) else item
        source = _source(files, reading := reading_of(files[0].path))
        if reading.cut:
            from galindex.images import fields
        if not reading.cut or (reading.field_side and fields.longest_side(source) < reading.field_side):
            may_be_stack = len(files) == 1 and files[0].format and files[0].format.may_be_stack
            yield from _rows(source) if may_be_stack else [source]
        elif reading.cut == "detect":
            for chip in fields.each_chip(source):
                yield from fields.cut_at_detections(chip, reading.cutout_size)
        else:
            by_size[reading.cutout_size].extend(fields.each_chip(source))
    for size, waiting in by_size.items():
        yield from fields.cut_at_positions(waiting, positions(), size)


def _source(files: list[File], reading: Reading) -> Source:
    file, *others = files
    part: dict[str, Any] = {}
    if reading.bands:
        part["bands"] = list(reading.bands)
    if reading.hdu is not None and (not file.format or file.format.has_parts):
        part["hdu"] = reading.hdu
    if others:
        part["files"] = [other.path for other in others]
    signature = " ".join(each.signature for each in (file, *others))
    return Source(file.id, file.path, signature, part, None, unicodedata.normalize("NFC", file.group))


def _rows(source: Source) -> Iterator[Source | BadImageError]:
    """The rows of a stack, or the source itself if the file holds one image."""
    try:
        with decoding(source):
            images = keep_open(source, source.reading)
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
                label=entry.label,
                stem="" if entry.id else source.id,
            )
            row += 1
    except BadImageError as error:
        yield error
