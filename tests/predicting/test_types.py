"""The vote where labels are few or of another kind, and the probabilities beside it."""

import numpy as np
import pytest

import galindex
from tests.hunting.samples import vector_index
from tools.benchmarks.surveys import radio_survey


def clusters(folder, sizes, unlabelled=30):
    """Classes far apart, each with so many labelled and `unlabelled` more."""
    truths = np.repeat([*sizes], [size + unlabelled for size in sizes.values()])
    labels = [one for name, size in sizes.items() for one in [name] * size + [""] * unlabelled]
    centres = 10 * np.eye(len(sizes))[np.unique(truths, return_inverse=True)[1]]
    index = vector_index(folder, centres + np.random.default_rng(0).normal(size=centres.shape), label=labels)
    return index, truths[np.array(labels) == ""].tolist()


@pytest.mark.parametrize("sizes", [{"a": 10, "b": 7, "c": 3}, {"a": 600, "b": 400, "c": 2}])
def test_a_rare_class_can_win_unless_k_is_given(tmp_path, sizes):
    index, truths = clusters(tmp_path, sizes)
    assert [one.type for one in index.classify()] == truths
    assert "c" not in {one.type for one in index.classify(k=20)}


def test_how_many_are_listed_never_changes_the_vote(tmp_path):
    index, _ = clusters(tmp_path, {"a": 10, "b": 7, "c": 3})
    short, long = (index.search(id="g00100", count=count) for count in (2, 80))
    assert (len(short.neighbours), len(long.neighbours)) == (2, 80)
    assert short.votes == long.votes == {"c": 2}


def test_probabilities_favour_the_true_class_and_become_columns(tmp_path):
    index, truths = clusters(tmp_path, {"a": 30, "b": 30, "c": 30})
    typed = index.classify()
    assert min(one.probabilities[truth] for one, truth in zip(typed, truths, strict=True)) > 0.8
    table = typed.to_table()
    assert np.allclose(sum(table[f"probability_{name}"] for name in "abc"), 1, atol=1e-5)


def test_galaxies_and_radio_sources_do_not_type_each_other(survey, tmp_path):
    radio, more = radio_survey(tmp_path / "a", 150, 0), radio_survey(tmp_path / "b", 30, 1) / "images"
    optical = survey.folder.parent / "images"
    with galindex.build(radio / "images", index=tmp_path / "index", labels=radio / "labels.csv") as index:
        assert np.mean([one.type is None for one in index.classify(optical)]) > 0.9
        assert np.mean([one.type is None for one in index.classify(more)]) < 0.05
    assert {(one.type, one.probabilities) for one in survey.classify(more)} == {(None, None)}
    assert all(
        one.redshift_predicted is None and one.withheld for one in survey.predict(more, column="redshift")
    )
