"""Finding a galaxy's bands, wherever a survey puts them, and bringing them to one grid."""

import numpy as np
import pytest

from galindex.errors import BadImageError
from galindex.images.bands import bluest_first
from galindex.images.loading import read, read_array, read_bytes
from galindex.images.reading import Reading
from tests.images.samples import (
    TAN,
    blob,
    discover,
    encoded,
    extension,
    fits_bytes,
    flux,
    read_one,
    rgb,
    write,
)

PLANES = {band: flux(seed=seed) for seed, band in enumerate("ugriz")}


def cube(bands):
    return np.dstack([PLANES[band] for band in bands])[::-1]


@pytest.mark.parametrize(
    ("pattern", "id"),
    [
        ("2-cutout-HSC-{B}-9000-pdr2_wide.fits", "2-cutout-HSC-9000-pdr2_wide"),
        ("frame-{b}-003900-6-0426.fits", "frame-003900-6-0426"),
        ("rings.v3.skycell.1.stk.{b}.unconv.fits", "rings.v3.skycell.1.stk.unconv"),
        ("{b}_M51.fits", "M51"),
        ("NGC5194{b}.fits", "NGC5194"),
        ("deep_r_{b}.fits", "deep_r"),
        ("M51/{b}.fits", "M51"),
        ("M51/cutout_{b}.fits", "M51"),
    ],
)
def test_a_band_is_found_anywhere_in_a_path(tmp_path, pattern, id):
    for band, plane in PLANES.items():
        write(tmp_path / pattern.format(b=band, B=band.upper()), fits_bytes(plane))
    (source,) = discover([tmp_path], bands="g,r,i")
    assert source.id == id
    np.testing.assert_array_equal(read(source).pixels, cube("gri"))


def test_files_with_arbitrary_names_are_joined_by_filter_and_centre(tmp_path):
    for number, (ra, band) in enumerate([(10, "r"), (20, "g"), (10, "g"), (20, "r")]):
        cards = TAN | {"CRVAL1": ra, "FILTER": f"{band} DECam SDSS c0001"}
        write(tmp_path / f"{number}.fits", fits_bytes(PLANES[band] * ra, **cards))
    cutouts = [read(source) for source in discover([tmp_path], bands="g,r")]
    assert [round(cutout.ra) for cutout in cutouts] == [20, 10]
    for cutout in cutouts:
        np.testing.assert_array_equal(cutout.pixels, cube("gr") * round(cutout.ra))


def test_webbs_pupil_names_the_band():
    assert read_bytes(fits_bytes(flux(), FILTER="F444W", PUPIL="F470N"), "a").bands == ("F470N",)
    assert read_bytes(fits_bytes(flux(), FILTER="F444W", PUPIL="CLEAR"), "a").bands == ("F444W",)


@pytest.mark.parametrize("infrared", ["F323N", "F380M", "F405N", "F466N", "F470N"])
def test_webbs_long_filters_are_redder_than_its_short_ones(infrared):
    assert bluest_first([infrared, "F200W", "F606W"]) == [2, 1, 0]


@pytest.mark.parametrize(
    "layout",
    [
        lambda band: [extension(PLANES[band], f"DES_{band}")],
        lambda band: [extension(PLANES[band], "CUTOUT", FILTER=band)],
        lambda band: [extension(PLANES[band], "CUTOUT", ORIG_FLE=f"rings.stk.{band}.unconv.fits")],
        lambda band: [
            extension(PLANES[band], BAND=band, IMAGETYP="image"),
            extension(np.ones((32, 32)), BAND=band, IMAGETYP="invvar"),
        ],
    ],
)
def test_bands_in_extensions_are_chosen_or_all_taken(tmp_path, layout):
    path = write(tmp_path / "a.fits", fits_bytes(None, *(hdu for band in "zgr" for hdu in layout(band))))
    np.testing.assert_array_equal(read_one(path).pixels, cube("grz"))
    np.testing.assert_array_equal(read_one(path, bands="z,r").pixels, cube("rz"))
    np.testing.assert_array_equal(read_one(path, bands="r").pixels, cube("r"))
    with pytest.raises(BadImageError, match=r"(?i)no band i: .*FILTER cards.*z.*g.*r"):
        read_one(path, bands="g,i")


