import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import colormaps
from scipy.special import gamma, gammaincinv

from galindex.features.describe import describe, describe_many
from galindex.features.pipeline import Pipeline
from galindex.features.scene import Scene
from galindex.images.cutout import Cutout, Setting
from tests.features.shapes import PIPELINE, blob, cutout, described, noisy, polar, seen, sersic, spiral


def galaxy(side, radius, index=1.0, axis_ratio=1.0, angle=0.0, centre=None):
    """Integrated over each pixel, with a mean of 1 within the half-light radius."""
    fine = 7 if radius < 10 else 3
    x, y = centre or ((side - 1) / 2,) * 2
    geometry = {
        "centre": ((x + 0.5) * fine - 0.5, (y + 0.5) * fine - 0.5),
        "axis_ratio": axis_ratio,
        "angle": angle,
    }
    light = sersic((side * fine,) * 2, radius * fine, index, **geometry).reshape(side, fine, side, fine)
    steepness = gammaincinv(2 * index, 0.5)
    return (
        light.mean(axis=(1, 3)) * 2 * steepness ** (2 * index) / (gamma(2 * index + 1) * math.exp(steepness))
    )


def magnitude(radius, axis_ratio=1.0):
    return -2.5 * math.log10(2 * math.pi * axis_ratio * radius**2)


def measured(flux, valid=None, **setting):
    pixels = np.ascontiguousarray(np.atleast_3d(flux), np.float32)
    found = describe(
        Cutout(pixels, ("r",), True, "test", valid, setting=Setting(zero_point=0, **setting)), Pipeline(())
    )
    return {"radius": found.radius, "snr": found.snr, "flags": found.flags, **(found.measured or {})}


def star(shape, width, centre=None):
    return (1 + (polar(shape, centre)[0] / width) ** 2 * 1.04) ** -3


@pytest.mark.parametrize("axis_ratio", [0.3, 1])
@pytest.mark.parametrize("radius", [4, 15, 40])
@pytest.mark.parametrize("index", [0.5, 1, 2, 4])
def test_sersic_galaxies(index, radius, axis_ratio):
    side, centre = 12 * radius, (6 * radius + 0.3, 6 * radius - 0.8)
    found = measured(7 + noisy(galaxy(side, radius, index, axis_ratio, 0.5, centre), 0.003))
    assert found["radius"] == pytest.approx(radius, rel=0.1)
    assert found["sersic_index"] == pytest.approx(index, rel=0.25)
    assert found["axis_ratio"] == pytest.approx(axis_ratio, abs=0.03)
    assert (found["x"], found["y"]) == pytest.approx(centre, abs=0.15)
    assert found["mag"] == pytest.approx(magnitude(radius, axis_ratio), abs=0.08)
    assert (found["flags"], found["proxy"]) == ("", False)


@pytest.mark.parametrize(("index", "ratio"), [(1, 2.16), (4, 1.82)])  # from the profiles' integrals
@pytest.mark.parametrize("noise", [0, 0.02])
def test_the_petrosian_radius(index, ratio, noise):
    found = measured(noisy(galaxy(150, 12, index, 0.6), noise))
    assert found["petrosian_radius"] == pytest.approx(12 * ratio, rel=0.04)


@given(st.floats(0.5, 4), st.floats(5, 9), st.floats(0.3, 1), st.integers(18, 60))
def test_a_radius_is_right_or_flagged_in_any_frame(index, radius, axis_ratio, side):
    found = measured(noisy(galaxy(side, radius, index, axis_ratio, 1.0), 0.002))
    assert found["flags"] or found["radius"] == pytest.approx(radius, rel=0.1)


def test_the_angle_turns_anticlockwise_from_the_top():
    """Rows run downwards, so this axis points to the lower right, and its other end 60° left of the top."""
    assert measured(noisy(galaxy(100, 9, 1, 0.4, math.radians(30)), 0.01))["angle"] == pytest.approx(
        60, abs=1
    )


