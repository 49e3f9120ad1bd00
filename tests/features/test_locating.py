import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from galindex.features.describe import describe
from galindex.features.pipeline import Pipeline
from galindex.features.scene import Scene
from tests.features.shapes import PIPELINE, blob, cutout, described, noisy, polar, seen, sersic


def place(image, linear=False):
    scene = Scene(cutout(image, linear), PIPELINE)
    ellipse, (rows, columns) = scene.frame.ellipse, scene.window
    return ellipse._replace(x=ellipse.x + columns.start, y=ellipse.y + rows.start)


def assert_found(found, centre, sigma):
    assert np.hypot(found.x - centre[0], found.y - centre[1]) < max(0.6, 0.12 * sigma)
    assert 1.2 * sigma < found.radius < 3.5 * sigma


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(("sky", "noise"), [(0, 0), (0, 2), (60, 2)])
@pytest.mark.parametrize(
    ("shape", "sigma"),
    [
        ((48, 48), 2.5),
        ((48, 48), 12),
        ((424, 424), 2.5),
        ((2048, 2048), 2.5),
        ((2048, 2048), 250),
        ((90, 400), 9),
    ],
)
def test_any_size_in_any_frame(shape, sigma, sky, noise, linear):
    centre = (shape[1] * 0.51, shape[0] * 0.48)
    assert_found(place(noisy(sky + 150 * blob(shape, sigma, centre=centre), noise), linear), centre, sigma)


@given(st.floats(0.2, 0.8), st.floats(0.2, 0.8), st.floats(0.25, 0.8), st.floats(-1.5, 1.5))
def test_off_centre_and_at_any_tilt(x, y, axis_ratio, angle):
    centre = (200 * x, 200 * y)
    found = place(
        noisy(20 + 150 * blob((200, 200), 12, centre=centre, axis_ratio=axis_ratio, angle=angle), 2)
    )
    assert_found(found, centre, 12)
    assert found.axis_ratio == pytest.approx(axis_ratio, abs=0.06)
    assert abs(np.sin(found.angle - angle)) < 0.06


@pytest.mark.parametrize("linear", [False, True])
def test_beside_a_bright_star(linear):
    shape, star = (200, 200), {"centre": (140, 80)}
    glare = 30000 * blob(shape, 2.5, **star) + 200 / (1 + (polar(shape, **star)[0] / 10) ** 2)
    found = place(noisy(10 + 60 * blob(shape, 8) + glare, 2), linear)
    assert np.hypot(found.x - 99.5, found.y - 99.5) < 2
    assert 10 < found.radius < 25


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("noise", [0, 1])
def test_two_lobes_are_one_object(noise, linear):
    shape = (150, 150)
    lobes = 200 * blob(shape, 5, centre=(50, 62)) + 120 * blob(shape, 6, centre=(100, 88))
    found = place(noisy(lobes, noise), linear)
    assert np.hypot(found.x - 75, found.y - 75) < 3
    assert 35 < found.radius < 100
    assert found.angle == pytest.approx(np.arctan2(26, 50), abs=0.1)


def test_a_ring_with_no_peak():
    found = place(noisy(10 + 90 * np.exp(-0.5 * ((polar((128, 128))[0] - 24) / 4) ** 2), 2))
    assert np.hypot(found.x - 63.5, found.y - 63.5) < 2
    assert 28 < found.radius < 60


def test_a_galaxy_that_overfills_the_frame():
    found = place(noisy(200 * blob((128, 128), 60, axis_ratio=0.7), 2))
    assert np.hypot(found.x - 63.5, found.y - 63.5) < 2
    assert found.radius > 45


def test_black_padding_is_not_taken_for_sky():
    image = noisy(40 + 120 * blob((100, 100), 12), 2)
    plain, padded = place(image), place(np.pad(image, 40))
    assert padded.sky == pytest.approx(plain.sky, abs=1.5)
    assert padded.radius == pytest.approx(plain.radius, rel=0.06)


def test_a_sky_clipped_to_zero_is_not_taken_for_padding():
    image = 200 * blob((150, 150), 14, axis_ratio=0.7)
    assert place(image * (image > 30)).sky == pytest.approx([0])


def test_a_deep_picture_that_uses_little_of_its_range():
    dim = dataclasses.replace(cutout(noisy(0.1 + blob((100, 100), 9), 0.01), linear=True), linear=False)
    assert_found(Scene(dim, PIPELINE).frame.ellipse, (49.5, 49.5), 9)
    assert describe(dim, Pipeline(("morphology",))).flags == ""


@pytest.mark.parametrize("half_light", [5, 12])
def test_half_light_radius_and_signal_to_noise_on_flux(half_light):
    galaxy = sersic((200, 200), half_light, axis_ratio=0.6)
    found = described(noisy(galaxy, 0.05), linear=True)
    assert found.radius == pytest.approx(half_light, rel=0.15)
    assert found.snr == pytest.approx(1.895 / 0.05, rel=0.25)  # an exponential disc's mean within that radius
    assert found.flags == ""


@pytest.mark.parametrize(
    ("flag", "image"),
    [
        ("unresolved", 100 * blob((64, 64), 1.1)),
        ("cut", 20 * blob((100, 100), 14, centre=(12, 50))),
        ("blended", 20 * blob((100, 100), 10) + 200 * blob((100, 100), 3, centre=(63, 56))),
        ("faint", 0.2 * blob((100, 100), 10)),
    ],
)
def test_each_quality_flag(flag, image):
    assert flag in described(noisy(seen(image, 0.3), 0.1), linear=True).flags.split(",")
