import numpy as np
import pytest
from scipy import stats

from galindex.errors import GalindexError
from galindex.model.selection import Trial
from galindex.papers import compare as comparing
from galindex.papers import compare_methods
from galindex.papers.compare_noise import holm, paired_test
from tests.papers.samples import blobs, labelled, quick_recipe

FEATURES = [f"{family}.{number}" for family in ("rgb-histogram", "region-entropy") for number in range(4)]


def compared(data, recipe=None, **options):
    options = {"k": 5, "folds": 3, "seeds": 1, "only": "selectors", "workers": 1} | options
    return comparing.compare(data, FEATURES, recipe or quick_recipe("seo", neighbours=5), **options)


def test_the_corrected_test_by_hand():
    differences = np.array([0.01, 0.03, 0.02, 0.04, 0.0])
    error = np.sqrt(0.00025 * (1 / 5 + 1 / 4))
    assert paired_test(differences, 5, 1000) == pytest.approx((2.776445 * error, 0.132419), 1e-4)
    assert stats.ttest_1samp(differences, 0).pvalue < 0.05  # what ignoring the overlap would claim


def test_runs_that_agree_exactly_prove_little():
    assert paired_test(np.zeros(15), 5, 100)[1] == 1
    assert paired_test(np.full(15, 0.01), 5, 100)[1] > 0.05


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_classifiers_find_the_class_in_colour_and_none_in_texture():
    comparison = compared(labelled(*blobs(90, 8, gap=12)), only="classifiers", folds=5, evaluations=8)
    table = comparison.tables["classifiers"]
    assert [(outcome.features, outcome.offered) for outcome in table.outcomes] == (
        [("colour", 4)] * 6 + [("texture", 4)] * 6 + [("all", 8)] * 6
    )
    for outcome in table.outcomes:
        assert outcome.accuracy < 0.55 if outcome.features == "texture" else outcome.accuracy > 0.9
    decided = {(gap.first, gap.second) for gap in table.differences if not gap.within_noise}
    assert decided == {("hybrid on all", "hybrid on texture")}


def test_selectors_share_folds_and_budgets_and_never_see_test_rows(monkeypatch):
    trials, fitted_on, fit_model = [], [], compare_methods.fit_model
    monkeypatch.setattr(
        Trial, "__post_init__", lambda self, start=Trial.__post_init__: trials.append(self) or start(self)
    )
    monkeypatch.setattr(
        compare_methods,
        "fit_model",
        lambda rows, *rest: fitted_on.append(rows[:, 0]) or fit_model(rows, *rest),
    )
    data = labelled(*blobs(90, 8))
    table = compared(data, quick_recipe("seo", patience=1), seeds=2, evaluations=40).tables["selectors"]
    assert [outcome.method for outcome in table.outcomes] == [
        "all features",
        "random masks",
        "BSCA",
        "PSO",
        "GA",
    ]
    assert [trial.evaluations for trial in trials] == [table.evaluations] * 4 * 6 == [40] * 24
    by_run = np.reshape(fitted_on, (6, 5, 60))
    assert (by_run == by_run[:, :1]).all()
    for seed in by_run[:, 0].reshape(2, -1):
        assert np.unique(seed, return_counts=True)[1].tolist() == [2] * 90
    assert (by_run[0] != by_run[3]).any()


def test_workers_do_not_change_the_scores():
    data = labelled(*blobs(60, 8, gap=2))
    alone, shared = (compared(data, workers=count).tables["selectors"].outcomes for count in (1, 2))
    assert [outcome.runs for outcome in alone] == [outcome.runs for outcome in shared]


def test_a_large_index_is_sampled(monkeypatch):
    monkeypatch.setattr(comparing, "MAX_GALAXIES", 50)
    comparison = compared(labelled(*blobs(300, 8, gap=30)))
    assert (comparison.queries, comparison.tables["selectors"].outcomes[0].accuracy) == (50, 1)
    assert "A random 50" in comparison.notes[0]


@pytest.mark.parametrize(
    ("classes", "options", "reason"),
    [
        (np.arange(24) % 2, {}, "24 labels leave 16 to train on"),
        (np.array([0] * 58 + [1] * 2), {}, "two classes with 3 distinct galaxies"),
        (np.arange(60) % 2, {"only": "both"}, "choose from selectors, classifiers"),
        (np.arange(60) % 2, {"seeds": 0}, "seeds is 0"),
        (np.arange(60) % 2, {"evaluations": 1}, "evaluations is 1"),
        (np.arange(60) % 2, {"workers": 0}, "workers is 0"),
        (np.arange(303) % 101, {"only": None}, "101 classes"),
    ],
)
def test_refusals(classes, options, reason):
    with pytest.raises(GalindexError, match=reason):
        compared(labelled(blobs(len(classes), 8)[0], classes), **options)