def test_the_shape_statistics_of_known_light():
    disc, knot = galaxy(200, 14), blob((200, 200), 2, centre=(118, 100))
    plain, knotted = (
        measured(noisy(disc + share * knot * disc.sum() / knot.sum(), 1e-4)) for share in (0, 0.05)
    )
    assert [plain[name] for name in ("concentration", "gini", "m20")] == pytest.approx(
        [2.71, 0.47, -1.80], abs=0.04
    )
    assert (plain["asymmetry"], plain["smoothness"]) == pytest.approx((0, 0), abs=0.015)
    assert knotted["asymmetry"] == pytest.approx(2 * 0.05 / 1.02, abs=0.02)
    assert knotted["smoothness"] > plain["smoothness"] + 0.008


BIG = 12 * galaxy(200, 22, 3, 0.8, 1.0, (131, 100))


@pytest.mark.parametrize(
    "neighbour", [BIG / 6, galaxy(200, 5, 1, centre=(100, 122)), 3e3 * star((200, 200), 3, (84, 92))]
)
def test_the_object_at_the_position_is_measured_without_its_neighbour(neighbour):
    found = measured(
        noisy(3 * galaxy(200, 4.5, 1, 0.7, 0.3, (100, 100)) + neighbour, 0.02), target=(101.5, 98)
    )
    assert (found["x"], found["y"], found["offset"]) == pytest.approx((100, 100, 2.5), abs=0.3)
    assert found["radius"] == pytest.approx(4.5, rel=0.12)
    assert found["mag"] == pytest.approx(magnitude(4.5, 0.7) - 2.5 * math.log10(3), abs=0.12)


@pytest.mark.parametrize("target", [(100, 100), (20, 170), (-40, 100), (math.inf, math.inf)])
def test_a_position_with_nothing_there_gets_no_values(target):
    assert measured(noisy(BIG, 0.02), target=target) == {
        "radius": None,
        "snr": None,
        "flags": "empty" if 0 < target[0] < 200 else "empty,off-frame",
        "proxy": False,
    }


def test_a_position_on_a_knot_at_a_galaxys_heart_means_the_galaxy():
    flux = galaxy(300, 30, 0.7) + 1.5 * blob((300, 300), 2, centre=(153, 147))
    assert measured(noisy(flux, 0.02), target=(152, 148))["radius"] == pytest.approx(30, rel=0.1)


def test_a_bright_star_does_not_take_the_place_of_the_galaxy_in_the_middle():
    found = measured(noisy(galaxy(160, 9) + 400 * star((160, 160), 3, (96, 68)), 0.03))
    assert (found["x"], found["y"], found["radius"]) == pytest.approx((79.5, 79.5, 9), abs=0.9)


def test_a_merging_pair_is_one_object_unless_a_position_picks_one():
    pair = noisy(galaxy(160, 8) + galaxy(160, 7, centre=(98, 84)), 0.02)
    whole, one = measured(pair), measured(pair, target=(79.5, 79.5))
    assert "blended" in whole["flags"] and whole["mag"] < magnitude(8) - 0.45
    assert (one["radius"], one["mag"]) == pytest.approx((8, magnitude(8)), rel=0.1)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("slopes", [(0.25, 0), (-0.1, 0.2)])
def test_a_sloping_sky_changes_nothing(linear, slopes):
    flat = noisy(40 + 0.7 * (spiral() - 12), 2)
    plane = np.tensordot(slopes, np.indices((128, 128)) - 63.5, 1)[..., None] * [0.8, 1, 1.2]
    expected, found = described(flat, linear), described(flat + plane, linear)
    assert found.radius == pytest.approx(expected.radius, rel=0.02)
    assert found.snr == pytest.approx(expected.snr, rel=0.12)
    assert np.abs(found.features - expected.features).mean() < 0.03
    assert (
        np.abs(
            describe(cutout(flat + plane, linear), Pipeline(PIPELINE.families, steps=1)).features
            - expected.features
        ).mean()
        > 0.04
    )


