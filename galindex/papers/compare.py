"""Selectors and classifiers side by side: the same folds, equal budgets and several seeds."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from galindex.errors import GalindexError, whole_number
from galindex.evaluation.evaluate import fitting_k, splits
from galindex.evaluation.labelled import LabelledSet
from galindex.evaluation.scores import Retrieved, headline, score
from galindex.features.families import family, family_columns
from galindex.model.fit import FEWEST_LABELS
from galindex.model.folds import sample_rows
from galindex.model.recipe import Recipe
from galindex.model.scaling import informative
from galindex.model.svm import check_class_count
from galindex.papers import compare_methods as methods
from galindex.papers.compare_methods import Attempt, Fold
from galindex.papers.compare_results import MEASURES, Comparison, Outcome, Table, differences
from galindex.parallel.processes import each_result
from galindex.progress import log, progress

__all__ = ["Comparison", "compare"]

TABLES = ("selectors", "classifiers")
MAX_GALAXIES = 4000
MAX_K = 1000
# The most that one search spends unless asked: fitness evaluations, and training rows in each of them.
EVALUATIONS = {"selectors": 600, "classifiers": 120}
SEARCH_ROWS = {"selectors": 1500, "classifiers": 800}
MAX_WORKERS = 16
ALL = "all"

Job = Callable[[], Iterator[Attempt]]


def compare(
    data: LabelledSet,
    features: list[str],
    recipe: Recipe,
    *,
    k: int,
    folds: int,
    seeds: int,
    only: str | None,
    evaluations: int | None = None,
    workers: int | None = None,
) -> Comparison:
    """Each seed deals new folds and starts new searches. Everything is fitted on training rows alone."""
    if only is not None and only not in TABLES:
        raise GalindexError(f"only is {only!r}; choose from {', '.join(TABLES)}")
    whole_number(seeds, "seeds")
    for name, value, fewest in (("evaluations", evaluations, 2), ("workers", workers, 1)):
        if value is not None:
            whole_number(value, name, fewest)
    if k > MAX_K:
        raise GalindexError(f"k is {k:,}; `compare` takes at most {MAX_K:,}, and `evaluate` any")
    wanted = TABLES if only is None else (only,)
    rng = np.random.default_rng(recipe.seed)
    data = _capped(data, rng)
    parts = [part for _ in range(seeds) for part in splits(data, folds, rng)]
    _require_labels(data, [train for train, _ in parts], folds)
    if "classifiers" in wanted:
        check_class_count(len(data.names))
    k, notes = fitting_k(data, parts, k, folds)
    run_seeds = rng.integers(2**32, size=len(parts)).tolist()

    sets = _feature_sets(data, features, recipe)
    budgets = {table: _budgeted(recipe, table, evaluations) for table in wanted}
    plan = [
        (table, name, partial(work, Fold(data, *part, sets[name], budgets[table].changed(seed=seed), k)))
        for part, seed in zip(parts, run_seeds, strict=True)
        for table in wanted
        for name, work in _entries(table, [*sets], recipe)
    ]
    log.info(f"Comparing {' and '.join(wanted)} over {len(parts)} runs. This can take some minutes.")
    attempts: dict[str, dict[tuple[str, str], list[Attempt]]] = {table: {} for table in wanted}
    for (table, name, _), done in zip(plan, _run([job for *_, job in plan], workers), strict=True):
        for attempt in done:
            attempts[table].setdefault((attempt.method, name), []).append(attempt)

    tables = {}
    for table, budget in budgets.items():
        outcomes = {
            key: _outcome(data, *key, sets[key[1]], runs, folds) for key, runs in attempts[table].items()
        }
        tested = MEASURES[:3] if table == "selectors" else MEASURES[:2]
        tables[table] = Table(
            [*outcomes.values()],
            differences(_pairs(table, outcomes, [*sets]), tested, folds),
            budget.selection.population * budget.selection.iterations,
            min(budget.selection.sample, max(len(train) for train, _ in parts)),
        )
    if recipe.normalisation.learn_metric:
        notes.append("The recipe's learned metric is left out, except where a row names it.")
    first = tables[wanted[0]].outcomes[0].evaluation
    return Comparison(
        len(data.ids), k, folds, seeds, first.baseline, first.recall_ceiling, features, tables, notes
    )


def _capped(data: LabelledSet, rng: np.random.Generator) -> LabelledSet:
    if len(data.ids) <= MAX_GALAXIES:
        return data
    rows = sample_rows(len(data.ids), MAX_GALAXIES, rng)
    present, classes = np.unique(data.classes[rows], return_inverse=True)
    return dataclasses.replace(
        data,
        ids=[data.ids[row] for row in rows],
        features=data.features[rows],
        classes=classes,
        names=data.names[present],
        groups=data.groups[rows],
        quality=data.quality[rows],
        notes=[f"A random {MAX_GALAXIES:,} of the labelled galaxies were used, to bound the time."],
    )


def _require_labels(data: LabelledSet, trains: Sequence[np.ndarray], folds: int) -> None:
    smallest, counts = min(map(len, trains)), np.bincount(data.classes)
    if smallest < FEWEST_LABELS:
        lack = f"{len(data.ids)} labels leave {smallest} to train on, and {FEWEST_LABELS} are needed"
    elif np.count_nonzero(counts >= folds) < 2 or any(np.ptp(data.classes[rows]) == 0 for rows in trains):
        lack = f"{folds} folds need two classes with {folds} distinct galaxies each"
    else:
        return
    raise GalindexError(f"too few labels to compare: {lack}; add labels with `ingest(labels=)`")


def _feature_sets(data: LabelledSet, features: list[str], recipe: Recipe) -> dict[str, np.ndarray]:
    """Colour, texture, both, and last all of the recipe's features; each only if it is a set of its own."""
    everything, usable = family_columns(features, recipe.families), informative(data.features)

    def showing(*aspects: str) -> np.ndarray:
        return family_columns(features, [name for name in recipe.families if family(name).aspect in aspects])

    sets = {"colour": showing("colour"), "texture": showing("texture")}
    sets = {name: columns for name, columns in sets.items() if (columns & usable).any()}
    if len(sets) == 2:
        sets["colour and texture"] = showing("colour", "texture")
    return {name: columns for name, columns in sets.items() if (columns != everything).any()} | {
        ALL: everything
    }


