"""An object's size, shape and flux, from its light by itself."""

import math
from typing import NamedTuple

import numpy as np

from galindex.features.background import unevenness
from galindex.features.close_up import close_morphology
from galindex.features.isolation.isolating import Isolated
from galindex.features.isolation.surroundings import NOISE_OVER_SMOOTHED
from galindex.features.morphology import Morphology
from galindex.features.profiles import SHAPE_RADII, Oval, Profile, centred, profile_of, shaped
from galindex.features.sersic import Sersic, fit_sersic
from galindex.parallel.compiled import kernel

MEASURED_RADII = 1.5  # Petrosian radii; the light beyond them is the Sérsic profile's
GREATEST_TAIL = 1.0  # of the light within them
MISSING_SHARE = 0.2  # of the light
INDEX_SPREAD = 0.4  # of its log
MODEL_ERROR = 0.04  # the share by which a real galaxy's ring may differ from any Sérsic profile
PIXEL_ERROR = 0.5  # and that which the pixels' size adds, one pixel from the major axis
LEAST_ERROR = 0.002  # of the galaxy's mean light
UNEVEN = 1.5  # from the median size of the sky's bumps to their scatter
CENTRE_REACH = 0.6  # Petrosian radii
LEAST_RADIUS = 0.3
PIXEL_BROADENING = 0.125  # what a pixel's size adds to the square of a half-light radius, along each axis
DOUBTFUL, ROOMY_RADII = 0.1, 2.4  # a radius with such an error needs so many Petrosian radii of frame
POOR_FIT, STEEP_INDEX, LEAST_RINGS = 1.0, 5.5, 8
PETROSIAN_SLACK = 0.8  # of the radius that a rougher sky gave
HOT_PIXEL = 5  # times its brightest neighbour
_SOUNDINGS, SOUNDED_ANGLES = np.exp(np.linspace(-3, 3.5, 30)), 16  # radii, in half-light radii
_TAIL = np.exp(np.linspace(0, 5, 40))
_TAIL_MIDDLES = np.sqrt(_TAIL[1:] * _TAIL[:-1])
_TAIL_AREAS = np.triu(np.ones((39, 39))) * np.diff(_TAIL**2)[:, None]  # a product with it sums outwards


