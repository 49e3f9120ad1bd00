"""Finding a galaxy by what is typed, paging, and pictures."""

import io
import shutil

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image

import galindex
from galindex import GalindexError
from galindex.errors import NearMissError
from galindex.simulation import simulate_flux
from tests.hunting.samples import ids_of, names, vector_index, write_table


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    ids = ["NGC4321", "IC0495", "UGC 1", "ugc001", "MCG-01-02"]
    ra, dec = [185.728458, 122.08, 1, 2, 10.5], [15.821806, 9.01, 1, 2, -0.5]
    return vector_index(tmp_path_factory.mktemp("named"), range(5), ids=ids, ra=ra, dec=dec)


@pytest.mark.parametrize(
    ("id", "texts"),
    [
        (
            "NGC4321",
            [
                "NGC 4321",
                " ngc4321",
                "12:22:54.83+15:49:18.5",
                "J122254.83+154918.5",
                "SDSS J122254.83+154918.5",
            ],
        ),
        (
            "NGC4321",
            [
                "185.7285° +15.8218°",
                "12 22 54.83 15 49 18.5",
                "12h22m54.8s, +15°49′18″",
                "RA=185.7285 Dec=15.8218",
            ],
        ),
        ("IC0495", ["IC 495", "ic_0495"]),
        ("MCG-01-02", ["mcg –1–2", "10.5 –0.5", "00:42:00 −00:30:00", "00 42 00.0 – 00 30 00"]),
        ("ugc001", ["ugc001"]),
    ],
)
def test_names_and_positions_as_people_type_them(named, id, texts):
    assert [named.find(text).id for text in texts] == [id] * len(texts)


def test_what_is_not_found_says_why(named):
    for text, message in (
        ("UGC1", "could be"),
        ("NGC 432", "no galaxy with id"),
        (".*", "no galaxy with id"),
    ):
        with pytest.raises(GalindexError, match=message):
            named.find(text)
    with pytest.raises(NearMissError) as missed:
        named.find("185.74 15.82")
    assert missed.value.nearest == "NGC4321"


@pytest.mark.parametrize("seed", [None, 3])
def test_pages_neither_repeat_nor_skip_when_the_index_changes(tmp_path, seed):
    index = vector_index(tmp_path, range(50))
    first = index.browse(count=20, seed=seed)
    index.ingest(vectors=np.ones((9, 1)), labels=write_table(tmp_path / "new.csv", id=[*"abcdefghi"]))
    index.remove(first.galaxies[-4:])
    rest = index.browse(count=50, seed=seed, after=first.end)
    assert sorted(id for id in ids_of(first.galaxies + rest.galaxies) if len(id) > 1) == names(50)
    assert rest.end is None


def test_every_example_filter_finds_something(survey, tmp_path):
    odd = vector_index(
        tmp_path, range(3), **{"a b": [1e-9, 2e-9, 3e-9], "class": ['x"', "y", "y"], "n": [-995] * 3}
    )
    for index in (survey, odd):
        assert all(index.browse(where=where).total for where in index.example_filters().values())
    assert {"a b", "class", "n"} <= odd.example_filters().keys()
    assert {"label", "redshift"} <= survey.example_filters().keys()


def test_an_index_built_again_has_another_revision(tmp_path):
    first = vector_index(tmp_path, [0, 1, 2]).revision
    shutil.rmtree(tmp_path / "index")
    assert vector_index(tmp_path, [0, 1, 7]).revision != first


def test_the_map_stays_put_after_a_small_ingest(tmp_path):
    rng = np.random.default_rng(0)
    vectors = 6 * rng.normal(size=(5, 8))[np.arange(420) % 5] + rng.normal(size=(420, 8))
    before = (index := vector_index(tmp_path, vectors[:400])).map()
    index.ingest(vectors=vectors[400:], labels=write_table(tmp_path / "new.csv", id=names(420)[400:]))
    after = index.map()
    assert np.hypot(after.x[:400] - before.x, after.y[:400] - before.y).mean() < 0.1


def test_outliers_say_how_many_there_are_and_were_checked(tmp_path):
    labels = np.repeat(["a", "b"], 50)
    labels[[3, 20, 70]] = ["b", "b", "a"]
    index = vector_index(tmp_path, np.repeat([0, 1000], 50) + np.arange(100), label=labels)
    found, none = index.outliers(count=2).mislabelled, index.outliers(k=200).mislabelled
    assert (len(found), found.total, found.checked, none.checked) == (2, 3, 100, 0)


def test_a_picture_is_of_the_original_while_that_is_the_same_galaxy(images, tmp_path):
    files = [shutil.copy(images / f"sim000{number}.jpg", tmp_path) for number in range(3)]
    index = galindex.build(files, index=tmp_path / "index")

    def seen(**options):
        return Image.open(io.BytesIO(index.picture("sim0000", zoom=0.01, **options)))

    whole = np.asarray(seen().resize((64, 64), Image.Resampling.BOX), float)
    assert np.abs(whole - np.asarray(Image.open(files[0]))).mean() < 2
    assert np.mean(seen(stretch=1)) > np.mean(seen()) > np.mean(seen(stretch=-1))
    assert np.abs(np.subtract(seen(overlay=True), seen(), dtype=int)).max() > 100
    shutil.move(files[1], files[0])
    assert (index.picture("sim0000"), index.picture("sim0001")) == (None, None)


def test_files_of_single_bands_are_joined(tmp_path):
    rng = np.random.default_rng(0)
    for name in "abc":
        for band, plane in zip("gri", np.moveaxis(simulate_flux("spiral", rng, 64), 2, 0), strict=True):
            fits.writeto(tmp_path / f"{name}_{band}.fits", plane)
    files = {file.name: file.read_bytes() for file in sorted(tmp_path.glob("b_*"))}
    index = galindex.build(tmp_path, index=tmp_path / "index", bands="g,r,i")
    result = index.search(index.read(files))
    assert (result.query, result.neighbours[0].id, result.neighbours[0].distance) == ("b", "b", 0)
    assert galindex.build(tmp_path / "a_g.fits", index=tmp_path / "plain").read(files).bands == (
        "g",
        "r",
        "i",
    )
    with pytest.raises(GalindexError, match="of one galaxy"):
        index.read({"a_g.fits": files["b_g.fits"], "c_r.fits": files["b_r.fits"]})
