"""The library's front door: `build`, `open`, and the `Index` that they return.

Each verb imports what it needs when it is called, so that a search by id does not wait for numba.
"""

import itertools
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from galindex.errors import GalindexError
from galindex.inputs import InputOptions, Inputs, PathLike, Paths, absolute_paths, id_text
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
from galindex.searching import answering, browsing, queries, sky
from galindex.searching.answering import Examples
from galindex.searching.fitted import fitted
from galindex.searching.search import Inquiry, Request, checked_k
from galindex.searching.vote import DEFAULT_K
from galindex.storage import layout
from galindex.storage.reader import Reader, Snapshot

if TYPE_CHECKING:
    from galindex.evaluating.compare import Comparison
    from galindex.evaluating.labelled import LabelledSet
    from galindex.evaluating.scores import Evaluation
    from galindex.recipe import Recipe

DEFAULT_INDEX = "indices/default"


def build(
    sources: Paths | None = None,
    *,
    index: PathLike = DEFAULT_INDEX,
    config: PathLike | None = None,
    seed: int | None = None,
    vectors: PathLike | np.ndarray | None = None,
    replace: bool = False,
    **options: Unpack[InputOptions],
) -> "Index":
    """Describe the images, fit the mask and normalisation, and return the open index.

    Run again, it resumes or refits and drops nothing. With no sources it uses those in `config`, or refits
    from the store. `config` and `seed` default to the index's own, and for a new one to "default" and 0.
    `vectors` indexes your own embeddings, one for each row of `labels`. `replace` starts afresh; the old
    index stays searchable until the new one is complete.
    """
    from galindex.indexing.build import build_index

    folder, paths = Path(index).expanduser(), absolute_paths(sources)
    build_index(folder, paths, options, config=config, seed=seed, vectors=vectors, replace=replace)
    return Index(folder)


def open(index: PathLike = DEFAULT_INDEX) -> "Index":
    """Open an existing index. It always answers from the newest state that has been committed."""
    return Index(index)


