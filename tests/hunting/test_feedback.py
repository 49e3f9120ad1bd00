import numpy as np
import pytest

from galindex import GalindexError
from tests.hunting.samples import ids_of, names, vector_index

COUNT = 6000


@pytest.fixture(scope="module")
def hidden(tmp_path_factory):
    """One row in 50 has a trait, in two of 32 dimensions; the others hide it from a plain search."""
    rng = np.random.default_rng(0)
    vectors, rare = rng.normal(size=(COUNT, 32)).astype(np.float32), np.arange(COUNT) % 50 == 0
    vectors[:, :2] = 0.3 * vectors[:, :2] + 1.8 * rare[:, None]
    folder = tmp_path_factory.mktemp("hidden")
    return vector_index(folder, vectors, rare=rare.astype(int), z=rng.random(COUNT)), vectors


def hits(result):
    return sum(neighbour.columns["rare"] for neighbour in result.neighbours)


def test_marks_find_a_trait_that_one_example_does_not(hidden):
    index, _ = hidden
    result, like, unlike = index.search(id="g00000"), [], []
    assert hits(result) <= 8
    for _ in range(3):
        for neighbour in result.neighbours:
            (like if neighbour.columns["rare"] else unlike).append(neighbour)
        result = index.search(id="g00000", like=like, unlike=unlike)
        assert not {"g00000", *ids_of(like + unlike)} & set(ids_of(result.neighbours))
    assert hits(result) >= 16


def test_distance_is_to_the_nearest_example_and_order_is_by_score(hidden):
    index, vectors = hidden
    result = index.search(like=["g00000", "g00050"], unlike="g00001", where="z < 0.1", k=30)
    assert (result.query, len(result.neighbours)) == ("g00000", 30)
    for neighbour in result.neighbours:
        gaps = vectors[[0, 50]].astype(float) - vectors[int(neighbour.id[1:])]
        assert neighbour.distance == pytest.approx(np.linalg.norm(gaps, axis=1).min())
        assert neighbour.columns["z"] < 0.1
    scores = [neighbour.score for neighbour in result.neighbours]
    assert scores == sorted(scores, reverse=True)


def test_max_distance_keeps_all_that_are_near_an_example(hidden):
    index, vectors = hidden
    near = np.linalg.norm(vectors[:, None] - vectors[[0, 50]], axis=2).min(axis=1) <= 5.5
    found = ids_of(index.search(like=["g00000", "g00050"], max_distance=5.5).neighbours)
    assert len(found) > 3
    assert set(found) == set(np.array(names(COUNT))[near]) - {"g00000", "g00050"}


def test_a_counter_example_pushes_the_search_away(tmp_path):
    index = vector_index(tmp_path, [0, -1, -1.2, 1.3, 9, 10])
    assert index.search(id="g00000", k=2).neighbours[1].id == "g00002"
    assert index.search(id="g00000", unlike="g00001").neighbours[0].id == "g00003"
    index.remove("g00003")
    assert len(index.search(id="g00000", unlike="g00001").neighbours) == 3
    assert index.search(like=names(3) + names(6)[4:]).neighbours == []


def test_images_mark_as_their_ids_do(survey, images):
    by_id = survey.search(like=["sim0000", "sim0004"], unlike="sim0008", k=100)
    by_file = survey.search(
        like=[images / "sim0000.jpg", str(images / "sim0004.jpg")], unlike=images / "sim0008.jpg", k=100
    )
    assert len(by_id.neighbours) == 77
    assert ids_of(by_file.neighbours) == ids_of(by_id.neighbours)
    assert survey.search_many(like=np.array(["sim0000", "sim0004"]), unlike="sim0008", k=100) == [by_id]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"like": "nowhere"}, "'nowhere' is neither an id"),
        ({"unlike": "sim0000"}, "give one query"),
        ({"id": "sim0000", "unlike": "sim0000"}, "sim0000 is both wanted"),
    ],
)
def test_refusals(survey, options, message):
    with pytest.raises(GalindexError, match=message):
        survey.search(**options)


def test_examples_may_be_ids_as_a_fits_table_gives_them(hidden):
    index, _ = hidden
    assert index.search(like=np.array([b"g00000", b"g00050"])) == index.search(like=["g00000", "g00050"])
