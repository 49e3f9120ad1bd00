"""pandas, arrays, pickling and scikit-learn."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import galindex
from galindex.simulation import TYPES, simulate_picture

KINDS = [TYPES[number % 4] for number in range(40)]


@pytest.fixture(scope="module")
def stack():
    rng = np.random.default_rng(3)
    return np.array([simulate_picture(kind, rng, 96) for kind in KINDS])


def test_a_stack_a_list_and_files_give_the_same(survey, stack, tmp_path):
    for number, pixels in enumerate(stack[:4]):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    sources = (stack[:4], [*stack[:4]], tmp_path)
    for verb in (galindex.describe, lambda one: survey.predict(one, column="redshift")):
        stacked, listed, files = ([*verb(one)] for one in sources)
        assert [row.id for row in stacked] == ["0", "1", "2", "3"]
        assert stacked == listed == [row | {"source": None} if "source" in row else row for row in files]
    assert [one.type for one in survey.classify(stack[:4])] == KINDS[:4]


def test_an_index_of_arrays_and_a_data_frame_outlives_both(stack, tmp_path):
    frame = pd.DataFrame({"id": [f"n{n}" for n in range(40)], "label": KINDS, "z": [None, *range(39)]})
    galindex.build(stack, index=tmp_path / "index", labels=frame).close()
    with galindex.build(index=tmp_path / "index", remeasure=True) as index:
        nearest = index.search(stack[5]).neighbours[0]
        assert (nearest.id, nearest.distance, nearest.label, nearest.columns) == ("n5", 0, KINDS[5], {"z": 4})
        with pytest.raises(galindex.GalindexError, match="40 rows for 3 arrays"):
            index.ingest(stack[:3], labels=frame)


def test_arrays_with_no_ids_never_replace_each_other(stack, tmp_path):
    with galindex.build(stack[:10], index=tmp_path / "index") as index:
        report = index.ingest(stack[8:14])
        assert (report.added, report.replaced, len(index)) == (4, 0, 14)


def test_every_list_is_a_table(survey):
    result = survey.search(id="sim0001", k=3)
    lists = result.neighbours, survey.search_many(ids=["sim0001"], k=3), survey.browse(count=3).galaxies
    assert [len(one.to_table()) for one in (*lists, survey.outliers(count=3).odd)] == [3] * 4


def test_descriptors_are_those_of_an_export(survey, tmp_path):
    survey.export(tmp_path / "all.parquet")
    found, exported = survey.descriptors(), pd.read_parquet(tmp_path / "all.parquet")
    assert found.ids == [*exported["id"]]
    assert np.array_equal(found.values, exported[found.names], equal_nan=True)


def test_an_open_index_can_be_pickled(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(survey.folder, tmp_path / "index").parent)
    sent = pickle.dumps(galindex.open("index"))
    monkeypatch.chdir("/")
    assert pickle.loads(sent).search(id="sim0001").votes == survey.search(id="sim0001").votes


def test_the_transformer_passes_in_a_pipeline(stack):
    pipeline = make_pipeline(galindex.ImageFeatures(), LogisticRegression())
    assert cross_val_score(pipeline, stack, KINDS, cv=2, error_score="raise").mean() > 0.8
