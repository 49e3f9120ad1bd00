"""The tests behind the flags that say an object is no galaxy, or that its pixels cannot be trusted."""

import math

import numpy as np

from galindex.features.background import MAD_TO_SIGMA, noise_of
from galindex.features.families import family
from galindex.features.galaxy_frame import RADII
from galindex.features.grid import Grid, smoothed
from galindex.features.locating import NOISE_FLOOR
from galindex.features.placing import Outline
from galindex.features.profiles import Oval
from galindex.features.scene import Scene

SIGNIFICANCE, WIDEST_BLUR = 5.5, 24  # a blur goes so many times into the frame
BUMPY = 1.5  # how much a sky's widest bumps may add to its scatter
UNRESOLVED_RADIUS = 2.0
STAR_RADIUS, SURE_STAR_RADIUS, STAR_INDEX, STAR_ROUNDNESS = 3.7, 2.3, 2.0, 0.82
# On display values: the radius at 3/4 of the peak over that at 1/4, which a star of each size exceeds.
SWOLLEN_RADII, LEAST_FLATNESS, STAR_STRUCTURE = (3.0, 6.0, 14.0), (0.36, 0.43, 0.48), 0.09
DIFFUSE_RADIUS, SATURATED, STAR_WINGS = 6.5, 0.48, 0.003
SURELY_A_GALAXY = 0.9
PATCHED_SHARE = 0.03  # of the light within the Petrosian radius
CLIPPED_PIXELS, CLIPPED_NOISES = 5, 50


def stands_out(scene: Scene, outline: Outline) -> bool:
    """Whether, blurred to its own size, it rises clear of the frame's bumps, however the noise is tied."""
    light = scene.light_above_sky
    scale = min(max(outline.radius / 2, 1), min(light.shape) / WIDEST_BLUR)
    step = max(1, int(scale))
    grid = Grid(0, 0, step, len(light) // step, light.shape[1] // step)
    smooth = smoothed(grid.cut(light), round(scale / step, 1))
    radii = Oval(*grid.on_grid(*outline.oval[:2])).on(smooth.shape) * step
    inside = smooth[radii <= max(outline.radius, step)]
    around = smooth[(radii > min(2 * outline.radius, min(light.shape) / 3)) & np.isfinite(smooth)]
    if not (np.isfinite(inside).any() and around.size):
        return False
    level = np.median(around)
    scatter = min(
        MAD_TO_SIGMA * np.median(np.abs(around - level)),
        BUMPY * noise_of(smooth, math.ceil(3 * scale / step)),
    )
    scatter = max(scatter, 0 if scene.cutout.linear else NOISE_FLOOR)
    return bool(np.nanmax(inside) - level > SIGNIFICANCE * scatter)


def is_star(scene: Scene, outline: Outline, sersic_index: float) -> bool:
    """A hard stretch flattens a round galaxy's top as it does a star's, but the trained model sees more."""
    if not _is_point(scene, outline, sersic_index):
        return False
    galaxy = scene.features("traits")[[*family("traits").features].index("galaxy")]
    return outline.radius < UNRESOLVED_RADIUS or not galaxy > SURELY_A_GALAXY


def _is_point(scene: Scene, outline: Outline, sersic_index: float) -> bool:
    """Round, and no larger than seeing makes a star. A stretch swells a star, but gives it a flat top."""
    if outline.oval.axis_ratio < STAR_ROUNDNESS:
        return False
    if scene.cutout.linear:
        return outline.radius < (SURE_STAR_RADIUS if sersic_index > STAR_INDEX else STAR_RADIUS)
    if outline.radius > SWOLLEN_RADII[-1]:
        return False
    frame = scene.frame
    falling = np.maximum.accumulate(frame.profile[::-1]) / frame.peak
    top, foot = np.interp((0.75, 0.25), falling, RADII[::-1])
    structure = math.sqrt(np.square(np.abs(frame.waves[8:24, 1:])).sum(axis=1).mean())
    is_flat = top / foot > np.interp(outline.radius, SWOLLEN_RADII, LEAST_FLATNESS)
    if (
        outline.radius > DIFFUSE_RADIUS and top / foot < SATURATED
    ):  # then, unlike a diffuse galaxy, it has wings
        is_flat &= falling[0] > 0.25 ** (RADII[-1] / foot) ** 2 + STAR_WINGS
    return bool(outline.radius < UNRESOLVED_RADIUS or (is_flat and structure < STAR_STRUCTURE))


def is_patched(scene: Scene, outline: Outline) -> bool:
    if scene.patched is None or not scene.patched.any():
        return False
    light = np.fmax(scene.light_above_sky, 0) * (
        outline.oval.on(scene.patched.shape) < outline.petrosian_radius
    )
    return bool(light[scene.patched].sum() > PATCHED_SHARE * light.sum())


def is_saturated(scene: Scene, outline: Outline) -> bool:
    """Whether the brightest pixels of a band of flux have one value, which noise would never give them."""
    if (
        not scene.cutout.linear
        or scene.alone is None
        or scene.alone.around.height < CLIPPED_NOISES * scene.noise
    ):
        return False
    pixels = scene.cutout.pixels
    core = pixels[Grid.about(*outline.oval[:2], 2 * int(outline.radius) + 3).within(pixels.shape).window]
    bands = (core[..., band] for band in range(core.shape[2] if core.size else 0))
    return any(np.count_nonzero(band == band.max()) >= max(CLIPPED_PIXELS, 2 * _ties(band)) for band in bands)


def _ties(band: np.ndarray) -> int:
    """How often the next highest value occurs: often, if the image was enlarged or has no noise."""
    lower = band[band < band.max()]
    return int(np.count_nonzero(lower == lower.max())) if lower.size else 0