def test_the_bricks_of_a_legacy_subimage_are_joined():
    pieces = [
        extension(PLANES[band][:, columns], BAND=band, BRICK=brick, **TAN | {"CRPIX1": 16.5 - columns.start})
        for brick, columns in {"1499p000": slice(0, 20), "1501p000": slice(18, 32)}.items()
        for band in "gr"
    ]
    np.testing.assert_allclose(read_bytes(fits_bytes(None, *pieces), "a").pixels, cube("gr"), atol=1e-3)


def test_part_of_a_cube_is_taken_when_asked_for_or_usual():
    data = fits_bytes(np.stack([PLANES[band] for band in "griz"]), BANDS="griz")
    for reading in Reading(bands=tuple("grz")), Reading(usual_bands=tuple("grz")):
        np.testing.assert_array_equal(read_bytes(data, "a", reading).pixels, cube("grz"))
    assert read_array(cube("grz"), Reading(usual_bands=tuple("grz"))).bands == tuple("grz")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", encoded(rgb())),
        ("a.fits", fits_bytes(flux())),
        ("a.fits", fits_bytes(flux(), FILTER="z")),
        ("a.fits", fits_bytes(np.stack([flux()] * 2), BANDS="iz")),
        ("a.fits", fits_bytes(np.stack([flux()] * 3))),
    ],
    ids=["picture", "unnamed", "other", "other cube", "three planes"],
)
def test_bands_are_never_ignored(tmp_path, name, content):
    with pytest.raises(BadImageError, match="bands="):
        read_one(write(tmp_path / name, content), bands="g,r")


@pytest.mark.parametrize(("unit", "gain"), [("MJy/sr", 1), ("nanomaggy", 4)])
def test_bands_of_other_offsets_and_scales_are_resampled(tmp_path, unit, gain):
    write(tmp_path / "a_f200w.fits", fits_bytes(1 + blob((32, 32), 15.5, 15.5, 4), BUNIT=unit, **TAN))
    shifted = TAN | {"CRPIX1": 23.8, "CRPIX2": 19.5}
    write(tmp_path / "a_f115w.fits", fits_bytes(1 + blob((44, 44), 22.8, 18.5, 4), BUNIT=unit, **shifted))
    coarse = TAN | {"CDELT1": -2e-4, "CDELT2": 2e-4, "CRPIX1": 10, "CRPIX2": 11}
    write(tmp_path / "a_f444w.fits", fits_bytes(gain * (1 + blob((20, 20), 9, 10, 2)), BUNIT=unit, **coarse))
    cutout = read_one(tmp_path, bands="f444w,f115w,f200w")
    np.testing.assert_allclose(cutout.pixels, np.dstack([1 + blob((32, 32), 15.5, 15.5, 4)] * 3), atol=0.005)
    assert (cutout.ra, cutout.dec) == pytest.approx((150, 0), abs=1e-9)


def test_margins_that_a_band_lacks_are_trimmed(tmp_path):
    write(
        tmp_path / "a_g.fits",
        fits_bytes(np.roll(PLANES["g"], (5, -2), (0, 1)), **TAN | {"CRPIX1": 14.5, "CRPIX2": 21.5}),
    )
    write(tmp_path / "a_r.fits", fits_bytes(PLANES["r"], **TAN))
    cutout = read_one(tmp_path, bands="g,r")
    np.testing.assert_allclose(cutout.pixels, cube("gr")[5:, 2:], atol=1e-3)
    assert (cutout.valid, cutout.ra, cutout.dec) == (None, pytest.approx(150), pytest.approx(0, abs=1e-9))


def test_a_wanted_band_with_no_data_is_named():
    data = fits_bytes(np.stack([flux(), np.full((32, 32), np.nan)]), BANDS="gr")
    with pytest.raises(BadImageError, match="band r has no data"):
        read_bytes(data, "a", Reading(bands=("g", "r")))


def test_bands_of_different_places_are_refused(tmp_path):
    for band, ra in {"g": 150, "r": 151}.items():
        write(tmp_path / f"a_{band}.fits", fits_bytes(flux(), **TAN | {"CRVAL1": ra}))
    with pytest.raises(BadImageError, match="another part of the sky"):
        read_one(tmp_path, bands="g,r")


