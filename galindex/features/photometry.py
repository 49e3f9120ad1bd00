"""An object's size, shape and flux, from its light by itself."""

import math
from typing import NamedTuple

import numpy as np

from galindex.features.close_up import close_morphology
from galindex.features.isolating import Isolated, unevenness
from galindex.features.morphology import Morphology
from galindex.features.profiles import SHAPE_RADII, Oval, Profile, centred, profile_of, shaped
from galindex.features.sersic import Sersic, fit_sersic
from galindex.parallel.compiled import kernel

MEASURED_RADII = 1.5  # Petrosian radii; the light beyond them is the Sérsic profile's
GREATEST_TAIL = 1.0  # of the light within them
MISSING_SHARE = 0.2
INDEX_SPREAD = 0.4  # of its log
NOISE_OVER_SMOOTHED = 3.5
MODEL_ERROR = 0.04  # the share by which a real galaxy's ring may differ from any Sérsic profile
PIXEL_ERROR = 0.5  # and that which the pixels' size adds, one pixel from the major axis
LEAST_ERROR = 0.002  # of the galaxy's mean light
UNEVEN = 1.5
CENTRE_REACH = 0.6  # Petrosian radii
LEAST_RADIUS = 0.3
PIXEL_BROADENING = 0.125  # what a pixel's size adds to the square of a half-light radius, along each axis
DOUBTFUL, ROOMY_RADII = 0.1, 2.4
HOT_PIXEL = 5  # times its brightest neighbour
_TAIL = np.exp(np.linspace(0, 5, 40))
_TAIL_MIDDLES = np.sqrt(_TAIL[1:] * _TAIL[:-1])
_TAIL_AREAS = np.triu(np.ones((39, 39))) * np.diff(_TAIL**2)[:, None]  # a product with it sums outwards


class Photometry(NamedTuple):
    """Lengths are along the major axis, in the frame's pixels.

    Attributes:
        level: The mean light within the half-light radius.
        flux: Of the band mean.
        foreign: What neighbours added within the Petrosian radius, as a share of the object's light there.
        is_cut: Whether the frame lacks much of the light, or ends too soon to tell the outskirts from the sky.
    """

    oval: Oval
    radius: float
    petrosian_radius: float
    sersic_index: float
    level: float
    flux: float
    foreign: float
    is_cut: bool
    morphology: Morphology


def photometry(alone: Isolated, frame: np.ndarray) -> Photometry:
    """`frame` is the whole band mean, with NaN for gaps."""
    light, step, oval = _without_hot_pixel(alone.light), alone.grid.step, alone.oval
    if not alone.aim.is_multiple:
        oval = centred(light, oval, max(3, CENTRE_REACH * alone.radius), rounds=5)
    oval = shaped(light, oval, SHAPE_RADII * alone.radius, 3)
    radii, unusable = oval.on(light.shape), alone.gaps | alone.masked
    profile = measured = profile_of(light, radii)
    if unusable.any():
        measured = profile_of(np.where(unusable, alone.usable, light), radii)
    noise, uneven = (
        NOISE_OVER_SMOOTHED * alone.smooth_noise,
        UNEVEN * unevenness(light - measured.drawn(radii)),
    )
    fit = sersic_of(measured, oval.axis_ratio, alone.petrosian_radius(measured), noise, uneven)

    light, profile = light - np.float32(fit.sky), profile.less(fit.sky)
    petrosian, (along, across) = (
        profile.petrosian_radius(alone.radius / 2),
        _room(alone.gaps, Oval(*map(float, oval))),
    )
    edges, growth = _growth(
        profile, oval.axis_ratio, MEASURED_RADII * petrosian, min(along, across / oval.axis_ratio), fit
    )
    flux = float(growth[-1])
    squared = float(np.interp(flux / 2, np.maximum.accumulate(growth), edges)) ** 2
    radius = math.sqrt(
        max(squared - PIXEL_BROADENING * (1 + oval.axis_ratio**-2), squared / 2, LEAST_RADIUS**2)
    )
    present = profile_of(np.where(alone.gaps, alone.usable, light), radii) if alone.gaps.any() else profile
    is_missing = (
        fit.light(present.radius) @ present.pixels
        < (1 - MISSING_SHARE) * math.pi * oval.axis_ratio * fit.total
    )
    is_cramped = (
        along < (ROOMY_RADII if fit.doubt > DOUBTFUL else 1) * petrosian
        or across < oval.axis_ratio * petrosian
    )
    return Photometry(
        Oval(*alone.grid.in_frame(oval.x, oval.y), oval.axis_ratio, oval.angle),
        radius * step,
        petrosian * step,
        fit.sersic_index,
        flux / (2 * math.pi * oval.axis_ratio * radius**2),
        flux * step**2,
        _foreign(alone, radii < petrosian) if alone.has_neighbours else 0.0,
        bool(is_missing or is_cramped),
        close_morphology(alone, frame, light, oval, petrosian),
    )


