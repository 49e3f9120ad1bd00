"""Choosing what to label, and keeping the user's labels."""

import json

import numpy as np
import pandas as pd
import pytest

import galindex
from galindex import GalindexError
from tests.hunting.samples import ids_of, names, vector_index, write_table


@pytest.fixture
def index(tmp_path):
    return vector_index(tmp_path, np.arange(6), label=["a", "a", "b", "b", "", ""])


def labels_of(index):
    return [index.galaxy(name).label for name in names(6)]


def test_the_first_labels_reach_every_group(tmp_path):
    groups = np.repeat(range(6), [400, 300, 200, 60, 40, 30])
    vectors = 10 * np.eye(6)[groups] + np.random.default_rng(0).normal(size=(len(groups), 6))
    index = vector_index(tmp_path, vectors)
    for _ in range(3):
        index.label({one.id: groups[int(one.id[1:])] for one in index.to_label(10)})
    typed = index.classify()
    assert len(typed) == len(groups) - 30
    assert np.mean([one.type == str(groups[int(one.query[1:])]) for one in typed]) > 0.98


@pytest.mark.parametrize("blur", [0.3, 3])
def test_the_accuracy_so_far_is_that_of_the_rest(tmp_path, blur):
    gaps = []
    for seed in range(5):
        vectors = (rng := np.random.default_rng(seed)).normal(size=(2500, 2))
        classes = np.where(vectors[:, 0] > blur * rng.normal(size=2500), "a", "b")
        (folder := tmp_path / str(seed)).mkdir()
        index, truths = vector_index(folder, vectors), dict(zip(names(2500), classes, strict=True))
        assert index.label_accuracy().accuracy is None
        for _ in range(4):
            index.label({one.id: truths[one.id] for one in index.to_label(50)})
        actual = np.mean([one.type == truths[one.query] for one in index.classify(ids=names(500))])
        gaps.append(index.label_accuracy().accuracy - actual)
    assert abs(np.mean(gaps)) < 0.07


def test_only_unlabelled_galaxies_are_offered(index):
    assert sorted(ids_of(index.to_label())) == names(6)[4:]
    assert ids_of(index.to_label(skip=["g00004"])) == ["g00005"]
    assert index.to_label(where="id == 'g00000'") == []


def test_no_table_overrules_the_user_until_they_withdraw(index, tmp_path, caplog):
    assert index.label({"g00000": "B", "g00004": "c"}) == 2
    index.ingest(labels=write_table(tmp_path / "later.csv", id=names(6), label=["d", "d", "b", "b", "", "a"]))
    galindex.build(index=index.folder)
    assert labels_of(index) == ["b", "d", "b", "b", "c", "a"]
    assert "Kept 1 label of your own" in caplog.text
    assert index.galaxy("g00000").label_source == "the user"
    index.label({"g00000": None}, withdraw=["g00004", "g00001"])
    assert labels_of(index) == ["d", "d", "b", "b", None, "a"]
    assert index.galaxy("g00000").label_source.endswith("later.csv")


@pytest.mark.parametrize(
    ("labels", "message"), [({"x": "a"}, "'x'"), ({"g00005": " "}, "g00005"), ({"g00005": np.nan}, "nan")]
)
def test_labels_are_stored_all_or_none(index, labels, message):
    with pytest.raises(GalindexError, match=message):
        index.label({"g00004": "a", **labels})
    assert labels_of(index)[4:] == [None, None]


def test_the_users_labels_outlive_a_restore_and_a_replacement(images, tmp_path):
    index = galindex.build(files := sorted(images.iterdir())[:4], index=tmp_path / "index", config="paper")
    index.label(pd.DataFrame({"id": ["sim0000", "sim0001"], "label": ["a", "b"]}))
    index.remove("sim0000")
    index.ingest(files, restore=True)
    galindex.build(files[:3], index=index.folder, replace=True)
    assert [index.galaxy(file.stem).label for file in files[:3]] == ["a", "b", None]


def test_the_command(index, cli):
    done = cli("label", "g00004=T=5", "--format", "json", "--index", index.folder)
    assert ([one["id"] for one in json.loads(done.out)], labels_of(index)[4]) == (["g00005"], "T=5")
    assert "not ID=CLASS" in cli("label", "labels.csv", "--index", index.folder).err
