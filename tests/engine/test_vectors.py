import numpy as np
import pyarrow as pa
import pytest

from galindex import GalindexError, IngestReport
from tests.engine.support import build, contents, nearest, save

LINE = np.array([[0, 0], [3, 4], [6, 8], [30, 40]], dtype=np.float32)


def table(*ids, **columns):
    return pa.table({"id": ids, **columns})


@pytest.fixture
def own(folder):
    return build(vectors=LINE, labels=table(*"abcd"), index=folder)


def test_unlabelled_vectors_keep_their_geometry(own):
    assert [(one.id, one.distance) for one in own.search(id="a").neighbours] == [
        ("b", 5),
        ("c", 10),
        ("d", 50),
    ]
    assert nearest(own, np.array([30, 41])) == ("d", 1)


def test_a_file_without_a_table_is_numbered_by_row(folder, tmp_path, cli):
    np.save(tmp_path / "v.npy", np.asfortranarray(LINE.astype(">f8")))
    assert cli("build", "--vectors", tmp_path / "v.npy", "--index", folder, "--config", "paper").status == 0
    assert nearest(build(index=folder), LINE[2]) == ("2", 0)


def test_run_again_it_takes_new_values_for_the_same_ids(own):
    build(vectors=LINE, labels=table(*"abcd", mag=[1, 2, 3, 4]), index=own.folder)
    assert (len(own), own.galaxy("c").columns, own.info(check=True)["ingest_run"]) == (4, {"mag": 3}, 1)


@pytest.mark.parametrize(("vectors", "ids"), [(LINE, "wxyz"), (LINE, "dcba"), (LINE + 1, "abcd")])
def test_other_ids_or_vectors_are_other_sources(own, vectors, ids):
    before = contents(own.folder)
    with pytest.raises(GalindexError, match="other sources"):
        build(vectors=vectors, labels=table(*ids), index=own.folder)
    assert contents(own.folder) == before


def test_ingest_adds_replaces_and_updates(own):
    report = own.ingest(vectors=np.array([[0, 0], [1, 0], [2, 0]]), labels=table(*"abe", mag=[1, 2, 3]))
    assert report == IngestReport(added=1, replaced=1, unchanged=1, updated=1)
    assert [(one.id, one.distance) for one in own.search(id="a", k=2).neighbours] == [("b", 1), ("e", 2)]


@pytest.mark.parametrize(
    ("vectors", "ids", "message"),
    [
        (LINE, "wxwz", "the id 'w' is in 2 rows"),
        (LINE, "xyz", "4 rows and the catalogue has 3"),
        (np.array([[0, 0], [1, np.nan]]), "yz", r"row 1 .*'z'.*not finite"),
        (np.array([[1e300, 0]]), "z", "row 0"),
        (np.zeros(2), "yz", r"shape \(2,\)"),
        (np.zeros((1, 9000)), "z", "the limit is 4,096"),
        ("absent.npy", "z", r"absent\.npy cannot be read"),
    ],
)
def test_bad_vectors_are_refused_before_any_is_stored(own, tmp_path, vectors, ids, message):
    with pytest.raises(GalindexError, match=message):
        build(vectors=vectors, labels=table(*ids), index=tmp_path / "new")
    with pytest.raises(GalindexError, match=message):
        own.ingest(vectors=vectors, labels=table(*ids))
    assert (len(own), (tmp_path / "new").exists()) == (4, False)


def test_vectors_and_images_do_not_mix(own, tmp_path):
    image = save(tmp_path / "g.png", 1)
    pictures = build(image, index=tmp_path / "pictures")
    for attempt, message in [
        (lambda: own.search(image), "holds your own vectors"),
        (lambda: own.ingest(image), "holds your own vectors"),
        (lambda: own.ingest(vectors=LINE), "needs a table"),
        (lambda: own.ingest(vectors=np.zeros((1, 3)), labels=table("z")), "3 dimensions"),
        (lambda: pictures.ingest(vectors=LINE, labels=table(*"wxyz")), "holds images"),
        (lambda: build(image, index=own.folder), "other sources"),
        (lambda: build(image, vectors=LINE, index=own.folder), "not both"),
    ]:
        with pytest.raises(GalindexError, match=message):
            attempt()


def test_ids_longer_than_a_key_stay_distinct(folder):
    ids = ["é" * 600 + end for end in "abcd"]
    assert (
        build(vectors=LINE, labels=table(*ids), index=folder).search(id=ids[0], k=1).neighbours[0].id
        == ids[1]
    )


def test_classes_cannot_pile_up_over_several_tables(own):
    def add(prefix):
        names = [f"{prefix}{number}" for number in range(600)]
        own.ingest(vectors=np.zeros((600, 2)), labels=table(*names, label=names))

    add("x")
    with pytest.raises(GalindexError, match="more than 1,000 classes"):
        add("y")
    assert len(own) == 604
