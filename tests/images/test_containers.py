"""Archives, and files that hold many images."""

import bz2
import json
import shutil
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from galindex.errors import BadImageError, GalindexError
from galindex.images.loading import read
from tests.images.samples import discover, encoded, fits_bytes, flux, read_one, rgb, write

CUBES = np.array([[flux(seed=3 * row + band) for band in range(3)] for row in range(4)])


def assert_cubes(sources, planes=slice(None)):
    for source, cube in zip(sources, CUBES, strict=True):
        np.testing.assert_array_equal(read(source).pixels, np.dstack(cube[planes]))


def test_bzip2(tmp_path):
    (source,) = discover([write(tmp_path / "a.fits.bz2", bz2.compress(fits_bytes(flux()))).parent])
    assert source.id == "a"
    np.testing.assert_array_equal(read(source).pixels[::-1, :, 0], flux())


@pytest.mark.parametrize("format", ["zip", "tar", "gztar", "bztar"])
def test_an_archive_reads_as_its_folder_does(tmp_path, format):
    for number, name in enumerate(["spiral/a_g", "spiral/a_r", "spiral/a_r_err", "round/b_r", "round/b_g"]):
        write(tmp_path / "plain/set" / f"{name}.fits", fits_bytes(flux(seed=number)))
    write(tmp_path / "plain/set/spiral/._a_g.fits", b"a resource fork")
    archive = shutil.make_archive(tmp_path / "packed/set", format, tmp_path / "plain")

    def seen(path):
        return {(one.id, one.folder, read(one).pixels.tobytes()) for one in discover([path], bands="g,r")}

    assert len(seen(archive)) == 2
    assert seen(archive) == seen(tmp_path / "plain/set")
    assert len([*(tmp_path / "packed").iterdir()]) == 1


def test_a_member_past_the_size_limit_is_refused_unread(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.fits", bytes(1 << 20))
    monkeypatch.setattr("galindex.images.refusal.MAX_CUTOUT_BYTES", 1 << 19)
    with pytest.raises(BadImageError, match=r"a\.zip/a\.fits.*MiB"):
        read_one(tmp_path / "a.zip")


def test_a_damaged_archive_is_named(tmp_path):
    (error,) = discover([write(tmp_path / "a.zip", b"PK\x03\x04 cut short")])
    assert "a.zip" in error.item


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tmp_path, save):
    save(tmp_path / "a.npz", images=CUBES, ids=np.arange(4) + 2**60, labels=list("abab"), z=np.ones(4))
    sources = [*discover([tmp_path])]
    assert [(one.id, one.label) for one in sources] == [(str(2**60 + n), "abab"[n]) for n in range(4)]
    assert_cubes(sources)


@pytest.mark.parametrize(("name", "good"), [("image_array", True), ("image_flux", False)])
def test_multimodal_universe(tmp_path, name, good):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file[name], file["object_id"] = CUBES, [b"w", b"x", b"y", b"z"]
        file["image_band"] = [[b"DES-G", b"DES-R", b"DES-Z"]] * 4
        file["image_mask"], file["image_ivar"] = np.full((4, 32, 32), good), np.ones_like(CUBES)
        file["ra"], file["dec"] = np.arange(4.0), -np.arange(4.0)
    assert_cubes(discover([tmp_path], bands="z,g"), [0, 2])
    with h5py.File(tmp_path / "a.hdf5", "a", locking=False) as file:
        file["image_mask"][3, 1, 2] = not good
    cutout = read(last := [*discover([tmp_path])][-1])
    assert (last.id, cutout.bands, cutout.ra, cutout.dec) == ("z", ("g", "r", "z"), 3, -3)
    assert np.argwhere(~cutout.valid).tolist() == [[1, 2]]


def test_any_dataset_can_be_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["train/stamps"], file["train/psf"] = CUBES, np.ones_like(CUBES)
    (error,) = discover([tmp_path / "a.h5"])
    assert "train/psf, train/stamps" in error.reason
    assert_cubes(discover([tmp_path], hdu="stamps"))


def test_parquet_of_encoded_pictures_with_class_names(tmp_path):
    cells = [{"bytes": encoded(rgb(seed=row)), "path": f"g{row}.png"} for row in range(40)]
    features = {"info": {"features": {"label": {"names": ["round", "spiral"]}}}}
    table = pa.table({"image": cells, "label": [0, 1] * 20}, metadata={"huggingface": json.dumps(features)})
    pyarrow.parquet.write_table(table, tmp_path / "train.parquet", row_group_size=25)
    pyarrow.parquet.write_table(pa.table({"id": [1]}), tmp_path / "catalogue.parquet")
    sources = [*discover([tmp_path])]
    assert [(one.id, one.label) for one in sources[-2:]] == [("g38", "round"), ("g39", "spiral")]
    for row in 39, 0, 24, 25, 17:
        np.testing.assert_array_equal(read(sources[row]).pixels, rgb(seed=row)[..., ::-1])
    with pytest.raises(GalindexError, match="no images"):
        discover([tmp_path / "cat*"])


def test_parquet_of_flux(tmp_path):
    cells = [{"band": ["g", "r", "z"], "flux": cube.tolist()} for cube in CUBES]
    pyarrow.parquet.write_table(pa.table({"image": cells, "object_id": list("wxyz")}), tmp_path / "a.parquet")
    assert_cubes(discover([tmp_path], bands="r,z"), [1, 2])
