"""Cross-validation, and scoring a separate test set."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from galindex.catalogues.labels import spelled_like
from galindex.errors import GalindexError, whole_number
from galindex.evaluation.labelled import LabelledSet, require_classes
from galindex.evaluation.scores import Evaluation, Retrieved, score
from galindex.features.families import family_columns
from galindex.model.classifier import DEFAULT_K, UNLABELLED, small_class_note, suited_voters
from galindex.model.fit import FEWEST_LABELS, fit_model
from galindex.model.folds import FIT_ROWS, sample_classes, sample_rows, stratified_folds
from galindex.model.model import Model
from galindex.model.recipe import Recipe
from galindex.neighbours.exact import Space, nearest
from galindex.parallel.processes import each_result
from galindex.progress import progress
from galindex.query.queries import Query
from galindex.query.search import Request, class_sizes, inquiries
from galindex.store.reader import Snapshot

MAX_QUERIES = 20_000
MAX_RETRIEVED = 20_000_000
POOL_LABELS, MAX_WORKERS = 1000, 8  # fewer are fitted before workers could start


def splits(
    data: LabelledSet, folds: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training rows and test rows of each stratified fold. Copies of one image stay together."""
    whole_number(folds, "folds", 2)
    distinct = len(np.unique(data.groups))
    if distinct < folds:
        raise GalindexError(
            f"{folds} folds need as many distinct labelled galaxies; the index has {distinct}"
        )
    fold_of = stratified_folds(data.classes, folds, rng, data.groups)
    for fold in range(folds):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def retrieve(
    data: LabelledSet, model: Model, train: np.ndarray, test: np.ndarray, k: int, *, is_suited: bool = False
) -> Retrieved:
    """Search the training rows for each test row, and type it by the model's classifier."""
    space = Space(model.transform(data.features[train]))
    rows = train[nearest(space, model.transform(data.features[test]), k).rows]
    sizes = np.bincount(data.classes[train], minlength=len(data.names))
    voters = suited_voters(data.classes[rows], sizes) if is_suited else data.classes[rows]
    predicted, relevant = model.types(data.features[test], voters, data.names), sizes[data.classes[test]]
    return Retrieved(data.classes[test], predicted, data.classes[rows], relevant, test, rows)


def fitting_k(
    data: LabelledSet, parts: Sequence[tuple[np.ndarray, np.ndarray]], asked: int | None, folds: int
) -> tuple[int, list[str]]:
    """A k that every training set can supply, and notes on what makes the scores less than they seem."""
    notes, k = list(data.notes), asked or DEFAULT_K
    smallest = min(len(train) for train, _ in parts)
    if k > smallest:
        notes.append(f"k was lowered from {k} to {smallest}, the size of the smallest training set.")
        k = smallest
    counts = dict(zip(data.names.tolist(), np.bincount(data.classes).tolist(), strict=True))
    if rare := [name for name, count in counts.items() if count < folds]:
        notes.append(f"Fewer galaxies than folds, so their scores are rough: {', '.join(rare[:8])}.")
    notes += filter(None, [small_class_note(counts, k) if asked else None])
    return k, notes


