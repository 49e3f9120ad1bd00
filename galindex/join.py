"""Joining a table's rows to images and to indexed galaxies."""

import dataclasses
import os
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

import numpy as np

from galindex.errors import GalindexError
from galindex.progress import counted, log
from galindex.reading import Source
from galindex.storage.view import View
from galindex.tables.catalogue import Catalogue, Entry


class Join:
    """Finds each image's row by its file or id, and counts what found no partner."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        # Of a repeated id, the last row counts.
        self._row_by_id = {galaxy_id: row for row, galaxy_id in enumerate(catalogue.ids)}
        files = zip(catalogue.files or [], catalogue.ids, strict=False)
        self._id_by_file = {_parts(name): galaxy_id for name, galaxy_id in files if name}
        self._matched = np.zeros(len(catalogue), dtype=bool)
        self._images_without_row = 0
        self._example = ""

    def identify(self, source: Source) -> tuple[Source, bool]:
        """The source under the id that the table gives it, and whether the table lists it."""
        galaxy_id = self._id_of(source)
        if galaxy_id is None:
            self._images_without_row += 1
            self._example = self._example or source.id
            return source, False
        self._matched[self._row_by_id[galaxy_id]] = True
        return (source if galaxy_id == source.id else dataclasses.replace(source, id=galaxy_id)), True

    def entries(self, ids: Iterable[str]) -> dict[str, Entry]:
        rows = [self._row_by_id[galaxy_id] for galaxy_id in ids if galaxy_id in self._row_by_id]
        return {entry.id: entry for entry in self.catalogue.entries(rows)}

    def match_indexed(self, view: View) -> list[str]:
        """The table's ids that are already in the index."""
        found = [galaxy_id for galaxy_id in self._row_by_id if view.find_id(galaxy_id) is not None]
        self._matched[[self._row_by_id[galaxy_id] for galaxy_id in found]] = True
        self._example = self._example or next((record.id for _, record in view.records()), "")
        return found

    def report(self) -> None:
        """Count the unmatched in one line. A join that matched nothing is an error."""
        name, matched = self.catalogue.name, int(self._matched.sum())
        if not matched:
            theirs = f"the id {self.catalogue.ids[0]!r}"
            if self.catalogue.files:
                theirs += f" and the file {self.catalogue.files[0]!r}"
            raise GalindexError(
                f"no row of {name} matches an image: the table has {theirs}, for example, and the images "
                f"have ids such as {self._example!r}. Name the matching column with --id-column"
            )
        if matched < len(self._row_by_id) or self._images_without_row:
            rows = counted(len(self._row_by_id) - matched, "row has", "rows have")
            images = counted(self._images_without_row, "image has", "images have")
            log.warning(
                f"{name}: {counted(matched, 'row', 'rows')} matched, {rows} no image, {images} no row."
            )

    def _id_of(self, source: Source) -> str | None:
        names = [source.id]
        if is_whole_file(source):  # a file's name cannot tell apart the rows of a stack or boxes of a field
            if self._id_by_file:
                parts = _parts(source.path)
                longest_first = [parts[first:] for first in range(len(parts))]
                for end in (*longest_first, (source.id,)):
                    if end in self._id_by_file:
                        return self._id_by_file[end]
            names.append(os.path.basename(source.path))
        return next((name for name in names if name in self._row_by_id), None)


def is_whole_file(source: Source) -> bool:
    return source.key == source.path


def _parts(path: str) -> tuple[str, ...]:
    parts = PurePosixPath(unicodedata.normalize("NFC", path).replace("\\", "/")).parts
    return tuple(part for part in parts if part != "..")
