import re

import numpy as np
import pytest
from sklearn.svm import SVC

import galindex
from galindex.errors import GalindexError
from galindex.model import fit, svm
from galindex.model.model import Model
from galindex.model.recipe import load_recipe
from galindex.model.svm import Settings, fit_svm
from galindex.model.svm_tuning import SvmFitness, tune
from galindex.papers.hybrid import decode_settings, evolve
from tests.papers.samples import blobs, quick_recipe


def fitted(features, classes, recipe):
    return fit.fit_model(features, classes.astype(str), recipe, np.ones(features.shape[1], dtype=bool))


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_predictions_are_scikit_learns(classes, monkeypatch):
    monkeypatch.setattr(svm, "BLOCK_VALUES", 10_000)
    features, numbers = blobs(200, 8, classes, gap=1.5)
    labels, queries = np.char.add("type ", numbers.astype(str)), blobs(500, 8, classes, gap=1, seed=1)[0]
    machine = fit_svm(features, labels, Settings(5, 2), np.random.default_rng(0))
    oracle = SVC(C=5, gamma=2 / features.var(axis=0).sum()).fit(features, labels)
    assert machine.predict(queries).tolist() == oracle.predict(queries).tolist()


def test_training_is_capped_and_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr(svm, "TRAINING_ROWS", 30)
    labels = np.array(["common"] * 297 + ["rare"] * 3)
    machine = fit_svm(blobs(300, 4)[0], labels, Settings(1, 100), np.random.default_rng(0))
    assert machine.counts.tolist() == [27, 3]


@pytest.mark.parametrize(
    ("bits", "expected"),
    [("0" * 16, (1 / 4, 1 / 64)), ("1" * 16, (256, 4)), ("00110011" + "1" * 8, (1, 4))],
)
def test_chromosomes_decode_logarithmically(bits, expected):
    assert decode_settings(np.array([bit == "1" for bit in bits + "101"])) == pytest.approx(expected)


def test_tuning_finds_the_sharp_kernel_that_stripes_need():
    rng = np.random.default_rng(0)
    features = rng.uniform(0, 6, (240, 1))
    fitness = SvmFitness(features, features[:, 0].astype(int) % 2, 240, 3, rng)
    assert fitness(Settings()) < 0.8
    assert fitness(tune(fitness)) > 0.9


def test_the_hybrid_keeps_just_the_features_that_hold_the_class():
    rng = np.random.default_rng(0)
    features = rng.uniform(-1, 1, (160, 7))
    fitness = SvmFitness(features, (features[:, 1] * features[:, 4] > 0).astype(int), 160, 2, rng)
    choice = evolve(fitness, quick_recipe("seo", population=16, iterations=15).selection, rng)
    assert np.flatnonzero(choice.mask).tolist() == [1, 4]
    assert choice.history[-1] == fitness(choice.settings, choice.mask) > 0.9


@pytest.mark.parametrize("method", ["hybrid", "bsca", "none"])
def test_the_stored_svm_types_new_rows(method):
    model = fitted(*blobs(100, 4, gap=12), quick_recipe("seo", method=method, neighbours=5))
    assert "Hold-out accuracy: 100.0% on 20 images" in model.notes[0]
    assert "trained on all 100" in model.notes[0]
    stored, (queries, truth) = Model.from_arrays(model.to_arrays()), blobs(30, 4, gap=12, seed=1)
    assert stored.classifier.predict(stored.scaled(queries)).tolist() == truth.astype(str).tolist()


def test_the_hold_out_exposes_a_search_that_fitted_noise():
    features, classes = blobs(150, 40, classes=2, gap=0)
    twice = np.vstack([features, features]), np.tile(classes, 2)  # a copy must not vouch for its original
    model = fitted(*twice, quick_recipe("seo", folds=2))
    assert model.history[-1] > 0.65
    assert float(re.search(r"accuracy: ([\d.]+)%", model.notes[0])[1]) < 65


def test_the_search_never_sees_the_hold_out(monkeypatch):
    seen = []
    monkeypatch.setattr(fit, "SvmFitness", lambda rows, *rest: seen.append(rows) or SvmFitness(rows, *rest))
    fitted(*blobs(100, 4), quick_recipe("seo"))
    assert [len(rows) for rows in seen] == [80]
    assert seen[0].mean(axis=0) == pytest.approx(0, abs=1e-9)  # nor does the scaling


def test_a_class_of_one_is_still_learned():
    model = fitted(blobs(30, 4)[0], np.array([0] * 29 + [1]), quick_recipe("seo"))
    assert model.classifier.names.tolist() == ["0", "1"]


def test_refusals():
    with pytest.raises(GalindexError, match="hybrid selection evolves an SVM"):
        load_recipe("seo").changed(classifier="vote")
    with pytest.raises(GalindexError, match="101 classes"):
        fitted(blobs(202, 4)[0], np.arange(202) % 101, load_recipe("seo"))


def test_photographs_are_typed_and_listed_class_first(photographs):
    with galindex.open(photographs / "index") as index:
        typed = index.classify(photographs / "new")
        assert [result.type for result in typed] == [result.query.split("-")[0] for result in typed]
        listed = index.search(photographs / "new" / "red-0.png", k=20, class_first=True).neighbours
        assert [neighbour.label == "red" for neighbour in listed] == [True] * 15 + [False] * 5


def test_corel_is_typed_far_better_than_chance(real_data, tmp_path):
    (tmp_path / "short.yaml").write_text("extends: seo\nselection: {population: 10, iterations: 3}")
    corel = real_data / "corel"
    options = {"labels": corel / "labels.csv", "config": tmp_path / "short.yaml"}
    with galindex.build(corel / "images", index=tmp_path / "index", **options) as index:
        assert float(re.search(r"accuracy: ([\d.]+)% on 200", index.info()["notes"][0])[1]) > 70
