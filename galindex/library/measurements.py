"""`describe`: a catalogue of measurements and traits from cutouts, with no index."""

import itertools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

from galindex import __version__
from galindex.catalogues.own_columns import CUTOUT_COLUMNS, PREFIX, TRAIT_COLUMNS
from galindex.errors import BadImageError, GalindexError
from galindex.features.description import Description, Picture
from galindex.features.job import Task, describe_all
from galindex.features.pipeline import STEPS_VERSION, Pipeline
from galindex.features.traits import TRAITS_ORIGIN
from galindex.images.formats import is_fits
from galindex.images.source import Source
from galindex.indexing.batching import batches
from galindex.inputs.inputs import Inputs
from galindex.inputs.options import InputOptions, PathLike, Sources, check_keywords, explaining
from galindex.inputs.skipped import NothingUsableError, Skipped, nothing_usable
from galindex.library.sources import Paths
from galindex.output import saving
from galindex.output.guard import check_target
from galindex.output.notebook import how_many
from galindex.output.spool import Spool
from galindex.progress import log
from galindex.results import Drawings, Results, Row, Tabular

if TYPE_CHECKING:
    from astropy.table import Table

    from galindex.catalogues.catalogue import Entry

NOTEBOOK_DRAWINGS = 12
PROVENANCE = {
    "software": f"galindex {__version__}",
    "steps": str(STEPS_VERSION),
    "traits": TRAITS_ORIGIN,
    "seeing": "not corrected for",
}


@explaining(InputOptions)
def describe(
    sources: Sources, *, output: PathLike | None = None, **options: Unpack[InputOptions]
) -> "Measurements":
    """Give each galaxy's morphology, position, size and magnitudes. Unusable images are reported and skipped.

    Args:
        sources: Image files, folders, globs, stacks, lists of paths, or arrays of pixels.
        output: A table to write, or a .png or .html sheet that shows what was measured.
        **options: The keywords below. The columns of `labels` join the rows, and on an image with sky
            coordinates, the object at that table's position is the one that is measured.

    Returns:
        `Measurements`: a row for each galaxy.
    """
    check_keywords(options, InputOptions)
    if not (paths := Paths(sources, options, None)):
        raise GalindexError("nothing to describe: name images, or a folder of them")
    measurements = Measurements(paths, options)
    if output is not None:
        measurements.save(output)
    return measurements


