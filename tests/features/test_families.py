import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from galindex.features.families import family
from galindex.features.morphology import on_stamp
from galindex.features.scene import Scene
from tests.features.shapes import (
    FAMILIES,
    NAMES,
    PIPELINE,
    blob,
    cutout,
    described,
    features,
    noisy,
    polar,
    seen,
    sersic,
    spiral,
)

SHAPE = (128, 128)
RADIUS, AZIMUTH = polar(SHAPE)
DISC = 100 * np.exp(-RADIUS / 18) + 20 * blob(SHAPE, 3)


def measured(flux):
    return on_stamp(flux.astype(np.float32), polar(flux.shape)[0].astype(np.float32))


def test_morphology_of_analytic_profiles():
    # From the profiles' integrals, within 1.5 Petrosian radii, and for Gini and M20 above the light at one.
    disc, gaussian = measured(sersic((400, 400), 30)), measured(blob((400, 400), 30))
    assert disc.concentration == pytest.approx(2.71, abs=0.03)
    assert gaussian.concentration == pytest.approx(2.14, abs=0.03)
    assert (disc.gini, disc.m20) == pytest.approx((0.47, -1.80), abs=0.03)
    assert abs(disc.asymmetry) < 0.005
    assert abs(disc.smoothness) < 0.01
    assert measured(sersic((600, 600), 40, index=4)).concentration == pytest.approx(4.45, abs=0.2)


def test_asymmetry_is_twice_the_unpaired_share():
    disc, knot = sersic((300, 300), 25), blob((300, 300), 3, centre=(175, 150))
    knot *= disc.sum() / knot.sum() / 9
    assert measured(disc + knot).asymmetry == pytest.approx(0.2, abs=0.02)


def test_morphology_survives_the_stretch():
    found = features(noisy(sersic((256, 256), 14), 0.01), linear=True)
    assert found["morphology.concentration"] == pytest.approx(2.71, abs=0.1)
    assert found["morphology.gini"] == pytest.approx(0.47, abs=0.03)


def changes(first, second):
    return np.abs(described(first).features - described(second).features)


@pytest.mark.parametrize("turn", [np.fliplr, np.flipud, np.rot90, lambda image: image.transpose(1, 0, 2)])
def test_mirrors_and_quarter_turns_change_almost_nothing(turn):
    assert changes(spiral(), turn(spiral())).max() < 0.05


def test_size_and_angle_change_little_beside_another_galaxy():
    other = changes(spiral(), 10 + DISC[..., None] * [0.6, 0.8, 1]).mean()
    turned = cv2.warpAffine(spiral(), cv2.getRotationMatrix2D((63.5, 63.5), 33, 1), SHAPE)
    assert changes(spiral(), spiral(500)).mean() < other / 15
    assert changes(spiral(), turned).mean() < other / 15


@pytest.mark.parametrize(("unit", "sky"), [(1e-9, 0), (3e8, 0), (7.0, 1000)])
def test_the_unit_and_sky_of_flux_do_not_matter(unit, sky):
    flux = noisy(seen((spiral() - 12) ** 2 / 100), 0.3)
    expected = described(flux, linear=True).features
    assert described(unit * flux + sky, linear=True).features == pytest.approx(expected, abs=0.01)


def test_holes_are_patched():
    flux, valid = noisy((spiral() - 12) ** 2 / 100, 0.3), np.ones(SHAPE, dtype=bool)
    valid[70, :] = valid[50:53, 72:75] = False
    holed = described(flux * valid[..., None], linear=True, valid=valid).features
    assert np.abs(holed - described(flux, linear=True).features).mean() < 0.03


def test_one_band_has_no_colours_and_everything_else():
    colour = {name for name in FAMILIES if family(name).aspect == "colour"}
    found = features(spiral()[..., 1])
    assert {name for name in NAMES if np.isnan(found[name])} == {
        n for n in NAMES if n.split(".")[0] in colour
    }
    assert {family(name).aspect for name in FAMILIES} == {"colour", "texture", "shape"}


@pytest.mark.filterwarnings("error")
@given(
    st.integers(8, 200),
    st.integers(8, 200),
    st.sampled_from(["noise", "flat", "spike", "corner", "slope", "hole", "sparse"]),
    st.booleans(),
    st.sampled_from([1, 3]),
)
def test_any_picture_can_be_described(rows, columns, kind, linear, bands):
    rng, image = np.random.default_rng(rows), np.zeros((rows, columns, bands))
    if kind in ("noise", "sparse"):
        image += rng.uniform(0, 255, image.shape) * (kind == "noise" or rng.random((rows, columns, 1)) < 0.01)
    elif kind == "slope":
        image += np.arange(columns)[:, None]
    elif kind in ("flat", "hole"):
        image += 200 - 150 * (kind == "hole") * blob((rows, columns), 4)[..., None]
    else:
        image[(rows // 2, columns // 2) if kind == "spike" else (0, 0)] = 255
    found = described(image, linear)
    assert len(found.features) == len(NAMES)
    assert "empty" in found.flags if found.radius is None else np.isfinite([found.radius, found.snr]).all()
    assert np.nanmax(np.abs(found.features)) < 1e4


def test_the_rings_family_can_be_reproduced_from_its_text():
    scene = Scene(cutout(spiral()), PIPELINE)
    log_light, rings = scene.frame.log_light, np.arange(32)

    def blurred(sigma):
        weights = np.exp(-0.5 * ((rings[:, None] - rings) / sigma) ** 2)
        return weights / weights.sum(axis=1, keepdims=True) @ log_light

    def step(number, values):
        return np.average(values, weights=np.maximum(0, 1 - abs(rings - (5 * number - 4)) / (1.25 * 5)))

    bumps, slopes = blurred(0.8) - blurred(3), np.diff(log_light.mean(axis=1)[5:21])
    by_ring, passes = bumps.mean(axis=1), scene.frame.band_passes.mean(axis=2)
    closed = np.minimum(bumps[6:24, :32], bumps[6:24, 32:]).max(axis=0).mean()
    expected = [
        by_ring[6:16].max(),
        by_ring[12:25].max(),
        by_ring[4:20].min(),
        slopes.max(),
        slopes.min(),
        closed,
    ]
    expected += [step(3, passes[0]), step(2, passes[1]), step(1, passes[2])]
    assert family("rings").measure(scene) == pytest.approx(expected, abs=1e-5)
