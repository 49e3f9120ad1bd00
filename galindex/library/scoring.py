"""`evaluate`, which makes one of three kinds of score, and the experiment that it shares with `compare`."""

from typing import TYPE_CHECKING

import numpy as np

from galindex.errors import GalindexError, whole_number
from galindex.evaluation.evaluate import cross_validate, score_queries
from galindex.evaluation.labelled import LabelledSet, labelled_set
from galindex.evaluation.scores import Evaluation
from galindex.inputs.options import InputOptions, refuse_given
from galindex.model.recipe import Recipe
from galindex.query import answering
from galindex.store.reader import Reader

if TYPE_CHECKING:
    from galindex.evaluation.column_scores import ColumnEvaluation


def evaluate(
    reader: Reader,
    queries: list[str] | None,
    options: InputOptions,
    *,
    k: int | None,
    folds: int,
    column: str | None,
    learn_from: str | None,
    unsupervised: bool,
    seed: int | None,
) -> "Evaluation | ColumnEvaluation":
    k = None if k is None else whole_number(k, "k")
    if column is not None:
        from galindex.library.predicting import evaluate_column

        refuse_given(
            {"k": k, "unsupervised": unsupervised, "queries": queries or None, **options},
            "does not go with `column=`, which cross-validates on the index's own values",
            besides=["workers"],
        )
        return evaluate_column(reader, column, learn_from, seed, whole_number(folds, "folds", 2))
    refuse_given({"learn_from": learn_from}, "needs `column=`")
    if queries is None:
        refuse_given(
            options, "belongs to `queries=`; to label the index, use `ingest(labels=)`", besides=["workers"]
        )
        workers = options.get("workers")
        workers = None if workers is None else whole_number(workers, "workers")
        return cross_validate(
            *experiment(reader, seed), k=k, folds=folds, unsupervised=unsupervised, workers=workers
        )
    if unsupervised:
        raise GalindexError("a test set is scored on the index as built; leave out `unsupervised=`")
    described = [query for batch in answering.described(reader, queries, options) for query in batch]
    with reader.snapshot() as snapshot:
        return score_queries(snapshot, described, k)


def experiment(reader: Reader, seed: int | None = None) -> tuple[LabelledSet, list[str], Recipe]:
    """The labelled galaxies, the names of their features, and the recipe to fit in each fold."""
    with reader.snapshot() as snapshot:
        recipe = Recipe.model_validate(snapshot.manifest.recipe)
        recipe = recipe if seed is None else recipe.changed(seed=seed)
        return labelled_set(snapshot, np.random.default_rng(recipe.seed)), snapshot.manifest.features, recipe
