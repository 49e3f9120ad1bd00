"""Joining a table's rows to images and to indexed galaxies."""

import dataclasses
import os
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from galindex.errors import GalindexError
from galindex.progress import log
from galindex.reading import Source
from galindex.storage.layout import Record
from galindex.storage.view import View
from galindex.tables.catalogue import Catalogue, Entry


class Join:
    """Finds each image's row by its file or id, and counts what found no partner."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._row_by_id = {galaxy_id: row for row, galaxy_id in enumerate(catalogue.ids)}
        self._row_by_file = {_parts(name): row for row, name in enumerate(catalogue.files or []) if name}
        self._matched = np.zeros(len(catalogue), dtype=bool)
        self._images_without_row = 0
        self._example = ""

    def identify(self, source: Source) -> tuple[Source, bool]:
        """The source under the id that the table gives it, and whether the table lists it."""
        row = self._find(source)
        if row is None:
            self._images_without_row += 1
            self._example = self._example or source.id
            return source, False
        self._matched[row] = True
        if self.catalogue.ids[row] != source.id:
            source = dataclasses.replace(source, id=self.catalogue.ids[row])
        return source, True

    def entries(self, ids: Sequence[str]) -> dict[str, Entry]:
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
            theirs = (self.catalogue.files or self.catalogue.ids or [""])[0]
            raise GalindexError(
                f"no row of {name} matches an image: the table has {theirs!r}, for example, and the images "
                f"have ids such as {self._example!r}. Name the matching column with --id-column"
            )
        if matched < len(self._matched) or self._images_without_row:
            log.warning(
                f"{name}: {matched:,} rows matched, {len(self._matched) - matched:,} rows have no image, "
                f"{self._images_without_row:,} images have no row."
            )

    def _find(self, source: Source) -> int | None:
        if self._row_by_file:
            parts = _parts(source.path)
            for first in range(len(parts)):  # the longest end of the path that the table gives
                row = self._row_by_file.get(parts[first:])
                if row is not None and source.key == source.path:
                    return row
            if (source.id,) in self._row_by_file:
                return self._row_by_file[(source.id,)]
        row = self._row_by_id.get(source.id)
        return self._row_by_id.get(os.path.basename(source.path)) if row is None else row


def _parts(path: str) -> tuple[str, ...]:
    parts = PurePosixPath(unicodedata.normalize("NFC", path).replace("\\", "/")).parts
    return tuple(part for part in parts if part != "..")


def with_entry(record: Record, entry: Entry | None, has_labels: bool) -> Record:
    """The record with a table's values. A table with a label column decides the label, even as empty."""
    if entry is None:
        return record
    ra, dec = (record.ra, record.dec) if entry.ra is None or entry.dec is None else (entry.ra, entry.dec)
    return record._replace(
        label=entry.label if has_labels else record.label,
        ra=ra,
        dec=dec,
        columns={**(record.columns or {}), **entry.columns} or None,
    )