def _budgeted(recipe: Recipe, table: str, asked: int | None) -> Recipe:
    """No search stops early, so all of a table's searches spend the same number of evaluations."""
    own = recipe.selection
    evaluations = asked or min(EVALUATIONS[table], own.population * own.iterations)
    population = min(own.population, max(2, evaluations // 10))
    iterations = evaluations // population
    sample = min(own.sample, SEARCH_ROWS[table])
    return recipe.changed(
        selection={
            "population": population,
            "iterations": iterations,
            "patience": iterations,
            "sample": sample,
        }
    )


def _entries(
    table: str, sets: list[str], recipe: Recipe
) -> list[tuple[str, Callable[..., Iterator[Attempt]]]]:
    if table == "selectors":
        return [(ALL, partial(methods.try_selector, method)) for method in methods.SELECTORS]
    with_metric = [(ALL, methods.try_learned_metric)] if recipe.normalisation.learn_metric else []
    return [*((name, methods.try_classifiers) for name in sets), *with_metric]


def _pairs(
    table: str, outcomes: dict[tuple[str, str], Outcome], sets: list[str]
) -> list[tuple[Outcome, Outcome]]:
    """The questions that the papers ask, fixed before any score is seen."""
    champion, control, rivals = {
        "selectors": (methods.BSCA, methods.ALL_FEATURES, [methods.RANDOM_MASKS, methods.PSO, methods.GA]),
        "classifiers": (
            methods.HYBRID,
            methods.TUNED_SVM,
            [methods.NETWORK, methods.UNTUNED_SVM, methods.SELECTED_SVM],
        ),
    }[table]
    on_all = {method: outcome for (method, name), outcome in outcomes.items() if name == ALL}
    return [
        *((outcome, on_all[control]) for method, outcome in on_all.items() if method != control),
        *((on_all[champion], on_all[rival]) for rival in rivals),
        *((on_all[champion], outcomes[champion, name]) for name in sets[:-1] if (champion, name) in outcomes),
    ]


def _outcome(
    data: LabelledSet, method: str, name: str, offered: np.ndarray, runs: Sequence[Attempt], folds: int
) -> Outcome:
    scores = [headline(run.found) for run in runs]
    by_run = {measure: [run[measure] for run in scores] for measure in MEASURES}
    kept = np.mean([run.selected for run in runs], axis=0)
    first_seed = Retrieved.joined([run.found for run in runs[:folds]])
    return Outcome(
        method,
        name,
        **{measure: float(np.mean(values)) for measure, values in by_run.items()},
        offered=int(offered.sum()),
        kept=float(kept.sum()),
        cpu_seconds=float(np.mean([run.seconds for run in runs])),
        runs=by_run,
        kept_share=kept.tolist(),
        convergence=[float(np.mean(step)) for step in zip(*(run.history for run in runs), strict=False)],
        evaluation=score(first_seed, data.names.tolist(), data.ids, data.quality, method=method, notes=[]),
    )


def _run(jobs: Sequence[Job], workers: int | None) -> list[list[Attempt]]:
    """With one thread each, so that every method is timed alone."""
    done, results = [], each_result((partial(_finish, job) for job in jobs), workers, MAX_WORKERS)
    with closing(results), progress("Comparing", len(jobs)) as advance:
        for attempts in results:
            done.append(attempts)
            advance(1)
    return done


def _finish(job: Job) -> list[Attempt]:
    return list(job())