@pytest.mark.parametrize(("first", "step", "plane"), [(1, 1, 0), (4, -1, 3)])
def test_a_stokes_axis_gives_total_intensity(first, step, plane):
    data = np.stack([PLANES[band] for band in "griz"])[:, None]
    cutout = read_bytes(fits_bytes(data, CTYPE4="STOKES", CRVAL4=first, CDELT4=step, CRPIX4=1), "a")
    np.testing.assert_array_equal(cutout.pixels, cube("griz"[plane]))


def test_four_eight_bit_planes_are_a_picture_with_alpha():
    planes = np.moveaxis(np.dstack([rgb(), np.full((32, 32), 255, np.uint8)]), 2, 0)
    cutout = read_bytes(fits_bytes(planes), "a")
    assert not cutout.linear
    np.testing.assert_array_equal(cutout.pixels, rgb()[::-1, :, ::-1])


def test_one_wanted_band_leaves_out_its_partners(tmp_path):
    for band in "gri":
        write(tmp_path / f"M1_{band}_cutout.fits", fits_bytes(PLANES[band]))
    np.testing.assert_array_equal(read_one(tmp_path, bands="r").pixels, cube("r"))


def test_a_header_that_names_another_filter_outranks_the_files_name(tmp_path):
    path = write(tmp_path / "a_f444w-f470n_i2d.fits", fits_bytes(flux(), FILTER="F444W", PUPIL="F470N"))
    with pytest.raises(BadImageError, match="only F470N"):
        read_one(path, bands="F444W")


def test_one_file_finds_its_partners_by_header_and_strangers_stay_apart(tmp_path):
    for number, band in enumerate("gr"):
        write(tmp_path / "a" / f"{number}-cutout-{band}.fits", fits_bytes(PLANES[band], FILTER=band, **TAN))
        write(tmp_path / "b" / f"NGC{number}_{band}.fits", fits_bytes(PLANES[band]))
    np.testing.assert_array_equal(read_one(tmp_path / "a/1-cutout-r.fits", bands="g,r").pixels, cube("gr"))
    assert [source.paths[1:] for source in discover([tmp_path / "b"], bands="g,r")] == [(), ()]


def test_galex_names_and_empty_pixels(tmp_path):
    counts = np.random.default_rng(0).poisson(np.add.outer(20 * blob((64, 64), 32, 32, 4), [0.03, 9]))
    for plane, name in enumerate(["fd", "nd"]):
        write(tmp_path / f"M1-{name}-int.fits", fits_bytes(counts[..., plane].astype(np.float32)))
    np.testing.assert_array_equal(read_one(tmp_path, bands="NUV,FUV").pixels, counts[::-1])


def test_bands_in_different_units_are_brought_to_one_or_refused(tmp_path):
    microjanskys = 1e12 * np.radians(1e-4) ** 2  # of one MJy/sr in a pixel
    write(tmp_path / "a_f200w.fits", fits_bytes(flux() / microjanskys, BUNIT="MJy/sr", **TAN))
    write(tmp_path / "a_f814w.fits", fits_bytes(flux(), BUNIT="ELECTRONS/S", MAGZP=23.9, **TAN))
    pixels = read_one(tmp_path, bands="f814w,f200w").pixels
    np.testing.assert_allclose(pixels[..., 0], pixels[..., 1], rtol=1e-4)
    write(tmp_path / "a_f814w.fits", fits_bytes(flux(), BUNIT="ELECTRONS/S", **TAN))
    with pytest.raises(BadImageError, match="different units"):
        read_one(tmp_path, bands="f814w,f200w")


def test_a_band_with_no_zero_point_is_refused_only_where_the_others_differ(tmp_path):
    def bands(**zero_points):
        for band in "grz":
            cards = {"MAGZP": zero_points[band]} if band in zero_points else {}
            write(tmp_path / f"a_{band}.fits", fits_bytes(PLANES[band], **cards))
        return read_one(tmp_path, bands="g,r,z")

    np.testing.assert_array_equal(bands(g=25, r=25).pixels, bands().pixels)
    with pytest.raises(BadImageError, match=r"\(g 22.5, r 27.5\), and z has none"):
        bands(g=22.5, r=27.5)
    with pytest.raises(BadImageError, match="and z has none"):
        read_bytes(fits_bytes(np.stack([PLANES["g"]] * 3), BANDS="grz", ZP_G=25, ZP_R=30), "a")
