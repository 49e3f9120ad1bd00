"""What particular pipelines do to pixels, masks, file names and coordinates."""

import numpy as np
import pytest

from galindex.errors import GalindexError
from galindex.images.loading import read, read_bytes
from tests.images.samples import TAN, discover, extension, fits_bytes, flux, read_one, write


def test_pan_starrs_counts_are_divided_by_the_exposure(tmp_path):
    for band, seconds in {"g": 500, "r": 2000}.items():
        cards = {"EXPTIME": seconds, "HIERARCH FPA.ZP": 25.0}
        write(tmp_path / f"a_{band}.fits", fits_bytes(flux() * seconds, **cards))
    pixels = read_one(tmp_path, bands="g,r").pixels
    np.testing.assert_allclose(pixels[..., 0], pixels[..., 1], rtol=1e-5)


def test_a_pan_starrs_skycell_is_made_linear_once():
    linear, cards = 100 * flux().astype(float), {"BSOFTEN": 80.0, "BOFFSET": 3.0}
    scaled = 2.5 / np.log(10) * np.arcsinh((linear - 3) / 160)
    for stored in scaled, linear:
        np.testing.assert_allclose(
            read_bytes(fits_bytes(stored, **cards), "a").pixels[::-1, :, 0], linear, 1e-6
        )


@pytest.mark.parametrize(
    "cards",
    [
        {"MSKN0000": "BAD", "MSKM0000": 1, "MSKN0001": "DETECTED", "MSKM0001": 32},
        {"MP_BAD": 0, "HIERARCH MP_DETECTED": 5},
        {},
    ],
)
def test_a_mask_removes_defects_and_never_the_galaxy(cards):
    mask = np.where(flux() > 5, 32, 0).astype(np.int32)
    mask[2, 3] = 1
    cutout = read_bytes(fits_bytes(None, extension(flux(), "IMAGE"), extension(mask, "MASK", **cards)), "a")
    assert np.argwhere(~cutout.valid[::-1]).tolist() == [[2, 3]]


MAPS = "a_err a_var a.exp a_ctx a-depth-g a-chi2-r a-model-z a-w1-unc-3 a.weight a_sigma".split()  # noqa: SIM905


def test_maps_are_left_out_and_counted_however_they_are_listed(tmp_path, caplog):
    galaxies = ["a", "model_7", "disc_exp", "Werrington", "M81_bkg_sub", "M51_psf_matched"]
    paths = [write(tmp_path / f"{name}.fits", fits_bytes(flux())) for name in [*MAPS, *galaxies]]
    for inputs in [tmp_path], [tmp_path / "*.fits"], paths:
        caplog.clear()
        assert sorted(source.id for source in discover(inputs)) == sorted(galaxies)
        assert f"{len(MAPS)} files are left out" in caplog.text
    assert [source.id for source in discover(paths[:1])] == ["a_err"]
    with pytest.raises(GalindexError, match="1 file is left out"):
        [*discover([tmp_path / "*_err.fits"])]


PLATE = {
    "PLTRAH": 10, "PLTRAM": 0, "PLTRAS": 0.0, "PLTDECSN": "+", "PLTDECD": 20, "PLTDECM": 0, "PLTDECS": 0.0,
    "PLTSCALE": 67.2, "XPIXELSZ": 25.0, "YPIXELSZ": 25.0, "CNPIX1": 7000, "CNPIX2": 7000, "EQUINOX": 2000.0,
    **{f"PPO{term}": 7016 * 25.0 if term % 3 == 0 else 0.0 for term in range(1, 7)},
    **{f"AMD{axis}{term}": 67.2 if term == 1 else 0.0 for axis in "XY" for term in range(1, 21)},
}  # fmt: skip
TURNED = TAN | {"PC01_01": 0.0, "PC01_02": 1.0, "PC02_01": 1.0, "PC02_02": 0.0, "CRPIX1": 6.5}


@pytest.mark.parametrize(("cards", "position"), [(PLATE, (150, 20)), (TURNED, (150, 1e-3))])
def test_older_ways_to_write_a_wcs(cards, position):
    cutout = read_bytes(fits_bytes(flux(), **cards), "a")
    assert (cutout.ra, cutout.dec) == pytest.approx(position, abs=1e-5)


def test_astrocuts_error_maps_and_empty_tiles_are_passed_over():
    parts = {"t1_f200w_err": np.ones((32, 32)), "t1_f200w_sci": np.zeros((32, 32)), "t2_f200w_sci": flux()}
    cutouts = (extension(data, "CUTOUT", ORIG_FLE=f"{name}.fits", **TAN) for name, data in parts.items())
    np.testing.assert_allclose(
        read_bytes(fits_bytes(None, *cutouts), "a").pixels[::-1, :, 0], flux(), atol=1e-3
    )


def test_every_detector_of_a_field_is_cut(tmp_path):
    chips = (extension(flux(seed=ra), "SCI", **TAN | {"CRVAL1": ra}) for ra in (10, 11))
    path = write(tmp_path / "a.fits", fits_bytes(None, *chips))
    for source in (sources := [*discover([path], positions=[("10", 10, 0), ("11", 11, 0)], cutout_size=32)]):
        np.testing.assert_array_equal(read(source).pixels[::-1, :, 0], flux(seed=int(source.id)))
    assert len(sources) == 2


def test_pictures_of_models_are_left_out_only_beside_their_image(tmp_path):
    for name in "a-image", "a-model", "b-model":
        write(tmp_path / f"{name}.jpg")
    assert [source.id for source in discover([tmp_path])] == ["a-image", "b-model"]
