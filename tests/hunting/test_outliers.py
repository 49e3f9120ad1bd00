import numpy as np
import pytest

from galindex import GalindexError
from galindex.neighbours.partitions import PARTITION_ROWS
from tests.hunting.samples import ids_of, names, vector_index, write_table


def clusters(count):
    """Three classes, far apart."""
    classes = np.arange(count) % 3
    vectors = np.random.default_rng(0).normal(size=(count, 24)) + 12 * np.eye(24)[classes]
    return vectors.astype(np.float32), np.array(["a", "b", "c"])[classes]


@pytest.mark.parametrize("count", [300, 2 * PARTITION_ROWS + 100])
def test_planted_faults_are_found(tmp_path, count):
    vectors, labels = clusters(count)
    vectors[[7, 8, 9], [10, 11, 12]] += [30, 50, 70]
    vectors[20], vectors[21] = vectors[23], vectors[24] + 0.01
    labels[[30, 31, 32]] = ["b", "a", ""]
    index = vector_index(tmp_path, vectors, label=labels)
    index.remove("g00009")
    found = index.outliers(count=5)
    assert ids_of(found.odd[:2]) == ["g00008", "g00007"]
    distances = np.sort(np.linalg.norm(np.delete(vectors, 9, 0) - vectors[8], axis=1))
    assert found.odd[0].score == pytest.approx(distances[1:11].mean())
    assert [(one.other.id, one.id) for one in found.duplicate] == [("g00020", "g00023"), ("g00021", "g00024")]
    assert [one.score for one in found.duplicate] == pytest.approx([0, 0.01 * 24**0.5], rel=1e-3)
    wrong = {(one.id, one.label, one.suggested, one.other.label, one.score) for one in found.mislabelled}
    assert wrong == {("g00030", "b", "a", "a", 1), ("g00031", "a", "b", "b", 1)}


def test_latest_judges_the_last_ingest_against_everything(tmp_path):
    vectors, _ = clusters(200)
    vectors[0] += 100
    index = vector_index(tmp_path, vectors)
    new = np.array([vectors[5], vectors[6] + 3])
    index.ingest(vectors=new, labels=write_table(tmp_path / "new.csv", id=["copy", "strange"]))
    found = index.outliers(latest=True)
    assert ids_of(found.odd) == ["strange", "copy"]
    assert [(one.id, one.other.id) for one in found.duplicate] == [("copy", "g00005")]
    assert found.mislabelled == []
    assert ids_of(index.outliers(kind="odd", count=1).odd) == ["g00000"]
    assert ids_of(index.outliers(where="id == 'g00003'").odd) == ["g00003"]


def test_a_class_too_small_to_win_is_not_called_wrong(tmp_path):
    vectors, labels = clusters(150)
    labels[:3] = "r"
    index = vector_index(tmp_path, vectors, label=labels)
    assert index.outliers().mislabelled == []
    assert sorted(ids_of(index.outliers(k=3).mislabelled)) == names(3)


def test_tiny_and_emptied_indexes(tmp_path):
    index = vector_index(tmp_path, [0, 1, 5], label=["a", "a", "b"])
    assert ids_of(index.outliers().odd) == ["g00002", "g00000", "g00001"]
    for name, left in zip(names(3), (2, 1, 0), strict=True):
        index.remove(name)
        assert len(index.outliers(k=1).odd) == (left if left > 1 else 0)
        assert len(index.map().ids) == len(index.browse().galaxies) == left
    with pytest.raises(GalindexError, match="choose one of odd"):
        index.outliers(kind="strange")


@pytest.mark.parametrize("count", [300, PARTITION_ROWS + 100])
def test_the_map_keeps_classes_together(tmp_path, count):
    vectors, labels = clusters(count)
    drawn = vector_index(tmp_path, vectors, label=labels).map()
    assert (drawn.ids, drawn.labels) == (names(count), list(labels))
    places = np.column_stack([drawn.x, drawn.y])
    assert (places.min(), places.max()) == pytest.approx((0, 1))
    nearest = np.linalg.norm(places[:200, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert (labels[nearest] == labels[:200]).mean() > 0.98


def test_the_map_samples_what_passes_and_repeats(survey):
    drawn = survey.map(count=10, where="label == 'spiral'")
    assert (drawn.total, drawn.labels) == (20, ["spiral"] * 10)
    assert drawn.to_rows() == survey.map(count=10, where="label == 'spiral'").to_rows()
