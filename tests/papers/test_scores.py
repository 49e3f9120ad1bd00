import numpy as np
import pytest
from scipy.stats import binomtest

from galindex.errors import GalindexError
from galindex.evaluation import evaluate
from galindex.evaluation.evaluate import cross_validate, splits
from galindex.evaluation.scores import Retrieved, score
from tests.papers.samples import blobs, labelled, quick_recipe


def cross_validated(data, recipe, k=5, unsupervised=False):
    names = [f"v{number}" for number in range(data.features.shape[1])]
    return cross_validate(data, names, recipe, k=k, folds=5, unsupervised=unsupervised)


def test_scores_by_hand():
    found = Retrieved(
        truth=np.array([0, 0, 0, 1]),
        predicted=np.array([0, 0, 1, 1]),
        neighbours=np.array([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 0, 1]]),
        relevant=np.array([6, 6, 6, 2]),
        queries=np.arange(4),
        rows=np.array([[4, 5, 6], [4, 7, 5], [7, 8, 4], [7, 4, 8]]),
    )
    quality = np.array([[4, np.nan], [3, np.nan], [2, np.nan], [1, np.nan]])
    scores = score(found, ["a", "b", "unasked"], list("pqrsvwxyz"), quality, method="by hand", notes=[])
    assert scores.measures() == pytest.approx(
        {
            "accuracy": 3 / 4,
            "balanced_accuracy": (2 / 3 + 1) / 2,
            "precision": 8 / 12,
            "recall": (3 / 6 + 2 / 6 + 1 / 6 + 2 / 2) / 4,
            "mean_average_precision": (1 + 5 / 9 + 1 / 9 + 5 / 6) / 4,
        }
    )
    assert (scores.baseline, scores.recall_ceiling) == (3 / 4, (3 * 3 / 6 + 1) / 4)
    assert scores.confusion == [[2, 1, 0], [0, 1, 0], [0, 0, 0]]
    assert scores.precision_by_k == pytest.approx([3 / 4, 1 / 2, 2 / 3])
    assert scores.recall_by_k == pytest.approx([5 / 24, 6 / 24, 12 / 24])
    assert [*scores.per_class] == ["a", "b"]
    assert ([quarter["accuracy"] for quarter in scores.by_size], scores.by_snr) == ([1, 0, 1, 1], [])
    assert scores.intervals["accuracy"] == pytest.approx(binomtest(3, 4).proportion_ci(method="wilson"), 1e-4)
    mistake = {"id": "r", "label": "a", "type": "b", "confidence": 2 / 3}
    assert scores.mistakes == [mistake | {"neighbours": ["y", "z", "v"], "neighbour_labels": ["b", "b", "a"]}]


def test_folds_are_stratified_and_keep_copies_together():
    features, classes = blobs(60, 3)
    data = labelled(np.vstack([features, features]), np.tile(classes, 2), np.tile(np.arange(60), 2))
    parts = list(splits(data, 5, np.random.default_rng(0)))
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(120))
    for train, test in parts:
        assert np.bincount(data.classes[test]).tolist() == [8, 8, 8]
        assert not set(data.groups[train]) & set(data.groups[test])


@pytest.mark.parametrize("folds", [1, True, 2.5, 31])
def test_impossible_folds_are_refused(folds):
    with pytest.raises(GalindexError, match="folds"):
        list(splits(labelled(*blobs(30, 3)), folds, np.random.default_rng(0)))


def test_separate_classes_score_perfectly_without_claiming_certainty():
    scores = cross_validated(labelled(*blobs(75, 3, gap=30)), quick_recipe("paper", method="none"))
    assert (scores.accuracy, scores.precision, scores.mistakes) == (1, 1, [])
    assert scores.recall == scores.recall_ceiling == 5 / 20
    assert scores.intervals["accuracy"] == pytest.approx((75 / (75 + 1.96**2), 1))


def test_a_selector_cannot_make_noise_look_informative():
    recipe = quick_recipe("paper", method="ga", population=20, iterations=15, neighbours=5)
    low, high = cross_validated(labelled(*blobs(100, 60, classes=2, gap=0)), recipe).intervals["accuracy"]
    assert low < 0.5 < high


def test_limits_are_stated(monkeypatch):
    monkeypatch.setattr(evaluate, "MAX_QUERIES", 10)
    scores = cross_validated(labelled(*blobs(20, 3)), quick_recipe("paper"), k=50)
    assert (scores.k, scores.queries) == (16, 10)
    for words in ("lowered from 50 to 16", "fitted without them", "At most 2 random galaxies"):
        assert words in " ".join(scores.notes)


@pytest.mark.parametrize("unsupervised", [False, True])
def test_large_folds_are_fitted_on_a_sample_and_searched_whole(monkeypatch, unsupervised):
    monkeypatch.setattr(evaluate, "FIT_ROWS", 30)
    data, recipe = labelled(*blobs(150, 3, gap=30)), quick_recipe("paper", method="none")
    assert cross_validated(data, recipe, unsupervised=unsupervised).recall == 5 / 40
