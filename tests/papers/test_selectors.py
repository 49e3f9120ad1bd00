import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from galindex.model.fit import fit_model
from galindex.model.fitness import KnnFitness
from galindex.model.selection import SELECTOR_MODULES, Trial, select
from tests.papers.samples import blobs, quick_recipe

SEARCHES = [name for name in SELECTOR_MODULES if name != "random"]


def matching(method, target, population, iterations, seed, prior=None, **options):
    trial = Trial(lambda mask: float(np.mean(mask == target)), len(target), population, iterations, prior)
    return select(method, trial, np.random.default_rng(seed), **options)


@pytest.mark.parametrize("method", SEARCHES)
def test_finds_a_known_mask(method):
    target = np.arange(14) % 3 == 0
    found = [(matching(method, target, 30, 40, seed).best == target).all() for seed in range(10)]
    assert sum(found) >= 7  # as many blind draws would find it in 7% of the runs


@pytest.mark.parametrize("method", SEARCHES)
def test_beats_random_masks_on_a_wide_problem(method):
    target = np.arange(60) % 3 == 0
    searched, blind = (
        np.mean([matching(name, target, 20, 30, seed).best_fitness for seed in range(5)])
        for name in (method, "random")
    )
    assert searched > blind + 0.03


@pytest.mark.parametrize("method", SELECTOR_MODULES)
@pytest.mark.parametrize("population", [2, 7])
def test_budgets_are_equal_and_runs_repeat(method, population):
    first, again = (matching(method, np.arange(40) < 9, population, 6, seed=3) for _ in range(2))
    assert first.evaluations == population * 6
    assert first.history == sorted(first.history) == again.history
    assert (first.best == again.best).all()


@pytest.mark.parametrize("method", [name for name in SELECTOR_MODULES if name != "random"])
def test_a_warm_start_is_tried_and_patience_ends_the_search(method):
    target = np.arange(50) % 2 == 0
    trial = matching(method, target, 4, 100, 0, prior=np.where(target, 0.1, -0.1), patience=3)
    assert trial.history == [1.0] * 4


@pytest.mark.parametrize("method", SELECTOR_MODULES)
def test_never_keeps_nothing(method):
    trial = select(method, Trial(lambda mask: -float(mask.sum()), 2, 8, 10), np.random.default_rng(0))
    assert trial.best.sum() == 1


@pytest.mark.parametrize("method", SEARCHES)
def test_a_recipe_keeps_just_the_features_that_hold_the_class(method):
    features = np.random.default_rng(0).uniform(-1, 1, (300, 7))
    labels = np.where(features[:, 1] * features[:, 4] > 0, "same", "opposite")
    recipe = quick_recipe("paper", method=method, population=20, iterations=20, neighbours=5)
    model = fit_model(features, labels, recipe, np.ones(7, dtype=bool))
    assert np.flatnonzero(model.selected).tolist() == [1, 4]


@pytest.mark.parametrize("neighbours", [1, 4, 20])
def test_the_fitness_is_scikit_learns_cross_validated_accuracy(neighbours):
    features, classes = blobs(403, 6, gap=1.5)
    fitness = KnnFitness(classes, neighbours, 10, np.random.default_rng(0))
    oracle = KNeighborsClassifier(neighbours, algorithm="kd_tree")
    expected = cross_val_score(oracle, features, classes, cv=PredefinedSplit(fitness.folds)).mean()
    assert fitness.accuracy(features) == pytest.approx(expected)


def test_random_masks_take_the_size_of_a_warm_start_and_not_its_ranking():
    target = np.arange(60) < 40
    trial = matching("random", target, 5, 4, 0, prior=np.where(target, 9.0, -9.0))
    assert trial.best.sum() == 40
    assert trial.best_fitness < 0.85
