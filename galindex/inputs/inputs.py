"""One command's images and table, read as the user says and otherwise as the index remembers."""

import os
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from galindex.catalogues.fingerprint import fingerprint
from galindex.catalogues.labels import spelled_like
from galindex.catalogues.limits import MAX_BYTES
from galindex.catalogues.names import COLUMN_OPTIONS, LabelChoices
from galindex.errors import BadImageError, GalindexError, whole_number
from galindex.images.files import is_archive
from galindex.images.formats import is_fits
from galindex.images.reading import Reading
from galindex.images.source import AIM_KEYS, Source, aim_of
from galindex.inputs.options import InputOptions
from galindex.inputs.stack_names import told_apart
from galindex.store.layout import Manifest, Record, text_bytes

if TYPE_CHECKING:
    from galindex.catalogues.catalogue import Catalogue
    from galindex.inputs.join import Join


class Inputs:
    """`remembered` is the index's manifest, if there is one yet, and `classes` the recipe's ranges."""

    def __init__(
        self,
        paths: list[str],
        options: InputOptions,
        remembered: Manifest | None,
        classes: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self.paths, self.options, self.classes = paths, options, classes
        self.reading = (remembered.pipeline.reading if remembered else Reading()).overridden(options)
        self.workers: dict[str, Any] = {name: options.get(name) for name in ("workers", "scheduler")}
        if self.workers["workers"] is not None:
            whole_number(self.workers["workers"], "workers")
        self.choices = LabelChoices.named_in(options)
        if options.get("labels_from_folders"):
            self.choices.folders = [*filter(os.path.isdir, paths)] or paths[:1]
        is_readable = (table := self.table_path) and os.path.isfile(table) and os.access(table, os.R_OK)
        if table and is_readable and os.path.getsize(table) <= MAX_BYTES:  # a larger one is refused unread
            self.choices.tables = [text_bytes(table).decode(), fingerprint(table)]
        self.choices = remembered.choices.preceded_by(self.choices) if remembered else self.choices
        self._known_classes = {*remembered.classes} if remembered else set()
        if options.get("labels") is None:
            if options.get("cut") == "catalogue":
                self._positions()
            if name := next(filter(options.get, COLUMN_OPTIONS), None):
                raise GalindexError(f"`{name}=` names a column of a table: give `labels=`")

    @property
    def table_path(self) -> str | None:
        table = self.options.get("labels")
        return os.path.realpath(os.path.expanduser(table)) if isinstance(table, str | os.PathLike) else None

    @property
    def chooses_cut(self) -> bool:
        return self.options.get("cut") is not None or self.options.get("cutout_size") is not None

    @cached_property
    def catalogue(self) -> "Catalogue | None":
        if self.options.get("labels") is None:
            return None
        from galindex.catalogues.catalogue import read_catalogue

        return read_catalogue(
            self.options["labels"],
            id_column=self.options.get("id_column"),
            label_column=self.options.get("label_column"),
            ra_column=self.options.get("ra_column"),
            dec_column=self.options.get("dec_column"),
            classes=self.classes,
            usual=self.choices,
        )

    @cached_property
    def join(self) -> "Join | None":
        if self.catalogue is None:
            return None
        from galindex.inputs.join import Join

        return Join(self.catalogue)

    def sources(
        self,
        known: Callable[[str], Record | None] = lambda id: None,
        cut_of: Callable[[str], dict[str, Any] | None] = lambda path: None,
    ) -> Iterator[Source | BadImageError]:
        """A path that holds no image fails at once, before the first source is asked for.

        `known` looks up an id in the index that the sources are for, and `cut_of` how it cut a field.
        """
        from galindex.images.discovery import discover

        def reading_of(path: str) -> Reading:
            cut = None if self.chooses_cut else cut_of(path)
            return replace(self.reading, **cut, field_side=0) if cut else self.reading

        try:
            found = told_apart(discover(self.paths, self.reading, self._positions, reading_of), known)
        except OSError as error:
            raise GalindexError(f"cannot read {error.filename}: {error.strerror}; check the path") from error
        found = found if self.options.get("hdu") in (None, "") else self._with_parts(found)
        return map(self._labelled_by_folder, found) if self.choices.folders else found

    def read_as_before(self, source: Source, stored: Callable[[str], Record | None]) -> Source:
        """An indexed file keeps the extension and bands it was read with, unless the user gives others."""
        if source.path.lower().endswith((".jpg", ".jpeg", ".png")) and "files" not in source.part:
            is_remembered = source.part and self.options.get("bands") is None  # for flux, which this is not
            return (
                replace(source, part={key: source.part[key] for key in source.part.keys() - {"bands"}})
                if is_remembered and len(self.reading.bands) > 1
                else source
            )
        if not (record := stored(source.location)):
            return source
        before, part = record.part or {}, dict(source.part)
        for name in ("hdu",) if "files" in before or "files" in part else ("hdu", "bands"):
            is_chip = name == "hdu" and "box" in part and part.get(name) != self.reading.hdu
            if self.options.get(name) is None and not is_chip:
                part.pop(name, None)
                part |= {name: before[name]} if name in before else {}
        return source if part == source.part else replace(source, part=part)

    def aimed(self, source: Source, earlier: Record | None, *, is_query: bool = False) -> Source:
        """With the position and pixel scale at which to measure it.

        An indexed galaxy's position is the index's, which weighs a new table against earlier corrections.
        """
        aim, scale = earlier.aim if earlier else {}, self.reading.pixel_scale
        if self.options.get("pixel_scale") is not None:
            aim = {key: aim[key] for key in aim.keys() & {"position"}} | (
                {"pixel_scale": scale} if scale else {}
            )
        elif scale and not earlier:
            aim["usual_scale"] = scale
        if not source.is_whole_file:
            aim.pop("position", None)
        elif (
            (is_query or not earlier)
            and self.join
            and self.join.catalogue.has_positions
            and is_fits(source.path)
        ):
            aim |= {"position": position} if (position := self.join.position(source)) else {}
        if aim == aim_of(source.part):
            return source
        return replace(
            source, part={key: value for key, value in source.part.items() if key not in AIM_KEYS} | aim
        )

    def _with_parts(self, found: Iterator[Source | BadImageError]) -> Iterator[Source | BadImageError]:
        is_used = False
        for source in found:
            is_used |= isinstance(source, BadImageError) or "hdu" in source.part
            yield source
        if not is_used:
            raise GalindexError(
                "`hdu=` chooses a part of a FITS, HDF5, .npz or Parquet file, and there is none"
            )

    def _labelled_by_folder(self, source: Source | BadImageError) -> Source | BadImageError:
        """Outside the sources that were said to be sorted by class, only a known class's name is a label."""
        if isinstance(source, BadImageError) or not source.folder:
            return source
        if self.options.get("labels_from_folders"):
            return replace(source, label=source.folder)
        if root := next(filter(source.path.startswith, self._sorted_folders), None):
            # The classes lie directly under that root, whichever part of the tree is named now.
            top, is_folder, _ = source.path[len(root) :].partition(os.sep)
            is_class = (
                is_folder and not is_archive(top) and top.lower() not in map(str.lower, self.reading.bands)
            )
            label = unicodedata.normalize("NFC", top) if is_class else source.folder
            return replace(source, label=label, folder=label)
        is_known = spelled_like(source.folder, self._known_classes) in self._known_classes
        return replace(source, label=source.folder) if is_known else source

    @cached_property
    def _sorted_folders(self) -> tuple[str, ...]:
        return tuple(os.path.join(folder, "") for folder in self.choices.folders if os.path.isdir(folder))

    def _positions(self) -> list[tuple[str, float, float]]:
        if self.catalogue is None:
            raise GalindexError(
                "cutting at a catalogue's positions needs the table: give `labels=`, or `cut='none'`"
            )
        return self.catalogue.positions()
