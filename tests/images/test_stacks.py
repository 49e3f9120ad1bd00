import tracemalloc

import h5py
import numpy as np
import pytest

from galindex.errors import BadImageError
from galindex.images.loading import read, read_array, read_bytes
from tests.images.samples import discover, flux, read_one, rgb

PICTURES = np.stack([rgb(seed=seed) for seed in range(3)])


def save_hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return path


def test_galaxy10_layout(tmp_path):
    path = save_hdf5(
        tmp_path / "g10.h5", images=PICTURES, ans=[4, 0, 9], ra=[1.0, 2, 3], dec=[-1, -2, np.nan]
    )
    sources = list(discover([path]))
    assert [(source.id, source.label) for source in sources] == [
        ("g10_0", "4"),
        ("g10_1", "0"),
        ("g10_2", "9"),
    ]
    assert len({source.location for source in sources}) == 3
    cutout = read(sources[1])
    assert (cutout.ra, cutout.dec, read(sources[2]).ra) == (2, -2, None)
    np.testing.assert_array_equal(cutout.pixels, PICTURES[1, ..., ::-1])


@pytest.mark.parametrize("ids", [[b"007", b"a", b"b"], [1237648720693755918, 2, 3]])
def test_ids_come_from_the_file_exactly(tmp_path, ids):
    first = next(discover([save_hdf5(tmp_path / "a.h5", images=PICTURES, id=ids)]))
    assert first.id in ("007", "1237648720693755918")


@pytest.mark.parametrize(
    ("datasets", "reason"),
    [
        ({"images": PICTURES, "id": [1.0, 2, 3]}, "floats"),
        ({"a": PICTURES, "b": PICTURES}, "found: a, b"),
        ({"images": h5py.ExternalLink("other.h5", "images")}, "found: none"),
    ],
)
def test_unusable_hdf5_is_skipped(tmp_path, datasets, reason):
    save_hdf5(tmp_path / "other.h5", images=PICTURES)
    (error,) = discover([save_hdf5(tmp_path / "a.h5", **datasets)])
    assert reason in error.reason


@pytest.mark.parametrize(
    ("shape", "bands", "count", "planes"),
    [
        ((16, 20), None, 1, 1),
        ((5, 16, 20), None, 1, 5),
        ((16, 20, 5), None, 1, 5),
        ((5, 16, 20), "r", 5, 1),
        ((9, 16, 20), None, 9, 1),
        ((2, 3, 16, 20), "g,r,z", 2, 3),
        ((2, 16, 20, 3), None, 2, 3),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_npy_shapes(tmp_path, shape, bands, count, planes, order):
    array = np.random.default_rng(0).normal(size=shape).astype(">f4", order=order)
    np.save(tmp_path / "a.npy", array)
    sources = list(discover([tmp_path], bands=bands))
    cutout = read(sources[-1])
    assert (len(sources), cutout.pixels.shape, cutout.linear) == (count, (16, 20, planes), True)
    assert cutout.pixels[-1, -1, -1] == array.flat[-1]


def test_a_stack_is_not_loaded_whole(tmp_path):
    stack = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (20_000, 32, 32, 3))
    stack[0] = rgb()
    tracemalloc.start()
    read(next(discover([tmp_path])))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < stack.nbytes / 10


def test_a_rewritten_stack_is_opened_again(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, PICTURES)
    first, _, last = discover([path])
    np.save(path, PICTURES[1:])
    np.testing.assert_array_equal(read(first).pixels, PICTURES[1, ..., ::-1])
    with pytest.raises(BadImageError, match="no longer"):
        read(last)
    with pytest.raises(BadImageError, match="stack of 2"):
        read_bytes(path.read_bytes(), "a")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    assert "pickled" in next(discover([tmp_path])).reason


@pytest.mark.parametrize(
    "array", [rgb() / 255, rgb().astype(np.float32), np.moveaxis(rgb(), 2, 0), rgb()[None]]
)
def test_a_picture_is_the_same_in_any_number_type(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    for cutout in (read_array(array), read_one(tmp_path)):
        assert not cutout.linear
        np.testing.assert_array_equal(cutout.pixels, rgb()[..., ::-1], strict=True)


@pytest.mark.parametrize("array", [flux(), np.abs(flux()) / 60, np.abs(flux()) * 1e-12, np.abs(flux())])
def test_other_floats_are_linear(array):
    assert read_array(array).linear


def test_nan_and_masked_values_are_invalid_and_the_array_is_untouched():
    array = np.ma.masked_array(flux(), np.eye(32, k=30))
    array[5, 5] = np.nan
    assert np.argwhere(~read_array(array).valid).tolist() == [[0, 30], [1, 31], [5, 5]]
    assert np.isnan(array[5, 5])
    grey = rgb()[..., 0].copy()
    assert not np.shares_memory(read_array(grey).pixels, grey)
