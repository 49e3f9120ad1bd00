"""The quick way into plain FITS files gives what astropy gives."""

import io
import warnings

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st

from galindex.images.formats.fits_plain import plain_hdus
from galindex.images.loading import read_bytes
from tests.images.samples import TAN, extension, fits_bytes, flux

VALUES = (
    st.booleans()
    | st.integers(-(2**62), 2**62)
    | st.floats(allow_nan=False, allow_infinity=False, width=32)
    | st.text("ab' /=&0", max_size=20).filter(lambda text: "'" not in text or "/" not in text)
)


@given(st.dictionaries(st.sampled_from(["A", "B-1", "FILTER_2"]), VALUES), st.sampled_from("Bhiqfd"))
def test_cards_and_pixels(cards, kind):
    content = fits_bytes(
        None, extension(np.arange(24).reshape(2, 3, 4).astype(kind), "SCI", **cards), **cards
    )
    for ours, theirs in zip(plain_hdus(content, 9), fits.open(io.BytesIO(content)), strict=True):
        assert (ours.name, ours.shape, ours.header) == (theirs.name, theirs.shape, dict(theirs.header))
    np.testing.assert_array_equal(ours.data, theirs.data)


@pytest.mark.parametrize(
    "content",
    [
        fits_bytes(flux(), **{"HIERARCH FPA.ZP": 25}),
        fits_bytes(flux(), LONG="x" * 100),
        fits_bytes(None, fits.CompImageHDU(flux())),
        fits_bytes(flux())[:4000],
    ],
    ids=["hierarch", "continued", "compressed", "truncated"],
)
def test_anything_else_is_left_to_astropy(content):
    assert plain_hdus(content, 9) is None


@pytest.mark.parametrize(
    "cards",
    [
        {"CDELT1": -7.2e-05, "CDELT2": 7.2e-05, "CROTA2": 30},
        {"CD1_1": -1e-05, "CD1_2": 3e-06, "CD2_2": 1e-05},
        {"PC1_2": 0.5, "CUNIT1": "arcsec", "CUNIT2": "arcsec", "CDELT1": -1, "CDELT2": 1},
        {"CTYPE1": "RA---NCP", "CTYPE2": "DEC--NCP", "CRVAL2": 40, "EQUINOX": 1950},
        {"CTYPE1": "GLON-CAR", "CTYPE2": "GLAT-CAR"},
        {"CTYPE1": "DEC--SIN", "CTYPE2": "RA---SIN", "CRVAL1": 10, "CUNIT1": "DEGREE", "CUNIT2": "DEGREE"},
    ],
)
def test_positions(cards):
    cards = TAN | {"CRPIX1": -900, "CRPIX2": 500} | cards
    with warnings.catch_warnings(action="ignore"):
        centre = WCS(fits.Header(cards)).pixel_to_world(15.5, 15.5).icrs
    cutout = read_bytes(fits_bytes(flux(), **cards), "a")
    assert (cutout.ra, cutout.dec) == pytest.approx((centre.ra.deg, centre.dec.deg), abs=1e-9)
