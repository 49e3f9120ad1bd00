"""What the networks are given: a polar view of the galaxy, its descriptors, and how it was imaged."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from galindex.features.galaxy_frame import ANGLES, RINGS, THETA, UNIT, GalaxyFrame
from galindex.features.locating import NOISE_FLOOR
from galindex.features.scene import Scene
from galindex.features.stamp import blur, resample
from galindex.features.traits import FAMILIES
from galindex.parallel.compiled import kernel

# In units of the galaxy's radius, out to 2.4. They are evenly spaced in the core and logarithmic beyond.
VIEW_RADII = 0.25 * np.sinh(0.094 * (np.arange(RINGS) + 0.5))
STAMP_RINGS = int(np.searchsorted(VIEW_RADII, 1.1))  # the rest come from a coarser and wider picture
WIDE_SIDE, WIDE_UNIT, WIDE_BLUR = 48, 9.5, 0.6
ROUNDING = np.clip((VIEW_RADII - 0.8) / 1.2, 0, 1)  # rings turn from the galaxy's ellipse into circles
BODY = slice(4, 22)
SOFTENING_OF_LEVEL, DETAIL_GAIN, LEAST_COLOUR_SPREAD = 0.25, 3.0, 0.05
_COS, _SIN = np.cos(THETA).astype(np.float32), np.sin(THETA).astype(np.float32)


class Inputs(NamedTuple):
    """
    Attributes:
        view: (RINGS, ANGLES, 4): log light, that less its ring's mean, colour less the galaxy's own, and
            the direction of the major axis. Neighbours are left in.
        descriptors: Those of `FAMILIES`.
        imaging: Size in pixels, depth and the like. They say whether it is a galaxy, never which kind.
    """

    view: np.ndarray
    descriptors: np.ndarray
    imaging: np.ndarray


def inputs_of(scene: Scene) -> Inputs:
    frame = scene.frame
    ellipse, level = frame.ellipse, frame.level
    imaging = (
        *(math.log(ellipse.radius / 20), math.log(max(ellipse.noise, NOISE_FLOOR) * 20 / level)),
        *(math.log(level / 40), math.log1p(max(float(ellipse.sky[0]), 0)) - 2, math.log(frame.peak / 150)),
        *(ellipse.is_multiple, ellipse.is_padded, scene.cutout.linear, len(frame.stamp.bands) == 1),
    )
    descriptors = np.concatenate([scene.features(name) for name in FAMILIES])
    return Inputs(_view(frame, scene.levels), descriptors, np.array(imaging, np.float32))


def _view(frame: GalaxyFrame, levels: list[np.ndarray]) -> np.ndarray:
    ellipse, stamp = frame.ellipse, frame.stamp
    wide = resample(levels, ellipse, WIDE_SIDE, ellipse.radius / WIDE_UNIT, ellipse.angle)
    wide = blur(_light_and_colour(wide, ellipse.sky), WIDE_BLUR)
    light, colour = _polar(
        stamp.bands, stamp.light, stamp.foreign, wide, *_semi_axes(), ellipse.axis_ratio, _COS, _SIN
    )
    softening = np.float32(SOFTENING_OF_LEVEL * frame.level)
    return _channels(light, colour, np.arcsinh(light / softening), softening, ellipse.axis_ratio, _COS)


@cache
def _semi_axes() -> tuple[np.ndarray, np.ndarray]:
    units = np.where(np.arange(RINGS) < STAMP_RINGS, UNIT, WIDE_UNIT)
    return (VIEW_RADII * units).astype(np.float32), ROUNDING.astype(np.float32)


@kernel
def _light_and_colour(bands: np.ndarray, sky: np.ndarray) -> np.ndarray:
    """The band mean, and red less blue, above the sky. Where there are no data, both are 0."""
    side, _, count = bands.shape
    both, mean_sky = np.zeros((side, side, 2), np.float32), sky.mean()
    for y in range(side):
        for x in range(side):
            blue, green, red = bands[y, x, 0], bands[y, x, count // 2], bands[y, x, count - 1]
            if not math.isnan(blue + green + red):
                both[y, x, 0] = (blue + green + red) / 3 - mean_sky
                both[y, x, 1] = red - blue - (sky[-1] - sky[0]) * (count > 1)
    return both


@kernel
def _polar(
    bands: np.ndarray,
    light: np.ndarray,
    foreign: np.ndarray,
    wide: np.ndarray,
    semi_axes: np.ndarray,
    rounding: np.ndarray,
    axis_ratio: float,
    cos: np.ndarray,
    sin: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Light, and red less blue, with what the stamp had cut away put back."""
    near = np.empty((len(light), len(light), 2), np.float32)
    for y in range(len(light)):
        for x in range(len(light)):
            near[y, x, 0] = whole = light[y, x] + foreign[y, x]
            near[y, x, 1] = (bands[-1, y, x] - bands[0, y, x]) * (whole / light[y, x] if foreign[y, x] else 1)
    polar = np.empty((2, RINGS, ANGLES), np.float32)
    for ring in range(RINGS):
        both = near if ring < STAMP_RINGS else wide
        middle = np.float32((len(both) - 1) / 2)
        minor = np.float32(semi_axes[ring] * (axis_ratio + (1 - axis_ratio) * rounding[ring]))
        for angle in range(ANGLES):
            across, down = middle + semi_axes[ring] * cos[angle], middle + minor * sin[angle]
            left, top = np.uint32(across), np.uint32(down)
            right, low = left + np.uint32(1), top + np.uint32(1)
            dx, dy = across - np.float32(left), down - np.float32(top)
            for part in range(2):
                upper = both[top, left, part] + dx * (both[top, right, part] - both[top, left, part])
                lower = both[low, left, part] + dx * (both[low, right, part] - both[low, left, part])
                polar[part, ring, angle] = upper + dy * (lower - upper)
    return polar[0], polar[1]


@kernel
def _channels(
    light: np.ndarray,
    colour: np.ndarray,
    log_light: np.ndarray,
    softening: float,
    axis_ratio: float,
    cos: np.ndarray,
) -> np.ndarray:
    """Every galaxy is mirrored to wind the same way, so that a mirror image gets the same answer."""
    lit = np.maximum(light, np.float32(0))
    usual = np.float32(colour[BODY].sum() / max(lit[BODY].sum(), 1e-6))
    tint = (colour - usual * lit) / (lit + np.float32(4 * softening))
    tint_gain = np.float32(0.5 / (math.sqrt((tint[BODY] ** 2).mean()) + LEAST_COLOUR_SPREAD))
    detail = np.empty_like(light)
    for ring in range(RINGS):
        detail[ring] = np.float32(DETAIL_GAIN) * (log_light[ring] - np.float32(log_light[ring].mean()))
    winding = 0.0
    for ring in range(BODY.start, BODY.stop):
        for angle in range(ANGLES):
            around = detail[ring, (angle + 1) % ANGLES] - detail[ring, angle - 1]
            winding += around * (detail[ring + 1, angle] - detail[ring - 1, angle])
    view = np.empty((RINGS, ANGLES, 4), np.float32)
    for ring in range(RINGS):
        for angle in range(ANGLES):
            source = angle if winding > 0 else ANGLES - 1 - angle
            view[ring, angle, 0] = log_light[ring, source] / 2 - 1
            view[ring, angle, 1] = detail[ring, source] / (1 + abs(detail[ring, source]) / 4)
            view[ring, angle, 2] = min(max(tint[ring, source] * tint_gain, -3), 3)
            view[ring, angle, 3] = 2 * (1 - axis_ratio) * (2 * cos[angle] ** 2 - 1)
    return view
