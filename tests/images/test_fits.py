import gzip

import numpy as np
import pytest
from astropy.io import fits

from galindex.errors import BadImageError
from galindex.images.cutout import COLOUR_BANDS
from galindex.images.loading import read_bytes
from tests.images.samples import TAN, extension, fits_bytes, flux, read_one, rgb, write

IMAGE = flux() + 100


def top_first(cutout):
    return cutout.pixels[::-1, :, 0]


@pytest.mark.parametrize(
    "data",
    [
        fits_bytes(IMAGE),
        gzip.compress(fits_bytes(IMAGE)),
        fits_bytes(IMAGE[None, None]),
        fits_bytes(None, fits.CompImageHDU(IMAGE, compression_type="GZIP_1", quantize_level=0)),
        fits_bytes(flux(seed=1), extension(IMAGE, "SCI")),
        fits_bytes(None, extension(IMAGE * 2, "WHT"), extension(IMAGE * 3, "ERR"), extension(IMAGE)),
        fits_bytes(IMAGE, FILTER="qq", CTYPE1="RA---XXX", CRVAL1=1).replace(b"'qq      '", b"'unclosed\xe9"),
    ],
    ids=["plain", "gzip", "length-1 axes", "tiles", "SCI", "after weights", "broken cards"],
)
def test_the_science_image_is_found_and_flipped(data):
    cutout = read_bytes(data, "a")
    assert (cutout.bands, cutout.linear, cutout.valid, cutout.ra) == (("grey",), True, None, None)
    np.testing.assert_array_equal(top_first(cutout), IMAGE, strict=True)


def test_hdu_chooses_and_a_wrong_choice_lists_the_extensions(tmp_path):
    path = write(tmp_path / "a.fits", fits_bytes(flux(), extension(IMAGE, "OTHER")))
    for hdu in (1, "1", "other"):
        np.testing.assert_array_equal(top_first(read_one(path, hdu=hdu)), IMAGE)
    with pytest.raises(BadImageError, match="1 OTHER"):
        read_one(path, hdu=5)


def test_a_weight_map_is_never_the_image():
    with pytest.raises(BadImageError, match="no science image"):
        read_bytes(fits_bytes(None, extension(IMAGE, "WEIGHT")), "a")


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_scaled_integers_and_blank(kind):
    stored = (IMAGE * 10).astype(np.int16)
    stored[0, 0] = -999
    hdu = kind(stored)
    hdu.header.update(BSCALE=0.5, BZERO=1000, BLANK=-999)
    cutout = read_bytes(fits_bytes(None, hdu), "a")
    np.testing.assert_array_equal(top_first(cutout), np.where(stored == -999, 0, stored * 0.5 + 1000))
    assert np.argwhere(~cutout.valid).tolist() == [[31, 0]]


@pytest.mark.parametrize(
    ("name", "good", "bad", "cards"),
    [("DQ", 0, 4, {}), ("WHT", 3, 0, {}), ("MASK", 32, 33, {"MP_BAD": 0, "MP_CR": 3})],
)
def test_masks_are_honoured(name, good, bad, cards):
    mask = np.full((32, 32), good, np.int16)
    mask[2, 3] = bad
    cutout = read_bytes(fits_bytes(IMAGE, extension(mask, name, **cards)), "a")
    assert np.argwhere(~cutout.valid).tolist() == [[29, 3]]


def test_each_detector_has_its_own_mask(tmp_path):
    masks = np.zeros((32, 32), np.uint8), np.eye(32, k=20, dtype=np.uint8)
    hdus = [hdu for mask in masks for hdu in (extension(IMAGE, "SCI"), extension(mask, "DQ"))]
    path = write(tmp_path / "a.fits", fits_bytes(None, *hdus))
    assert read_one(path).valid is None
    np.testing.assert_array_equal(read_one(path, hdu=3).valid[::-1], masks[1] == 0)