class Index:
    """An open index. It can be shared between threads, and opened any number of times."""

    def __init__(self, folder: PathLike) -> None:
        self._reader: Reader | None = Reader(Path(folder).expanduser())
        self.folder = self._reader.folder
        with self._snapshot():  # a damaged or unfinished index fails here, not at the first search
            pass

    def search(
        self,
        image: queries.Image | None = None,
        *,
        id: str | None = None,
        ra: float | str | None = None,
        dec: float | str | None = None,
        radius: float = sky.MATCH_ARCSEC,
        k: int | None = None,
        max_distance: float | None = None,
        where: str | None = None,
        exclude_within: float | None = None,
        class_first: bool = False,
        like: Examples = (),
        unlike: Examples = (),
        explain: bool = False,
    ) -> SearchResult:
        """Find the galaxies nearest to one query, and vote on its type.

        Args:
            image: A file, an array of pixels or a `Cutout`; in an index of your own vectors, a vector.
            id: An indexed galaxy, which is left out of its own results.
            ra, dec, radius: The indexed galaxy nearest to a position, within `radius` arcseconds.
            k: How many neighbours to list and to let vote; 20 by default.
            max_distance: List only neighbours this near; without `k`, all of them.
            where: A filter on catalogue columns. It limits the list, not the vote.
            exclude_within: Leave out galaxies within so many arcseconds of the query.
            class_first: List the galaxies of the predicted type before the others.
            like, unlike: Examples and counter-examples: ids, galaxies or images. They rank the list and are
                left out of it. With no other query, the first example is the query.
            explain: Name the quantities in which each neighbour is like and unlike the query.
        """
        reader = self._open_reader()
        liked, unliked = answering.marks(reader, like, unlike, {})
        query = answering.one_query(reader, image, id, ra, dec, radius, liked)
        request = Request(k, max_distance, where, exclude_within, class_first, explain, liked, unliked)
        return answering.answer(reader, query, request)

    def search_many(
        self,
        sources: Paths | None = None,
        *,
        ids: Iterable[str] = (),
        k: int | None = None,
        max_distance: float | None = None,
        where: str | None = None,
        exclude_within: float | None = None,
        class_first: bool = False,
        like: Examples = (),
        unlike: Examples = (),
        explain: bool = False,
        **options: Unpack[InputOptions],
    ) -> list[SearchResult]:
        """`search` for each id and each image in `sources`. Unusable images are reported and skipped."""
        reader = self._open_reader()
        liked, unliked = answering.marks(reader, like, unlike, options)
        request = Request(k, max_distance, where, exclude_within, class_first, explain, liked, unliked)
        return answering.answer_all(reader, sources, _id_list(ids), request, options, Inquiry.result)

    def classify(
        self,
        sources: Paths | None = None,
        *,
        ids: Iterable[str] = (),
        k: int = DEFAULT_K,
        **options: Unpack[InputOptions],
    ) -> list[Classification]:
        """The type of each image, by the recipe's classifier. Unusable images are reported and skipped."""
        reader, names = self._open_reader(), _id_list(ids)
        return answering.answer_all(reader, sources, names, Request(k), options, Inquiry.classification)

    def nearest(
        self, vectors: np.ndarray, *, k: int = DEFAULT_K, where: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Search for many vectors at once, and return ids and distances with one line per query.

        They are vectors as given to `build(vectors=...)`, or for an index of images, as `export` gives them.
        """
        with self._snapshot() as snapshot:
            return answering.nearest_ids(snapshot, np.asarray(vectors), checked_k(k), where)

    def galaxy(self, id: str) -> Galaxy:
        """What the index knows of one galaxy."""
        with self._snapshot() as snapshot:
            return queries.galaxy_at(snapshot, snapshot.row_of(str(id)))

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
        from galindex.searching.outliers import find_outliers

        return find_outliers(self._open_reader(), kind, count, k, latest, where)

    def map(self, *, count: int = 10_000, where: str | None = None, seed: int = 0) -> GalaxyMap:
        """Lay out the galaxies that pass `where` on a plane; if there are more than `count`, a sample."""
        from galindex.searching.map import draw_map

        return draw_map(self._open_reader(), count, where, seed)

    def ingest(
        self,
        sources: Paths | None = None,
        *,
        vectors: PathLike | np.ndarray | None = None,
        **options: Unpack[InputOptions],
    ) -> IngestReport:
        """Add new and changed cutouts under the fitted model. `labels` alone updates indexed galaxies."""
        from galindex.indexing.build import ingest_into

        return ingest_into(self._open_reader().folder, absolute_paths(sources), options, vectors)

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
        from galindex.evaluating.evaluate import cross_validate, score_queries

        k = checked_k(k)
        if queries is not None:
            if unsupervised:
                raise GalindexError("a test set is scored on the index as built; leave out --unsupervised")
            batches = answering.described(self._open_reader(), queries, options)
            described = [query for batch in batches for query in batch]
            with self._snapshot() as snapshot:
                return score_queries(snapshot, described, k)
        if Inputs([], options).options.get("labels") is not None:
            raise GalindexError("--labels belongs to --queries; to label the index, use `ingest --labels`")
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
        from galindex.evaluating.compare import compare

        plan: dict[str, Any] = {"k": checked_k(k), "folds": folds, "seeds": seeds, "only": only}
        return compare(*self._experiment(None), **plan, evaluations=evaluations, workers=workers)

    def report(self, scores: "Evaluation | Comparison", output: PathLike) -> None:
        """Write the outcome of `evaluate` or `compare` as one self-contained HTML page."""
        from galindex.presenting.report import write_report

        with self._snapshot() as snapshot:
            write_report(scores, snapshot, Path(output).expanduser())

    def info(self, *, check: bool = False) -> dict[str, Any]:
        """What the index holds. `check` verifies every byte, and raises `DamagedIndexError` at a fault."""
        if check:
            from galindex.storage.check import check_index

            check_index(self.folder, self._open_reader())
        with self._snapshot() as snapshot:
            manifest, model = snapshot.manifest, fitted(snapshot).model
            return {
                "index": str(self.folder),
                "format": layout.FORMAT_VERSION,
                "count": manifest.count,
                "labelled": manifest.labelled,
                "classes": dict(sorted(manifest.classes.items())),
                "kinds": dict(manifest.kinds),
                "families": list(manifest.families),
                "features": list(manifest.features),
                "selected": list(itertools.compress(manifest.features, model.selected)),
                "dimensions": snapshot.vectors.shape[1],
                "columns": list(manifest.columns),
                "sources": snapshot.sources(),
                "skipped": snapshot.skipped(),
                "ingest_run": manifest.run,
                "recipe": dict(manifest.recipe),
                "notes": list(model.notes),
            }

    def export(self, output: PathLike) -> None:
        """Write the descriptors as a table; or to `.npz`, the `ids` and the `vectors` exactly as searched."""
        from galindex.presenting.export import export

        with self._snapshot() as snapshot:
            export(snapshot, Path(output).expanduser())

    def save(self, results: Tabular | Iterable[Tabular], output: PathLike) -> None:
        """Write results as the suffix says: a table with provenance, or a .png or .html contact sheet."""
        from galindex.presenting.export import provenance
        from galindex.presenting.saving import save

        with self._snapshot() as snapshot:
            origin = provenance(snapshot)
        save([results] if isinstance(results, Tabular) else list(results), Path(output).expanduser(), origin)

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
            return snapshot.find_id(str(id)) is not None

    def __repr__(self) -> str:
        state = f"{len(self):,} galaxies" if self._reader else "closed"
        return f"<galindex.Index {self.folder}: {state}>"

    def _open_reader(self) -> Reader:
        if self._reader is None:
            raise GalindexError(f"the index {self.folder} has been closed; open it again with galindex.open")
        return self._reader

    def _snapshot(self) -> AbstractContextManager[Snapshot]:
        return self._open_reader().snapshot()

    def _experiment(self, seed: int | None) -> "tuple[LabelledSet, list[str], Recipe]":
        from galindex.evaluating.labelled import labelled_set
        from galindex.recipe import Recipe

        with self._snapshot() as snapshot:
            recipe = Recipe.model_validate(snapshot.manifest.recipe)
            recipe = recipe if seed is None else recipe.changed(seed=seed)
            data = labelled_set(snapshot, np.random.default_rng(recipe.seed))
            return data, snapshot.manifest.features, recipe


def _id_list(ids: object) -> list[str]:
    named = ids if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
    return [id_text(one) for one in named]