def cross_validate(
    data: LabelledSet,
    features: Sequence[str],
    recipe: Recipe,
    *,
    k: int | None,
    folds: int,
    unsupervised: bool,
    workers: int | None = None,
) -> Evaluation:
    """Everything is fitted on the training folds alone, so the scores predict those of new galaxies."""
    rng = np.random.default_rng(recipe.seed)
    parts = list(splits(data, folds, rng))
    is_suited, (k, notes) = k is None, fitting_k(data, parts, k, folds)
    if not unsupervised and min(len(train) for train, _ in parts) < FEWEST_LABELS:
        notes.append(f"A fold with fewer than {FEWEST_LABELS} labels to train on was fitted without them.")
    per_fold = max(1, min(MAX_QUERIES, MAX_RETRIEVED // k) // folds)
    if any(len(test) > per_fold for _, test in parts):
        notes.append(f"At most {per_fold:,} random galaxies of each fold were used as queries.")
    offered, found, asked = family_columns(features, recipe.families), [], []

    def fits() -> Iterator[Callable[[], Model]]:
        for train, test in parts:
            rows = train
            if len(train) > FIT_ROWS:  # fit on the kind of sample that `build` takes
                rows = train[
                    sample_rows(len(train), FIT_ROWS, rng)
                    if unsupervised
                    else sample_classes(data.classes[train], FIT_ROWS, rng)
                ]
            labels = np.full(len(rows), UNLABELLED) if unsupervised else data.names[data.classes[rows]]
            asked.append((train, test[sample_rows(len(test), per_fold, rng)]))
            yield partial(fit_model, data.features[rows], labels, recipe, offered, features)

    is_quick = unsupervised or len(data.classes) < POOL_LABELS
    models = each_result(fits(), workers or (1 if is_quick else None), min(folds, MAX_WORKERS))
    with closing(models), progress("Cross-validating", folds) as advance:
        for fold, model in enumerate(models):
            found.append(retrieve(data, model, *asked[fold], k, is_suited=is_suited))
            advance(1)
    method = f"{folds}-fold cross-validation" + (", fitted without labels" if unsupervised else "")
    return score(
        Retrieved.joined(found), data.names.tolist(), data.ids, data.quality, method=method, notes=notes
    )


def score_queries(snapshot: Snapshot, queries: Sequence[Query], asked: int | None) -> Evaluation:
    """Score labelled queries against the index as it stands."""
    require_classes(snapshot)
    counts, notes, k = snapshot.manifest.classes, [], asked or DEFAULT_K
    indexed = {record.content for _, record in snapshot.records() if record.label}
    labelled = [query for query in queries if query.record.label]
    unseen = [query for query in labelled if query.record.content not in indexed]
    if not unseen:
        cause = "are all in the index with a label" if labelled else "have no labels: give `labels=`"
        raise GalindexError(f"there is nothing to score, because the queries {cause}")
    if len(unseen) < len(labelled):
        notes.append(f"{len(labelled) - len(unseen):,} queries were left out: the model was fitted on them.")
    if k > snapshot.manifest.labelled:
        notes.append(f"k was lowered from {k} to {snapshot.manifest.labelled}, the number of labels.")
        k = snapshot.manifest.labelled
    notes += filter(None, [small_class_note(counts, k) if asked else None])
    truths = [spelled_like(str(query.record.label), counts) for query in unseen]
    if not counts.keys() & truths:
        raise GalindexError(
            f"the queries' labels, such as {truths[0]!r}, are none of the index's: {min(counts)!r}..."
        )
    if strange := sorted({*truths} - counts.keys()):
        notes.append(f"Not among the index's classes, so always counted wrong: {', '.join(strange[:8])}.")
    names = sorted({*counts, *truths})
    voters = [inquiry.voters() for inquiry in inquiries(snapshot, unseen, Request({"k": k}))]
    neighbours = np.searchsorted(names, [labels for _, labels in voters])
    predicted = snapshot.fitted.model.types(
        np.array([query.features for query in unseen]),
        neighbours if asked else suited_voters(neighbours, class_sizes(snapshot, names)),
        np.array(names),
    )
    rows, positions = np.unique([ranking.rows for ranking, _ in voters], return_inverse=True)
    found = Retrieved(
        np.searchsorted(names, truths),
        predicted,
        neighbours,
        np.array([counts.get(truth, 0) for truth in truths]),
        np.arange(len(unseen)),
        len(unseen) + positions.reshape(neighbours.shape),
    )
    ids = [query.record.id for query in unseen] + snapshot.ids(rows)
    quality = np.array([(query.record.radius, query.record.snr) for query in unseen], dtype=float)
    scores = score(found, names, ids, quality, method="separate test set", notes=notes)
    mistaken = {mistake["id"] for mistake in scores.mistakes}
    previews = {query.record.id: query.preview for query in unseen if query.record.id in mistaken}
    return dataclasses.replace(scores, previews=previews)
