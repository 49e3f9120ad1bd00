"""Pictures between the index and the user's files: an indexed galaxy's original, and files to search with."""

import math
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from galindex.errors import BadImageError, GalindexError
from galindex.features.description import content_hash
from galindex.features.drawing import close_view
from galindex.features.measuring import measure
from galindex.features.pipeline import Pipeline
from galindex.features.scene import Scene
from galindex.images import loading
from galindex.images.band_files import bands_in
from galindex.images.cutout import Cutout
from galindex.images.discovery import discover
from galindex.images.formats import id_of
from galindex.images.source import Source
from galindex.indexing.identity import source_of
from galindex.store.reader import Reader


def original(reader: Reader, id: str, zoom: float, stretch: float, overlay: bool) -> bytes | None:
    if not (0 < zoom < math.inf and abs(stretch) <= 4):
        raise GalindexError("zoom must be above 0, and stretch from -4 to 4")
    with reader.snapshot() as snapshot:
        record, pipeline = snapshot.record(snapshot.row_of(id)), snapshot.manifest.pipeline
    if not (record.location and pipeline.is_galaxy):
        return None
    try:
        cutout = loading.read(source_of(record), pipeline.reading.usual_bands, screen=False)
    except BadImageError:
        return None
    if content_hash(cutout) != record.content:  # the file may now show another galaxy
        return None
    scene = Scene(cutout, pipeline)
    return close_view(scene, measure(scene).outline if overlay else None, zoom, stretch)


def joined_bands(files: Mapping[str, bytes], pipeline: Pipeline) -> Cutout:
    """One galaxy from the contents of FITS files of one band each, by their names."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "upload")).mkdir()
        for name, data in files.items():
            (folder / f"{re.sub(r'[^A-Za-z0-9_.+-]', '_', id_of(name))[-100:].lstrip('.')}.fits").write_bytes(
                data
            )
        reading = replace(pipeline.reading, cut=None)
        reading = replace(reading, bands=reading.bands or bands_in(folder, reading))
        try:
            found = [*discover([folder], reading)]
            if len(found) == 1 and isinstance(source := found[0], Source) and len(source.paths) > 1:
                return replace(loading.read(source, screen=pipeline.is_galaxy), origin=f"{source.id}.fits")
        except GalindexError as error:
            raise GalindexError(str(error).replace(f"{folder}{os.sep}", "")) from None
    bands = f"the bands {', '.join(reading.bands)}" if len(reading.bands) > 1 else "single bands"
    raise BadImageError(
        ", ".join(files), f"these are not FITS files of {bands} of one galaxy; give one image"
    )
