"""`predict`, its scores, and the probabilities of `classify`."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from galindex.errors import GalindexError
from galindex.evaluation.column_scores import ColumnEvaluation, score_column
from galindex.indexing.own_vectors import load_vectors
from galindex.inputs.options import InputOptions, PathLike, id_list, refuse_given
from galindex.output.saving import MOST_PICTURES
from galindex.prediction.predictions import Predictions
from galindex.prediction.predictor import Predictor, TooFewError, quality_at
from galindex.prediction.shift import MOST_ROWS, Sample, shift_note
from galindex.prediction.targets import Target, label_target, read_target
from galindex.progress import log, progress
from galindex.query import answering
from galindex.query.doubts import OTHER_KIND, are_surely_galaxies, no_galaxy
from galindex.query.queries import Query, from_row
from galindex.query.search import Inquiry, Request, allowed_rows, passing_rows
from galindex.results import Classification, Classifications
from galindex.store.reader import Reader, Snapshot

BLOCK_ROWS = 1024  # whose similarities stay in the processor's cache
FEWEST_LABELS = 6
ALIKE_SHARE = 0.1  # of the known images, below which they say nothing of a kind
DIGITS = 6
FAR = "it lies far beyond every vector whose value is known"


class _Block(NamedTuple):
    """`reasons` has why each has no traits, or None."""

    features: np.ndarray
    quality: np.ndarray
    reasons: np.ndarray


def named_ids(ids: Iterable[str] | None, sources: object, options: InputOptions) -> list[str] | None:
    """None if nothing at all was named. An empty list names no galaxy, and not every one."""
    if sources is None:
        refuse_given(
            {"labels": options.get("labels")},
            "is for the images that you name; to learn from a table, first store it with `ingest(labels=)`",
        )
        refuse_given(options, "says how to read images, and none are named", besides=["workers"])
    return None if ids is None and sources is None else id_list(() if ids is None else ids)


def predictors(
    snapshot: Snapshot,
    columns: Sequence[str],
    learn_from: str | None,
    seed: int | None = None,
    folds: int = 5,
) -> list[Predictor]:
    """One for each set of columns that the same galaxies have."""
    allowed, groups = allowed_rows(snapshot, learn_from), dict[bytes, list[Target]]()
    for name in columns:
        target = read_target(snapshot, name, snapshot.present() if allowed is None else allowed)
        groups.setdefault(np.isnan(target.values).tobytes(), []).append(target)
    seed = snapshot.manifest.recipe["seed"] if seed is None else seed
    return [Predictor(snapshot, targets, seed, folds) for targets in groups.values()]


def predict(
    reader: Reader,
    paths: list[str],
    ids: Sequence[str] | None,
    vectors: PathLike | np.ndarray | None,
    column: str | Iterable[str],
    filters: tuple[str | None, str | None],
    options: InputOptions,
) -> Predictions:
    where, learn_from = filters
    if where is not None and ids is not None:
        raise GalindexError(
            "`where=` chooses among the indexed galaxies; leave it out, or the sources and ids"
        )
    if not (names := [column] if isinstance(column, str) else [*dict.fromkeys(column)]):
        raise GalindexError("name what to predict, with `column=`")
    with reader.snapshot() as snapshot:  # a mistyped column or id fails before any image is read
        learned = predictors(snapshot, names, learn_from)
        for target in (target for one in learned for target in one.targets):
            log.info(f"{target.name!r} is learned from {len(target.known):,} known values.")
        if ids is None:
            rows = passing_rows(snapshot, where)
            first = {
                "id": np.array(snapshot.texts("id", rows), object),
                **{name: snapshot.column(name)[rows] for name in ("ra", "dec")},
            }
            return _table(snapshot, learned, names, first, _indexed(snapshot, rows))
        queries = [from_row(snapshot, snapshot.row_of(name)) for name in ids or ()]
    queries += answering.of_vectors(reader, load_vectors(vectors)) if vectors is not None else []
    queries = [
        query for batch in (answering.described(reader, paths, options) if paths else ()) for query in batch
    ] + queries
    kinds = {"id": object, "ra": float, "dec": float}
    first = {
        name: np.array([getattr(one.record, name) for one in queries], kind) for name, kind in kinds.items()
    }
    with reader.snapshot() as snapshot:
        return _table(snapshot, learned, names, first, _blocks(queries))


def evaluate_column(
    reader: Reader, column: str, learn_from: str | None, seed: int | None, folds: int
) -> ColumnEvaluation:
    with reader.snapshot() as snapshot:
        [predictor] = predictors(snapshot, [column], learn_from, seed, folds)
    return score_column(predictor, folds)


def classify(reader: Reader, paths: list[str], ids: Sequence[str] | None, asked: Request) -> Classifications:
    answered = itertools.count()

    def reply(inquiry: Inquiry) -> tuple[Classification, Query]:
        result = inquiry.classification()
        kept = result if next(answered) < MOST_PICTURES else replace(result, preview=b"")
        return kept, inquiry.query._replace(preview=b"")

    if ids is None:
        with reader.snapshot() as snapshot:
            ids = snapshot.ids(np.flatnonzero(snapshot.present() & ~snapshot.labelled()).tolist())
        if not ids:
            log.warning("Every galaxy in the index has a label. Name images to type, or see `evaluate()`.")
    pairs = answering.answer_all(reader, paths, ids or (), asked, reply)
    results, queries = [result for result, _ in pairs], [query for _, query in pairs]
    with reader.snapshot() as snapshot:
        if not (
            queries and (predictor := snapshot.cached("label predictor", lambda: _label_predictor(snapshot)))
        ):
            return Classifications(results)
        blocks = [*_blocks(queries)]
        chances = np.concatenate([predictor(*block[:2])[0] for block in blocks]).round(DIGITS).tolist()
        _note_shift([predictor], blocks, snapshot.manifest.features)
    classes = predictor.targets[0].classes
    return Classifications(
        replace(result, probabilities=dict(zip(classes, own, strict=True)) if result.type else None)
        for result, own in zip(results, chances, strict=True)
    )


def _label_predictor(snapshot: Snapshot) -> Predictor | None:
    """None if the labels are too few to calibrate on."""
    if len(snapshot.manifest.classes) < 2 or snapshot.manifest.labelled < FEWEST_LABELS:
        return None
    try:
        return Predictor(snapshot, [label_target(snapshot)], snapshot.manifest.recipe["seed"])
    except TooFewError:
        return None


def _table(
    snapshot: Snapshot,
    learned: Sequence[Predictor],
    names: Sequence[str],
    first: dict[str, np.ndarray],
    blocks: Iterable[_Block],
) -> Predictions:
    ids, targets = first["id"], {target.name: target for one in learned for target in one.targets}
    answers = {name: [np.empty((0, len(target.classes) or 3))] for name, target in targets.items()}
    withheld, samples, step = [np.full(0, None)], [], 1 + len(ids) // MOST_ROWS
    with progress("Predicting", len(ids)) as advance:
        for block in blocks:
            withheld.append(np.full(len(block.features), None))
            for predictor in learned:
                reasons = _other_kinds(snapshot, block, predictor.foreign_share)
                if not snapshot.manifest.pipeline.families:
                    reasons = np.where(
                        predictor.is_far(block.features), np.array(FAR, object), np.array(None)
                    )
                is_withheld = (
                    reasons.astype(bool) & ~predictor.knows(block.features)[0] if reasons.any() else slice(0)
                )
                withheld[-1][is_withheld] = reasons[is_withheld]
                for target, answer in zip(predictor.targets, predictor(*block[:2]), strict=True):
                    answer[is_withheld] = np.nan
                    answers[target.name].append(answer)
            samples.append(_Block._make(part[::step].copy() for part in block))
            advance(len(block.features))
    notes = _note_shift(learned, samples, snapshot.manifest.features)
    columns = dict(first)
    for name in names:
        columns |= targets[name].columns(np.concatenate(answers[name]))
    return Predictions(columns | {"withheld": np.concatenate(withheld)}, notes)


def _other_kinds(snapshot: Snapshot, block: _Block, share: float) -> np.ndarray:
    """Why the known images, of which that `share` are no optical galaxies, say nothing of each; or None."""
    if share < ALIKE_SHARE:
        return block.reasons
    return np.where(
        are_surely_galaxies(snapshot, block.features) & (share > 1 - ALIKE_SHARE),
        np.array(OTHER_KIND, object),
        np.array(None),
    )


def _note_shift(learned: Sequence[Predictor], blocks: Sequence[_Block], names: Sequence[str]) -> list[str]:
    if not blocks:
        return []
    features, quality, _ = map(np.concatenate, zip(*blocks, strict=True))
    for predictor in learned:
        is_new = ~predictor.knows(features)[0]
        if note := shift_note(
            Sample(predictor.features, predictor.quality), Sample(features[is_new], quality[is_new]), names
        ):
            log.warning(note)
            return [note]
    return []


def _reasons(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    reasons, column = np.full(len(rows), None), snapshot.column("withheld")
    has_one = column[rows] != b""
    reasons[has_one] = snapshot.texts("withheld", rows[has_one])
    return reasons


def _indexed(snapshot: Snapshot, rows: np.ndarray) -> Iterator[_Block]:
    for first in range(0, len(rows), BLOCK_ROWS):
        block = rows[first : first + BLOCK_ROWS]
        yield _Block(
            snapshot.descriptors(block.tolist()), quality_at(snapshot, block), _reasons(snapshot, block)
        )


def _blocks(queries: Sequence[Query]) -> Iterator[_Block]:
    for first in range(0, len(queries), BLOCK_ROWS):
        block = queries[first : first + BLOCK_ROWS]
        quality = np.array([(query.record.radius, query.record.snr) for query in block], float)
        yield _Block(
            np.array([query.features for query in block]),
            quality,
            np.array([no_galaxy(query.record) for query in block], object),
        )
