"""The library takes what a notebook has to hand: table columns, NumPy scalars and lists."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from galindex.inputs.inputs import Inputs
from tests.engine.support import build, picture


@pytest.mark.parametrize("dtype", [str, bytes])
def test_paths_and_ids_may_be_table_columns(index, images, dtype):
    names = ["g001", "g002"]
    paths = np.array([str(images / f"{name}.png") for name in names], dtype)
    assert [one.query for one in index.classify(Table({"file": paths})["file"], workers=1)] == names
    assert [one.query for one in index.search_many(ids=np.array(names, dtype))] == names


def test_a_number_is_an_id(folder):
    with build(vectors=np.eye(4), index=folder) as index:
        assert (index.remove(np.int64(1)), "1" in index, len(index)) == (1, False, 3)


def test_pixels_serve_in_place_of_paths(index):
    assert [one.votes for one in index.classify(picture(1))] == [index.search(picture(1)).votes]


def test_bands_may_be_a_list(tmp_path):
    fits.writeto(tmp_path / "a.fits", np.ones((3, 16, 16)))
    listed, written = (
        [*Inputs([str(tmp_path)], {"bands": b}, None).sources()] for b in (["g", "r", "z"], "g,r,z")
    )
    assert listed == written
    assert listed[0].part["bands"] == ["g", "r", "z"]


def test_the_size_of_a_cut_may_be_a_numpy_integer(tmp_path, folder):
    y, x = np.mgrid[-100:100, -100:100]
    field = 50 * np.exp(-np.hypot(x, y) / 5) + np.random.default_rng(0).normal(size=x.shape)
    fits.writeto(tmp_path / "field.fits", field)
    with build(tmp_path / "field.fits", index=folder, cut="detect", cutout_size=np.int64(48)) as index:
        assert len(index) == 1
