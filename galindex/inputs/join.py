"""Joining a table's rows to images and to indexed galaxies."""

import dataclasses
import os
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np

from galindex.catalogues.catalogue import Catalogue, Entry
from galindex.errors import GalindexError
from galindex.images.formats import stem_for
from galindex.images.source import Source
from galindex.progress import counted, log
from galindex.store.view import View


class Join:
    """Finds each image's row by its file or id, and counts what found no partner."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        # Of a repeated id the last row counts, unless another names the galaxy's file.
        self._row_by_id = {galaxy_id: row for row, galaxy_id in enumerate(catalogue.ids)}
        self._row_by_file = {_parts(name): row for row, name in enumerate(catalogue.files or ()) if name}
        self._matched = np.zeros(len(catalogue), dtype=bool)
        self._withheld: set[int | None] = set()
        self._images_without_row = 0
        self._example = ""

    def identify(self, source: Source) -> tuple[Source, bool]:
        """The source under the id that the table gives it, and whether the table lists it."""
        row = self._row_by_id.get(source.id)
        if source.is_whole_file:  # a file's name cannot tell apart the rows of a stack or boxes of a field
            rows = (
                *(self._row_naming(path, source.id) for path in source.paths),
                self._row_by_id.get(_unescaped(source.id)),
                row,
                self._row_by_id.get(os.path.basename(source.path)),
            )
            row = next((row for row in rows if row is not None), None)
        if row is None:
            self._images_without_row += 1
            self._example = self._example or source.id
            return source, False
        galaxy_id = self.catalogue.ids[row]
        self._matched[self._row_by_id[galaxy_id]] = True
        return (source if galaxy_id == source.id else dataclasses.replace(source, id=galaxy_id)), True

    def withhold(self, galaxy_id: str, path: str) -> None:
        """The row is about another picture than the one that the index has under its id."""
        self._withheld.add(self._row_for(galaxy_id, path))

    def entries(self, galaxies: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Entry]:
        """The rows of those of these ids and paths that have one."""
        rows = {
            galaxy: row
            for galaxy in galaxies
            if (row := self._row_for(*galaxy)) is not None and row not in self._withheld
        }
        return dict(zip(rows, self.catalogue.entries([*rows.values()]), strict=True))

    def position(self, source: Source) -> list[float] | None:
        row = self._row_for(source.id, source.path)
        return None if row is None else self.catalogue.position(row)

    def match_indexed(self, view: View) -> list[str]:
        """The table's ids that are already in the index, in the index's order."""
        found = sorted((row, name) for name in self._row_by_id if (row := view.find_id(name)) is not None)
        self._matched[[self._row_by_id[name] for _, name in found]] = True
        self._example = self._example or next((record.id for _, record in view.records()), "")
        return [name for _, name in found]

    def matched_labels(self) -> list[str]:
        return self.catalogue.classes_among(self._matched)

    def report(self) -> None:
        """Count the unmatched in one line. A join that matched nothing is an error."""
        name, matched = self.catalogue.name, int(self._matched.sum())
        if not matched:
            theirs = f"the id {self.catalogue.ids[0]!r}"
            if self.catalogue.files:
                theirs += f" and the file {self.catalogue.files[0]!r}"
            raise GalindexError(
                f"no row of {name} matches an image: the table has {theirs}, for example, and the images "
                f"have ids such as {self._example!r}. Name the matching column with `id_column=`"
            )
        if matched < len(self._row_by_id) or self._images_without_row:
            rows = counted(len(self._row_by_id) - matched, "row has", "rows have")
            images = counted(self._images_without_row, "image has", "images have")
            log.warning(
                f"{name}: {counted(matched, 'row', 'rows')} matched, {rows} no image, {images} no row."
            )

    def _row_for(self, galaxy_id: str, path: str) -> int | None:
        if len(self._row_by_id) < len(self.catalogue):
            row = self._row_naming(path, galaxy_id)
            if row is not None and self.catalogue.ids[row] == galaxy_id:
                return row
        return self._row_by_id.get(galaxy_id)

    def _row_naming(self, path: str, name: str) -> int | None:
        """The row whose file is the longest end of `path`, or else the bare `name`."""
        if not self._row_by_file:
            return None
        parts = _parts(path)
        ends = (*(parts[first:] for first in range(len(parts))), (name,))
        return next((self._row_by_file[end] for end in ends if end in self._row_by_file), None)


def _unescaped(stem: str) -> str:
    """The id for which `fetch` would choose this name."""
    return unquote(stem) if "%" in stem and stem_for(unquote(stem)) == stem else stem


def _parts(path: str) -> tuple[str, ...]:
    parts = PurePosixPath(unicodedata.normalize("NFC", path).replace("\\", "/")).parts
    return tuple(part for part in parts if part != "..")
