"""Pictures made from formulas, whose properties are known in advance."""

import cv2
import numpy as np
from scipy.special import gammaincinv

from galindex.features.describe import describe
from galindex.features.families import feature_names
from galindex.features.pipeline import Pipeline
from galindex.features.traits import FAMILIES
from galindex.images.cutout import COLOUR_BANDS, GREY_BANDS, Cutout

PIPELINE = Pipeline(tuple(FAMILIES))
NAMES = feature_names(FAMILIES)


def polar(shape, centre=None, axis_ratio=1.0, angle=0.0):
    """Elliptical radius and azimuth about `centre`, which is (x, y)."""
    rows, columns = np.indices(shape, dtype=float)
    x, y = centre or ((shape[1] - 1) / 2, (shape[0] - 1) / 2)
    turned = ((columns - x) + 1j * (rows - y)) * np.exp(-1j * angle)
    plane = turned.real + 1j * turned.imag / axis_ratio
    return np.abs(plane), np.angle(plane)


def sersic(shape, half_light, index=1.0, **geometry):
    """Equal to 1 at the half-light radius."""
    radius = np.maximum(polar(shape, **geometry)[0], 0.3)
    return np.exp(-gammaincinv(2 * index, 0.5) * ((radius / half_light) ** (1 / index) - 1))


def blob(shape, sigma, **geometry):
    return np.exp(-0.5 * (polar(shape, **geometry)[0] / sigma) ** 2)


def spiral(side=128):
    """A tilted disc with a red bulge, two blue arms and a knot, as display values."""
    shape, geometry = (side, side), {"axis_ratio": 0.7, "angle": 0.5}
    radius, azimuth = polar(shape, **geometry)
    disc = 110 * np.exp(-radius / (0.16 * side))
    arms = disc * (1 + np.cos(2 * azimuth - 5 * np.log(1 + 12 * radius / side))) / 2
    bulge = 110 * blob(shape, 0.03 * side)
    knot = 25 * blob(shape, 0.015 * side, centre=(0.62 * side, 0.42 * side))
    parts = np.stack([disc, arms, bulge, knot], axis=2)
    return 12 + parts @ [[0.45, 0.5, 0.55], [0.6, 0.45, 0.3], [0.6, 0.8, 1.0], [1.0, 0.7, 0.5]]


def noisy(image, sigma, seed=0):
    return image + np.random.default_rng(seed).normal(0, sigma, image.shape)


def seen(image, sigma=1.0):
    return cv2.GaussianBlur(image, (0, 0), sigma)


def cutout(image, linear=False, valid=None):
    pixels = np.atleast_3d(image)
    pixels = pixels.astype(np.float32) if linear else np.clip(np.round(pixels), 0, 255).astype(np.uint8)
    bands = COLOUR_BANDS if pixels.shape[2] == 3 else GREY_BANDS
    return Cutout(np.ascontiguousarray(pixels), bands, linear, "test", valid)


def described(image, linear=False, valid=None):
    return describe(cutout(image, linear, valid), PIPELINE)


def features(image, linear=False, valid=None):
    return dict(zip(NAMES, described(image, linear, valid).features.tolist(), strict=True))