@pytest.mark.parametrize(
    ("cards", "option", "bands", "order"),
    [
        ({"BANDS": "grz"}, "z,g,r", ("g", "r", "z"), [0, 1, 2]),
        ({"BAND0": "z", "BAND1": "g", "BAND2": "r"}, None, ("g", "r", "z"), [1, 2, 0]),
        ({"FILTERS": "F160W,F814W,F435W"}, None, ("F435W", "F814W", "F160W"), [2, 1, 0]),
        ({}, "i,r,g", ("g", "r", "i"), [2, 1, 0]),
        ({}, None, ("band1", "band2", "band3"), [0, 1, 2]),
        ({"BANDS": "ugriz"}, None, tuple("ugriz"), [0, 1, 2, 3, 4]),
    ],
)
def test_cubes_are_bluest_first(tmp_path, cards, option, bands, order):
    cube = np.stack([flux(seed=plane) for plane in range(len(order))])
    cutout = read_one(write(tmp_path / "a.fits", fits_bytes(cube, **cards)), bands=option)
    assert cutout.bands == bands
    np.testing.assert_array_equal(cutout.pixels[::-1], np.dstack(cube[order]))


def test_one_extension_per_band(tmp_path):
    data = fits_bytes(None, extension(IMAGE * 2, "R"), extension(IMAGE, "SCI1", FILTER="HSC-G"))
    cutout = read_one(write(tmp_path / "a.fits", data), bands="g,r")
    np.testing.assert_array_equal(cutout.pixels[::-1], np.dstack([IMAGE, IMAGE * 2]))


def test_zero_points_of_a_cube():
    cutout = read_bytes(fits_bytes(np.stack([IMAGE, IMAGE * 100]), BANDS="gr", ZP_G=25, ZP_R=30), "a")
    np.testing.assert_allclose(cutout.pixels[..., 1], cutout.pixels[..., 0], rtol=1e-6)


def test_eight_bit_cube_is_a_picture():
    cutout = read_bytes(fits_bytes(np.moveaxis(rgb(), 2, 0)), "a")
    assert (cutout.bands, cutout.linear) == (COLOUR_BANDS, False)
    np.testing.assert_array_equal(cutout.pixels, rgb()[::-1, :, ::-1], strict=True)


@pytest.mark.parametrize("unit", [1e-60, 1e-30, 1e-12, 1e30, 1e60])
def test_any_flux_unit_keeps_its_precision(unit):
    pixels = top_first(read_bytes(fits_bytes(IMAGE.astype(np.float64) * unit), "a"))
    np.testing.assert_allclose(pixels / pixels.max(), IMAGE / IMAGE.max(), rtol=1e-6)
    assert 0 < (pixels**2).sum() < np.inf


@pytest.mark.parametrize("fill", [0, np.nan, -1e30])
def test_a_gap_in_one_band_is_invalid_unless_it_would_erase_the_object(fill):
    cube = np.stack([flux(seed=plane) for plane in range(3)])
    cube[0, :6] = fill
    cutout = read_bytes(fits_bytes(cube, BANDS="grz"), "a")
    assert cutout.valid.all(axis=1).tolist() == [True] * 26 + [False] * 6
    assert not cutout.pixels[26:].any()
    cube[0, :24] = fill
    cutout = read_bytes(fits_bytes(cube, BANDS="grz"), "a")
    assert (cutout.bands, cutout.valid) == (("r", "z"), None)


@pytest.mark.parametrize(
    ("cards", "position"),
    [
        ({}, (150, 0)),
        ({"CRPIX1": 26.5, "CRPIX2": 6.5}, (150.001, 0.001)),
        ({"CTYPE1": "GLON-TAN", "CTYPE2": "GLAT-TAN", "CRVAL1": 0}, (266.40499, -28.93617)),
        ({"CTYPE1": "DEC--TAN", "CTYPE2": "RA---TAN", "CRVAL1": -30, "CRVAL2": 10}, (10, -30)),
    ],
)
def test_sky_position_of_the_centre(cards, position):
    cutout = read_bytes(fits_bytes(IMAGE, **TAN | cards), "a")
    assert (cutout.ra, cutout.dec) == pytest.approx(position, abs=2e-5)
