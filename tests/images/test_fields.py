import gzip

import numpy as np
import pytest
from astropy.io import fits
from skimage.data import hubble_deep_field

from galindex.errors import BadImageError
from galindex.images import detection, loading
from galindex.images.loading import read
from tests.images.samples import TAN, blob, discover, encoded, fits_bytes, write

SHAPE = (300, 400)
OBJECTS = [(60, 50, 3), (250, 150, 12), (120, 240, 4), (145, 240, 4)]  # x, y from the top, width
FIELD = np.random.default_rng(0).normal(100, 1, SHAPE) + sum(60 * blob(SHAPE, *item) for item in OBJECTS)
STORED = FIELD[::-1].astype(np.float32)
WCS = TAN | {"CRPIX1": 1, "CRPIX2": 300}


def sky(x, y):
    return 150 - 1e-4 * x, -1e-4 * y


@pytest.fixture
def field(tmp_path):
    return write(tmp_path / "field.fits", fits_bytes(STORED, **WCS))


@pytest.mark.parametrize(
    "data",
    [
        fits_bytes(STORED, **WCS),
        gzip.compress(fits_bytes(STORED, **WCS), 1),
        fits_bytes(
            None, fits.CompImageHDU(STORED, fits.Header(WCS), compression_type="GZIP_1", quantize_level=0)
        ),
    ],
    ids=["plain", "gzip", "tiles"],
)
def test_boxes_are_centred_on_positions(tmp_path, data):
    positions = [("a", *sky(60, 50)), ("edge", *sky(5, 150)), ("antipode", 330, 0), ("nan", np.nan, 0)]
    *off, a, edge = discover([write(tmp_path / "f.fits", data)], positions=positions, cutout_size=21)
    assert [error.item for error in off] == ["antipode", "nan"]
    cutout = read(a)
    np.testing.assert_array_equal(cutout.pixels[..., 0], STORED[::-1][40:61, 50:71])
    assert (cutout.ra, cutout.dec) == pytest.approx(sky(60, 50), abs=1e-6)
    assert read(edge).valid.all(axis=0).tolist() == [False] * 5 + [True] * 16


def test_each_position_is_cut_from_the_field_that_holds_it_best(field):
    shifted = STORED.copy()
    shifted[:100] = np.nan
    other = write(field.with_name("other.fits"), fits_bytes(shifted, **WCS | {"CRPIX1": -199}))
    positions = [("west", *sky(390, 100)), ("east", *sky(210, 150)), ("gap", *sky(390, 220))]
    paths = {source.id: source.path for source in discover([field.parent], positions=positions)}
    assert paths == {"west": str(other), "east": str(field), "gap": str(field)}


def test_box_size_follows_the_object(field):
    positions = [(str(width), *sky(x, y)) for x, y, width in OBJECTS[:2]]
    small, large = (len(read(source).pixels) for source in discover([field], positions=positions))
    assert 32 <= small < 45
    assert 90 < large < 150


def test_box_grows_to_hold_a_large_galaxy(tmp_path):
    shape = (700, 700)
    image = np.random.default_rng(0).normal(size=shape) + 50 * blob(shape, 350, 349, 50)
    path = write(tmp_path / "a.fits", fits_bytes(image, **TAN | {"CRPIX1": 351, "CRPIX2": 351}))
    assert 300 < len(read(*discover([path], positions=[("a", 150, 0)])).pixels) < 520


def test_box_size_changes_the_part_but_not_the_location(field):
    small, large = (next(discover([field], detect=True, cutout_size=size)) for size in (32, 64))
    assert small.location == large.location
    assert small.part != large.part


@pytest.mark.parametrize("tile_side", [2048, 250])
def test_detection_finds_each_object_once(field, monkeypatch, tile_side):
    monkeypatch.setattr(detection, "TILE_SIDE", tile_side)
    ids = sorted(source.id for source in discover([field], detect=True))
    assert ids == sorted(f"field_x{x}_y{y}" for x, y, _ in OBJECTS)


def test_hubble_deep_field_is_decoded_once(tmp_path, monkeypatch):
    path = write(tmp_path / "hdf.jpg", encoded(hubble_deep_field(), "JPEG", quality=95))
    opened, open_images = [], loading.open_images
    monkeypatch.setattr(loading, "open_images", lambda *given: opened.append(1) or open_images(*given))
    sources = list(discover([path], detect=True))
    cutouts = [read(source) for source in sources]
    assert 200 < len(cutouts) < 800
    assert len(opened) == 1
    boxes = [source.part["box"] for source in sources]
    (spiral,) = [box for box in boxes if np.hypot(box["x"] - 123, box["y"] - 400) < 12]
    assert 50 < spiral["size"] < 100


def test_fields_that_cannot_be_cut_say_why(tmp_path):
    path = write(tmp_path / "a.fits", fits_bytes(np.random.default_rng(0).normal(size=SHAPE)))
    assert "WCS" in next(discover([path], positions=[("a", 1, 1)])).reason
    (error,) = discover([path], detect=True)
    assert isinstance(error, BadImageError)
    assert "no object" in error.reason