def test_the_rim_of_a_wide_gap_is_no_quiet_sky():
    flux, valid = noisy(galaxy(64, 5), 0.05), np.ones((64, 64), bool)
    valid[:14] = valid[:, :14] = False
    assert measured(flux * valid, valid)["snr"] == pytest.approx(20, rel=0.15)


@pytest.mark.parametrize(
    "picture", [noisy(spiral(), 2), noisy(spiral()[..., 1], 2), noisy(20 + 200 * blob((96, 96), 35), 2)]
)
def test_a_negative_measures_as_its_positive(picture):
    positive = cutout(picture).pixels
    expected, found = described(positive), described(255 - positive)
    assert np.array_equal(found.features, expected.features, equal_nan=True)
    assert ("negative" in found.flags, "negative" in expected.flags) == (True, False)


def test_a_white_margin_or_a_light_sky_makes_no_negative():
    picture = noisy(spiral(), 2)
    assert (
        "negative" not in described(np.pad(picture, [(35, 35), (35, 35), (0, 0)], constant_values=255)).flags
    )
    assert "negative" not in described(150 + 0.4 * picture).flags


@pytest.mark.parametrize("name", ["viridis", "inferno", "jet", "hot", "magma_r", "cubehelix", "Blues"])
def test_a_colour_map_is_read_as_one_band(name):
    grey = cutout(noisy(spiral()[..., 1], 2)).pixels[..., 0]
    expected, found = described(grey), described(colormaps[name](grey, bytes=True)[..., 2::-1])
    assert (found.kind, "false-colour" in found.flags) == ("display grey", True)
    assert np.nanmean(np.abs(found.features - expected.features)) < 0.02


@pytest.mark.parametrize("tint", [(0.15, 0.55, 1.3), (1.3, 0.6, 0.2)])
def test_a_vivid_galaxy_keeps_its_colour(tint):
    assert described(noisy(12 + (spiral() - 12) * tint, 2)).kind == "display blue,green,red"


@pytest.mark.parametrize("form", ["clipped", "radio"])
@pytest.mark.parametrize("faint", [1, 0.3])
def test_a_double_that_is_centred_on_one_lobe_is_framed_whole(form, faint):
    lobes = 200 * blob((150, 150), 2, centre=(74, 75)) + 200 * faint * blob(
        (150, 150), 2.5, centre=(100, 105)
    )
    image = (
        cutout(lobes * (lobes > 6))
        if form == "clipped"
        else Cutout(
            noisy(lobes, 1)[..., None].astype("f4"), ("grey",), True, "", setting=Setting(is_radio=True)
        )
    )
    scene = Scene(image, PIPELINE)
    found, (rows, columns) = scene.frame.ellipse, scene.window
    assert (found.x + columns.start, found.y + rows.start) == pytest.approx((87, 90), abs=3)
    assert 20 < found.radius < 35


def test_an_optical_galaxy_is_not_joined_to_its_neighbour():
    found = described(
        noisy(
            10 + 150 * blob((150, 150), 5, axis_ratio=0.6) + 150 * blob((150, 150), 4, centre=(105, 110)), 2
        )
    )
    assert (found.measured["x"], found.measured["y"]) == pytest.approx((74.5, 74.5), abs=1)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("side", [40, 128, 424])
@pytest.mark.parametrize("tie", [0.1, 1.5])
def test_pure_noise_is_empty(linear, side, tie):
    noise = seen(noisy(np.zeros((side, side)), 1, side), tie)
    found = described(30 + 5 * noise / noise.std(), linear)
    assert (found.flags, found.radius, found.measured) == ("empty", None, {"proxy": not linear})


def test_a_faint_galaxy_is_not_empty():
    assert measured(noisy(galaxy(128, 12), 1))["flags"] == "faint"