@kernel
def _room(gaps: np.ndarray, oval: Oval) -> tuple[float, float]:
    """How far the grid has data along the major axis and along the minor, each on its shorter side."""
    reaches = np.zeros(4)
    for quarter in range(4):
        cos, sin = math.cos(oval.angle + quarter * math.pi / 2), math.sin(oval.angle + quarter * math.pi / 2)
        for length in range(len(gaps) + gaps.shape[1]):
            row, column = round(oval.y + length * sin), round(oval.x + length * cos)
            if 0 <= row < len(gaps) and 0 <= column < gaps.shape[1] and not gaps[row, column]:
                reaches[quarter] = length
    return min(reaches[0], reaches[2]), min(reaches[1], reaches[3])


def band_shares(alone: Isolated) -> np.ndarray:
    """Each band's flux over their mean, from the light within the Petrosian radius less that around it."""
    if alone.bands.shape[2] == 1:
        return np.ones(1)
    radii, usable = alone.oval.on(alone.light.shape) / alone.radius, ~np.isnan(alone.usable)
    inner, outer = usable & (radii < 1), usable & (radii > min(2, 0.7 * radii.max()))
    if not (inner.any() and outer.any()):
        return np.zeros(alone.bands.shape[2])
    weights = (inner / np.count_nonzero(inner) - outer / np.count_nonzero(outer)).astype(np.float32)
    bands = alone.bands - alone.behind if alone.behind.size > alone.bands.shape[2] else alone.bands
    light = weights.ravel() @ np.nan_to_num(bands).reshape(weights.size, -1)
    return light / light.mean() if light.mean() > 0 else np.zeros(len(light))


def _foreign(alone: Isolated, body: np.ndarray) -> float:
    body &= ~alone.gaps
    return float(alone.whole[body].sum()) / max(float(alone.light[body].sum()), 1e-30) - 1


def sersic_of(
    profile: Profile, axis_ratio: float, petrosian: float, noise: float, uneven: float | None = None
) -> Sersic:
    """The sky is fitted too, if its `uneven` is given."""
    inner = profile.pixels * (profile.radius < petrosian)
    mean = abs(float(profile.light @ inner)) / max(inner.sum(), 1)
    share = MODEL_ERROR + PIXEL_ERROR / (axis_ratio * profile.radius + 0.1) ** 2
    errors = noise / np.sqrt(profile.pixels + 1e-9) + ((uneven or 0) + LEAST_ERROR * mean + 1e-30)
    errors = np.hypot(errors, share * profile.light)
    # The deeper the image, the less a usual index is assumed.
    spread = INDEX_SPREAD * (1 + 2 * math.log10(1 + mean / (5 * noise + 50 * (uneven or 0))))
    fit = fit_sersic(profile, errors, petrosian / 2, spread, has_sky=uneven is not None)
    if uneven is None:
        return fit
    # No galaxy's outskirts fall more slowly than 1 / r, which limits how low the sky can be; the less, the surer the fit.
    radius, level = profile.outskirts()
    lowest = level - min(1, (DOUBTFUL / fit.doubt) ** 2) * max(
        float(np.interp(radius / 2, profile.radius, profile.light)) - level, 0
    )
    sky = min(max(fit.sky, lowest), level)
    if abs(sky - fit.sky) <= uneven:
        return fit
    return fit_sersic(profile.less(sky), errors, petrosian / 2, spread, has_sky=False)._replace(
        sky=sky, doubt=fit.doubt
    )


def _growth(
    profile: Profile, axis_ratio: float, reach: float, room: float, fit: Sersic
) -> tuple[np.ndarray, np.ndarray]:
    """Radii, and the light within each. Rings are whole within `room`, and there they have their pixels' area."""
    count = max(1, int(profile.radius.searchsorted(reach)))
    edges = np.sqrt(np.maximum(profile.pixels[:count].cumsum(), 1) / (math.pi * axis_ratio))
    if reach > room:
        between = (profile.radius[:count] + np.append(profile.radius[1:], profile.radius[-1])[:count]) / 2
        edges = np.maximum.accumulate(np.where(between < room, edges, between))
    sums = np.cumsum(profile.light[:count] * (edges**2 - np.append(0, edges[:-1] ** 2))) * (
        math.pi * axis_ratio
    )
    tail = fit.light(edges[-1] * _TAIL_MIDDLES) @ _TAIL_AREAS * (math.pi * axis_ratio * edges[-1] ** 2)
    tail *= min(1, GREATEST_TAIL * max(sums[-1], 0) / (tail[-1] + 1e-30))
    return np.concatenate([[0], edges, edges[-1] * _TAIL[1:]]), np.concatenate([[0], sums, sums[-1] + tail])


def _without_hot_pixel(light: np.ndarray) -> np.ndarray:
    """No optics make one pixel so much brighter than the next."""
    row, column = divmod(int(light.argmax()), light.shape[1])
    around = np.sort(light[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2], axis=None)
    if not 0 < HOT_PIXEL * around[-2] < around[-1]:
        return light
    light = light.copy()
    light[row, column] = HOT_PIXEL * around[-2]
    return light
