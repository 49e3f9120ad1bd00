"""The library's front door: `build`, `open`, and the `Index` that they return.

Each verb imports what it needs when it is called, so that a search by id does not wait for numba.
"""

import itertools
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from galindex.catalogues.names import COLUMN_OPTIONS
from galindex.errors import GalindexError, whole_number
from galindex.explore import browsing
from galindex.images.cutout import Cutout
from galindex.inputs.options import (
    DEFAULT_INDEX,
    InputOptions,
    PathLike,
    Paths,
    SearchOptions,
    absolute_paths,
    check_keywords,
    id_text,
)
from galindex.model.classifier import DEFAULT_K
from galindex.query import answering, queries, sky
from galindex.query.search import Inquiry, Request
from galindex.results import (
    Classification,
    Galaxy,
    GalaxyMap,
    Gallery,
    IngestReport,
    Outliers,
    SearchResult,
    Tabular,
)
from galindex.store.reader import Reader, Snapshot

if TYPE_CHECKING:
    from galindex.evaluation.labelled import LabelledSet
    from galindex.evaluation.scores import Evaluation
    from galindex.model.recipe import Recipe
    from galindex.papers.compare import Comparison


def build(
    sources: Paths | None = None,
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

    check_keywords(options, InputOptions)
    folder, paths = Path(index).expanduser(), absolute_paths(sources)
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
            k: How many neighbours to list and to let vote; 20 by default.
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
            if (
                ra is None
                or dec is None
                or asked.is_by_trait
                or any(one is not None for one in (image, id, radius))
            ):
                raise GalindexError(
                    "`survey=`, `url=` and `fov=` need `ra=` and `dec=`, and no other query or `radius=`"
                )
            from galindex.library.fetching import fetch_query

            queries.image_pipeline(reader)
            image, ra, dec = fetch_query(reader.manifest(), ra, dec, survey, url, fov), None, None
        return answering.answer(
            reader, image, id, (ra, dec, sky.MATCH_ARCSEC if radius is None else radius), asked
        )

    def search_many(
        self, sources: Paths | None = None, *, ids: Iterable[str] = (), **options: Unpack[SearchOptions]
    ) -> list[SearchResult]:
        """`search` for each id and each image in `sources`. Unusable images are reported and skipped."""
        reader = self._reader_for(paths := absolute_paths(sources), options, SearchOptions)
        return answering.search_all(reader, paths, _id_list(ids), answering.request(reader, options))

    def classify(
        self,
        sources: Paths | None = None,
        *,
        ids: Iterable[str] = (),
        k: int = DEFAULT_K,
        **options: Unpack[InputOptions],
    ) -> list[Classification]:
        """The type of each image, by the recipe's classifier. Unusable images are reported and skipped."""
        reader = self._reader_for(paths := absolute_paths(sources), options)
        return answering.answer_all(
            reader, paths, _id_list(ids), Request({**options, "k": k}), Inquiry.classification
        )

    def read(self, data: bytes, name: str = "image") -> Cutout:
        """Decode the content of an image file as the index reads its own, to `search` with it."""
        from galindex.images.loading import read_bytes

        pipeline = queries.image_pipeline(self._open_reader())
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
        self, *, count: int = 60, start: int = 0, where: str | None = None, seed: int | None = None
    ) -> Gallery:
        """A page of the galaxies that pass `where`: the newest first, or shuffled by `seed`."""
        with self._snapshot() as snapshot:
            return browsing.gallery(snapshot, count, start, where, seed)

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
        sources: Paths | None = None,
        *,
        vectors: PathLike | np.ndarray | None = None,
        restore: bool = False,
        **options: Unpack[InputOptions],
    ) -> IngestReport:
        """Add new and changed cutouts under the fitted model. `labels` alone corrects indexed galaxies.

        A removed galaxy stays out until its picture changes, unless you `restore` it or name its file.
        """
        from galindex.indexing.build import ingest_into

        return ingest_into(
            self._reader_for(None, options).folder, absolute_paths(sources), options, vectors, restore
        )

    def remove(self, ids: str | Iterable[str]) -> int:
        """Take galaxies out and return how many. If an id is unknown, nothing is removed."""
        from galindex.indexing.remove import remove_from

        return remove_from(self._open_reader().folder, _id_list(ids))

    def evaluate(
        self,
        *,
        k: int = DEFAULT_K,
        folds: int = 5,
        unsupervised: bool = False,
        seed: int | None = None,
        queries: Paths | None = None,
        **options: Unpack[InputOptions],
    ) -> "Evaluation":
        """Cross-validate on the index's labels, refitting the model in each fold.

        `unsupervised` uses the labels only to score. `queries`, with `labels`, scores a separate test set
        against the index as it stands.
        """
        from galindex.evaluation.evaluate import cross_validate, score_queries

        k = whole_number(k, "k")
        reader = self._reader_for(paths := absolute_paths(queries), options)
        if queries is not None:
            if unsupervised:
                raise GalindexError("a test set is scored on the index as built; leave out `unsupervised=`")
            batches = answering.described(reader, paths, options)
            described = [query for batch in batches for query in batch]
            with self._snapshot() as snapshot:
                return score_queries(snapshot, described, k)
        if idle := [
            name
            for name, value in options.items()
            if value is not None and value is not False and name != "workers"
        ]:
            raise GalindexError(
                f"`{idle[0]}=` belongs to `queries=`; to label the index, use `ingest(labels=)`"
            )
        return cross_validate(*self._experiment(seed), k=k, folds=folds, unsupervised=unsupervised)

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
        from galindex.papers.compare import compare

        plan: dict[str, Any] = {"k": whole_number(k, "k"), "folds": folds, "seeds": seeds, "only": only}
        return compare(*self._experiment(None), **plan, evaluations=evaluations, workers=workers)

    def report(self, scores: "Evaluation | Comparison", output: PathLike) -> None:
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
            manifest, model = snapshot.manifest, snapshot.fitted.model
            return {
                "index": str(self.folder),
                "format": manifest.format,
                "count": manifest.count,
                "labelled": manifest.labelled,
                "classes": dict(sorted(manifest.classes.items())),
                "kinds": dict(manifest.kinds),
                "families": list(manifest.pipeline.families),
                "features": list(manifest.features),
                "selected": list(itertools.compress(manifest.features, model.selected)),
                "dimensions": snapshot.vectors.shape[1],
                "columns": list(manifest.columns),
                "sources": snapshot.sources(),
                "skipped": snapshot.skipped(),
                "ingest_run": manifest.run,
                "recipe": dict(manifest.recipe),
                "reading": {
                    name: value
                    for name, value in vars(manifest.pipeline.reading).items()
                    if name not in ("field_side", "usual_bands")
                },
                "steps": manifest.pipeline.steps,
                **{f"{name}s": [*getattr(manifest.choices, f"{name}s")] for name in COLUMN_OPTIONS},
                "notes": list(model.notes),
            }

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
        save([results] if isinstance(results, Tabular) else list(results), self.check_output(output), origin)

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

    def __repr__(self) -> str:
        state = f"{len(self):,} galaxies" if self._reader else "closed"
        return f"<galindex.Index {self.folder}: {state}>"

    def _open_reader(self) -> Reader:
        if self._reader is None:
            raise GalindexError(f"the index {self.folder} has been closed; open it again with galindex.open")
        return self._reader

    def _reader_for(self, sources: Paths | None, options: Any, known: type = InputOptions) -> Reader:
        check_keywords(options, known)
        table = options.get("labels")
        self._inputs.update(
            absolute_paths(sources), absolute_paths(table if isinstance(table, str | os.PathLike) else None)
        )
        return self._open_reader()

    def _snapshot(self) -> AbstractContextManager[Snapshot]:
        return self._open_reader().snapshot()

    def _experiment(self, seed: int | None) -> "tuple[LabelledSet, list[str], Recipe]":
        from galindex.evaluation.labelled import labelled_set
        from galindex.model.recipe import Recipe

        with self._snapshot() as snapshot:
            recipe = Recipe.model_validate(snapshot.manifest.recipe)
            recipe = recipe if seed is None else recipe.changed(seed=seed)
            data = labelled_set(snapshot, np.random.default_rng(recipe.seed))
            return data, snapshot.manifest.features, recipe


def _id_list(ids: object) -> list[str]:
    named = ids if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
    return [id_text(one) for one in named]
