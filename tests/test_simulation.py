import csv

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from galindex.errors import GalindexError
from galindex.simulation import TYPES, simulate_flux, simulate_picture, write_survey


def mean_over_galaxies(measure, kind):
    rng = np.random.default_rng(0)
    return np.mean([measure(simulate_flux(kind, rng, 64)) for _ in range(12)])


@given(st.sampled_from(TYPES), st.integers(0, 2**32), st.integers(16, 100))
def test_flux_is_finite_and_repeatable(kind, seed, size):
    flux = simulate_flux(kind, np.random.default_rng(seed), size)
    assert (flux.shape, flux.dtype) == ((size, size, 3), np.float32)
    assert np.isfinite(flux).all()
    assert np.array_equal(flux, simulate_flux(kind, np.random.default_rng(seed), size))


@pytest.mark.parametrize("kind", TYPES)
def test_picture_shows_the_same_galaxy_on_a_dark_sky(kind):
    picture = simulate_picture(kind, np.random.default_rng(1))
    flux = simulate_flux(kind, np.random.default_rng(1))
    assert (picture.shape, picture.dtype) == ((128, 128, 3), np.uint8)
    assert np.median(picture[:8]) < 20 < 60 < picture[60:68, 60:68].mean()
    assert np.corrcoef(picture.ravel(), np.arcsinh(5 * flux).ravel())[0, 1] > 0.95


def test_ellipticals_are_red_and_irregulars_blue():
    def blue_over_red(flux):
        return flux[24:40, 24:40, 0].sum() / flux[24:40, 24:40, 2].sum()

    assert mean_over_galaxies(blue_over_red, "elliptical") < 0.7
    assert mean_over_galaxies(blue_over_red, "irregular") > 1


def test_edge_on_spirals_are_thin():
    def axis_ratio(flux):
        _, regions = cv2.connectedComponents((flux[..., 1] > 0.3).astype(np.uint8))
        minor, major = np.linalg.eigvalsh(np.cov(np.nonzero(regions == regions[32, 32])))
        return np.sqrt(minor / major)

    assert mean_over_galaxies(axis_ratio, "edge-on spiral") < 0.4 < mean_over_galaxies(axis_ratio, "spiral")


def test_unknown_type_lists_the_known_ones():
    with pytest.raises(GalindexError, match=r"'quasar'.*elliptical"):
        simulate_flux("quasar", np.random.default_rng(0))


def test_survey_has_one_image_per_row(tmp_path):
    folder = write_survey(tmp_path / "névé", 5, size=48, prefix="g")
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    assert list(rows[0]) == ["id", "label", "ra", "dec", "redshift"]
    assert [row["label"] for row in rows] == [*TYPES, TYPES[0]]
    assert sorted(path.name for path in (folder / "images").iterdir()) == [f"g000{n}.jpg" for n in range(5)]


def test_seed_decides_the_survey(tmp_path):
    def first_image(name, seed):
        return (write_survey(tmp_path / name, 1, seed=seed) / "images" / "sim0000.jpg").read_bytes()

    assert first_image("a", 1) == first_image("b", 1) != first_image("c", 2)
