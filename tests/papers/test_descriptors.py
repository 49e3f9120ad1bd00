import numpy as np
import pytest
from scipy import stats
from skimage.color import rgb2hsv
from skimage.feature import graycomatrix, graycoprops

from galindex.features.families import family, feature_names
from galindex.features.pipeline import Pipeline
from galindex.features.scene import Scene
from galindex.images.cutout import COLOUR_BANDS, Cutout
from galindex.model.recipe import load_recipe
from galindex.papers.families.co_occurrence import co_occurrence_matrices, texture_statistics
from galindex.papers.families.colour_moments import colour_moments
from galindex.papers.families.contour_moments import contour_moments
from galindex.papers.families.dominant_hsv import dominant_hsv, regions
from galindex.papers.families.region_entropy import region_entropy
from galindex.papers.families.rgb_histogram import rgb_histogram
from tests.papers.pinned import PINNED
from tests.papers.samples import formula_picture

HARALICK = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]], dtype=np.uint8)
# scikit-image's diagonals point down, so its 135 degrees is our 45.
ORACLE_ANGLES = np.radians([0, 135, 90, 45])


def test_colour_moments_by_hand():
    picture = np.zeros((2, 2, 3), np.uint8)
    picture[0, 0, 2], picture[..., 1], picture[1:, :, 0] = 255, 51, 255
    red, green, blue = (1 / 4, 1 / 2, np.cbrt(3 / 32)), (0.2, 0, 0), (1 / 2, np.sqrt(1 / 3), 0)
    assert colour_moments(picture) == pytest.approx([*red, *green, *blue])


def test_colour_moments_match_scipy():
    red = formula_picture()[..., 2].ravel() / 255
    expected = [red.mean(), red.std(ddof=1), np.cbrt(stats.moment(red, 3))]
    assert colour_moments(formula_picture())[:3] == pytest.approx(expected)


def test_one_band_has_only_green_moments():
    moments = colour_moments(np.full((4, 4, 1), 51, np.uint8))
    assert moments == pytest.approx([np.nan] * 3 + [0.2, 0, 0] + [np.nan] * 3, nan_ok=True)


def test_texture_by_hand():
    matrices = co_occurrence_matrices(HARALICK, 4)
    assert matrices[0] * 24 == pytest.approx(
        np.array([[4, 2, 1, 0], [2, 4, 0, 0], [1, 0, 6, 1], [0, 0, 1, 2]])
    )
    expected = [14 / 24 / 9, (431 / 599 + 1) / 2, 84 / 576, 3.022055 / 4, 59 / 72]
    assert texture_statistics(matrices)[:, 0] == pytest.approx(expected)


def test_texture_matches_scikit_image():
    levels = formula_picture()[..., 1] // 8
    oracle = graycomatrix(levels, [1], ORACLE_ANGLES, 32, symmetric=True, normed=True)
    matrices = co_occurrence_matrices(levels, 32)
    assert matrices == pytest.approx(np.moveaxis(oracle[:, :, 0], 2, 0))
    contrast, correlation, energy, entropy, _ = texture_statistics(matrices)
    assert contrast * 31**2 == pytest.approx(graycoprops(oracle, "contrast")[0])
    assert 2 * correlation - 1 == pytest.approx(graycoprops(oracle, "correlation")[0])
    assert energy == pytest.approx(graycoprops(oracle, "ASM")[0])
    assert entropy * 2 * np.log(32) == pytest.approx(graycoprops(oracle, "entropy")[0])


def test_flat_images():
    flat = np.full((30, 30), 7, np.uint8)
    assert texture_statistics(co_occurrence_matrices(flat, 32))[:, 0].tolist() == [0, 1, 1, 0, 1]
    assert contour_moments(flat).tolist() == [0] * 4
    assert region_entropy(flat).tolist() == [0] * 9


@pytest.mark.parametrize("centre", [(100, 100), (70, 125)])
def test_the_contour_of_the_largest_disc_gives_powers_of_its_radius(centre):
    row, column = np.mgrid[:200, :200]
    disc, star = np.hypot(row - centre[0], column - centre[1]) < 50.5, np.hypot(row - 180, column - 20) < 9
    assert contour_moments(200 * (disc | star).astype(np.uint8)) == pytest.approx(
        0.5 ** np.arange(1, 5), 0.02
    )


def test_rgb_histogram_by_hand():
    picture = np.array([[[0, 15, 255], [0, 16, 255]], [[0, 16, 240], [128, 31, 239]]], np.uint8)
    expected = np.zeros((3, 16))
    expected[0, [14, 15]] = expected[1, [0, 1]] = expected[2, [8, 0]] = 0.25, 0.75
    assert rgb_histogram(picture) == pytest.approx(expected.ravel())


def test_dominant_hsv_is_each_regions_commonest_colour():
    colours = np.array(
        [
            [(255, 20, 10), (40, 200, 90), (20, 60, 250)],
            [(0, 0, 0), (255, 255, 255), (120, 60, 110)],
            [(250, 10, 40), (200, 190, 100), (10, 60, 70)],
        ],
        np.uint8,
    )
    picture = colours.repeat(10, 0).repeat(12, 1)
    picture[::3] = (90, 20, 160)  # a minority everywhere
    bins = np.minimum(rgb2hsv(colours) * (18, 3, 3), (17, 2, 2)).astype(int)
    assert dominant_hsv(picture[..., ::-1].copy()) == pytest.approx((bins / (17, 2, 2)).ravel())


def test_region_entropy_matches_scikit_image():
    grey = formula_picture()[..., 0]
    oracles = [graycomatrix(part // 8, [1], ORACLE_ANGLES, 32, symmetric=True) for part in regions(grey)]
    expected = [graycoprops(oracle, "entropy").mean() / np.log(2) for oracle in oracles]
    assert region_entropy(grey) == pytest.approx(expected)


@pytest.mark.parametrize("measure", [rgb_histogram, dominant_hsv])
def test_a_grey_photograph_counts_as_three_equal_channels(measure):
    grey = formula_picture()[..., :1].copy()
    assert measure(grey).tolist() == measure(grey.repeat(3, axis=2)).tolist()


@pytest.mark.parametrize(("config", "count"), [("paper", 9 + 20 + 4), ("seo", 48 + 27 + 9)])
def test_released_values_never_change(config, count):
    subject, families = (
        Scene(Cutout(formula_picture(), COLOUR_BANDS, False, "formula"), Pipeline((), steps=1)),
        load_recipe(config).families,
    )
    assert len(set(feature_names(families))) == count
    for name in families:
        expected = np.array(PINNED[name].split(), dtype=float)
        assert family(name).measure(subject) == pytest.approx(expected, rel=1e-5), name
