"""What the default recipe's mask and metric promise, on made-up features and on real surveys."""

import numpy as np
import pyarrow as pa
import pytest

import galindex
from galindex.model.fit import fit_model
from galindex.model.model import Model
from galindex.model.recipe import load_recipe
from galindex.neighbours.exact import Space, nearest

RECIPE = load_recipe("default").changed(selection={"iterations": 4, "sample": 400})


def problem(count, seed):
    """Features 0 to 4 tell two classes apart, 5 to 9 share a trait that no label names; the rest is noise."""
    rng = np.random.default_rng(seed)
    classes, trait = rng.integers(2, size=count), rng.normal(size=count)
    features = rng.normal(size=(count, 30))
    features[:, :5] += 1.5 * classes[:, None]
    features[:, 5:10] += 2 * trait[:, None]
    return features.astype(np.float32), np.array(["a", "b"])[classes], trait


def fitted(features, labels, recipe=RECIPE):
    return fit_model(features, labels, recipe, np.ones(features.shape[1], dtype=bool))


def neighbours(model, features, queries):
    return nearest(Space(model.transform(features)), model.transform(queries), 20).rows


def test_the_mask_drops_a_third_and_keeps_what_tells_the_classes_apart():
    selected = fitted(*problem(600, 0)[:2]).selected
    assert selected[:5].all()
    assert selected.sum() <= 20


def test_the_mask_keeps_everything_when_everything_is_needed():
    features = np.random.default_rng(0).normal(size=(600, 3)).astype(np.float32)
    assert fitted(features, (features.sum(axis=1) > 0).astype(str)).selected.all()


@pytest.mark.parametrize("labelled", [50, 200, 600])
def test_labels_raise_precision_on_unseen_rows_and_leave_unnamed_likeness(labelled):
    (features, labels, trait), (queries, truth, their_trait) = problem(600, 0), problem(400, 1)
    recipe = RECIPE.changed(selection={"method": "none"})
    plain = neighbours(fitted(features, np.full(600, ""), recipe), features, queries)
    learned = neighbours(
        fitted(features, np.where(np.arange(600) < labelled, labels, ""), recipe), features, queries
    )
    assert (labels[learned] == truth[:, None]).mean() > (labels[plain] == truth[:, None]).mean() + 0.02
    gaps = [np.abs(trait[rows] - their_trait[:, None]).mean() for rows in (learned, plain)]
    assert gaps[0] < 1.15 * gaps[1]


def test_a_stored_model_gives_the_same_vector_in_any_batch():
    features, labels, _ = problem(300, 0)
    model = fitted(features, labels)
    again = Model.from_arrays(model.to_arrays())
    assert np.array_equal(model.transform(features), [again.transform(row[None])[0] for row in features])


@pytest.mark.parametrize("config", ["default", "paper", "seo"])
def test_features_that_no_image_has_are_refused(config):
    features, labels, _ = problem(150, 0)
    with pytest.raises(galindex.GalindexError, match="missing from over 5% of the images"):
        fitted(features * np.nan, labels, load_recipe(config))


def test_constant_features_are_kept_if_no_others_are_offered():
    features, labels, _ = problem(50, 0)
    offered = np.arange(30) < 3
    features[:, offered] = 1
    model = fit_model(features, labels, RECIPE, offered)
    assert np.array_equal(model.selected, offered)
    assert np.ptp(model.transform(features), axis=0) == pytest.approx(0, abs=1e-6)


def test_shuffled_labels_score_chance(tmp_path):
    features, labels, _ = problem(600, 0)
    rows = zip(range(600), np.random.default_rng(1).permutation(labels), strict=True)
    (tmp_path / "labels.csv").write_text(
        "id,label\n" + "".join(f"{number},{label}\n" for number, label in rows)
    )
    scores = galindex.build(
        vectors=features, labels=tmp_path / "labels.csv", index=tmp_path / "index"
    ).evaluate()
    assert (scores.accuracy, scores.precision) == pytest.approx((0.5, 0.5), abs=0.06)


@pytest.mark.parametrize(
    ("survey", "column", "floors", "unsupervised"),
    [
        ("efigi", "paper_type", (0.925, 0.865, 0.91), 0.86),
        ("gz2", "label", (0.96, 0.95, 0.947), 0.89),
        ("ngc", "label", (0.781, 0.64, 0.738), 0.70),
    ],
)
def test_real_surveys_do_not_get_worse(real_data, tmp_path, survey, column, floors, unsupervised):
    folder = real_data / survey
    with galindex.build(
        folder / "images", labels=folder / "labels.csv", label_column=column, index=tmp_path
    ) as index:
        scores = index.evaluate()
        assert np.all(np.array([scores.accuracy, scores.balanced_accuracy, scores.precision]) >= floors)
        assert index.evaluate(unsupervised=True).precision >= unsupervised


def test_one_galaxy_gives_distances_of_an_ordinary_size():
    features, _, _ = problem(2, 0)
    vectors = fitted(features[:1], np.array([""])).transform(features)
    assert 1 < np.linalg.norm(vectors[0] - vectors[1]) < 20


def test_folds_fitted_in_workers_give_the_same_scores(tmp_path):
    features, labels, _ = problem(150, 0)
    table = pa.table({"id": np.arange(150).astype(str), "label": labels})
    index = galindex.build(vectors=features, labels=table, index=tmp_path / "index")
    alone, shared = (index.evaluate(workers=count) for count in (1, 2))
    assert (alone.confusion, alone.accuracy > 0.8) == (shared.confusion, True)
    assert alone.precision == pytest.approx(shared.precision, abs=1e-3)
