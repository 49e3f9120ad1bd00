import shutil
import threading
from collections import Counter
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from astropy.coordinates import SkyCoord

from galindex import BadImageError, GalindexError
from tests.hunting.samples import ids_of, names, vector_index

COUNT = 3000


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    """Random vectors across RA = 0; a quarter have no label, and every eleventh has been removed."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(COUNT, 6)).astype(np.float32)
    columns = {
        "label": rng.choice(["a", "b", "c", ""], COUNT),
        "ra": rng.uniform(-0.2, 0.2, COUNT) % 360,
        "dec": rng.uniform(59.9, 60.1, COUNT),
        "z": rng.random(COUNT),
    }
    index = vector_index(tmp_path_factory.mktemp("field"), vectors, **columns)
    ids, present = np.array(names(COUNT)), np.arange(COUNT) % 11 != 10
    index.remove(ids[~present])

    def ranked(row, allowed=True):
        distances = np.linalg.norm(vectors.astype(float) - vectors[row], axis=1)
        order = np.argsort(distances)
        order = order[(present & allowed)[order] & (order != row)]
        return order, distances[order]

    return SimpleNamespace(index=index, ids=ids, ranked=ranked, vectors=vectors, **columns)


@pytest.mark.parametrize("limit", [0.5, 0.02, 0.001])
def test_a_filter_gives_the_exact_nearest_that_pass(field, limit):
    rows, distances = field.ranked(0, field.z < limit)
    result = field.index.search(id=field.ids[0], where=f"z < {limit}")
    assert ids_of(result.neighbours) == list(field.ids[rows[:20]])
    assert [one.distance for one in result.neighbours] == pytest.approx(distances[:20])
    assert result.votes == field.index.search(id=field.ids[0]).votes


def test_the_vote_is_among_the_nearest_labelled_galaxies(field):
    queries = [row for row in range(40) if row % 11 != 10]
    for row, result in zip(queries, field.index.search_many(ids=field.ids[queries], k=7), strict=True):
        votes = Counter(field.label[field.ranked(row, field.label != "")[0][:7]])
        assert result.votes == votes
        assert (result.type, result.confidence) == (max(votes, key=votes.get), max(votes.values()) / 7)
        assert result == field.index.search(id=field.ids[row], k=7)


@pytest.mark.parametrize("labels", [["z", "a", "a", "z"], ["a", "z", "z", "a"]])
def test_a_tied_vote_goes_to_the_nearest_member(tmp_path, labels):
    result = vector_index(tmp_path, [1, 2, 3, 4], label=labels).search(np.zeros(1), k=4)
    assert (result.type, result.confidence) == (labels[0], 0.5)


def test_equal_distances_are_ordered_by_id(tmp_path):
    index = vector_index(tmp_path, [1, -1, 1, 0], ids=["c", "b", "a", "q"])
    result = index.search(id="q", k=2)
    assert ids_of(result.neighbours) == ["a", "b"]
    assert (result.type, result.confidence, result.votes) == (None, None, {})


@pytest.mark.parametrize("k", [None, 5, 2000])
def test_max_distance(field, k):
    rows, distances = field.ranked(1)
    expected = field.ids[rows[distances <= distances[60] + 1e-6]][:k]
    found = field.index.search(id=field.ids[1], max_distance=distances[60] + 1e-6, k=k)
    assert ids_of(found.neighbours) == list(expected)


def test_class_first_lists_the_voted_type_and_then_the_rest(field):
    result = field.index.search(id=field.ids[2], class_first=True, where="z < 0.01")
    same, rest = (
        field.ranked(2, (field.z < 0.01) & ((field.label == result.type) == wanted))[0] for wanted in (1, 0)
    )
    assert 0 < len(same) < 20
    assert ids_of(result.neighbours) == list(field.ids[[*same, *rest][:20]])


def test_exclude_within_leaves_out_of_list_and_vote(field):
    sky = SkyCoord(field.ra, field.dec, unit="deg")
    far = sky.separation(sky[3]).arcsec > 300
    result = field.index.search(id=field.ids[3], exclude_within=300)
    assert ids_of(result.neighbours) == list(field.ids[field.ranked(3, far)[0][:20]])
    assert result.votes == Counter(field.label[field.ranked(3, far & (field.label != ""))[0][:20]])
    assert result.neighbours != field.index.search(id=field.ids[3]).neighbours


def test_search_by_position(field):
    assert field.index.search(ra=field.ra[4], dec=field.dec[4] + 1e-5) == field.index.search(id=field.ids[4])


def test_search_by_sexagesimal_position(field):
    ra, dec = SkyCoord(field.ra[5], field.dec[5], unit="deg").to_string("hmsdms", sep=":").split()
    assert field.index.search(ra=ra, dec=dec).query == field.ids[5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ra": 0, "dec": 60.5}, r"within 10 arcsec of 0, 60.5; the nearest is g\d+"),
        ({"ra": 180, "dec": 0}, "nor within a degree"),
        ({"ra": 10}, "both ra and dec"),
        ({"ra": 0, "dec": 60, "radius": -1}, "radius is -1"),
        ({"id": "g00010"}, "no galaxy with id 'g00010'"),
        ({}, "give one query"),
        ({"id": "g00000", "k": 0}, "k is 0"),
        ({"id": "g00000", "max_distance": -1}, "max_distance is -1"),
        ({"id": "g00000", "where": "mass > 1"}, "mass"),
        ({"image": "a.jpg"}, "holds your own vectors"),
        ({"image": np.zeros(6), "exclude_within": 5}, "no sky position"),
    ],
)
def test_refusals(field, options, message):
    with pytest.raises(GalindexError, match=message):
        field.index.search(**options)


def test_a_removed_galaxy_is_not_found_by_position(field):
    with pytest.raises(GalindexError, match="no indexed galaxy"):
        field.index.search(ra=field.ra[10], dec=field.dec[10], radius=0.01)


def test_a_kept_error_does_not_keep_other_threads_waiting(survey, images):
    with pytest.raises(BadImageError, match="position") as kept:
        survey.search_many(images / "sim0000.jpg", exclude_within=5)
    other = threading.Thread(target=len, args=[survey], daemon=True)
    other.start()
    other.join(30)
    assert not other.is_alive(), kept


def test_an_indexed_file_is_listed_but_does_not_vote(survey, images):
    by_file, by_id = survey.search(images / "sim0003.jpg", k=1), survey.search(id="sim0003", k=1)
    assert (by_file.neighbours[0].id, by_file.neighbours[0].distance) == ("sim0003", 0)
    assert by_file.votes == {by_id.neighbours[0].label: 1}
    everyone = survey.search(images / "sim0003.jpg", k=1000)
    assert (len(everyone.neighbours), sum(everyone.votes.values())) == (80, 79)


def test_a_cutout_is_searched_as_its_file_is(survey, images):
    cutout = survey.read((images / "sim0005.jpg").read_bytes(), "sim0005.jpg")
    assert survey.search(cutout) == survey.search(images / "sim0005.jpg")


def test_classify_agrees_with_search_and_skips_bad_files(survey, images, tmp_path):
    shutil.copy(images / "sim0001.jpg", tmp_path)
    (tmp_path / "broken.jpg").write_bytes(b"not a picture")
    [typed], searched = survey.classify(tmp_path, workers=1), survey.search(id="sim0001")
    assert (typed.query, typed.type, typed.votes) == ("sim0001", searched.type, searched.votes)
    with pytest.raises(GalindexError, match="no usable image"):
        survey.classify(tmp_path / "broken.jpg")


def test_the_type_of_a_foreign_picture_is_withheld(survey, images):
    picture = cv2.imread(str(images / "sim0001.jpg")).astype(int) + np.array([170, 0, 90])
    result = survey.search(np.clip(picture, 0, 255).astype(np.uint8), k=20)
    assert (result.unusual, result.type, result.confidence) == (True, None, None)
    assert "no labelled galaxy" in result.withheld
    assert sum(result.votes.values()) == 20


def test_one_band_is_refused_where_types_rest_on_colour(survey, images):
    with pytest.raises(BadImageError, match="one band"):
        survey.search(cv2.imread(str(images / "sim0001.jpg"), cv2.IMREAD_GRAYSCALE))


def test_a_catalogue_column_cannot_replace_a_result(tmp_path):
    index = vector_index(tmp_path, [0, 1, 5], distance=[7, 8, 9], score=[70, 80, 90])
    row = index.search(like="g00000").to_rows()[0]
    assert (row["distance"], row["distance_catalogue"], row["score_catalogue"]) == (1, 8, 80)


def test_explain_names_shared_extremes_and_the_widest_gaps(tmp_path):
    index = vector_index(tmp_path, [[5, 0, 2, 0.1], [5.5, 0, -2, 0.1], [-20, 9, 9, 9]])
    [neighbour] = index.search(id="g00000", k=1, explain=True).neighbours
    assert [one.name for one in neighbour.alike] == ["v0", "v3"]
    assert neighbour.to_dict()["unlike"] == [{"name": "v2", "query": 2, "neighbour": -2, "words": ""}]
    assert neighbour.to_row()["unlike"] == "v2 (+2.0, -2.0)"
    assert "alike" not in index.search(id="g00000").neighbours[0].to_dict()


def test_explain_uses_the_selected_features_names(survey):
    [neighbour] = survey.search(id="sim0000", k=1, explain=True).neighbours
    named = {one.name for one in neighbour.alike + neighbour.unlike}
    assert named
    assert named <= set(survey.info()["selected"])


def test_browse_pages_through_what_passes(field):
    passing = sorted(field.ids[[0, *field.ranked(0)[0]]][field.z[[0, *field.ranked(0)[0]]] < 0.01])
    pages = [field.index.browse(count=10, start=start, where="z < 0.01") for start in range(0, 60, 10)]
    assert [name for page in pages for name in ids_of(page.galaxies)] == passing[::-1]
    assert pages[0].total == len(passing)
    shuffled = ids_of(field.index.browse(where="z < 0.01", seed=1).galaxies)
    assert sorted(shuffled) == passing != shuffled