@pytest.mark.parametrize("width", [2, 3.5, 5])
@pytest.mark.parametrize("peak", [100, 1e4])
def test_a_lone_star_is_flagged(width, peak):
    flux = noisy(peak * star((96, 96), width), 1)
    assert "star" in measured(flux)["flags"]
    assert "star" in described(12 + 40 * np.arcsinh(flux / 10)).flags


def test_display_values_give_proxies_and_no_magnitude():
    found = described(noisy(20 + 150 * blob((96, 96), 12, axis_ratio=0.7), 2)).measured
    assert found["proxy"] is True and "mag" not in found
    assert found["axis_ratio"] == pytest.approx(0.7, abs=0.08)


def test_the_drawing_shows_the_ellipse_and_the_mask():
    flux = noisy(galaxy(144, 9, 1, 0.5) + 30 * star((144, 144), 3, (100, 40)), 0.03)
    [found] = describe_many([cutout(flux, linear=True)], Pipeline(()), "drawing")
    picture = cv2.imdecode(np.frombuffer(found.preview, np.uint8), cv2.IMREAD_COLOR).astype(int)
    blueness = picture[..., 0] - picture[..., 2]
    assert picture.shape == (288, 288, 3)
    assert min(blueness[143, 143 + 18], blueness[143 + 9, 143]) > 60  # twice the half-light ellipse
    assert blueness[81, 201] < -60
    assert abs(blueness[143, 143 + 28]) < 25


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_position_in_a_long_frame(turn):
    flux = turn(noisy(galaxy(100, 3.5, 1, 0.6), 0.02)[40:60])
    assert measured(flux, target=tuple((np.array(flux.shape[::-1]) - 1) / 2))["radius"] == pytest.approx(
        3.5, rel=0.1
    )


@pytest.mark.parametrize("value", [-999, -3])
@pytest.mark.parametrize("where", [np.s_[:, 70], np.s_[50:52, 70:72]])
def test_placeholders_for_bad_pixels_are_gaps(value, where):
    flux = noisy(galaxy(128, 8), 0.02)
    flux[where] = value
    assert (measured(flux)["radius"], measured(flux)["mag"]) == pytest.approx((8, magnitude(8)), rel=0.02)


def test_a_missing_or_clipped_core_is_flagged():
    flux, valid = noisy(galaxy(128, 8, 4), 0.003), np.ones((128, 128), bool)
    valid[20, 20] = False
    assert measured(flux * valid, valid)["flags"] == ""
    valid[62:66, 62:66] = False
    assert "patched" in measured(flux * valid, valid)["flags"]
    assert "saturated" in measured(np.minimum(flux, 3))["flags"]


def test_a_few_photons_are_noise():
    rng = np.random.default_rng(0)
    assert all(measured(rng.poisson(0.05, (80, 80)))["flags"] == "empty" for _ in range(5))
    assert measured(rng.poisson(0.05 + galaxy(80, 7)))["snr"] < 6


@pytest.mark.parametrize("outer", [galaxy(256, 25), np.exp(-0.5 * ((polar((256, 256))[0] - 20) / 3) ** 2)])
@pytest.mark.parametrize("share", [0.2, 0.4])
def test_a_bulge_does_not_hide_its_disc_or_ring(outer, share):
    bulge, radii = galaxy(256, 3, 2), polar((256, 256))[0].ravel()
    flux = seen(share * bulge / bulge.sum() + (1 - share) * outer / outer.sum(), 1.2)
    half = np.interp(0.5, flux.ravel()[radii.argsort()].cumsum(), np.sort(radii))
    found = measured(noisy(flux, 1e-6))
    assert (found["radius"], found["mag"]) == pytest.approx((half, 0), rel=0.1, abs=0.08)


def test_neighbours_are_not_taken_for_the_skys_asymmetry():
    others = (galaxy(90, 6, 2, centre=(x, y)) for x in (12, 78) for y in (12, 45, 78))
    found = measured(noisy(galaxy(90, 5, centre=(45, 45)) + sum(others), 0.002), target=(45, 45))
    assert found["asymmetry"] == pytest.approx(0, abs=0.08)
