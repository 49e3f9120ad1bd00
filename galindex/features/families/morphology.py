"""Concentration, asymmetry and smoothness (Conselice 2003), and Gini and M20 (Lotz, Primack and Madau 2004).

They have their literature meaning on linear flux only. On a JPEG or PNG they are proxies, taken on the
squared display values and within 1.15 radii of the galaxy.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import UNIT
from galindex.features.locating import band_mean
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.stamp import cut_stamp
from galindex.features.stretch import SKY_LEVEL
from galindex.parallel.compiled import kernel

PETROSIAN_RATIO = 0.2
APERTURE = 1.5  # Petrosian radii
BRIGHTEST_SHARE = 0.2  # of the light, for M20
LEAST_ENCLOSED = 0.05  # of the light: a Petrosian radius that holds less is noise
WIDE_SIDE, WIDE_UNIT = 128, 28.0


class Morphology(NamedTuple):
    """The five statistics, NaN where there is no light to measure.

    Attributes:
        concentration: 5 log10(r80 / r20) in circles. About 2.7 for an exponential, 4 or more for r^(1/4).
        asymmetry: The share of light that a half turn changes, at the best centre, less the sky's.
        smoothness: The share of light above a boxcar of a quarter Petrosian radius, without the centre.
        gini: Over pixels whose boxcar is above the Petrosian isophote. 0 if they are equally bright, 1
            if one holds all the light.
        m20: log10 of the share of the second moment that the brightest fifth of the light has.
    """

    concentration: float
    asymmetry: float
    smoothness: float
    gini: float
    m20: float


def morphology(flux: np.ndarray, elliptical_radii: np.ndarray) -> Morphology:
    """Measure a square, sky-subtracted float32 image about its middle. `elliptical_radii` are in pixels."""
    radii, squares = _circles(len(flux))
    growth, petrosian, _ = _growth_curve(flux, radii)
    reach = min(APERTURE * petrosian, len(flux) / 2)
    total = float(np.interp(reach, np.arange(len(growth)), growth))
    if total <= 0:
        return Morphology(*[math.nan] * 5)
    r20, r80 = np.interp((0.2 * total, 0.8 * total), np.maximum.accumulate(growth), np.arange(len(growth)))

    box = max(3, 2 * int(petrosian / 8) + 1)
    smooth = cv2.blur(flux, (box, box))
    asymmetry, smoothness = _residuals(flux, smooth, radii, petrosian / 4, reach)

    _, major, threshold = _growth_curve(flux, elliptical_radii)
    body = (smooth >= max(threshold, 0)) & (elliptical_radii < 2 * major)
    values = np.abs(flux[body])
    gini, m20 = _inequality(values, np.sort(values), squares[body])
    return Morphology(5 * math.log10(r80 / r20), asymmetry, smoothness, gini, m20)


@kernel
def _inequality(values: np.ndarray, ranked: np.ndarray, squared_radii: np.ndarray) -> tuple[float, float]:
    count, total, weighted = len(ranked), 0.0, 0.0
    for rank in range(count):
        total, weighted = total + ranked[rank], weighted + (2 * rank - count + 1) * ranked[rank]
    if count < 2 or total <= 0:
        return math.nan, math.nan
    rank, brightest = count, 0.0
    while brightest < BRIGHTEST_SHARE * total:
        rank -= 1
        brightest += ranked[rank]
    moment = bright_moment = 0.0
    for pixel in range(count):
        moment += values[pixel] * squared_radii[pixel]
        bright_moment += values[pixel] * squared_radii[pixel] * (values[pixel] >= ranked[rank])
    return weighted / (total * (count - 1)), math.log10(bright_moment / moment)


@cache
def _circles(side: int) -> tuple[np.ndarray, np.ndarray]:
    offsets = (np.arange(side, dtype=np.float32) - np.float32((side - 1) / 2)) ** 2
    squares = offsets[:, None] + offsets
    return np.sqrt(squares), squares


@kernel
def _growth_curve(flux: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The light within each whole radius, the Petrosian radius, and the surface brightness there."""
    side = len(flux)
    last = side // 2
    growth, area = np.zeros(last + 3), np.zeros(last + 3)
    for y in range(last):
        for x in range(side):
            if radii[y, x] < last + 0.5:  # a pixel is shared between the two rings that it straddles
                ring = int(radii[y, x] + 0.5)
                outer, pair = radii[y, x] + 0.5 - ring, flux[y, x] + flux[side - 1 - y, side - 1 - x]
                growth[ring] += pair * (1 - outer)
                growth[ring + 1] += pair * outer
                area[ring] += 2 * (1 - outer)
                area[ring + 1] += 2 * outer
    for ring in range(1, last + 1):
        growth[ring] += growth[ring - 1]
        area[ring] += area[ring - 1]
    earlier, brightness = 1.0, 0.0
    for ring in range(2, last):
        brightness = (growth[ring + 1] - growth[ring - 1]) / max(area[ring + 1] - area[ring - 1], 1e-9)
        ratio = brightness * area[ring] / growth[ring] if growth[ring] > 0 else 1.0
        if ratio < PETROSIAN_RATIO and growth[ring] > LEAST_ENCLOSED * growth[last]:
            radius = ring - (PETROSIAN_RATIO - ratio) / max(earlier - ratio, PETROSIAN_RATIO - ratio)
            return growth[: last + 1], radius, PETROSIAN_RATIO * growth[ring] / area[ring]
        earlier = ratio
    return growth[: last + 1], float(last), brightness