class Photometry(NamedTuple):
    """Lengths are along the major axis, in the frame's pixels.

    Attributes:
        level: The mean light within the half-light radius.
        flux: Of the band mean.
        foreign: What neighbours added within the Petrosian radius, as a share of the object's light there.
        is_cut: Whether the frame lacks much of the light, or ends too soon to tell outskirts from sky.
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
    if not alone.around.aim.is_multiple:
        oval = centred(light, oval, max(3, CENTRE_REACH * alone.radius), rounds=15)
    oval = shaped(light, oval, SHAPE_RADII * alone.radius, 3)
    radii, unusable = oval.on(light.shape), alone.gaps | alone.masked
    profile = measured = profile_of(light, radii)
    if unusable.any():
        measured = profile_of(np.where(unusable, alone.usable, light), radii)
    noise, uneven = (
        NOISE_OVER_SMOOTHED * alone.around.noise,
        UNEVEN * unevenness(light - measured.drawn(radii)),
    )
    rough = alone.petrosian_radius(measured)
    fit = whole = sersic_of(measured, oval.axis_ratio, rough, noise, uneven)
    # A bulge says nothing of its disc's outskirts.
    start = max(rough / 2, whole.radius * (whole.sersic_index > STEEP_INDEX))
    outer = Profile(*(values[measured.radius > start] for values in measured))
    if (whole.misfit > POOR_FIT or whole.sersic_index > STEEP_INDEX) and len(outer.radius) >= LEAST_RINGS:
        fit = sersic_of(outer, oval.axis_ratio, rough, noise, uneven)

    light, profile = light - np.float32(fit.sky), profile.less(fit.sky)
    petrosian, (along, across) = (
        profile.petrosian_radius(PETROSIAN_SLACK * rough),
        _room(light, Oval(*map(float, oval))),
    )
    room = min(along, across / oval.axis_ratio)
    edges, growth = _growth(profile, oval.axis_ratio, MEASURED_RADII * petrosian, room, fit)
    flux = float(growth[-1])
    squared = float(np.interp(flux / 2, np.maximum.accumulate(growth), edges)) ** 2
    radius = math.sqrt(
        max(squared - PIXEL_BROADENING * (1 + oval.axis_ratio**-2), squared / 2, LEAST_RADIUS**2)
    )
    in_frame = Oval(*alone.grid.in_frame(oval.x, oval.y), oval.axis_ratio, oval.angle)
    return Photometry(
        in_frame,
        radius * step,
        petrosian * step,
        whole.sersic_index,
        flux / (2 * math.pi * oval.axis_ratio * radius**2),
        flux * step**2,
        _foreign(alone, radii < petrosian) if alone.has_neighbours else 0.0,
        _is_cut(frame, in_frame, petrosian * step, fit._replace(radius=fit.radius * step)),
        close_morphology(alone, frame, light, oval, petrosian),
    )


def _is_cut(frame: np.ndarray, oval: Oval, petrosian: float, fit: Sersic) -> bool:
    along, across = _room(frame, Oval(*map(float, oval)))
    if (
        along < (ROOMY_RADII if fit.doubt > DOUBTFUL else 1) * petrosian
        or across < oval.axis_ratio * petrosian
    ):
        return True
    radii = fit.radius * _SOUNDINGS
    weights = fit.light(radii) * radii**2
    return bool(
        _present(frame, Oval(*map(float, oval)), radii) @ weights < (1 - MISSING_SHARE) * weights.sum()
    )


@kernel
def _present(frame: np.ndarray, oval: Oval, radii: np.ndarray) -> np.ndarray:
    """The share of each ellipse that has data."""
    shares, turn = np.zeros(len(radii)), complex(math.cos(oval.angle), math.sin(oval.angle))
    for phase in np.arange(SOUNDED_ANGLES) * (2 * math.pi / SOUNDED_ANGLES):
        way = complex(math.cos(phase), oval.axis_ratio * math.sin(phase)) * turn
        for ring, radius in enumerate(radii):
            shares[ring] += _has_data(frame, oval.x + radius * way.real, oval.y + radius * way.imag)
    return shares / SOUNDED_ANGLES


@kernel
def _has_data(image: np.ndarray, x: float, y: float) -> bool:
    row, column = round(y), round(x)
    return 0 <= row < len(image) and 0 <= column < image.shape[1] and not math.isnan(image[row, column])


@kernel
def _room(image: np.ndarray, oval: Oval) -> tuple[float, float]:
    """How far there are data along the major axis and along the minor, each on its shorter side."""
    reaches = np.zeros(4)
    for quarter in range(4):
        cos, sin = math.cos(oval.angle + quarter * math.pi / 2), math.sin(oval.angle + quarter * math.pi / 2)
        for length in range(len(image) + image.shape[1]):
            if _has_data(image, oval.x + length * cos, oval.y + length * sin):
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
    bands = alone.bands - alone.behind if alone.has_halos else alone.bands
    light = weights.ravel() @ np.nan_to_num(bands).reshape(weights.size, -1)
    return light / light.mean() if light.mean() > 0 else np.zeros(len(light))


def _foreign(alone: Isolated, body: np.ndarray) -> float:
    body &= ~alone.gaps
    return float(alone.whole[body].sum()) / max(float(alone.light[body].sum()), 1e-30) - 1


def sersic_of(
    profile: Profile, axis_ratio: float, petrosian: float, noise: float, uneven: float | None = None
) -> Sersic:
    """The sky is fitted too, if it is said how `uneven` that is."""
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
    # No outskirts fall more slowly than 1 / r, which limits how low the sky can be; in a doubtful fit, more.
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
    """Radii, and the light within each. Within `room` a ring is whole, and has its pixels' area."""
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
