"""List the images in what the user named, without decoding them."""

import os
import unicodedata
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
) -> Iterator[Source | BadImageError]:
    """Yield a source for each image, or the reason why it is skipped, always in the same order.

    Args:
        inputs: Files, folders, glob patterns, and .txt or .lst lists of paths.
        positions: Gives the id, RA and Dec, in ICRS degrees, of each box that a catalogue asks for.

    Raises:
        GalindexError: At once, if an input is missing or holds no image.
    """
    files = walk(inputs)
    found = gather_bands(files, reading) if reading.bands else files
    return _cut(found, reading, positions) if reading.cut else _whole(found, reading)


def _whole(found: Iterable[Found | list[File]], reading: Reading) -> Iterator[Source | BadImageError]:
    for item in found:
        if isinstance(item, BadImageError):
            yield item
        elif (
            len(files := [item] if isinstance(item, File) else item) == 1
            and (format := files[0].format)
            and format.may_be_stack
        ):
            yield from _rows(_source(item, reading))
        else:
            yield _source(item, reading)


def _cut(
    found: Iterable[Found | list[File]],
    reading: Reading,
    positions: Callable[[], Iterable[tuple[str, float, float]]],
) -> Iterator[Source | BadImageError]:
    from galindex.images.fields import cut_at_detections, cut_at_positions, longest_side

    fields = []
    for item in found:
        field = None if isinstance(item, BadImageError) else _source(item, reading)
        if field is None or (reading.field_side and longest_side(field) < reading.field_side):
            yield from _whole([item], reading)
        elif reading.cut == "detect":
            yield from cut_at_detections(field, reading.cutout_size)
        else:
            fields.append(field)
    if fields:
        yield from cut_at_positions(fields, positions(), reading.cutout_size)


def _source(item: File | list[File], reading: Reading) -> Source:
    file, *others = item if isinstance(item, list) else (item,)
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