@kernel
def _residuals(
    flux: np.ndarray, smooth: np.ndarray, radii: np.ndarray, hole: float, reach: float
) -> tuple[float, float]:
    """Asymmetry and smoothness within `reach`, each less what the sky beyond it gives."""
    side, zero = len(flux), np.float32(0)
    turned = flux[::-1, ::-1].copy()
    light = area = rough = ring_light = ring_area = sky_area = sky_odd = sky_rough = zero
    for y in range(side):
        for x in range(side):
            inside, value = np.float32(radii[y, x] < np.float32(reach)), flux[y, x]
            in_ring, in_sky = inside * np.float32(radii[y, x] > np.float32(hole)), np.float32(1) - inside
            bump = max(value - smooth[y, x], zero)
            light, area = light + inside * abs(value), area + inside
            rough, ring_light, ring_area = (
                rough + in_ring * bump,
                ring_light + in_ring * value,
                ring_area + in_ring,
            )
            sky_area, sky_rough = sky_area + in_sky, sky_rough + in_sky * bump
            sky_odd += in_sky * abs(value - turned[y, x])
    least, margin = np.inf, 1 + side // 100
    first, last = max(margin, int(side / 2 - reach)), min(side - margin, int(side / 2 + reach) + 1)
    for down in range(-margin, margin + 1):
        for right in range(-margin, margin + 1):
            odd = zero
            for y in range(first, last):
                here, there, ring = (
                    flux[y, first:last],
                    turned[y + down, first + right :],
                    radii[y, first:last],
                )
                for x in range(len(here)):
                    odd += np.float32(ring[x] < np.float32(reach)) * abs(here[x] - there[x])
            least = min(least, float(odd))
    asymmetry = (least - area * sky_odd / sky_area) / light
    return float(asymmetry), float((rough - ring_area * sky_rough / sky_area) / ring_light)


def _measure(scene: Scene) -> np.ndarray:
    stamp, unit = scene.frame.stamp, UNIT
    if scene.stretch:  # room for the whole Petrosian aperture, above the sky that the stretch measured
        ellipse = scene.frame.ellipse._replace(sky=np.full(1, SKY_LEVEL, np.float32))
        levels = [band_mean(level)[..., None] for level in scene.levels]
        stamp, unit = cut_stamp(levels, ellipse, WIDE_SIDE, WIDE_UNIT), WIDE_UNIT
    return np.array(morphology(scene.as_flux(stamp.light), stamp.radii * np.float32(unit)))


MEANINGS = {
    "concentration": Meaning(
        "How much of the light is near the centre: 5 log10 of the ratio of the circles that hold 80% and 20%.",
        *("5 log10 of a ratio", 1, 5.5, "light that is spread out", "light that is concentrated"),
    ),
    "asymmetry": Meaning(
        "The share of the light that a half turn about the centre changes, less what the noise gives.",
        *("share", -0.2, 1, "a symmetric shape", "an asymmetric shape"),
    ),
    "smoothness": Meaning(
        "The share of the light outside the centre that is in small clumps, less what the noise gives.",
        *("share", -0.1, 0.5, "smooth light", "clumpy light"),
    ),
    "gini": Meaning(
        "How unequally the galaxy's pixels share its light: 0 if evenly, and 1 if one pixel has it all.",
        *("coefficient", 0.2, 0.8, "evenly shared light", "most light in a few pixels"),
    ),
    "m20": Meaning(
        "How far from the centre the brightest fifth of the light lies: its share of the second moment.",
        *("log10 of a share", -3, -0.4, "the brightest light at the centre", "bright light off the centre"),
    ),
}
FAMILY = Family("shape", MEANINGS, _measure)
