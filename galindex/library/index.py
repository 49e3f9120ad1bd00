"""The library's front door: `build`, `open`, and the `Index` that they return.

Each verb imports what it needs when it is called, so that a search by id does not wait for numba.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from galindex.errors import GalindexError, whole_number
from galindex.explore import browsing
from galindex.images.cutout import Cutout
from galindex.indexing.report import IngestReport
from galindex.inputs.options import (
    DEFAULT_INDEX,
    InputOptions,
    PathLike,
    SearchOptions,
    Sources,
    absolute_paths,
    check_keywords,
    id_list,
    id_text,
)
from galindex.library import inspecting
from galindex.library.sources import Paths
from galindex.model.classifier import DEFAULT_K
from galindex.query import answering, queries, sky
from galindex.query.search import Request
from galindex.results import (
    Classification,
    Galaxies,
    Galaxy,
    GalaxyMap,
    Gallery,
    Outliers,
    Results,
    SearchResult,
    Tabular,
)
from galindex.store.environment import shared_environment
from galindex.store.reader import Reader, Snapshot

if TYPE_CHECKING:
    from galindex.evaluation.column_scores import ColumnEvaluation
    from galindex.evaluation.scores import Evaluation
    from galindex.explore.labelling import LabelAccuracy
    from galindex.library.hunts import Hunt, HuntProgress
    from galindex.papers.compare import Comparison
    from galindex.prediction.predictions import Predictions


def build(
    sources: Sources | None = None,
    *,
    index: PathLike = DEFAULT_INDEX,
    config: PathLike | None = None,
    seed: int | None = None,
    vectors: PathLike | np.ndarray | None = None,
    replace: bool = False,
    remeasure: bool = False,
    **options: Unpack[InputOptions],
) -> "Index":
    """Describe the images, fit the mask and normalisation, and return the open index.

    Run again, it resumes or refits and drops nothing. With no sources it uses those in `config`, or refits
    from the store. `config`, `seed` and the options default to the index's own. `vectors` indexes your own
    embeddings, one for each row of `labels`. `replace` starts with no galaxies; the old index stays
    searchable until the new one is complete. An index of release 0.1 has its images read again, for
    their traits, if all are at hand; `remeasure` insists on that, for any index.
    """
    from galindex.indexing.build import build_index
    from galindex.store.writer import published_manifest

    check_keywords(options, InputOptions)
    folder = Path(index).expanduser()
    paths = Paths(sources, options, published_manifest(folder), folder)
    build_index(
        folder,
        paths,
        options,
        config=config,
        seed=seed,
        vectors=vectors,
        replace=replace,
        remeasure=remeasure,
    )
    return Index(folder)


def open(index: PathLike = DEFAULT_INDEX) -> "Index":
    """Open an existing index. It always answers from the newest state that has been committed."""
    return Index(index)


class Index:
    """An open index. It can be shared between threads, and opened any number of times."""

    def __init__(self, folder: PathLike) -> None:
        self._reader: Reader | None = Reader(Path(folder).expanduser())
        self.folder = self._reader.folder
        self._inputs: set[str] = set()  # files that calls have named, which no output may replace
        with self._snapshot():  # a damaged or unfinished index fails here, not at the first search
            pass

    def search(
        self,
        image: queries.Image | None = None,
        *,
        id: str | None = None,
        ra: float | str | None = None,
        dec: float | str | None = None,
        radius: float | None = None,
        survey: str | None = None,
        url: str | None = None,
        fov: float | None = None,
        **options: Unpack[SearchOptions],
    ) -> SearchResult:
        """Find the galaxies nearest to one query, and vote on its type.

        Args:
            image: A file, an array of pixels or a `Cutout`; in an index of your own vectors, a vector.
            id: An indexed galaxy, which is left out of its own results.
            ra, dec, radius: The indexed galaxy nearest to a position, within `radius` arcseconds (10).
            survey, url, fov: With `ra` and `dec`, `fetch` that position and search with it.
            k: How many neighbours to list and to let vote. By default 20, and fewer vote if labels are few.
            count: How many to list, with no effect on the vote.
            max_distance: List only neighbours this near; without `k`, all of them.
            where: A filter on catalogue columns. It limits the list, not the vote.
            exclude_within: Leave out galaxies within so many arcseconds of the query.
            class_first: List the galaxies of the predicted type before the others.
            like, unlike: Examples and counter-examples: ids, galaxies or images. They rank the list and are
                left out of it. With no other query, the first example is the query.
            trait: In place of a query: rank the collection by these traits, such as ["ring", "bar"].
            explain: Name the quantities in which each neighbour is like and unlike the query.
            hdu, bands: How to read the images, if not as the index remembers.
        """
        reader = self._reader_for(
            image if isinstance(image, str | os.PathLike) else None, options, SearchOptions
        )
        asked = answering.request(reader, options)
        if (survey, url, fov) != (None, None, None):
            from galindex.library.fetching import fetch_query

            has_other = asked.is_by_trait or any(one is not None for one in (image, id, radius))
            image = fetch_query(reader, ra, dec, survey, url, fov, options, has_other_query=has_other)
            ra = dec = None
        return answering.answer(
            reader, image, id, (ra, dec, sky.MATCH_ARCSEC if radius is None else radius), asked
        )

    def search_many(
        self, sources: Sources | None = None, *, ids: Iterable[str] = (), **options: Unpack[SearchOptions]
    ) -> Results[SearchResult]:
        """`search` for each id and each image in `sources`. Unusable images are reported and skipped."""
        reader, paths = self._reader_and_paths(sources, options, SearchOptions)
        return Results(answering.search_all(reader, paths, id_list(ids), answering.request(reader, options)))

    def classify(
        self,
        sources: Sources | None = None,
        *,
        ids: Iterable[str] | None = None,
        k: int | None = None,
        **options: Unpack[InputOptions],
    ) -> Results[Classification]:
        """The type of each image or id, and each class's probability.

        Unusable images are reported and skipped. With neither, it types the indexed galaxies that have no
        label. `k` is the number of voters.
        """
        from galindex.library.predicting import classify, named_ids

        reader, paths = self._reader_and_paths(sources, options)
        return Results(
            classify(reader, paths, named_ids(ids, sources, options), Request({**options, "k": k}))
        )

    def predict(
        self,
        sources: Sources | None = None,
        *,
        column: str | Iterable[str],
        ids: Iterable[str] | None = None,
        vectors: PathLike | np.ndarray | None = None,
        where: str | None = None,
        learn_from: str | None = None,
        **options: Unpack[InputOptions],
    ) -> "Predictions":
        """Learn columns from the galaxies that have them. No galaxy's own value goes into its prediction.

        Args:
            sources, ids, vectors: Images, indexed galaxies, or your own vectors; by default all the indexed.
            column: One or several stored columns, or conditions such as "Bar_Length >= 0.5".
            where: In place of those, the indexed galaxies that pass this filter.
            learn_from: A filter. The values of the galaxies that fail it count as unknown.
        """
        from galindex.library.predicting import named_ids, predict

        if (
            isinstance(sources, np.ndarray)
            and vectors is None
            and not self._open_reader().manifest().pipeline.families
        ):
            sources, vectors = None, sources
        reader, paths = self._reader_and_paths(sources, options)
        named = named_ids(ids, sources if vectors is None else vectors, options)
        return predict(reader, paths, named, vectors, column, (where, learn_from), options)

    def hunt(self, name: str) -> "Hunt":
        """The saved hunt of that name, or a new one."""
        from galindex.library.hunts import Hunt

        return Hunt(self._open_reader(), name)

    def hunts(self) -> "Results[HuntProgress]":
        """How far each saved hunt has come."""
        return Results(self.hunt(name).progress() for name in self.hunt_names())

    def hunt_names(self) -> list[str]:
        """Return the names of the saved hunts, in order, without reading their verdicts."""
        from galindex.store.hunts import HuntFile

        return HuntFile(self._open_reader().folder).names()

    def to_label(
        self, count: int = 20, *, where: str | None = None, skip: Iterable[str] = ()
    ) -> Galaxies[Galaxy]:
        """The `count` unlabelled galaxies most worth a label, of those that pass `where`, less `skip`."""
        from galindex.explore.labelling import worth_labelling

        with self._snapshot() as snapshot:
            skipped = [row for row in map(snapshot.find_id, id_list(skip)) if row is not None]
            rows = worth_labelling(snapshot, whole_number(count, "count"), where, skipped)
            return Galaxies(queries.galaxy_at(snapshot, row) for row in rows)

    def label(self, labels: Any = None, *, withdraw: Iterable[str] = ()) -> int:
        """Store labels by id, all or none, and return how many changed. They vote at once.

        `labels` is a dictionary, pairs, or a table in memory with the columns `id` and `label`.
        No table overrules them. The ids in `withdraw`, or labelled None, go back to what a table last said.
        """
        from galindex.indexing.own_labels import store_labels

        return store_labels(self._open_reader().folder, labels, id_list(withdraw))

    def label_accuracy(self, *, where: str | None = None) -> "LabelAccuracy":
        """How often the vote is right, on the labelled galaxies that `to_label(where=)` drew at random."""
        from galindex.explore.labelling import label_accuracy

        with self._snapshot() as snapshot:
            return label_accuracy(snapshot, where)

    def find(self, text: str) -> Galaxy:
        """The galaxy that a person means by `text`: an id in any case and spacing, or a position."""
        from galindex.query.finding import find_row

        with self._snapshot() as snapshot:
            return queries.galaxy_at(snapshot, find_row(snapshot, text))

    def picture(self, id: str, *, zoom: float = 1, stretch: float = 0, overlay: bool = False) -> bytes | None:
        """A JPEG of a galaxy's original cutout; None if its file is gone or has changed.

        Args:
            zoom: Over the preview's framing.
            stretch: From -4 to 4; above 0, faint light is lifted.
            overlay: Draw what was measured.
        """
        from galindex.library.pictures import original

        return original(self._open_reader(), id_text(id), zoom, stretch, overlay)

    def read(self, data: bytes | Mapping[str, bytes], name: str = "image") -> Cutout:
        """Decode a file's content, or by name those of one file for each band, to `search` with it."""
        from galindex.images.loading import read_bytes
        from galindex.library.pictures import joined_bands

        pipeline = queries.image_pipeline(self._open_reader())
        if isinstance(data, Mapping):
            return joined_bands(data, pipeline)
        return read_bytes(data, name, pipeline.reading, screen=pipeline.is_galaxy)

    def nearest(
        self, vectors: np.ndarray, *, k: int = DEFAULT_K, where: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Search for many vectors at once, and return ids and distances with one row per query.

        They are vectors as given to `build(vectors=...)`, or for an index of images, as `export` gives them.
        """
        with self._snapshot() as snapshot:
            return answering.nearest_ids(snapshot, np.asarray(vectors), whole_number(k, "k"), where)

    def galaxy(self, id: str) -> Galaxy:
        """What the index knows of one galaxy."""
        with self._snapshot() as snapshot:
            return queries.galaxy_at(snapshot, snapshot.row_of(id_text(id)))

    def browse(
        self,
        *,
        count: int = 60,
        start: int = 0,
        where: str | None = None,
        seed: int | None = None,
        after: str | None = None,
    ) -> Gallery:
        """A page of the galaxies that pass `where`: the newest first, or shuffled by `seed`.

        `after` takes the last page's `end`, and unlike `start`, keeps its place through ingests and removals.
        """
        with self._snapshot() as snapshot:
            return browsing.gallery(snapshot, count, start, where, seed, after)

    def example_filters(self) -> dict[str, str]:
        """For each column, a condition for `where=` that some galaxies pass."""
        with self._snapshot() as snapshot:
            return dict(snapshot.cached("examples", lambda: browsing.example_filters(snapshot)))

    def outliers(
        self,
        *,
        kind: str | None = None,
        count: int = 20,
        k: int = DEFAULT_K,
        latest: bool = False,
        where: str | None = None,
    ) -> Outliers:
        """The oddest galaxies, near-duplicates, and labels that the `k` nearest labelled galaxies contradict.

        `kind` picks one of "odd", "duplicate" and "mislabelled", and `count` limits each. `latest` (the last
        ingest) and `where` choose which galaxies are judged; they are always compared with the whole index.
        """
        from galindex.explore.outliers import find_outliers

        return find_outliers(self._open_reader(), kind, count, k, latest, where)

    def map(self, *, count: int = 10_000, where: str | None = None, seed: int = 0) -> GalaxyMap:
        """Lay out the galaxies that pass `where` on a plane; if there are more than `count`, a sample."""
        from galindex.explore.map import draw_map

        return draw_map(self._open_reader(), count, where, seed)

    def ingest(
        self,
        sources: Sources | None = None,
        *,
        vectors: PathLike | np.ndarray | None = None,
        restore: bool = False,
        **options: Unpack[InputOptions],
    ) -> IngestReport:
        """Add new and changed cutouts under the fitted model. `labels` alone corrects indexed galaxies.

        A removed galaxy stays out until its picture changes, unless you `restore` it or name its file.
        """
        from galindex.indexing.build import ingest_into

        paths = Paths(sources, options, self._reader_for(None, options).manifest(), self.folder)
        return ingest_into(self.folder, paths, options, vectors, restore)

    def remove(self, ids: str | Iterable[str]) -> int:
        """Take galaxies out and return how many. If an id is unknown, nothing is removed."""
        from galindex.indexing.remove import remove_from

        return remove_from(self._open_reader().folder, id_list(ids))

    def evaluate(
        self,
        *,
        k: int | None = None,
        folds: int = 5,
        column: str | None = None,
        learn_from: str | None = None,
        unsupervised: bool = False,
        seed: int | None = None,
        queries: Sources | None = None,
        **options: Unpack[InputOptions],
    ) -> Any:
        """Cross-validate on the index's labels, refitting the model in each fold.

        `unsupervised` uses the labels only to score. `queries`, with `labels`, scores a separate test set
        against the index as it stands. Both return an `Evaluation`. With a `column` or condition, and
        perhaps `learn_from`, it scores `predict` instead, and returns a `ColumnEvaluation`.
        """
        from galindex.library.scoring import evaluate

        reader, paths = self._reader_and_paths(queries, options)
        return evaluate(
            reader,
            None if queries is None else paths,
            options,
            k=k,
            folds=folds,
            column=column,
            learn_from=learn_from,
            unsupervised=unsupervised,
            seed=seed,
        )

    def compare(
        self,
        *,
        k: int = DEFAULT_K,
        folds: int = 5,
        seeds: int = 3,
        only: str | None = None,
        evaluations: int | None = None,
        workers: int | None = None,
    ) -> "Comparison":
        """Set selectors and classifiers side by side on the index's labels; `only` picks one of the two.

        `evaluations` is the budget of each search; by default the recipe's, within a limit.
        """
        from galindex.library.scoring import experiment
        from galindex.papers.compare import compare

        plan: dict[str, Any] = {"k": whole_number(k, "k"), "folds": folds, "seeds": seeds, "only": only}
        return compare(*experiment(self._open_reader()), **plan, evaluations=evaluations, workers=workers)

    def report(self, scores: "Evaluation | ColumnEvaluation | Comparison", output: PathLike) -> None:
        """Write the outcome of `evaluate` or `compare` as one self-contained HTML page."""
        from galindex.output.report import write_report

        path = self.check_output(output)
        with self._snapshot() as snapshot:
            write_report(scores, snapshot, path)

    def info(self, *, check: bool = False) -> dict[str, Any]:
        """What the index holds. `check` verifies every byte, and raises `DamagedIndexError` at a fault."""
        if check:
            from galindex.store.check import check_index

            check_index(self.folder, self._open_reader())
        with self._snapshot() as snapshot:
            return inspecting.facts(snapshot)

    def descriptors(self, *, where: str | None = None) -> inspecting.Descriptors:
        """The stored features of the galaxies that pass `where`, as `export` would write them."""
        with self._snapshot() as snapshot:
            return inspecting.descriptors(snapshot, where)

    def export(self, output: PathLike) -> None:
        """Write the descriptors as a table, or the searched vectors to `.npz` (with `ids`) or `.faiss`."""
        from galindex.output.export import export

        path = self.check_output(output)
        with self._snapshot() as snapshot:
            export(snapshot, path)

    def save(self, results: Tabular | Iterable[Tabular], output: PathLike) -> None:
        """Write results as the suffix says: a table with provenance, or a .png or .html contact sheet."""
        from galindex.output.export import provenance
        from galindex.output.saving import save

        with self._snapshot() as snapshot:
            origin = provenance(snapshot)
        save(results, self.check_output(output), origin)

    def check_output(self, output: PathLike, *inputs: PathLike | None) -> Path:
        """Refuse a file that results must not replace, such as one of the `inputs` of work still to come."""
        from galindex.output.guard import check_target

        manifest, path = self._open_reader().manifest(), Path(output).expanduser()
        known = [*self._inputs, *manifest.authorities, *absolute_paths(filter(None, inputs)), "/dev/stdin"]
        check_target(path, self.folder, {*known, *manifest.choices.tables})
        return path

    @property
    def revision(self) -> int:
        """A number that changes whenever the index does."""
        with self._snapshot() as snapshot:
            return snapshot.revision

    @property
    def writable(self) -> bool:
        return shared_environment(self.folder).writable

    def close(self) -> None:
        self._reader = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._snapshot() as snapshot:
            return snapshot.manifest.count

    def __contains__(self, id: object) -> bool:
        with self._snapshot() as snapshot:
            return snapshot.find_id(id_text(id)) is not None

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same folder for itself."""
        return Index, (self._open_reader().folder,)

    def __repr__(self) -> str:
        state = f"{len(self):,} galaxies" if self._reader else "closed"
        return f"<galindex.Index {self.folder}: {state}>"

    def _open_reader(self) -> Reader:
        if self._reader is None:
            raise GalindexError(f"the index {self.folder} has been closed; open it again with galindex.open")
        return self._reader

    def _reader_and_paths(
        self, sources: Sources | None, options: Any, known: type = InputOptions
    ) -> tuple[Reader, Paths]:
        check_keywords(options, known)
        paths = Paths(sources, options, self._open_reader().manifest())
        return self._reader_for(paths, options, known), paths

    def _reader_for(self, sources: Any, options: Any, known: type = InputOptions) -> Reader:
        check_keywords(options, known)
        table = options.get("labels")
        self._inputs.update(
            absolute_paths(sources), absolute_paths(table if isinstance(table, str | os.PathLike) else None)
        )
        return self._open_reader()

    def _snapshot(self) -> AbstractContextManager[Snapshot]:
        return self._open_reader().snapshot()