class Measurements(Sequence[Row], Tabular):
    """One row for each galaxy. A loop gets rows as they are measured; they are then kept on disk.

    Attributes:
        skipped: The images refused so far, each with its reason.
        has_fixed_columns: Whether every row is known to have the first one's columns.
    """

    def __init__(self, paths: Paths, options: InputOptions) -> None:
        self._paths, inputs = paths, Inputs(paths, options, None)
        self._inputs, self._sources, self.skipped = inputs, Spool(), list[Skipped]()
        self._refused: set[str] = set()
        self.has_fixed_columns, self._has_labels = (
            True,
            bool(inputs.catalogue and inputs.catalogue.has_labels),
        )
        for batch in batches(self._found()):
            self._sources.add([{"source": source} for source in batch])
        if not self._sources.sizes:
            raise NothingUsableError(nothing_usable(self.skipped))
        if inputs.join:
            inputs.join.report()
        self._columns = ["id", "ra", "dec", *["label"] * self._has_labels]
        self._columns += [
            *(inputs.catalogue.column_names if inputs.catalogue else ()),
            "source",
            *CUTOUT_COLUMNS,
            *TRAIT_COLUMNS,
        ]
        self._rows, self._is_done = Spool(self._columns), False
        self._pending = self._measured(None)

    def in_batches(self) -> Iterator[list[Row]]:
        """Yield lists of rows, each as soon as it is measured."""
        for number in itertools.count():
            if number < len(self._rows.sizes):
                yield [*map(Row, self._rows.batch(number))]
            elif batch := self._advance():
                yield [row for row, _ in batch]
            else:
                return

    def save(self, output: PathLike) -> None:
        """Measure every galaxy, and write the outcome.

        Args:
            output: A table, such as .csv or .fits, or a .png or .html sheet that shows what was measured.
        """
        path = self.check_output(output)
        if path.suffix.lower() in saving.SHEET_SUFFIXES:
            saving.save_sheet([self._drawings()], path, PROVENANCE)
        else:
            from galindex.output.tables import write_table

            write_table(self._complete(), path, provenance=PROVENANCE)

    def check_output(self, output: PathLike) -> Path:
        """Learn before the measuring whether `save` may write a file.

        Args:
            output: The file.

        Returns:
            The path. If it would be refused, this raises a `GalindexError` that says why.
        """
        path = Path(output).expanduser()
        check_target(path, None, {*self._inputs.paths, *self._inputs.choices.tables, "/dev/stdin"})
        saving.check_output(path)
        if (
            path.suffix.lower() in saving.SHEET_SUFFIXES
            and (count := sum(self._sources.sizes)) > saving.MOST_PICTURES
        ):
            raise GalindexError(
                f"Cannot write {output}: a sheet holds {saving.MOST_PICTURES:,} galaxies, "
                f"and there are {count:,}. Draw some of them, or name a table"
            )
        return path

    def to_rows(self) -> list[dict[str, Any]]:
        self._complete()
        return [row.to_dict() for row in self]

    def to_table(self) -> "Table":
        from galindex.output.tables import to_astropy

        return to_astropy(self._complete())

    def __iter__(self) -> Iterator[Row]:
        return itertools.chain.from_iterable(self.in_batches())

    def __len__(self) -> int:
        return sum(self._complete().sizes)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Results[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Results[Row]:
        wanted = range(len(self))[index]
        if isinstance(wanted, range):
            return Results(self[number] for number in wanted)
        starts = [0, *itertools.accumulate(self._rows.sizes)]
        number = bisect_right(starts, wanted) - 1
        return Row(self._rows.batch(number)[wanted - starts[number]])

    def __repr__(self) -> str:
        return f"<galindex.Measurements of {sum(self._sources.sizes):,} images>"

    def _repr_html_(self) -> str:
        pictured = itertools.chain.from_iterable(self._measured("drawing", NOTEBOOK_DRAWINGS))
        return Drawings([*pictured])._repr_html_() + how_many(sum(self._sources.sizes))

    def _found(self) -> Iterator[Source]:
        inputs, seen, is_repeated = self._inputs, set[int](), False
        for source in inputs.sources():
            if isinstance(source, BadImageError):
                self._skip(source)
                continue
            self.has_fixed_columns = self.has_fixed_columns and not is_fits(source.path)
            self._has_labels |= bool(source.label)
            source = inputs.read_as_before(
                inputs.join.identify(source)[0] if inputs.join else source, lambda _: None
            )
            if hash(source.id) in seen and not is_repeated:
                is_repeated = True
                log.warning(f"Images share an id, such as {source.id!r}; `source` tells them apart.")
            seen.add(hash(source.id))
            yield inputs.aimed(source, None)

    def _measured(self, picture: Picture, most: int | None = None) -> Iterator[list[tuple[Row, bytes]]]:
        join, tasks = self._inputs.join, map(Task, itertools.islice(self._sources["source"], most))
        total = sum(self._sources.sizes) if most is None else min(sum(self._sources.sizes), most)
        with closing(
            describe_all(Pipeline(()), tasks, total, picture=picture, **self._inputs.workers)
        ) as outcomes:
            for batch in batches(outcomes):
                entries = (
                    join.entries((task.source.id, task.source.path) for task, _ in batch) if join else {}
                )
                rows = []
                for (source, *_), outcome in batch:
                    if isinstance(outcome, Description):
                        rows.append(
                            (
                                self._row(source, entries.get((source.id, source.path)), outcome),
                                outcome.preview,
                            )
                        )
                    elif isinstance(outcome, BadImageError):
                        self._skip(outcome)
                if rows:
                    yield rows

    def _path_of(self, source: Source) -> str | None:
        return None if self._paths.is_array(source.path) else source.path

    def _row(self, source: Source, entry: "Entry | None", found: Description) -> Row:
        row = Row(dict.fromkeys(self._columns))
        placed = entry if entry and entry.ra is not None else found
        row.update(
            entry.columns if entry else {},
            id=source.id,
            ra=placed.ra,
            dec=placed.dec,
            source=self._path_of(source),
        )
        if self._has_labels:
            row["label"] = (entry and entry.label) or source.label
        row.update(cutout_radius=found.radius, cutout_snr=found.snr, cutout_flags=found.flags)
        row.update((PREFIX + name, value) for name, value in (found.measured or {}).items())
        row.update(found.traits or {})
        return row

    def _advance(self) -> list[tuple[Row, bytes]]:
        """Measure and keep the next batch; there is none at the end."""
        if self._is_done:
            return []
        try:
            batch = next(self._pending, [])
            if batch:
                self._rows.add([row for row, _ in batch])
        except BaseException:  # what was cut short must not pass for the whole, so it starts again
            self._rows, self._pending = Spool(self._columns), self._measured(None)
            raise
        if not (batch or self._rows.sizes):
            raise NothingUsableError(nothing_usable(self.skipped))
        self._is_done = not batch
        return batch

    def _complete(self) -> Spool:
        while self._advance():
            pass
        return self._rows

    def _drawings(self) -> Drawings:
        self._rows, self._pending, self._is_done = Spool(self._columns), self._measured("drawing"), False
        return Drawings([pair for batch in iter(self._advance, []) for pair in batch])

    def _skip(self, error: BadImageError) -> None:
        if error.item not in self._refused:
            self._refused.add(error.item)
            log.warning(f"Skipped {error}")
            self.skipped.append(Skipped(error.item, error.reason))
