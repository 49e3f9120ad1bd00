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
    explaining,
    id_list,
    id_text,
)
from galindex.library import inspecting
from galindex.library.sources import Paths
from galindex.model.classifier import DEFAULT_K
from galindex.query import answering, queries, sky
from galindex.query.search import Request
from galindex.results import (
    Classifications,
    Galaxy,
    GalaxyMap,
    Gallery,
    Outliers,
    Results,
    SearchResult,
    Tabular,
    ToLabel,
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


@explaining(InputOptions)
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
    """Describe the images, fit the model, and make an index of them that can be searched.

    Run again, it resumes or refits and drops nothing. An index of release 0.1 has its images read again,
    for their traits, if all are at hand.

    Args:
        sources: Image files, folders, globs, stacks, lists of paths, or arrays of pixels. With none it uses
            those in `config`, or refits without reading any image.
        index: The folder for the index.
        config: The recipe of what to measure and fit, by name or as a file; by default the index's own.
        seed: The seed for everything random; by default the index's own.
        vectors: In place of images, your own embeddings: an array or a .npy file, with one for each row of
            `labels`.
        replace: Start with no galaxies. The old index stays searchable until the new one is complete.
        remeasure: Read and measure every indexed image again.
        **options: The keywords below.

    Returns:
        The open `Index`.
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
    """Open an existing index.

    Args:
        index: The folder that `build` made.

    Returns:
        The `Index`. It always answers from the newest state that any process has committed.
    """
    return Index(index)


class Index:
    """An open index. It can be shared between threads, and opened any number of times.

    Args:
        folder: The folder that `build` made.
    """

    def __init__(self, folder: PathLike) -> None:
        self._reader: Reader | None = Reader(Path(folder).expanduser())
        self.folder = self._reader.folder
        self._inputs: set[str] = set()  # files that calls have named, which no output may replace
        with self._snapshot():  # a damaged or unfinished index fails here, not at the first search
            pass

    @explaining(SearchOptions, InputOptions)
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
            image: A file, an array of pixels or what `read` gives; in an index of your own vectors, a vector.
            id: An indexed galaxy, which is left out of its own results.
            ra, dec: The indexed galaxy nearest to this position, in degrees or as text like "12:30:49.4".
            radius: How near to that position it must be, in arcseconds; 10 by default.
            survey, url, fov: With `ra` and `dec`, download that position as `fetch` does, and search with it.
            **options: The keywords below.

        Returns:
            A `SearchResult`, with the `type` and the `neighbours`.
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

    @explaining(SearchOptions, InputOptions)
    def search_many(
        self, sources: Sources | None = None, *, ids: Iterable[str] = (), **options: Unpack[SearchOptions]
    ) -> Results[SearchResult]:
        """`search` with each of many queries. Unusable images are reported and skipped.

        Args:
            sources: Image files, folders, globs, stacks, lists of paths, or arrays of pixels.
            ids: Indexed galaxies.
            **options: The keywords below.

        Returns:
            A list with a `SearchResult` for each image, and then for each id.
        """
        reader, paths = self._reader_and_paths(sources, options, SearchOptions)
        return Results(answering.search_all(reader, paths, id_list(ids), answering.request(reader, options)))

    @explaining(InputOptions)
    def classify(
        self,
        sources: Sources | None = None,
        *,
        ids: Iterable[str] | None = None,
        k: int | None = None,
        **options: Unpack[InputOptions],
    ) -> Classifications:
        """Give each image or id a type; with neither, each indexed galaxy that has no label.

        Args:
            sources: Image files, folders, globs, stacks, lists of paths, or arrays of pixels. Unusable
                images are reported and skipped.
            ids: Indexed galaxies.
            k: How many neighbours vote; by default 20, or fewer if labels are few.
            **options: The keywords below.

        Returns:
            A list with a `Classification` for each, which has the `type` and each class's probability.
        """
        from galindex.library.predicting import classify, named_ids

        reader, paths = self._reader_and_paths(sources, options)
        return classify(reader, paths, named_ids(ids, sources, options), Request({**options, "k": k}))

    @explaining(InputOptions)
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

        It predicts for every indexed galaxy, unless `sources`, `ids`, `vectors` or `where` name others.

        Args:
            sources: Image files, folders, globs, stacks, lists of paths, or arrays of pixels.
            column: One or several stored columns, or conditions such as "Bar_Length >= 0.5".
            ids: Indexed galaxies.
            vectors: In an index of your own vectors, more of them: an array or a .npy file.
            where: In place of those three, the indexed galaxies that pass this filter.
            learn_from: A filter. The values of the galaxies that fail it count as unknown.
            **options: The keywords below.

        Returns:
            `Predictions`: a row for each galaxy, with values and their intervals, or probabilities.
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
        """Start or resume a search for all the galaxies of one kind.

        Args:
            name: Such as "rings".

        Returns:
            The saved `Hunt` of that name, or a new one.
        """
        from galindex.library.hunts import Hunt

        return Hunt(self._open_reader(), name)

    def hunts(self) -> "Results[HuntProgress]":
        """Return how far each saved hunt has come, as a list of `HuntProgress`."""
        return Results(self.hunt(name).progress() for name in self.hunt_names())

    def hunt_names(self) -> list[str]:
        """Return the names of the saved hunts, in order, without reading their verdicts."""
        from galindex.store.hunts import HuntFile

        return HuntFile(self._open_reader().folder).names()

    def to_label(self, count: int = 20, *, where: str | None = None, skip: Iterable[str] = ()) -> ToLabel:
        """Choose the unlabelled galaxies that are most worth a label.

        Args:
            count: How many.
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are chosen.
            skip: Ids to leave out, such as those that you could not decide.

        Returns:
            A list of `Galaxy`, which a notebook shows as pictures.
        """
        from galindex.explore.labelling import worth_labelling

        with self._snapshot() as snapshot:
            skipped = [row for row in map(snapshot.find_id, id_list(skip)) if row is not None]
            rows = worth_labelling(snapshot, whole_number(count, "count"), where, skipped)
            return ToLabel([queries.galaxy_at(snapshot, row) for row in rows], "To label")

    def label(self, labels: Any = None, *, withdraw: Iterable[str] = ()) -> int:
        """Store your own labels, all or none. They vote at once, and no table overrules them.

        Args:
            labels: A dictionary from id to label, such pairs, or a table or its file with the columns `id`
                and `label`. The label None withdraws yours.
            withdraw: Ids whose labels go back to what a table last said.

        Returns:
            How many labels changed.
        """
        from galindex.indexing.own_labels import store_labels

        return store_labels(self._open_reader().folder, labels, id_list(withdraw))

    def label_accuracy(self, *, where: str | None = None) -> "LabelAccuracy":
        """Measure how often the vote is right, on the labelled galaxies that `to_label` drew at random.

        Args:
            where: The filter that `to_label` was given.

        Returns:
            The `accuracy`, its 95% interval from `low` to `high`, and how many were `checked`.
        """
        from galindex.explore.labelling import label_accuracy

        with self._snapshot() as snapshot:
            return label_accuracy(snapshot, where)

    def find(self, text: str) -> Galaxy:
        """Look up a galaxy as a person would type it.

        Args:
            text: An id in any case and spacing, or a position.

        Returns:
            The `Galaxy`.
        """
        from galindex.query.finding import find_row

        with self._snapshot() as snapshot:
            return queries.galaxy_at(snapshot, find_row(snapshot, text))

    def picture(self, id: str, *, zoom: float = 1, stretch: float = 0, overlay: bool = False) -> bytes | None:
        """Draw a galaxy's original cutout.

        Args:
            id: The indexed galaxy.
            zoom: How much closer to look than the preview does.
            stretch: From -4 to 4; above 0, faint light is lifted.
            overlay: Draw what was measured.

        Returns:
            The bytes of a JPEG; None if the galaxy's file is gone or has changed.
        """
        from galindex.library.pictures import original

        return original(self._open_reader(), id_text(id), zoom, stretch, overlay)

    def read(self, data: bytes | Mapping[str, bytes], name: str = "image") -> Cutout:
        """Decode an image that is in memory, such as a download.

        Args:
            data: The bytes of an image file; or a dictionary, by file name, of one FITS file for each band.
            name: What to call the image in messages and results.

        Returns:
            A cutout to give to `search`.
        """
        from galindex.images.loading import read_bytes
        from galindex.library.pictures import joined_bands

        pipeline = queries.image_pipeline(self._open_reader())
        if isinstance(data, Mapping):
            return joined_bands(data, pipeline)
        return read_bytes(data, name, pipeline.reading, screen=pipeline.is_galaxy)

    def nearest(
        self, vectors: np.ndarray, *, k: int = DEFAULT_K, where: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Search for many vectors at once. It is the fast way to run many queries.

        Args:
            vectors: One in each row, as given to `build(vectors=...)`; for an index of images, as `export`
                writes them to .npz.
            k: How many neighbours to find for each.
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are found.

        Returns:
            An array of ids and one of distances, each with a row for each vector, nearest first.
        """
        with self._snapshot() as snapshot:
            return answering.nearest_ids(snapshot, np.asarray(vectors), whole_number(k, "k"), where)

    def galaxy(self, id: str) -> Galaxy:
        """Look up one galaxy.

        Args:
            id: Its id in the index.

        Returns:
            A `Galaxy`, with its label, position, columns and preview.
        """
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
        """List a page of the collection.

        Args:
            count: How many galaxies the page holds.
            start: How many to pass over first.
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are listed.
            seed: Shuffle them by this number. Without it the newest come first.
            after: The last page's `end`. Unlike `start`, it keeps its place through ingests and removals.

        Returns:
            A `Gallery`, with the page's `galaxies` and the `total` that pass.
        """
        with self._snapshot() as snapshot:
            return browsing.gallery(snapshot, count, start, where, seed, after)

    def example_filters(self) -> dict[str, str]:
        """Return, for each column, a condition for `where=` that some galaxies pass."""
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
        """Find the oddest galaxies, near-duplicates, and labels that their neighbours contradict.

        Whichever galaxies are judged, they are compared with the whole index.

        Args:
            kind: Only one of "odd", "duplicate" and "mislabelled".
            count: The most to list of each kind.
            k: How many of the nearest labelled galaxies vote on a label.
            latest: Judge only the galaxies of the last ingest.
            where: Judge only those that pass this filter.

        Returns:
            `Outliers`, with a list for each kind.
        """
        from galindex.explore.outliers import find_outliers

        return find_outliers(self._open_reader(), kind, count, k, latest, where)

    def map(self, *, count: int = 10_000, where: str | None = None, seed: int = 0) -> GalaxyMap:
        """Lay out galaxies on a plane, so that look-alikes lie together.

        Args:
            count: The most to place. If there are more, a random sample is taken.
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are placed.
            seed: The seed for the sample and the layout.

        Returns:
            A `GalaxyMap`, with `ids`, `x` and `y`.
        """
        from galindex.explore.map import draw_map

        return draw_map(self._open_reader(), count, where, seed)

    @explaining(InputOptions)
    def ingest(
        self,
        sources: Sources | None = None,
        *,
        vectors: PathLike | np.ndarray | None = None,
        restore: bool = False,
        **options: Unpack[InputOptions],
    ) -> IngestReport:
        """Add new and changed cutouts under the fitted model. `labels` alone corrects indexed galaxies.

        Args:
            sources: Image files, folders, globs, stacks, lists of paths, or arrays of pixels.
            vectors: In an index of your own vectors, more of them, with their ids in `labels`.
            restore: Take back removed galaxies that are among these. Otherwise one stays out until its
                picture changes or you name its file.
            **options: The keywords below.

        Returns:
            An `IngestReport`, which counts what was added and lists what was skipped.
        """
        from galindex.indexing.build import ingest_into

        paths = Paths(sources, options, self._reader_for(None, options).manifest(), self.folder)
        return ingest_into(self.folder, paths, options, vectors, restore)

    def remove(self, ids: str | Iterable[str]) -> int:
        """Take galaxies out of the index, and keep them out. Their image files stay.

        Args:
            ids: One id or several. If one is unknown, nothing is removed.

        Returns:
            How many were removed.
        """
        from galindex.indexing.remove import remove_from

        return remove_from(self._open_reader().folder, id_list(ids))

    @explaining(InputOptions)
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
        """Score searches and types against the index's labels, by cross-validation.

        The galaxies are dealt into folds, and each fold is scored by a model that was fitted on the others.

        Args:
            k: How many neighbours are scored and vote; by default 20, and fewer vote if labels are few.
            folds: How many folds.
            column: Score `predict` on this column or condition instead.
            learn_from: With `column`, a filter. The values of the galaxies that fail it count as unknown.
            unsupervised: Fit without the labels, and use them only to score.
            seed: The seed for everything random; by default the index's own.
            queries: Score these images instead, with their `labels`, against the index as it stands.
            **options: The keywords below, for `queries`.

        Returns:
            An `Evaluation`; with `column`, a `ColumnEvaluation`.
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
        """Set feature selectors and classifiers side by side on the index's labels. It takes minutes.

        Args:
            k: How many neighbours are scored and vote.
            folds: How many folds the cross-validation has.
            seeds: How often to repeat it, with new folds and searches.
            only: "selectors" or "classifiers", to make one table and not both.
            evaluations: How many candidates each search may try; by default the recipe's, within a limit.
            workers: How many processes to use; by default one for each core.

        Returns:
            A `Comparison`, whose `tables` have each method's scores and the differences between them.
        """
        from galindex.library.scoring import experiment
        from galindex.papers.compare import compare

        plan: dict[str, Any] = {"k": whole_number(k, "k"), "folds": folds, "seeds": seeds, "only": only}
        return compare(*experiment(self._open_reader()), **plan, evaluations=evaluations, workers=workers)

    def report(self, scores: "Evaluation | ColumnEvaluation | Comparison", output: PathLike) -> None:
        """Write scores as one self-contained HTML page, with charts.

        Args:
            scores: What `evaluate` or `compare` returned.
            output: The .html file to write.
        """
        from galindex.output.report import write_report

        path = self.check_output(output)
        with self._snapshot() as snapshot:
            write_report(scores, snapshot, path)

    def info(self, *, check: bool = False) -> dict[str, Any]:
        """Say what the index holds.

        Args:
            check: Verify every byte first, and raise `DamagedIndexError` at a fault.

        Returns:
            A dictionary with the `count`, `classes`, `columns`, `features`, `recipe` and more.
        """
        if check:
            from galindex.store.check import check_index

            check_index(self.folder, self._open_reader())
        with self._snapshot() as snapshot:
            return inspecting.facts(snapshot)

    def descriptors(self, *, where: str | None = None) -> inspecting.Descriptors:
        """Give the stored features, as `export` would write them.

        Args:
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are given.

        Returns:
            `Descriptors`: the `ids`, the features' `names`, and an array of `values`.
        """
        with self._snapshot() as snapshot:
            return inspecting.descriptors(snapshot, where)

    def export(self, output: PathLike) -> None:
        """Write the index's numbers to a file, for other programs.

        Args:
            output: A table, such as .csv or .fits, gets the features. A .npz file gets the `ids` and the
                `vectors` that are searched, and a .faiss file those vectors.
        """
        from galindex.output.export import export

        path = self.check_output(output)
        with self._snapshot() as snapshot:
            export(snapshot, path)

    def save(self, results: Tabular | Iterable[Tabular], output: PathLike) -> None:
        """Write results to a file.

        Args:
            results: What a method such as `search`, `classify` or `predict` returned, or a list of such.
            output: A table (.csv, .tsv, .ecsv, .fits, .vot or .parquet), or a .png or .html contact sheet.
        """
        from galindex.output.export import provenance
        from galindex.output.saving import save

        with self._snapshot() as snapshot:
            origin = provenance(snapshot)
        save(results, self.check_output(output), origin)

    def check_output(self, output: PathLike, *inputs: PathLike | None) -> Path:
        """Learn before long work whether its results may be written. They never replace an input.

        Args:
            output: The file for `save`, `export` or `report`.
            *inputs: The files that the work is yet to read.

        Returns:
            The path. If it would be refused, this raises a `GalindexError` that says why.
        """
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
        """Whether this process may change the index."""
        return shared_environment(self.folder).writable

    def close(self) -> None:
        """Let go of the index's files. The end of a `with` block does this for you."""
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
